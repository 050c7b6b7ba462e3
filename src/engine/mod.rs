//! One queue's matching, as a state machine: insert, remove, round, settle, next wake-up.
//!
//! The engine does no I/O and reads no clock. Its budgets count steps, so the same tickets, settings
//! and times give the same matches on any number of threads.

mod compiled;
mod explain;
mod gather;
mod group;
mod hooks;
mod index;
mod queue;
mod search;
mod strategy;
#[cfg(test)]
pub mod testing;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

pub use self::compiled::Symbol;
pub use self::explain::{Diagnosis, Obstacle};
pub use self::group::Proposal;
pub use self::hooks::{Contender, Hook, HookFailed, Hooks, Offer, QueueFacts};
pub use self::search::split::spread;
pub use self::search::{MAX_REPAIRS, MAX_UNDOS};

use self::compiled::CompiledPool;
use self::compiled::CompiledTicket;
use self::compiled::TicketEncoder;
use self::gather::Gather;
use self::hooks::{HookRunner, Stop};
use self::index::{Index, PARALLEL_FROM, Scratch};
use self::queue::{Queue, State};
use self::search::Searcher;
use crate::model::{Entry, PoolSettings, RelaxBy, Seats, Strategy, Time};

/// Names a ticket from its insertion until it leaves. It may then come to name another.
pub type Handle = u32;

pub struct Engine {
    pool: CompiledPool,
    queue: Queue,
    runner: Option<HookRunner>,
    gather: Gather,
    /// The size of the latest round's matches.
    seats: Seats,
    /// The anchors still to take their turn in the current pass, which may span rounds.
    anchors: VecDeque<Handle>,
    pass: Pass,
    /// When look-ahead stops holding out for more players.
    hold_end: Option<Time>,
    /// No ticket has left since look-ahead saw that a match was possible.
    hold_is_sure: bool,
    /// A round that the last one called for, whatever else happens.
    follow_up: Option<Time>,
    /// Under `relaxBy: oldest`, when one ticket's wait next widens another's requirements.
    shared_step: Option<Time>,
    scratch: Scratch,
}

/// What has happened since the anchors were lined up.
#[derive(Default)]
struct Pass {
    /// Some anchor failed without proof, and may do better once others have left.
    gave_up: bool,
    matched: bool,
    /// Between two of its rounds the queue changed, or a failure of the rules became worth another try.
    outdated: bool,
    /// Handles that have come to name other tickets, which must not inherit a place in the line.
    newcomers: HashSet<Handle>,
}

/// What one round did.
#[derive(Debug, Default)]
pub struct Round {
    /// Each must be settled before the next round.
    pub proposals: Vec<Proposal>,
    /// The round ran out of steps, or its rules out of time. The next resumes at the next anchor.
    pub cut_short: bool,
    /// Roughly, index nodes visited plus pairs checked.
    pub steps: usize,
    /// How many of those the index has been told of.
    steps_at_maintenance: usize,
    /// Tickets tried as anchors or matched.
    tickets: usize,
    max_steps: usize,
    max_tickets: usize,
}

impl Round {
    fn is_spent(&self) -> bool {
        self.steps >= self.max_steps || self.tickets_left() == 0
    }

    fn tickets_left(&self) -> usize {
        self.max_tickets.saturating_sub(self.tickets)
    }
}

impl Engine {
    pub fn new(settings: Arc<PoolSettings>, hooks: Option<Box<dyn Hooks>>) -> Self {
        let runner = hooks.map(|hooks| HookRunner::new(hooks, &settings));
        let replaced = runner.as_ref().is_some_and(|runner| runner.offer.ignores_requirements());
        Self {
            seats: settings.seats,
            pool: CompiledPool::new(settings, replaced),
            queue: Queue::new(Index::new(fearless_simd::Level::new())),
            runner,
            gather: Gather::default(),
            anchors: VecDeque::new(),
            pass: Pass::default(),
            hold_end: None,
            follow_up: None,
            shared_step: None,
            hold_is_sure: false,
            scratch: Scratch::default(),
        }
    }

    /// An engine without rules that uses these vector instructions, and not the best that the processor has.
    pub fn with_vectors(settings: Arc<PoolSettings>, vectors: fearless_simd::Level) -> Self {
        Self { queue: Queue::new(Index::new(vectors)), ..Self::new(settings, None) }
    }

