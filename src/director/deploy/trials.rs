//! Trying settings and rules on a pool's waiting tickets and recent arrivals, before they are put in force.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use prost_types::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Arrivals;
use crate::director::mirror::Mirror;
use crate::lifecycle::ratings::{self, rating_key};
use crate::lifecycle::{QueueId, Records, Refusal, lists};
use crate::model::{Entry, Invalid, PoolSettings, limits};
use crate::offline::{Arrival, MOST_QUEUES_WITH_RULES, OfflinePool, Replay};
use crate::pool::owners_in;
use crate::rules::{Host, LoadedRules, RulesError, off_the_runtime};
use crate::settings::settings_from_wire;
use crate::state::{Change, Key, Kind, StoreError, Stored};
use crate::wire::internal::TicketRecord;
use crate::wire::{stored_entry, v1};

/// The longest-waiting tickets are enough to show a module that is broken, and keep the trial short.
const TRIED_TICKETS: usize = 500;
const PAGE: usize = 250;
const MAX_PAGES: usize = 1_000;
/// A replay ends after this long, with the arrivals that it has got through.
const REPLAY_TIME: Duration = Duration::from_secs(3);

pub struct Trials {
    records: Records,
    mirror: Arc<Mirror>,
    host: Arc<Host>,
    arrivals: Arc<Arrivals>,
    /// For explanations and replays that callers ask for. Each takes a thread, and may start a module.
    turns: Arc<Semaphore>,
}

/// What some settings and rules make of a pool's tickets.
pub struct Tried {
    pub pool: OfflinePool,
    /// Of the waiting tickets.
    pub matches: Vec<v1::Match>,
    failure: Option<String>,
    /// Of the recent arrivals, if there were any.
    pub replay: Option<v1::Rehearsal>,
}

/// A copy of a pool's tickets, on which several versions can be tried.
#[derive(Default)]
pub struct Sample {
    pub waiting: Vec<Entry>,
    arrivals: Vec<Arrival>,
    /// Those under which the arrivals came.
    settings: Option<Arc<PoolSettings>>,
}

impl Trials {
    pub fn new(records: Records, mirror: Arc<Mirror>, host: Arc<Host>, arrivals: Arc<Arrivals>) -> Self {
        Self { records, mirror, host, arrivals, turns: Arc::new(Semaphore::new(limits::EXPLANATIONS)) }
    }

    pub fn take_turn(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let busy = |_| Refusal::Full(format!("too many explanations at once; the limit is {}", limits::EXPLANATIONS));
        Arc::clone(&self.turns).try_acquire_owned().map_err(busy)
    }

    pub async fn compile(&self, bytes: &Bytes, params: Option<&Value>, label: &str) -> Result<LoadedRules, RulesError> {
        let (host, bytes) = (Arc::clone(&self.host), bytes.clone());
        let mut rules = LoadedRules::new(off_the_runtime(move || host.compile(&bytes)).await?, params);
        label.clone_into(&mut rules.version.label);
        Ok(rules)
    }

    pub async fn load(&self, version: &v1::RulesVersion) -> Result<LoadedRules, RulesError> {
        self.host.load(&*self.records.store, version).await
    }

    pub async fn rules_in_force(&self, pool: &str) -> Result<Option<LoadedRules>, RulesError> {
        let Some(current) = self.mirror.pool(pool).ok().and_then(|pool| pool.rules.clone()) else { return Ok(None) };
        self.load(&current.version).await.map(Some)
    }

    pub fn is_in_force(&self, pool: &str, rules: &LoadedRules) -> bool {
        let current = self.mirror.pool(pool).ok().and_then(|pool| pool.rules.clone());
        current.is_some_and(|current| current.version.version == rules.version.version)
    }

    /// Starts some rules under some settings, which they may refuse.
    pub async fn start(
        &self,
        name: &str,
        stated: &v1::PoolSettings,
        rules: Option<LoadedRules>,
    ) -> Result<OfflinePool, RulesError> {
        let settings = Arc::new(settings_from_wire(stated).map_err(|invalid| RulesError::Host(invalid.to_string()))?);
        let (name, stated, now) = (name.to_owned(), stated.clone(), self.records.now());
        off_the_runtime(move || OfflinePool::new(&name, &stated, &settings, rules, now)).await
    }

    pub async fn start_current(&self, name: &str, stated: &v1::PoolSettings) -> Result<OfflinePool, RulesError> {
        self.start(name, stated, self.rules_in_force(name).await?).await
    }

    /// A pool's recent arrivals, and the tickets that wait from before those.
    pub async fn sample_arrivals(&self, name: &str) -> Result<Sample, StoreError> {
        let waiting = self.records.store.page(&lists::waiting(name), None, limits::REPLAYED_TICKETS).await?;
        let settings = self.mirror.pool(name).ok().map(|pool| Arc::clone(&pool.settings));
        Ok(Sample { waiting: Vec::new(), arrivals: self.arrivals.recent_with(name, waiting), settings })
    }

    /// The same, with the longest-waiting tickets for a trial under some settings.
    pub async fn sample(&self, name: &str, settings: &PoolSettings) -> Result<Sample, StoreError> {
        let mut partitions = BTreeSet::new();
        let has_room = |entry: &Entry| {
            let queue = QueueId::of(&entry.ticket, settings);
            partitions.contains(&queue) || partitions.len() < MOST_QUEUES_WITH_RULES && partitions.insert(queue)
        };
        let (waiting, _) = self.longest_waiting(name, TRIED_TICKETS, limits::REQUEST_BYTES, has_room).await?;
        Ok(Sample { waiting, ..self.sample_arrivals(name).await? })
    }

