//! What one transition reads and writes.

use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;

use super::{Refusal, Stored};
use crate::model::{Invalid, Text, Time};
use crate::state::{Batch, Change, Key, Record, Version};

/// Records by key, with `None` for those known not to exist.
pub(super) type Known = HashMap<Key, Option<Record>>;

/// Why a transition did not run to its end.
#[derive(Debug)]
pub enum Halt {
    /// It needs records that have not been fetched, and will be run again with them.
    NeedsRecords,
    Refused(Refusal),
}

impl<E: Into<Refusal>> From<E> for Halt {
    fn from(refusal: E) -> Self {
        Halt::Refused(refusal.into())
    }
}

/// A view of the store that notes each read as a condition, and keeps each write for the batch.
pub struct Transaction<'a> {
    pub now: Time,
    pub(super) retain: Duration,
    pub(super) fetched: &'a Known,
    /// What earlier transitions of the same commit write.
    pub(super) pending: &'a Known,
    pub(super) missing: &'a mut Vec<Key>,
    pub(super) batch: Batch,
    /// Where each key is among the conditions and changes.
    pub(super) places: HashMap<Key, Place>,
    /// Some read saw a write that is not committed yet.
    pub(super) speculative: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    read: bool,
    change: Option<usize>,
}

impl Transaction<'_> {
    /// Asks for records that will be read later, so that they are all fetched at once.
    pub fn want(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<(), Halt> {
        let before = self.missing.len();
        let unknown = keys.into_iter().filter(|key| !self.fetched.contains_key(key) && !self.pending.contains_key(key));
        self.missing.extend(unknown);
        if self.missing.len() == before { Ok(()) } else { Err(Halt::NeedsRecords) }
    }

    pub fn raw(&mut self, key: &Key) -> Result<Option<&Record>, Halt> {
        let place = self.places.entry(key.clone()).or_default();
        if let Some(change) = place.change {
            return Ok(self.batch.changes[change].record.as_ref());
        }
        let pending = self.pending.get(key);
        let Some(record) = pending.or_else(|| self.fetched.get(key)) else {
            self.missing.push(key.clone());
            return Err(Halt::NeedsRecords);
        };
        self.speculative |= pending.is_some();
        if !std::mem::replace(&mut place.read, true) {
            self.batch.expected.push((key.clone(), record.as_ref().map(|record| record.version)));
        }
        Ok(record.as_ref())
    }

    pub fn find<R: Stored>(&mut self, id: &str) -> Result<Option<R>, Halt> {
        let corrupt = || Refusal::Corrupt { kind: R::NOUN, id: id.to_owned() }.into();
        self.raw(&R::KIND.key(id))?.map(|record| R::from_record(record).ok_or_else(corrupt)).transpose()
    }

    pub fn get<R: Stored>(&mut self, id: &str) -> Result<R, Halt> {
        self.find(id)?.ok_or_else(|| Refusal::not_found(R::NOUN, id).into())
    }

    pub fn put<R: Stored>(&mut self, id: &str, value: &R) {
        let record = Record {
            listing: value.listing(),
            due: value.due(self.retain),
            ..self.unfiled(value.encode_to_vec().into())
        };
        self.put_raw(R::KIND.key(id), Some(record));
    }

    pub fn delete<R: Stored>(&mut self, id: &str) {
        self.put_raw(R::KIND.key(id), None);
    }

    pub fn put_raw(&mut self, key: Key, record: Option<Record>) {
        match &mut self.places.entry(key.clone()).or_default().change {
            Some(change) => self.batch.changes[*change].record = record,
            change @ None => {
                *change = Some(self.batch.changes.len());
                self.batch.changes.push(Change { key, record });
            }
        }
    }

    /// A record of this batch that is in no list and never due.
    pub fn unfiled(&self, value: Bytes) -> Record {
        Record { version: self.version(), value, listing: None, due: None }
    }

    /// The version that this transition's writes will have.
    pub fn version(&self) -> Version {
        self.batch.version
    }

    /// Makes the batch conditional on a list being shorter than `limit`.
    pub fn need_room(&mut self, list: Text, limit: usize) {
        self.batch.room_in = Some((list, limit));
    }
}

/// Refuses a command because of one of its fields.
pub(super) fn invalid<T>(path: &str, problem: impl std::fmt::Display) -> Result<T, Halt> {
    Err(Invalid::new(path, problem).into())
}
