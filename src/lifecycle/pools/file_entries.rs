//! The pools that directors' config files list.
//!
//! Directors' files may differ, as they do in a rolling deploy. A pool stays while a live director lists it. The entry
//! in force is the latest edit, but a director that starts with one that has been replaced does not bring it back.

use prost::Message;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::edits::{change, dated, error_line};
use super::{Rules, Written, without_rules};
use crate::lifecycle::{Halt, Transaction};
use crate::state::Kind;
use crate::wire::internal::{NodeRecord, PoolRecord};
use crate::wire::v1::{self, RulesVersion};

/// How many replaced entries a pool remembers.
const SUPERSEDED: usize = 16;

/// A pool as one director's config.json has it.
#[derive(Debug, Clone)]
pub struct FileEntry {
    pub settings: v1::PoolSettings,
    pub rules: FileRules,
}

#[derive(Debug, Clone)]
pub enum FileRules {
    None,
    Loaded(Rules),
    /// The module cannot be used, for this reason. The last good version stays. With none, the pool holds.
    Refused(String),
}

/// Why a director lists an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// Its files were edited while it ran, so this is the latest word.
    Edit,
    /// It has started, or finds that the store lacks its entry.
    Review,
}

/// What came of listing or unlisting a pool.
#[derive(Debug, Default)]
pub struct Outcome {
    pub written: Written,
    pub was_removed: bool,
    pub dropped_an_override: bool,
}

impl FileEntry {
    pub fn hash(&self) -> u64 {
        let version = if let FileRules::Loaded(rules) = &self.rules { rules.version.version.as_str() } else { "" };
        xxh3_64_with_seed(&self.settings.encode_to_vec(), xxh3_64_with_seed(version.as_bytes(), 0))
    }
}

impl PoolRecord {
    /// Whether a director's file says of the pool what is in force.
    pub fn is_agreed_by(&self, director: &str) -> bool {
        self.listings.get(director) == self.file_settings.as_ref().map(|_| &self.file_hash)
    }

    fn overrides(&self) -> [bool; 3] {
        [self.admin_settings.is_some(), self.admin_match_size.is_some(), self.admin_rules.is_some()]
    }

    fn take_in(&mut self, txn: &Transaction, entry: &FileEntry) {
        // Release 0.2.0 kept no hash, and its overrides must outlast the upgrade.
        if self.file_hash != entry.hash() && (self.file_hash != 0 || self.file_settings.is_none()) {
            self.drop_overrides_of_edits_in(entry);
            self.superseded_hashes.retain(|hash| ![self.file_hash, entry.hash()].contains(hash));
            self.superseded_hashes.splice(..0, self.file_settings.as_ref().map(|_| self.file_hash));
            self.superseded_hashes.truncate(SUPERSEDED);
        }
        match &entry.rules {
            FileRules::None => {
                (self.file_rules, self.file_version) = (None, String::new());
                self.rules_error.take_if(|_| self.admin_rules.is_none());
            }
            FileRules::Loaded(Rules { version, .. }) => {
                self.file_rules = Some(match self.file_rules.take() {
                    // Earlier releases store a version with fewer facts about it.
                    Some(known) if known.version == version.version => {
                        RulesVersion { create_time: known.create_time, ..version.clone() }
                    }
                    _ => dated(txn, version),
                });
                (self.file_version, self.rules_error) = (version.version.clone(), None);
            }
            FileRules::Refused(reason) => self.rules_error = Some(error_line(txn, reason)),
        }
        (self.file_settings, self.file_hash) = (Some(entry.settings.clone()), entry.hash());
    }

    /// The later change wins. Settings, their match size and rules are each overridden apart.
    fn drop_overrides_of_edits_in(&mut self, entry: &FileEntry) {
        if self.file_settings.as_ref().map(without_rules) != Some(without_rules(&entry.settings)) {
            self.admin_settings = None;
        }
        let sizes = |settings: &v1::PoolSettings| (settings.match_size, settings.teams.clone());
        if self.file_settings.as_ref().map(sizes).unwrap_or_default() != sizes(&entry.settings) {
            self.admin_match_size = None;
        }
        let has_other_rules = match &entry.rules {
            FileRules::None => !self.file_version.is_empty(),
            FileRules::Loaded(rules) => rules.version.version != self.file_version,
            FileRules::Refused(_) => false,
        };
        if has_other_rules {
            self.admin_rules = None;
        }
    }
}

/// Notes that a director's file lists a pool, and as a rule puts its entry in force.
pub fn list(
    txn: &mut Transaction,
    name: &str,
    director: &str,
    entry: &FileEntry,
    occasion: Occasion,
) -> Result<Outcome, Halt> {
    let module = if let FileRules::Loaded(rules) = &entry.rules { Some(rules) } else { None };
    let (others, mut dropped_an_override) = (other_live_listers(txn, name, director)?, false);
    let written = change(txn, name, module, |txn, record| {
        record.listings.retain(|lister, _| others.contains(lister));
        let is_outdated = occasion == Occasion::Review
            && record.superseded_hashes.contains(&entry.hash())
            && others.iter().any(|other| record.is_agreed_by(other));
        if !is_outdated {
            let overrides = record.overrides();
            record.take_in(txn, entry);
            dropped_an_override = record.overrides() != overrides;
        }
        record.listings.insert(director.to_owned(), entry.hash());
        Ok(())
    })?;
    Ok(Outcome { written, was_removed: false, dropped_an_override })
}

/// Notes that a director's file does not list a pool. If no other live director's does, that removes it.
pub fn unlist(txn: &mut Transaction, name: &str, director: &str) -> Result<Outcome, Halt> {
    let (others, mut outcome) = (other_live_listers(txn, name, director)?, Outcome::default());
    let written = change(txn, name, None, |_, record| {
        record.listings.retain(|lister, _| others.contains(lister));
        if record.file_settings.is_none() {
            record.rules_error.take_if(|_| record.admin_rules.is_none());
        } else if others.is_empty() {
            (outcome.was_removed, outcome.dropped_an_override) = (true, record.overrides().contains(&true));
            *record = PoolRecord::default();
        }
        Ok(())
    })?;
    Ok(Outcome { written, ..outcome })
}

fn other_live_listers(txn: &mut Transaction, name: &str, director: &str) -> Result<Vec<String>, Halt> {
    let listings = txn.find::<PoolRecord>(name)?.unwrap_or_default().listings;
    let listers: Vec<_> = listings.into_keys().filter(|lister| lister != director).collect();
    txn.want(listers.iter().map(|lister| Kind::Node.key(lister)))?;
    let mut alive = Vec::new();
    for lister in listers {
        if txn.find::<NodeRecord>(&lister)?.is_some_and(|node| txn.now.0 < node.alive_until) {
            alive.push(lister);
        }
    }
    Ok(alive)
}
