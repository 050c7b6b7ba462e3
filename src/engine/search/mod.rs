//! Building one anchor's match.

mod run;
mod shortage;
pub mod split;

use self::run::Run;
use super::Handle;
use super::group::{Group, Members, Proposal};
use super::hooks::Hook;
use super::index::{Candidate, Scratch};
use crate::engine::compiled::MatchContext;
use crate::engine::hooks::{HookResult, HookRunner, Stop};
use crate::engine::queue::Queue;

/// An anchor gives up after undoing this many members. It bounds a search that has no answer.
pub const MAX_UNDOS: usize = 32;
/// It may then start afresh this many times, each time without the member most likely to have spoilt the match.
pub const MAX_REPAIRS: usize = 8;
/// For a larger match, counting the anchor's candidates costs little beside a search that fails for want of them.
const COUNT_FIRST_ABOVE: usize = 12;

/// What came of one anchor's search.
pub struct Attempt {
    pub outcome: Outcome,
    /// Members that were taken and put back. Without them, the search might have gone otherwise.
    pub undone: Members,
    pub steps: usize,
}

impl Attempt {
    /// The tickets of the match that it found, if any.
    pub fn members(&self) -> &[Handle] {
        if let Outcome::Found(proposal) = &self.outcome { &proposal.members } else { &[] }
    }
}

pub enum Outcome {
    Found(Proposal),
    /// The anchor is in no valid match of the waiting tickets.
    Impossible,
    /// The search ended with no match and no proof.
    GaveUp,
    Stopped(Stop),
}

/// Searches on behalf of one thread.
pub struct Searcher<'a> {
    pub context: MatchContext<'a>,
    pub queue: &'a Queue,
    pub scratch: &'a mut Scratch,
    pub runner: Option<&'a mut HookRunner>,
    /// It is enough to know that a match exists. See [`Group::sketch`].
    pub sketching: bool,
    /// A candidate that the `requirements` hook has just kept from the anchor. It is not asked again.
    pub refused: Option<Handle>,
}

/// Why a search broke off.
pub enum Break {
    Stopped(Stop),
    /// The `teams` hook failed on these members.
    TeamsFailed(Members),
}

impl From<Stop> for Break {
    fn from(stop: Stop) -> Self {
        Break::Stopped(stop)
    }
}

impl Searcher<'_> {
    /// The anchor takes candidates by falling rank, and backtracks at a dead end.
    pub fn attempt(&mut self, anchor: Handle) -> Attempt {
        let failures = |searcher: &Self| searcher.runner.as_ref().map(|runner| runner.failures);
        let failures_before = failures(self);
        let mut attempt = Attempt { outcome: Outcome::GaveUp, undone: Members::new(), steps: 1 };
        attempt.outcome = match self.run(anchor, None, &mut attempt) {
            Ok(Outcome::Impossible) if failures(self) != failures_before => Outcome::GaveUp,
            Ok(outcome) => outcome,
            Err(Break::Stopped(stop)) => Outcome::Stopped(stop),
            Err(Break::TeamsFailed(members)) => self.find_culprit(anchor, &members, &mut attempt),
        };
        attempt
    }

    /// The anchor's compatible candidates, best first.
    pub fn shortlist(&mut self, anchor: Handle, most: usize, steps: &mut usize) -> Result<Vec<Candidate>, Stop> {
        let Some(mut run) = Run::start(self, anchor, None) else { return Ok(Vec::new()) };
        let mut shortlist = Vec::new();
        let filled = run.extend_shortlist(&mut shortlist, most);
        *steps += run.cursor.steps;
        filled.map(|_| shortlist)
    }

    /// Searches again without each member in turn. The one whose absence cures the `teams` hook is to blame.
    #[cold]
    fn find_culprit(&mut self, anchor: Handle, members: &[Handle], attempt: &mut Attempt) -> Outcome {
        let mut failed_without_each = true;
        for &suspect in members.iter().filter(|member| **member != anchor) {
            if self.runner.as_mut().is_some_and(|runner| runner.hooks.out_of_time()) {
                return Outcome::GaveUp;
            }
            match self.run(anchor, Some(suspect), attempt) {
                Ok(found @ Outcome::Found(_)) => {
                    self.runner.iter_mut().for_each(|runner| runner.blame(Hook::Teams, suspect));
                    return found;
                }
                Ok(_) => failed_without_each = false,
                Err(Break::Stopped(stop)) => return Outcome::Stopped(stop),
                Err(Break::TeamsFailed(_)) => {}
            }
        }
        if failed_without_each {
            self.runner.iter_mut().for_each(|runner| runner.blame(Hook::Teams, anchor));
        }
        Outcome::GaveUp
    }

    #[inline(always)]
    fn run(&mut self, anchor: Handle, without: Option<Handle>, attempt: &mut Attempt) -> Result<Outcome, Break> {
        if self.runner.as_ref().is_some_and(|runner| runner.is_quarantined(anchor)) {
            return Ok(Outcome::GaveUp);
        }
        let scarce_roles = self.queue.scarce_roles(self.context.pool);
        let Some(mut run) = Run::start(self, anchor, without) else { return Ok(Outcome::Impossible) };
        let is_strict = run.context.seats.max > 2 && run.context.strict_skill(run.context.ticket(anchor)).is_some();
        let outcome =
            if run.has_too_few_candidates(scarce_roles, is_strict || run.context.seats.max > COUNT_FIRST_ABOVE) {
                Ok(Outcome::Impossible)
            } else if run.has(Hook::Selection) {
                run.select()
            } else {
                run.backtrack()
            };
        attempt.steps += run.cursor.steps;
        if !run.undone.is_empty() {
            attempt.undone.extend_from_slice(&run.undone);
        }
        outcome
    }
}

/// The match that a group makes, if any, once the `teams` hook has had its say.
#[inline(always)]
pub fn finish(
    context: &MatchContext,
    group: &Group,
    runner: Option<&mut HookRunner>,
    trial: bool,
) -> Result<HookResult<Option<Proposal>>, Stop> {
    let (Some(mut proposal), runner) = (group.finish(), runner) else { return Ok(HookResult::Answer(None)) };
    let ruling = match runner {
        Some(runner) => runner.split(context, &mut proposal, trial)?,
        None => HookResult::Baseline,
    };
    Ok(match ruling {
        HookResult::Baseline => HookResult::Answer(Some(proposal)),
        HookResult::Answer(taken) => {
            HookResult::Answer((taken && group.allows(&proposal.lineup.teams)).then_some(proposal))
        }
        HookResult::Failed => HookResult::Failed,
    })
}
