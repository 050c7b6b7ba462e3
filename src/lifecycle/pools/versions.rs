//! The rules versions that a pool remembers: the one in force, those before it, and last those that were rolled back.

use crate::wire::internal::PoolRecord;
use crate::wire::v1::RulesVersion;

/// How many versions a pool remembers, and so how many modules it keeps in the store.
const HISTORY: usize = 5;

impl PoolRecord {
    /// The latest version but `current` that no rollback has left behind.
    pub(super) fn version_before(&self, current: &str) -> Option<&RulesVersion> {
        self.history.iter().find(|known| known.version != current && !self.rolled_back.contains(&known.version))
    }

    /// If the pool runs the default pool's rules, it takes up their history, ahead of what it had of its own.
    pub fn inherit_history(&mut self, default: &PoolRecord) {
        if self.admin_rules.is_none() && self.file_settings.is_none() && default.file_rules.is_some() {
            for version in default.history.iter().rev() {
                self.put_first(version.clone());
            }
        }
    }

    pub(super) fn put_first(&mut self, version: RulesVersion) {
        self.rolled_back.retain(|left| *left != version.version);
        self.history.retain(|known| known.version != version.version);
        self.history.insert(0, version);
    }

    pub(super) fn trim_history(&mut self) {
        let dropped = self.history.split_off(HISTORY.min(self.history.len()));
        self.history_is_cut |= dropped.iter().any(|known| !self.rolled_back.contains(&known.version));
        self.rolled_back.retain(|left| self.history.iter().any(|known| known.version == *left));
        self.rolled_back.sort();
        self.rolled_back.dedup();
    }

    pub(super) fn forget_history(&mut self) {
        (self.history, self.rolled_back, self.history_is_cut) = Default::default();
    }
}