    /// Runs a trial on a sample's waiting tickets, and replays its arrivals.
    pub async fn run(&self, pool: OfflinePool, sample: &Arc<Sample>) -> Result<Tried, RulesError> {
        let ratings = self.stored_ratings(&pool.in_force.settings, &sample.arrivals).await?;
        let (sample, now) = (Arc::clone(sample), self.records.now());
        off_the_runtime(move || {
            let (trial, matches) = pool.try_entries(&sample.waiting, now)?;
            let mut replayed = None;
            if let Some(first) = sample.arrivals.first() {
                let mut replay = Replay::start(&pool, ratings, first.at)?;
                replay.play(&sample.arrivals_for(&pool.in_force.settings), now, Instant::now() + REPLAY_TIME);
                replayed = Some(replay.figures());
            }
            Ok(Tried { failure: pool.failure_in(&trial), pool, matches, replay: replayed })
        })
        .await
    }

    /// Runs a version on a sample, and refuses it if a hook fails where the version in force does not.
    pub async fn vet(&self, pool: OfflinePool, sample: &Arc<Sample>) -> Result<Tried, RulesError> {
        let tried = self.run(pool, sample).await?;
        let OfflinePool { name, in_force, rules, .. } = &tried.pool;
        let failed_replay = tried.replay.as_ref().filter(|replay| replay.hook_failures > 0);
        let is_new = rules.as_ref().is_some_and(|rules| !self.is_in_force(name, rules));
        if is_new
            && (tried.failure.is_some() || failed_replay.is_some())
            && let Ok(current) = self.start_current(name, &in_force.stated).await
            && let Ok(current) = self.run(current, sample).await
        {
            if let (Some(failure), None) = (&tried.failure, &current.failure) {
                return Err(RulesError::Trial(failure.clone()));
            }
            if let Some(failed) = failed_replay.filter(|_| current.replay.is_none_or(|it| it.hook_failures == 0)) {
                return Err(RulesError::Replay(failed.last_error.clone()));
            }
        }
        Ok(tried)
    }

    /// What the ladder of some settings holds of the players who arrived.
    async fn stored_ratings(&self, settings: &PoolSettings, arrivals: &[Arrival]) -> Result<Vec<Change>, StoreError> {
        let Some(model) = &settings.ratings else { return Ok(Vec::new()) };
        let players: BTreeSet<_> = arrivals.iter().flat_map(|arrival| owners_in(&arrival.ticket)).collect();
        let mut keys: Vec<_> = players.iter().map(|player| rating_key(&model.ladder, player)).collect();
        keys.push(Kind::Ladder.key(model.ladder.clone()));
        let records = self.records.store.get(&keys).await?;
        Ok(keys.into_iter().zip(records).map(|(key, record)| Change { key, record }).collect())
    }

    /// The first `most` of a pool's tickets that can be matched and are `wanted`, or fewer if they are large
    /// or far down the queue. Also whether those are all.
    pub async fn longest_waiting(
        &self,
        pool: &str,
        most: usize,
        most_bytes: usize,
        mut wanted: impl FnMut(&Entry) -> bool,
    ) -> Result<(Vec<Entry>, bool), StoreError> {
        let (mut entries, mut after, mut bytes) = (Vec::new(), None::<(u64, Key)>, 0);
        let now = self.records.now();
        for _ in 0..MAX_PAGES {
            let place = after.as_ref().map(|(arrival, key)| (*arrival, key));
            let page = self.records.store.page(&lists::waiting(pool), place, PAGE).await?;
            for (key, record) in &page {
                let Some(ticket) = TicketRecord::from_record(record) else { continue };
                after = Some((ticket.arrival, key.clone()));
                let can_match = ticket.is_matchable() && ticket.deadline().is_none_or(|deadline| now < deadline);
                let Some(entry) = stored_entry(&ticket).ok().filter(|entry| can_match && wanted(entry)) else {
                    continue;
                };
                if entries.len() == most || bytes > most_bytes {
                    return Ok((entries, false));
                }
                bytes += record.value.len();
                entries.push(entry);
            }
            if page.len() < PAGE {
                return Ok((entries, true));
            }
            // A local store never waits, so nothing else would let other calls run.
            tokio::task::yield_now().await;
        }
        Ok((entries, false))
    }
}

impl Sample {
    /// Under another ladder or none, the tickets lack the ratings that their own pool gave them.
    fn arrivals_for(&self, settings: &PoolSettings) -> Vec<Arrival> {
        let mut arrivals = self.arrivals.clone();
        if let Some(own) = self.settings.as_ref().filter(|own| own.ratings.is_some() && own.ratings != settings.ratings)
        {
            for arrival in &mut arrivals {
                ratings::remove_from_ticket(&mut arrival.ticket, own);
            }
        }
        arrivals
    }
}

impl From<RulesError> for Refusal {
    fn from(error: RulesError) -> Self {
        match error {
            RulesError::Store(error) => error.into(),
            RulesError::Host(_) => Refusal::WrongState(error.to_string()),
            _ => Invalid::new("", error).into(),
        }
    }
}
