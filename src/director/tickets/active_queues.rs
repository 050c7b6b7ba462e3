//! The bound on how many queues are in use.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::director::mirror::Mirror;
use crate::lifecycle::{QueueId, Refusal};
use crate::model::{Time, limits};

/// A queue counts toward the limit for this long after its last arrival, and for as long as tickets wait in it.
const ACTIVE_FOR: Duration = Duration::from_secs(60);

/// The queues that this director has sent tickets to. Each costs a matchmaker an engine, so their number is bounded.
#[derive(Default)]
pub struct ActiveQueues(Mutex<(HashMap<QueueId, Time>, Time)>);

impl ActiveQueues {
    /// Counts a queue as active, or refuses if too many are.
    pub fn make_room(&self, queue: &QueueId, mirror: &Mirror, now: Time) -> Result<(), Refusal> {
        let (active, pruned_at) = &mut *self.0.lock();
        if active.len() >= limits::POOLS && !active.contains_key(queue) {
            let mirror = mirror.read();
            if now.since(*pruned_at) >= Duration::from_secs(1) {
                let has_tickets = |queue: &QueueId| {
                    mirror
                        .reports
                        .get(queue)
                        .and_then(|report| report.stats)
                        .is_some_and(|stats| stats.waiting_tickets > 0)
                };
                active.retain(|queue, used| now.since(*used) < ACTIVE_FOR || has_tickets(queue));
                *pruned_at = now;
            }
            // A flood of made-up names must not shut out the pools that the operator listed.
            let listed = queue.partition.is_empty() && mirror.directory.record(&queue.pool).is_some();
            if active.len() >= limits::POOLS && !listed {
                return Err(Refusal::Full(format!(
                    "too many pools and partitions are in use; the limit is {}",
                    limits::POOLS
                )));
            }
        }
        active.insert(queue.clone(), now);
        Ok(())
    }
}
