//! Trying a rules version on a pool's waiting tickets, before it is put in force.

use std::sync::Arc;

use bytes::Bytes;

use super::Director;
use crate::lifecycle::pools::Rules;
use crate::lifecycle::{Stored, lists};
use crate::model::{Entry, PoolSettings};
use crate::rules::{self, Module, RulesError, Trial};
use crate::wire::internal::TicketRecord;
use crate::wire::{stored_entry, v1};

/// The longest-waiting tickets are enough to show a module that is broken, and keep the trial short.
const TRIED_TICKETS: usize = 500;

/// A version that passed its trial.
pub struct Tried {
    pub rules: Rules,
    pub trial: Trial,
    pub entries: Arc<[Entry]>,
}

impl Director {
    /// Compiles a module and runs a round with it. It is refused if a hook fails, unless the version in force fails too.
    pub(super) async fn try_rules(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
        bytes: Bytes,
        params: Option<&prost_types::Value>,
    ) -> Result<Tried, RulesError> {
        let (host, source) = (Arc::clone(&self.host), bytes.clone());
        let module = rules::off_the_runtime(move || host.compile(&source)).await?;
        let version = rules::version(&module, params);

        let waiting = self.store.page(&lists::waiting(pool), None, TRIED_TICKETS).await?;
        let records = waiting
            .iter()
            .filter_map(|(_, record)| TicketRecord::from_record(record))
            .filter(TicketRecord::is_matchable);
        let entries: Arc<[Entry]> = records.filter_map(|record| stored_entry(&record).ok()).collect();
        let trial = self.trial(Some((module, version.clone())), pool, settings, &entries).await?;
        if let Some(failure) = trial.failure() {
            let current = self.trial_of_current(pool, settings, &entries).await;
            if current.is_ok_and(|current| current.failure().is_none()) {
                return Err(RulesError::Trial(failure));
            }
        }
        Ok(Tried { rules: Rules { version, module: bytes }, trial, entries })
    }

    pub(super) async fn trial_of_current(
        &self,
        pool: &str,
        settings: &Arc<PoolSettings>,
        entries: &Arc<[Entry]>,
    ) -> Result<Trial, RulesError> {
        let rules = match self.pool(pool).ok().and_then(|pool| pool.rules.clone()) {
            Some(current) => Some((rules::fetch(&self.host, &*self.store, &current.version).await?, current.version)),
            None => None,
        };
        self.trial(rules, pool, settings, entries).await
    }

    async fn trial(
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
