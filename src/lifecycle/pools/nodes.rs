//! Which nodes are alive, and which holds each queue.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{QueueId, history};
use crate::config::Mode;
use crate::lifecycle::{Halt, Transaction};
use crate::model::{Choice, Text, Time};
use crate::state::{Kind, Record, Stored, Version};
use crate::wire::internal::{LeaseRecord, NodeRecord, ReportRecord};

/// The id of the lease that the leading director holds. No queue's has this form.
pub const LEADER_LEASE: &str = "leader";

/// A mirror of the store's node and lease records.
#[derive(Debug, Default)]
pub struct Cluster {
    nodes: BTreeMap<Text, NodeRecord>,
    pub leases: BTreeMap<QueueId, Lease>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub node: Text,
    pub version: Version,
}

impl Cluster {
    pub fn apply_node(&mut self, id: &str, record: Option<&Record>) {
        match record.and_then(NodeRecord::from_record) {
            Some(node) => self.nodes.insert(id.into(), node),
            None => self.nodes.remove(id),
        };
    }

    /// Returns the queue that the lease is for.
    pub fn apply_lease(&mut self, id: &str, record: Option<&Record>) -> Option<QueueId> {
        let queue = QueueId::from_record_id(id)?;
        match record.and_then(|stored| {
            Some(Lease { node: LeaseRecord::from_record(stored)?.node.into(), version: stored.version })
        }) {
            Some(lease) => self.leases.insert(queue.clone(), lease),
            None => self.leases.remove(&queue),
        };
        Some(queue)
    }

    /// The nodes that have been heard from lately, by id.
    pub fn alive(&self, now: Time) -> impl Iterator<Item = (&Text, &NodeRecord)> {
        self.nodes.iter().filter(move |(_, node)| now.0 < node.alive_until)
    }

    /// Those that have fallen silent, by id.
    pub fn lost(&self, now: Time) -> impl Iterator<Item = (&Text, &NodeRecord)> {
        self.nodes.iter().filter(move |(_, node)| node.alive_until <= now.0)
    }

    pub fn is_held(&self, queue: &QueueId, now: Time) -> bool {
        self.leases.get(queue).is_some_and(|lease| self.is_alive(&lease.node, now))
    }

    pub fn is_alive(&self, node: &str, now: Time) -> bool {
        self.nodes.get(node).is_some_and(|node| now.0 < node.alive_until)
    }

    /// The live nodes but for those in one mode, by id.
    pub fn alive_except(&self, mode: Mode, now: Time) -> impl Iterator<Item = &Text> {
        self.alive(now).filter(move |(_, node)| node.mode != mode.name()).map(|(id, _)| id)
    }
}

/// A node's record as it starts.
pub fn introduce(mode: Mode, address: String, now: Time) -> NodeRecord {
    NodeRecord {
        mode: mode.name().into(),
        version: env!("CARGO_PKG_VERSION").into(),
        address,
        started_at: now.0,
        ..NodeRecord::default()
    }
}

/// Says that a node will be alive for `lease` longer.
pub fn heartbeat(txn: &mut Transaction, id: &str, node: &NodeRecord, lease: Duration) -> Result<(), Halt> {
    txn.put(id, &NodeRecord { alive_until: (txn.now + lease).0, seen_at: txn.now.0, ..node.clone() });
    Ok(())
}

/// Says that a node has stopped, so that others need not wait to take its queues.
pub fn leave(txn: &mut Transaction, node: &str) -> Result<(), Halt> {
    txn.delete::<NodeRecord>(node);
    Ok(())
}

/// Takes a queue's lease, unless it has changed hands since it was `seen`. That fences off the last holder.
pub fn take_lease(txn: &mut Transaction, queue: &QueueId, seen: Option<Version>, node: &str) -> Result<(), Halt> {
    if lease_version(txn, queue)? == seen {
        txn.put(&queue.record_id(), &LeaseRecord { node: node.to_owned() });
    }
    Ok(())
}

/// Removes what is left of a queue that has fallen out of use, and adds its totals to its pool's.
pub fn retire(txn: &mut Transaction, queue: &QueueId, seen: Option<Version>) -> Result<(), Halt> {
    if lease_version(txn, queue)? == seen
        && let Some(stats) = txn.find::<ReportRecord>(&queue.record_id())?.and_then(|report| report.stats)
    {
        history::add_to_tally(txn, &queue.pool, stats)?;
    }
    forget(txn, queue, seen)
}

/// As [`retire`], for a pool whose totals the store has no room for.
pub fn forget(txn: &mut Transaction, queue: &QueueId, seen: Option<Version>) -> Result<(), Halt> {
    if lease_version(txn, queue)? == seen {
        txn.delete::<ReportRecord>(&queue.record_id());
        txn.delete::<LeaseRecord>(&queue.record_id());
    }
    Ok(())
}

/// Makes a director the leader, unless a live one is.
pub fn claim_leadership(txn: &mut Transaction, node: &str) -> Result<(), Halt> {
    if let Some(lease) = txn.find::<LeaseRecord>(LEADER_LEASE)?
        && txn.find::<NodeRecord>(&lease.node)?.is_some_and(|leader| txn.now.0 < leader.alive_until)
    {
        return Ok(());
    }
    txn.put(LEADER_LEASE, &LeaseRecord { node: node.to_owned() });
    Ok(())
}

fn lease_version(txn: &mut Transaction, queue: &QueueId) -> Result<Option<Version>, Halt> {
    Ok(txn.raw(&Kind::Lease.key(queue.record_id()))?.map(|lease| lease.version))
}
