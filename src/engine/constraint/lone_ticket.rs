//! A match of one ticket meets the pool's requirements. In a larger one, the tickets check each other.

use super::{Candidates, Constraint, Lack};
use crate::engine::compiled::CompiledTicket;
use crate::engine::partial::PartialMatch;

pub struct LoneTicket;

impl Constraint for LoneTicket {
    fn lack(&self) -> Lack {
        Lack::Players
    }

    fn holds(&self, partial: &PartialMatch) -> bool {
        partial.members().len() > 1 || partial.tickets().all(|only| partial.context.meets_requirements_alone(only))
    }

    fn tells_tickets_apart(&self, partial: &PartialMatch, _: Candidates, [a, b]: [&CompiledTicket; 2]) -> bool {
        let context = &partial.context;
        partial.members().is_empty() && context.meets_requirements_alone(a) != context.meets_requirements_alone(b)
    }

    fn tells_teams_apart(&self, _: &PartialMatch, _: Candidates, _: [usize; 2]) -> bool {
        false
    }
}
