//! Changes to a pool's settings and rules.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::transaction::invalid;
use super::{Directory, Halt, Pool, Refusal, Transaction, changes, lists};
use crate::model::limits;
use crate::state::{Kind, Version};
use crate::wire::internal::{ModuleUseRecord, PoolRecord, ShadowRecord};
use crate::wire::v1::{self, RulesVersion};
use crate::wire::{time_from_wire, timestamp};

/// A version that has been in force for longer has proven itself. If it then fails, the tickets have changed.
const PROBATION: Duration = Duration::from_secs(600);

/// Names no rules at all, in a rollback.
const BASELINE: &str = "baseline";

/// A rules version that has passed its trial, and its module.
#[derive(Debug, Clone)]
pub struct Rules {
    pub version: RulesVersion,
    pub module: Bytes,
}

/// The version of a pool's record after a change. `None` if it has no record.
pub type Written = Option<Version>;

pub fn put_settings(txn: &mut Transaction, name: &str, settings: &v1::PoolSettings) -> Result<Written, Halt> {
    change(txn, name, None, |_, record| {
        (record.admin_settings, record.admin_match_size) = (Some(settings.clone()), None);
        Ok(())
    })
}

/// Changes the match size alone. The pool's other settings go on following the file, if that is where they are from.
pub fn put_match_size(txn: &mut Transaction, name: &str, size: u32) -> Result<Written, Halt> {
    let has_settings = exists(txn, name)?;
    change(txn, name, None, |_, record| {
        if has_settings && record.admin_settings.is_none() {
            record.admin_match_size = Some(size);
        } else {
            record.admin_settings.get_or_insert_default().match_size = Some(size);
        }
        Ok(())
    })
}

/// Drops what came through the Admin service.
pub fn delete(txn: &mut Transaction, name: &str) -> Result<Written, Halt> {
    change(txn, name, None, |_, record| {
        let rules = record.admin_rules.take().or(record.shadow_rules.take());
        let settings = record.admin_settings.take().map(drop).or(record.admin_match_size.take().map(drop));
        match (settings, rules, &record.file_settings) {
            (None, None, None) if record.rolled_back.is_empty() => Err(Refusal::not_found("pool", name).into()),
            (None, None, Some(_)) => {
                Err(Refusal::WrongState(format!("the pool {name:?} comes from config.json; remove it there")).into())
            }
            (.., from_file) => {
                if from_file.is_none() {
                    record.forget_history();
                }
                record.rules_error = None;
                Ok(())
            }
        }
    })
}

pub fn put_rules(txn: &mut Transaction, name: &str, rules: &Rules) -> Result<Written, Halt> {
    change(txn, name, Some(rules), |txn, record| {
        (record.admin_rules, record.rules_error) = (Some(dated(txn, &rules.version)), None);
        Ok(())
    })
}

/// Replaces a pool's shadow version, or with `None` ends it.
pub fn put_shadow(txn: &mut Transaction, name: &str, rules: Option<&Rules>) -> Result<Written, Halt> {
    change(txn, name, rules, |txn, record| {
        let earlier = std::mem::replace(&mut record.shadow_rules, rules.map(|rules| dated(txn, &rules.version)));
        if earlier.is_none() && rules.is_none() { Err(no_shadow(name).into()) } else { Ok(()) }
    })
}

pub fn shadow(txn: &mut Transaction, name: &str) -> Result<RulesVersion, Halt> {
    txn.find::<PoolRecord>(name)?.and_then(|record| record.shadow_rules).ok_or_else(|| no_shadow(name).into())
}

pub fn promote(txn: &mut Transaction, name: &str) -> Result<Written, Halt> {
    change(txn, name, None, |txn, record| {
        let shadow = record.shadow_rules.take().ok_or_else(|| no_shadow(name))?;
        (record.admin_rules, record.rules_error) = (Some(dated(txn, &shadow)), None);
        Ok(())
    })
}

fn no_shadow(name: &str) -> Refusal {
    Refusal::WrongState(format!("the pool {name:?} has no shadow version; push one with --shadow"))
}

