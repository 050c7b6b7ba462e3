//! Trying a rules version on a pool's waiting tickets and recent arrivals, before it is put in force.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Director;
use super::rehearsal::{Cast, Rehearsal};
use crate::engine::Hook;
use crate::lifecycle::pools::Rules;
use crate::lifecycle::{Stored, lists};
use crate::model::{Entry, PoolSettings, limits};
use crate::rules::{self, Module, RulesError, Trial};
use crate::state::{Key, StoreError};
use crate::wire::internal::TicketRecord;
use crate::wire::{stored_entry, v1};

/// The longest-waiting tickets are enough to show a module that is broken, and keep the trial short.
const TRIED_TICKETS: usize = 500;
const PAGE: usize = 250;
const MAX_PAGES: usize = 1_000;
/// A replay ends after this long, with the arrivals that it has got through.
const REPLAY_TIME: Duration = Duration::from_secs(3);

/// A version that passed its trial.
pub struct Tried {
    pub rules: Rules,
    pub trial: Trial,
    pub entries: Arc<[Entry]>,
    pub replay: Option<v1::Rehearsal>,
}

impl Director {
    /// Compiles a module runs a round with it, and replays the recent arrivals. It is refused if a hook fails, unless the version in force fails too.
    /// That version itself is only started, unless `for_its_matches`.
    pub(super) async fn try_rules(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
        bytes: Bytes,
        params: Option<&prost_types::Value>,
        label: &str,
        for_its_matches: bool,
    ) -> Result<Tried, RulesError> {
        let (host, source) = (Arc::clone(&self.host), bytes.clone());
        let module = rules::off_the_runtime(move || host.compile(&source)).await?;
        let mut version = v1::RulesVersion { label: label.to_owned(), ..rules::version(&module, params) };

        let in_force = self.pool(pool).ok().and_then(|pool| pool.rules.clone());
        let is_new = in_force.is_none_or(|rules| rules.version.version != version.version);
        let tickets = if is_new || for_its_matches { TRIED_TICKETS } else { 0 };
        let entries: Arc<[Entry]> =
            self.longest_waiting(pool, tickets, limits::REQUEST_BYTES, |_| true).await?.0.into();
        let trial = self.trial(Some((Arc::clone(&module), version.clone())), pool, settings, &entries).await?;
        if let Some(failure) = trial.failure().filter(|_| is_new) {
            let current = self.trial_of_current(pool, settings, &entries).await;
            if current.is_ok_and(|current| current.failure().is_none()) {
                return Err(RulesError::Trial(failure));
            }
        }
        version.hooks = trial.offer.hooks.iter().map(|hook| hook.name().to_owned()).collect();
        let has_requirements = trial.offer.hooks.contains(&Hook::Requirements);
        version.replaces_requirements = has_requirements.then_some(trial.offer.replaces_requirements);
        let replay =
            if tickets > 0 { self.replay(pool, settings, Some((module, version.clone()))).await? } else { None };
        if let Some(failed) = replay.as_ref().filter(|replay| is_new && replay.hook_failures > 0) {
            let current = self.replay_of_current(pool, settings).await;
            if current.is_ok_and(|current| current.is_none_or(|current| current.hook_failures == 0)) {
                return Err(RulesError::Replay(failed.last_error.clone()));
            }
        }
        Ok(Tried { rules: Rules { version, module: bytes }, trial, entries, replay })
    }

    /// What some rules and settings would have made of a pool's recent arrivals, if it has had any.
    pub(super) async fn replay(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
        rules: Cast,
    ) -> Result<Option<v1::Rehearsal>, RulesError> {
        let (arrivals, pool, settings, now) =
            (self.arrivals.recent(pool), pool.to_owned(), Arc::clone(settings), self.store.now());
        rules::off_the_runtime(move || {
            let Some(first) = arrivals.first() else { return Ok(None) };
            Ok(Some(Rehearsal::start(&pool, &settings, rules, first.at)?.replay(&arrivals, now, REPLAY_TIME)))
        })
        .await
    }

    pub(super) async fn replay_of_current(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
    ) -> Result<Option<v1::Rehearsal>, RulesError> {
        self.replay(pool, settings, self.rules_in_force(pool).await?).await
    }

    /// The first `most` of a pool's tickets that can be matched and are `wanted`, or fewer if they are large
    /// or far down the queue. Also whether those are all.
    pub(super) async fn longest_waiting(
        &self,
        pool: &str,
        most: usize,
        most_bytes: usize,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Result<(Vec<Entry>, bool), StoreError> {
        let (mut entries, mut after, mut bytes) = (Vec::new(), None::<(u64, Key)>, 0);
        let now = self.store.now();
        for _ in 0..MAX_PAGES {
            let place = after.as_ref().map(|(arrival, key)| (*arrival, key));
            let page = self.store.page(&lists::waiting(pool), place, PAGE).await?;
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

    /// A pool's module and its version, if it has rules.
    pub(super) async fn rules_in_force(
        &self,
        pool: &str,
    ) -> Result<Option<(Arc<Module>, v1::RulesVersion)>, RulesError> {
        let Some(current) = self.pool(pool).ok().and_then(|pool| pool.rules.clone()) else { return Ok(None) };
        Ok(Some((rules::fetch(&self.host, &*self.store, &current.version).await?, current.version)))
    }

    pub(super) async fn trial_of_current(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
        entries: &Arc<[Entry]>,
    ) -> Result<Trial, RulesError> {
        self.trial(self.rules_in_force(pool).await?, pool, settings, entries).await
    }

    pub(super) async fn trial(
        &self,
        rules: Option<(Arc<Module>, v1::RulesVersion)>,
        pool: &str,
        settings: &Arc<PoolSettings>,
        entries: &Arc<[Entry]>,
    ) -> Result<Trial, RulesError> {
        let (pool, settings, entries, now) =
            (pool.to_owned(), Arc::clone(settings), Arc::clone(entries), self.store.now());
        rules::off_the_runtime(move || {
            let (module, version) = rules.unzip();
            let version = version.unwrap_or_default();
            let mut trial =
                Trial::run(module.map(|module| (module, version.params.as_ref())), &pool, &settings, &entries, now)?;
            trial.matches.iter_mut().for_each(|formed| formed.rules_version.clone_from(&version.version));
            Ok(trial)
        })
        .await
    }
}
