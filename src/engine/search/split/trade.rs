//! Evening out teams that are too many or too large for an exact split.
//!
//! Two teams at a time are split again exactly, or a sample of their parties if those are many. So a
//! party can be traded for smaller ones. It is a large-neighbourhood search.

use smallvec::SmallVec;

use super::balance::{Aim, balance};
use super::{Parties, draft_order, top_skill};
use crate::engine::budget::Budget;
use crate::engine::constraint::ConstraintSet;
use crate::engine::partial::PartialMatch;

const TRADE_STEPS: usize = 60_000;
/// The most parties in one trade.
const SAMPLE: usize = 20;
/// Two large teams try this many samples in vain before they count as even. In the first half, each keeps its strongest.
const SAMPLES_IN_VAIN: usize = 8;

/// Trades until neither the strongest nor the weakest team can come closer to another.
pub fn trade(partial: &mut PartialMatch, rules: &ConstraintSet, good_enough: f64, budget: &mut Budget) {
    budget.share(TRADE_STEPS, |budget| {
        let mut samples = 0;
        while budget.spend(partial.teams().len()).is_ok() {
            let mean = |team: usize| partial.teams()[team].mean_skill();
            let mut teams: SmallVec<[_; 32]> =
                (0..partial.teams().len()).filter_map(|team| Some((mean(team)?, team))).collect();
            teams.sort_by(|a, b| a.0.total_cmp(&b.0));
            let [(lowest, weakest), ref middle @ .., (highest, strongest)] = teams[..] else { return };
            if highest - lowest <= good_enough {
                return;
            }
            let outward = middle.iter().zip(middle.iter().rev());
            let others = outward.flat_map(|((_, weak), (_, strong))| [[strongest, *weak], [weakest, *strong]]);
            let mut pairs = std::iter::once([strongest, weakest]).chain(others);
            if !pairs.any(|pair| !budget.is_spent() && trade_between(partial, rules, pair, &mut samples, budget)) {
                return;
            }
        }
    });
}

/// Says whether two teams came closer. `samples` counts those drawn so far, so that each is another.
fn trade_between(
    partial: &mut PartialMatch,
    rules: &ConstraintSet,
    teams: [usize; 2],
    samples: &mut usize,
    budget: &mut Budget,
) -> bool {
    let held = teams.iter().flat_map(|team| partial.teams()[*team].parties.iter().copied());
    let mut parties: Parties = held.filter(|party| partial.movable().contains(party)).collect();
    if parties.len() <= SAMPLE {
        return !parties.is_empty() && balance(partial, rules, &teams, parties, Aim::LEAST_GAP, budget);
    }
    parties.sort_by(|a, b| draft_order(partial, *a, *b));
    let skill = |party: &usize| top_skill(&partial.parties()[*party]);
    let strongest =
        teams.map(|team| partial.teams()[team].parties.iter().copied().max_by(|a, b| skill(a).total_cmp(&skill(b))));
    (0..SAMPLES_IN_VAIN).any(|attempt| {
        *samples += 1;
        // An even stride through the draft order takes parties of every size and strength.
        let stride = (0..SAMPLE).map(|index| parties[(*samples + index * parties.len() / SAMPLE) % parties.len()]);
        let sample = stride.filter(|party| attempt >= SAMPLES_IN_VAIN / 2 || !strongest.contains(&Some(*party)));
        balance(partial, rules, &teams, sample.collect(), Aim::LEAST_GAP, budget)
    })
}
