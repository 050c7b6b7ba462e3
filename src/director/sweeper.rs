//! Acts on deadlines as they come: expiries, ready checks, lapsed claims, dead nodes, and the end of retention.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

use super::Director;
use crate::config::Mode;
use crate::lifecycle;
use crate::model::Time;

const RECORDS_A_SWEEP: usize = 1_024;
/// Deadlines that are close together are swept in one commit, at the cost of being this late.
const GRAIN: Duration = Duration::from_millis(10);
/// The longest sleep, after which a director checks whether sweeping has fallen to it.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

/// Wakes the sweeper for a deadline that is earlier than any it knows.
#[derive(Default)]
pub struct Alarm {
    set_for: AtomicU64,
    bell: Notify,
}

impl Alarm {
    pub fn note(&self, due: Time) {
        if due.0 < self.set_for.load(Ordering::SeqCst) {
            self.ring();
        }
    }

    pub fn ring(&self) {
        self.bell.notify_one();
    }
}

impl Director {
    pub(super) async fn sweep(self: Arc<Self>) {
        loop {
            let latest = self.store.now() + LONGEST_SLEEP;
            self.alarm.set_for.store(latest.0, Ordering::SeqCst);
            let wake = if self.is_the_sweeper() {
                self.sweep_what_is_due().await.map_or(latest, |next| next.min(latest))
            } else {
                latest
            };
            self.alarm.set_for.store(wake.0, Ordering::SeqCst);
            tokio::time::sleep(GRAIN).await;
            tokio::time::timeout(wake.since(self.store.now()), self.alarm.bell.notified()).await.ok();
        }
    }

    /// Two sweepers would only waste work, so it is enough that the first director by id usually knows it is.
    fn is_the_sweeper(&self) -> bool {
        self.mirror
            .read()
            .cluster
            .alive_except(Mode::Matchmaker, self.store.now())
            .next()
            .is_none_or(|first| *first == self.node)
    }

    /// Returns the next deadline.
    async fn sweep_what_is_due(&self) -> Option<Time> {
        let mut most = 16;
        loop {
            let mut soonest = self.store.soonest(most).await.ok()?;
            let later = soonest.split_off(soonest.partition_point(|(due, _)| *due <= self.store.now()));
            let results = self.run_each(&soonest, |txn, (_, key)| lifecycle::sweep(txn, key)).await;
            if results.iter().any(Result::is_err) {
                self.sweep_removals().await;
                return None;
            }
            if soonest.len() < most {
                return later.first().map(|(due, _)| *due);
            }
            most = RECORDS_A_SWEEP;
        }
    }

    /// A store that is full refuses writes and takes removals, which are how it gets room again.
    async fn sweep_removals(&self) {
        let soonest = self.store.soonest(16 * RECORDS_A_SWEEP).await.unwrap_or_default();
        self.run_each(&soonest, |txn, (_, key)| {
            // What has ended is in no list, and all that can fall due on it is its removal.
            let ended = txn.raw(key)?.is_some_and(|record| record.listing.is_none());
            ended.then(|| lifecycle::sweep(txn, key)).transpose()
        })
        .await;
    }
}
