//! `maxTeamSkillGap`: the teams' mean skills lie within a limit. A lopsided running game needs players all the more, and is exempt.

use smallvec::SmallVec;

use super::{Binds, Candidates, Constraint, Lack};
use crate::engine::compiled::{CompiledTicket, MatchContext};
use crate::engine::partial::{PartialMatch, TeamState};
use crate::engine::spread;
use crate::model::RelaxBy;

/// Means such as 97/3 and 52/3 are rounded, which must not put a gap of exactly the limit over it.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Bounds add up in another order than the teams will, so they allow for more.
const BOUND_ROUNDING: f64 = 1e-12;

pub struct SkillGap;

type Extremes = SmallVec<[f64; 8]>;

impl Constraint for SkillGap {
    fn lack(&self) -> Lack {
        Lack::CloseSkill
    }

    fn binds(&self) -> Binds {
        Binds::FinishedSplit
    }

    /// Each team could get the weakest of those to come, or the strongest. The ranges of means that this gives must come close enough.
    fn could_finish(&self, partial: &PartialMatch, candidates: Candidates) -> bool {
        let limit = skill_gap_limit(partial);
        if limit.is_infinite() {
            return true;
        }
        let unplaced = partial.unplaced().map(|party| partial.context.ticket(party.handle));
        let to_come = candidates.iter().copied().chain(unplaced);
        let most_vacancies = (0..partial.teams().len()).map(|team| partial.vacancies(team)).max().unwrap_or(0);
        let (mut weakest, mut strongest) = (Extremes::new(), Extremes::new());
        for ticket in to_come {
            let skill = ticket.mean_skill();
            keep_lowest(&mut weakest, most_vacancies, skill, ticket.seats());
            keep_lowest(&mut strongest, most_vacancies, -skill, ticket.seats());
        }

        let (mut highest_floor, mut lowest_ceiling) = (f64::NEG_INFINITY, f64::INFINITY);
        for (index, (team, shape)) in partial.teams().iter().zip(&partial.context.pool.teams).enumerate() {
            let most = partial.vacancies(index).min(weakest.len());
            let least = partial.vacancies(index).saturating_sub(partial.spare_seats());
            let least = least.max(shape.seats.min.saturating_sub(team.seats)).min(most);
            if team.seats + least > 0 {
                let floor = means(team, weakest[..most].iter().copied()).skip(least).fold(f64::INFINITY, f64::min);
                let ceiling = means(team, strongest[..most].iter().map(|negated| -negated))
                    .skip(least)
                    .fold(f64::NEG_INFINITY, f64::max);
                highest_floor = highest_floor.max(floor);
                lowest_ceiling = lowest_ceiling.min(ceiling);
            }
        }
        highest_floor - lowest_ceiling <= limit + BOUND_ROUNDING * (highest_floor.abs() + lowest_ceiling.abs())
    }

    fn holds(&self, partial: &PartialMatch) -> bool {
        let means = partial.teams().iter().filter_map(TeamState::mean_skill);
        spread(means.clone()) <= skill_gap_limit(partial) + ROUNDING * means.map(f64::abs).sum::<f64>()
    }

    fn tells_tickets_apart(&self, partial: &PartialMatch, _: Candidates, [a, b]: [&CompiledTicket; 2]) -> bool {
        let by_own_wait = partial.context.pool.settings.relax_by == RelaxBy::Own;
        a.total_skill != b.total_skill
            || by_own_wait && own_limit(&partial.context, a) != own_limit(&partial.context, b)
    }

    fn tells_teams_apart(&self, partial: &PartialMatch, _: Candidates, [a, b]: [usize; 2]) -> bool {
        partial.teams()[a].total_skill != partial.teams()[b].total_skill
    }
}

/// The most by which the teams' mean skills may differ. Infinite if there is no limit.
pub fn skill_gap_limit(partial: &PartialMatch) -> f64 {
    let settings = &partial.context.pool.settings;
    match settings.relax_by {
        _ if partial.is_running_game() || !settings.max_team_skill_gap.is_set() => f64::INFINITY,
        RelaxBy::Oldest => settings.max_team_skill_gap.at(partial.longest_wait()),
        RelaxBy::Own => {
            partial.tickets().map(|member| own_limit(&partial.context, member)).fold(f64::INFINITY, f64::min)
        }
    }
}

fn own_limit(context: &MatchContext, ticket: &CompiledTicket) -> f64 {
    context.pool.settings.max_team_skill_gap.at(context.wait(ticket))
}

/// Adds so many copies of a value to a rising list of the `most` lowest.
#[inline]
fn keep_lowest(lowest: &mut Extremes, most: usize, value: f64, copies: usize) {
    for _ in 0..copies {
        if lowest.len() == most && lowest.last().is_none_or(|highest| value >= *highest) {
            return;
        }
        lowest.truncate(most - 1);
        lowest.insert(lowest.partition_point(|held| *held <= value), value);
    }
}

/// A team's mean skill as it is, and after each of these players has joined.
fn means(team: &TeamState, joining: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    let totals = joining.scan(team.total_skill, |total, skill| {
        *total += skill;
        Some(*total)
    });
    std::iter::once(team.total_skill).chain(totals).zip(team.seats..).map(|(total, seats)| total / seats as f64)
}
