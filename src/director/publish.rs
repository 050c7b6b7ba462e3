//! Puts config.json's pools and their modules in the store, at start and whenever the files change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Director;
use crate::config::{Config, PoolConfig, Watcher, read_bytes};
use crate::lifecycle::pools::{self, FileRules};
use crate::lifecycle::{Directory, Refusal};
use crate::model::limits;
use crate::rules::{self, RulesError};
use crate::wire::settings_from_wire;

const RETRY_PERIOD: Duration = Duration::from_millis(500);

pub struct Publisher {
    director: Arc<Director>,
    path: Option<PathBuf>,
    config: Config,
    watcher: Watcher,
    /// The pools that are in the store as they stand here.
    published: BTreeMap<String, PoolConfig>,
}

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    /// The pool has never had a good version to fall back on.
    #[error("the rules of the pool {pool:?} cannot be loaded: {reason}")]
    Rules { pool: String, reason: String },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Publisher {
    /// Publishes a config that was read from `path`.
    pub async fn start(director: Arc<Director>, path: Option<&Path>, config: Config) -> Result<Self, PublishError> {
        let mut publisher = Self {
            director,
            path: path.map(Path::to_owned),
            config,
            watcher: Watcher::default(),
            published: BTreeMap::new(),
        };
        publisher.follow_files();
        // An edit since the caller read the file came before the watch began.
        publisher.reload();
        publisher.publish(true).await?;
        Ok(publisher)
    }

    /// Follows the files until dropped.
    pub async fn run(mut self) {
        let mut snapshots = self.director.snapshots.subscribe();
        loop {
            tokio::select! {
                changed = self.watcher.changed() => {
                    if self.path.as_ref().is_some_and(|path| changed.contains(path)) {
                        self.reload();
                    }
                    self.published.retain(|_, pool| pool.rules_path.as_ref().is_none_or(|path| !changed.contains(path)));
                }
                _ = snapshots.changed() => self.forget_what_the_store_lost(),
            }
            while let Err(PublishError::Refused(Refusal::Store(_))) =
                self.publish(false).await.inspect_err(|error| tracing::error!(%error, "the pools were not published"))
            {
                tokio::time::sleep(RETRY_PERIOD).await;
            }
        }
    }

    fn reload(&mut self) {
        let Some(path) = &self.path else { return };
        match Config::load(path) {
            Ok(config) if config == self.config => {}
            Ok(config) => {
                if config.node != self.config.node {
                    tracing::warn!("only pools are reloaded; the other changes to the config take a restart");
                }
                tracing::info!("config reloaded");
                self.config = config;
                self.follow_files();
            }
            Err(error) => {
                tracing::error!(error = error.to_string(), "the config was not reloaded, and the old settings stay")
            }
        }
    }

    fn follow_files(&mut self) {
        let modules: Vec<_> = self.config.entries().filter_map(|(_, pool)| pool.rules_path.clone()).collect();
        self.watcher.follow(modules.into_iter().chain(self.path.clone()));
    }

    /// A Redis failover may have undone a publication.
    fn forget_what_the_store_lost(&mut self) {
        let mirror = self.director.mirror.read();
        self.published.retain(|name, pool| {
            mirror.directory.record(name).is_some_and(|record| record.file_settings.as_ref() == Some(&pool.settings))
        });
    }

    /// Brings the store in step with the config. At start, a module that is bad and has no good predecessor is an error.
    async fn publish(&mut self, starting: bool) -> Result<(), PublishError> {
        let mut changes = Vec::new();
        for (name, pool) in self.config.entries().filter(|(name, pool)| self.published.get(*name) != Some(pool)) {
            let rules = self.load_rules(name, pool).await?;
            if let FileRules::Refused(reason) = &rules {
                let has_fallback = self
                    .director
                    .mirror
                    .read()
                    .directory
                    .record(name)
                    .is_some_and(|record| record.file_rules.is_some());
                if starting && !has_fallback {
                    let pool = if name == Directory::DEFAULT { "defaultPool" } else { name };
                    return Err(PublishError::Rules { pool: pool.to_owned(), reason: reason.clone() });
                }
                tracing::error!(pool = name, reason, "the module was refused, and the last good version stays");
            }
            changes.push((name.to_owned(), Some(pool.clone()), rules));
        }
        let listed: BTreeSet<_> = self.config.entries().map(|(name, _)| name).collect();
        {
            let directory = &self.director.mirror.read().directory;
            let stored = directory.names().map(|name| name.as_str()).chain([Directory::DEFAULT]);
            let from_a_file = |name: &&str| {
                directory.record(name).is_some_and(|record| {
                    record.file_settings.is_some() || record.admin_settings.is_none() && record.admin_rules.is_none()
                })
            };
            changes.extend(
                stored
                    .filter(|name| !listed.contains(name))
                    .filter(from_a_file)
                    .map(|name| (name.to_owned(), None, FileRules::None)),
            );
        }

        let results = self
            .director
            .run_each(&changes, |txn, (name, pool, rules)| {
                pools::publish(txn, name, pool.as_ref().map(|pool| &pool.settings), rules)
            })
            .await;
        for ((name, pool, rules), written) in changes.into_iter().zip(results) {
            self.director.await_echo(&name, written?).await;
            self.published.remove(&name);
            // A refused module is read again at the next change of any file, as it may depend on the settings.
            self.published.extend(pool.filter(|_| !matches!(rules, FileRules::Refused(_))).map(|pool| (name, pool)));
        }
        Ok(())
    }

    async fn load_rules(&self, name: &str, pool: &PoolConfig) -> Result<FileRules, Refusal> {
        let Some(path) = pool.rules_path.clone() else { return Ok(FileRules::None) };
        let same_rules = |earlier: &PoolConfig| {
            earlier.rules_path == pool.rules_path && earlier.settings.rules_params == pool.settings.rules_params
        };
        if self.published.get(name).is_some_and(same_rules) {
            return Ok(FileRules::Unchanged);
        }
        let shown = path.display().to_string();
        let bytes = match rules::off_the_runtime(move || Ok(read_bytes(&path, limits::MODULE_BYTES))).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(error)) => return Ok(FileRules::Refused(error.to_string())),
            Err(error) => return Ok(FileRules::Refused(error.to_string())),
        };
        let settings = Arc::new(settings_from_wire(&pool.settings)?);
        match self.director.try_rules(name, &settings, bytes.into(), pool.settings.rules_params.as_ref()).await {
            Ok(tried) => Ok(FileRules::Loaded(tried.rules)),
            Err(RulesError::Store(error)) => Err(error.into()),
            Err(error) => Ok(FileRules::Refused(format!("{shown}: {error}"))),
        }
    }
}
