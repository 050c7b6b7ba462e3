//! The settings and rules in force for each pool, as the store's records give them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Refusal, Stored};
use crate::engine::Hook;
use crate::model::{Exemptions, Origin, PoolSettings, Scalar, Text, Ticket, holds_skill};
use crate::state::{Record, Version};
use crate::wire::internal::PoolRecord;
use crate::wire::settings_from_wire;
use crate::wire::v1::{self, RulesVersion, Source};

/// What is in force for one pool.
#[derive(Debug, PartialEq)]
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

/// What one engine matches: a pool, or one of its partitions.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId {
    pub pool: Text,
    /// Empty for a whole pool, and for the tickets that lack the attribute.
    pub partition: Text,
}

impl Pool {
    /// Whether the rules in force use a hook that the director calls.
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
    /// With so many listed names at most is an unknown one compared, so that its refusal stays cheap.
    const NAMES_COMPARED: usize = 64;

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
        listed.and_then(|listed| listed.pool.as_ref()).ok_or_else(|| {
            let mut listed = self.entries.keys().take(Self::NAMES_COMPARED).map(Text::as_str);
            let is_a_slip_for =
                |listed: &&str| strsim::damerau_levenshtein(&listed.to_lowercase(), &name.to_lowercase()) <= 1;
            Refusal::no_such_pool(
                name,
                listed
                    .find(|listed| listed.len().abs_diff(name.len()) <= 1 && *listed != name && is_a_slip_for(listed)),
            )
        })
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

impl QueueId {
    /// A longer value is cut to this length, and a hash of the whole follows it.
    const PARTITION_CHARACTERS: usize = 64;

    pub fn whole(pool: &str) -> Self {
        Self { pool: pool.into(), partition: Text::default() }
    }

    /// The queue of a ticket: by the first value of the pool's `partitionBy` attribute, if it has one.
    pub fn of(ticket: &Ticket, settings: &PoolSettings) -> Self {
        let partition = match ticket.partition(settings) {
            Some(Scalar::Text(text)) => match text.char_indices().nth(Self::PARTITION_CHARACTERS) {
                Some((end, _)) => {
                    let hash: String = Sha256::digest(&text)[..12].iter().map(|byte| format!("{byte:02x}")).collect();
                    compact_str::format_compact!("{}#{hash}", &text[..end])
                }
                None => text,
            },
            Some(Scalar::Number(number)) => compact_str::format_compact!("{}", number + 0.0),
            None => Text::default(),
        };
        Self { pool: ticket.pool.clone(), partition }
    }

    /// The id of the queue's lease and report. The length keeps any two names apart.
    pub fn record_id(&self) -> String {
        format!("{}:{}{}", self.pool.len(), self.pool, self.partition)
    }

    pub fn from_record_id(id: &str) -> Option<Self> {
        let (length, names) = id.split_once(':')?;
        let (pool, partition) = names.split_at_checked(length.parse().ok()?)?;
        Some(Self { pool: pool.into(), partition: partition.into() })
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.partition.as_str() {
            "" => f.write_str(&self.pool),
            partition => write!(f, "{}/{partition}", self.pool),
        }
    }
}
