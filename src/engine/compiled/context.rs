//! A pool at one moment, and whether two of its tickets may play together.

use std::time::Duration;

use super::pool::CompiledPool;
use super::requirement::PairCheck;
use super::symbol::Symbol;
use super::ticket::{CompiledTicket, blocks};
use crate::engine::Handle;
use crate::model::{AvoidScope, RelaxBy, Seats, Time};

/// What stands still during a search.
#[derive(Clone, Copy)]
pub struct MatchContext<'a> {
    pub pool: &'a CompiledPool,
    pub tickets: &'a [CompiledTicket],
    pub now: Time,
    /// The pool's match size, or what the `sizing` hook made of it.
    pub seats: Seats,
}

impl<'a> MatchContext<'a> {
    #[inline]
    pub fn ticket(&self, handle: Handle) -> &'a CompiledTicket {
        &self.tickets[handle as usize]
    }

    #[inline]
    pub fn wait(&self, ticket: &CompiledTicket) -> Duration {
        self.now.since(ticket.submitted_at)
    }

    /// The wait that widens `ticket`'s limits in company whose oldest came at `oldest`.
    #[inline]
    pub fn widening_wait(&self, ticket: &CompiledTicket, oldest: Time) -> Duration {
        match self.pool.settings.relax_by {
            RelaxBy::Own => self.wait(ticket),
            RelaxBy::Oldest => self.now.since(oldest.min(ticket.submitted_at)),
        }
    }

    /// Whether two tickets may be in one match, as far as the two alone decide it.
    #[inline]
    pub fn compatible(&self, a: &CompiledTicket, b: &CompiledTicket) -> bool {
        self.accepts(a, b) && self.accepts(b, a) && !share_a_player(a, b)
    }

    #[inline]
    fn accepts(&self, own: &CompiledTicket, other: &CompiledTicket) -> bool {
        self.meets_requirements(own, other, &[])
            && !(own.has_hard_affinity && own.affinities().any(|affinity| affinity.forbids(other.attributes())))
            && (own.extras.is_none() || !self.blocks(own, other) && !self.is_too_strict(own, other))
            && (!self.pool.gap_is_pairwise || self.close_in_skill(own, other))
    }

    #[inline(always)]
    pub fn meets_requirements(&self, own: &CompiledTicket, other: &CompiledTicket, unshared: &[Symbol]) -> bool {
        let wait = || self.widening_wait(own, other.submitted_at);
        own.requirements().all_hold(other.attributes(), wait, || self.trial(own, other, unshared))
    }

    #[inline(never)]
    pub fn trial<'t>(
        &self,
        own: &'t CompiledTicket,
        other: &'t CompiledTicket,
        unshared: &'t [Symbol],
    ) -> PairCheck<'t> {
        let wait = self.widening_wait(own, other.submitted_at);
        PairCheck { own: own.attributes(), other: other.attributes(), wait, unshared }
    }

    pub fn blocks(&self, own: &CompiledTicket, other: &CompiledTicket) -> bool {
        self.pool.settings.avoid_scope == AvoidScope::Match && blocks(own.avoid(None), &other.players)
    }

    pub fn is_too_strict(&self, own: &CompiledTicket, other: &CompiledTicket) -> bool {
        self.strict_skill(own).is_some_and(|skill| self.outclasses(skill, other))
    }

    /// With `relaxBy: oldest`, an older third player may widen the limit, so only a pair is judged here.
    pub fn close_in_skill(&self, own: &CompiledTicket, other: &CompiledTicket) -> bool {
        let settings = &self.pool.settings;
        let judged_later = settings.relax_by == RelaxBy::Oldest && self.seats.max > 2;
        let limit = settings.max_team_skill_gap.at(self.widening_wait(own, other.submitted_at));
        let in_game = own.backfill().is_some() || other.backfill().is_some();
        in_game || judged_later || (own.lowest_skill() - other.lowest_skill()).abs() <= limit
    }

    /// The highest skill among a ticket's strict players, while their patience lasts.
    pub fn strict_skill(&self, ticket: &CompiledTicket) -> Option<f64> {
        let skill = ticket.extras.as_ref()?.strict_skill?;
        self.pool.settings.strict_patience.is_none_or(|patience| self.wait(ticket) < patience).then_some(skill)
    }

    /// Whether a strict player of this skill is too far above someone in `other`.
    pub fn outclasses(&self, skill: f64, other: &CompiledTicket) -> bool {
        skill - other.lowest_skill() > self.pool.settings.strict_disparity
    }

    /// Whether a ticket is staying out of a region, after a release.
    pub fn avoids_region(&self, ticket: &CompiledTicket, region: Symbol) -> bool {
        ticket.avoided_regions().iter().any(|(avoided_regions, until)| *avoided_regions == region && self.now < *until)
    }
}

fn share_a_player(a: &CompiledTicket, b: &CompiledTicket) -> bool {
    a.players.iter().any(|one| b.players.iter().any(|other| one.id == other.id))
}
