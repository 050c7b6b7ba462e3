//! How each kind of record is filed in the store: its list, and when it falls due.

use std::time::Duration;

use super::lists;
use crate::model::Time;
use crate::state::{Listing, Record, Stored};
use crate::wire::internal::{
    BackfillRecord, CooldownRecord, DeliveryRecord, EventRecord, LeaseRecord, MatchRecord, MemoryRecord,
    ModuleUseRecord, NodeRecord, PlayerRecord, PoolRecord, ReadyCheckRecord, ReportRecord, ShadowRecord, TicketRecord,
};
use crate::wire::time_from_wire;
use crate::wire::v1::TicketState;

/// Where the store keeps a message. No message can be written without it.
pub trait Filed: Stored {
    fn listing(&self) -> Option<Listing> {
        None
    }

    /// `retain` is how long what has ended stays readable.
    fn due(&self, _retain: Duration) -> Option<Time> {
        None
    }
}

fn listed(list: &'static str, order: u64) -> Option<Listing> {
    Some(Listing { list: list.into(), order })
}

impl Filed for TicketRecord {
    fn listing(&self) -> Option<Listing> {
        (self.state() == TicketState::Waiting)
            .then(|| Listing { list: lists::waiting(&self.pool), order: self.arrival })
    }

    fn due(&self, retain: Duration) -> Option<Time> {
        match self.state() {
            TicketState::Waiting => self.deadline(),
            TicketState::Proposed | TicketState::Matched => None,
            _ => Some(Time(self.ended_at) + retain),
        }
    }
}

impl TicketRecord {
    /// An ended ticket is written once, and is the only kind that is due and in no list.
    pub fn if_ended(record: &Record) -> Option<Self> {
        (record.listing.is_none() && record.due.is_some()).then(|| Self::from_record(record)).flatten()
    }

    /// When the ticket expires if it is still waiting.
    pub fn deadline(&self) -> Option<Time> {
        [self.expires_at, self.alive_until].into_iter().filter_map(Time::stored).min()
    }

    pub fn has_player(&self, id: &str) -> bool {
        self.player_ids.iter().any(|player| player == id)
    }

    /// The encoded ticket, before any rules changed it.
    pub fn as_sent(&self) -> &bytes::Bytes {
        if self.sent.is_empty() { &self.ticket } else { &self.sent }
    }

    /// Whether a matchmaker may put it in a match.
    pub fn is_matchable(&self) -> bool {
        self.state() == TicketState::Waiting && self.suspended_by.is_empty()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.state(), TicketState::Waiting | TicketState::Proposed | TicketState::Matched)
    }
}

impl Filed for MatchRecord {
    fn listing(&self) -> Option<Listing> {
        let list = if self.is_counted { lists::counted_matches(self.pool()) } else { lists::MATCHES.into() };
        (self.state() != TicketState::Assigned).then_some(Listing { list, order: self.formed_at })
    }

    fn due(&self, retain: Duration) -> Option<Time> {
        match self.state() {
            TicketState::Proposed => Time::stored(self.accept_by),
            TicketState::Matched => self.claim.iter().map(|claim| Time(claim.until)).chain(self.assign_by()).min(),
            // A moment after its tickets, whose status shows it.
            _ => Some(Time(self.ended_at + 1) + retain),
        }
    }
}

impl MatchRecord {
    pub fn pool(&self) -> &str {
        self.r#match.as_ref().map_or("", |formed| &formed.pool)
    }

    pub fn ticket_ids(&self) -> &[String] {
        self.r#match.as_ref().map_or(&[], |formed| &formed.ticket_ids)
    }

    /// From now on it awaits a game server.
    pub(in crate::lifecycle) fn make_final(&mut self, now: Time) {
        self.set_state(TicketState::Matched);
        self.final_at = now.0;
    }

    /// Since when a matched match has awaited a game server, or a time after that if its record does not say.
    pub fn final_time(&self) -> Time {
        Time::stored(self.final_at).unwrap_or(Time(self.formed_at.max(self.accept_by)))
    }

    /// Its holder has been promised so long to answer. A default deadline that would cut that short starts only after
    /// it. That happens once, or a holder who never answers would keep the players for ever.
    pub(in crate::lifecycle) fn grant_time(&mut self, promised: Duration, now: Time) {
        if self.may_be_granted_time && promised >= Duration::from_micros(self.assign_within_micros) {
            (self.final_at, self.may_be_granted_time) = ((now + promised).0, false);
        }
    }

    /// When it is released, by its pool's settings as they were when it formed.
    pub(in crate::lifecycle) fn assign_by(&self) -> Option<Time> {
        (self.assign_within_micros > 0).then(|| Time(self.final_time().0 + self.assign_within_micros))
    }
}

impl Filed for ReadyCheckRecord {
    fn listing(&self) -> Option<Listing> {
        let status = self.status.as_ref()?;
        let deadline = time_from_wire(status.ready_check.as_ref()?.deadline?);
        Some(Listing { list: lists::ready_checks(&status.r#match.as_ref()?.pool), order: deadline.0 })
    }

    fn due(&self, retain: Duration) -> Option<Time> {
        Some(time_from_wire(self.status.as_ref()?.end_time?) + retain)
    }
}

impl Filed for CooldownRecord {
    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.until))
    }
}

impl Filed for DeliveryRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::DELIVERIES, 0)
    }

    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.failed_at) + Duration::from_hours(24))
    }
}

impl Filed for BackfillRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::BACKFILLS, self.arrival)
    }

    fn due(&self, _: Duration) -> Option<Time> {
        Time::stored(self.expires_at)
    }
}

impl Filed for PlayerRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::PREFERENCES, 0).filter(|_| self.strict)
    }
}

impl Filed for EventRecord {
    fn listing(&self) -> Option<Listing> {
        Some(Listing { list: lists::events(&self.r#match.as_ref()?.pool), order: self.happened_at.max(self.retry_at) })
    }
}

impl Filed for MemoryRecord {
    fn listing(&self) -> Option<Listing> {
        Some(Listing { list: lists::memory(&self.pool), order: 0 })
    }

    fn due(&self, _: Duration) -> Option<Time> {
        self.values.iter().filter_map(|value| value.expire_time).map(time_from_wire).max()
    }
}

impl Filed for NodeRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::NODES, 0)
    }

    /// One that has died stays for an hour by default, for an operator to see.
    fn due(&self, retain: Duration) -> Option<Time> {
        Some(Time(self.alive_until) + 12 * retain)
    }
}

impl Filed for ModuleUseRecord {}

impl Filed for ShadowRecord {}

impl Filed for PoolRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::POOLS, 0)
    }
}

impl Filed for LeaseRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::LEASES, 0)
    }
}

impl Filed for ReportRecord {
    fn listing(&self) -> Option<Listing> {
        listed(lists::REPORTS, 0)
    }
}
