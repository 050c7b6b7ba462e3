//! Streams that follow a ticket or a pool. They are woken by the feed, and poll nothing.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, try_unfold};
use futures_util::{Stream, StreamExt};
use prost::Message;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64;

use super::player_view::{view, view_with_ticket};
use super::{PlayerClaims, Statuses, with_ticket};
use crate::director::bells::{Listener, Topic};
use crate::lifecycle::Refusal;
use crate::lifecycle::tickets::{self, Reading};
use crate::model::{DEFAULT_POOL, check_name, limits, seconds};
use crate::state::Kind;
use crate::wire::internal::TicketRecord;
use crate::wire::v1::{self, TicketState};

/// A waiting ticket's place in the queue changes without its record. Its watcher looks again this often.
const REFRESH_PERIOD: Duration = Duration::from_secs(10);
/// A watcher renews a keep-alive this many times within it.
const RENEWALS: u32 = 3;

struct TicketWatch {
    statuses: Arc<Statuses>,
    id: String,
    /// Set if a player watches.
    player: Option<Arc<PlayerClaims>>,
    changes: Listener,
    hold: Option<Listener>,
    next_renewal: Instant,
    /// A hash of the status last sent, less the times that differ at every look.
    sent: Option<u64>,
    ended: bool,
}

impl TicketWatch {
    async fn open(statuses: Arc<Statuses>, named: &str, player: Option<Arc<PlayerClaims>>) -> Result<Self, Refusal> {
        let id = statuses.ticket_id_for(named, player.as_deref()).await?;
        let changes = statuses.mirror.listen(Topic::Record(Kind::Ticket.key(&id)));
        Ok(Self { statuses, id, player, changes, hold: None, next_renewal: Instant::now(), sent: None, ended: false })
    }

