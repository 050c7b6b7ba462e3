//! Putting one entry of config.json in the store, with its module.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use super::Trials;
use super::trials::Sample;
use crate::config::{PoolConfig, read_bytes};
use crate::director::mirror::{Mirror, name_in_words};
use crate::lifecycle::pools::Rules;
use crate::lifecycle::pools::file_entries::{self, FileEntry, FileRules, Occasion, Outcome};
use crate::lifecycle::{Records, Refusal};
use crate::model::{Text, limits};
use crate::rules::{self, RulesError};
use crate::settings::settings_from_wire;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Start,
    Edit,
    Review,
}

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    /// The pool has never had a good version to fall back on.
    #[error("the rules of the pool {pool:?} cannot be loaded: {reason}")]
    Rules { pool: String, reason: String },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub struct PoolWriter {
    pub records: Records,
    pub mirror: Arc<Mirror>,
    pub trials: Arc<Trials>,
    pub node: Text,
}

impl PoolWriter {
    pub async fn publish_pool(&self, name: &str, pool: Option<&PoolConfig>, cause: Cause) -> Result<(), PublishError> {
        let Outcome { written, was_removed, dropped_an_override } = match pool {
            Some(pool) => {
                let entry = self.load_entry(name, pool, cause).await?;
                let occasion = if cause == Cause::Edit { Occasion::Edit } else { Occasion::Review };
                self.records.run(|txn| file_entries::list(txn, name, &self.node, &entry, occasion)).await?
            }
            None => self.records.run(|txn| file_entries::unlist(txn, name, &self.node)).await?,
        };
        if was_removed {
            tracing::info!(pool = name_in_words(name), "the pool is removed, as no director's config.json lists it");
        }
        if dropped_an_override {
            tracing::warn!(
                pool = name,
                "config.json was changed later than the Admin service's override, and replaces it"
            );
        }
        self.mirror.await_echo(name, written).await;
        Ok(())
    }

    async fn load_entry(&self, name: &str, pool: &PoolConfig, cause: Cause) -> Result<FileEntry, PublishError> {
        let mut settings = pool.settings.clone();
        let rules = match pool.rules_path.clone() {
            Some(path) => self.load_rules(name, pool, path).await?,
            None => FileRules::None,
        };
        let FileRules::Refused(reason) = &rules else { return Ok(FileEntry { settings, rules }) };
        let record = self.mirror.read().directory.record(name).cloned().unwrap_or_default();
        match record.file_settings.filter(|_| record.file_rules.is_some()) {
            Some(earlier) => {
                tracing::error!(pool = name, reason, "the module was refused, and the last good version stays");
                // That version may in turn refuse the new settings.
                if self.trials.start_current(name, &settings).await.is_err() {
                    settings = earlier;
                }
            }
            None if cause == Cause::Start => {
                return Err(PublishError::Rules { pool: name_in_words(name).to_owned(), reason: reason.clone() });
            }
            None => tracing::error!(pool = name, reason, "the module was refused, and the pool holds until it has one"),
        }
        Ok(FileEntry { settings, rules })
    }

    async fn load_rules(&self, name: &str, pool: &PoolConfig, path: PathBuf) -> Result<FileRules, Refusal> {
        let (shown, label) = (path.display().to_string(), path.file_name().unwrap_or_default().display().to_string());
        let bytes = match rules::off_the_runtime(move || Ok(read_bytes(&path, limits::MODULE_BYTES))).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(error)) => return Ok(FileRules::Refused(error.to_string())),
            Err(error) => return Ok(FileRules::Refused(error.to_string())),
        };
        let (settings, module) = (settings_from_wire(&pool.settings)?, Bytes::from(bytes));
        let vet = async {
            let rules = self.trials.compile(&module, pool.settings.rules_params.as_ref(), &label).await?;
            let is_new = !self.trials.is_in_force(name, &rules);
            let sample = if is_new { self.trials.sample(name, &settings).await? } else { Sample::default() };
            self.trials.vet(self.trials.start(name, &pool.settings, Some(rules)).await?, &Arc::new(sample)).await
        };
        match vet.await {
            Ok(tried) => {
                for unused in tried.pool.in_force.unused() {
                    tracing::warn!(pool = name_in_words(name), "{unused}");
                }
                Ok(FileRules::Loaded(Rules { version: tried.pool.version(), module }))
            }
            Err(RulesError::Store(error)) => Err(error.into()),
            Err(error) => Ok(FileRules::Refused(format!("{shown}: {error}"))),
        }
    }
}
