//! Giving sleeping tickets their turns when a changed ticket might complete their match.
//!
//! The changed ticket's own search would find any such match, so waking is only for fairness: those ahead
//! of it in the queue get the first chance. A changed ticket that has no match wakes nobody. One that has
//! wakes the compatible sleepers one at a time, in order, until it is taken.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::engine::hooks::{Hook, Stop};
use crate::engine::index::Rank;
use crate::engine::proposal::Members;
use crate::engine::queue::Effort;
use crate::engine::search::window::CandidateFilter;
use crate::engine::search::{Doubt, Outcome, Scope, Search};
use crate::engine::{Engine, Handle, Round};
use crate::model::Time;

/// Between two matches, sleepers may take this many steps in vain. The turn then goes to one who is known to have a match.
const STEPS_IN_VAIN: usize = 4_000;
/// So many changed tickets, if they outnumber the sleepers, wake them all. That costs no more than their own turns.
const WAKE_ALL_FROM: usize = 256;
/// Under look-ahead, a changed ticket reopens this many sleepers, or twice what a window holds.
const LEAST_REOPENED: usize = 64;

#[derive(Default)]
pub struct Wakers {
    /// The one whose sleeper is first in the queue is on top.
    line: BinaryHeap<Waker>,
    steps_in_vain: usize,
    all_will_retry: bool,
}

/// A changed ticket, and the next sleeper that it could play with.
struct Waker {
    sleeper: Handle,
    sleeper_rank: Rank,
    changed: Handle,
    changed_rank: Rank,
    /// A match of the changed ticket, or no members if its search was undecided. `None` before that search.
    witness: Option<Members>,
}

impl Wakers {
    pub fn is_empty(&self) -> bool {
        self.line.is_empty()
    }

    /// The next sleeper's place in the queue.
    pub fn next_rank(&self) -> Option<Rank> {
        self.line.peek().map(|waker| waker.sleeper_rank)
    }

    pub fn note_match(&mut self) {
        self.steps_in_vain = 0;
    }
}

impl Engine {
    /// Finds each changed ticket's first sleeper.
    pub(in crate::engine) fn line_up_wakers(&mut self, fresh: &[Handle], now: Time, round: &mut Round) {
        if !self.must_choose_whom_to_wake(fresh) {
            return;
        }
        for &changed in fresh {
            let (changed_rank, sleeper_rank) = (Rank::in_queue(self.queue.ticket(changed)), Rank::HIGHEST);
            // A first try hardly ever succeeds for a surplus player, whose own turn will still find any match.
            let is_premature = self.is_gathering(changed, now) && self.queue.is_surplus(changed);
            if !is_premature && self.queue.shortage(&self.queue.context(now), changed).is_none() {
                self.advance(
                    Waker { sleeper: changed, sleeper_rank, changed, changed_rank, witness: None },
                    now,
                    round,
                );
            }
        }
    }

    /// Gives the next sleeper its turn, if its changed ticket still has a match to offer.
    pub(super) fn wake_next(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let Some(mut waker) = self.pass.wakers.line.pop() else { return Ok(()) };
        if !self.is_in_pass(waker.changed) || self.queue.is_proven_matchless(waker.changed) {
            return Ok(());
        }
        if self.may_wake(waker.sleeper) {
            if !waker.witness.as_ref().is_some_and(|witness| witness.iter().all(|member| self.is_in_pass(*member))) {
                let Some(witness) = self.probe(waker.changed, now, round) else { return Ok(()) };
                waker.witness = Some(witness);
            }
            if self.pass.wakers.steps_in_vain > STEPS_IN_VAIN {
                return self.wake_witness(&waker, now, round);
            }
        }
        let (steps_before, matches_before) = (round.budget.spent(), round.proposals.len());
        let turn = if self.may_wake(waker.sleeper) { self.wake(waker.sleeper, now, round) } else { Ok(()) };
        let was_probed = waker.witness.is_some();
        if self.queue.is_available(waker.changed) {
            self.advance(waker, now, round);
        }
        if round.proposals.len() == matches_before && was_probed {
            self.pass.wakers.steps_in_vain += round.budget.spent() - steps_before;
        }
        turn
    }

    /// Reopens the sleepers that changed tickets may have made playable, for look-ahead to choose among.
    pub(in crate::engine) fn reopen_sleepers(&mut self, fresh: &[Handle], now: Time, round: &mut Round) {
        if !self.must_choose_whom_to_wake(fresh) {
            return;
        }
        let window = self.queue.seats().max + self.plan.look_ahead.window;
        let most = if self.has_selection() { usize::MAX } else { LEAST_REOPENED.max(2 * window) };
        let mut reopened = Vec::new();
        for &changed in fresh {
            let (mut after, mut witness) = (Rank::HIGHEST, None);
            for _ in 0..most {
                let next = self.next_sleeper(changed, after, now, round);
                let Some((sleeper, rank)) = next else { break };
                witness = witness.or_else(|| self.probe(changed, now, round));
                if witness.is_none() {
                    break;
                }
                reopened.extend(self.queue.is_worth_waking(sleeper, now).then_some(sleeper));
                after = rank;
            }
        }
        // Only now, so that each changed ticket counts the same first sleepers.
        for sleeper in reopened {
            self.queue.reopen(sleeper);
        }
    }

