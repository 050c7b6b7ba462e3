//! A guest's standard output and error, which go to its journal.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::rules::{Journal, clip};

/// A guest may write this much at once, and a line is cut at this length.
const CHUNK_BYTES: usize = 4_096;

#[derive(Clone)]
pub struct Console {
    journal: Journal,
    last_words: LastWords,
    is_error: bool,
    partial: Arc<Mutex<Vec<u8>>>,
}

/// What a guest last said in the current call by way of an error. If the call then traps, it is likely why.
#[derive(Clone, Default)]
pub struct LastWords(Arc<Mutex<String>>);

impl LastWords {
    pub fn replace(&self, text: &str) {
        // A Rust panic breaks the line after its place.
        *self.0.lock() = clip(text).replacen(":\n", ": ", 1);
    }

    /// A traceback comes as many lines, of which the last say the most.
    fn append(&self, line: &str) {
        let mut words = self.0.lock();
        let joint = if words.is_empty() { "" } else { "\n" };
        words.extend([joint, line]);
        let excess = words.ceil_char_boundary(words.len().saturating_sub(CHUNK_BYTES / 4));
        words.drain(..excess);
    }

    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock())
    }
}

impl Console {
    pub fn new(journal: &Journal, last_words: &LastWords, is_error: bool) -> Self {
        Self { journal: journal.clone(), last_words: last_words.clone(), is_error, partial: Arc::default() }
    }

    fn emit(&self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_end();
        if line.is_empty() {
            return;
        }
        self.journal.log(if self.is_error { "warn" } else { "info" }, line);
        if self.is_error {
            self.last_words.append(line);
        }
    }
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut partial = self.partial.lock();
        for piece in bytes[..bytes.len().min(CHUNK_BYTES)].split_inclusive(|byte| *byte == b'\n') {
            partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") || partial.len() >= CHUNK_BYTES {
                self.emit(&std::mem::take(&mut *partial));
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK_BYTES)
    }
}

#[async_trait::async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}

impl IsTerminal for Console {
    /// So that C's library flushes at the end of each line.
    fn is_terminal(&self) -> bool {
        !self.is_error
    }
}

impl StdoutStream for Console {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}
