//! The order of candidates.

use std::cmp::Ordering;

use crate::engine::compiled::CompiledTicket;

/// The higher rating is the greater, and then the earlier arrival.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rank {
    /// Never NaN.
    pub rating: f64,
    /// The arrival's complement, so that here too the greater is the better.
    pub earliness: u64,
}

impl Rank {
    pub const LOWEST: Self = Self { rating: f64::NEG_INFINITY, earliness: 0 };
    pub const HIGHEST: Self = Self { rating: f64::INFINITY, earliness: u64::MAX };

    pub fn new(rating: f64, arrival: u64) -> Self {
        Self { rating, earliness: !arrival }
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
        self.rating.partial_cmp(&other.rating).unwrap_or(Ordering::Equal).then(self.earliness.cmp(&other.earliness))
    }
}

impl PartialOrd for Rank {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
