//! A pool's running rules: an instance, the tickets that it holds, and its time budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmtime::component::{ComponentNamedList, Lift, Lower};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::answered::Answered;
use super::bindings::{self, game, interface, wit};
use super::instance::{Exports, HookFunc, Instance, WasmModule};
use super::sandbox::Exchange;
use crate::engine::{Handle, Hook, HookFailed, Offer};
use crate::model::{Entry, PoolSettings, Time, shared_values};
use crate::rules::{Inquiry, Journal, KEPT_REASONS, RulesError};

/// Tickets cross in chunks, because an interpreter's heap may not take thousands at once.
pub(super) const TICKETS_PER_LOAD: usize = 128;

pub(super) struct Guest {
    pub(super) module: Arc<WasmModule>,
    pool: wit::Pool,
    pub(super) settings: Arc<PoolSettings>,
    params: String,
    pub(super) journal: Journal,
    pub(super) offer: Offer,
    reads: bindings::Reads,
    /// `None` if the `requirements` hook is asked about every pair.
    pub(super) answered: Option<Answered>,
    /// `None` after a failure, until the next call starts another.
    pub(super) instance: Option<Instance>,
    /// By handle.
    slots: Vec<Slot>,
    /// Handles that the instance may still hold a ticket for, and should forget.
    leftovers: Vec<Handle>,
    now: Time,
    pub(super) context: wit::Context,
    /// The time that the guest has taken in this round.
    pub(super) spent: Duration,
    /// A failure is the better explanation of a round that then runs out of time.
    pub(super) has_failed_in_round: bool,
    /// Until that fails once. The hooks' own calls load fewer tickets at a time, and can show which is to blame.
    pub(super) loads_ahead: bool,
    /// The cause of the latest failure.
    pub(super) last_failure: String,
    /// For the next call, and after it what the guest has added.
    pub(super) exchange: Exchange,
    /// Of the match that the `teams` hook is about to get.
    pub(super) region: String,
    /// It imports the `server` interface.
    pub(super) may_ask_the_server: bool,
}

#[derive(Default)]
pub(super) struct Slot {
    pub entry: Option<Arc<Entry>>,
    pub skips: u32,
    copy: GuestCopy,
}

/// What the instance holds under a handle.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum GuestCopy {
    #[default]
    Nothing,
    Current,
    Outdated,
}

impl Guest {
    pub(super) fn start(
        module: Arc<WasmModule>,
        pool: &str,
        settings: Arc<PoolSettings>,
        params: String,
        journal: Journal,
        now: Time,
    ) -> Result<Self, RulesError> {
        let pool = bindings::pool(pool, &settings);
        let instance = Instance::start(&module, &pool, &params, &journal, now)?;
        // An explanation needs the reasons, which only a call gives.
        let reuses_answers = instance.reads.is_all_that_counts() && journal.lock().inquiry.is_none();
        Ok(Self {
            answered: reuses_answers.then(Answered::default),
            offer: instance.offer.clone(),
            reads: instance.reads.clone(),
            instance: Some(instance),
            may_ask_the_server: module.imports.contains(&interface("server")),
            module,
            pool,
            settings,
            params,
            journal,
            slots: Vec::new(),
            leftovers: Vec::new(),
            now,
            context: wit::Context { now_seconds: now.as_seconds(), seed: 0 },
            spent: Duration::ZERO,
            has_failed_in_round: false,
            loads_ahead: true,
            last_failure: String::new(),
            exchange: Exchange::default(),
            region: String::new(),
        })
    }

    /// As [`Answered::recall`].
    pub(super) fn recall_answers(&mut self, ticket: Handle, candidates: &[Handle]) -> (Vec<Handle>, Vec<Handle>) {
        let Some(answered) = &mut self.answered else { return (Vec::new(), candidates.to_vec()) };
        for &handle in candidates.iter().chain([&ticket]) {
            if let Some(entry) = self.slots.get(handle as usize).and_then(|slot| slot.entry.as_deref()) {
                answered.meet(handle, entry, &self.settings, &self.reads);
            }
        }
        answered.recall(ticket, candidates)
    }

    /// Runs a hook, once the instance holds the tickets that it names.
    pub(super) fn run<P, A>(
        &mut self,
        hook: Hook,
        tickets: impl Iterator<Item = Handle>,
        function: fn(&Exports) -> &HookFunc<P, A>,
        params: P,
    ) -> Result<A, HookFailed>
    where
        P: ComponentNamedList + Lower,
        (A,): ComponentNamedList + Lift,
    {
        let started = Instant::now();
        let (mut called, limit, now) = (started, self.module.limits.call, self.now);
        let mut exchange = Exchange {
            has_more_candidates: self.exchange.has_more_candidates,
            current_match: self.exchange.current_match.take(),
            ..Exchange::default()
        };
        let answer = self.prepare(tickets, &mut called).and_then(|instance| {
            let function = *function(&instance.exports).as_ref().ok_or("it is not exported")?;
            std::mem::swap(instance.exchange(), &mut exchange);
            let answer = instance.call(&function, params, limit, now);
            std::mem::swap(instance.exchange(), &mut exchange);
            answer
        });
        self.exchange.reasons = exchange.reasons;
        let ended = Instant::now();
        self.spent += ended - started;
        self.journal.lock().hooks[hook as usize].add(1, ended - called);
        answer.map(|(answer,)| answer).map_err(|cause| {
            self.instance = None;
            self.fail(hook, &format!("the {} hook failed: {cause}", hook.name()));
            HookFailed
        })
    }