    /// Adds the entries that `make` gives for `sources`, and returns a handle or an error for each.
    /// Many are made and compiled in parallel, and none is kept unless the rules need it.
    pub fn extend<S, E>(
        &mut self,
        sources: &[S],
        now: Time,
        make: impl Fn(usize, &S) -> Result<Entry, E> + Sync,
    ) -> Vec<Result<Handle, E>>
    where
        S: Sync,
        E: Send,
    {
        let (keep, is_new, pool) = (self.runner.is_some(), self.gather.is_new(), &self.pool);
        let compile = |words: &mut TicketEncoder, (index, source)| match make(index, source) {
            Ok(entry) if keep => (CompiledTicket::compile(&entry, pool, words), Ok(Some(Arc::new(entry)))),
            Ok(ref entry) => (CompiledTicket::compile(entry, pool, words), Ok(None)),
            Err(error) => (CompiledTicket::default(), Err(error)),
        };
        let made = self.queue.stage(|tickets| {
            let mut both = (std::mem::take(tickets), Vec::new());
            if sources.len() >= PARALLEL_FROM / 4 {
                both.par_extend(
                    sources.par_iter().enumerate().with_min_len(64).map_init(TicketEncoder::default, compile),
                );
            } else {
                let mut words = TicketEncoder::default();
                both.extend(sources.iter().enumerate().map(|source| compile(&mut words, source)));
            }
            *tickets = both.0;
            both.1
        });
        let first = self.queue.first_staged();
        let admit = |(made, staged): (Result<_, E>, _)| made.map(|entry| self.admit(staged, entry, now));
        let handles: Vec<_> = made.into_iter().zip(first..).map(admit).collect();
        self.queue.drop_staged();
        if !sources.is_empty() {
            // A new engine may inherit tickets, which have gathered already.
            let times = handles.iter().flatten().map(|handle| self.queue.ticket(*handle).submitted_at);
            let since = if is_new { times.fold(now, Time::min) } else { now };
            self.gather.note_change(&self.pool.settings, since);
        }
        handles
    }

    pub fn insert(&mut self, entry: Entry, now: Time) -> Handle {
        let ticket = CompiledTicket::compile(&entry, &self.pool, &mut TicketEncoder::default());
        self.queue.stage(|tickets| tickets.push(ticket));
        let handle = self.admit(self.queue.first_staged(), Some(Arc::new(entry)), now);
        self.queue.drop_staged();
        self.gather.note_change(&self.pool.settings, now);
        handle
    }

    #[inline]
    fn admit(&mut self, staged: usize, entry: Option<Arc<Entry>>, now: Time) -> Handle {
        let handle = self.queue.insert(staged, &self.pool, now);
        self.gather.note_arrival(self.queue.ticket(handle).submitted_at);
        if !self.anchors.is_empty() {
            self.pass.newcomers.insert(handle);
        }
        if let (Some(runner), Some(entry)) = (&mut self.runner, entry) {
            runner.hooks.remember(handle, entry);
        }
        handle
    }

    /// Removes a ticket that is not in an unsettled proposal.
    pub fn remove(&mut self, handle: Handle, now: Time) {
        self.discard(handle);
        self.gather.note_change(&self.pool.settings, now);
    }

