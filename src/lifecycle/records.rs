//! How each kind of record is filed in the store: its list, and when it falls due.

use std::time::Duration;

use prost::Message;

use crate::model::Time;
use crate::state::{Kind, Listing, Record};
use crate::wire::internal::{
    BackfillRecord, CooldownRecord, DeliveryRecord, EventRecord, LeaseRecord, MatchRecord, MemoryRecord,
    ModuleUseRecord, NodeRecord, PlayerRecord, PoolRecord, ReadyCheckRecord, ReportRecord, ShadowRecord, TicketRecord,
};
use crate::wire::time_from_wire;
use crate::wire::v1::TicketState;

/// The store's lists. A record in none is reached only by its key.
pub mod lists {
    use crate::model::Text;

    /// Proposed and matched matches, but for those that their pools count.
    pub const MATCHES: &str = "matches";
    pub const TALLIES: &str = "tallies";
    pub const DELIVERIES: &str = "deliveries";
    pub const BACKFILLS: &str = "backfills";
    pub const POOLS: &str = "pools";
    pub const NODES: &str = "nodes";
    pub const LEASES: &str = "leases";
    pub const REPORTS: &str = "reports";
    /// The players whose stored preference is strict. It is there to be counted.
    pub const PREFERENCES: &str = "preferences";
    const WAITING: &str = "waiting:";
    const EVENTS: &str = "events:";
    const MEMORY: &str = "memory:";
    const COUNTED_MATCHES: &str = "matches:";
    const READY_CHECKS: &str = "checks:";
    const LADDER: &str = "ladder:";

    /// A ladder's ratings, best first.
    pub fn ladder(name: &str) -> Text {
        Text::const_new(LADDER) + name
    }

    pub fn ladder_name(list: &str) -> Option<&str> {
        list.strip_prefix(LADDER)
    }

    pub fn memory_pool(list: &str) -> Option<&str> {
        list.strip_prefix(MEMORY)
    }

    /// The proposed and matched matches of a pool that limits their number.
    pub fn counted_matches(pool: &str) -> Text {
        Text::const_new(COUNTED_MATCHES) + pool
    }

    pub fn holds_matches(list: &str) -> bool {
        list == MATCHES || list.starts_with(COUNTED_MATCHES)
    }

    /// A pool's open and lately ended ready checks, by deadline.
    pub fn ready_checks(pool: &str) -> Text {
        Text::const_new(READY_CHECKS) + pool
    }

    /// The events that a pool's rules have yet to hear of, by when they are to.
    pub fn events(pool: &str) -> Text {
        Text::const_new(EVENTS) + pool
    }

    pub fn events_pool(list: &str) -> Option<&str> {
        list.strip_prefix(EVENTS)
    }

    /// All that a pool's rules remember.
    pub fn memory(pool: &str) -> Text {
        Text::const_new(MEMORY) + pool
    }

    /// A pool's waiting tickets, by arrival.
    pub fn waiting(pool: &str) -> Text {
        Text::const_new(WAITING) + pool
    }

    /// The pool whose waiting tickets a list holds.
    pub fn waiting_pool(list: &str) -> Option<&str> {
        list.strip_prefix(WAITING)
    }
}

/// A message that the store holds.
pub trait Stored: Message + Default {
    const KIND: Kind;
    /// What errors call it.
    const NOUN: &'static str;

    fn listing(&self) -> Option<Listing> {
        None
    }

    /// `retain` is how long what has ended stays readable.
    fn due(&self, _retain: Duration) -> Option<Time> {
        None
    }

    fn from_record(record: &Record) -> Option<Self> {
        Self::decode(record.value.clone()).ok().filter(|_| !record.is_unreadable())
    }
}

fn listed(list: &'static str, order: u64) -> Option<Listing> {
    Some(Listing { list: list.into(), order })
}

impl Stored for TicketRecord {
    const KIND: Kind = Kind::Ticket;
    const NOUN: &'static str = "ticket";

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

impl Stored for MatchRecord {
    const KIND: Kind = Kind::Match;
    const NOUN: &'static str = "match";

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
    pub(super) fn make_final(&mut self, now: Time) {
        self.set_state(TicketState::Matched);
        self.final_at = now.0;
    }

    /// Since when a matched match has awaited a game server, or a time after that if its record does not say.
    pub fn final_time(&self) -> Time {
        Time::stored(self.final_at).unwrap_or(Time(self.formed_at.max(self.accept_by)))
    }

