//! What the hooks take and give, besides tickets.

use crate::{Attributes, Player, Ticket};

/// The pool that a module was started for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pool {
    /// The pool's name.
    pub name: String,
    /// The size of its matches.
    pub seats: Seats,
    /// Empty in a pool without teams.
    pub teams: Vec<TeamShape>,
}

/// One of a pool's teams.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TeamShape {
    /// The team's name.
    pub name: String,
    /// The team's size.
    pub seats: Seats,
    /// Seats kept for each role.
    pub roles: Vec<(String, u32)>,
}

/// How many players, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Seats {
    /// The fewest.
    pub min: u32,
    /// The most.
    pub max: u32,
}

/// A ticket that is compatible with the anchor.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'t> {
    /// The ticket.
    pub ticket: &'t Ticket,
    /// Its priority, plus the anchor's weighted affinity scores.
    pub rating: f64,
}

/// A match's teams, and what it tells the game.
#[derive(Debug, Clone, Default)]
pub struct Lineup<'t> {
    /// One for each of the pool's teams, in order. In a pool without teams, any number.
    pub teams: Vec<Team<'t>>,
    /// Passed on in the match: a map to play, say.
    pub attributes: Attributes,
}

/// One team of a match.
#[derive(Debug, Clone, Default)]
pub struct Team<'t> {
    /// In a pool with teams, the server keeps its own names.
    pub name: String,
    /// A party's players must all be on one team.
    pub seats: Vec<Seat<'t>>,
}

/// One player's place in a team.
#[derive(Debug, Clone)]
pub struct Seat<'t> {
    /// The player's ticket.
    pub ticket: &'t Ticket,
    /// An index into the ticket's players.
    pub index: usize,
    /// Empty for none.
    pub role: String,
}

/// One player of a look-ahead window.
#[derive(Debug, Clone, Copy)]
pub struct Contender<'t> {
    /// The player's ticket.
    pub ticket: &'t Ticket,
    /// The player's real skill.
    pub skill: f64,
    /// How often the ticket was passed over.
    pub skips: u32,
    /// How long the ticket has waited.
    pub wait_seconds: f64,
}

/// The state of a queue at the start of a round.
#[derive(Debug, Clone, Copy, Default)]
pub struct Queue {
    /// Waiting tickets.
    pub tickets: u32,
    /// Waiting players.
    pub players: u32,
    /// The longest wait so far.
    pub longest_wait_seconds: f64,
    /// The mean wait so far.
    pub mean_wait_seconds: f64,
    /// The pool's own match size.
    pub seats: Seats,
}

impl Seats {
    /// Just this many.
    pub fn exactly(count: u32) -> Self {
        Self { min: count, max: count }
    }
}

impl<'t> Team<'t> {
    /// Seats all of a ticket's players, with no roles.
    pub fn add(&mut self, ticket: &'t Ticket) {
        self.seats.extend((0..ticket.players.len()).map(|index| Seat { ticket, index, role: String::new() }));
    }
}

impl<'t> Seat<'t> {
    /// The player in this seat.
    pub fn player(&self) -> &'t Player {
        &self.ticket.players[self.index]
    }
}
