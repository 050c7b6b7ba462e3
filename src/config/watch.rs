//! Noticing that files have changed.
//!
//! Editors save by rename, Kubernetes swaps a symlink to a folder, and some mounts report nothing.
//! So an event is only a hint to look sooner. What decides is a file's metadata, read on a timer too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

/// How often files are looked at when no hint comes.
const RESCAN: Duration = Duration::from_millis(400);
/// A change counts once the files have been still for this long, so that most half-written ones are never read.
const QUIET: Duration = Duration::from_millis(40);
/// A file that is never still is read after this many tries all the same.
const MAX_SETTLES: usize = 25;

pub struct Watcher {
    /// `None` where the system has no watches to spare. The timer is enough.
    events: Option<RecommendedWatcher>,
    hint: Arc<Notify>,
    folders: BTreeSet<PathBuf>,
    seen: BTreeMap<PathBuf, Option<Stamp>>,
}

/// Differs whenever the contents that a path leads to may.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Stamp {
    target: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and when it last changed, which a copy that keeps its times cannot fake.
    identity: (u64, i64, i64),
}

impl Default for Watcher {
    fn default() -> Self {
        let hint = Arc::new(Notify::new());
        let notifier = Arc::clone(&hint);
        let events = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Our own reads are reported too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                notifier.notify_one();
            }
        });
        Self { events: events.ok(), hint, folders: BTreeSet::new(), seen: BTreeMap::new() }
    }
}

impl Watcher {
    /// Watches these files and no others. Call it before reading a new one, so that no change falls between.
    pub fn follow(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        let stamped = |file: PathBuf| {
            let stamp = self.seen.get(&file).cloned().unwrap_or_else(|| Stamp::of(&file));
            (file, stamp)
        };
        self.seen = files.into_iter().map(stamped).collect();
        let absolute = self.seen.keys().filter_map(|file| std::path::absolute(file).ok());
        let folders: BTreeSet<_> = absolute.filter_map(|file| file.parent().map(Path::to_owned)).collect();
        if let Some(events) = &mut self.events {
            self.folders.difference(&folders).for_each(|folder| drop(events.unwatch(folder)));
            folders
                .difference(&self.folders)
                .for_each(|folder| drop(events.watch(folder, RecursiveMode::NonRecursive)));
        }
        self.folders = folders;
    }

    /// Waits until some files have changed and come to rest, and returns them. A wait that is dropped loses no change.
    pub async fn changed(&mut self) -> BTreeSet<PathBuf> {
        let mut stamps = self.look();
        while stamps == self.seen {
            // The pause bounds the work that a busy neighbouring file, such as a log, can cause.
            tokio::time::sleep(QUIET).await;
            tokio::time::timeout(RESCAN, self.hint.notified()).await.ok();
            stamps = self.look();
        }
        for _ in 0..MAX_SETTLES {
            tokio::time::sleep(QUIET).await;
            if std::mem::replace(&mut stamps, self.look()) == stamps {
                break;
            }
        }
        let before = std::mem::replace(&mut self.seen, stamps);
        before.into_iter().filter(|(file, stamp)| self.seen.get(file) != Some(stamp)).map(|(file, _)| file).collect()
    }

    fn look(&self) -> BTreeMap<PathBuf, Option<Stamp>> {
        self.seen.keys().map(|file| (file.clone(), Stamp::of(file))).collect()
    }
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let target = file.canonicalize().ok()?;
        let metadata = target.metadata().ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = Default::default();
        Some(Self { target, length: metadata.len(), modified: metadata.modified().ok(), identity })
    }
}
