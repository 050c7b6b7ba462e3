//! Telling a pool's rules of events, and reading what they remember. See [`crate::lifecycle::matches::events`].

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use prost::Message;

use crate::lifecycle::lists;
use crate::lifecycle::matches::events::{EventOutcome, memory_key};
use crate::model::{OnRulesError, limits};
use crate::rules::{Memory, RunningRules};
use crate::state::{Key, Record, Store, StoreError, Stored, Version};
use crate::wire::internal::{EventRecord, MemoryRecord};
use crate::wire::v1;

/// Some events of one pool, read together with the memory that they may change.
pub struct EventBatch {
    pool: String,
    events: Vec<(Key, EventRecord)>,
    memory: Memory,
    outcome: EventOutcome,
    /// For how many more players the pool's memory has room.
    room: usize,
}

impl EventBatch {
    pub async fn read(store: &dyn Store, pool: &str, records: Vec<(Key, Record)>) -> Result<Self, StoreError> {
        let read: Vec<_> = records.iter().map(|(key, record)| (key.clone(), Some(record.version))).collect();
        let events: Vec<_> = records
            .into_iter()
            .map(|(key, record)| (key, EventRecord::from_record(&record).unwrap_or_default()))
            .collect();
        let tickets = events
            .iter()
            .flat_map(|(_, event)| &event.tickets)
            .filter_map(|record| v1::Ticket::decode(record.ticket.clone()).ok());
        let owners: BTreeSet<_> = tickets.flat_map(|ticket| owners_in(&ticket).collect::<Vec<_>>()).collect();
        let (memory, versions) = read_memory(store, pool, owners).await?;
        let remembered = store.length(&lists::memory(pool)).await?;
        let outcome = EventOutcome { read: [read, versions].concat(), ..EventOutcome::default() };
        Ok(Self {
            pool: pool.to_owned(),
            events,
            memory,
            outcome,
            room: limits::MEMORY_PLAYERS.saturating_sub(remembered),
        })
    }

    /// The outcome if the rules cannot be started.
    pub fn unheard(&self) -> EventOutcome {
        let failed = self.events.iter().map(|(key, _)| key.clone()).collect();
        EventOutcome { read: self.outcome.read.clone(), failed, ..EventOutcome::default() }
    }

    /// Tells the rules of the events, until `time_limit` has passed.
    pub fn hear(mut self, rules: &mut dyn RunningRules, on_error: OnRulesError, time_limit: Duration) -> EventOutcome {
        let (started, known): (_, HashSet<_>) = (Instant::now(), self.memory.values.keys().cloned().collect());
        for (key, event) in self.events {
            let is_heard = rules.tell(&event, &mut self.memory).is_ok();
            let keys = if is_heard || on_error == OnRulesError::Baseline {
                &mut self.outcome.heard
            } else {
                &mut self.outcome.failed
            };
            keys.push(key);
            if started.elapsed() >= time_limit {
                break;
            }
        }
        for owner in self.memory.changed {
            if !known.contains(&owner) && owner != Memory::POOL {
                let Some(room) = self.room.checked_sub(1) else {
                    let most = limits::MEMORY_PLAYERS;
                    rules
                        .journal()
                        .fail(&format!("the pool remembers {most} players, and a note for one more was dropped"));
                    continue;
                };
                self.room = room;
            }
            let values = self.memory.values.remove(&owner).unwrap_or_default();
            self.outcome
                .memory
                .push((memory_key(&self.pool, &owner), MemoryRecord { pool: self.pool.clone(), values }));
        }
        self.outcome
    }
}

/// What is remembered of some players and of the pool, and the records' versions. One that cannot be read counts as empty.
pub async fn read_memory(
    store: &dyn Store,
    pool: &str,
    mut owners: BTreeSet<String>,
) -> Result<(Memory, Vec<(Key, Option<Version>)>), StoreError> {
    owners.insert(Memory::POOL.to_owned());
    let keys: Vec<_> = owners.iter().map(|owner| memory_key(pool, owner)).collect();
    let (mut memory, mut versions) = (Memory::default(), Vec::new());
    for ((owner, record), key) in owners.into_iter().zip(store.get(&keys).await?).zip(keys) {
        if record.as_ref().is_none_or(|record| !record.is_unreadable()) {
            versions.push((key, record.as_ref().map(|record| record.version)));
        }
        memory.values.extend(record.as_ref().and_then(MemoryRecord::from_record).map(|record| (owner, record.values)));
    }
    Ok((memory, versions))
}

/// The ids under which a ticket's players are remembered.
pub fn owners_in(ticket: &v1::Ticket) -> impl Iterator<Item = String> {
    let lone = ticket.players.is_empty().then_some(&ticket.id);
    ticket.players.iter().map(|player| &player.id).chain(lone).cloned()
}
