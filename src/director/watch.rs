//! Streams that follow a ticket or a pool. They are woken by the feed, and poll nothing.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::Stream;
use futures_util::stream::try_unfold;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Director;
use crate::lifecycle::Refusal;
use crate::model::{DEFAULT_POOL, Text};
use crate::state::{Key, Kind};
use crate::wire::v1;

/// A waiting ticket's place in the queue changes without its record. Its watcher looks again this often.
const REFRESH_PERIOD: Duration = Duration::from_secs(10);
/// A watcher renews a keep-alive this many times within it.
const RENEWALS: u32 = 3;

/// What can be listened for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Record(Key),
    /// A pool's statistics.
    Figures(Text),
    /// The end of a pool's look-ahead hold.
    Hold(Text),
}

/// A bell for each topic that someone listens to.
#[derive(Clone, Default)]
pub struct Bells(Arc<Mutex<HashMap<Topic, watch::Sender<()>>>>);

/// Hears of every ring since it was made. Rings that come while it is busy count as one.
pub struct Listener {
    bells: Bells,
    topic: Topic,
    receiver: watch::Receiver<()>,
}

impl Bells {
    pub fn listen(&self, topic: Topic) -> Listener {
        let receiver = self.0.lock().entry(topic.clone()).or_default().subscribe();
        Listener { bells: self.clone(), topic, receiver }
    }

    pub fn ring(&self, topic: &Topic) {
        self.0.lock().get(topic).into_iter().for_each(|bell| bell.send_replace(()));
    }

    pub fn ring_all(&self) {
        self.0.lock().values().for_each(|bell| bell.send_replace(()));
    }
}

impl Listener {
    pub async fn rung(&mut self) {
        // The bell stays in the map for as long as it has a listener.
        self.receiver.changed().await.ok();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut bells = self.bells.0.lock();
        // Let go under the lock, so that of two listeners leaving at once, one sees that it was the last.
        self.receiver = watch::channel(()).1;
        if bells.get(&self.topic).is_some_and(watch::Sender::is_closed) {
            bells.remove(&self.topic);
        }
    }
}

struct TicketWatch {
    director: Arc<Director>,
    id: String,
    changes: Listener,
    hold: Option<Listener>,
    next_renewal: Instant,
    /// The status last sent, less its estimate, which differs at every look.
    sent: Option<v1::TicketStatus>,
    ended: bool,
}

impl TicketWatch {
    async fn next(&mut self) -> Result<Option<v1::TicketStatus>, Refusal> {
        while !self.ended {
            if let Some(hold) = &mut self.hold {
                tokio::select! {
                    () = self.changes.rung() => {}
                    () = hold.rung() => {}
                    () = tokio::time::sleep_until(self.next_renewal) => {}
                }
            }
            // A renewal rings the ticket's bell, so renewing at every look would never end.
            let renew = self.next_renewal <= Instant::now();
            let (record, status) = self.director.read_ticket(&self.id, renew).await?;
            self.hold.get_or_insert_with(|| self.director.bells.listen(Topic::Hold(record.pool.as_str().into())));
            let keep_alive = Some(Duration::from_micros(record.keep_alive_micros)).filter(|period| !period.is_zero());
            if renew {
                self.next_renewal =
                    Instant::now() + keep_alive.map_or(REFRESH_PERIOD, |period| REFRESH_PERIOD.min(period / RENEWALS));
            }
            self.ended = !record.is_live();
            let comparable = v1::TicketStatus { estimated_wait_seconds: None, expire_time: None, ..status.clone() };
            if self.sent.replace(comparable) != self.sent {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }
}

impl Director {
    /// A ticket's status, now and after each change, until it ends.
    pub fn watch_ticket(self: Arc<Self>, id: String) -> impl Stream<Item = Result<v1::TicketStatus, Refusal>> + Send {
        let changes = self.bells.listen(Topic::Record(Kind::Ticket.key(&id)));
        let watch = TicketWatch {
            director: self,
            id,
            changes,
            hold: None,
            next_renewal: Instant::now(),
            sent: None,
            ended: false,
        };
        try_unfold(watch, |mut watch| async { Ok(watch.next().await?.map(|status| (status, watch))) })
    }

    /// A pool's queue figures, now and after each change.
    pub fn watch_pool(
        self: Arc<Self>,
        pool: &str,
    ) -> impl Stream<Item = Result<v1::QueueStatus, Refusal>> + Send + use<> {
        let pool = if pool.is_empty() { DEFAULT_POOL } else { pool }.to_owned();
        let listener = self.bells.listen(Topic::Figures(pool.as_str().into()));
        try_unfold((self, pool, listener, None), |(director, pool, mut listener, sent)| async move {
            loop {
                director.pool(&pool)?;
                let stats = director.mirror.read().stats(&pool);
                let status = v1::QueueStatus {
                    pool: pool.clone(),
                    waiting_tickets: stats.waiting_tickets,
                    waiting_players: stats.waiting_players,
                    hold_end_time: stats.hold_end_time,
                    typical_wait_seconds: stats.median_wait_seconds,
                };
                if sent.as_ref() != Some(&status) {
                    return Ok(Some((status.clone(), (director, pool, listener, Some(status)))));
                }
                listener.rung().await;
            }
        })
    }
}
