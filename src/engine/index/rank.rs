//! The order of candidates.

use std::cmp::Ordering;

use crate::engine::compiled::CompiledTicket;

/// The higher score is the greater, and then the earlier arrival.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rank {
    /// Never NaN.
    pub score: f64,
    /// The arrival's complement, so that here too the greater is the better.
    pub earliness: u64,
}

impl Rank {
    pub const LOWEST: Self = Self { score: f64::NEG_INFINITY, earliness: 0 };
    pub const HIGHEST: Self = Self { score: f64::INFINITY, earliness: u64::MAX };

    pub fn new(score: f64, arrival: u64) -> Self {
        Self { score, earliness: !arrival }
    }

    /// A ticket's place in the queue.
    pub fn in_queue(ticket: &CompiledTicket) -> Self {
        Self::new(ticket.priority, ticket.arrival)
    }
}

impl Eq for Rank {}

impl Ord for Rank {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.partial_cmp(&other.score).unwrap_or(Ordering::Equal).then(self.earliness.cmp(&other.earliness))
    }
}

impl PartialOrd for Rank {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
