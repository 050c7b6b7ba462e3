//! Giving each match to one reader until it is acknowledged.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::{Director, Interest};
use crate::lifecycle::{Refusal, matches};
use crate::model::{Text, check_name, check_size, limits, seconds};
use crate::wire::v1;

const DEFAULT_ACK: Duration = Duration::from_secs(30);
const DEFAULT_IN_FLIGHT: usize = 1_000;
/// Matches claimed in one commit. Small enough that several readers share a burst.
const CLAIMS_A_COMMIT: usize = 128;
const RETRY_PERIOD: Duration = Duration::from_millis(100);
/// How often other nodes' claims are checked for a dead holder.
const REVIEW_PERIOD: Duration = Duration::from_millis(250);

/// One consumer of matches. It claims them only when asked, so one that stalls holds up few.
/// Once it is dropped, those that it has not acknowledged go out again.
pub struct MatchReader {
    director: Arc<Director>,
    id: u64,
    interest: Interest,
    ack: Duration,
    max_in_flight: usize,
}

impl MatchReader {
    /// Waits for matches, through any outage of the store, and claims them.
    pub async fn next(&self) -> Vec<v1::Match> {
        let Self { director, id, interest, max_in_flight, .. } = self;
        loop {
            let news = director.outbox.news.notified();
            match director.outbox.take(*id, interest, CLAIMS_A_COMMIT, *max_in_flight) {
                Err(cooled) => tokio::time::sleep_until(cooled).await,
                Ok(taken) if taken.is_empty() => news.await,
                Ok(taken) => match self.claim(taken).await {
                    claimed if claimed.is_empty() => {}
                    claimed => return claimed,
                },
            }
        }
    }

    /// This runs as a task, because a stream whose reader stalls is polled no more. Matches that were set aside
    /// for it and not yet claimed would have no deadline, and would never go to another reader.
    async fn claim(&self, ids: Vec<Text>) -> Vec<v1::Match> {
        let (director, reader, ack) = (Arc::clone(&self.director), self.id, self.ack);
        let claiming = tokio::spawn(async move {
            loop {
                let results =
                    director.run_each(&ids, |txn, id| matches::claim(txn, id, &director.node, reader, ack)).await;
                if !results.iter().any(|result| matches!(result, Err(Refusal::Store(_) | Refusal::Contended))) {
                    return results.into_iter().flatten().flatten().collect();
                }
                tokio::time::sleep(RETRY_PERIOD).await;
            }
        });
        AbortOnDropHandle::new(claiming).await.unwrap_or_default()
    }
}

impl Drop for MatchReader {
    fn drop(&mut self) {
        self.director.outbox.close_reader(self.id);
    }
}

impl Director {
    pub fn open_reader(
        self: Arc<Self>,
        request: v1::StreamMatchesRequest,
        crymatch_only: bool,
    ) -> Result<MatchReader, Refusal> {
        check_size("pools", request.pools.len(), limits::POOLS, "names")?;
        check_size("regions", request.regions.len(), limits::LIST_VALUES, "names")?;
        // A misspelt pool would otherwise give a stream that is silent for ever.
        request.pools.iter().try_for_each(|pool| self.pool(pool).map(drop))?;
        Ok(MatchReader {
            ack: Some(seconds("ackSeconds", request.ack_seconds)?).filter(|ack| !ack.is_zero()).unwrap_or(DEFAULT_ACK),
            max_in_flight: if request.max_in_flight == 0 { DEFAULT_IN_FLIGHT } else { request.max_in_flight as usize },
            interest: Interest {
                pools: request.pools.into_iter().collect(),
                regions: request.regions.into_iter().collect(),
                crymatch_only,
            },
            id: self.outbox.open_reader(),
            director: self,
        })
    }

    /// Assigns matches, and returns the assignment that won for each.
    pub async fn acknowledge(&self, acks: &[v1::Ack]) -> Vec<Result<Option<prost_types::Value>, Refusal>> {
        self.run_each(acks, |txn, ack| {
            check_name("id", &ack.id)?;
            matches::acknowledge(txn, ack)
        })
        .await
    }

    pub async fn release(&self, request: &v1::ReleaseMatchRequest) -> Result<(), Refusal> {
        check_name("id", &request.id)?;
        self.run(|txn| matches::release(txn, request)).await
    }

    /// Lets matches go out again whose reader or node is gone, without waiting for their claims to lapse.
    pub(super) async fn free_abandoned_claims(self: Arc<Self>) {
        loop {
            let alive: Vec<_> = self.mirror.read().cluster.alive(self.store.now()).map(|(id, _)| id.clone()).collect();
            let abandoned = self.outbox.abandoned(|node| alive.iter().any(|alive| alive == node));
            self.run_each(&abandoned, |txn, (id, claim)| matches::unclaim(txn, id, &claim.node, claim.reader)).await;
            tokio::time::timeout(REVIEW_PERIOD, self.outbox.departure.notified()).await.ok();
        }
    }
}
