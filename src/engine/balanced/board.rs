//! A round's matches while their members are exchanged. Every match on the board is valid at all times.

use super::space::{Cloud, Point, Space};
use crate::engine::Handle;
use crate::engine::group::{Group, Proposal};
use crate::engine::referee::{Referee, Ruling};
use crate::engine::scene::Scene;
use crate::engine::search::finish;

pub struct Board<'a> {
    pub scene: Scene<'a>,
    pub space: Space,
    pub lobbies: Vec<Lobby>,
    referee: Option<&'a mut Referee>,
    /// Pairs checked.
    pub steps: usize,
}

pub struct Lobby {
    pub proposal: Proposal,
    /// One for each member.
    pub points: Vec<Point>,
    pub cloud: Cloud,
    pub cost: f64,
}

/// Whose place a ticket could take in a lobby.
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

impl<'a> Board<'a> {
    pub fn new(scene: Scene<'a>, proposals: Vec<Proposal>, referee: Option<&'a mut Referee>) -> Self {
        let members = proposals.iter().flat_map(|proposal| &proposal.members);
        let space = Space::of(members.map(|member| scene.profile(*member)));
        let mut board = Self { scene, space, lobbies: Vec::new(), referee, steps: 0 };
        board.lobbies = proposals.into_iter().map(|proposal| board.lobby(proposal)).collect();
        board
    }

    /// `None` if the ticket clashes with two members or more.
    pub fn vacancy(&mut self, lobby: usize, ticket: Handle) -> Option<Vacancy> {
        let (mut vacancy, ticket) = (Vacancy::Any, self.scene.profile(ticket));
        for (seat, member) in self.lobbies[lobby].proposal.members.iter().enumerate() {
            self.steps += 1;
            if !self.scene.compatible(ticket, self.scene.profile(*member))
                && std::mem::replace(&mut vacancy, Vacancy::Only(seat)) != Vacancy::Any
            {
                return None;
            }
        }
        Some(vacancy)
    }

    /// Whether a ticket has as many players as the member in a seat, and clashes with no other member.
    pub fn could_replace(&mut self, lobby: usize, seat: usize, ticket: Handle) -> bool {
        let (members, ticket) = (&self.lobbies[lobby].proposal.members, self.scene.profile(ticket));
        let mut others = members.iter().filter(|member| **member != members[seat]).inspect(|_| self.steps += 1);
        ticket.seats() == self.scene.profile(members[seat]).seats()
            && others.all(|member| self.scene.compatible(ticket, self.scene.profile(*member)))
    }

    /// The lobby with another ticket in one seat, if that is a valid match.
    pub fn replaced(&mut self, lobby: usize, seat: usize, ticket: Handle) -> Option<Lobby> {
        let mut members = self.lobbies[lobby].proposal.members.clone();
        members[seat] = ticket;
        self.form(&members, &[ticket])
    }

    /// A lobby of these members, if they are a valid match. The rules are asked about the pairs that hold a newcomer.
    pub fn form(&mut self, members: &[Handle], newcomers: &[Handle]) -> Option<Lobby> {
        let mut group = Group::new(self.scene);
        self.steps += members.len() * members.len() / 2;
        if !members.iter().all(|member| group.try_add(*member)) {
            return None;
        }
        if let Some(referee) = &mut self.referee {
            for &newcomer in newcomers {
                let mut others: Vec<_> = members.iter().copied().filter(|member| *member != newcomer).collect();
                referee.retain_mutual(newcomer, &mut others).ok()?;
                if others.len() + 1 < members.len() || referee.withholds(newcomer) {
                    return None;
                }
            }
        }
        match finish(&self.scene, &group, self.referee.as_deref_mut(), false) {
            Ok(Ruling::Answer(Some(proposal))) => Some(self.lobby(proposal)),
            _ => None,
        }
    }

    fn lobby(&self, proposal: Proposal) -> Lobby {
        let points: Vec<_> =
            proposal.members.iter().map(|member| self.space.point(self.scene.profile(*member))).collect();
        let cloud = self.space.cloud(points.iter());
        Lobby { cost: self.space.cost(&cloud), proposal, points, cloud }
    }
}