    /// Proposes matches, in about `max_steps` steps at most.
    pub fn round(&mut self, now: Time, max_steps: usize) -> Round {
        let mut round = Round { max_steps, max_tickets: self.pool.settings.max_round_tickets, ..Round::default() };
        let failures = self.failures();
        let stop = self.play(now, &mut round).err();
        if let Some(runner) = self.runner.as_mut().filter(|runner| runner.failures == failures) {
            let overran = stop == Some(Stop::OutOfTime) && round.tickets <= 1 && round.proposals.is_empty();
            if overran || round.tickets > 0 {
                runner.end_round(overran);
            }
        }
        round.cut_short |= stop == Some(Stop::OutOfTime) || stop.is_none() && !self.anchors.is_empty();

        let recheck = self.runner.as_ref().and_then(|runner| runner.offer.recheck);
        let recheck = recheck.filter(|_| self.queue.tickets() > 0).map(|period| now + period);
        if self.pool.settings.relax_by == RelaxBy::Oldest {
            // One that has passed stays until a new pass has acted on it.
            self.shared_step =
                self.shared_step.filter(|step| *step <= now).or_else(|| self.queue.next_shared_step(now));
        }
        let shared_step = self.shared_step.filter(|step| *step > now);
        self.follow_up = [round.cut_short.then_some(now), recheck, shared_step].into_iter().flatten().min();
        if stop == Some(Stop::Resting) {
            // The runner says when to go on. Until then a hold that has ended must not call for rounds.
            self.hold_end.take_if(|end| *end <= now);
        } else if self.anchors.is_empty() && self.wants_another_pass(now) {
            self.gather.note_change(&self.pool.settings, now);
        }
        round
    }

    /// A round that no other will follow. Its budget grows with the tickets, so that it ends in linear time whatever they are.
    pub fn lone_round(&mut self, now: Time) -> Round {
        const STEPS_PER_TICKET: usize = 1_000;
        const LEAST_STEPS: usize = 10_000_000;
        /// How many times the rules may use up a round's time.
        const MAX_OVERTIMES: usize = 20;
        let mut whole = Round { max_steps: LEAST_STEPS + STEPS_PER_TICKET * self.queue.tickets(), ..Round::default() };
        let mut overtimes = 0;
        loop {
            let mut round = self.round(now, whole.max_steps - whole.steps);
            overtimes += usize::from(!round.is_spent());
            round.proposals.splice(..0, whole.proposals);
            whole = Round { steps: whole.steps + round.steps, max_steps: whole.max_steps, ..round };
            if !whole.cut_short || whole.steps >= whole.max_steps || overtimes == MAX_OVERTIMES {
                return whole;
            }
        }
    }

    /// Reports what became of a proposal. If it was not committed, its tickets have their places back.
    pub fn settle(&mut self, proposal: &Proposal, committed: bool, now: Time) {
        for handle in proposal.parties() {
            if committed {
                self.discard(handle);
            } else {
                self.queue.enlist(handle, &self.pool, now);
            }
        }
        if !committed {
            self.add_skips(&proposal.skipped, -1);
            self.follow_up = Some(now);
            if self.pool.settings.strategy == Strategy::LookAhead && proposal.backfill.is_none() {
                // These players have had their hold.
                (self.hold_end, self.hold_is_sure) = (Some(now), false);
            }
        }
    }

    /// When the next round should run, if nothing else happens.
    pub fn next_wake(&self) -> Option<Time> {
        let rules = self.runner.as_ref().and_then(HookRunner::next_wake);
        [self.gather.due(&self.pool.settings), self.follow_up, self.hold_end, self.queue.next_timer(), rules]
            .into_iter()
            .flatten()
            .min()
    }

    /// When look-ahead stops holding out for more players.
    pub fn hold_end(&self) -> Option<Time> {
        self.hold_end
    }

    /// Goes on with a hold that an earlier engine of the same queue began.
    pub fn resume_hold(&mut self, end: Option<Time>) {
        self.hold_end = end.filter(|_| self.pool.settings.strategy == Strategy::LookAhead);
    }

    pub fn waiting_tickets(&self) -> usize {
        self.queue.tickets()
    }

    pub fn waiting_players(&self) -> usize {
        self.queue.players()
    }

    /// The skills of the players of a ticket that waits, or is in an unsettled proposal.
    pub fn skills(&self, handle: Handle) -> impl Iterator<Item = f64> {
        self.queue.ticket(handle).players.iter().map(|player| player.skill)
    }

    /// The mean skill of each of an unsettled proposal's teams that has players.
    pub fn team_skills(&self, proposal: &Proposal) -> Vec<f64> {
        search::split::mean_skills(&self.queue.context(&self.pool, Time::default(), self.seats), &proposal.lineup.teams)
            .collect()
    }

    /// Whether some ticket of an unsettled proposal, or the pool, may have a `shared` requirement.
    pub fn may_share_values(&self, proposal: &Proposal) -> bool {
        self.pool.ignores_requirements
            || proposal.parties().any(|handle| !self.queue.ticket(handle).shared().is_empty())
    }

