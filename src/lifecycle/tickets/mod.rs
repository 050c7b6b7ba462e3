//! A ticket outside a match: its way in, its wait and its end.

pub mod conformity;
pub(super) mod cooldown;
mod status;
pub mod submission;
mod transitions;

pub use self::status::describe;
pub(super) use self::status::{describe_ready_check, status, wrong_state};
pub use self::transitions::{Reading, check_owner, find_own, id_chosen_by, of_player, read, set_preference};
pub(super) use self::transitions::{end, renew, sweep};
