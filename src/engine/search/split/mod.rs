//! Splitting a match into teams.

mod assignment;
mod walk;

use self::assignment::TeamAssignment;
use self::walk::Goal;
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::model::{Team, TeamFormation};

/// Up to this many players, `optimal` tries every split.
const EXACT_PLAYERS: usize = 12;
/// Above that it improves a snake draft by at most this many swaps.
const MAX_SWAPS: usize = 128;

/// Whether the members fit the teams, with seats to spare if they are too few.
pub fn can_pack(context: &MatchContext, members: &[Handle]) -> bool {
    let mut draft = TeamAssignment::new(context, members);
    if draft.is_plain() {
        // Solo players fit whatever seats the parties leave.
        draft.movable = draft.units[..draft.movable].partition_point(|unit| unit.players.len() > 1);
    }
    walk::search(&mut draft, Goal::AnyPacking)
}

/// The members' teams, or `None` if no split is playable.
pub fn form(context: &MatchContext, members: &[Handle]) -> Option<Vec<Team<Handle>>> {
    if context.pool.teams.is_empty() {
        return Some(Vec::new());
    }
    let mut draft = TeamAssignment::new(context, members);
    let players: usize = draft.units[..draft.movable].iter().map(|unit| unit.players.len()).sum();
    let optimal = context.pool.settings.team_formation == TeamFormation::Optimal;
    let exact = optimal && players <= EXACT_PLAYERS;
    if !walk::search(&mut draft, if exact { Goal::LeastGap } else { Goal::Snake }) {
        return None;
    }
    if optimal && !exact {
        for _ in 0..MAX_SWAPS {
            if !swap_for_balance(&mut draft) {
                break;
            }
        }
    }
    Some(draft.into_teams())
}

/// The mean real skill of each team that has players.
pub fn mean_skills(context: &MatchContext, teams: &[Team<Handle>]) -> impl Iterator<Item = f64> + Clone {
    teams.iter().filter(|team| !team.seats.is_empty()).map(|team| {
        let skills = team.seats.iter().map(|seat| context.ticket(seat.ticket).players[seat.player].skill);
        skills.sum::<f64>() / team.seats.len() as f64
    })
}

/// The highest value less the lowest, or 0 if there are none.
pub fn spread(values: impl Iterator<Item = f64>) -> f64 {
    let (low, high) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    (high - low).max(0.0)
}

/// Makes the swap, between units of one size, that brings the strongest or the weakest team closest to another.
fn swap_for_balance(draft: &mut TeamAssignment) -> bool {
    let mean = |team: usize| draft.benches[team].skill / draft.benches[team].seats as f64;
    let manned = || (0..draft.benches.len()).filter(|team| draft.benches[*team].seats > 0);
    let by_mean = |a: &usize, b: &usize| mean(*a).total_cmp(&mean(*b));
    let movable = |team: usize| {
        draft.benches[team].units.iter().map(|unit| usize::from(*unit)).filter(|unit| *unit < draft.movable)
    };

    let mut swaps = Vec::new();
    for extreme in [manned().max_by(by_mean), manned().min_by(by_mean)].into_iter().flatten() {
        for other in manned().filter(|other| *other != extreme) {
            let before = mean(extreme) - mean(other);
            let leverage = 1.0 / draft.benches[extreme].seats as f64 + 1.0 / draft.benches[other].seats as f64;
            for (given, taken) in movable(extreme).flat_map(|given| movable(other).map(move |taken| (given, taken))) {
                let (a, b) = (&draft.units[given], &draft.units[taken]);
                let after = before - (a.skill - b.skill) * leverage;
                if a.players.len() == b.players.len() && after.abs() < before.abs() * (1.0 - 1e-9) {
                    swaps.push((before * before - after * after, [(given, extreme), (taken, other)]));
                }
            }
        }
    }
    swaps.sort_by(|a, b| b.0.total_cmp(&a.0));
    swaps.into_iter().any(|(_, [(given, from), (taken, to)])| {
        draft.lift(given, from);
        draft.lift(taken, to);
        let legal = draft.fits(given, to) && draft.fits(taken, from);
        draft.place(given, if legal { to } else { from });
        draft.place(taken, if legal { from } else { to });
        legal
    })
}
