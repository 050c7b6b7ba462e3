//! One queue's matching, as a state machine: insert, remove, round, settle, next wake-up.
//!
//! The engine does no I/O and reads no clock. Its budgets count steps, so the same tickets, settings
//! and times give the same matches on any number of threads.

mod answers;
mod balanced;
mod explain;
mod facts;
mod gather;
mod group;
mod hooks;
mod index;
mod liking;
mod look_ahead;
mod plan;
mod profile;
mod queue_order;
mod referee;
mod scene;
mod search;
mod set;
mod symbol;
mod teams;
mod test;
#[cfg(test)]
pub mod testing;
mod waiting;
mod words;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

pub use self::explain::{Diagnosis, Obstacle};
pub use self::group::Proposal;
pub use self::hooks::{Contender, Hook, HookFailed, Hooks, Offer, QueueFacts};
pub use self::search::{MAX_REPAIRS, MAX_UNDOS};
pub use self::symbol::Symbol;
pub use self::teams::spread;

use self::gather::Gather;
use self::index::{Index, PARALLEL_FROM, Scratch};
use self::plan::Plan;
use self::profile::Profile;
use self::referee::{Referee, Stop};
use self::search::Searcher;
use self::waiting::{State, Waiting};
use self::words::Words;
use crate::model::{Entry, PoolSettings, RelaxBy, Seats, Strategy, Time};

/// Names a ticket from its insertion until it leaves. It may then come to name another.
pub type Handle = u32;

pub struct Engine {
    plan: Plan,
    waiting: Waiting,
    referee: Option<Referee>,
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
    steps_at_tidying: usize,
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
        let referee = hooks.map(|hooks| Referee::new(hooks, &settings));
        let replaced = referee.as_ref().is_some_and(|referee| referee.offer.ignores_requirements());
        Self {
            seats: settings.seats,
            plan: Plan::new(settings, replaced),
            waiting: Waiting::new(Index::new(fearless_simd::Level::new())),
            referee,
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
        Self { waiting: Waiting::new(Index::new(vectors)), ..Self::new(settings, None) }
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
        let (keep, is_new, plan) = (self.referee.is_some(), self.gather.is_new(), &self.plan);
        let compile = |words: &mut Words, (index, source)| match make(index, source) {
            Ok(entry) if keep => (Profile::compile(&entry, plan, words), Ok(Some(Arc::new(entry)))),
            Ok(ref entry) => (Profile::compile(entry, plan, words), Ok(None)),
            Err(error) => (Profile::default(), Err(error)),
        };
        let made = self.waiting.stage(|profiles| {
            let mut both = (std::mem::take(profiles), Vec::new());
            if sources.len() >= PARALLEL_FROM / 4 {
                both.par_extend(sources.par_iter().enumerate().with_min_len(64).map_init(Words::default, compile));
            } else {
                let mut words = Words::default();
                both.extend(sources.iter().enumerate().map(|source| compile(&mut words, source)));
            }
            *profiles = both.0;
            both.1
        });
        let first = self.waiting.first_staged();
        let admit = |(made, staged): (Result<_, E>, _)| made.map(|entry| self.admit(staged, entry, now));
        let handles: Vec<_> = made.into_iter().zip(first..).map(admit).collect();
        self.waiting.drop_staged();
        if !sources.is_empty() {
            // A new engine may inherit tickets, which have gathered already.
            let times = handles.iter().flatten().map(|handle| self.waiting.profile(*handle).submitted_at);
            let since = if is_new { times.fold(now, Time::min) } else { now };
            self.gather.note_change(&self.plan.settings, since);
        }
        handles
    }

    pub fn insert(&mut self, entry: Entry, now: Time) -> Handle {
        let profile = Profile::compile(&entry, &self.plan, &mut Words::default());
        self.waiting.stage(|profiles| profiles.push(profile));
        let handle = self.admit(self.waiting.first_staged(), Some(Arc::new(entry)), now);
        self.waiting.drop_staged();
        self.gather.note_change(&self.plan.settings, now);
        handle
    }

    #[inline]
    fn admit(&mut self, staged: usize, entry: Option<Arc<Entry>>, now: Time) -> Handle {
        let handle = self.waiting.insert(staged, &self.plan, now);
        self.gather.note_arrival(self.waiting.profile(handle).submitted_at);
        if !self.anchors.is_empty() {
            self.pass.newcomers.insert(handle);
        }
        if let (Some(referee), Some(entry)) = (&mut self.referee, entry) {
            referee.hooks.remember(handle, entry);
        }
        handle
    }