    /// Brings up an instance that holds `tickets`. If that took any work, it moves `clock` to its end.
    pub(super) fn prepare(
        &mut self,
        tickets: impl Iterator<Item = Handle>,
        clock: &mut Instant,
    ) -> Result<&mut Instance, String> {
        let (limit, now) = (self.module.limits.call, self.now);
        let instance = match self.instance.take() {
            Some(instance) => instance,
            None => {
                self.slots.iter_mut().for_each(|slot| slot.copy = GuestCopy::Nothing);
                let instance = Instance::start(&self.module, &self.pool, &self.params, &self.journal, now);
                *clock = Instant::now();
                instance.map_err(|error| error.to_string())?
            }
        };
        let instance = self.instance.insert(instance);

        let mut outdated = std::mem::take(&mut self.leftovers);
        outdated.retain(|handle| {
            let copy = &mut self.slots[*handle as usize].copy;
            (*copy == GuestCopy::Outdated).then(|| *copy = GuestCopy::Nothing).is_some()
        });
        for chunk in outdated.chunks(64 * TICKETS_PER_LOAD) {
            instance.call(&{ instance.exports.forget }, (chunk.to_vec(),), limit, now)?;
            *clock = Instant::now();
        }

        let mut absent = tickets.filter_map(|handle| {
            let slot = self.slots.get_mut(handle as usize).filter(|slot| slot.copy != GuestCopy::Current)?;
            slot.copy = GuestCopy::Current;
            Some(bindings::ticket_as_read(handle, slot.entry.as_ref()?, slot.skips, &self.settings, &self.reads))
        });
        loop {
            let chunk: Vec<_> = absent.by_ref().take(TICKETS_PER_LOAD).collect();
            let count = chunk.len() as u64;
            if count == 0 {
                return Ok(instance);
            }
            instance
                .call(&{ instance.exports.load }, (chunk,), limit, now)
                .map_err(|cause| format!("while loading tickets, {cause}"))?;
            let began = std::mem::replace(clock, Instant::now());
            self.journal.lock().loading.add(count, *clock - began);
        }
    }

    /// Keeps the latest call's reasons, if it was about the ticket that is being explained.
    pub(super) fn keep_reasons(&mut self, about: &[Handle]) {
        if self.exchange.reasons.is_empty() {
            return;
        }
        let reasons = std::mem::take(&mut self.exchange.reasons);
        if let Some(Inquiry { ticket, reasons: kept, .. }) = &mut self.journal.lock().inquiry
            && about.iter().filter_map(|handle| self.entry(*handle)).any(|entry| entry.ticket.id == *ticket)
        {
            for reason in reasons {
                if kept.len() < KEPT_REASONS && !kept.contains(&reason) {
                    kept.push(reason);
                }
            }
        }
    }

    pub(super) fn entry(&self, handle: Handle) -> Option<&Entry> {
        self.slots.get(handle as usize)?.entry.as_deref()
    }

    pub(super) fn match_details(&self, members: &[Handle], region: &str) -> game::MatchDetails {
        let entries = || members.iter().filter_map(|member| self.entry(*member));
        let roster = entries().find(|entry| entry.backfill.is_some()).map(|entry| &entry.ticket);
        let parties: Vec<_> = entries().filter(|entry| entry.backfill.is_none()).map(|entry| &entry.ticket).collect();
        let hashes = entries().map(|entry| xxh3_64_with_seed(entry.ticket.id.as_bytes(), self.context.seed));
        game::MatchDetails {
            region: region.to_owned(),
            shared_values: bindings::attributes(&shared_values(roster, &parties, &self.settings)),
            seed: hashes.fold(0, u64::wrapping_add),
        }
    }

    /// Starts a round, or the handling of one ticket or event.
    pub(super) fn set_time(&mut self, now: Time) {
        self.context =
            wit::Context { now_seconds: now.as_seconds(), seed: xxh3_64_with_seed(self.pool.name.as_bytes(), now.0) };
        (self.now, self.spent, self.has_failed_in_round) = (now, Duration::ZERO, false);
        self.drop_answers();
    }

    pub(super) fn fail(&mut self, hook: Hook, cause: &str) {
        cause.clone_into(&mut self.last_failure);
        self.journal.lock().hooks[hook as usize].failures += 1;
        self.journal.fail(cause);
        self.has_failed_in_round = true;
        // The latest may be the invalid one.
        self.drop_answers();
    }

    fn drop_answers(&mut self) {
        self.answered = self.answered.take().map(|_| Answered::default());
    }

    pub(super) fn outdate(&mut self, handle: Handle) -> &mut Slot {
        if self.slots.len() <= handle as usize {
            self.slots.resize_with(handle as usize + 1, Slot::default);
        }
        if let Some(answered) = &mut self.answered {
            answered.forget(handle);
        }
        let slot = &mut self.slots[handle as usize];
        if slot.copy == GuestCopy::Current {
            slot.copy = GuestCopy::Outdated;
            self.leftovers.push(handle);
        }
        slot
    }
}
