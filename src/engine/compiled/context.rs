//! A pool at one moment, and whether two of its tickets may play together.

use std::time::Duration;

use super::pair::PairCheck;
use super::pool::CompiledPool;
use super::symbol::Symbol;
use super::ticket::{CompiledTicket, Reach, blocks};
use crate::engine::Handle;
use crate::model::{AvoidScope, RelaxBy, Seats, Time, Widening};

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

    /// The stage that a ticket's wait has reached.
    #[inline]
    pub fn stage(&self, ticket: &CompiledTicket) -> usize {
        self.pool.stages[1..].iter().take_while(|start| **start <= self.wait(ticket)).count()
    }

    /// The wait that widens `ticket`'s limits in company whose oldest came at `oldest`.
    #[inline]
    pub fn widening_wait(&self, ticket: &CompiledTicket, oldest: Time) -> Duration {
        self.now.since(self.widening_since(ticket, oldest))
    }

    #[inline]
    fn widening_since(&self, ticket: &CompiledTicket, oldest: Time) -> Time {
        match self.pool.settings.relax_by {
            RelaxBy::Own => ticket.submitted_at,
            RelaxBy::Oldest => oldest.min(ticket.submitted_at),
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
            && !(own.has_hard_affinity && own.affinities().any(|affinity| affinity.forbids(own, other)))
            && (own.extras.is_none() || !self.blocks(own, other) && !self.is_too_strict(own, other))
            && (!self.pool.gap_is_pairwise || self.close_in_skill(own, other))
    }

    #[inline(always)]
    pub fn meets_requirements(&self, own: &CompiledTicket, other: &CompiledTicket, unshared: &[Symbol]) -> bool {
        if own.tests_players && other.player_views().is_some() {
            return self.meets_requirements_as_a_party(own, other, unshared);
        }
        let wait_micros = || self.now.0.saturating_sub(self.widening_since(own, other.submitted_at).0);
        own.requirements().all_hold(other.attributes(), wait_micros, || self.pair_check(own, other, unshared))
    }

    #[inline(never)]
    fn meets_requirements_as_a_party(&self, own: &CompiledTicket, other: &CompiledTicket, unshared: &[Symbol]) -> bool {
        self.failed_requirements(own, other, unshared).next().is_none()
    }

    /// Whether a ticket meets the pool's requirements, which in a match of one ticket no other is there to check.
    pub fn meets_requirements_alone(&self, ticket: &CompiledTicket) -> bool {
        self.failed_requirements(ticket, ticket, &[]).all(|place| place < self.first_of_the_pool(ticket))
    }

    /// The places of those that some player of `other` fails.
    pub fn failed_requirements<'t>(
        &self,
        own: &'t CompiledTicket,
        other: &'t CompiledTicket,
        unshared: &'t [Symbol],
    ) -> impl Iterator<Item = usize> + use<'t>
    where
        'a: 't,
    {
        let (check, first_of_the_pool) = (self.pair_check(own, other, unshared), self.first_of_the_pool(own));
        let party_numbers: &'t [Symbol] = &self.pool.party_numbers;
        own.requirements().iter().enumerate().filter_map(move |(place, requirement)| {
            let check = PairCheck { party_numbers: (place >= first_of_the_pool).then_some(party_numbers), ..check };
            (!requirement.holds_for_each_player(&check)).then_some(place)
        })
    }

    /// Where the pool's requirements start among a ticket's.
    fn first_of_the_pool(&self, ticket: &CompiledTicket) -> usize {
        ticket.requirements().items.len().saturating_sub(self.pool.settings.requirements.len())
    }

    #[inline(never)]
    fn pair_check<'t>(
        &self,
        own: &'t CompiledTicket,
        other: &'t CompiledTicket,
        unshared: &'t [Symbol],
    ) -> PairCheck<'t> {
        let wait = self.widening_wait(own, other.submitted_at);
        PairCheck { own, other, player: None, party_numbers: None, wait, unshared }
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

    /// The loosest that one of the pool's limits can be for this ticket, until its next widening.
    pub fn loosest(&self, limit: &Widening, ticket: &CompiledTicket) -> f64 {
        match self.pool.settings.relax_by {
            RelaxBy::Own => limit.at(self.wait(ticket)),
            RelaxBy::Oldest => limit.widest_from(self.wait(ticket)),
        }
    }

    /// The regions in which a ticket could play in some company. `None` if it plays anywhere.
    pub fn open_regions<'t>(
        &self,
        ticket: &'t CompiledTicket,
    ) -> Option<impl Iterator<Item = &'t Reach> + use<'a, 't>> {
        let reach = ticket.reach()?;
        let (context, limit_ms) = (*self, self.loosest(&self.pool.settings.max_latency_ms, ticket));
        Some(
            reach
                .iter()
                .filter(move |reach| reach.worst_ms <= limit_ms && !context.avoids_region(ticket, reach.region)),
        )
    }

    /// A bit for each of a ticket's open regions, which others may share. All are set if it plays anywhere.
    #[inline]
    pub fn region_bits(&self, ticket: &CompiledTicket) -> u32 {
        self.open_regions(ticket).map_or(u32::MAX, |open| open.fold(0, |bits, reach| bits | reach.region.bit()))
    }

    /// A ticket's worst latency to a region: 0 if it plays anywhere, and infinite if it cannot play there.
    #[inline]
    pub fn latency_ms(&self, ticket: &CompiledTicket, region: Symbol) -> f64 {
        if self.avoids_region(ticket, region) {
            return f64::INFINITY;
        }
        let Some(reach) = ticket.reach() else { return 0.0 };
        reach.iter().find(|reach| reach.region == region).map_or(f64::INFINITY, |reach| reach.worst_ms)
    }

    /// The sum of a ticket's players' latencies to a region that suits it.
    pub fn total_latency_ms(&self, ticket: &CompiledTicket, region: Symbol) -> f64 {
        let mut reach = ticket.reach().into_iter().flatten();
        reach.find(|reach| reach.region == region).map_or(0.0, |reach| reach.total_ms)
    }

    /// Whether a ticket is staying out of a region, after a release.
    fn avoids_region(&self, ticket: &CompiledTicket, region: Symbol) -> bool {
        ticket.avoided_regions().iter().any(|(avoided, until)| *avoided == region && self.now < *until)
    }
}

fn share_a_player(a: &CompiledTicket, b: &CompiledTicket) -> bool {
    a.players.iter().any(|one| b.players.iter().any(|other| one.id == other.id))
}
