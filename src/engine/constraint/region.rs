//! Some region is within the latency limit for every player who gives latencies.

use super::{Candidates, Constraint, Lack};
use crate::engine::compiled::{CompiledTicket, Symbol};
use crate::engine::partial::PartialMatch;
use crate::engine::places::Places;

pub struct Region;

impl Constraint for Region {
    fn lack(&self) -> Lack {
        Lack::Region
    }

    /// One for each region.
    fn branches(&self, partial: &PartialMatch, candidates: Candidates) -> Option<Vec<Places>> {
        let context = &partial.context;
        let suits = |ticket: &CompiledTicket, region: Symbol| {
            let limit_ms = context.pool.settings.max_latency_ms.at(context.widening_wait(ticket, partial.oldest()));
            context.latency_ms(ticket, region) <= limit_ms.min(f64::MAX)
        };
        let branch = |region: Symbol| Places::of(candidates, |ticket| suits(ticket, region));
        if let Some(regions) = partial.regions() {
            return Some(regions.map(|(reach, _)| branch(reach.region)).collect());
        }
        let mut regions: Vec<_> =
            candidates.iter().filter_map(|ticket| ticket.reach()).flatten().map(|reach| reach.region).collect();
        if regions.is_empty() {
            return None;
        }
        regions.sort_unstable();
        regions.dedup();
        regions.retain(|region| partial.tickets().all(|member| suits(member, *region)));
        // A match of those who play anywhere has no region, not even one that they stay out of.
        let regionless = Places::of(candidates, |ticket| ticket.reach().is_none());
        Some(regions.into_iter().map(branch).chain([regionless]).collect())
    }

    fn admits(&self, partial: &PartialMatch) -> bool {
        partial.regions().is_none_or(|mut regions| regions.next().is_some())
    }

    /// The limit may rest on a wait that was only assumed when the members were admitted.
    fn holds(&self, partial: &PartialMatch) -> bool {
        self.admits(partial)
    }

    /// Within a branch, its region suits both.
    fn tells_tickets_apart(&self, _: &PartialMatch, _: Candidates, _: [&CompiledTicket; 2]) -> bool {
        false
    }

    fn tells_teams_apart(&self, _: &PartialMatch, _: Candidates, _: [usize; 2]) -> bool {
        false
    }
}
