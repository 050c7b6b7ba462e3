//! Operators' commands that change pools.

use std::sync::Arc;
use std::time::Duration;

use super::Director;
use super::watch::Topic;
use crate::config::check_allocator;
use crate::lifecycle::pools::{self, Written};
use crate::lifecycle::{Halt, Refusal, Transaction};
use crate::model::{Invalid, PoolSettings, Within, check_name};
use crate::rules::RulesError;
use crate::state::Kind;
use crate::wire::{settings_from_wire, v1};

/// How long a change waits to show in this director's mirror. Only a later change to the same pool makes it wait so long.
const ECHO_TIMEOUT: Duration = Duration::from_millis(500);
/// Of the callers that change one pool at once, each attempt lets one through.
const MAX_ATTEMPTS: usize = 64;

impl Director {
    pub async fn put_pool(&self, name: &str, mut settings: v1::PoolSettings) -> Result<v1::Pool, Refusal> {
        let checked = self.check_settings(name, &mut settings)?;
        // The module sees the pool when it starts, and may refuse it.
        self.trial_of_current(name, &checked, &Arc::default()).await.map_err(refusal)?;
        self.change_pool(name, |txn| pools::put_settings(txn, name, &settings)).await?;
        self.get_pool(name).await
    }

    pub async fn try_pool(&self, name: &str, mut settings: v1::PoolSettings) -> Result<v1::TryPoolResponse, Refusal> {
        let (checked, _turn) = (self.check_settings(name, &mut settings)?, self.turn_to_explain()?);
        let tried = self.replay_of_current(name, &checked);
        let current = async {
            let Ok(pool) = self.pool(name) else { return Ok(None) };
            self.replay_of_current(name, &pool.settings).await
        };
        // Side by side, so that both start from the same arrivals.
        let (tried, current) = tokio::try_join!(tried, current).map_err(refusal)?;
        Ok(v1::TryPoolResponse { tried, current })
    }

    /// Checks a caller's settings, and takes the keys about rules out of them.
    fn check_settings(&self, name: &str, settings: &mut v1::PoolSettings) -> Result<Arc<PoolSettings>, Refusal> {
        check_name("name", name)?;
        let checked = Arc::new(settings_from_wire(settings).within("settings")?);
        check_allocator(&settings.allocator, self.allocators.read().names()).within("settings")?;
        // What `GetPool` returned may come back edited. But no caller may name a file for the server to read.
        let current = self.pool(name).map(|pool| pool.stated.clone()).unwrap_or_default();
        let (rules, params) = (std::mem::take(&mut settings.rules), settings.rules_params.take());
        if !rules.is_empty() && rules != current.rules || params.is_some() && params != current.rules_params {
            let field =
                if rules.is_empty() || rules == current.rules { "settings.rulesParams" } else { "settings.rules" };
            return Err(Invalid::new(
                field,
                "can be set only in config.json; send a module and its parameters with PutRules",
            )
            .into());
        }
        Ok(checked)
    }

    /// Changes a pool's `matchSize`, and keeps whatever else its settings say at that moment.
    pub async fn set_match_size(&self, name: &str, size: u32) -> Result<(), Refusal> {
        check_name("name", name)?;
        let read = |txn: &mut Transaction| match pools::read(txn, name) {
            Err(Halt::Refused(Refusal::NotFound { .. })) => Ok(v1::PoolSettings::default()),
            pool => Ok(pool?.stated.clone()),
        };
        until_uncontended(|| async {
            let current = self.run(read).await?;
            let settings = v1::PoolSettings { match_size: Some(size), ..current.clone() };
            let checked = Arc::new(settings_from_wire(&settings).within("settings")?);
            self.trial_of_current(name, &checked, &Arc::default()).await.map_err(refusal)?;
            self.change_pool(name, |txn| {
                check_unchanged(&read(txn)?, &current)?;
                pools::put_match_size(txn, name, size)
            })
            .await
        })
        .await
    }

    pub async fn delete_pool(&self, name: &str) -> Result<(), Refusal> {
        check_name("name", name)?;
        self.change_pool(name, |txn| pools::delete(txn, name)).await
    }

    /// Changes a pool's record, and waits for the feed to bring the change back, so that the caller's next call sees it.
    pub(super) async fn change_pool(
        &self,
        name: &str,
        change: impl Fn(&mut Transaction) -> Result<Written, Halt>,
    ) -> Result<(), Refusal> {
        let written = self.run(change).await?;
        self.await_echo(name, written).await;
        Ok(())
    }

    pub(super) async fn await_echo(&self, name: &str, written: Written) {
        let mut listener = self.bells.listen(Topic::Record(Kind::Pool.key(name)));
        let echo = async {
            while self.mirror.read().directory.version(name) != written {
                listener.rung().await;
            }
        };
        tokio::time::timeout(ECHO_TIMEOUT, echo).await.ok();
    }
}

/// Repeats a change that reads a pool, tries something on it, and commits only if the pool is still as it was read.
pub(super) async fn until_uncontended<T, F: Future<Output = Result<T, Refusal>>>(
    change: impl Fn() -> F,
) -> Result<T, Refusal> {
    for _ in 1..MAX_ATTEMPTS {
        match change().await {
            Err(Refusal::Contended) => {}
            result => return result,
        }
    }
    change().await
}

pub(super) fn check_unchanged<T: PartialEq>(now: &T, earlier: &T) -> Result<(), Refusal> {
    if now == earlier { Ok(()) } else { Err(Refusal::Contended) }
}

pub(super) fn refusal(error: RulesError) -> Refusal {
    match error {
        RulesError::Store(error) => error.into(),
        RulesError::Host(_) => Refusal::WrongState(error.to_string()),
        _ => Invalid::new("", error).into(),
    }
}
