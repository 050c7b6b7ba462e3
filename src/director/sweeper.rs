//! Acts on deadlines as they come: expiries, ready checks, lapsed claims, dead nodes, and the end of retention.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::Notify;

use super::leadership::Leadership;
use crate::lifecycle::{self, Halt, Records, Refusal, Transaction};
use crate::model::Time;
use crate::state::Key;

const RECORDS_PER_SWEEP: usize = 1_024;
/// Deadlines that are close together are swept in one commit, at the cost of being this late.
const GRAIN: Duration = Duration::from_millis(10);
/// The longest sleep, after which a director checks whether sweeping has fallen to it.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);
/// How often the records that could not be swept are tried again.
const STUCK_RETRY: Duration = Duration::from_secs(60);

/// Deadlines whose records cannot be read, or were changed by hand. They stay in the store, and are passed over.
#[derive(Default)]
struct Stuck(HashMap<(Time, Key), Time>);

impl Stuck {
    fn passes_over(&self, deadline: &(Time, Key), now: Time) -> bool {
        self.0.get(deadline).is_some_and(|retry| now < *retry)
    }

    /// Says whether the deadline is new here.
    fn pass_over(&mut self, deadline: &(Time, Key), now: Time) -> bool {
        self.0.insert(deadline.clone(), now + STUCK_RETRY).is_none()
    }

    fn note(&mut self, deadline: &(Time, Key), cause: &Refusal, now: Time) {
        if self.pass_over(deadline, now) {
            let (kind, id) = (deadline.1.kind, deadline.1.id.as_str());
            tracing::error!(?kind, id, %cause, "a deadline is passed over, and its record stays as it is");
        }
    }

    /// One that has not been noted again since its retry was due has been mended or removed.
    fn forget_mended(&mut self, now: Time) {
        self.0.retain(|_, retry| now < *retry + STUCK_RETRY);
    }
}

/// Says whether the deadline is still its record's. Mostly one that is not has just moved, and will not be seen again.
fn sweep_if_current(txn: &mut Transaction, (due, key): &(Time, Key)) -> Result<bool, Halt> {
    let is_current = txn.raw(key)?.is_some_and(|record| record.due == Some(*due));
    lifecycle::sweep(txn, key)?;
    Ok(is_current)
}

pub struct Sweeper {
    records: Records,
    leadership: Arc<Leadership>,
    /// When it means to wake.
    set_for: AtomicU64,
    bell: Notify,
}

impl Sweeper {
    pub fn new(records: Records, leadership: Arc<Leadership>) -> Self {
        Self { records, leadership, set_for: AtomicU64::new(0), bell: Notify::new() }
    }

    /// Wakes it for a deadline that is earlier than any it knows.
    pub fn expect(&self, due: Time) {
        if due.0 < self.set_for.load(Ordering::SeqCst) {
            self.bell.notify_one();
        }
    }

    pub async fn run(self: Arc<Self>) {
        let mut stuck = Stuck::default();
        loop {
            let latest = self.records.now() + LONGEST_SLEEP;
            self.set_for.store(latest.0, Ordering::SeqCst);
            let wake = if self.leadership.is_leader_or_has_none() {
                self.sweep_what_is_due(&mut stuck).await.map_or(latest, |next| next.min(latest))
            } else {
                latest
            };
            self.set_for.store(wake.0, Ordering::SeqCst);
            tokio::time::sleep(GRAIN).await;
            tokio::time::timeout(wake.since(self.records.now()), self.bell.notified()).await.ok();
        }
    }

    /// Returns the next deadline.
    async fn sweep_what_is_due(&self, stuck: &mut Stuck) -> Option<Time> {
        stuck.forget_mended(self.records.now());
        let mut most = 16;
        loop {
            let asked = most + stuck.0.len();
            let mut soonest = self.records.store.soonest(asked).await.ok()?;
            let now = self.records.now();
            let later = soonest.split_off(soonest.partition_point(|(due, _)| *due <= now));
            let has_more = soonest.len() == asked;
            soonest.retain(|deadline| !stuck.passes_over(deadline, now));
            let results = self.records.run_each(&soonest, sweep_if_current).await;
            let mut store_failed = false;
            for (deadline, result) in soonest.iter().zip(results) {
                match result {
                    Ok(true) => {}
                    Ok(false) => drop(stuck.pass_over(deadline, now)),
                    Err(refusal) if refusal.is_transient() => store_failed = true,
                    Err(cause) => stuck.note(deadline, &cause, now),
                }
            }
            if store_failed {
                return None;
            }
            if !has_more {
                return later.first().map(|(due, _)| *due);
            }
            most = RECORDS_PER_SWEEP;
        }
    }
}
