//! How long arrivals gather before they are matched.

use std::time::Duration;

use super::plan::Gathering;
use crate::model::Time;

/// The time between arrivals is averaged over about this many. It then follows a surge within moments.
const MEMORY_ARRIVALS: u32 = 32;
/// A longer lull says no more than this one does, and would take long to forget.
const LONGEST_LULL_SECONDS: f64 = 30.0;
/// At one arrival per second, a pool of pairs would gather this long. See [`Gather::adaptive_span`].
const SCALE_SECONDS: f64 = 5.0;
const MAX_SECONDS: f64 = 4.0;
/// Gathering is worth it for the first of these many matches' worth of arrivals, and for no more than the second.
const LEAST_MATCHES: f64 = 0.75;
const MOST_MATCHES: f64 = 64.0;
/// After this many usual intervals with no arrival, the traffic has most likely stopped.
const STOPPED_AFTER: f64 = 5.0;
/// Busy frontends submit in batches, and the pause between two is no lull.
const SHORTEST_LULL: Duration = Duration::from_millis(50);
/// A ticket that has gathered for this share of its time goes with a round, so that rounds are not one a ticket.
const NEARLY: f64 = 0.75;

#[derive(Debug)]
pub struct Gather {
    gathering: Gathering,
    match_size: usize,
    /// The mean time between arrivals, in seconds, and how many such times it rests on.
    interval: f64,
    samples: u32,
    latest: Option<Time>,
}

impl Gather {
    pub fn new(gathering: Gathering, match_size: usize) -> Self {
        Self { gathering, match_size, interval: 0.0, samples: 0, latest: None }
    }

    pub fn is_new(&self) -> bool {
        self.latest.is_none()
    }

    /// Counts a ticket toward the rate. One that returns to the queue was counted before.
    pub fn note_arrival(&mut self, submitted_at: Time) {
        if let Some(latest) = self.latest.filter(|latest| *latest <= submitted_at) {
            self.samples = MEMORY_ARRIVALS.min(self.samples + 1);
            let interval = ((submitted_at.0 - latest.0) as f64 / 1e6).min(LONGEST_LULL_SECONDS);
            self.interval += (interval - self.interval) / f64::from(self.samples);
        }
        self.latest = self.latest.max(Some(submitted_at));
    }

    /// How long a change gathers before its round.
    pub fn span(&self) -> Duration {
        match self.gathering {
            Gathering::Fixed(span) => span,
            Gathering::None => Duration::ZERO,
            Gathering::ByRound | Gathering::ByTicket => self.adaptive_span(),
        }
    }

    /// The longest that a change can gather.
    pub fn longest_span(&self) -> Duration {
        if let Gathering::Fixed(span) = self.gathering { span } else { Duration::from_secs_f64(MAX_SECONDS) }
    }

    /// When gathering ends early if no more tickets come. `None` if its time is fixed.
    pub fn lull(&self) -> Option<Time> {
        (!matches!(self.gathering, Gathering::Fixed(_))).then(|| self.stopped_at())
    }

    /// Tickets submitted after this are still gathering. `None` if none is.
    pub fn cutoff(&self, now: Time) -> Option<Time> {
        let applies = self.gathering == Gathering::ByTicket && now < self.stopped_at();
        let span = applies.then(|| self.span()).filter(|span| !span.is_zero())?;
        Some(Time(now.0.saturating_sub(span.mul_f64(NEARLY).as_micros() as u64)))
    }

    fn stopped_at(&self) -> Time {
        self.latest.unwrap_or_default() + Duration::from_secs_f64(STOPPED_AFTER * self.interval).max(SHORTEST_LULL)
    }

    /// Gaps in a match shrink in proportion to the tickets gathered, `rate * span`. For a given mean
    /// wait over busy and quiet hours, the mean gap is then least when the span goes as `1 / sqrt(rate)`.
    fn adaptive_span(&self) -> Duration {
        let per_match = self.match_size as f64 * self.interval;
        let ideal = (SCALE_SECONDS * (per_match / 2.0).sqrt()).min(MOST_MATCHES * per_match).min(MAX_SECONDS);
        // A few arrivals are weak evidence that more will come.
        let seconds = ideal * f64::from(self.samples) / f64::from(MEMORY_ARRIVALS);
        if seconds < LEAST_MATCHES * per_match {
            return Duration::ZERO;
        }
        Duration::from_micros((seconds * 1e6) as u64)
    }
}