/// What is in force for a pool, as the store has it now.
pub fn read(txn: &mut Transaction, name: &str) -> Result<Arc<Pool>, Halt> {
    let names = [Directory::DEFAULT, name];
    txn.want(names.map(|name| Kind::Pool.key(name)))?;
    let mut directory = Directory::default();
    for name in names {
        directory.apply(name, txn.raw(&Kind::Pool.key(name))?);
    }
    Ok(Arc::clone(directory.pool(name)?))
}

/// Whether a pool or the default pool has settings, even ones that this release cannot use.
pub(super) fn exists(txn: &mut Transaction, name: &str) -> Result<bool, Halt> {
    for name in [name, Directory::DEFAULT] {
        if txn.find::<PoolRecord>(name)?.is_some_and(|record| record.file_settings.or(record.admin_settings).is_some())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What a rollback comes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Rollback {
    To(RulesVersion),
    /// What came through the Admin service is dropped. That leaves config.json's rules, or the baseline.
    Uncover(Option<RulesVersion>),
}

impl Rollback {
    pub fn rules(&self) -> Option<&RulesVersion> {
        match self {
            Rollback::To(version) => Some(version),
            Rollback::Uncover(version) => version.as_ref(),
        }
    }
}

/// Finds the version that is named, or else what was in force before the current one.
pub fn plan_rollback(txn: &mut Transaction, name: &str, version: &str) -> Result<Rollback, Halt> {
    let default = txn.find::<PoolRecord>(Directory::DEFAULT)?.unwrap_or_default();
    let mut record = txn.find::<PoolRecord>(name)?.unwrap_or_default();
    record.inherit_history(&default);
    let from_file = if record.file_settings.is_some() { &record.file_rules } else { &default.file_rules };
    let wrong_state = |problem: &str| Err(Refusal::WrongState(format!("the pool {name:?} {problem}")).into());
    if version == BASELINE {
        return match from_file {
            None => Ok(Rollback::Uncover(None)),
            Some(_) => wrong_state("has rules from config.json; remove them there"),
        };
    }
    if !version.is_empty() {
        let Some(named) = record.history.iter().find(|known| known.version == version) else {
            let known: Vec<_> = record.history.iter().map(|known| &known.version).collect();
            return invalid("version", format_args!("is not in the pool's history, which is {known:?}"));
        };
        return Ok(Rollback::To(named.clone()));
    }
    let Some(current) = record.admin_rules.as_ref().or(from_file.as_ref()) else {
        return wrong_state("has no earlier rules version");
    };
    match (record.version_before(&current.version), from_file) {
        (Some(earlier), _) => Ok(Rollback::To(earlier.clone())),
        (None, Some(file)) if file.version == current.version || record.rolled_back.contains(&file.version) => {
            wrong_state("has no earlier rules version")
        }
        (None, None) if record.history_is_cut => {
            wrong_state("remembers no earlier rules version; push one, or name the version baseline")
        }
        (None, _) => Ok(Rollback::Uncover(from_file.clone())),
    }
}

pub fn roll_back(txn: &mut Transaction, name: &str, rollback: &Rollback) -> Result<Written, Halt> {
    let default = txn.find::<PoolRecord>(Directory::DEFAULT)?.unwrap_or_default();
    change(txn, name, None, |txn, record| {
        record.inherit_history(&default);
        let target = rollback.rules().map(|rules| &rules.version);
        // Returning to a version that was left behind is a step forward, and leaves nothing behind.
        if target.is_none_or(|target| !record.rolled_back.contains(target)) {
            let newer = record.history.iter().take_while(|known| Some(&known.version) != target);
            record.rolled_back.extend(newer.map(|known| known.version.clone()));
        }
        record.history.sort_by_key(|known| record.rolled_back.contains(&known.version));
        record.admin_rules = if let Rollback::To(version) = rollback { Some(dated(txn, version)) } else { None };
        record.rules_error = None;
        Ok(())
    })
}

/// Withdraws a new version that keeps failing, in favour of the one before. Returns that one, if it did.
pub fn withdraw(txn: &mut Transaction, name: &str, failing: &str, cause: &str) -> Result<Option<String>, Halt> {
    let record = txn.find::<PoolRecord>(name)?.unwrap_or_default();
    let since = in_force(&record).filter(|current| current.version == failing).and_then(|current| current.create_time);
    let on_probation = since.is_some_and(|since| txn.now.since(time_from_wire(since)) < PROBATION);
    let Some(earlier) = record.version_before(failing).filter(|_| on_probation) else {
        return Ok(None);
    };
    change(txn, name, None, |txn, record| {
        let restored = Some(earlier.clone());
        if record.admin_rules.is_none() {
            record.file_rules = restored;
        } else {
            record.admin_rules = restored.filter(|_| !same(record.file_rules.as_ref(), &earlier.version));
        }
        record.history.retain(|known| known.version != failing);
        let text = format!("version {failing} kept failing and was rolled back to {}: {cause}", earlier.version);
        record.rules_error = Some(error_line(txn, &text));
        Ok(())
    })?;
    Ok(Some(earlier.version.clone()))
}

/// Edits a pool's record, and then keeps its history and the store's modules in step.
pub(super) fn change(
    txn: &mut Transaction,
    name: &str,
    new_rules: Option<&Rules>,
    edit: impl FnOnce(&Transaction, &mut PoolRecord) -> Result<(), Halt>,
) -> Result<Written, Halt> {
    let version = txn.raw(&Kind::Pool.key(name))?.map(|stored| stored.version);
    let before = txn.find::<PoolRecord>(name)?.unwrap_or_default();
    let mut record = before.clone();
    edit(txn, &mut record)?;
    if let Some(current) = in_force(&record).cloned() {
        record.put_first(current);
    }
    record.trim_history();
    let unused = record.file_settings.is_none() && record.admin_settings.is_none() && record.admin_rules.is_none();
    if unused && record.admin_match_size.is_none() && record.rolled_back.is_empty() && record.shadow_rules.is_none() {
        record = PoolRecord { rules_error: record.rules_error, ..PoolRecord::default() };
    }
    if record == before {
        return Ok(version);
    }

    changes::note_pool(txn, name, &before, &record)?;
    if record.shadow_rules != before.shadow_rules {
        txn.delete::<ShadowRecord>(name);
    }
    let (old, new) = (modules(&before), modules(&record));
    txn.want(old.symmetric_difference(&new).map(|hash| Kind::ModuleUse.key(*hash)))?;
    for &hash in old.symmetric_difference(&new) {
        let mut users = txn.find::<ModuleUseRecord>(hash)?.unwrap_or_default();
        if let Some(rules) = new_rules.filter(|rules| users.pools.is_empty() && rules.version.module_sha256 == hash) {
            txn.put_raw(Kind::Module.key(hash), Some(txn.unfiled(rules.module.clone())));
        }
        users.pools.retain(|pool| pool != name);
        users.pools.extend(new.contains(hash).then(|| name.to_owned()));
        if users.pools.is_empty() {
            txn.delete::<ModuleUseRecord>(hash);
            txn.put_raw(Kind::Module.key(hash), None);
        } else {
            txn.put(hash, &users);
        }
    }
    if record == PoolRecord::default() {
        txn.delete::<PoolRecord>(name);
        return Ok(None);
    }
    if version.is_none() && name != Directory::DEFAULT {
        // The record of `defaultPool` is in the list, and is no pool.
        let default = usize::from(txn.raw(&Kind::Pool.key(Directory::DEFAULT))?.is_some());
        txn.need_room(lists::POOLS.into(), limits::POOLS + default);
    }
    txn.put(name, &record);
    Ok(Some(txn.version()))
}

fn in_force(record: &PoolRecord) -> Option<&RulesVersion> {
    record.admin_rules.as_ref().or(record.file_rules.as_ref())
}

fn modules(record: &PoolRecord) -> BTreeSet<&str> {
    record
        .history
        .iter()
        .chain(&record.file_rules)
        .chain(&record.admin_rules)
        .chain(&record.shadow_rules)
        .map(|version| version.module_sha256.as_str())
        .collect()
}

fn same(rules: Option<&RulesVersion>, version: &str) -> bool {
    rules.is_some_and(|rules| rules.version == version)
}

pub(super) fn dated(txn: &Transaction, version: &RulesVersion) -> RulesVersion {
    RulesVersion { create_time: Some(timestamp(txn.now)), ..version.clone() }
}

pub(super) fn error_line(txn: &Transaction, text: &str) -> v1::LogLine {
    v1::LogLine { time: Some(timestamp(txn.now)), level: "error".into(), text: text.to_owned() }
}
