//! The local store's file.
//!
//! Records are kept under slot numbers that only rise, and not under their keys. A commit then
//! touches a few neighbouring pages, where random keys would cost a page a record.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use bytes::{Buf, BufMut, Bytes};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use xxhash_rust::xxh3::xxh3_64;

use super::overlay::Overlay;
use super::{Key, Record, StoreError};

/// The version of the data folder's layout and of the records in it.
const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";
const LOCK_FILE: &str = "lock";
const STATE_FILE: &str = "state.redb";
/// The state file until the folder is whole. A first start that is cut short then leaves nothing that looks damaged.
const DRAFT_FILE: &str = "state.new";
/// A row is a checksum of the rest in 8 bytes, the key after its length in 2, and then the record.
const ROWS: TableDefinition<u64, &[u8]> = TableDefinition::new("records");
/// Reads are served from memory, so the cache need only hold the pages that commits touch.
const CACHE_BYTES: usize = 32 << 20;

pub struct Disk {
    path: PathBuf,
    /// `None` after a failed write, which redb recovers from only by opening the file again.
    database: Option<Database>,
    next_slot: u64,
    _lock: File,
}

/// One record to write or remove.
pub struct Write<'a> {
    pub key: &'a Key,
    pub record: Option<&'a Record>,
    pub old_slot: Option<u64>,
}

impl Disk {
    /// Opens or creates a data folder, and gives each of its records to `load`, with its slot.
    pub fn open(folder: &Path, mut load: impl FnMut(Key, Record, u64)) -> Result<Self, StoreError> {
        let refuse =
            |problem: &dyn Display| StoreError::Refused(format!("the data folder {} {problem}", folder.display()));
        let unusable = |error: std::io::Error| refuse(&format_args!("cannot be used: {error}"));
        std::fs::create_dir_all(folder).map_err(unusable)?;
        let lock = File::options().create(true).append(true).open(folder.join(LOCK_FILE)).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            std::fs::TryLockError::WouldBlock => {
                refuse(&"is in use by another server; stop that one, or set another dataDir")
            }
            std::fs::TryLockError::Error(error) => unusable(error),
        })?;

        let path = folder.join(STATE_FILE);
        let damaged = |error: &dyn Display| {
            refuse(&format_args!("is damaged ({error}); restore it from a backup, or move it away to start empty"))
        };
        let mut next_slot = 0;
        match std::fs::read_to_string(folder.join(FORMAT_FILE)).map(|text| text.trim().parse::<u32>()) {
            Ok(Ok(FORMAT)) if path.exists() => {
                let scan = || {
                    read_all(&path, |key, record, slot| {
                        next_slot = slot + 1;
                        load(key, record, slot);
                    })
                };
                without_panics(scan).map_err(|error| damaged(&error))?;
            }
            Ok(Ok(FORMAT)) if !folder.join(DRAFT_FILE).exists() => return Err(damaged(&"its state file is missing")),
            Ok(Ok(newer)) if newer > FORMAT => {
                return Err(refuse(&format_args!(
                    "has format {newer}, and this release reads up to {FORMAT}; use a newer release"
                )));
            }
            Ok(other) if other != Ok(FORMAT) => return Err(damaged(&"its format file holds no known version")),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(unusable(error)),
            Err(_) if path.exists() => return Err(damaged(&"its format file is missing")),
            _ => create(folder).map_err(|error| refuse(&format_args!("cannot be written: {error}")))?,
        }
        let mut disk = Self { path, database: None, next_slot, _lock: lock };
        disk.write(&[]).map_err(|error| refuse(&format_args!("cannot be written: {error}")))?;
        Ok(disk)
    }

    /// Makes the writes durable, all or none. Write `i` gets the slot `first + i`, and `first` is returned.
    /// After an error it is not known which, so the next call must write the same keys' true records.
    pub fn write(&mut self, writes: &[Write]) -> Result<u64, redb::Error> {
        let first = self.next_slot;
        let database = match self.database.take() {
            Some(database) => database,
            None => Database::builder().set_cache_size(CACHE_BYTES).create(&self.path)?,
        };
        let transaction = database.begin_write()?;
        {
            let mut rows = transaction.open_table(ROWS)?;
            // Whatever a failed write left behind.
            rows.retain_in(first.., |_, _| false)?;
            let mut row = Vec::new();
            for (write, slot) in writes.iter().zip(first..) {
                write.old_slot.map(|old| rows.remove(old)).transpose()?;
                if let Some(record) = write.record {
                    encode_row(write.key, record, &mut row);
                    rows.insert(slot, &row[..])?;
                }
            }
        }
        transaction.commit()?;
        self.database = Some(database);
        self.next_slot += writes.len() as u64;
        Ok(first)
    }
}

type Failure = Box<dyn std::error::Error>;

fn create(folder: &Path) -> Result<(), Failure> {
    let rename_durably = |from: &str, to: &str| {
        File::options().append(true).open(folder.join(from))?.sync_all()?;
        std::fs::rename(folder.join(from), folder.join(to))?;
        // Windows cannot open a folder, and needs no such step.
        File::open(folder).map_or(Ok(()), |folder| folder.sync_all())
    };
    File::create(folder.join(DRAFT_FILE))?;
    Database::create(folder.join(DRAFT_FILE))?;
    std::fs::write(folder.join("format.new"), format!("{FORMAT}\n"))?;
    rename_durably("format.new", FORMAT_FILE)?;
    Ok(rename_durably(DRAFT_FILE, STATE_FILE)?)
}

/// redb trusts the pages of a cleanly closed file, and may panic on those that are not what it wrote.
fn without_panics(scan: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let scanned = std::panic::catch_unwind(std::panic::AssertUnwindSafe(scan));
    std::panic::set_hook(report);
    scanned.unwrap_or_else(|_| Err("its pages are inconsistent".into()))
}

/// Reads every row, and leaves the file as it is.
fn read_all(path: &Path, mut load: impl FnMut(Key, Record, u64)) -> Result<(), Failure> {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    let database: Box<dyn ReadableDatabase> = match builder.open_read_only(path) {
        Ok(database) => Box::new(database),
        Err(redb::DatabaseError::RepairAborted) => Box::new(builder.create_with_backend(Overlay::open(path)?)?),
        Err(error) => return Err(error.into()),
    };
    let transaction = database.begin_read()?;
    let rows = match transaction.open_table(ROWS) {
        Err(redb::TableError::TableDoesNotExist(_)) => return Ok(()),
        rows => rows?,
    };
    for row in rows.iter()? {
        let (slot, row) = row?;
        let (key, record) = decode_row(row.value()).ok_or("a record fails its checksum")?;
        load(key, record, slot.value());
    }
    Ok(())
}

fn encode_row(key: &Key, record: &Record, row: &mut Vec<u8>) {
    let key = key.encode();
    row.clear();
    row.put_u64(0);
    row.put_u16(key.len() as u16);
    row.put_slice(&key);
    record.encode(row);
    let checksum = xxh3_64(&row[8..]);
    row[..8].copy_from_slice(&checksum.to_be_bytes());
}

fn decode_row(mut row: &[u8]) -> Option<(Key, Record)> {
    if row.try_get_u64().ok()? != xxh3_64(row) {
        return None;
    }
    let length = usize::from(row.try_get_u16().ok()?);
    let (key, record) = row.split_at_checked(length)?;
    Some((Key::decode(key)?, Record::decode(Bytes::copy_from_slice(record))?))
}
