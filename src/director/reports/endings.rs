//! Counting the tickets that end without a game, as the feed brings them from all nodes.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Meters;
use crate::director::leadership::Leadership;
use crate::lifecycle::pools::history;
use crate::lifecycle::{Records, Refusal};
use crate::model::Text;
use crate::wire::internal::TicketRecord;
use crate::wire::v1::{PoolStats, TicketState};

/// Endings are added to their pools' tallies at most this often.
const STORE_PERIOD: Duration = Duration::from_millis(250);

pub struct Endings {
    records: Records,
    leadership: Arc<Leadership>,
    meters: Arc<Meters>,
    /// By pool.
    unstored: Mutex<HashMap<Text, PoolStats>>,
    bell: Notify,
}

impl Endings {
    pub fn new(records: Records, leadership: Arc<Leadership>, meters: Arc<Meters>) -> Self {
        Self { records, leadership, meters, unstored: Mutex::default(), bell: Notify::new() }
    }

    fn add(&self, pool: &str, counts: PoolStats) {
        let mut unstored = self.unstored.lock();
        let sum = unstored.entry(pool.into()).or_default();
        *sum = sum.plus(counts);
        self.bell.notify_one();
    }

    pub fn note(&self, ticket: &TicketRecord) {
        let (state, counts) = match ticket.state() {
            TicketState::Expired => ("expired", PoolStats { expired_tickets: 1, ..PoolStats::default() }),
            TicketState::Cancelled => ("cancelled", PoolStats { cancelled_tickets: 1, ..PoolStats::default() }),
            TicketState::Declined => ("declined", PoolStats { declined_tickets: 1, ..PoolStats::default() }),
            _ => return,
        };
        // Every director sees every ending, and one counts them.
        if self.leadership.is_leader() {
            self.meters.count_ending(&ticket.pool, state);
            self.add(&ticket.pool, counts);
        }
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            self.bell.notified().await;
            let counts: Vec<_> = self.unstored.lock().drain().collect();
            let results =
                self.records.run_each(&counts, |txn, (pool, counts)| history::add_to_tally(txn, pool, *counts)).await;
            for ((pool, counts), _) in
                counts.into_iter().zip(results).filter(|(_, result)| result.as_ref().is_err_and(Refusal::is_transient))
            {
                self.add(&pool, counts);
            }
            tokio::time::sleep(STORE_PERIOD).await;
        }
    }
}
