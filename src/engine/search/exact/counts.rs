//! What a branch's match requires, and what counting its candidates can show.

use crate::engine::constraint::{LONG_WAIT, Needs, Tally};
use crate::engine::partial::PartialMatch;

/// What a match must hold within one branch.
pub struct Required {
    pub of_match: Tally,
    /// For each team: while the match has no party, and once it has one. Empty for a running game.
    pub of_teams: Vec<[Tally; 2]>,
}

#[derive(Clone, Copy)]
pub enum Count {
    Short,
    Needs(Scarcity),
    Enough,
}

/// One need that is not met yet.
#[derive(Clone, Copy)]
pub struct Scarcity {
    pub is_uncovered: bool,
    pub spare: u8,
    pub need: usize,
    pub missing: u8,
}

impl Required {
    pub fn of(partial: &PartialMatch, needs: &Needs, stage: usize) -> Self {
        let pool = partial.context.pool;
        let mut of_match = needs.required(pool, partial.playable_seats());
        of_match[LONG_WAIT] = u8::from(stage > 0);
        let teams = (0..pool.teams.len()).filter(|_| !partial.is_running_game());
        let of_team = |team| {
            [false, true].map(|has_a_party| needs.required_of_team(pool, team, partial.spare_seats(), has_a_party))
        };
        Self { of_match, of_teams: teams.map(of_team).collect() }
    }
}

impl Scarcity {
    pub fn is_scarcer_than(self, other: Self) -> bool {
        (self.is_uncovered, self.spare) < (other.is_uncovered, other.spare)
    }
}
