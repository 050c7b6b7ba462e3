//! A pool's totals, and its figures over the last day.
//!
//! Samples are kept in stretches of fixed length, whose keys follow from the time. So a new sample rewrites little, a
//! reader needs no list, and each stretch goes when it falls due.

use std::time::Duration;

use crate::lifecycle::transaction::scoped_id;
use crate::lifecycle::{Filed, Halt, Transaction, lists};
use crate::model::{Time, limits};
use crate::state::{Key, Kind, Listing};
use crate::wire::internal::{SamplesRecord, TallyRecord};
use crate::wire::{time_from_wire, v1};

const DAY: Duration = Duration::from_hours(24);

/// How finely samples are kept, and for how long.
pub struct Resolution {
    letter: char,
    pub period: Duration,
    stretch: Duration,
    pub lifetime: Duration,
}

pub const FINE: Resolution = Resolution {
    letter: 'f',
    period: Duration::from_secs(5),
    stretch: Duration::from_mins(2),
    lifetime: Duration::from_hours(1),
};
pub const COARSE: Resolution =
    Resolution { letter: 'c', period: Duration::from_mins(1), stretch: Duration::from_mins(30), lifetime: DAY };

impl Filed for SamplesRecord {
    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.kept_until))
    }
}

impl Filed for TallyRecord {
    fn listing(&self) -> Option<Listing> {
        Some(Listing { list: lists::TALLIES.into(), order: 0 })
    }

    fn due(&self, _: Duration) -> Option<Time> {
        Some(Time(self.kept_until))
    }
}

impl TallyRecord {
    /// A pool that is still there has its tally renewed, by adding nothing to it.
    pub fn is_half_spent(&self, now: Time) -> bool {
        Time(self.kept_until).since(now) < DAY / 2
    }
}

fn count(span: Duration, time: Time) -> u64 {
    time.0 / span.as_micros() as u64
}

impl Resolution {
    /// The keys of the stretches that hold a pool's samples between two times, oldest first.
    pub fn keys(&self, pool: &str, from: Time, until: Time) -> impl Iterator<Item = Key> {
        let from = from.max(until.before(self.lifetime));
        (count(self.stretch, from)..=count(self.stretch, until)).map(move |number| self.key(pool, number))
    }

    fn key(&self, pool: &str, number: u64) -> Key {
        Kind::Samples.key(scoped_id(pool, &format!("{}{number}", self.letter)))
    }
}

/// Adds a sample at each resolution that has none for its period yet.
pub fn add_sample(txn: &mut Transaction, pool: &str, sample: &v1::Sample) -> Result<(), Halt> {
    let time_of = |sample: &v1::Sample| time_from_wire(sample.time.unwrap_or_default());
    let time = time_of(sample);
    txn.want([FINE, COARSE].map(|resolution| resolution.key(pool, count(resolution.stretch, time))))?;
    for resolution in [FINE, COARSE] {
        let number = count(resolution.stretch, time);
        let key = resolution.key(pool, number);
        let mut samples = txn.find::<SamplesRecord>(&key.id)?.unwrap_or_default().samples;
        if samples.last().is_none_or(|last| count(resolution.period, time_of(last)) < count(resolution.period, time)) {
            samples.push(*sample);
            let end = Time((number + 1) * resolution.stretch.as_micros() as u64);
            txn.put(&key.id, &SamplesRecord { samples, kept_until: (end + resolution.lifetime).0 });
        }
    }
    Ok(())
}

/// Callers choose the names of pools that are not listed, so a new tally for one needs room.
pub fn add_to_tally(txn: &mut Transaction, pool: &str, more: v1::PoolStats) -> Result<(), Halt> {
    let earlier = txn.find::<TallyRecord>(pool)?.and_then(|tally| tally.totals);
    let totals = earlier.unwrap_or_default().plus(more.totals());
    if totals != v1::PoolStats::default() {
        if earlier.is_none() && txn.raw(&Kind::Pool.key(pool))?.is_none() {
            txn.need_room(lists::TALLIES.into(), limits::POOLS);
        }
        txn.put(pool, &TallyRecord { totals: Some(totals), kept_until: (txn.now + DAY).0 });
    }
    Ok(())
}
