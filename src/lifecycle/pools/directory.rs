//! The settings and rules in force for each pool, as the store's records give them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::{Hook, Offer};
use crate::lifecycle::Refusal;
use crate::model::{Exemptions, Origin, PoolSettings, Text, holds_skill};
use crate::settings::{settings_from_wire, unused_in_words};
use crate::state::{Record, Stored, Version};
use crate::wire::internal::PoolRecord;
use crate::wire::v1::{self, RulesVersion, Source};

/// What is in force for one pool.
#[derive(Debug, Clone, PartialEq)]
pub struct Pool {
    pub settings: Arc<PoolSettings>,
    /// The settings as they were written.
    pub stated: v1::PoolSettings,
    pub source: Source,
    pub rules: Option<PoolRules>,
    /// It has settings of its own, and not the default pool's.
    pub is_listed: bool,
    /// config.json names a module for it, of which no version has ever loaded.
    pub awaits_rules: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PoolRules {
    pub version: RulesVersion,
    pub source: Source,
    /// The name of the pool record that holds the version.
    pub owner: Text,
}

/// A mirror of the store's pool records.
#[derive(Debug, Default)]
pub struct Directory {
    entries: BTreeMap<Text, Listed>,
}

#[derive(Debug)]
struct Listed {
    version: Version,
    record: PoolRecord,
    pool: Option<Arc<Pool>>,
}

impl Pool {
    /// Why one that awaits its rules holds.
    pub const NEVER_LOADED: &str = "the rules module that config.json names has never loaded";

    /// A pool that is in no store. `settings` are what `stated` resolves to.
    pub fn detached(stated: v1::PoolSettings, settings: Arc<PoolSettings>, rules: Option<RulesVersion>) -> Self {
        let rules = rules.map(|version| PoolRules { version, source: Source::File, owner: Text::default() });
        Self { settings, stated, source: Source::File, rules, is_listed: true, awaits_rules: false }
    }

    /// A sentence for each of its settings and hooks that does nothing.
    pub fn unused(&self) -> Vec<String> {
        let offer = Offer {
            hooks: Hook::ALL.into_iter().filter(|hook| self.has(*hook)).collect(),
            replaces_requirements: self.rules.as_ref().is_some_and(|rules| rules.version.replaces_requirements()),
            recheck: None,
        };
        unused_in_words(&self.stated, &self.settings, &offer)
    }

    /// Whether the rules in force use a hook.
    pub fn has(&self, hook: Hook) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.version.hooks.iter().any(|name| name == hook.name()))
    }

    /// Rules of which it is not known are taken to replace the requirements, so that no ticket is wrongly refused.
    pub fn exemptions(&self, origin: Origin) -> Exemptions {
        let requirements_are_replaced =
            self.rules.as_ref().map_or(self.awaits_rules, |PoolRules { version, .. }| {
                version.replaces_requirements.unwrap_or(version.hooks.is_empty() || self.has(Hook::Requirements))
            });
        Exemptions { origin, requirements_are_replaced }
    }
}

impl Directory {
    /// The name of the record that holds `defaultPool`. No pool can have it.
    pub const DEFAULT: &str = "";

    /// Takes in a change to a pool's record.
    pub fn apply(&mut self, name: &str, record: Option<&Record>) {
        match record.and_then(|stored| Some((stored.version, migrated(name, PoolRecord::from_record(stored)?)))) {
            Some((version, record)) => drop(self.entries.insert(name.into(), Listed { version, record, pool: None })),
            None => drop(self.entries.remove(name)),
        }
        let affected: Vec<Text> =
            if name == Self::DEFAULT { self.entries.keys().cloned().collect() } else { vec![name.into()] };
        for name in affected {
            let pool = self.resolve(&name).map(Arc::new);
            self.entries.entry(name).and_modify(|listed| listed.pool = pool);
        }
    }

    /// What is in force for a pool, listed or not.
    pub fn pool(&self, name: &str) -> Result<&Arc<Pool>, Refusal> {
        let listed =
            self.entries.get(name).filter(|listed| listed.pool.is_some()).or_else(|| self.entries.get(Self::DEFAULT));
        let unknown = || Refusal::no_such_pool(name, self.entries.keys().map(Text::as_str));
        listed.and_then(|listed| listed.pool.as_ref()).ok_or_else(unknown)
    }

