//! Where a few roles hold up a long queue, their takers alone mostly prove that there is no match.

use super::exact::{Verdict, Wanted};
use super::window::{CandidateFilter, Coverage, Window};
use super::{Doubt, Outcome, Search, first_depth};
use crate::engine::Handle;
use crate::engine::budget::Budget;
use crate::engine::constraint::Shortage;
use crate::engine::hooks::Stop;
use crate::engine::index::Scratch;

/// One search among takers may have one part in so many of the steps that are left.
const SHARE_OF_BUDGET: usize = 8;

impl Search<'_> {
    /// `None` if the takers might make a match.
    #[inline]
    pub(super) fn search_scarce_roles(
        &self,
        anchor: Handle,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Option<Outcome>, Stop> {
        let scarce = self.queue.scarce_needs();
        if scarce.is_empty() || self.context.ticket(anchor).backfill().is_some() {
            return Ok(None);
        }
        let mut baseline = Search::new(self.queue, self.context.now, None);
        let mut filter = CandidateFilter::new(self.queue, self.context, anchor);
        let (mut takers, mut coverage) = (Vec::new(), Coverage::default());
        let roles = scarce.iter().map(|need| self.queue.constraints().needs.list()[*need].roles());
        // The scarcest role alone is mostly enough, and has the fewest takers to fetch.
        for role in roles.filter(|roles| roles.is_power_of_two()) {
            let depth = first_depth(self.context.seats.max);
            if baseline.fetch_roles(&filter, role, depth, &mut takers, scratch, budget)? == 0 {
                break;
            }
            coverage.roles |= role;
            if let Some(shortage) = baseline.refute(Window::in_order(anchor, takers.clone(), coverage), budget)? {
                return Ok(Some(Outcome::Impossible(shortage)));
            }
        }
        filter.keep_to(self.scope);
        let all_takers = takers.len();
        takers.retain(|taker| filter.is_in_scope(taker));
        let is_refuted = coverage.roles != 0
            && takers.len() < all_takers
            && baseline.refute(Window::in_order(anchor, takers, coverage), budget)?.is_some();
        Ok(is_refuted.then_some(Outcome::Unknown(Doubt::Postponed)))
    }

    fn refute(&mut self, mut window: Window, budget: &mut Budget) -> Result<Option<Shortage>, Stop> {
        let steps = budget.left() / SHARE_OF_BUDGET;
        Ok(match budget.share(steps, |budget| self.search_window(&mut window, Wanted::AnyMatch, budget))? {
            Verdict::Impossible(shortage) => Some(shortage),
            _ => None,
        })
    }
}
