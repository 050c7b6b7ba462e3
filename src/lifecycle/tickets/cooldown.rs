//! The time for which a player who failed a ready check may not queue in its pool.

use std::time::Duration;

use crate::lifecycle::transaction::scoped_id;
use crate::lifecycle::{Halt, Refusal, Transaction};
use crate::model::Time;
use crate::state::{Key, Kind};
use crate::wire::internal::{CooldownRecord, MatchRecord};

pub fn start(txn: &mut Transaction, failed: &MatchRecord, players: &[String]) {
    if failed.decline_cooldown_micros > 0 {
        let cooldown = CooldownRecord { until: txn.now.0 + failed.decline_cooldown_micros };
        for player in players {
            txn.put(&scoped_id(failed.pool(), player), &cooldown);
        }
    }
}

pub fn key(pool: &str, player: &str) -> Key {
    Kind::Cooldown.key(scoped_id(pool, player))
}

/// Refuses a player who lately failed a ready check in a pool.
pub(super) fn check(txn: &mut Transaction, pool: &str, player: &str) -> Result<(), Halt> {
    let cooldown = txn.find::<CooldownRecord>(&scoped_id(pool, player))?;
    let left = cooldown.map_or(Duration::ZERO, |cooldown| Time(cooldown.until).since(txn.now));
    if left.is_zero() {
        return Ok(());
    }
    let seconds = left.as_secs_f64().ceil();
    let problem = format!(
        "the player {player:?} declined a match or let it lapse, and has a cooldown of {seconds} s in this pool"
    );
    Err(Refusal::WrongState(problem).into())
}
