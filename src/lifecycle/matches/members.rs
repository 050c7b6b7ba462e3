//! A match's tickets, and those of its players in other pools.

use crate::lifecycle::{Halt, Transaction};
use crate::state::Kind;
use crate::wire::internal::{MatchRecord, PlayerRecord, TicketRecord};
use crate::wire::v1::TicketState;

/// With their ids.
pub(super) type TicketRecords = Vec<(String, TicketRecord)>;

pub(super) fn members(txn: &mut Transaction, record: &MatchRecord) -> Result<TicketRecords, Halt> {
    // Most tickets are one player of the same id, so this usually saves a further fetch.
    txn.want(record.ticket_ids().iter().flat_map(|id| [Kind::Ticket.key(id), Kind::Player.key(id)]))?;
    record.ticket_ids().iter().map(|id| Ok((id.clone(), txn.get(id)?))).collect()
}

/// The tickets that a match keeps from playing: those of its players in other pools that wait, or may return to waiting
/// from a warm-up. A warm-up holds none.
pub(super) fn suspended_tickets(
    txn: &mut Transaction,
    record: &MatchRecord,
    members: &TicketRecords,
) -> Result<TicketRecords, Halt> {
    if record.is_warm_up {
        return Ok(TicketRecords::new());
    }
    let players = || members.iter().flat_map(|(own, ticket)| ticket.player_ids.iter().map(move |player| (own, player)));
    txn.want(players().map(|(_, player)| Kind::Player.key(player)))?;
    let mut ids = Vec::new();
    for (own, player) in players() {
        let tickets = txn.find::<PlayerRecord>(player)?.unwrap_or_default().tickets;
        ids.extend(tickets.into_values().filter(|id| id != own));
    }
    ids.sort();
    ids.dedup();
    txn.want(ids.iter().map(|id| Kind::Ticket.key(id)))?;
    let mut others = TicketRecords::new();
    for id in ids {
        let other = txn.find::<TicketRecord>(&id)?;
        let other = other.filter(|other| other.state() == TicketState::Waiting || other.is_warming_up);
        others.extend(other.map(|other| (id, other)));
    }
    Ok(others)
}
