//! Following a namespace's stream of changes.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::{Buf, Bytes};
use redis::aio::MultiplexedConnection;

use super::link::{Link, unavailable};
use super::{Keys, connect};
use crate::state::{Change, Feed, Key, Record, StoreError};

/// Well under the response time-out, and short enough to notice a new session soon.
const BLOCK_MILLISECONDS: u64 = 250;
const ENTRIES_PER_READ: usize = 1_024;

/// An entry's id, and its one field: a position that counts entries, and the changes.
type StreamEntry = (String, (u64, Vec<u8>));

pub struct RedisFeed {
    link: Arc<Link>,
    session: u64,
    /// A blocking read holds up its connection, so the feed has one to itself.
    connection: MultiplexedConnection,
    stream: String,
    last_id: String,
    last_position: u64,
}

impl RedisFeed {
    pub async fn open(link: Arc<Link>, keys: &Keys) -> Result<Self, StoreError> {
        let session = link.session()?;
        let mut connection =
            connect::to_server(&link.options, &session.address).await.map_err(|error| link.failed(error))?;
        // Not in a transaction, which a Redis that is full would refuse. An entry holds its own position.
        let mut latest = redis::pipe();
        latest.cmd("GET").arg(&keys.position).cmd("XREVRANGE").arg(&keys.feed).arg(("+", "-", "COUNT", 1));
        let (position, mut entries): (Option<u64>, Vec<StreamEntry>) =
            latest.query_async(&mut connection).await.map_err(|error| link.failed(error))?;
        let (last_id, (last_position, _)) = entries.pop().unwrap_or(("0".into(), (position.unwrap_or(0), Vec::new())));
        Ok(Self { link, session: session.number, connection, stream: keys.feed.clone(), last_id, last_position })
    }
}

#[async_trait]
impl Feed for RedisFeed {
    async fn next(&mut self) -> Result<Arc<[Change]>, StoreError> {
        let mut changes = Vec::new();
        while changes.is_empty() {
            if self.link.session()?.number != self.session {
                return Err(StoreError::Resync);
            }
            let mut read = redis::cmd("XREAD");
            read.arg(("COUNT", ENTRIES_PER_READ, "BLOCK", BLOCK_MILLISECONDS, "STREAMS", &self.stream, &self.last_id));
            let streams: Option<Vec<(String, Vec<StreamEntry>)>> =
                read.query_async(&mut self.connection).await.map_err(|error| unavailable(&error))?;
            for (id, (position, entry)) in streams.into_iter().flatten().flat_map(|(_, entries)| entries) {
                // A gap means that the stream was trimmed past this reader, or emptied.
                if position != self.last_position + 1 {
                    return Err(StoreError::Resync);
                }
                (self.last_id, self.last_position) = (id, position);
                decode_entry(&entry, &mut changes).ok_or(StoreError::Resync)?;
            }
        }
        Ok(changes.into())
    }
}

/// Each change is the lengths of its key and record in 2 and 4 bytes, and then the two.
fn decode_entry(mut entry: &[u8], changes: &mut Vec<Change>) -> Option<()> {
    while !entry.is_empty() {
        let (key_length, record_length) = (entry.try_get_u16().ok()?, entry.try_get_u32().ok()?);
        let (key, rest) = entry.split_at_checked(key_length.into())?;
        let (record, rest) = rest.split_at_checked(record_length as usize)?;
        entry = rest;
        // Copied, so that one waiting ticket does not keep a whole entry in memory.
        let record = if record.is_empty() { None } else { Some(Record::decode(Bytes::copy_from_slice(record))?) };
        changes.extend(Key::decode(key).map(|key| Change { key, record }));
    }
    Some(())
}
