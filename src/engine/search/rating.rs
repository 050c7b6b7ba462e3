//! A search among candidates whom the `rate` hook has put in order.
//!
//! No index can bound a module's number, so every compatible candidate is rated: O(n) for each anchor.

use std::cmp::Reverse;

use super::exact::{Verdict, Wanted};
use super::window::{CandidateFilter, Coverage, Window};
use super::{Doubt, Outcome, Search, WIDENING, first_depth};
use crate::engine::Handle;
use crate::engine::budget::{Budget, HOOK_CALL_STEPS};
use crate::engine::hooks::{Hook, HookResult, Stop};
use crate::engine::index::{Candidate, Scratch};

/// The most candidates in one call.
const RATED_AT_ONCE: usize = 4_096;

impl Search<'_> {
    /// `None` if the baseline is to search instead, as it may when no window here could tell.
    #[inline(never)]
    pub(super) fn search_by_module_scores(
        &mut self,
        anchor: Handle,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Option<Outcome>, Stop> {
        let Some(rated) = self.rated_candidates(anchor, scratch, budget)? else {
            return Ok(Some(Outcome::Unknown(Doubt::RulesFailed)));
        };
        let (mut depth, kept_back) = (first_depth(self.context.seats.max), budget.left() / 2);
        while depth + kept_back < budget.left() {
            let mut window = self.window_of_the_best(anchor, &rated, depth);
            let search = |budget: &mut Budget| self.search_window(&mut window, Wanted::FirstInOrder, budget);
            match budget.share(budget.left() - kept_back, search)? {
                Verdict::Found(mut builder) => return Ok(builder.finish(self.goal(), budget).map(Outcome::Found)),
                Verdict::Impossible(shortage) => return Ok(Some(Outcome::Impossible(shortage))),
                Verdict::TooNarrow if depth < rated.len() => depth *= WIDENING,
                Verdict::TooNarrow | Verdict::OutOfBudget => break,
            }
        }
        Ok(None)
    }

    /// An anchor's first window, in the order of the `rate` hook if there is one.
    pub(super) fn shortlist(
        &mut self,
        filter: &CandidateFilter,
        is_thorough: bool,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Window, Stop> {
        let depth = first_depth(self.context.seats.max);
        if self.has(Hook::Rate)
            && !self.is_probe
            && let Some(rated) = self.rated_candidates(filter.anchor, scratch, budget)?
        {
            return Ok(self.window_of_the_best(filter.anchor, &rated, depth));
        }
        self.window(filter, depth, is_thorough, scratch, budget)
    }

    /// A probe does without scores, and so would not learn of this.
    pub fn rate_hook_fails_on(&mut self, anchor: Handle, scratch: &mut Scratch) -> bool {
        self.has(Hook::Rate) && matches!(self.rated_candidates(anchor, scratch, &mut self.budget()), Ok(None))
    }

    /// All of an anchor's candidates, best first. `None` if the hook failed, and the anchor must wait.
    pub(super) fn rated_candidates(
        &mut self,
        anchor: Handle,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Candidate>>, Stop> {
        let filter = CandidateFilter::new(self.queue, self.context, anchor);
        let mut candidates = self.all_candidates(&filter, scratch, budget)?;
        let Some(runner) = &mut self.runner else { return Ok(Some(candidates)) };
        for batch in candidates.chunks_mut(RATED_AT_ONCE) {
            budget.waive(HOOK_CALL_STEPS + batch.len());
            let mut rated: Vec<_> = batch.iter().map(|candidate| candidate.handle).collect();
            let lifts = match runner.rate(anchor, &mut rated)? {
                HookResult::Answer(lifts) => lifts,
                HookResult::Baseline => continue,
                HookResult::Failed => return Ok(None),
            };
            // Those that were rated are still in order.
            let mut unlifted = batch.iter_mut();
            for (handle, lift) in rated.into_iter().zip(lifts) {
                if let Some(candidate) = unlifted.find(|candidate| candidate.handle == handle) {
                    candidate.rank.score += lift;
                }
            }
        }
        candidates.retain(|candidate| !runner.is_quarantined(candidate.handle));
        candidates.sort_by_key(|candidate| Reverse(candidate.rank));
        Ok(Some(candidates))
    }

    /// The first `depth` of them, and the first half as many who supply each need.
    fn window_of_the_best(&self, anchor: Handle, rated: &[Candidate], depth: usize) -> Window {
        let mut best = rated[..depth.min(rated.len())].to_vec();
        if best.len() == rated.len() {
            return Window::in_order(anchor, best, Coverage::ALL);
        }
        let needs = &self.queue.constraints().needs;
        for need in (0..needs.list().len()).filter(|_| needs.go_beyond_players()) {
            best.extend(rated.iter().filter(|one| self.queue.supplied_by(one.handle)[need] > 0).take(depth / 2));
        }
        Window::in_order(anchor, best, Coverage::default())
    }
}
