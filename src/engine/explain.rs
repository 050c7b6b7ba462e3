//! Why a ticket has no match.

use smallvec::SmallVec;

use super::group::Group;
use super::profile::Profile;
use super::scene::Scene;
use super::search::Outcome;
use super::symbol::Symbol;
use super::{Engine, Handle};
use crate::model::{Text, Time};

/// One ticket, tried against all the others of its queue.
#[derive(Debug)]
pub struct Diagnosis {
    /// Each other ticket, and all that keeps it out of a match with this one.
    pub candidates: Vec<(Handle, Obstacles)>,
    /// How many players the smallest match needs beyond this ticket's and the compatible ones.
    pub missing_players: usize,
    /// How many more of those players each role needs.
    pub short_roles: Vec<(Text, usize)>,
    pub next_widening: Option<Time>,
    /// A round would find the ticket a match, unless an earlier anchor took its partners.
    pub has_a_match: bool,
}

pub type Obstacles = SmallVec<[Obstacle; 2]>;

/// A requirement is given by its place among its ticket's, which the pool's follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Requirement(usize),
    TheirRequirement(usize),
    HardMargin(Symbol),
    Strictness,
    Region,
    BlockList,
    TeamSkillGap,
    Seats,
    Rules,
}

impl Engine {
    /// Diagnoses a waiting ticket. It takes time in proportion to the queue, and proposes nothing.
    pub fn explain(&mut self, ticket: Handle, now: Time) -> Diagnosis {
        self.catch_up(now).ok();
        let scene = self.waiting.scene(&self.plan, now, self.seats);
        let others = self.waiting.available().filter(|other| *other != ticket);
        let mut candidates: Vec<_> = others.map(|other| (other, obstacles(scene, ticket, other))).collect();
        if let Some(referee) = &mut self.referee {
            for (other, obstacles) in candidates.iter_mut().filter(|(_, obstacles)| obstacles.is_empty()) {
                let mut allowed = vec![*other];
                if referee.retain_mutual(ticket, &mut allowed).is_ok() && allowed.is_empty() {
                    obstacles.push(Obstacle::Rules);
                }
            }
        }

        let compatible = candidates.iter().filter(|(_, obstacles)| obstacles.is_empty()).map(|(other, _)| *other);
        let company: Vec<_> = compatible.chain([ticket]).map(|handle| scene.profile(handle)).collect();
        let people = || company.iter().flat_map(|member| &member.people);
        let waited = company.iter().any(|member| scene.wait(member) >= self.plan.settings.fill_wait);
        let seats = if waited { self.seats.min } else { self.seats.max };
        let unfilled = self.plan.quota.unfilled(people());
        let short_roles = self
            .plan
            .roles
            .iter()
            .cloned()
            .zip(unfilled.kept(self.plan.roles.len()).iter().map(|seats| usize::from(*seats)));
        Diagnosis {
            missing_players: seats.saturating_sub(people().count()),
            short_roles: short_roles.filter(|(_, short)| *short > 0).collect(),
            next_widening: self.waiting.alarm(ticket),
            has_a_match: matches!(self.searcher(now).attempt(ticket).outcome, Outcome::Found(_)),
            candidates,
        }
    }
}

fn obstacles(scene: Scene, ticket: Handle, candidate: Handle) -> Obstacles {
    let (own, other) = (scene.profile(ticket), scene.profile(candidate));
    let mut found = Obstacles::new();
    found.extend(failed_requirements(&scene, own, other).map(Obstacle::Requirement));
    found.extend(failed_requirements(&scene, other, own).map(Obstacle::TheirRequirement));
    for (own, other) in [(own, other), (other, own)] {
        let forbidding = own.likings().filter(|liking| liking.forbids(other.facts()));
        found.extend(forbidding.map(|liking| Obstacle::HardMargin(liking.attribute)));
        found.extend(scene.is_too_strict(own, other).then_some(Obstacle::Strictness));
        found.extend(scene.blocks(own, other).then_some(Obstacle::BlockList));
        let lopsided = scene.plan.gap_is_pairwise && !scene.close_in_skill(own, other);
        found.extend(lopsided.then_some(Obstacle::TeamSkillGap));
    }
    let (has_region, fits) = Group::probe(scene, [ticket, candidate]);
    found.extend((!has_region).then_some(Obstacle::Region));
    found.extend((!fits).then_some(Obstacle::Seats));
    found
}

fn failed_requirements<'a>(
    scene: &Scene,
    own: &'a Profile,
    other: &'a Profile,
) -> impl Iterator<Item = usize> + use<'a> {
    let trial = scene.trial(own, other, &[]);
    own.tests().iter().enumerate().filter(move |(_, test)| !test.holds(&trial)).map(|(place, _)| place)
}
