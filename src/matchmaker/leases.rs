//! Spreading queues over matchmakers.

use std::collections::{BTreeMap, BTreeSet};

use crate::lifecycle::QueueId;
use crate::lifecycle::pools::nodes::Cluster;
use crate::model::Text;

/// The queues whose leases `node` should take.
///
/// Every node works out the same plan from the same records, and carries out its own part. A queue
/// stays where it is unless its holder is gone, or has two more than some other node.
pub fn to_take(node: &str, alive: &[&Text], queues: &BTreeSet<QueueId>, cluster: &Cluster) -> Vec<QueueId> {
    let mut held: BTreeMap<&str, Vec<&QueueId>> = alive.iter().map(|node| (node.as_str(), Vec::new())).collect();
    let mut orphans = Vec::new();
    for queue in queues {
        let holder = cluster.leases.get(queue).and_then(|lease| held.get_mut(lease.node.as_str()));
        holder.unwrap_or(&mut orphans).push(queue);
    }
    let mut taken = Vec::new();
    loop {
        let Some((&idlest, least)) =
            held.iter().map(|(node, queues)| (node, queues.len())).min_by_key(|(_, count)| *count)
        else {
            return taken;
        };
        let busiest =
            || held.values_mut().max_by_key(|queues| queues.len()).filter(|queues| queues.len() > least + 1)?.pop();
        let Some(queue) = orphans.pop().or_else(busiest) else { return taken };
        held.entry(idlest).or_default().push(queue);
        taken.extend((idlest == node).then(|| queue.clone()));
    }
}
