//! A pool's settings and rules, apart from any store.

use std::sync::Arc;

use crate::config::{FileError, PoolConfig, read_bytes};
use crate::engine::Offer;
use crate::lifecycle::{Pool, Refusal};
use crate::model::{PoolSettings, Text, Time, limits};
use crate::rules::{Host, Journal, LoadedRules, RulesError, RunningRules};
use crate::settings::settings_from_wire;
use crate::wire::v1;

#[derive(Clone)]
pub struct OfflinePool {
    pub name: Text,
    pub in_force: Arc<Pool>,
    pub rules: Option<LoadedRules>,
    /// What those rules override in this pool.
    pub offer: Offer,
    /// For all their instances.
    pub journal: Journal,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the rules of the pool {pool:?}: {error}")]
    Rules { pool: String, error: RulesError },
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl OfflinePool {
    /// `settings` are what `stated` resolves to. It starts the rules once, to learn their hooks, and so it blocks.
    pub fn new(
        name: &str,
        stated: &v1::PoolSettings,
        settings: &Arc<PoolSettings>,
        mut rules: Option<LoadedRules>,
        now: Time,
    ) -> Result<Self, RulesError> {
        let mut offer = Offer::default();
        if let Some(rules) = &mut rules {
            offer = rules.start(name, settings, &Journal::unlogged(), now)?.offer();
            rules.note_offer(&offer);
        }
        let version = rules.as_ref().map(|rules| rules.version.clone());
        let in_force = Arc::new(Pool::detached(stated.clone(), Arc::clone(settings), version));
        Ok(Self { name: name.into(), in_force, rules, offer, journal: Journal::new(name) })
    }

    /// A config's entry, with the module that it names.
    pub fn from_config(name: &str, entry: &PoolConfig, host: &Host, now: Time) -> Result<Self, RunError> {
        let (stated, failed) = (&entry.settings, |error| RunError::Rules { pool: name.to_owned(), error });
        let mut rules = None;
        if let Some(path) = &entry.rules_path {
            let module = host.compile(&read_bytes(path, limits::MODULE_BYTES)?);
            let module = module.map_err(|error| FileError::new(path, format_args!("in the pool {name:?}, {error}")))?;
            rules = Some(LoadedRules::new(module, stated.rules_params.as_ref()));
        }
        let settings = Arc::new(settings_from_wire(stated).map_err(Refusal::from)?);
        Self::new(name, stated, &settings, rules, now).map_err(failed)
    }

    /// Empty for the baseline.
    pub fn version(&self) -> v1::RulesVersion {
        self.rules.as_ref().map(|rules| rules.version.clone()).unwrap_or_default()
    }

    pub(super) fn start_rules(&self, now: Time) -> Result<Option<Box<dyn RunningRules>>, RulesError> {
        self.rules
            .as_ref()
            .map(|rules| rules.start(&self.name, &self.in_force.settings, &self.journal, now))
            .transpose()
    }
}
