//! Cancelling a ticket, which for a proposed one is to decline its match.

use super::matches::ready_checks;
use super::tickets::{describe, end, wrong_state};
use super::{Halt, Transaction};
use crate::state::Kind;
use crate::wire::internal::TicketRecord;
use crate::wire::v1::{self, TicketState};

/// Ends a waiting ticket, or declines for a proposed one.
pub fn cancel(txn: &mut Transaction, id: &str) -> Result<v1::TicketStatus, Halt> {
    cancel_as(txn, id, None)
}

/// The same at one player's word, if one is given. Otherwise all of the ticket's players count as declining.
pub fn cancel_as(txn: &mut Transaction, id: &str, player: Option<&str>) -> Result<v1::TicketStatus, Halt> {
    // Most tickets are one player of the same id, so this usually saves a second fetch.
    txn.want([Kind::Ticket.key(id), Kind::Player.key(id)])?;
    let mut record = txn.get::<TicketRecord>(id)?;
    match record.state() {
        TicketState::Waiting => end(txn, id, &mut record, TicketState::Cancelled, "cancelled")?,
        TicketState::Proposed => {
            record.player_ids.retain(|other| player.is_none_or(|player| player == other));
            ready_checks::decline(txn, &record.match_id, &record.player_ids)?;
            record = txn.get(id)?;
        }
        TicketState::Cancelled | TicketState::Declined => {}
        TicketState::Expired => return Err(wrong_state(id, &record, "there is nothing to cancel")),
        _ => return Err(wrong_state(id, &record, "it is too late to cancel")),
    }
    Ok(describe(id, &record, None, txn.now))
}

/// Cancels a ticket that has not ended.
pub fn cancel_once(txn: &mut Transaction, id: &str) -> Result<v1::TicketStatus, Halt> {
    txn.want([Kind::Ticket.key(id), Kind::Player.key(id)])?;
    let record = txn.get::<TicketRecord>(id)?;
    if !record.is_live() {
        return Err(wrong_state(id, &record, "there is nothing to cancel"));
    }
    cancel(txn, id)
}
