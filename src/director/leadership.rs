//! Which director does the work that only one should: counting endings, sampling history, and running shadow versions.
//!
//! The leader holds a lease in the store. Every director follows that lease in the order of the feed, so for any one
//! change in the feed exactly one of them takes itself for the leader.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::mirror::Mirror;
use crate::lifecycle::Records;
use crate::lifecycle::pools::nodes::{self, LEADER_LEASE};
use crate::model::Text;
use crate::state::{Change, Stored};
use crate::wire::internal::LeaseRecord;

const REVIEW_PERIOD: Duration = Duration::from_millis(100);

pub struct Leadership {
    records: Records,
    mirror: Arc<Mirror>,
    node: Text,
    /// Empty if nobody holds the lease.
    leader: Mutex<Text>,
}

impl Leadership {
    pub fn new(records: Records, mirror: Arc<Mirror>, node: Text) -> Self {
        Self { records, mirror, node, leader: Mutex::default() }
    }

    pub fn is_leader(&self) -> bool {
        !self.records.store.is_shared() || *self.leader.lock() == self.node
    }

    pub fn is_live_leader(&self) -> bool {
        !self.records.store.is_shared() || self.is_leader() && self.has_live_leader()
    }

    /// For work that two may do at once and that must not stop, as it would while a full store refuses the lease.
    pub fn is_leader_or_has_none(&self) -> bool {
        self.is_leader() || !self.has_live_leader()
    }

    /// Takes in a change to any lease.
    pub fn note(&self, Change { key, record }: &Change) {
        if key.id == LEADER_LEASE {
            *self.leader.lock() = record.as_ref().and_then(LeaseRecord::from_record).unwrap_or_default().node.into();
        }
    }

    /// Before a snapshot, which may lack the lease.
    pub fn forget(&self) {
        self.leader.lock().clear();
    }

    /// Takes the lease if no live director has it.
    pub async fn claim(&self) {
        if !self.is_leader() && !self.has_live_leader() {
            self.records.run(|txn| nodes::claim_leadership(txn, &self.node)).await.ok();
        }
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REVIEW_PERIOD).await;
            self.claim().await;
        }
    }

    fn has_live_leader(&self) -> bool {
        let leader = self.leader.lock().clone();
        self.mirror.read().cluster.is_alive(&leader, self.records.now())
    }
}
