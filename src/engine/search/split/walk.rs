//! The backtracking search for a first placing of parties on teams.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::engine::budget::{Budget, OutOfBudget};
use crate::engine::constraint::ConstraintSet;
use crate::engine::partial::PartialMatch;
use crate::engine::search::dice::mix;

/// Which team a party tries first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TeamOrder {
    /// 1, 2, 2, 1, 1, 2.
    Snake,
    Emptiest,
    Fullest,
    /// By this seed.
    Shuffled(u64),
}

pub struct Walk<'a> {
    pub rules: &'a ConstraintSet,
    /// The unplaced parties, in the order in which to place them.
    pub parties: &'a [usize],
    pub team_order: TeamOrder,
    /// Chooses among the placings that hold. `None` if more members may come, so that it is enough for these to fit.
    pub is_wanted: Option<&'a dyn Fn(&PartialMatch) -> bool>,
}

impl TeamOrder {
    /// The teams with room for a party, each with its turn in the snake order.
    pub fn teams(self, partial: &PartialMatch, party: usize, turn: usize) -> SmallVec<[(usize, usize); 8]> {
        let (count, size) = (partial.teams().len(), partial.parties()[party].players.len());
        let has_room = |(_, team): &(usize, usize)| partial.vacancies(*team) >= size;
        if self == TeamOrder::Snake {
            let team_at = |turn: usize| (turn % (2 * count)).min(2 * count - 1 - turn % (2 * count));
            return (turn..turn + 2 * count).map(|turn| (turn, team_at(turn))).filter(has_room).collect();
        }
        let mut teams: SmallVec<_> = (0..count).map(|team| (turn, team)).filter(has_room).collect();
        match self {
            TeamOrder::Shuffled(seed) => teams.sort_by_key(|(_, team)| mix(seed, (party * count + team) as u64)),
            TeamOrder::Fullest => teams.sort_by_key(|(_, team)| partial.vacancies(*team)),
            _ => teams.sort_by_key(|(_, team)| Reverse(partial.vacancies(*team))),
        }
        teams
    }
}

impl Walk<'_> {
    /// Places the parties and says whether it could. If not, some may be left on teams.
    pub fn run(&self, partial: &mut PartialMatch, budget: &mut Budget) -> bool {
        self.descend(partial, 0, 0, budget) == Ok(true)
    }

    fn descend(
        &self,
        partial: &mut PartialMatch,
        depth: usize,
        turn: usize,
        budget: &mut Budget,
    ) -> Result<bool, OutOfBudget> {
        let Some(&party) = self.parties.get(depth) else {
            return Ok(self.is_wanted.is_none_or(|is_wanted| self.rules.holds(partial).is_ok() && is_wanted(partial)));
        };
        budget.spend(2 + (partial.teams().len() + self.parties.len()) / 8)?;
        if self.is_wanted.is_some() && self.rules.could_finish(partial, &[]).is_err() {
            return Ok(false);
        }
        // A shuffle is after every placing, and not only one of each kind.
        let skips_alike = !matches!(self.team_order, TeamOrder::Shuffled(_));
        let mut tried = SmallVec::<[usize; 8]>::new();
        for (turn, team) in self.team_order.teams(partial, party, turn) {
            let may_skip = skips_alike || partial.teams()[team].seats == 0;
            if may_skip && tried.iter().any(|earlier| self.rules.teams_are_alike(partial, &[], [*earlier, team])) {
                continue;
            }
            tried.push(team);
            if self.rules.place(partial, party, team).is_ok() {
                if self.descend(partial, depth + 1, turn + 1, budget)? {
                    return Ok(true);
                }
                partial.lift(party);
            }
        }
        Ok(false)
    }
}
