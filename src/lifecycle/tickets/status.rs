//! What a caller is told of a ticket.

use crate::lifecycle::{Halt, Refusal, Transaction};
use crate::model::Time;
use crate::wire::internal::{MatchRecord, TicketRecord};
use crate::wire::timestamp;
use crate::wire::v1::{self, TicketState};

pub fn status(txn: &mut Transaction, id: &str, record: &TicketRecord) -> Result<v1::TicketStatus, Halt> {
    let matched = if record.match_id.is_empty() { None } else { txn.find(&record.match_id)? };
    Ok(describe(id, record, matched, txn.now))
}

/// A ticket's status, as far as its record and its match's tell it.
pub fn describe(id: &str, record: &TicketRecord, matched: Option<MatchRecord>, now: Time) -> v1::TicketStatus {
    let proposed = matched.as_ref().filter(|matched| matched.state() == TicketState::Proposed);
    let ready_check = proposed.map(describe_ready_check);
    let is_waiting = record.state() == TicketState::Waiting;
    v1::TicketStatus {
        id: id.to_owned(),
        state: record.state,
        r#match: matched.and_then(|matched| matched.r#match),
        end_reason: record.end_reason.clone(),
        pool: record.pool.clone(),
        submit_time: Some(timestamp(Time(record.submitted_at))),
        expire_time: record.deadline().filter(|_| is_waiting).map(timestamp),
        max_age_time: Time::stored(record.expires_at).filter(|_| is_waiting).map(timestamp),
        end_time: Time::stored(record.ended_at).map(timestamp),
        skips: record.skips,
        ready_check,
        suspended: is_waiting && !record.suspended_by.is_empty(),
        backoff_end_time: Some(Time(record.backoff_until)).filter(|end| is_waiting && now < *end).map(timestamp),
        ..v1::TicketStatus::default()
    }
}

pub fn wrong_state(id: &str, record: &TicketRecord, consequence: &str) -> Halt {
    let state = record.state().as_str_name().trim_start_matches("TICKET_STATE_").to_lowercase();
    Refusal::WrongState(format!("the ticket {id:?} is {state}; {consequence}")).into()
}

pub fn describe_ready_check(record: &MatchRecord) -> v1::ReadyCheck {
    v1::ReadyCheck {
        deadline: Some(timestamp(Time(record.accept_by))),
        accepted_player_ids: record.accepted_player_ids.clone(),
        pending_player_ids: record.pending_player_ids.clone(),
    }
}
