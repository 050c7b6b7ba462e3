//! The `judge` hook: its verdict on one match, and the way from there to the best match nearby.
//!
//! Scoring every match of a round is out of reach, so a found match is improved by hill climbing: one member at a time
//! gives way to a candidate, while the score rises. The anchor may give way too. Among pairs this ends in two who are
//! each other's best, and taking those is the same as taking the round's best pair first (Preis, 1999).

use super::builder::MatchBuilder;
use super::split::Goal;
use super::window::CandidateFilter;
use super::{Break, Search};
use crate::engine::Handle;
use crate::engine::budget::{Budget, HOOK_CALL_STEPS};
use crate::engine::hooks::{Hook, HookResult, Judgement};
use crate::engine::index::Scratch;
use crate::engine::proposal::{Members, Proposal};

/// A climb may take this many steps, and so many for each seat.
const CLIMB_STEPS: usize = 2_000;
const CLIMB_STEPS_PER_SEAT: usize = 500;
/// What it costs to try a candidate in a seat, and for each member, to form and judge the match.
const STEPS_PER_TRY: usize = 2;

impl Search<'_> {
    /// The match with its score, or `None` if the hook refuses it.
    pub(super) fn judged(&mut self, proposal: Proposal, budget: &mut Budget) -> Result<Option<Proposal>, Break> {
        let Some(runner) = &mut self.runner else { return Ok(Some(proposal)) };
        budget.waive(HOOK_CALL_STEPS);
        match runner.judge(&proposal, self.is_trial)? {
            HookResult::Baseline => Ok(Some(proposal)),
            HookResult::Answer(Judgement::Score(score)) => {
                let saving = self.pricing.map_or(0.0, |pricing| pricing.saving(&proposal) / pricing.players(&proposal));
                Ok(Some(Proposal { score: Some(score + saving), ..proposal }))
            }
            HookResult::Answer(Judgement::Refusal { blamed }) => {
                runner.vetoes.blamed = blamed;
                Ok(None)
            }
            HookResult::Failed => Err(Break::Failed(Hook::Judge, proposal.parties().collect())),
        }
    }

    /// A valid match, if all the hooks take it.
    pub fn vetted(&mut self, proposal: Proposal, budget: &mut Budget) -> Result<Option<Proposal>, Break> {
        if let Some(runner) = self.runner.as_mut().filter(|runner| runner.has(Hook::Requirements))
            && runner.objection(&proposal)?.is_some()
        {
            return Ok(None);
        }
        self.approve(proposal, budget)
    }

    /// The best match that exchanges lead to. Whatever ends the climb early, the best so far stands.
    pub(super) fn climb(
        &mut self,
        anchor: Handle,
        mut best: Proposal,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Proposal {
        let (filter, seats) = (CandidateFilter::new(self.queue, self.context, anchor), self.context.seats.max);
        let Ok(window) = self.shortlist(&filter, false, scratch, budget) else { return best };
        let candidates: Vec<_> = window.tickets.into_iter().filter(|ticket| Some(*ticket) != best.backfill).collect();
        budget.grant(CLIMB_STEPS + CLIMB_STEPS_PER_SEAT * seats, |budget| {
            let (mut seat, mut settled) = (0, 0);
            while settled < best.members.len() && !budget.is_spent() {
                seat = (seat + best.members.len() - 1) % best.members.len();
                match self.refill_seat(&mut best, seat, &candidates, budget) {
                    Ok(has_improved) => settled = if has_improved { 1 } else { settled + 1 },
                    Err(_) => break,
                }
            }
        });
        best
    }

    /// Gives one member's place to the candidate with whom the match scores highest. Says whether that is another.
    fn refill_seat(
        &mut self,
        best: &mut Proposal,
        seat: usize,
        candidates: &[Handle],
        budget: &mut Budget,
    ) -> Result<bool, Break> {
        let (context, members, earlier_score) = (self.context, best.members.clone(), best.score);
        let leaving = context.ticket(members[seat]);
        let could_replace =
            |other: &&Handle| !members.contains(other) && context.ticket(**other).seats() == leaving.seats();
        let mut others = candidates.iter().filter(could_replace).peekable();
        let must_stay = leaving.is_reserved || self.pricing.is_some_and(|pricing| pricing.is_overdue(members[seat]));
        if must_stay || others.peek().is_none() {
            return Ok(false);
        }
        let rest: Members = best.parties().filter(|member| *member != members[seat]).collect();
        let Some(mut builder) = MatchBuilder::of(context, self.queue.constraints(), &rest, budget) else {
            return Ok(false);
        };
        for &other in others {
            if budget.spend(STEPS_PER_TRY).is_err() {
                break;
            }
            if builder.try_add(other, budget).is_err() {
                continue;
            }
            budget.charge(STEPS_PER_TRY * members.len());
            let formed = builder.finish(Goal::BestTeams, budget);
            builder.undo();
            let Some(formed) = formed else { continue };
            let vetted = self.vetted(formed, budget);
            // The hooks have just taken all the other members.
            if let (Err(Break::Failed(hook, _)), Some(runner)) = (&vetted, &mut self.runner) {
                runner.blame(*hook, other);
            }
            if let Some(mut better) = vetted?.filter(|scored| scored.score > best.score) {
                better.members.clone_from(&members);
                better.members[seat] = other;
                *best = better;
            }
        }
        Ok(best.score > earlier_score)
    }
}
