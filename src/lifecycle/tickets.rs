//! A ticket's transitions outside a match, and its players' records.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Halt, Refusal, Transaction, lists, ready_checks, scoped_id};
use crate::model::{Profile, Time, WaitModel, check_name};
use crate::state::Kind;
use crate::wire::internal::{MatchRecord, PlayerRecord, TicketRecord};
use crate::wire::timestamp;
use crate::wire::v1::{self, TicketState};

/// The id of a ticket to which a player gave one. No other player's choice comes to the same.
pub fn id_chosen_by(player: &str, chosen: &str) -> String {
    Sha256::digest(scoped_id(player, chosen))[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The id of a player's ticket, which they may also name by the id that they chose for it.
pub fn find_own(txn: &mut Transaction, player: &str, named: &str) -> Result<String, Halt> {
    let ids = [id_chosen_by(player, named), named.to_owned()];
    txn.want(ids.iter().map(|id| Kind::Ticket.key(id)))?;
    let mut refusal = Refusal::not_found("ticket", named);
    for id in ids {
        match txn.find::<TicketRecord>(&id)?.map(|record| check_owner(&record, player)) {
            Some(Ok(())) => return Ok(id),
            Some(Err(denied)) => refusal = denied,
            None => {}
        }
    }
    Err(refusal.into())
}

pub fn check_owner(record: &TicketRecord, player: &str) -> Result<(), Refusal> {
    if record.has_player(player) { Ok(()) } else { Err(Refusal::Denied("the ticket is another player's".into())) }
}

/// Reads a ticket. If it is `still_wanted`, that renews its keep-alive.
pub fn read(txn: &mut Transaction, id: &str, still_wanted: bool) -> Result<(TicketRecord, v1::TicketStatus), Halt> {
    let mut record = txn.get::<TicketRecord>(id)?;
    let is_renewable = match record.state() {
        TicketState::Waiting => txn.now.0 < record.alive_until,
        _ => record.is_live() && record.keep_alive_micros > 0,
    };
    if still_wanted && is_renewable {
        renew(&mut record, txn.now);
        txn.put(id, &record);
    }
    let status = status(txn, id, &record)?;
    Ok((record, status))
}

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

/// A player's live tickets, by id.
pub fn of_player(txn: &mut Transaction, player_id: &str) -> Result<Vec<(TicketRecord, v1::TicketStatus)>, Halt> {
    let mut ids: Vec<_> = txn.find::<PlayerRecord>(player_id)?.unwrap_or_default().tickets.into_values().collect();
    ids.sort();
    txn.want(ids.iter().map(|id| Kind::Ticket.key(id)))?;
    let mut tickets = Vec::new();
    for id in ids {
        if let Some(record) = txn.find::<TicketRecord>(&id)? {
            let status = status(txn, &id, &record)?;
            tickets.push((record, status));
        }
    }
    Ok(tickets)
}

/// Stores whether a player is strict, if fewer than `most_strict` are, and tells their live tickets.
pub fn set_preference(txn: &mut Transaction, player_id: &str, strict: bool, most_strict: usize) -> Result<(), Halt> {
    check_name("playerId", player_id)?;
    let mut player = txn.find::<PlayerRecord>(player_id)?.unwrap_or_default();
    if std::mem::replace(&mut player.strict, strict) == strict {
        return Ok(());
    }
    if strict {
        txn.need_room(lists::PREFERENCES.into(), most_strict);
    }
    txn.want(player.tickets.values().map(|ticket| Kind::Ticket.key(ticket)))?;
    for ticket_id in player.tickets.values() {
        let Some(mut ticket) = txn.find::<TicketRecord>(ticket_id)? else { continue };
        ticket.strict_player_ids.retain(|other| other != player_id);
        ticket.strict_player_ids.extend(strict.then(|| player_id.to_owned()));
        ticket.revision = ticket.revision.wrapping_add(1);
        txn.put(ticket_id, &ticket);
    }
    put_player(txn, player_id, &player);
    Ok(())
}

pub(super) fn sweep(txn: &mut Transaction, id: &str) -> Result<(), Halt> {
    let mut record = txn.get::<TicketRecord>(id)?;
    if record.state() != TicketState::Waiting {
        txn.delete::<TicketRecord>(id);
        return Ok(());
    }
    let too_old = record.deadline() == Time::stored(record.expires_at);
    let reason =
        if too_old { "no match was found in time" } else { "nobody read or watched the ticket within its keep-alive" };
    end(txn, id, &mut record, TicketState::Expired, reason)
}

/// Ends a live ticket. Every way of ending one comes through here.
pub(super) fn end(
    txn: &mut Transaction,
    id: &str,
    record: &mut TicketRecord,
    state: TicketState,
    reason: &str,
) -> Result<(), Halt> {
    leave_players(txn, id, record)?;
    if state != TicketState::Assigned {
        record.match_id.clear();
    }
    record.set_state(state);
    (record.ended_at, record.end_reason) = (txn.now.0, reason.to_owned());
    record.suspended_by.clear();
    record.is_warming_up = false;
    txn.put(id, record);
    Ok(())
}

pub(super) fn renew(record: &mut TicketRecord, now: Time) {
    record.alive_until = if record.keep_alive_micros == 0 { 0 } else { now.0 + record.keep_alive_micros };
}

pub(super) fn leave_players(txn: &mut Transaction, id: &str, record: &TicketRecord) -> Result<(), Halt> {
    txn.want(record.player_ids.iter().map(|player| Kind::Player.key(player)))?;
    for player_id in &record.player_ids {
        match txn.find::<PlayerRecord>(player_id) {
            Ok(Some(mut player)) => {
                player.tickets.retain(|_, ticket| ticket != id);
                put_player(txn, player_id, &player);
            }
            // A player's record that cannot be read must not keep the ticket from ending.
            Ok(None) | Err(Halt::Refused(Refusal::Corrupt { .. })) => {}
            Err(halt) => return Err(halt),
        }
    }
    Ok(())
}

fn put_player(txn: &mut Transaction, id: &str, player: &PlayerRecord) {
    if player.tickets.is_empty() && !player.strict { txn.delete::<PlayerRecord>(id) } else { txn.put(id, player) }
}

pub(super) fn status(txn: &mut Transaction, id: &str, record: &TicketRecord) -> Result<v1::TicketStatus, Halt> {
    let matched = if record.match_id.is_empty() { None } else { txn.find(&record.match_id)? };
    Ok(describe(id, record, matched, txn.now))
}

/// A ticket's status, as far as its record and its match's tell it.
pub fn describe(id: &str, record: &TicketRecord, matched: Option<MatchRecord>, now: Time) -> v1::TicketStatus {
    let proposed = matched.as_ref().filter(|matched| matched.state() == TicketState::Proposed);
    let ready_check = proposed.map(ready_checks::describe);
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

/// The wait still to come, by tickets like this one. For one that has outlasted those, it is the median of the rising
/// `recent` waits that are longer. One that has outlasted them all is taken to have as long again to go.
pub fn estimate_wait(model: &WaitModel, profile: &Profile, recent: &[f64], waited: Duration) -> Option<f64> {
    if let Some(estimate) = model.estimate(profile, waited) {
        return Some(estimate);
    }
    let waited = waited.as_secs_f64();
    let longer = &recent[recent.partition_point(|wait| *wait < waited)..];
    recent.first().map(|_| longer.get(longer.len() / 2).map_or(waited, |end| end - waited))
}

pub(super) fn wrong_state(id: &str, record: &TicketRecord, consequence: &str) -> Halt {
    let state = record.state().as_str_name().trim_start_matches("TICKET_STATE_").to_lowercase();
    Refusal::WrongState(format!("the ticket {id:?} is {state}; {consequence}")).into()
}
