//! The engine's proposals as matches on the wire.

use super::ratings::win_chances;
use super::{attributes_to_wire, v1};
use crate::engine::{Handle, Proposal};
use crate::model::{PoolSettings, Seat, Ticket, shared_values};

/// The match that a proposal stands for, less its id and rules version.
pub fn match_to_wire<'a>(proposal: &Proposal, pool: &PoolSettings, ticket: impl Fn(Handle) -> &'a Ticket) -> v1::Match {
    let parties: Vec<_> = proposal.parties().map(&ticket).collect();
    let seat = |seat: &Seat<Handle>| v1::Seat {
        id: ticket(seat.ticket).player_id(seat.player).to_string(),
        ticket_id: ticket(seat.ticket).id.to_string(),
        role: seat.role.to_string(),
    };
    let (roster, members) = parties.split_at(usize::from(proposal.backfill.is_some()));
    let teams = proposal.lineup.teams.iter();
    let formed = v1::Match {
        pool: parties.first().map(|ticket| ticket.pool.to_string()).unwrap_or_default(),
        ticket_ids: proposal.members.iter().map(|member| ticket(*member).id.to_string()).collect(),
        teams: teams
            .map(|team| v1::Team { name: team.name.to_string(), players: team.seats.iter().map(seat).collect() })
            .collect(),
        region: proposal.region.to_string(),
        shared: attributes_to_wire(&shared_values(roster.first().copied(), members, pool)),
        attributes: attributes_to_wire(&proposal.lineup.attributes),
        strict_unmet: proposal
            .strict_unmet
            .iter()
            .map(|(handle, player)| ticket(*handle).player_id(*player).to_string())
            .collect(),
        backfill_id: proposal.backfill.map(|backfill| ticket(backfill).id.to_string()).unwrap_or_default(),
        ..v1::Match::default()
    };
    v1::Match { win_chances: win_chances(&formed, &parties, pool), ..formed }
}