    /// Waits for a status that has not been sent.
    async fn next(&mut self) -> Result<Option<v1::TicketStatus>, Refusal> {
        while !self.ended {
            self.await_change().await;
            // Boxed, so that a watch takes little memory while it waits.
            let (record, mut status) = Box::pin(self.look()).await?;
            if let Some(player) = &self.player {
                status = view(&self.statuses.mirror, player, record.origin(), status);
            }
            let comparable = v1::TicketStatus { estimated_wait_seconds: None, expire_time: None, ..status.clone() };
            if self.sent.replace(xxh3_64(&comparable.encode_to_vec())) != self.sent {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    /// Before the first look it returns at once.
    async fn await_change(&mut self) {
        if let Some(hold) = &mut self.hold {
            tokio::select! {
                () = self.changes.rung() => {}
                () = hold.rung() => {}
                () = tokio::time::sleep_until(self.next_renewal) => {}
            }
        }
    }

    async fn look(&mut self) -> Result<(TicketRecord, v1::TicketStatus), Refusal> {
        // A renewal rings the ticket's bell, so renewing at every look would never end.
        let renew = self.next_renewal <= Instant::now();
        let (record, status) =
            self.statuses.read_ticket(&self.id, if renew { Reading::Renews } else { Reading::Passive }).await?;
        self.hold.get_or_insert_with(|| self.statuses.mirror.listen(Topic::Hold(record.pool.as_str().into())));
        let keep_alive = Some(Duration::from_micros(record.keep_alive_micros)).filter(|period| !period.is_zero());
        let next_renewal =
            Instant::now() + keep_alive.map_or(REFRESH_PERIOD, |period| REFRESH_PERIOD.min(period / RENEWALS));
        // The pool's keep-alive may have been shortened since the last renewal.
        self.next_renewal = if renew { next_renewal } else { next_renewal.min(self.next_renewal) };
        self.ended = !record.is_live();
        // A player may have been taken off the ticket since it was found to be theirs.
        self.player.iter().try_for_each(|player| tickets::check_owner(&record, &player.id))?;
        Ok((record, status))
    }
}

impl Statuses {
    /// A ticket's status, now and after each change, until it ends. A ticket that cannot be read gives no stream.
    pub async fn watch_ticket(
        self: Arc<Self>,
        id: &str,
        player: Option<Arc<PlayerClaims>>,
    ) -> Result<impl Stream<Item = Result<v1::TicketStatus, Refusal>> + Send + use<>, Refusal> {
        let mut watch = TicketWatch::open(self, id, player).await?;
        let first = watch.next().await?;
        let rest = try_unfold(watch, |mut watch| async { Ok(watch.next().await?.map(|status| (status, watch))) });
        Ok(stream::iter(first.map(Ok)).chain(rest))
    }

    /// Reads a ticket. If the request says so, it first waits for the state to change, or for `stop`.
    pub async fn get_ticket(
        self: Arc<Self>,
        request: &v1::TicketId,
        player: Option<Arc<PlayerClaims>>,
        stop: impl Future<Output = ()>,
    ) -> Result<v1::TicketStatus, Refusal> {
        let wait = seconds("waitSeconds", request.wait_seconds)?.min(Duration::from_secs_f64(limits::POLL_SECONDS));
        let (record, status) = if wait.is_zero() {
            self.read_ticket(&self.ticket_id_for(&request.id, player.as_deref()).await?, Reading::Renews).await?
        } else {
            let mut watch = TicketWatch::open(Arc::clone(&self), &request.id, player.clone()).await?;
            let mut latest = watch.look().await?;
            let known = match (request.known_state(), latest.1.state()) {
                // A ready check has a deadline, so it is news unless the caller says that it is not.
                (TicketState::Unspecified, TicketState::Proposed) => TicketState::Waiting,
                (TicketState::Unspecified, state) | (state, _) => state,
            };
            let mut over = std::pin::pin!(tokio::time::timeout(wait, stop));
            let mut is_over = false;
            while latest.1.state() == known && !watch.ended && !is_over {
                tokio::select! {
                    () = watch.await_change() => {}
                    _ = &mut over => (is_over, watch.next_renewal) = (true, Instant::now()),
                }
                latest = watch.look().await?;
            }
            latest
        };
        let Some(player) = player else { return Ok(with_ticket(&record, status)) };
        tickets::check_owner(&record, &player.id)?;
        Ok(view_with_ticket(&self.mirror, &player, &record, status))
    }

    async fn ticket_id_for(&self, named: &str, player: Option<&PlayerClaims>) -> Result<String, Refusal> {
        check_name("id", named)?;
        match player {
            Some(player) => self.records.run(|txn| tickets::find_own(txn, &player.id, named)).await,
            None => Ok(named.to_owned()),
        }
    }

    /// A pool's queue figures, now and after each change.
    pub fn watch_pool(
        self: Arc<Self>,
        pool: &str,
    ) -> Result<impl Stream<Item = Result<v1::QueueStatus, Refusal>> + Send + use<>, Refusal> {
        let pool = if pool.is_empty() { DEFAULT_POOL } else { pool }.to_owned();
        self.mirror.pool(&pool)?;
        let listener = self.mirror.listen(Topic::Figures(pool.as_str().into()));
        Ok(try_unfold((self, pool, listener, None), |(statuses, pool, mut listener, sent)| async move {
            loop {
                statuses.mirror.pool(&pool)?;
                let stats = statuses.mirror.read().stats(&pool, statuses.records.now());
                let status = v1::QueueStatus {
                    pool: pool.clone(),
                    waiting_tickets: stats.waiting_tickets,
                    waiting_players: stats.waiting_players,
                    hold_end_time: stats.hold_end_time,
                    typical_wait_seconds: stats.median_wait_seconds,
                };
                if sent.as_ref() != Some(&status) {
                    return Ok(Some((status.clone(), (statuses, pool, listener, Some(status)))));
                }
                listener.rung().await;
            }
        }))
    }
}
