//! The bounds on what a node takes on at once. Nothing queues behind them: what does not fit is refused.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

use crate::config::ServerLimits;

/// A request must arrive whole within this time, so that a silent caller does not keep its place.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// Request memory is counted in pages of this size. A request's first is covered by the bound on calls.
const PAGE_BYTES: usize = 4 << 10;

pub struct Admission {
    pub connections: Bound,
    pub streams: Bound,
    pub calls: Bound,
    pages: Bound,
}

pub struct Bound {
    free: Arc<Semaphore>,
    size: usize,
    refusal: String,
}

/// A share of a bound, held until it is dropped.
pub type Share = OwnedSemaphorePermit;

impl Bound {
    fn new(size: usize, setting: &str, stated: usize) -> Self {
        let refusal =
            format!("the server is busy; it is at its serverLimits.{setting} of {stated}, so try again later");
        Self { free: Arc::new(Semaphore::new(size)), size, refusal }
    }

    pub fn enter(&self) -> Result<Share, Status> {
        self.take(1)
    }

    pub fn refusal(&self) -> Status {
        Status::resource_exhausted(&self.refusal)
    }

    pub fn in_use(&self) -> usize {
        self.size - self.free.available_permits()
    }

    fn take(&self, count: usize) -> Result<Share, Status> {
        Arc::clone(&self.free).try_acquire_many_owned(count as u32).map_err(|_| self.refusal())
    }
}

impl Admission {
    pub fn new(ServerLimits { connections, streams, calls, request_memory_mib: mib }: ServerLimits) -> Self {
        Self {
            connections: Bound::new(connections, "connections", connections),
            streams: Bound::new(streams, "streams", streams),
            calls: Bound::new(calls, "calls", calls),
            pages: Bound::new(mib * ((1 << 20) / PAGE_BYTES), "requestMemoryMib", mib),
        }
    }

    /// Reads a request's body, if it is at most `limit` bytes, and returns it with the memory that it counts for.
    pub async fn read(
        &self,
        mut body: Body,
        limit: usize,
        too_large: impl Fn() -> Status,
    ) -> Result<(Bytes, Vec<Share>), Status> {
        let read = async {
            let (mut whole, mut shares) = (BytesMut::new(), Vec::new());
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|error| Status::cancelled(format!("the request broke off: {error}")))?;
                let Ok(data) = frame.into_data() else { continue };
                if whole.len() + data.len() > limit {
                    return Err(too_large());
                }
                let pages = (whole.len() + data.len()) / PAGE_BYTES - whole.len() / PAGE_BYTES;
                if pages > 0 {
                    shares.push(self.pages.take(pages)?);
                }
                whole.extend_from_slice(&data);
            }
            Ok((whole.freeze(), shares))
        };
        let late = |_| Status::deadline_exceeded(format!("the request did not arrive within {BODY_TIMEOUT:?}"));
        tokio::time::timeout(BODY_TIMEOUT, read).await.map_err(late)?
    }
}
