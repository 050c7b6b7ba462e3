//! Pools: their settings and rules, their history, and the nodes that run them.

pub mod changes;
mod directory;
mod edits;
pub mod file_entries;
pub mod history;
pub mod nodes;
mod queue_id;
mod rollback;
mod versions;

pub use self::directory::{Directory, Pool, PoolRules, without_rules};
pub(super) use self::edits::exists;
pub use self::edits::{
    Rules, Written, delete, promote, put_match_size, put_rules, put_settings, put_shadow, read, shadow,
};
pub use self::queue_id::QueueId;
pub use self::rollback::{plan_rollback, roll_back, withdraw};
