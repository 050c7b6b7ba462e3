//! The tickets of one queue, and which of them are worth trying as anchors.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Handle;
use super::hooks::QueueFacts;
use super::index::{Cursor, Index, Scratch};
use crate::engine::compiled::CompiledPool;
use crate::engine::compiled::CompiledTicket;
use crate::engine::compiled::MatchContext;
use crate::model::{Seats, Time, limits};

/// Looking for the stuck tickets that arrivals can help may take this many steps a stuck ticket.
/// Past that, trying them all again costs no more.
const WAKING_STEPS: usize = 4;
/// Building the index costs about this many steps of a search for each ticket.
const REBUILD_STEPS: usize = 32;
/// Searches that take fewer steps than this for each ticket that they remove are not misled by the removed ones.
const MISLED_STEPS: usize = 6;
/// Passing removals up the index is taken to cost at least as much as this many do, as they share its upper levels.
const STALE_TICKETS: usize = 32;

pub struct Queue {
    /// By handle, like `states` and `alarms`.
    compiled: Vec<CompiledTicket>,
    states: Vec<State>,
    /// Zero for none.
    alarms: Vec<Time>,
    vacant: Vec<Handle>,
    index: Index,
    steps_since_build: usize,
    steps_since_tightening: usize,
    /// Tickets and backfills that came or changed since the stuck ones were last reconsidered.
    fresh: Vec<Handle>,
    /// When each ticket's limits next change.
    timers: BTreeSet<(Time, Handle)>,
    /// By arrival. Backfills are anchors only, so they are not indexed or counted below.
    backfills: BTreeSet<(u64, Handle)>,
    tickets: usize,
    players: usize,
    stuck: usize,
    with_age_priority: usize,
    /// How many players take each role.
    role_supply: [usize; limits::ROLES],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Vacant,
    Open,
    /// Proven to be in no match, until a compatible ticket comes or changes.
    Stuck,
    Backfill,
    /// In a proposal that is not settled yet.
    Proposed,
}

impl Queue {
    pub fn new(index: Index) -> Self {
        Self {
            compiled: Vec::new(),
            states: Vec::new(),
            alarms: Vec::new(),
            vacant: Vec::new(),
            index,
            steps_since_build: 0,
            steps_since_tightening: 0,
            fresh: Vec::new(),
            timers: BTreeSet::new(),
            backfills: BTreeSet::new(),
            tickets: 0,
            players: 0,
            stuck: 0,
            with_age_priority: 0,
            role_supply: [0; limits::ROLES],
        }
    }

