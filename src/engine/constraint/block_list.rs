//! Under `avoidScope: team`, nobody is on a team with a player whom they avoid, or who avoids them.

use super::{Candidates, Constraint, Lack};
use crate::engine::compiled::{CompiledPlayer, CompiledTicket, Symbol, blocks};
use crate::engine::partial::{PartialMatch, Party};

pub struct BlockList;

/// Some players, and those whom they avoid.
#[derive(Clone, Copy)]
struct Side<'a> {
    players: &'a [CompiledPlayer],
    avoid: &'a [Symbol],
}

impl<'a> Side<'a> {
    fn of_party(party: &Party<'a>) -> Self {
        Self { players: party.players, avoid: party.avoid }
    }

    fn of_ticket(ticket: &'a CompiledTicket) -> Self {
        Self { players: &ticket.players, avoid: ticket.avoid(None) }
    }

    fn clashes_with(self, other: Side) -> bool {
        blocks(self.avoid, other.players) || blocks(other.avoid, self.players)
    }
}

impl Constraint for BlockList {
    fn lack(&self) -> Lack {
        Lack::Teammates
    }

    fn admits_to_team(&self, partial: &PartialMatch, party: usize, team: usize) -> bool {
        let own = &partial.parties()[party];
        let mut teammates = partial.parties_of(team).filter(|other| !std::ptr::eq(own, *other));
        !teammates.any(|other| Side::of_party(own).clashes_with(Side::of_party(other)))
    }

    fn tells_tickets_apart(&self, partial: &PartialMatch, candidates: Candidates, pair: [&CompiledTicket; 2]) -> bool {
        let [a, b] = pair.map(Side::of_ticket);
        let members = partial.parties().iter().map(Side::of_party);
        let mut others = members.chain(candidates.iter().map(|ticket| Side::of_ticket(ticket)));
        others.any(|other| a.clashes_with(other) != b.clashes_with(other))
    }

    fn tells_teams_apart(&self, partial: &PartialMatch, candidates: Candidates, pair: [usize; 2]) -> bool {
        let unplaced = partial.unplaced().map(Side::of_party);
        unplaced.chain(candidates.iter().map(|ticket| Side::of_ticket(ticket))).any(|comer| {
            let [a, b] = pair.map(|team| partial.parties_of(team).any(|held| comer.clashes_with(Side::of_party(held))));
            a != b
        })
    }
}