    /// Removes a ticket that is not in an unsettled proposal.
    pub fn remove(&mut self, handle: Handle, now: Time) {
        self.discard(handle);
        self.gather.note_change(&self.plan.settings, now);
    }

    /// Proposes matches, in about `max_steps` steps at most.
    pub fn round(&mut self, now: Time, max_steps: usize) -> Round {
        let mut round = Round { max_steps, max_tickets: self.plan.settings.max_round_tickets, ..Round::default() };
        let failures = self.failures();
        let stop = self.play(now, &mut round).err();
        if let Some(referee) = self.referee.as_mut().filter(|referee| referee.failures == failures) {
            let overran = stop == Some(Stop::OutOfTime) && round.tickets <= 1 && round.proposals.is_empty();
            if overran || round.tickets > 0 {
                referee.end_round(overran);
            }
        }
        round.cut_short |= stop == Some(Stop::OutOfTime) || stop.is_none() && !self.anchors.is_empty();

        let recheck = self.referee.as_ref().and_then(|referee| referee.offer.recheck);
        let recheck = recheck.filter(|_| self.waiting.tickets() > 0).map(|period| now + period);
        if self.plan.settings.relax_by == RelaxBy::Oldest {
            // One that has passed stays until a new pass has acted on it.
            self.shared_step =
                self.shared_step.filter(|step| *step <= now).or_else(|| self.waiting.next_shared_step(now));
        }
        let shared_step = self.shared_step.filter(|step| *step > now);
        self.follow_up = [round.cut_short.then_some(now), recheck, shared_step].into_iter().flatten().min();
        if stop == Some(Stop::Resting) {
            // The referee says when to go on. Until then a hold that has ended must not call for rounds.
            self.hold_end.take_if(|end| *end <= now);
        } else if self.anchors.is_empty() && self.wants_another_pass(now) {
            self.gather.note_change(&self.plan.settings, now);
        }
        round
    }