    pub fn record(&self, name: &str) -> Option<&PoolRecord> {
        self.entries.get(name).map(|listed| &listed.record)
    }

    pub fn version(&self, name: &str) -> Option<Version> {
        self.entries.get(name).map(|listed| listed.version)
    }

    /// The pools that have a record of their own.
    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.entries.keys().filter(|name| *name != Self::DEFAULT)
    }

    /// Every record by its pool's name, with that of `defaultPool`.
    pub fn records(&self) -> impl Iterator<Item = (&Text, &PoolRecord)> {
        self.entries.iter().map(|(name, listed)| (name, &listed.record))
    }

    /// The pools that have a shadow version.
    pub fn shadows(&self) -> impl Iterator<Item = (&Text, &RulesVersion)> {
        self.entries.iter().filter_map(|(name, listed)| Some((name, listed.record.shadow_rules.as_ref()?)))
    }

    fn resolve(&self, name: &str) -> Option<Pool> {
        let own = self.record(name)?;
        let default = self.record(Self::DEFAULT);
        let from_file = if name == Self::DEFAULT { Source::Default } else { Source::File };
        let (stated, source) = (own.admin_settings.as_ref().map(|settings| (settings, Source::Admin)))
            .or(own.file_settings.as_ref().map(|settings| (settings, from_file)))
            .or(default
                .and_then(|default| default.file_settings.as_ref())
                .map(|settings| (settings, Source::Default)))?;

        let rules = |version: &RulesVersion, source, owner: &str| PoolRules {
            version: version.clone(),
            source,
            owner: owner.into(),
        };
        let rules = match (&own.admin_rules, &own.file_settings) {
            (Some(version), _) => Some(rules(version, Source::Admin, name)),
            (None, Some(_)) => own.file_rules.as_ref().map(|version| rules(version, from_file, name)),
            (None, None) => default
                .and_then(|default| default.file_rules.as_ref())
                .map(|version| rules(version, Source::Default, Self::DEFAULT)),
        };
        let (is_listed, mut stated, mut source) = (source != Source::Default, stated.clone(), source);
        if let Some(size) = own.admin_match_size {
            let resized = v1::PoolSettings { match_size: Some(size), ..stated.clone() };
            match settings_from_wire(&resized) {
                Ok(_) => (stated, source) = (resized, Source::Admin),
                Err(invalid) => {
                    tracing::warn!(pool = name, %invalid, "the size from SetPoolConfiguration no longer applies")
                }
            }
        }
        let settings = settings_from_wire(&stated)
            .inspect_err(|invalid| tracing::error!(pool = name, %invalid, "stored settings are unusable"))
            .ok()?;
        let from_file = own.file_settings.as_ref().or(default.and_then(|default| default.file_settings.as_ref()));
        let awaits_rules = rules.is_none() && from_file.is_some_and(|settings| !settings.rules.is_empty());
        Some(Pool { settings: Arc::new(settings), stated, source, rules, is_listed, awaits_rules })
    }
}

/// Settings without the keys about rules, which `PutPool` does not take.
pub fn without_rules(settings: &v1::PoolSettings) -> v1::PoolSettings {
    v1::PoolSettings { rules: String::new(), rules_params: None, ..settings.clone() }
}

/// Release 0.2.0 may have stored a `playerMaySet` that holds the skill, which would make the whole pool unusable.
fn migrated(name: &str, mut record: PoolRecord) -> PoolRecord {
    for settings in record.admin_settings.iter_mut().chain(&mut record.file_settings) {
        let skill = if settings.skill_attribute.is_empty() { "skill" } else { &settings.skill_attribute };
        for attribute in settings.player_may_set.extract_if(.., |attribute| holds_skill(attribute, skill)) {
            tracing::warn!(
                pool = name,
                attribute,
                "players may not set their skill, whatever the stored playerMaySet says"
            );
        }
    }
    record
}
