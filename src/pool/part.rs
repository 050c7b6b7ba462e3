//! A waiting ticket or backfill, as a queue keeps it.

use std::time::Duration;

use crate::lifecycle::lists;
use crate::lifecycle::matches::forming::TicketRevision;
use crate::model::{Entry, Invalid, Player, PoolSettings, Text, Ticket, Time};
use crate::state::{Change, Key, Kind, Record, Stored};
use crate::wire::internal::{BackfillRecord, TicketRecord};
use crate::wire::{backfill_entry, stored_entry};

/// So long before it is too old, a ticket takes any valid match. That leaves time for a round and its commit.
const LAST_CALL: Duration = Duration::from_secs(1);

pub struct Part {
    pub revision: TicketRevision,
    pub since: Time,
    /// From this time on no match of it can be committed, whether or not it has been swept.
    pub deadline: Option<Time>,
    pub last_call: Option<Time>,
    pub backoff_until: Time,
    /// Empty for the usual ticket, which is one player of its own id.
    pub player_ids: Box<[Text]>,
    pub record: Record,
}

impl Part {
    /// `None` unless the record is of something that can be matched.
    pub fn of(key: &Key, record: Record) -> Option<Self> {
        let (mut backoff_until, mut last_call) = (Time::default(), None);
        let (arrival, revision, since, deadline, mut player_ids) = if key.kind == Kind::Backfill {
            let backfill = BackfillRecord::from_record(&record)?;
            (backfill.arrival, backfill.revision, backfill.opened_at, Some(Time(backfill.expires_at)), Vec::new())
        } else {
            let ticket = TicketRecord::from_record(&record).filter(TicketRecord::is_matchable)?;
            backoff_until = Time(ticket.backoff_until);
            last_call = Time::stored(ticket.expires_at)
                .map(|expiry| expiry.before(LAST_CALL.min(expiry.since(Time(ticket.submitted_at)) / 4)));
            (ticket.arrival, ticket.revision, ticket.submitted_at, ticket.deadline(), ticket.player_ids)
        };
        if player_ids == [key.id.as_str()] {
            player_ids.clear();
        }
        Some(Self {
            revision: TicketRevision { key: key.clone(), arrival, revision },
            since: Time(since),
            deadline,
            last_call,
            backoff_until,
            player_ids: player_ids.into_iter().map(Text::from).collect(),
            record,
        })
    }

    pub fn into_change(self) -> Change {
        Change { key: self.revision.key, record: Some(self.record) }
    }

    /// The ticket, with nothing in it but ids and its pool.
    pub fn names(&self) -> Option<Ticket> {
        let pool = lists::waiting_pool(&self.record.listing.as_ref()?.list)?;
        let players = self.player_ids.iter().map(|id| Player { id: id.clone(), ..Player::default() }).collect();
        Some(Ticket { id: self.revision.key.id.clone(), pool: pool.into(), players, ..Ticket::default() })
    }

    pub fn entry(&self, settings: &PoolSettings) -> Result<Entry, Invalid> {
        entry_of(&self.revision.key, &self.record, settings)
    }
}

/// A stored ticket or backfill as the engine sees it.
pub fn entry_of(key: &Key, record: &Record, settings: &PoolSettings) -> Result<Entry, Invalid> {
    let unreadable = || Invalid::new("", "its record cannot be read");
    if key.kind == Kind::Backfill {
        backfill_entry(&BackfillRecord::from_record(record).ok_or_else(unreadable)?, settings)
    } else {
        stored_entry(&TicketRecord::from_record(record).ok_or_else(unreadable)?)
    }
}