    pub fn context<'a>(&'a self, pool: &'a CompiledPool, now: Time, seats: Seats) -> MatchContext<'a> {
        MatchContext { pool, tickets: &self.compiled, now, seats }
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    pub fn ticket(&self, handle: Handle) -> &CompiledTicket {
        &self.compiled[handle as usize]
    }

    /// When a ticket's limits next change.
    pub fn alarm(&self, handle: Handle) -> Option<Time> {
        Time::stored(self.alarms[handle as usize].0)
    }

    pub fn state(&self, handle: Handle) -> State {
        self.states[handle as usize]
    }

    /// Whether a ticket or backfill can be put in a match.
    pub fn is_available(&self, handle: Handle) -> bool {
        !matches!(self.state(handle), State::Vacant | State::Proposed)
    }

    pub fn tickets(&self) -> usize {
        self.tickets
    }

    pub fn players(&self) -> usize {
        self.players
    }

    /// The tickets that are not stuck.
    pub fn open(&self) -> impl Iterator<Item = Handle> {
        self.states.iter().zip(0..).filter(|(state, _)| **state == State::Open).map(|(_, handle)| handle)
    }

    /// The tickets that can be put in a match, stuck or not.
    pub fn available(&self) -> impl Iterator<Item = Handle> {
        let states = self.states.iter().zip(0..);
        states.filter(|(state, _)| matches!(state, State::Open | State::Stuck)).map(|(_, handle)| handle)
    }

    pub fn backfills(&self) -> impl DoubleEndedIterator<Item = Handle> {
        self.backfills.iter().map(|(_, handle)| *handle)
    }

    /// Whether some ticket or backfill has come or changed since the stuck ones were last reconsidered.
    pub fn has_fresh(&self) -> bool {
        !self.fresh.is_empty()
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// Lets `append` add profiles after those that have handles. Most are then where they will stay.
    pub fn stage<T>(&mut self, append: impl FnOnce(&mut Vec<CompiledTicket>) -> T) -> T {
        append(&mut self.compiled)
    }

    pub fn first_staged(&self) -> usize {
        self.states.len()
    }

    /// Gives a staged profile a handle. They must be taken in order.
    #[inline]
    pub fn insert(&mut self, staged: usize, pool: &CompiledPool, now: Time) -> Handle {
        let handle = self.vacant.pop().unwrap_or_else(|| {
            self.states.push(State::Vacant);
            self.alarms.push(Time(0));
            self.states.len() as Handle - 1
        });
        if handle as usize != staged {
            self.compiled.swap(handle as usize, staged);
        }
        self.enlist(handle, pool, now);
        handle
    }

    pub fn drop_staged(&mut self) {
        self.compiled.truncate(self.states.len());
    }

    pub fn remove(&mut self, handle: Handle, pool: &CompiledPool) {
        self.take(handle, pool);
        self.states[handle as usize] = State::Vacant;
        self.compiled[handle as usize] = CompiledTicket::default();
        self.vacant.push(handle);
    }

    /// Makes a new or taken ticket available.
    #[inline]
    pub fn enlist(&mut self, handle: Handle, pool: &CompiledPool, now: Time) {
        let ticket = &self.compiled[handle as usize];
        if let Some(alarm) = next_change(ticket, pool, now) {
            self.alarms[handle as usize] = alarm;
            self.timers.insert((alarm, handle));
        }
        if ticket.backfill().is_some() {
            self.states[handle as usize] = State::Backfill;
            self.backfills.insert((ticket.arrival, handle));
        } else {
            self.states[handle as usize] = State::Open;
            self.index.insert(handle);
            self.count(handle, pool, usize::wrapping_add);
        }
        self.fresh.push(handle);
    }

    /// Takes a ticket out of the running, and keeps it.
    #[inline]
    pub fn take(&mut self, handle: Handle, pool: &CompiledPool) {
        if !self.timers.is_empty() {
            self.timers.remove(&(std::mem::take(&mut self.alarms[handle as usize]), handle));
        }
        match std::mem::replace(&mut self.states[handle as usize], State::Proposed) {
            State::Vacant | State::Proposed => {}
            State::Backfill => drop(self.backfills.remove(&(self.compiled[handle as usize].arrival, handle))),
            state @ (State::Open | State::Stuck) => {
                self.stuck -= usize::from(state == State::Stuck);
                self.index.remove(handle);
                // Commits are serial, so it pays not to fetch a profile that can hold no news.
                if self.players == self.tickets && self.with_age_priority == 0 && pool.roles.is_empty() {
                    (self.tickets, self.players) = (self.tickets - 1, self.players - 1);
                } else {
                    self.count(handle, pool, usize::wrapping_sub);
                }
            }
        }
    }

    /// Treats an available ticket as new, because what it allows has changed.
    pub fn renew(&mut self, handle: Handle, pool: &CompiledPool, now: Time) {
        if self.is_available(handle) {
            self.take(handle, pool);
            self.enlist(handle, pool, now);
        }
    }

    pub fn mark_stuck(&mut self, handle: Handle) {
        if self.state(handle) == State::Open {
            self.states[handle as usize] = State::Stuck;
            self.stuck += 1;
        }
    }

    /// Changes a ticket's skips, and returns them.
    pub fn add_skips(&mut self, handle: Handle, change: i32) -> u32 {
        let skips = &mut self.compiled[handle as usize].skips;
        *skips = skips.saturating_add_signed(change);
        *skips
    }

    /// Brings limits, priorities and the index up to `now`.
    pub fn refresh(&mut self, pool: &CompiledPool, now: Time, seats: Seats) {
        while let Some(&(_, handle)) = self.timers.first().filter(|(alarm, _)| *alarm <= now) {
            self.renew(handle, pool, now);
        }
        if self.with_age_priority > 0 {
            self.age_priorities();
            self.index.reprioritise(&MatchContext { pool, tickets: &self.compiled, now, seats });
        }
        self.index.refresh(&MatchContext { pool, tickets: &self.compiled, now, seats });
    }

    /// Readies the index for more searches, within a pass. It is rebuilt if that would cost less than they have of late.
    pub fn maintain_index(&mut self, pool: &CompiledPool, now: Time, seats: Seats, steps: usize) {
        self.steps_since_build += steps;
        self.steps_since_tightening += steps;
        if self.steps_since_build > REBUILD_STEPS * self.tickets && self.index.is_mostly_removed() {
            self.steps_since_build = 0;
            self.index.refresh(&MatchContext { pool, tickets: &self.compiled, now, seats });
        }
        if self.steps_since_tightening > MISLED_STEPS * self.index.stale_count().max(STALE_TICKETS) {
            self.steps_since_tightening = 0;
            self.index.tighten();
        }
    }

    /// Opens the stuck tickets that are compatible with a fresh one. No other can have gained a match.
    pub fn wake_stuck(&mut self, pool: &CompiledPool, now: Time, seats: Seats, scratch: &mut Scratch) {
        let context = MatchContext { pool, tickets: &self.compiled, now, seats };
        let mut steps_left = WAKING_STEPS * self.stuck;
        for fresh in std::mem::take(&mut self.fresh) {
            if self.stuck == 0 || !matches!(self.states[fresh as usize], State::Open | State::Stuck) {
                continue;
            }
            let mut cursor = Cursor::new(&self.index, &context, fresh, scratch);
            while let Some(candidate) = cursor.next().filter(|_| cursor.steps < steps_left) {
                cursor.steps += 1;
                let state = &mut self.states[candidate.handle as usize];
                if *state == State::Stuck && context.compatible(context.ticket(fresh), context.ticket(candidate.handle))
                {
                    *state = State::Open;
                    self.stuck -= 1;
                }
            }
            if cursor.steps >= steps_left {
                return self.wake_all();
            }
            steps_left -= cursor.steps;
        }
    }

    pub fn wake_all(&mut self) {
        if self.stuck > 0 {
            self.states.iter_mut().filter(|state| **state == State::Stuck).for_each(|state| *state = State::Open);
        }
        self.stuck = 0;
        self.fresh.clear();
    }

    /// Whether enough players wait, and enough for each role, for the smallest match.
    pub fn could_seat(&self, context: &MatchContext) -> bool {
        self.players >= context.seats.min && context.pool.short_roles(context.seats, |role| self.role_supply[role]) == 0
    }

    /// The roles whose share of the players is under a quarter of their share of the seats.
    pub fn scarce_roles(&self, pool: &CompiledPool) -> u32 {
        let kept = pool.quota.kept(pool.roles.len()).iter().zip(self.role_supply).enumerate();
        let is_scarce =
            |kept: u8, supply: usize| 4 * supply * pool.settings.seats.max < usize::from(kept) * self.players;
        kept.fold(0, |roles, (role, (kept, supply))| roles | u32::from(is_scarce(*kept, supply)) << role)
    }

    pub fn attributes(&self, now: Time, seats: Seats) -> QueueFacts {
        let waits = self.queued().map(|ticket| now.since(ticket.submitted_at));
        let (longest_wait, total) =
            waits.fold((Duration::ZERO, Duration::ZERO), |(longest, total), wait| (wait.max(longest), total + wait));
        QueueFacts {
            tickets: self.tickets,
            players: self.players,
            longest_wait,
            mean_wait: total / self.tickets.max(1) as u32,
            seats,
        }
    }

    /// Under `relaxBy: oldest`, when some ticket's wait next reaches a step of any other's requirements.
    pub fn next_shared_step(&self, now: Time) -> Option<Time> {
        let available = || self.queued().chain(self.backfills().map(|handle| &self.compiled[handle as usize]));
        let steps: BTreeSet<Duration> = available().flat_map(CompiledTicket::steps).copied().collect();
        let next = |ticket: &CompiledTicket| {
            steps
                .range(now.since(ticket.submitted_at) + Duration::from_micros(1)..)
                .next()
                .map(|step| ticket.submitted_at + *step)
        };
        available().filter_map(next).min()
    }

    fn queued(&self) -> impl Iterator<Item = &CompiledTicket> {
        self.available().map(|handle| self.ticket(handle))
    }

    fn age_priorities(&mut self) {
        let times = self.queued().map(|ticket| ticket.submitted_at.0);
        let (oldest, youngest) =
            times.fold((u64::MAX, 0), |(oldest, youngest), time| (time.min(oldest), time.max(youngest)));
        let span = youngest.saturating_sub(oldest).max(1) as f64;
        for ticket in &mut self.compiled {
            let age = youngest.saturating_sub(ticket.submitted_at.0) as f64 / span;
            ticket.priority = ticket.base_priority + ticket.age_priority * age;
        }
    }

    /// Adds a ticket to the totals, or takes it off.
    #[inline]
    fn count(&mut self, handle: Handle, pool: &CompiledPool, apply: fn(usize, usize) -> usize) {
        let ticket = &self.compiled[handle as usize];
        self.tickets = apply(self.tickets, 1);
        self.players = apply(self.players, ticket.seats());
        self.with_age_priority = apply(self.with_age_priority, usize::from(ticket.age_priority != 0.0));
        for (role, supply) in self.role_supply[..pool.roles.len()].iter_mut().enumerate() {
            *supply = apply(*supply, ticket.players.iter().filter(|player| player.roles.takes(role)).count());
        }
    }
}

/// When a ticket's requirements, limits, strictness or regions next change.
#[inline]
fn next_change(ticket: &CompiledTicket, pool: &CompiledPool, now: Time) -> Option<Time> {
    if ticket.extras.is_none() && pool.steps.is_empty() {
        return None;
    }
    let patience = pool.settings.strict_patience.filter(|_| ticket.players.iter().any(|player| player.strict));
    let waits = pool.steps.iter().chain(ticket.steps()).chain(&patience).map(|wait| ticket.submitted_at + *wait);
    let regions = ticket.avoided_regions().iter().map(|(_, until)| *until);
    waits.chain(regions).filter(|time| *time > now).min()
}
