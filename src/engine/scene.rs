//! A pool at one moment, and whether two of its tickets may play together.

use std::time::Duration;

use super::Handle;
use super::plan::Plan;
use super::profile::{Profile, blocks};
use super::symbol::Symbol;
use super::test::Trial;
use crate::model::{AvoidScope, RelaxBy, Seats, Time};

/// What stands still during a search.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub plan: &'a Plan,
    pub profiles: &'a [Profile],
    pub now: Time,
    /// The pool's match size, or what the `sizing` hook made of it.
    pub seats: Seats,
}

impl<'a> Scene<'a> {
    #[inline]
    pub fn profile(&self, handle: Handle) -> &'a Profile {
        &self.profiles[handle as usize]
    }

    #[inline]
    pub fn wait(&self, ticket: &Profile) -> Duration {
        self.now.since(ticket.submitted_at)
    }

    /// The wait that widens `ticket`'s limits in company whose oldest came at `oldest`.
    #[inline]
    pub fn widening_wait(&self, ticket: &Profile, oldest: Time) -> Duration {
        match self.plan.settings.relax_by {
            RelaxBy::Own => self.wait(ticket),
            RelaxBy::Oldest => self.now.since(oldest.min(ticket.submitted_at)),
        }
    }

    /// Whether two tickets may be in one match, as far as the two alone decide it.
    #[inline]
    pub fn compatible(&self, a: &Profile, b: &Profile) -> bool {
        self.accepts(a, b) && self.accepts(b, a) && !share_a_player(a, b)
    }

    #[inline]
    fn accepts(&self, own: &Profile, other: &Profile) -> bool {
        self.meets_requirements(own, other, &[])
            && !(own.has_hard_liking && own.likings().any(|liking| liking.forbids(other.facts())))
            && (own.extras.is_none() || !self.blocks(own, other) && !self.is_too_strict(own, other))
            && (!self.plan.gap_is_pairwise || self.close_in_skill(own, other))
    }

    #[inline(always)]
    pub fn meets_requirements(&self, own: &Profile, other: &Profile, unshared: &[Symbol]) -> bool {
        let wait = || self.widening_wait(own, other.submitted_at);
        own.tests().all_hold(other.facts(), wait, || self.trial(own, other, unshared))
    }

    #[inline(never)]
    pub fn trial<'t>(&self, own: &'t Profile, other: &'t Profile, unshared: &'t [Symbol]) -> Trial<'t> {
        let wait = self.widening_wait(own, other.submitted_at);
        Trial { own: own.facts(), other: other.facts(), wait, unshared }
    }

    pub fn blocks(&self, own: &Profile, other: &Profile) -> bool {
        self.plan.settings.avoid_scope == AvoidScope::Match && blocks(own.avoid(None), &other.people)
    }

    pub fn is_too_strict(&self, own: &Profile, other: &Profile) -> bool {
        self.strict_skill(own).is_some_and(|skill| self.outclasses(skill, other))
    }

    /// With `relaxBy: oldest`, an older third player may widen the limit, so only a pair is judged here.
    pub fn close_in_skill(&self, own: &Profile, other: &Profile) -> bool {
        let settings = &self.plan.settings;
        let judged_later = settings.relax_by == RelaxBy::Oldest && self.seats.max > 2;
        let limit = settings.max_team_skill_gap.at(self.widening_wait(own, other.submitted_at));
        let in_game = own.backfill().is_some() || other.backfill().is_some();
        in_game || judged_later || (own.lowest_skill() - other.lowest_skill()).abs() <= limit
    }

    /// The highest skill among a ticket's strict players, while their patience lasts.
    pub fn strict_skill(&self, ticket: &Profile) -> Option<f64> {
        let skill = ticket.extras.as_ref()?.strict_skill?;
        self.plan.settings.strict_patience.is_none_or(|patience| self.wait(ticket) < patience).then_some(skill)
    }

    /// Whether a strict player of this skill is too far above someone in `other`.
    pub fn outclasses(&self, skill: f64, other: &Profile) -> bool {
        skill - other.lowest_skill() > self.plan.settings.strict_disparity
    }

    /// Whether a ticket is staying out of a region, after a release.
    pub fn shuns(&self, ticket: &Profile, region: Symbol) -> bool {
        ticket.shunned().iter().any(|(shunned, until)| *shunned == region && self.now < *until)
    }
}

fn share_a_player(a: &Profile, b: &Profile) -> bool {
    a.people.iter().any(|one| b.people.iter().any(|other| one.id == other.id))
}
