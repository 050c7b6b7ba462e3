//! Runs transitions against a store.

use std::time::Duration;

use super::transaction::Known;
use super::{Halt, Refusal, Transaction, lists};
use crate::model::{Time, limits};
use crate::state::{Batch, Outcome, Store, Version};

/// Every player of the largest match may answer its ready check at once, and one gets through an attempt.
const MAX_ATTEMPTS: usize = 2 * limits::MATCH_PLAYERS;
/// Conflicts are rare and clear at once, so the first few retries do not wait.
const EAGER_ATTEMPTS: usize = 4;
const MAX_BACKOFF: Duration = Duration::from_millis(10);

/// Runs one transition.
pub async fn execute_one<T>(
    store: &dyn Store,
    retain: Duration,
    transition: impl Fn(&mut Transaction) -> Result<T, Halt>,
) -> Result<T, Refusal> {
    execute(store, retain, &[()], |txn, ()| transition(txn)).await.pop().unwrap_or(Err(Refusal::Contended))
}

/// Runs a transition for each command, in order, and commits them together. Each sees the writes of
/// those before it, and each succeeds or fails by itself. `retain` is how long what ends stays readable.
pub async fn execute<C, T>(
    store: &dyn Store,
    retain: Duration,
    commands: &[C],
    transition: impl Fn(&mut Transaction, &C) -> Result<T, Halt>,
) -> Vec<Result<T, Refusal>> {
    let mut results: Vec<_> = commands.iter().map(|_| Err(Refusal::Contended)).collect();
    let mut open: Vec<usize> = (0..commands.len()).collect();
    for attempt in 0..MAX_ATTEMPTS {
        if open.is_empty() {
            break;
        }
        if attempt >= EAGER_ATTEMPTS {
            tokio::time::sleep(MAX_BACKOFF.mul_f32(fastrand::f32())).await;
        }
        let run = |txn: &mut Transaction, index: usize| transition(txn, &commands[index]);
        if let Err(refusal) = attempt_once(store, retain, &mut open, &mut results, run).await {
            open.drain(..).for_each(|index| results[index] = Err(refusal.clone()));
        }
    }
    results
}

/// Leaves in `open` the commands that met a conflict.
async fn attempt_once<T>(
    store: &dyn Store,
    retain: Duration,
    open: &mut Vec<usize>,
    results: &mut [Result<T, Refusal>],
    transition: impl Fn(&mut Transaction, usize) -> Result<T, Halt>,
) -> Result<(), Refusal> {
    let (mut fetched, mut fetches) = (Known::default(), 0);
    let drafts = loop {
        match draft(store.now(), retain, &fetched, open, &transition) {
            Ok(drafts) => break drafts,
            Err(missing) => {
                let records = store.get(&missing).await?;
                fetched.extend(missing.into_iter().zip(records));
                fetches += 1;
            }
        }
    };

    let (mut batches, mut awaiting) = (Vec::new(), Vec::new());
    for (index, Draft { result, batch, speculative }) in open.iter().copied().zip(drafts) {
        // An answer that rests on one read of committed records was true at that moment. Any other is checked.
        if batch.changes.is_empty() && !speculative && (fetches <= 1 || batch.expected.len() <= 1) {
            results[index] = result;
        } else {
            awaiting.push((index, result, batch.room_in.clone()));
            batches.push(batch);
        }
    }
    *open = awaiting.iter().map(|(index, ..)| *index).collect();
    let outcomes = if batches.is_empty() { Vec::new() } else { store.commit(batches).await? };
    open.clear();
    for ((index, result, room_in), outcome) in awaiting.into_iter().zip(outcomes) {
        match (outcome, room_in) {
            (Outcome::Applied, _) => results[index] = result,
            (Outcome::Full, Some((list, limit))) => results[index] = Err(no_room(&list, limit)),
            (Outcome::Conflict | Outcome::Full, _) => open.push(index),
        }
    }
    Ok(())
}

struct Draft<T> {
    result: Result<T, Refusal>,
    batch: Batch,
    speculative: bool,
}

/// Runs the transitions on the records at hand, or returns the keys that they still need.
fn draft<T>(
    now: Time,
    retain: Duration,
    fetched: &Known,
    commands: &[usize],
    transition: impl Fn(&mut Transaction, usize) -> Result<T, Halt>,
) -> Result<Vec<Draft<T>>, Vec<crate::state::Key>> {
    let (mut pending, mut missing, mut drafts) = (Known::default(), Vec::new(), Vec::new());
    pending.reserve(if commands.len() > 1 { fetched.len() } else { 0 });
    let mut places = foldhash::HashMap::default();
    for (place, &index) in commands.iter().enumerate() {
        let batch = Batch { version: Version::random(), expected: Vec::new(), room_in: None, changes: Vec::new() };
        let mut txn = Transaction {
            now,
            retain,
            fetched,
            pending: &pending,
            missing: &mut missing,
            batch,
            places,
            speculative: false,
        };
        let result = transition(&mut txn, index);
        let Transaction { mut batch, speculative, places: used, .. } = txn;
        places = used;
        places.clear();
        let result = match result {
            Ok(value) => Ok(value),
            Err(Halt::NeedsRecords) => continue,
            Err(Halt::Refused(refusal)) => {
                (batch.changes, batch.room_in) = (Vec::new(), None);
                Err(refusal)
            }
        };
        // Once a record is missing, all will be run again, and the rest need only say what else to fetch.
        if place + 1 < commands.len() && missing.is_empty() {
            pending.extend(batch.changes.iter().map(|change| (change.key.clone(), change.record.clone())));
        }
        drafts.push(Draft { result, batch, speculative });
    }
    if commands.len() > 1 {
        let mut seen = foldhash::HashSet::default();
        missing.retain(|key| seen.insert(key.clone()));
    }
    if missing.is_empty() { Ok(drafts) } else { Err(missing) }
}

fn no_room(list: &str, limit: usize) -> Refusal {
    Refusal::Full(match lists::waiting_pool(list) {
        Some(pool) => format!("the pool {pool:?} is full; its limit is {limit} waiting tickets"),
        None if list == lists::POOLS => format!("there are too many pools; the limit is {}", limits::POOLS),
        None => format!("there are too many {list}; the limit is {limit}"),
    })
}
