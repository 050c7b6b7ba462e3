//! The store of a standalone server: records in memory and, unless told otherwise, on disk.
//!
//! One thread owns the disk. It takes all the commits that queued up during its last write, makes
//! them durable together, and only then shows them to readers. Nobody sees what a crash could undo.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, oneshot};

use super::disk::{Disk, Write};
use super::table::{Staged, Table, Verdict};
use super::{Batch, Change, Feed, Key, Outcome, Record, Store, StoreError, system_time};
use crate::model::{Text, Time};

/// A feed that falls this many commits behind starts over from a snapshot.
const FEED_BACKLOG: usize = 1 << 15;
/// Past this many commits waiting for the disk, callers are turned away.
const DISK_BACKLOG: usize = 1 << 16;
/// How often a disk that failed is tried again when no commit comes.
const RETRY_PERIOD: Duration = Duration::from_millis(500);

pub struct LocalStore {
    shared: Arc<Shared>,
    writer: Option<Writer>,
    /// Takes the place of the system's clock, in a simulation.
    virtual_time: Mutex<Option<Time>>,
}

struct Shared {
    table: RwLock<Table>,
    feed: broadcast::Sender<Arc<[Change]>>,
    outage: Mutex<Option<StoreError>>,
}

struct Writer {
    jobs: SyncSender<Job>,
    thread: std::thread::JoinHandle<()>,
}

struct Job {
    batches: Vec<Batch>,
    reply: oneshot::Sender<Result<Vec<Outcome>, StoreError>>,
}

impl LocalStore {
    /// A store that forgets all when dropped. Its calls never wait.
    pub fn in_memory() -> Self {
        Self { shared: Shared::new(Table::default()), writer: None, virtual_time: Mutex::default() }
    }

    /// Opens or creates a data folder, and holds it until the store is dropped.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let mut table = Table::default();
        let disk = Disk::open(folder, |key, record, slot| table.apply(&key, Some(record), slot))?;
        let shared = Shared::new(table);
        let (jobs, queue) = std::sync::mpsc::sync_channel(DISK_BACKLOG);
        let thread = std::thread::Builder::new().name("store".into()).spawn({
            let shared = Arc::clone(&shared);
            move || shared.write_groups(disk, &queue)
        });
        let thread =
            thread.map_err(|error| StoreError::Refused(format!("the store's thread could not start: {error}")))?;
        Ok(Self { shared, writer: Some(Writer { jobs, thread }), virtual_time: Mutex::default() })
    }

    /// Stops the store's clock at `now`.
    pub fn set_time(&self, now: Time) {
        *self.virtual_time.lock() = Some(now);
    }
}

impl Drop for LocalStore {
    fn drop(&mut self) {
        if let Some(Writer { jobs, thread }) = self.writer.take() {
            drop(jobs);
            thread.join().ok();
        }
    }
}

impl Shared {
    fn new(table: Table) -> Arc<Self> {
        Arc::new(Self {
            table: RwLock::new(table),
            feed: broadcast::Sender::new(FEED_BACKLOG),
            outage: Mutex::new(None),
        })
    }

    fn commit_in_memory(&self, batches: Vec<Batch>) -> Vec<Outcome> {
        let mut changes = Vec::with_capacity(batches.iter().map(|batch| batch.changes.len()).sum());
        let nothing_staged = Staged::default();
        let mut table = self.table.write();
        let apply = |batch: Batch| match table.judge(&batch, &nothing_staged) {
            Verdict::Report(outcome) => outcome,
            Verdict::Apply => {
                for change in batch.changes {
                    changes.extend(change.key.kind.is_announced().then(|| change.clone()));
                    table.apply(&change.key, change.record, 0);
                }
                Outcome::Applied
            }
        };
        let outcomes = batches.into_iter().map(apply).collect();
        // Still under the lock, so that feeds see commits in the order that they were applied.
        self.announce(changes);
        outcomes
    }