    /// A round that no other will follow. Its budget grows with the tickets, so that it ends in linear time whatever they are.
    pub fn lone_round(&mut self, now: Time) -> Round {
        const STEPS_A_TICKET: usize = 1_000;
        const LEAST_STEPS: usize = 10_000_000;
        /// How many times the rules may use up a round's time.
        const MAX_OVERTIMES: usize = 20;
        let mut whole = Round { max_steps: LEAST_STEPS + STEPS_A_TICKET * self.waiting.tickets(), ..Round::default() };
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
                self.waiting.enlist(handle, &self.plan, now);
            }
        }
        if !committed {
            self.add_skips(&proposal.skipped, -1);
            self.follow_up = Some(now);
            if self.plan.settings.strategy == Strategy::LookAhead && proposal.backfill.is_none() {
                // These players have had their hold.
                (self.hold_end, self.hold_is_sure) = (Some(now), false);
            }
        }
    }

    /// When the next round should run, if nothing else happens.
    pub fn next_wake(&self) -> Option<Time> {
        let rules = self.referee.as_ref().and_then(Referee::next_wake);
        [self.gather.due(&self.plan.settings), self.follow_up, self.hold_end, self.waiting.next_timer(), rules]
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
        self.hold_end = end.filter(|_| self.plan.settings.strategy == Strategy::LookAhead);
    }

    pub fn waiting_tickets(&self) -> usize {
        self.waiting.tickets()
    }

    pub fn waiting_players(&self) -> usize {
        self.waiting.players()
    }

    /// The skills of the players of a ticket that waits, or is in an unsettled proposal.
    pub fn skills(&self, handle: Handle) -> impl Iterator<Item = f64> {
        self.waiting.profile(handle).people.iter().map(|person| person.skill)
    }

    /// The mean skill of each of an unsettled proposal's teams that has players.
    pub fn team_skills(&self, proposal: &Proposal) -> Vec<f64> {
        teams::mean_skills(&self.waiting.scene(&self.plan, Time::default(), self.seats), &proposal.lineup.teams)
            .collect()
    }

    /// Whether some ticket of an unsettled proposal, or the pool, may have a `shared` requirement.
    pub fn may_share_values(&self, proposal: &Proposal) -> bool {
        self.plan.ignores_requirements
            || proposal.parties().any(|handle| !self.waiting.profile(handle).shared().is_empty())
    }

    /// How many tickets are set aside because hooks fail on them.
    pub fn set_aside_count(&self) -> usize {
        self.referee.as_ref().map_or(0, Referee::set_aside_count)
    }

    /// Whether some hook keeps failing, and no one ticket explains it.
    pub fn rules_are_broken(&self) -> bool {
        self.referee.as_ref().is_some_and(Referee::is_broken)
    }

    /// Brings the rules, the match size, the tickets' limits and the index up to `now`.
    fn catch_up(&mut self, now: Time) -> Result<(), Stop> {
        let mut seats = Ok(self.seats);
        if let Some(referee) = &mut self.referee {
            referee.begin_round(now).into_iter().for_each(|handle| self.waiting.renew(handle, &self.plan, now));
            if self.waiting.tickets() > 0 {
                seats = referee.size(|| self.waiting.facts(now, self.plan.settings.seats), &self.plan.settings);
            }
        }
        self.waiting.refresh(&self.plan, now, self.seats);
        if std::mem::replace(&mut self.seats, seats?) != self.seats {
            self.waiting.wake_all();
        }
        Ok(())
    }

    fn play(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let seats = self.seats;
        let retry = self.referee.as_ref().and_then(Referee::next_wake);
        self.pass.outdated |= self.gather.note_round() || retry.is_some_and(|retry| retry <= now);
        self.catch_up(now)?;
        self.pass.outdated |= self.seats != seats || self.waiting.has_fresh();
        if self.anchors.is_empty() {
            let answers_age = self.referee.as_ref().is_some_and(|referee| referee.offer.recheck.is_some());
            if self.shared_step.take().is_some_and(|step| step <= now) || answers_age {
                self.waiting.wake_all();
            }
            self.waiting.wake_stuck(&self.plan, now, self.seats, &mut self.scratch);
            self.pass = Pass::default();
            self.anchors.extend(self.waiting.backfills());
            if self.plan.settings.strategy != Strategy::LookAhead {
                self.line_up(now);
            }
        }
        self.take_turns(now, round)?;
        match self.plan.settings.strategy {
            Strategy::LookAhead if self.anchors.is_empty() => self.look_ahead(now, round)?,
            Strategy::Balanced => self.balance(now, round),
            _ => {}
        }
        Ok(())
    }

    /// How often the rules have failed.
    fn failures(&self) -> u64 {
        self.referee.as_ref().map_or(0, |referee| referee.failures)
    }

    fn wants_another_pass(&self, now: Time) -> bool {
        let Pass { gave_up, matched, outdated, .. } = self.pass;
        outdated || gave_up && matched || self.shared_step.is_some_and(|step| step <= now)
    }

    /// Readies the index for more searches.
    fn tidy(&mut self, now: Time, round: &mut Round) {
        let steps = round.steps - std::mem::replace(&mut round.steps_at_tidying, round.steps);
        self.waiting.tidy(&self.plan, now, self.seats, steps);
    }

    fn searcher(&mut self, now: Time) -> Searcher<'_> {
        let scene = self.waiting.scene(&self.plan, now, self.seats);
        Searcher {
            scene,
            waiting: &self.waiting,
            scratch: &mut self.scratch,
            referee: self.referee.as_mut(),
            sketching: false,
            refused: None,
        }
    }

    #[inline]
    fn propose(&mut self, proposal: Proposal, round: &mut Round) {
        (self.pass.matched, self.hold_is_sure) = (true, false);
        proposal.parties().for_each(|handle| self.waiting.take(handle, &self.plan));
        self.add_skips(&proposal.skipped, 1);
        round.proposals.push(proposal);
    }

    fn add_skips(&mut self, tickets: &[Handle], change: i32) {
        for &handle in tickets {
            if self.waiting.state(handle) != State::Vacant {
                let skips = self.waiting.add_skips(handle, change);
                self.referee.iter_mut().for_each(|referee| referee.hooks.set_skips(handle, skips));
            }
        }
    }

    fn discard(&mut self, handle: Handle) {
        self.hold_is_sure = false;
        self.waiting.remove(handle, &self.plan);
        self.referee.iter_mut().for_each(|referee| referee.forget(handle));
    }
}
