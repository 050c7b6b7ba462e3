//! The backtracking search over placings of units on teams.

use smallvec::SmallVec;

use super::assignment::{TeamAssignment, TeamState};
use super::spread;

/// Packing is NP-hard. This bounds one search for a first placing, however awkward the parties.
const MAX_STEPS: usize = 4_000;
/// Gaps closer than this share of the skills are a tie, which the players' role choices then break.
const TIE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The first placing that overfills no team.
    AnyPacking,
    /// The first playable placing in snake order: 1, 2, 2, 1, 1, 2.
    Snake,
    /// The playable placing with the least gap between mean skills.
    LeastGap,
}

/// Places the draft's movable units, and says whether it could.
pub fn search(draft: &mut TeamAssignment, goal: Goal) -> bool {
    let teams = &draft.context.pool.teams;
    let unplaced: usize = draft.units[..draft.movable].iter().map(|unit| unit.players.len()).sum();
    let finishing = goal != Goal::AnyPacking && !draft.in_game;
    let alike = finishing && teams.iter().all(|team| team.class == 0);
    let floors = teams.iter().map(|team| match team.seats.min {
        _ if !finishing => 0,
        least if alike && least > 0 => least.max(unplaced / teams.len()),
        least => least,
    });
    let has_party = draft.units.first().is_some_and(|unit| unit.players.len() > 1);
    let is_loose =
        has_party && unplaced < draft.context.pool.settings.seats.max && teams.iter().all(|team| team.seats.min == 0);
    let mut walk = Walk {
        emptiest_first: goal == Goal::Snake && (draft.in_game || is_loose),
        goal,
        floors: floors.collect(),
        ceiling: if alike && !is_loose { unplaced.div_ceil(teams.len()) } else { usize::MAX },
        mean: draft.units.iter().map(|unit| unit.skill).sum::<f64>() / unplaced as f64,
        tie: TIE * draft.units.iter().map(|unit| unit.skill.abs()).sum::<f64>(),
        steps_left: if goal == Goal::LeastGap { usize::MAX } else { MAX_STEPS },
        best: None,
    };
    if walk.descend(draft, 0, 0, unplaced) {
        return true;
    }
    walk.best.map(|best| draft.benches = best.benches).is_some()
}

struct Walk {
    goal: Goal,
    /// Evening out the numbers comes before the snake order.
    emptiest_first: bool,
    /// The seats that each team must reach.
    floors: SmallVec<[usize; 4]>,
    /// The seats past which even teams take no second unit.
    ceiling: usize,
    /// The mean skill of all players, which lies between the weakest team's and the strongest's.
    mean: f64,
    tie: f64,
    steps_left: usize,
    best: Option<Best>,
}

struct Best {
    benches: SmallVec<[TeamState; 4]>,
    /// In a running game, newcomers first even out the numbers.
    lopsidedness: usize,
    gap: f64,
    /// Worked out only when there is a tie to break.
    role_cost: Option<i32>,
}

impl Walk {
    /// Places `unit` and all after it. `turn` is the place in the snake order. Returns whether the search is over.
    fn descend(&mut self, draft: &mut TeamAssignment, unit: usize, turn: usize, unplaced: usize) -> bool {
        let missing: usize =
            draft.benches.iter().zip(&self.floors).map(|(bench, floor)| floor.saturating_sub(bench.seats)).sum();
        if missing > unplaced {
            return false;
        }
        if unit == draft.movable {
            return self.arrive(draft);
        }
        let seats = draft.units[unit].players.len();
        let alike = draft.units[unit..draft.movable].iter().take_while(|next| next.players.len() == seats);
        if seats > 1 && alike.count() > (0..draft.benches.len()).map(|team| vacancies(draft, team) / seats).sum() {
            return false;
        }
        let pool = draft.context.pool;
        // Where only sizes matter, teams of one class and one size so far are interchangeable. Otherwise only empty ones are.
        let sizes_decide = self.goal != Goal::LeastGap && draft.is_plain() && !pool.settings.parties_face_parties;
        let mut tried = SmallVec::<[(usize, usize); 8]>::new();
        for (turn, team) in self.turns(draft, turn) {
            let held = draft.benches[team].seats;
            let kind = if sizes_decide || held == 0 { (pool.teams[team].class, held) } else { (team, usize::MAX) };
            if tried.contains(&kind) {
                continue;
            }
            tried.push(kind);
            if held > 0 && held + seats > self.ceiling || !draft.fits(unit, team) {
                continue;
            }
            let Some(steps_left) = self.steps_left.checked_sub(1) else { return false };
            self.steps_left = steps_left;
            let skill = draft.benches[team].skill;
            draft.place(unit, team);
            if !self.is_beaten(draft, team) && self.descend(draft, unit + 1, turn + 1, unplaced - seats) {
                return true;
            }
            let bench = &mut draft.benches[team];
            bench.units.pop();
            (bench.seats, bench.skill) = (held, skill);
        }
        false
    }

