//! The stream of a pool's ready checks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::Stream;
use futures_util::stream::try_unfold;
use tokio::sync::{broadcast, watch};

use crate::director::mirror::Mirror;
use crate::lifecycle::{Records, Refusal, lists};
use crate::model::{DEFAULT_POOL, Time, seconds};
use crate::state::{Record, Stored, read_list};
use crate::wire::internal::ReadyCheckRecord;
use crate::wire::{time_from_wire, v1};

/// A stream that falls this many changes behind reads the store again.
const BACKLOG: usize = 1_024;

pub struct ReadyChecks {
    records: Records,
    mirror: Arc<Mirror>,
    /// Of every pool, as the feed brings them.
    changes: broadcast::Sender<Arc<v1::ReadyCheckStatus>>,
}

impl ReadyChecks {
    pub fn new(records: Records, mirror: Arc<Mirror>) -> Self {
        Self { records, mirror, changes: broadcast::Sender::new(BACKLOG) }
    }

    pub fn announce(&self, record: &Record) {
        if self.changes.receiver_count() > 0
            && let Some(status) = ReadyCheckRecord::from_record(record).and_then(|record| record.status)
        {
            self.changes.send(Arc::new(status)).ok();
        }
    }

    /// A pool's open and lately ended ready checks, and then each change.
    pub async fn watch(
        &self,
        request: v1::WatchReadyChecksRequest,
    ) -> Result<impl Stream<Item = Result<v1::ReadyCheckStatus, Refusal>> + Send + use<>, Refusal> {
        let pool = if request.pool.is_empty() { DEFAULT_POOL.to_owned() } else { request.pool };
        self.mirror.pool(&pool)?;
        let replay = request.replay_seconds.map(|value| seconds("replaySeconds", value)).transpose()?;
        let mut watcher = Watcher {
            pool,
            since: self.records.now().before(replay.unwrap_or(Duration::MAX)),
            changes: self.changes.subscribe(),
            snapshots: self.mirror.listen_for_snapshots(),
            unsent: VecDeque::new(),
            sent: HashMap::default(),
            prune_at: BACKLOG,
            records: self.records.clone(),
        };
        watcher.read_store().await?;
        Ok(try_unfold(watcher, |mut watcher| async { Ok(Some((watcher.next().await?, watcher))) }))
    }
}

struct Watcher {
    records: Records,
    pool: String,
    /// Checks that ended before this are not sent.
    since: Time,
    changes: broadcast::Receiver<Arc<v1::ReadyCheckStatus>>,
    snapshots: watch::Receiver<()>,
    unsent: VecDeque<v1::ReadyCheckStatus>,
    /// By match: how far its check had come when it was last sent, and its deadline.
    sent: HashMap<String, (usize, Time)>,
    /// The size of `sent` at which the checks that the store no longer keeps are dropped from it.
    prune_at: usize,
}

impl Watcher {
    async fn next(&mut self) -> Result<v1::ReadyCheckStatus, Refusal> {
        loop {
            while let Some(status) = self.unsent.pop_front() {
                if self.is_news(&status) {
                    return Ok(status);
                }
            }
            tokio::select! {
                change = self.changes.recv() => match change {
                    Ok(status) if status.r#match.as_ref().is_some_and(|formed| formed.pool == self.pool) => {
                        self.unsent.push_back(Arc::unwrap_or_clone(status));
                    }
                    Ok(_) => {}
                    Err(_) => self.read_store().await?,
                },
                _ = self.snapshots.changed() => self.read_store().await?,
            }
        }
    }

    async fn read_store(&mut self) -> Result<(), Refusal> {
        self.changes = self.changes.resubscribe();
        let records = read_list(&*self.records.store, &lists::ready_checks(&self.pool)).await?;
        let kept = records.iter().filter_map(|(_, record)| ReadyCheckRecord::from_record(record)?.status);
        self.unsent =
            kept.filter(|status| status.end_time.is_none_or(|end| time_from_wire(end) >= self.since)).collect();
        Ok(())
    }

    fn is_news(&mut self, status: &v1::ReadyCheckStatus) -> bool {
        let (Some(formed), Some(check)) = (&status.r#match, &status.ready_check) else { return false };
        let progress = if status.end_time.is_some() { usize::MAX } else { check.accepted_player_ids.len() };
        if self.sent.get(&formed.id).is_some_and(|(sent, _)| *sent >= progress) {
            return false;
        }
        if self.sent.len() >= self.prune_at {
            let (now, retain) = (self.records.now(), self.records.retain);
            self.sent.retain(|_, (_, deadline)| now.since(*deadline) <= 2 * retain);
            self.prune_at = BACKLOG.max(2 * self.sent.len());
        }
        self.sent.insert(formed.id.clone(), (progress, time_from_wire(check.deadline.unwrap_or_default())));
        true
    }
}
