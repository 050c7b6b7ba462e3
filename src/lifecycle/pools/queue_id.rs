//! The name of a queue.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::model::{PoolSettings, Scalar, Text, Ticket};

/// What one engine matches: a pool, or one of its partitions.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId {
    pub pool: Text,
    /// Empty for a whole pool, and for the tickets that lack the attribute.
    pub partition: Text,
}

impl QueueId {
    /// A longer value is cut to this length, and a hash of the whole follows it.
    const PARTITION_CHARACTERS: usize = 64;

    pub fn whole(pool: &str) -> Self {
        Self { pool: pool.into(), partition: Text::default() }
    }

    /// The queue of a ticket: by the first value of the pool's `partitionBy` attribute, if it has one.
    pub fn of(ticket: &Ticket, settings: &PoolSettings) -> Self {
        let partition = match ticket.partition(settings) {
            Some(Scalar::Text(text)) => match text.char_indices().nth(Self::PARTITION_CHARACTERS) {
                Some((end, _)) => {
                    let hash: String = Sha256::digest(&text)[..12].iter().map(|byte| format!("{byte:02x}")).collect();
                    compact_str::format_compact!("{}#{hash}", &text[..end])
                }
                None => text,
            },
            Some(Scalar::Number(number)) => compact_str::format_compact!("{}", number + 0.0),
            None => Text::default(),
        };
        Self { pool: ticket.pool.clone(), partition }
    }

    /// The id of the queue's lease and report. The length keeps any two names apart.
    pub fn record_id(&self) -> String {
        format!("{}:{}{}", self.pool.len(), self.pool, self.partition)
    }

    pub fn from_record_id(id: &str) -> Option<Self> {
        let (length, names) = id.split_once(':')?;
        let (pool, partition) = names.split_at_checked(length.parse().ok()?)?;
        Some(Self { pool: pool.into(), partition: partition.into() })
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.partition.as_str() {
            "" => f.write_str(&self.pool),
            partition => write!(f, "{}/{partition}", self.pool),
        }
    }
}
