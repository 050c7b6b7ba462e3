//! Returning to an earlier rules version, at an operator's word or because a new one keeps failing.

use std::time::Duration;

use super::edits::{change, dated, error_line, in_force};
use super::{Directory, Written};
use crate::lifecycle::transaction::invalid;
use crate::lifecycle::{Halt, Refusal, Transaction};
use crate::wire::internal::PoolRecord;
use crate::wire::time_from_wire;
use crate::wire::v1::RulesVersion;

/// A version that has been in force for longer has proven itself. If it then fails, the tickets have changed.
const PROBATION: Duration = Duration::from_secs(600);

/// Names no rules at all, in a rollback.
const BASELINE: &str = "baseline";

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

fn same(rules: Option<&RulesVersion>, version: &str) -> bool {
    rules.is_some_and(|rules| rules.version == version)
}
