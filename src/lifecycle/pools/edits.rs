//! Changes to a pool's settings and rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::{Directory, Pool, changes};
use crate::lifecycle::{Halt, Refusal, Transaction, lists};
use crate::model::limits;
use crate::state::{Kind, Version};
use crate::wire::internal::{ModuleUseRecord, PoolRecord, ShadowRecord};
use crate::wire::timestamp;
use crate::wire::v1::{self, RulesVersion};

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
pub fn exists(txn: &mut Transaction, name: &str) -> Result<bool, Halt> {
    for name in [name, Directory::DEFAULT] {
        if txn.find::<PoolRecord>(name)?.is_some_and(|record| record.file_settings.or(record.admin_settings).is_some())
        {
            return Ok(true);
        }
    }
    Ok(false)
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

    if record == PoolRecord::default() || before.admin_settings.is_some() && record.admin_settings.is_none() {
        txn.mark_as_ending();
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

pub(super) fn in_force(record: &PoolRecord) -> Option<&RulesVersion> {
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

pub(super) fn dated(txn: &Transaction, version: &RulesVersion) -> RulesVersion {
    RulesVersion { create_time: Some(timestamp(txn.now)), ..version.clone() }
}

pub(super) fn error_line(txn: &Transaction, text: &str) -> v1::LogLine {
    v1::LogLine { time: Some(timestamp(txn.now)), level: "error".into(), text: text.to_owned() }
}
