//! Who plays on which team.

use super::{Attributes, Text};

/// A match's teams. `T` names a ticket.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lineup<T> {
    /// Empty in a pool without teams.
    pub teams: Vec<Team<T>>,
    /// What a rules module attached to the match.
    pub attributes: Attributes,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Team<T> {
    pub name: Text,
    pub seats: Vec<Seat<T>>,
}

/// One player's place in a team.
#[derive(Debug, Clone, PartialEq)]
pub struct Seat<T> {
    pub ticket: T,
    /// An index into the ticket's players.
    pub player: usize,
    /// Empty for a seat that is open to anyone.
    pub role: Text,
}