    /// Whether a team has just been filled, and the full teams already lie further apart than the best placing's.
    fn is_beaten(&self, draft: &TeamAssignment, filled: usize) -> bool {
        let Some(best) = self.best.as_ref().filter(|_| !draft.in_game && vacancies(draft, filled) == 0) else {
            return false;
        };
        let full = draft.benches.iter().enumerate().filter(|(team, _)| vacancies(draft, *team) == 0);
        let means = full.map(|(_, bench)| bench.skill / bench.seats as f64);
        spread(means.chain([self.mean])) > best.gap + 2.0 * self.tie
    }

    /// The teams to try next, each with its place in the snake order.
    fn turns(&self, draft: &TeamAssignment, turn: usize) -> SmallVec<[(usize, usize); 8]> {
        let count = draft.benches.len();
        if self.goal == Goal::Snake && !self.emptiest_first {
            let team_at = |turn: usize| (turn % (2 * count)).min(2 * count - 1 - turn % (2 * count));
            return (turn..turn + 2 * count).map(|turn| (turn, team_at(turn))).collect();
        }
        let mut turns: SmallVec<_> = (0..count).map(|team| (turn, team)).collect();
        if self.emptiest_first {
            turns.sort_by_key(|(_, team)| std::cmp::Reverse(vacancies(draft, *team)));
        }
        turns
    }

    fn arrive(&mut self, draft: &mut TeamAssignment) -> bool {
        match self.goal {
            Goal::AnyPacking => true,
            Goal::Snake => draft.is_playable(),
            Goal::LeastGap => {
                self.keep_if_best(draft);
                false
            }
        }
    }

    fn keep_if_best(&mut self, draft: &mut TeamAssignment) {
        let gap = draft.gap();
        let teams = 0..if draft.in_game { draft.benches.len() } else { 0 };
        let lopsidedness = teams.map(|team| vacancies(draft, team).pow(2)).sum();
        let beaten = |best: &Best| (lopsidedness, gap) > (best.lopsidedness, best.gap + self.tie);
        if self.best.as_ref().is_some_and(beaten) || !draft.is_playable() {
            return;
        }
        let mut role_cost = None;
        if let Some(best) =
            self.best.as_mut().filter(|best| lopsidedness == best.lopsidedness && gap >= best.gap - self.tie)
        {
            let to_beat = *best.role_cost.get_or_insert_with(|| {
                std::mem::swap(&mut draft.benches, &mut best.benches);
                let cost = draft.role_cost();
                std::mem::swap(&mut draft.benches, &mut best.benches);
                cost
            });
            if to_beat == 0 || *role_cost.insert(draft.role_cost()) >= to_beat {
                return;
            }
        }
        self.best = Some(Best { benches: draft.benches.clone(), lopsidedness, gap, role_cost });
    }
}

fn vacancies(draft: &TeamAssignment, team: usize) -> usize {
    draft.context.pool.teams[team].seats.max.saturating_sub(draft.benches[team].seats)
}
