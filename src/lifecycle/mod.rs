//! Every transition of a ticket, match, backfill or pool.
//!
//! A transition is a pure function of the records that it reads, its arguments and the time. It
//! yields a batch that applies only if those records are unchanged. [`execute`] is the thin shell
//! that fetches what a transition asks for, commits its batch, and runs it again after a conflict.

pub mod backfills;
pub mod changes;
pub mod conformity;
pub mod delivery;
mod directory;
pub mod events;
mod execute;
pub mod file_entries;
pub mod forming;
pub mod games;
pub mod history;
pub mod matches;
pub mod nodes;
pub mod pools;
pub mod ratings;
pub mod ready_checks;
mod records;
mod refusal;
pub mod results;
pub mod submission;
pub mod tickets;
mod transaction;
mod versions;
mod workspace;

pub use self::directory::{Directory, Pool, PoolRules, QueueId};
pub use self::execute::{execute, execute_one};
pub use self::records::{Stored, lists};
pub use self::refusal::Refusal;
pub use self::transaction::{Halt, Transaction};
use crate::state::{Key, Kind};

/// Does what has fallen due on a record: an expiry, a deadline, or the end of its retention.
pub fn sweep(txn: &mut Transaction, key: &Key) -> Result<(), Halt> {
    if txn.raw(key)?.and_then(|record| record.due).is_none_or(|due| due > txn.now) {
        return Ok(());
    }
    match key.kind {
        Kind::Ticket => tickets::sweep(txn, &key.id)?,
        Kind::Match => matches::sweep(txn, &key.id)?,
        _ => txn.put_raw(key.clone(), None),
    }
    Ok(())
}

/// The id of a record about one player of a pool or a ladder. The length keeps any two names apart.
fn scoped_id(scope: &str, player: &str) -> String {
    format!("{}:{scope}{player}", scope.len())
}

/// A fresh random id. Its 24 digits are the most that a [`crate::model::Text`] holds without allocating.
pub fn random_id() -> String {
    format!("{:024x}", fastrand::u128(..) >> 32)
}
