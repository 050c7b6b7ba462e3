//! Changes to a pool's settings and rules.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use super::transaction::invalid;
use super::{Directory, Halt, Refusal, Transaction, lists};
use crate::model::limits;
use crate::state::{Kind, Version};
use crate::wire::internal::{ModuleUseRecord, PoolRecord};
use crate::wire::v1::{self, RulesVersion};
use crate::wire::{time_from_wire, timestamp};

/// How many versions a pool remembers, and so how many modules it keeps in the store.
const HISTORY: usize = 5;
/// A version that has been in force for longer has proven itself. If it then fails, the tickets have changed.
const PROBATION: Duration = Duration::from_secs(600);

/// A rules version that has passed its trial, and its module.
#[derive(Debug, Clone)]
pub struct Rules {
    pub version: RulesVersion,
    pub module: Bytes,
}

/// What config.json says of a pool's rules.
#[derive(Debug, Clone)]
pub enum FileRules {
    None,
    Loaded(Rules),
    /// The module cannot be used, for this reason. The last good version stays.
    Refused(String),
}

/// The version of a pool's record after a change. `None` if it has no record.
pub type Written = Option<Version>;

/// Takes in a pool's entry of config.json. `None` if the file no longer has one.
pub fn publish(
    txn: &mut Transaction,
    name: &str,
    settings: Option<&v1::PoolSettings>,
    rules: &FileRules,
) -> Result<Written, Halt> {
    let module = if let FileRules::Loaded(rules) = rules { Some(rules) } else { None };
    change(txn, name, module, |txn, record| {
        match rules {
            FileRules::None => {
                (record.file_rules, record.rules_error) =
                    (None, record.rules_error.take().filter(|_| record.admin_rules.is_some()))
            }
            FileRules::Loaded(Rules { version, .. }) => {
                if !same(record.file_rules.as_ref(), &version.version) {
                    record.file_rules = Some(dated(txn, version));
                }
                record.rules_error = None;
            }
            FileRules::Refused(reason) => {
                record.rules_error = Some(error_line(txn, reason));
                // With no good version to keep, the new settings would match without the rules that they call for.
                if record.file_rules.is_none() {
                    return Ok(());
                }
            }
        }
        record.file_settings = settings.cloned();
        Ok(())
    })
}

pub fn put_settings(txn: &mut Transaction, name: &str, settings: &v1::PoolSettings) -> Result<Written, Halt> {
    change(txn, name, None, |_, record| {
        record.admin_settings = Some(settings.clone());
        Ok(())
    })
}

/// Drops what came through the Admin service.
pub fn delete(txn: &mut Transaction, name: &str) -> Result<Written, Halt> {
    change(txn, name, None, |_, record| {
        match (record.admin_settings.take(), record.admin_rules.take(), &record.file_settings) {
            (None, None, None) => Err(Refusal::not_found("pool", name).into()),
            (None, None, Some(_)) => {
                Err(Refusal::WrongState(format!("the pool {name:?} comes from config.json; remove it there")).into())
            }
            _ => {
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

/// Puts a version of the history back in force: the one named, or else the one before the current.
pub fn roll_back(txn: &mut Transaction, name: &str, version: &str) -> Result<Written, Halt> {
    change(txn, name, None, |txn, record| {
        let current = in_force(record).map(|current| current.version.clone()).unwrap_or_default();
        let wanted = |earlier: &&RulesVersion| {
            if version.is_empty() { earlier.version != current } else { earlier.version == version }
        };
        let Some(earlier) = record.history.iter().find(wanted) else {
            if version.is_empty() {
                return Err(Refusal::WrongState(format!("the pool {name:?} has no earlier rules version")).into());
            }
            let known: Vec<_> = record.history.iter().map(|known| &known.version).collect();
            return invalid("version", format_args!("is not in the pool's history, which is {known:?}"));
        };
        (record.admin_rules, record.rules_error) = (Some(dated(txn, earlier)), None);
        // The version left behind goes last, so that rolling back again goes further back.
        let left: Vec<_> = record.history.extract_if(.., |known| known.version == current).collect();
        record.history.extend(left);
        Ok(())
    })
}

/// Withdraws a new version that keeps failing, in favour of the one before. Returns that one, if it did.
pub fn withdraw(txn: &mut Transaction, name: &str, failing: &str, cause: &str) -> Result<Option<String>, Halt> {
    let record = txn.find::<PoolRecord>(name)?.unwrap_or_default();
    let since = in_force(&record).filter(|current| current.version == failing).and_then(|current| current.create_time);
    let on_probation = since.is_some_and(|since| txn.now.since(time_from_wire(since)) < PROBATION);
    let Some(earlier) = record.history.iter().find(|earlier| on_probation && earlier.version != failing) else {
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
fn change(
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
        record.history.retain(|known| known.version != current.version);
        record.history.insert(0, current);
        record.history.truncate(HISTORY);
    }
    let unused = record.file_settings.is_none() && record.admin_settings.is_none() && record.admin_rules.is_none();
    if unused {
        record = PoolRecord { rules_error: record.rules_error, ..PoolRecord::default() };
    }
    if record == before {
        return Ok(version);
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
        .map(|version| version.module_sha256.as_str())
        .collect()
}

fn same(rules: Option<&RulesVersion>, version: &str) -> bool {
    rules.is_some_and(|rules| rules.version == version)
}

fn dated(txn: &Transaction, version: &RulesVersion) -> RulesVersion {
    RulesVersion { create_time: Some(timestamp(txn.now)), ..version.clone() }
}

fn error_line(txn: &Transaction, text: &str) -> v1::LogLine {
    v1::LogLine { time: Some(timestamp(txn.now)), level: "error".into(), text: text.to_owned() }
}
