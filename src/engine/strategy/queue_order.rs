//! The `queueOrder` strategy: anchors take their matches in turn.
//!
//! To use several threads and still give the result of one, a batch of anchors searches side by side
//! and the results are then taken in order. A search stands if every ticket that it held is still
//! there: tickets that it passed over cannot have mattered. Otherwise it is done again.
//!
//! A batch searches without the rules, which run on one thread. If the `requirements` hook then allows a match
//! that took no backtracking, a search with the hook would have found the same.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::engine::hooks::Stop;
use crate::engine::index::{PARALLEL_FROM, Rank, Scratch};
use crate::engine::search::{Attempt, Outcome, Searcher};
use crate::engine::{Engine, Handle, Round};
use crate::model::Time;

/// A batch smaller than this does not repay waking other threads.
const MIN_BATCH: usize = 64;
const MAX_BATCH: usize = 1_024;
/// When searches keep colliding, as among identical tickets, anchors go one by one for a stretch. It doubles up to this.
const MAX_SOLO_STRETCH: usize = 4_096;
/// The rules are told of this many anchors' matches ahead, so that their tickets cross together.
const ANNOUNCED: usize = 64;

/// The searches of a batch that came to nothing.
#[derive(Default)]
struct Waste {
    collided: usize,
    /// By the rules.
    refused: usize,
}

impl Engine {
    /// Lines up the open tickets that have gathered, by falling priority and arrival.
    pub(in crate::engine) fn line_up(&mut self, now: Time) {
        let context = self.queue.context(&self.pool, now, self.seats);
        let rank =
            |handle: &Handle| Reverse(Rank::new(context.ticket(*handle).priority, context.ticket(*handle).arrival));
        let mut tickets: Vec<_> = self.queue.open().collect();
        if let Some(cutoff) = self.gather.cutoff(&self.pool.settings, now) {
            let submitted_at = |handle: Handle| context.ticket(handle).submitted_at;
            let gathering = tickets.extract_if(.., |handle| submitted_at(*handle) > cutoff).map(submitted_at).min();
            gathering.into_iter().for_each(|since| self.gather.note_change(&self.pool.settings, since));
        }
        if !tickets.is_sorted_by_key(rank) {
            // Arrivals are mostly in order already, and priorities few. Two stable sorts exploit both.
            let mut ranked: Vec<_> = tickets.iter().map(|handle| (rank(handle).0, *handle)).collect();
            ranked.sort_by_key(|(rank, _)| Reverse(rank.earliness));
            ranked.sort_by(|(a, _), (b, _)| (b.rating + 0.0).total_cmp(&(a.rating + 0.0)));
            tickets = ranked.into_iter().map(|(_, handle)| handle).collect();
        }
        self.anchors.extend(tickets);
    }

    /// Lets the anchors in line take their turns, until none is left or the budget is spent.
    pub(in crate::engine) fn take_turns(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let (mut batch, mut solo, mut stretch) = (MIN_BATCH, 0, MIN_BATCH);
        while !self.anchors.is_empty() && !round.is_spent() {
            self.maintain_index(now, round);
            // With rules, a round's first anchor goes alone, so that the round gets somewhere however slow they are.
            let needs_hooks = self.runner.as_ref().is_some_and(|runner| round.tickets == 0 || !runner.only_vets());
            if needs_hooks || solo > 0 || self.anchors.len() < PARALLEL_FROM / 2 {
                solo = usize::saturating_sub(solo, 1);
                self.take_turn(now, round)?;
                continue;
            }
            let Waste { collided, refused } = self.take_batch(now, batch, round)?;
            if (collided + refused) * 2 > batch && batch == MIN_BATCH {
                (solo, stretch) = (stretch, MAX_SOLO_STRETCH.min(2 * stretch));
            } else if collided * 16 > batch || refused * 2 > batch {
                batch = MIN_BATCH.max(batch / 2);
            } else if collided * 32 < batch {
                (batch, stretch) = (MAX_BATCH.min(2 * batch), MIN_BATCH);
            }
        }
        Ok(())
    }

    /// Takes the first anchor out of the line that is still there.
    #[inline]
    fn next_anchor(&mut self) -> Option<Handle> {
        let mut line = std::iter::from_fn(|| self.anchors.pop_front());
        line.find(|anchor| self.queue.is_available(*anchor) && !self.pass.newcomers.contains(anchor))
    }

