//! A round's matches while their members are exchanged. Every match is valid at all times.

use super::space::{Point, Space, SpreadSums};
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::engine::group::{Group, Proposal};
use crate::engine::hooks::{HookResult, HookRunner};
use crate::engine::search::finish;

pub struct SwapSearch<'a> {
    pub context: MatchContext<'a>,
    pub space: Space,
    pub matches: Vec<ScoredMatch>,
    runner: Option<&'a mut HookRunner>,
    /// Pairs checked.
    pub steps: usize,
}

pub struct ScoredMatch {
    pub proposal: Proposal,
    /// One for each member.
    pub points: Vec<Point>,
    pub sums: SpreadSums,
    pub cost: f64,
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
    pub fn new(context: MatchContext<'a>, proposals: Vec<Proposal>, runner: Option<&'a mut HookRunner>) -> Self {
        let members = proposals.iter().flat_map(|proposal| &proposal.members);
        let space = Space::of(members.map(|member| context.ticket(*member)));
        let mut search = Self { context, space, matches: Vec::new(), runner, steps: 0 };
        search.matches = proposals.into_iter().map(|proposal| search.scored(proposal)).collect();
        search
    }

    /// `None` if the ticket clashes with two members or more.
    pub fn vacancy(&mut self, scored: usize, ticket: Handle) -> Option<Vacancy> {
        let (mut vacancy, ticket) = (Vacancy::Any, self.context.ticket(ticket));
        for (seat, member) in self.matches[scored].proposal.members.iter().enumerate() {
            self.steps += 1;
            if !self.context.compatible(ticket, self.context.ticket(*member))
                && std::mem::replace(&mut vacancy, Vacancy::Only(seat)) != Vacancy::Any
            {
                return None;
            }
        }
        Some(vacancy)
    }

    /// Whether a ticket has as many players as the member in a seat, and clashes with no other member.
    pub fn could_replace(&mut self, scored: usize, seat: usize, ticket: Handle) -> bool {
        let (members, ticket) = (&self.matches[scored].proposal.members, self.context.ticket(ticket));
        let mut others = members.iter().filter(|member| **member != members[seat]).inspect(|_| self.steps += 1);
        ticket.seats() == self.context.ticket(members[seat]).seats()
            && others.all(|member| self.context.compatible(ticket, self.context.ticket(*member)))
    }

    /// The match with another ticket in one seat, if that is a valid match.
    pub fn replaced(&mut self, scored: usize, seat: usize, ticket: Handle) -> Option<ScoredMatch> {
        let mut members = self.matches[scored].proposal.members.clone();
        members[seat] = ticket;
        self.form(&members, &[ticket])
    }

    /// A match of these members, if they are a valid match. The rules are asked about the pairs that hold a newcomer.
    pub fn form(&mut self, members: &[Handle], newcomers: &[Handle]) -> Option<ScoredMatch> {
        let mut group = Group::new(self.context);
        self.steps += members.len() * members.len() / 2;
        if !members.iter().all(|member| group.try_add(*member)) {
            return None;
        }
        if let Some(runner) = &mut self.runner {
            for &newcomer in newcomers {
                let mut others: Vec<_> = members.iter().copied().filter(|member| *member != newcomer).collect();
                runner.retain_mutual(newcomer, &mut others).ok()?;
                if others.len() + 1 < members.len() || runner.is_quarantined(newcomer) {
                    return None;
                }
            }
        }
        match finish(&self.context, &group, self.runner.as_deref_mut(), false) {
            Ok(HookResult::Answer(Some(proposal))) => Some(self.scored(proposal)),
            _ => None,
        }
    }

    fn scored(&self, proposal: Proposal) -> ScoredMatch {
        let points: Vec<_> =
            proposal.members.iter().map(|member| self.space.point(self.context.ticket(*member))).collect();
        let sums = self.space.sums(points.iter());
        ScoredMatch { cost: self.space.cost(&sums), proposal, points, sums }
    }
}
