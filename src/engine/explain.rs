//! Why a ticket has no match.

use smallvec::SmallVec;

use super::group::Group;
use super::search::Outcome;
use super::{Engine, Handle};
use crate::engine::compiled::CompiledTicket;
use crate::engine::compiled::MatchContext;
use crate::engine::compiled::Symbol;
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
        let context = self.queue.context(&self.pool, now, self.seats);
        let others = self.queue.available().filter(|other| *other != ticket);
        let mut candidates: Vec<_> = others.map(|other| (other, obstacles(context, ticket, other))).collect();
        if let Some(runner) = &mut self.runner {
            for (other, obstacles) in candidates.iter_mut().filter(|(_, obstacles)| obstacles.is_empty()) {
                let mut allowed = vec![*other];
                if runner.retain_mutual(ticket, &mut allowed).is_ok() && allowed.is_empty() {
                    obstacles.push(Obstacle::Rules);
                }
            }
        }

        let compatible = candidates.iter().filter(|(_, obstacles)| obstacles.is_empty()).map(|(other, _)| *other);
        let company: Vec<_> = compatible.chain([ticket]).map(|handle| context.ticket(handle)).collect();
        let players = || company.iter().flat_map(|member| &member.players);
        let waited = company.iter().any(|member| context.wait(member) >= self.pool.settings.fill_wait);
        let seats = if waited { self.seats.min } else { self.seats.max };
        let unfilled = self.pool.quota.unfilled(players().map(|player| &player.roles));
        let short_roles = self
            .pool
            .roles
            .iter()
            .cloned()
            .zip(unfilled.kept(self.pool.roles.len()).iter().map(|seats| usize::from(*seats)));
        Diagnosis {
            missing_players: seats.saturating_sub(players().count()),
            short_roles: short_roles.filter(|(_, short)| *short > 0).collect(),
            next_widening: self.queue.alarm(ticket),
            has_a_match: matches!(self.searcher(now).attempt(ticket).outcome, Outcome::Found(_)),
            candidates,
        }
    }
}

fn obstacles(context: MatchContext, ticket: Handle, candidate: Handle) -> Obstacles {
    let (own, other) = (context.ticket(ticket), context.ticket(candidate));
    let mut found = Obstacles::new();
    found.extend(failed_requirements(&context, own, other).map(Obstacle::Requirement));
    found.extend(failed_requirements(&context, other, own).map(Obstacle::TheirRequirement));
    for (own, other) in [(own, other), (other, own)] {
        let forbidding = own.affinities().filter(|affinity| affinity.forbids(other.attributes()));
        found.extend(forbidding.map(|affinity| Obstacle::HardMargin(affinity.attribute)));
        found.extend(context.is_too_strict(own, other).then_some(Obstacle::Strictness));
        found.extend(context.blocks(own, other).then_some(Obstacle::BlockList));
        let lopsided = context.pool.gap_is_pairwise && !context.close_in_skill(own, other);
        found.extend(lopsided.then_some(Obstacle::TeamSkillGap));
    }
    let (has_region, fits) = Group::probe(context, [ticket, candidate]);
    found.extend((!has_region).then_some(Obstacle::Region));
    found.extend((!fits).then_some(Obstacle::Seats));
    found
}

fn failed_requirements<'a>(
    context: &MatchContext,
    own: &'a CompiledTicket,
    other: &'a CompiledTicket,
) -> impl Iterator<Item = usize> + use<'a> {
    let trial = context.trial(own, other, &[]);
    own.requirements()
        .iter()
        .enumerate()
        .filter(move |(_, requirement)| !requirement.holds(&trial))
        .map(|(place, _)| place)
}