    fn take_turn(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let Some(anchor) = self.next_anchor() else { return Ok(()) };
        let first_of_round = round.tickets == 0;
        let attempt = self.searcher(now).attempt(anchor);
        let result = self.accept(anchor, attempt, round);
        // An anchor that has a whole round to itself and cannot finish must not keep the others waiting.
        if result == Err(Stop::Resting) || result.is_err() && !first_of_round {
            self.anchors.push_front(anchor);
        }
        result
    }

    /// Runs a batch of anchors side by side.
    fn take_batch(&mut self, now: Time, size: usize, round: &mut Round) -> Result<Waste, Stop> {
        // Each turn may use up a whole match of the tickets that the round has left.
        let size = size.min(round.tickets_left().div_ceil(self.seats.max));
        let anchors: Vec<_> = std::iter::from_fn(|| self.next_anchor()).take(size).collect();
        let (context, queue) = (self.queue.context(&self.pool, now, self.seats), &self.queue);
        let search = |scratch: &mut Scratch, anchor: &Handle| {
            Searcher { context, queue, scratch, runner: None, sketching: false, refused: None }.attempt(*anchor)
        };
        let attempts: Vec<_> = anchors.par_iter().with_min_len(8).map_init(Scratch::default, search).collect();

        let (mut waste, mut attempts) = (Waste::default(), attempts.into_iter());
        for (place, anchor) in anchors.iter().enumerate() {
            if let Some(runner) = self.runner.as_mut().filter(|_| place % ANNOUNCED == 0) {
                runner.announce(attempts.as_slice().iter().take(ANNOUNCED).flat_map(Attempt::members).copied());
            }
            let Some(attempt) = attempts.next() else { break };
            if let Err(stop) = self.commit(*anchor, attempt, now, round, &mut waste) {
                anchors[place..].iter().rev().for_each(|anchor| self.anchors.push_front(*anchor));
                return Err(stop);
            }
        }
        Ok(waste)
    }

    /// Accepts a batch's search if it stands, and else searches again.
    #[inline]
    fn commit(
        &mut self,
        anchor: Handle,
        attempt: Attempt,
        now: Time,
        round: &mut Round,
        waste: &mut Waste,
    ) -> Result<(), Stop> {
        let is_available = |handle: &Handle| self.queue.is_available(*handle);
        let is_impossible = matches!(attempt.outcome, Outcome::Impossible);
        let is_intact = is_available(&anchor)
            && (is_impossible || attempt.members().iter().chain(&attempt.undone).all(is_available));
        let (failures, mut refused) = (self.failures(), None);
        match (&mut self.runner, &attempt.outcome) {
            _ if !is_intact => waste.collided += 1,
            (None, _) | (_, Outcome::Impossible) => return self.accept(anchor, attempt, round),
            (Some(runner), Outcome::Found(found)) if attempt.undone.is_empty() => match runner.objection(found) {
                Ok(None) => return self.accept(anchor, attempt, round),
                Err(stop) => return self.accept(anchor, Attempt { outcome: Outcome::Stopped(stop), ..attempt }, round),
                Ok(Some([one, other])) => {
                    refused = (one == anchor).then_some(other).or((other == anchor).then_some(one));
                    waste.refused += 1;
                }
            },
            (Some(_), _) => waste.refused += 1,
        }
        round.steps += attempt.steps;
        if !self.queue.is_available(anchor) {
            return Ok(());
        }
        let mut attempt = Searcher { refused, ..self.searcher(now) }.attempt(anchor);
        // If the objection came of a failure, it proves nothing.
        if matches!(attempt.outcome, Outcome::Impossible) && self.failures() != failures {
            attempt.outcome = Outcome::GaveUp;
        }
        self.accept(anchor, attempt, round)
    }

    #[inline]
    fn accept(&mut self, anchor: Handle, attempt: Attempt, round: &mut Round) -> Result<(), Stop> {
        round.steps += attempt.steps;
        round.tickets += 1;
        match attempt.outcome {
            Outcome::Found(proposal) => {
                round.tickets += proposal.members.len() - 1;
                self.propose(proposal, round);
            }
            Outcome::Impossible => self.queue.mark_stuck(anchor),
            Outcome::GaveUp => self.pass.gave_up = true,
            Outcome::Stopped(stop) => return Err(stop),
        }
        Ok(())
    }
}
