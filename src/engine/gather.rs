//! How long arrivals gather before a round.

use std::time::Duration;

use crate::model::{PoolSettings, Strategy, Time};

/// The time between arrivals is averaged over about this many. It then follows a surge within moments.
const MEMORY_ARRIVALS: u32 = 32;
/// A longer lull says no more than this one does, and would take long to forget.
const LONGEST_LULL_SECONDS: f64 = 30.0;
/// At one arrival a second, a pool of pairs gathers this long. See [`Gather::span`].
const SCALE_SECONDS: f64 = 1.0;
const MAX_SECONDS: f64 = 3.0;

#[derive(Debug, Default)]
pub struct Gather {
    /// The mean time between arrivals, in seconds, and how many such times it rests on.
    interval: f64,
    samples: u32,
    latest: Option<Time>,
    /// When the next round is due, if anything has changed since the last.
    pub due: Option<Time>,
}

impl Gather {
    pub fn is_new(&self) -> bool {
        self.latest.is_none()
    }

    /// Counts a ticket toward the rate. One that returns to the queue was counted before.
    pub fn note_arrival(&mut self, submitted_at: Time) {
        if let Some(latest) = self.latest.filter(|latest| *latest <= submitted_at) {
            self.samples = MEMORY_ARRIVALS.min(self.samples + 1);
            let interval = submitted_at.since(latest).as_secs_f64().min(LONGEST_LULL_SECONDS);
            self.interval += (interval - self.interval) / f64::from(self.samples);
        }
        self.latest = self.latest.max(Some(submitted_at));
    }

    /// Calls for a round, unless one is due sooner.
    pub fn note_change(&mut self, pool: &PoolSettings, at: Time) {
        let due = at + pool.gather.unwrap_or_else(|| self.span(pool));
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Gaps in a match shrink in proportion to the tickets gathered, `rate * span`. For a given mean
    /// wait over busy and quiet hours, the mean gap is then least when the span goes as `1 / sqrt(rate)`.
    fn span(&self, pool: &PoolSettings) -> Duration {
        let seconds = (SCALE_SECONDS * (pool.seats.max as f64 / 2.0 * self.interval).sqrt()).min(MAX_SECONDS);
        // Look-ahead has a hold of its own. And nobody should wait for an arrival that is unlikely to come.
        if pool.strategy == Strategy::LookAhead || seconds < self.interval {
            return Duration::ZERO;
        }
        Duration::from_secs_f64(seconds)
    }
}