    /// Its holder has been promised so long to answer. A default deadline that would cut that short starts only after
    /// it. That happens once, or a holder who never answers would keep the players for ever.
    pub(super) fn grant_time(&mut self, promised: Duration, now: Time) {
        if self.may_be_granted_time && promised >= Duration::from_micros(self.assign_within_micros) {
            (self.final_at, self.may_be_granted_time) = ((now + promised).0, false);
        }
    }

    /// When it is released, by its pool's settings as they were when it formed.
    pub(super) fn assign_by(&self) -> Option<Time> {
        (self.assign_within_micros > 0).then(|| Time(self.final_time().0 + self.assign_within_micros))
    }
}

impl Stored for ReadyCheckRecord {
    const KIND: Kind = Kind::ReadyCheck;
    const NOUN: &'static str = "ready check";

    fn listing(&self) -> Option<Listing> {
        let status = self.status.as_ref()?;
        let deadline = time_from_wire(status.ready_check.as_ref()?.deadline?);
        Some(Listing { list: lists::ready_checks(&status.r#match.as_ref()?.pool), order: deadline.0 })
    }

    /// An open one is due too, since a node of release 0.1.0 would end its match and leave it.
    fn due(&self, retain: Duration) -> Option<Time> {
        let status = self.status.as_ref()?;
        Some(time_from_wire(status.end_time.or(status.ready_check.as_ref()?.deadline)?) + retain)
    }
}

impl Stored for CooldownRecord {
    const KIND: Kind = Kind::Cooldown;
    const NOUN: &'static str = "cooldown";

    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.until))
    }
}

impl Stored for DeliveryRecord {
    const KIND: Kind = Kind::Delivery;
    const NOUN: &'static str = "record of failures";

    fn listing(&self) -> Option<Listing> {
        listed(lists::DELIVERIES, 0)
    }

    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.failed_at) + Duration::from_hours(24))
    }
}

impl Stored for BackfillRecord {
    const KIND: Kind = Kind::Backfill;
    const NOUN: &'static str = "backfill";

    fn listing(&self) -> Option<Listing> {
        listed(lists::BACKFILLS, self.arrival)
    }

    fn due(&self, _: Duration) -> Option<Time> {
        Time::stored(self.expires_at)
    }
}

impl Stored for PlayerRecord {
    const KIND: Kind = Kind::Player;
    const NOUN: &'static str = "player";

    fn listing(&self) -> Option<Listing> {
        listed(lists::PREFERENCES, 0).filter(|_| self.strict)
    }
}

impl Stored for EventRecord {
    const KIND: Kind = Kind::Event;
    const NOUN: &'static str = "event";

    fn listing(&self) -> Option<Listing> {
        Some(Listing { list: lists::events(&self.r#match.as_ref()?.pool), order: self.happened_at.max(self.retry_at) })
    }
}

impl Stored for MemoryRecord {
    const KIND: Kind = Kind::Memory;
    const NOUN: &'static str = "memory";

    fn listing(&self) -> Option<Listing> {
        Some(Listing { list: lists::memory(&self.pool), order: 0 })
    }

    fn due(&self, _: Duration) -> Option<Time> {
        self.values.iter().filter_map(|value| value.expire_time).map(time_from_wire).max()
    }
}

impl Stored for NodeRecord {
    const KIND: Kind = Kind::Node;
    const NOUN: &'static str = "node";

    fn listing(&self) -> Option<Listing> {
        listed(lists::NODES, 0)
    }

    /// One that has died stays for an hour by default, for an operator to see.
    fn due(&self, retain: Duration) -> Option<Time> {
        Some(Time(self.alive_until) + 12 * retain)
    }
}

macro_rules! stored {
    ($($record:ty: $kind:ident, $noun:literal, $listing:expr;)*) => {$(
        impl Stored for $record {
            const KIND: Kind = Kind::$kind;
            const NOUN: &'static str = $noun;

            fn listing(&self) -> Option<Listing> {
                $listing
            }
        }
    )*};
}

stored! {
    ModuleUseRecord: ModuleUse, "module", None;
    ShadowRecord: Shadow, "comparison", None;
    PoolRecord: Pool, "pool", listed(lists::POOLS, 0);
    LeaseRecord: Lease, "lease", listed(lists::LEASES, 0);
    ReportRecord: Report, "report", listed(lists::REPORTS, 0);
}
