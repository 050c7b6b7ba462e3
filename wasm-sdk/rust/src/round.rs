//! The waiting tickets, as the hooks of a round see them.

use std::collections::{BTreeSet, HashSet};

use crate::{Seats, Ticket};

/// All that waits.
#[derive(Debug, Clone, Default)]
pub struct Round<'t> {
    /// Longest-waiting first.
    pub tickets: Vec<&'t Ticket>,
    /// How many players a match has.
    pub seats: Seats,
    /// Matches of this round's earlier answers that the pool's settings forbid, each as its tickets' ids.
    pub refused: HashSet<BTreeSet<&'t str>>,
}

impl Round<'_> {
    /// Whether a match of just these tickets is among the refused.
    pub fn has_refused(&self, tickets: &[&Ticket]) -> bool {
        self.refused.contains(&tickets.iter().map(|ticket| ticket.id.as_str()).collect::<BTreeSet<_>>())
    }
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

/// A ticket that is compatible with the anchor.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'t> {
    /// The ticket.
    pub ticket: &'t Ticket,
    /// Its priority, plus the anchor's weighted affinity scores.
    pub rating: f64,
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
