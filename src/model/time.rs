//! Points in time. Nothing here reads a clock.

use std::ops::Add;
use std::time::Duration;

use super::invalid::check_not_negative;
use super::{Invalid, limits};

/// Microseconds since the Unix epoch, or since the start of a virtual clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1e6).round() as u64)
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The time since `earlier`, or zero if it is not earlier.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// So much earlier, or the start of the clock.
    pub fn before(self, span: Duration) -> Time {
        Time::default() + self.since(Time::default()).saturating_sub(span)
    }

    /// This time, unless another node has just stamped a later one. Nodes' clocks differ by up to a round trip to Redis.
    pub fn not_before(self, stamped: Time) -> Time {
        stamped.clamp(self, self + Duration::from_secs(1))
    }

    /// Reads a stored time, in which zero means none.
    pub fn stored(micros: u64) -> Option<Self> {
        (micros != 0).then_some(Self(micros))
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add(u64::try_from(span.as_micros()).unwrap_or(u64::MAX)))
    }
}

/// Reads a span of time from outside. It is rounded to whole microseconds, so that a wake-up at
/// `start + span` finds that exactly `span` has passed.
pub fn seconds(path: &str, seconds: f64) -> Result<Duration, Invalid> {
    check_not_negative(path, seconds)?;
    if seconds > limits::SECONDS {
        return Err(Invalid::new(path, format_args!("is {seconds}; the limit is {} seconds", limits::SECONDS)));
    }
    Ok(Duration::from_micros((seconds * 1e6).round() as u64))
}

/// An exponential backoff.
pub fn doubled(first: Duration, doublings: u32, longest: Duration) -> Duration {
    longest.min(first.saturating_mul(2_u32.saturating_pow(doublings)))
}
