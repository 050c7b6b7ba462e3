//! Every player has a seat of a role that they take, on their own team.

use super::need::Need;
use super::{Binds, Candidates, Constraint, Lack};
use crate::engine::compiled::{CompiledPool, CompiledTicket};
use crate::engine::partial::{PartialMatch, RoleMatching};

/// With more roles than this, their sets are too many to count.
const ALL_SETS_UP_TO: usize = 5;

pub struct Roles;

impl Constraint for Roles {
    fn lack(&self) -> Lack {
        Lack::RoleOnEachTeam
    }

    fn binds(&self) -> Binds {
        Binds::OwnSplit
    }

    fn needs(&self, pool: &CompiledPool) -> Vec<Need> {
        let count = pool.roles.len();
        let all = u32::MAX >> (32 - count);
        let mut sets: Vec<u32> = if count <= ALL_SETS_UP_TO {
            (1..=all).collect()
        } else {
            (0..count).flat_map(|role| [1 << role, all & !(1 << role)]).collect()
        };
        sets.sort_by_key(|roles| roles.count_ones());
        let most_kept = |roles| pool.teams.iter().map(|team| team.quota.kept_for(roles)).max().unwrap_or(0);
        sets.into_iter().map(|roles| Need::Roles { roles, seats: most_kept(roles) as u8 }).collect()
    }

    fn admits(&self, partial: &PartialMatch) -> bool {
        partial.roles().is_none_or(RoleMatching::seats_everyone)
    }

    fn admits_to_team(&self, partial: &PartialMatch, _party: usize, team: usize) -> bool {
        seats_everyone(partial, team)
    }

    fn tells_tickets_apart(&self, _: &PartialMatch, _: Candidates, [a, b]: [&CompiledTicket; 2]) -> bool {
        a.players.iter().zip(&b.players).any(|(one, other)| one.roles.mask != other.roles.mask)
    }

    fn tells_teams_apart(&self, partial: &PartialMatch, _: Candidates, pair: [usize; 2]) -> bool {
        let [a, b] =
            pair.map(|team| partial.parties_of(team).flat_map(|party| party.players).map(|player| player.roles.mask));
        a.ne(b)
    }
}

pub fn seats_everyone(partial: &PartialMatch, team: usize) -> bool {
    partial.teams()[team].roles.as_deref().is_none_or(RoleMatching::seats_everyone)
}