    fn write_groups(&self, mut disk: Disk, queue: &Receiver<Job>) {
        let mut in_doubt = Vec::new();
        loop {
            let first = match queue.recv_timeout(RETRY_PERIOD) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) if in_doubt.is_empty() => continue,
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let jobs = first.into_iter().chain(queue.try_iter().take(DISK_BACKLOG));
            let (batches, replies): (Vec<_>, Vec<_>) = jobs.map(|job| (job.batches, job.reply)).unzip();
            match self.write_group(&mut disk, batches, &mut in_doubt) {
                Ok(outcomes) => {
                    replies.into_iter().zip(outcomes).for_each(|(reply, outcomes)| drop(reply.send(Ok(outcomes))))
                }
                Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
            }
        }
    }

    /// `in_doubt` holds the keys of a write that failed, and may have reached the disk all the same.
    fn write_group(
        &self,
        disk: &mut Disk,
        jobs: Vec<Vec<Batch>>,
        in_doubt: &mut Vec<Key>,
    ) -> Result<Vec<Vec<Outcome>>, StoreError> {
        let (mut staged, mut changes) = (Staged::default(), Vec::new());
        let table = self.table.read();
        if !in_doubt.is_empty() {
            staged.records.extend(in_doubt.iter().map(|key| (key.clone(), table.get(key).cloned())));
        }
        let mut stage = |batch: Batch| match table.judge(&batch, &staged) {
            Verdict::Report(outcome) => outcome,
            Verdict::Apply => {
                staged.add(&table, &batch.changes);
                changes.extend(batch.changes);
                Outcome::Applied
            }
        };
        let outcomes = jobs.into_iter().map(|batches| batches.into_iter().map(&mut stage).collect()).collect();
        let writes = staged.records.iter().map(|(key, record)| Write {
            key,
            record: record.as_ref(),
            old_slot: table.slot(key),
        });
        let writes: Vec<_> = writes.collect();
        drop(table);
        if writes.is_empty() {
            return Ok(outcomes);
        }

        let written =
            disk.write(&writes).map_err(|error| StoreError::Unavailable(format!("writing to disk failed: {error}")));
        *self.outage.lock() = written.clone().err();
        // Only stored records need restoring. The disk clears the slots of new ones by itself.
        *in_doubt = if written.is_ok() { Vec::new() } else { doubtful_keys(&writes) };
        let mut table = self.table.write();
        for (write, slot) in writes.iter().zip(written?..) {
            table.apply(write.key, write.record.cloned(), slot);
        }
        self.announce(changes);
        Ok(outcomes)
    }

    fn announce(&self, mut changes: Vec<Change>) {
        changes.retain(|change| change.key.kind.is_announced());
        if !changes.is_empty() {
            // With no feed open there is nobody to tell.
            self.feed.send(changes.into()).ok();
        }
    }
}

/// The keys that were on disk before a failed write, and one more so that the write is tried again in any case.
fn doubtful_keys(writes: &[Write]) -> Vec<Key> {
    let stored = writes.iter().enumerate().filter(|(index, write)| *index == 0 || write.old_slot.is_some());
    stored.map(|(_, write)| write.key.clone()).collect()
}

#[async_trait]
impl Store for LocalStore {
    fn now(&self) -> Time {
        self.virtual_time.lock().unwrap_or_else(system_time)
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn outage(&self) -> Option<StoreError> {
        self.shared.outage.lock().clone()
    }

    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        let table = self.shared.table.read();
        Ok(keys.iter().map(|key| table.get(key).cloned()).collect())
    }

    async fn commit(&self, batches: Vec<Batch>) -> Result<Vec<Outcome>, StoreError> {
        // A batch that only checks versions has nothing to make durable.
        let writer = self.writer.as_ref().filter(|_| batches.iter().any(|batch| !batch.changes.is_empty()));
        let Some(writer) = writer else { return Ok(self.shared.commit_in_memory(batches)) };
        let (reply, outcomes) = oneshot::channel();
        let busy = |_| StoreError::Unavailable("the disk cannot keep up".into());
        writer.jobs.try_send(Job { batches, reply }).map_err(busy)?;
        outcomes.await.map_err(|_| StoreError::Unavailable("the store has stopped".into()))?
    }

    async fn lists(&self) -> Result<Vec<(Text, usize)>, StoreError> {
        Ok(self.shared.table.read().lists())
    }

    async fn page(
        &self,
        list: &str,
        after: Option<(u64, &Key)>,
        most: usize,
    ) -> Result<Vec<(Key, Record)>, StoreError> {
        Ok(self.shared.table.read().page(list, after, most))
    }

    async fn rank(&self, list: &str, place: (u64, &Key)) -> Result<usize, StoreError> {
        Ok(self.shared.table.read().rank(list, place))
    }

    async fn soonest(&self, most: usize) -> Result<Vec<(Time, Key)>, StoreError> {
        Ok(self.shared.table.read().soonest(most))
    }

    async fn subscribe(&self) -> Result<Box<dyn Feed>, StoreError> {
        Ok(Box::new(self.shared.feed.subscribe()))
    }
}

#[async_trait]
impl Feed for broadcast::Receiver<Arc<[Change]>> {
    async fn next(&mut self) -> Result<Arc<[Change]>, StoreError> {
        self.recv().await.map_err(|_| StoreError::Resync)
    }
}
