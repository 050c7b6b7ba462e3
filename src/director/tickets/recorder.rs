//! Appends callers' commands to a file that `simulate` can replay.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use crate::model::Time;
use crate::state::{make_private, private_file};
use crate::wire::internal::Event;
use crate::wire::internal::event::Action;
use crate::wire::to_json;

/// Past this many unwritten events, new ones are left out. A slow disk must not slow matchmaking.
const BACKLOG: usize = 1 << 16;

pub struct Recorder {
    writer: Option<(SyncSender<Event>, JoinHandle<()>)>,
    warned: AtomicBool,
}

impl Recorder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = private_file().append(true).open(path)?;
        make_private(path);
        let (events, backlog) = sync_channel(BACKLOG);
        let thread = std::thread::Builder::new().name("recorder".into()).spawn(move || {
            if let Err(error) = write_all(&backlog, BufWriter::new(file)) {
                tracing::error!(%error, "arrivals are no longer recorded");
            }
        })?;
        Ok(Self { writer: Some((events, thread)), warned: AtomicBool::new(false) })
    }

    pub(super) fn record(&self, now: Time, action: Action) {
        let event = Event { at: Some(now.as_seconds()), action: Some(action) };
        let lost = self.writer.as_ref().is_some_and(|(events, _)| events.try_send(event).is_err());
        if lost && !self.warned.swap(true, Ordering::Relaxed) {
            tracing::warn!("the recording of arrivals cannot keep up, and has gaps");
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some((events, thread)) = self.writer.take() {
            drop(events);
            thread.join().ok();
        }
    }
}

fn write_all(backlog: &Receiver<Event>, mut file: impl Write) -> io::Result<()> {
    for first in backlog {
        for event in std::iter::once(first).chain(backlog.try_iter()) {
            // In one piece, so that the buffer never ends in half a line.
            file.write_all((to_json(&event) + "\n").as_bytes())?;
        }
        file.flush()?;
    }
    Ok(())
}
