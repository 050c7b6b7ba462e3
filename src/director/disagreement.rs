//! Finding the directors whose config files differ from what is in force.

use std::collections::BTreeMap;

use super::mirror::Mirror;
use crate::config::Mode;
use crate::lifecycle::Directory;
use crate::model::{Text, Time};

/// Of one director's pools, so many are named.
const NAMED_POOLS: usize = 20;

impl Mirror {
    /// The live directors that disagree, each with the first of the pools that it lacks or has otherwise.
    pub fn disagreements(&self, now: Time) -> BTreeMap<Text, Vec<String>> {
        let mut disagreements = BTreeMap::new();
        for director in self.cluster.alive_except(Mode::Matchmaker, now) {
            let differing = self.directory.records().filter(|(_, record)| !record.is_agreed_by(director));
            let pools: Vec<_> = differing.take(NAMED_POOLS).map(|(name, _)| name_in_words(name).to_owned()).collect();
            if !pools.is_empty() {
                disagreements.insert(director.clone(), pools);
            }
        }
        disagreements
    }
}

pub fn name_in_words(pool: &str) -> &str {
    if pool == Directory::DEFAULT { "defaultPool" } else { pool }
}
