//! Exchanges under a `rate` hook, whose scores have no place in the space.
//!
//! Two matches swap a member whenever that raises the sum of the scores of all their pairs (2-opt).

use foldhash::HashMap;

use super::swap_search::SwapSearch;
use crate::engine::Handle;

/// All pairs of so many tickets are scored at once.
const TICKETS_PER_GROUP: usize = 256;
/// Rounding cannot gain as much.
const LEAST_GAIN: f64 = 1e-9;

impl SwapSearch<'_> {
    pub fn exchange_by_scores(&mut self) {
        let matches_per_group = (TICKETS_PER_GROUP / self.context.seats.max).max(2);
        for first in (0..self.matches.len()).step_by(matches_per_group) {
            let group = first..self.matches.len().min(first + matches_per_group);
            let tickets: Vec<_> =
                self.matches[group.clone()].iter().flat_map(|it| it.proposal.members.clone()).collect();
            if group.len() < 2 || self.budget.is_spent() {
                return;
            }
            // Whatever stops the hook, the matches so far stand.
            let Ok(Some(scores)) = self.search.pair_scores(&tickets, &mut self.budget) else { return };
            let places: HashMap<_, _> = tickets.into_iter().zip(0..).collect();
            let score = |a: Handle, b: Handle| scores.of(places[&a], places[&b]);
            let mut has_improved = !scores.are_all_equal();
            while std::mem::take(&mut has_improved) {
                for here in group.clone() {
                    for there in here + 1..group.end {
                        has_improved |= !self.budget.is_spent() && self.exchange_between(here, there, score);
                    }
                }
            }
        }
    }

    /// Makes the swap that gains most of those that leave both matches valid. Says whether there was one.
    fn exchange_between(&mut self, here: usize, there: usize, score: impl Fn(Handle, Handle) -> f64) -> bool {
        let [ours, theirs] = [here, there].map(|index| self.matches[index].proposal.members.clone());
        let gain_in = |members: &[Handle], leaving: Handle, joining: Handle| -> f64 {
            let staying = members.iter().filter(|member| **member != leaving);
            staying.map(|member| score(joining, *member) - score(leaving, *member)).sum()
        };
        let mut swaps = Vec::new();
        for (our_seat, &our) in ours.iter().enumerate() {
            for (their_seat, &their) in theirs.iter().enumerate() {
                let gain = gain_in(&ours, our, their) + gain_in(&theirs, their, our);
                swaps.extend((gain > LEAST_GAIN).then_some((gain, our_seat, their_seat)));
            }
        }
        self.budget.charge(ours.len() * theirs.len());
        swaps.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, our_seat, their_seat) in swaps {
            if self.could_replace(here, our_seat, theirs[their_seat])
                && self.could_replace(there, their_seat, ours[our_seat])
                && let Some(new_here) = self.replaced(here, our_seat, theirs[their_seat])
                && let Some(new_there) = self.replaced(there, their_seat, ours[our_seat])
            {
                (self.matches[here], self.matches[there]) = (new_here, new_there);
                return true;
            }
        }
        false
    }
}