    /// False if there are no sleepers, or if it has woken them all.
    fn must_choose_whom_to_wake(&mut self, fresh: &[Handle]) -> bool {
        if fresh.len() >= WAKE_ALL_FROM.max(self.queue.sleepers()) {
            self.wake_all();
        }
        self.queue.sleepers() > 0
    }

    fn next_sleeper(&mut self, changed: Handle, after: Rank, now: Time, round: &mut Round) -> Option<(Handle, Rank)> {
        let filter = CandidateFilter::new(&self.queue, self.queue.context(now), changed);
        self.queue.next_sleeper(changed, after, now, |other| filter.passes(other), &mut self.scratch, &mut round.budget)
    }

    fn advance(&mut self, waker: Waker, now: Time, round: &mut Round) {
        let next = self.next_sleeper(waker.changed, waker.sleeper_rank, now, round);
        self.pass.wakers.line.extend(next.map(|(sleeper, sleeper_rank)| Waker { sleeper, sleeper_rank, ..waker }));
    }

    /// A changed ticket's match without the rules, or `None` if it has none to offer.
    fn probe(&mut self, changed: Handle, now: Time, round: &mut Round) -> Option<Members> {
        // Its own turn is still to come, so a full search now would be done twice.
        let scope = match self.queue.reserved().next() {
            Some(_) => Scope::Everyone,
            None if self.is_gathering(changed, now) => Scope::FirstTry,
            None => self.scope(changed, now),
        };
        let mut search = Search::new(&self.queue, now, None);
        search.is_probe = true;
        search.scope = scope;
        let attempt = search.attempt(changed, &mut self.scratch);
        round.budget.charge(attempt.steps);
        match attempt.outcome {
            Outcome::Impossible(shortage) => self.queue.mark_stuck(changed, shortage.needs),
            Outcome::Unknown(Doubt::Postponed) => self.postpone(changed, scope, now),
            // Its own turn would be the very same search.
            Outcome::Unknown(Doubt::OutOfBudget) if scope == Scope::Everyone && self.runner.is_none() => {
                round.undecided += 1;
                self.queue.mark_undecided(changed, Effort::FIRST.next());
                return Some(Members::new());
            }
            _ => return Some(Members::from_slice(attempt.members())),
        }
        None
    }

    /// Passes over the other sleepers, for the first of those in the changed ticket's own match.
    fn wake_witness(&mut self, waker: &Waker, now: Time, round: &mut Round) -> Result<(), Stop> {
        // A `selection` hook may give an anchor a match that it would not give the others in it.
        if self.has_selection() && !std::mem::replace(&mut self.pass.wakers.all_will_retry, true) {
            self.queue.retry_all(now);
        }
        let sleepers = waker.witness.iter().flatten().copied().filter(|member| self.may_wake(*member));
        let first = sleepers.max_by_key(|member| Rank::in_queue(self.queue.ticket(*member)));
        first.map_or(Ok(()), |sleeper| self.wake(sleeper, now, round))
    }

    fn wake(&mut self, sleeper: Handle, now: Time, round: &mut Round) -> Result<(), Stop> {
        if !self.queue.is_worth_waking(sleeper, now) {
            return Ok(());
        }
        if self.is_gathering(sleeper, now) {
            self.queue.reopen(sleeper);
            self.call_for_round(self.queue.ticket(sleeper).submitted_at);
            return Ok(());
        }
        // While a role is scarce, a surplus player far from the others would spend its takers on a loose match.
        let is_hasty =
            self.market.is_none() && !self.queue.scarce_needs().is_empty() && !self.queue.ticket(sleeper).is_reserved;
        let scope = if is_hasty { Scope::FirstTry } else { self.scope(sleeper, now) };
        self.take_turn(sleeper, scope, now, round)
    }

    pub(super) fn is_gathering(&self, ticket: Handle, now: Time) -> bool {
        self.gather.cutoff(now).is_some_and(|cutoff| self.queue.ticket(ticket).submitted_at > cutoff)
    }

    fn may_wake(&self, sleeper: Handle) -> bool {
        self.is_in_pass(sleeper) && self.queue.is_asleep(sleeper)
    }

    pub(super) fn has_selection(&self) -> bool {
        self.runner.as_ref().is_some_and(|runner| runner.has(Hook::Selection))
    }
}

impl Ord for Waker {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.sleeper_rank, self.changed_rank).cmp(&(other.sleeper_rank, other.changed_rank))
    }
}

impl PartialOrd for Waker {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waker {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Waker {}
