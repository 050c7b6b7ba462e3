//! Room on the disk that is kept back. Removing a record takes a write too, so a disk that filled would stay full.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::state::private_file;

/// Enough for a few of the small commits that a full disk is given.
const RESERVE_BYTES: usize = 2 << 20;
/// The disk counts as having room again only with this much more, or it would fill at the next commit.
const MARGIN_BYTES: usize = 1 << 20;

pub struct Reserve {
    path: PathBuf,
    is_spent: bool,
}

impl Reserve {
    /// Makes the file, unless it is there. If the disk has no room for it, it starts as spent.
    pub fn open(path: PathBuf) -> Self {
        let mut reserve = Self { path, is_spent: false };
        if !reserve.path.metadata().is_ok_and(|file| file.len() == RESERVE_BYTES as u64) {
            reserve.restore();
        }
        reserve
    }

    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    pub fn spend(&mut self) {
        std::fs::remove_file(&self.path).ok();
        self.is_spent = true;
    }

    /// Takes the room back, if the disk has that and more.
    pub fn restore(&mut self) {
        // Zeros would take no room on a file system that compresses.
        let mut filling = vec![0; RESERVE_BYTES + MARGIN_BYTES];
        fastrand::fill(&mut filling);
        let written = (private_file().truncate(true).open(&self.path))
            .and_then(|mut file| file.write_all(&filling).and_then(|()| file.set_len(RESERVE_BYTES as u64)));
        match written {
            Err(error) if is_for_want_of_room(&error) => self.spend(),
            // Any other fault would stop the commits too, and they report it.
            _ => self.is_spent = false,
        }
    }
}

pub fn is_for_want_of_room(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
