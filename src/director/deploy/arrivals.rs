//! Each pool's latest arrivals, as the feed brings them from all directors. Replays and shadow versions draw on them.

use std::collections::BTreeMap;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use prost::Message;

use crate::lifecycle::lists;
use crate::model::{Text, limits};
use crate::offline::Arrival;
use crate::state::{Key, Record};
use crate::wire::internal::TicketRecord;

/// The tickets that may wait for a shadow version to take them, and their size.
const MOST_UNTAKEN: usize = 20_000;
const MOST_UNTAKEN_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Arrivals(Mutex<Pools>);

#[derive(Default)]
struct Pools {
    by_name: HashMap<Text, Recent>,
    bytes: usize,
    taps: HashMap<Text, Tap>,
}

/// Encoded ticket records, by arrival.
type Recent = BTreeMap<u64, Bytes>;

/// The arrivals since it was last emptied.
#[derive(Default)]
pub struct Tap {
    records: Vec<Bytes>,
    bytes: usize,
    pub missed: u64,
}

impl Arrivals {
    /// Takes in any change to a ticket. Only the first that shows it waiting counts.
    pub fn note(&self, record: &Record) {
        let Some((pool, arrival)) =
            record.listing.as_ref().and_then(|listing| Some((lists::waiting_pool(&listing.list)?, listing.order)))
        else {
            return;
        };
        let Pools { by_name, bytes, taps } = &mut *self.0.lock();
        let is_stale =
            |recent: &Recent| recent.len() >= limits::REPLAYED_TICKETS && recent.keys().next() > Some(&arrival);
        if by_name.get(pool).is_some_and(|recent| recent.contains_key(&arrival) || is_stale(recent)) {
            return;
        }
        // The record may be a slice of a far larger message.
        let (recent, value) = (by_name.entry(pool.into()).or_default(), Bytes::copy_from_slice(&record.value));
        if let Some(tap) = taps.get_mut(pool) {
            tap.add(&value);
        }
        *bytes += value.len();
        recent.insert(arrival, value);
        if recent.len() > limits::REPLAYED_TICKETS {
            *bytes -= recent.pop_first().map_or(0, |(_, oldest)| oldest.len());
        }
        if *bytes > limits::REPLAYED_BYTES || by_name.len() > limits::POOLS {
            // The quieter half of the pools goes at once, so that this is rare.
            let mut latest: Vec<_> = by_name.values().map(|recent| recent.keys().next_back().copied()).collect();
            latest.sort_unstable();
            by_name.retain(|_, recent| recent.keys().next_back().copied() > latest[(latest.len() - 1) / 2]);
            *bytes = by_name.values().flat_map(Recent::values).map(Bytes::len).sum();
        }
    }

    /// The latest, together with some tickets that still wait and may have come before those. Oldest first.
    pub fn recent_with(&self, pool: &str, waiting: Vec<(Key, Record)>) -> Vec<Arrival> {
        let mut records = self.0.lock().by_name.get(pool).cloned().unwrap_or_default();
        for (_, record) in waiting {
            records.entry(record.listing.map_or(0, |listing| listing.order)).or_insert(record.value);
        }
        records.into_values().filter_map(decode).collect()
    }

    /// From now on, keeps every arrival of just these pools until it is taken.
    pub fn tap_only(&self, pools: &[Text]) {
        let taps = &mut self.0.lock().taps;
        taps.retain(|pool, _| pools.contains(pool));
        for pool in pools {
            taps.entry(pool.clone()).or_default();
        }
    }

    /// Empties a pool's tap, and gives the recent arrivals that it goes on from.
    pub fn restart_tap(&self, pool: &str) -> Vec<Arrival> {
        let mut pools = self.0.lock();
        pools.taps.insert(pool.into(), Tap::default());
        let records = pools.recent(pool);
        drop(pools);
        records.into_iter().filter_map(decode).collect()
    }

    pub fn take(&self, pool: &str) -> Tap {
        self.0.lock().taps.get_mut(pool).map(std::mem::take).unwrap_or_default()
    }
}

impl Pools {
    fn recent(&self, pool: &str) -> Vec<Bytes> {
        self.by_name.get(pool).into_iter().flat_map(Recent::values).cloned().collect()
    }
}

impl Tap {
    pub fn into_arrivals(self) -> impl Iterator<Item = Arrival> {
        self.records.into_iter().filter_map(decode)
    }

    fn add(&mut self, record: &Bytes) {
        if self.records.len() < MOST_UNTAKEN && self.bytes < MOST_UNTAKEN_BYTES {
            self.bytes += record.len();
            self.records.push(record.clone());
        } else {
            self.missed += 1;
        }
    }
}

fn decode(record: Bytes) -> Option<Arrival> {
    Arrival::of(TicketRecord::decode(record).ok()?)
}
