//! A round's matches while their members are exchanged. Every match is valid at all times.

use super::space::{Point, Space, SpreadSums};
use crate::engine::Handle;
use crate::engine::budget::Budget;
use crate::engine::compiled::MatchContext;
use crate::engine::proposal::Proposal;
use crate::engine::search::Search;
use crate::engine::search::builder::MatchBuilder;

pub struct SwapSearch<'a> {
    pub context: MatchContext<'a>,
    pub space: Space,
    pub matches: Vec<ScoredMatch>,
    pub search: Search<'a>,
    /// For the step in progress.
    pub budget: Budget,
}

pub struct ScoredMatch {
    pub proposal: Proposal,
    /// One for each member.
    pub points: Vec<Point>,
    pub sums: SpreadSums,
    pub cost: f64,
    /// Its teams are valid, and may not be the best.
    is_exchanged: bool,
}

/// Whose place a ticket could take in a match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vacancy {
    Any,
    /// That of the one member whom it clashes with.
    Only(usize),
}

impl Vacancy {
    pub fn includes(self, seat: usize) -> bool {
        self == Vacancy::Any || self == Vacancy::Only(seat)
    }
}

impl<'a> SwapSearch<'a> {
    pub fn new(mut search: Search<'a>, proposals: Vec<Proposal>) -> Self {
        search.is_probe = true;
        let context = search.context;
        let members = proposals.iter().flat_map(|proposal| &proposal.members);
        let space = Space::of(members.map(|member| context.ticket(*member)));
        let mut swaps = Self { context, space, matches: Vec::new(), search, budget: Budget::default() };
        swaps.matches = proposals.into_iter().map(|proposal| swaps.scored(proposal)).collect();
        swaps
    }

    /// The matches, each with its best teams.
    pub fn into_proposals(self, budget: &mut Budget) -> impl Iterator<Item = Proposal> {
        self.matches.into_iter().map(
            move |ScoredMatch { proposal, is_exchanged, .. }| {
                if is_exchanged { self.search.perfect(proposal, budget) } else { proposal }
            },
        )
    }

    /// `None` if the ticket clashes with two members or more.
    pub fn vacancy(&mut self, index: usize, ticket: Handle) -> Option<Vacancy> {
        let (mut vacancy, ticket) = (Vacancy::Any, self.context.ticket(ticket));
        for (seat, member) in self.matches[index].proposal.members.iter().enumerate() {
            self.budget.charge(1);
            if !self.context.compatible(ticket, self.context.ticket(*member))
                && std::mem::replace(&mut vacancy, Vacancy::Only(seat)) != Vacancy::Any
            {
                return None;
            }
        }
        Some(vacancy)
    }

    /// Whether a ticket has as many players as the member in a seat, and clashes with no other member.
    pub fn could_replace(&mut self, index: usize, seat: usize, ticket: Handle) -> bool {
        let (members, ticket) = (&self.matches[index].proposal.members, self.context.ticket(ticket));
        let mut others = members.iter().filter(|member| **member != members[seat]).inspect(|_| self.budget.charge(1));
        ticket.seats() == self.context.ticket(members[seat]).seats()
            && others.all(|member| self.context.compatible(ticket, self.context.ticket(*member)))
    }

    /// The match with another ticket in one seat, if that is a valid match.
    pub fn replaced(&mut self, index: usize, seat: usize, ticket: Handle) -> Option<ScoredMatch> {
        let mut members = self.matches[index].proposal.members.clone();
        members[seat] = ticket;
        self.form(&members, &[ticket])
    }

    /// A match of these members, if they are a valid match. The rules are asked about the pairs that hold a newcomer.
    pub fn form(&mut self, members: &[Handle], newcomers: &[Handle]) -> Option<ScoredMatch> {
        let mut budget = self.search.budget();
        let formed = self.valid_match(members, newcomers, &mut budget);
        self.budget.charge(budget.spent());
        Some(ScoredMatch { is_exchanged: true, ..self.scored(formed?) })
    }

    fn valid_match(&mut self, members: &[Handle], newcomers: &[Handle], budget: &mut Budget) -> Option<Proposal> {
        let mut builder = MatchBuilder::of(self.context, self.search.queue.constraints(), members, budget)?;
        if let Some(runner) = &mut self.search.runner {
            for &newcomer in newcomers {
                let mut others: Vec<_> = members.iter().copied().filter(|member| *member != newcomer).collect();
                runner.retain_mutual(newcomer, &mut others).ok()?;
                if others.len() + 1 < members.len() || runner.is_quarantined(newcomer) {
                    return None;
                }
            }
        }
        let proposal = builder.finish(self.search.goal(), budget)?;
        self.search.approve(proposal, budget).ok()?
    }

    fn scored(&self, proposal: Proposal) -> ScoredMatch {
        let points: Vec<_> =
            proposal.members.iter().map(|member| self.space.point(self.context.ticket(*member))).collect();
        let sums = self.space.sums(points.iter());
        ScoredMatch {
            cost: self.space.cost(&sums) + self.unplaced_cost(&proposal),
            proposal,
            points,
            sums,
            is_exchanged: false,
        }
    }

    /// What the affinities for texts and latencies, which have no place in the space, fall short by.
    fn unplaced_cost(&self, proposal: &Proposal) -> f64 {
        let mut cost = 0.0;
        for &member in &proposal.members {
            let own = self.context.ticket(member);
            for affinity in own.affinities().filter(|affinity| !affinity.is_of_a_number) {
                for other in proposal.members.iter().filter(|other| **other != member) {
                    let shortfall = 1.0 - affinity.score(own, self.context.ticket(*other)).unwrap_or(0.0);
                    cost += affinity.weight * shortfall * shortfall / 2.0;
                }
            }
        }
        cost
    }
}
