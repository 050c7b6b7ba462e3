//! Holding a waiting ticket to its pool's present settings, which may have changed since it came.

use std::time::Duration;

use super::{end, renew};
use crate::lifecycle::{Halt, Pool, Transaction, pools};
use crate::model::{Origin, Ticket, Time};
use crate::wire::internal::TicketRecord;
use crate::wire::stored_entry;
use crate::wire::v1::TicketState;

const REMOVED: &str = "its pool was removed";

/// What a ticket's record takes from its pool's settings.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Terms {
    expires_at: u64,
    keep_alive_micros: u64,
    is_in_listed_pool: bool,
}

/// How a ticket stands with its pool.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    Current,
    /// It may go on waiting, on other terms.
    Outdated,
    /// It must end, for this reason.
    Unfit(String),
}

impl TicketRecord {
    pub fn origin(&self) -> Origin {
        match (self.via_crymatch, self.via_player) {
            (true, _) => Origin::CryMatch,
            (false, true) => Origin::Player,
            (false, false) => Origin::Frontend,
        }
    }

    fn terms(&self) -> Terms {
        let Self { expires_at, keep_alive_micros, is_in_listed_pool, .. } = *self;
        Terms { expires_at, keep_alive_micros, is_in_listed_pool }
    }

    pub(super) fn set_terms(&mut self, terms: &Terms) {
        (self.expires_at, self.keep_alive_micros) = (terms.expires_at, terms.keep_alive_micros);
        self.is_in_listed_pool = terms.is_in_listed_pool;
    }
}

impl Terms {
    pub(super) fn new(
        submitted_at: Time,
        max_age: Option<Duration>,
        keep_alive: Option<Duration>,
        pool: &Pool,
    ) -> Self {
        Self {
            expires_at: max_age.map_or(0, |age| (submitted_at + age).0),
            keep_alive_micros: keep_alive.map_or(0, |period| period.as_micros() as u64),
            is_in_listed_pool: pool.is_listed,
        }
    }

    fn due_to(record: &TicketRecord, ticket: &Ticket, pool: &Pool) -> Self {
        let (max_age, keep_alive) = (pool.settings.max_age_of(ticket), pool.settings.keep_alive_for(record.origin()));
        Self::new(Time(record.submitted_at), max_age, keep_alive, pool)
    }
}

/// `ticket` is the one in `record`.
pub fn standing(record: &TicketRecord, ticket: &Ticket, pool: &Pool) -> Standing {
    if record.is_in_listed_pool && !pool.is_listed {
        return Standing::Unfit(REMOVED.into());
    }
    let settings = &pool.settings;
    let mut checked = settings.check_fits(ticket);
    if checked.is_ok() && record.was_found_eligible {
        checked = settings.check_eligible(ticket, pool.exemptions(record.origin()));
    }
    match checked {
        Err(invalid) => Standing::Unfit(format!("it no longer fits its pool's settings: {invalid}")),
        Ok(()) if record.terms() == Terms::due_to(record, ticket, pool) => Standing::Current,
        Ok(()) => Standing::Outdated,
    }
}

/// Ends a waiting ticket that its pool would now refuse, or else gives it the pool's present terms.
pub fn conform(txn: &mut Transaction, id: &str, pool: &Pool) -> Result<(), Halt> {
    let Some(mut record) = find_waiting(txn, id)? else { return Ok(()) };
    let ticket = stored_entry(&record)?.ticket;
    match standing(&record, &ticket, pool) {
        Standing::Current => {}
        Standing::Unfit(reason) => end(txn, id, &mut record, TicketState::Cancelled, &reason)?,
        Standing::Outdated => {
            let earlier_keep_alive = record.keep_alive_micros;
            record.set_terms(&Terms::due_to(&record, &ticket, pool));
            if record.keep_alive_micros != earlier_keep_alive {
                renew(&mut record, txn.now);
            }
            txn.put(id, &record);
        }
    }
    Ok(())
}

/// Ends a waiting ticket whose pool has no settings, not even the default pool's.
pub fn end_if_stranded(txn: &mut Transaction, id: &str) -> Result<(), Halt> {
    match find_waiting(txn, id)? {
        Some(mut record) if !pools::exists(txn, &record.pool)? => {
            end(txn, id, &mut record, TicketState::Cancelled, REMOVED)
        }
        _ => Ok(()),
    }
}

fn find_waiting(txn: &mut Transaction, id: &str) -> Result<Option<TicketRecord>, Halt> {
    Ok(txn.find::<TicketRecord>(id)?.filter(|record| record.state() == TicketState::Waiting))
}
