//! Making a valid match of a sketch, and judging any match by a priced pool's prices.

use super::builder::MatchBuilder;
use super::exact::{Verdict, Wanted};
use super::sketch::Sketch;
use super::split::Goal;
use super::window::{Coverage, Window};
use super::{Break, Search, first_depth};
use crate::engine::budget::Budget;
use crate::engine::hooks::{Hook, Stop};
use crate::engine::index::Scratch;
use crate::engine::market::Pricing;
use crate::engine::proposal::Proposal;

/// So many of a short match's last members may go, for its teams to come out even.
const MOST_DROPPED: usize = 3;
/// The exact search may have one part in so many of the budget.
const SHARE_OF_BUDGET: usize = 8;

impl<'a> Search<'a> {
    /// A valid match of the best of a sketch's candidates, with any teams. The `teams` and `judge` hooks have yet to see it.
    pub fn build(&mut self, sketch: &Sketch, budget: &mut Budget) -> Result<Option<Proposal>, Stop> {
        let (anchor, ranking) = (sketch.members[0], self.ranking_of(sketch));
        let mut builder = MatchBuilder::new(self.context, self.queue.constraints());
        if builder.try_add(anchor, budget).is_err() {
            return Ok(None);
        }
        for &(candidate, is_worth_it) in &ranking {
            let partial = &builder.partial;
            if partial.is_full()
                || budget.is_spent()
                || !is_worth_it && partial.playable_seats().contains(partial.seats())
            {
                break;
            }
            builder.try_add(candidate, budget).ok();
        }
        let mut greedy = builder.finish(Goal::AnyTeams, budget);
        for _ in 0..MOST_DROPPED.min(builder.partial.members().len() - 1) {
            if greedy.is_none() {
                builder.undo();
                greedy = builder.finish(Goal::AnyTeams, budget);
            }
        }
        if let Some(proposal) = greedy {
            let objection = self
                .runner
                .as_mut()
                .filter(|runner| runner.has(Hook::Requirements))
                .map(|runner| runner.objection(&proposal));
            if objection.transpose()?.flatten().is_none() {
                return Ok(Some(proposal));
            }
        }
        let best = ranking.iter().map(|(candidate, _)| *candidate).take(first_depth(self.context.seats.max));
        let mut window = Window::around(anchor, best, Coverage::default());
        let steps = budget.left() / SHARE_OF_BUDGET;
        Ok(match budget.share(steps, |budget| self.search_window(&mut window, Wanted::FirstInOrder, budget))? {
            Verdict::Found(mut builder) => builder.finish(Goal::AnyTeams, budget),
            Verdict::Impossible(_) | Verdict::TooNarrow | Verdict::OutOfBudget => None,
        })
    }

    /// A built match with its best teams, as the rules take it. `None` if they refuse it or fail.
    pub fn complete(
        &mut self,
        built: &Proposal,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Option<Proposal>, Stop> {
        let mut builder = MatchBuilder::of_proposal(self.context, self.queue.constraints(), built);
        let Some(formed) = builder.finish(Goal::BestTeams, budget) else { return Ok(None) };
        match self.approve(formed, budget) {
            Ok(Some(scored)) if scored.score.is_some() => {
                Ok(Some(self.climb(built.members[0], scored, scratch, budget)))
            }
            Ok(approved) => Ok(approved),
            Err(Break::Stopped(stop)) => Err(stop),
            Err(Break::Failed(..)) => Ok(None),
        }
    }

    /// What the rules and the unpriced affinities add to a match's worth, for each player.
    pub fn bonus(&mut self, pricing: Pricing, proposal: &Proposal, budget: &mut Budget) -> Result<f64, Stop> {
        let (context, players) = (self.context, pricing.players(proposal));
        let by_the_judge = proposal.score.map_or(0.0, |score| score - pricing.saving(proposal) / players);
        let members: Vec<_> = proposal.parties().collect();
        if !self.has(Hook::Rate) && !members.iter().any(|member| context.ticket(*member).has_preferences()) {
            return Ok(by_the_judge);
        }
        let Some(scores) = self.pair_scores(&members, budget)? else { return Ok(by_the_judge + pricing.usual_bonus()) };
        let (mut total, mut pairs) = (0.0, 0.0);
        for (later, one) in members.iter().enumerate() {
            for (earlier, other) in members[..later].iter().enumerate() {
                let weight = (context.ticket(*one).seats() * context.ticket(*other).seats()) as f64;
                (total, pairs) = (total + weight * scores.of(earlier, later), pairs + weight);
            }
        }
        Ok(by_the_judge + if pairs > 0.0 { total / pairs } else { pricing.usual_bonus() })
    }
}