    /// How many tickets are set aside because hooks fail on them.
    pub fn set_aside_count(&self) -> usize {
        self.runner.as_ref().map_or(0, HookRunner::set_aside_count)
    }

    /// Whether some hook keeps failing, and no one ticket explains it.
    pub fn rules_are_broken(&self) -> bool {
        self.runner.as_ref().is_some_and(HookRunner::is_broken)
    }

    /// Brings the rules, the match size, the tickets' limits and the index up to `now`.
    fn catch_up(&mut self, now: Time) -> Result<(), Stop> {
        let mut seats = Ok(self.seats);
        if let Some(runner) = &mut self.runner {
            runner.begin_round(now).into_iter().for_each(|handle| self.queue.renew(handle, &self.pool, now));
            if self.queue.tickets() > 0 {
                seats = runner.size(|| self.queue.attributes(now, self.pool.settings.seats), &self.pool.settings);
            }
        }
        self.queue.refresh(&self.pool, now, self.seats);
        if std::mem::replace(&mut self.seats, seats?) != self.seats {
            self.queue.wake_all();
        }
        Ok(())
    }

    fn play(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let seats = self.seats;
        let retry = self.runner.as_ref().and_then(HookRunner::next_wake);
        self.pass.outdated |= self.gather.note_round() || retry.is_some_and(|retry| retry <= now);
        self.catch_up(now)?;
        self.pass.outdated |= self.seats != seats || self.queue.has_fresh();
        if self.anchors.is_empty() {
            let answers_age = self.runner.as_ref().is_some_and(|runner| runner.offer.recheck.is_some());
            if self.shared_step.take().is_some_and(|step| step <= now) || answers_age {
                self.queue.wake_all();
            }
            self.queue.wake_stuck(&self.pool, now, self.seats, &mut self.scratch);
            self.pass = Pass::default();
            self.anchors.extend(self.queue.backfills());
            if self.pool.settings.strategy != Strategy::LookAhead {
                self.line_up(now);
            }
        }
        self.take_turns(now, round)?;
        match self.pool.settings.strategy {
            Strategy::LookAhead if self.anchors.is_empty() => self.look_ahead(now, round)?,
            Strategy::Balanced => self.balance(now, round),
            _ => {}
        }
        Ok(())
    }

    /// How often the rules have failed.
    fn failures(&self) -> u64 {
        self.runner.as_ref().map_or(0, |runner| runner.failures)
    }

    fn wants_another_pass(&self, now: Time) -> bool {
        let Pass { gave_up, matched, outdated, .. } = self.pass;
        outdated || gave_up && matched || self.shared_step.is_some_and(|step| step <= now)
    }

    /// Readies the index for more searches.
    fn maintain_index(&mut self, now: Time, round: &mut Round) {
        let steps = round.steps - std::mem::replace(&mut round.steps_at_maintenance, round.steps);
        self.queue.maintain_index(&self.pool, now, self.seats, steps);
    }

    fn searcher(&mut self, now: Time) -> Searcher<'_> {
        let context = self.queue.context(&self.pool, now, self.seats);
        Searcher {
            context,
            queue: &self.queue,
            scratch: &mut self.scratch,
            runner: self.runner.as_mut(),
            sketching: false,
            refused: None,
        }
    }

    #[inline]
    fn propose(&mut self, proposal: Proposal, round: &mut Round) {
        (self.pass.matched, self.hold_is_sure) = (true, false);
        proposal.parties().for_each(|handle| self.queue.take(handle, &self.pool));
        self.add_skips(&proposal.skipped, 1);
        round.proposals.push(proposal);
    }

    fn add_skips(&mut self, tickets: &[Handle], change: i32) {
        for &handle in tickets {
            if self.queue.state(handle) != State::Vacant {
                let skips = self.queue.add_skips(handle, change);
                self.runner.iter_mut().for_each(|runner| runner.hooks.set_skips(handle, skips));
            }
        }
    }

    fn discard(&mut self, handle: Handle) {
        self.hold_is_sure = false;
        self.queue.remove(handle, &self.pool);
        self.runner.iter_mut().for_each(|runner| runner.forget(handle));
    }
}
