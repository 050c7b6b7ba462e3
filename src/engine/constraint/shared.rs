//! A `shared` requirement is met by a value that the whole match has. Overlapping in pairs is not enough.

use smallvec::SmallVec;

use super::{Candidates, Constraint, Lack};
use crate::engine::compiled::{CompiledRequirement, CompiledTicket, MatchContext, Set, Symbol};
use crate::engine::partial::PartialMatch;
use crate::engine::places::Places;
use crate::model::RelaxBy;

/// More values than this would repeat more work than their branches save.
const MAX_BRANCHES: usize = 16;

pub struct Shared;

impl Constraint for Shared {
    fn lack(&self) -> Lack {
        Lack::SharedValue
    }

    /// One for each of the first member's values, of the first attribute that it insists on sharing.
    fn branches(&self, partial: &PartialMatch, candidates: Candidates) -> Option<Vec<Places>> {
        let first = partial.tickets().next().filter(|first| !first.shared().is_empty())?;
        let attribute = insists_on(&partial.context, first)?;
        let values = || first.common_values(attribute).singletons();
        let branch = |value: Set| Places::of(candidates, |ticket| value.overlaps(ticket.common_values(attribute)));
        (1..=MAX_BRANCHES).contains(&values().count()).then(|| values().map(branch).collect())
    }

    fn admits(&self, partial: &PartialMatch) -> bool {
        if partial.members().len() < 3 {
            return true;
        }
        let (mut seen, mut unshared) = (SmallVec::<[Symbol; 4]>::new(), SmallVec::<[Symbol; 4]>::new());
        for &attribute in partial.tickets().flat_map(CompiledTicket::shared) {
            if !seen.contains(&attribute) {
                seen.push(attribute);
                if !Set::have_one_in_common(partial.tickets().map(|member| member.common_values(attribute))) {
                    unshared.push(attribute);
                }
            }
        }
        // A `shared` requirement may have been dropped by now, or have an alternative in an `any`.
        unshared.is_empty()
            || partial.tickets().filter(|own| !own.shared().is_empty()).all(|own| {
                let mut others = partial.tickets().filter(|other| !std::ptr::eq(own, *other));
                others.all(|other| partial.context.meets_requirements(own, other, &unshared))
            })
    }

    fn tells_tickets_apart(
        &self,
        partial: &PartialMatch,
        candidates: Candidates,
        [a, b]: [&CompiledTicket; 2],
    ) -> bool {
        let are_copies = a.has_wishes_of(b) && (a.submitted_at == b.submitted_at || !asks_by_wait(partial, candidates));
        let mut everyone = partial.tickets().chain(candidates.iter().copied()).chain([a, b]);
        !are_copies && everyone.any(|ticket| !ticket.shared().is_empty())
    }

    fn tells_teams_apart(&self, _: &PartialMatch, _: Candidates, _: [usize; 2]) -> bool {
        false
    }
}

/// Whether a requirement of any of them widens.
fn asks_by_wait(partial: &PartialMatch, candidates: Candidates) -> bool {
    partial.tickets().chain(candidates.iter().copied()).any(|ticket| !ticket.steps().is_empty())
}

/// An attribute that a ticket requires every partner to share, however long they have waited.
fn insists_on(context: &MatchContext, ticket: &CompiledTicket) -> Option<Symbol> {
    let shared = |requirement| match requirement {
        CompiledRequirement::Shared { attribute } => Some(attribute),
        _ => None,
    };
    ticket.requirements().iter().find_map(|requirement| {
        let CompiledRequirement::Staged(stages) = requirement else { return shared(requirement) };
        let mut versions = stages.from(context.wait(ticket)).map(shared);
        let current = versions.next()?;
        current.filter(|_| context.pool.settings.relax_by == RelaxBy::Own || versions.all(|later| later == current))
    })
}
