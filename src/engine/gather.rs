//! How long arrivals gather before a round.

use std::time::Duration;

use crate::model::{PoolSettings, Strategy, Time};

/// The arrival rate is an average that forgets over about this many seconds.
const MEMORY_SECONDS: f64 = 20.0;
/// At one arrival a second, a pool of pairs gathers this long. See [`Gather::span`].
const SCALE_SECONDS: f64 = 1.0;
const MAX_SECONDS: f64 = 3.0;

#[derive(Debug, Default)]
pub struct Gather {
    /// Arrivals a second, as of `latest`.
    rate: f64,
    latest: Time,
    /// When the next round is due, if anything has changed since the last.
    pub due: Option<Time>,
}

impl Gather {
    /// Counts a ticket toward the rate. One that returns to the queue was counted before.
    pub fn note_arrival(&mut self, submitted_at: Time) {
        if submitted_at > self.latest {
            self.rate *= (-submitted_at.since(self.latest).as_secs_f64() / MEMORY_SECONDS).exp();
            self.latest = submitted_at;
        }
        if submitted_at == self.latest {
            self.rate += 1.0 / MEMORY_SECONDS;
        }
    }

    /// Calls for a round, unless one is due sooner.
    pub fn note_change(&mut self, pool: &PoolSettings, now: Time) {
        let due = now + pool.gather.unwrap_or_else(|| self.span(pool));
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Gaps in a match shrink in proportion to the tickets gathered, `rate * span`. For a given mean
    /// wait over busy and quiet hours, the mean gap is then least when the span goes as `1 / sqrt(rate)`.
    fn span(&self, pool: &PoolSettings) -> Duration {
        let seconds = (SCALE_SECONDS * (pool.seats.max as f64 / 2.0 / self.rate).sqrt()).min(MAX_SECONDS);
        // Look-ahead has a hold of its own. And nobody should wait for an arrival that is unlikely to come.
        if pool.strategy == Strategy::LookAhead || self.rate * seconds < 1.0 {
            return Duration::ZERO;
        }
        Duration::from_secs_f64(seconds)
    }
}
