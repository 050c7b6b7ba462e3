//! The accept loop. It is ours and not tonic's, so that what applies to a connection applies once, to every protocol.

use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::tls::Tls;

/// A frontend may watch each of its players' tickets over one connection.
const STREAMS_A_CONNECTION: u32 = 100_000;
/// A reader whose machine vanished is noticed after twice this, and its matches then go to another.
const PING_PERIOD: Duration = Duration::from_secs(10);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long calls in progress have to finish when the server stops.
const GRACE: Duration = Duration::from_secs(5);
/// After a failure to accept, as when file descriptors have run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Serves until `stopping` is cancelled, and then lets calls in progress finish.
pub async fn serve(listener: TcpListener, tls: Option<Tls>, router: Router, stopping: CancellationToken) {
    let connections = TaskTracker::new();
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "a connection was not accepted");
                tokio::time::sleep(ACCEPT_BACKOFF).await;
                continue;
            }
        };
        stream.set_nodelay(true).ok();
        let (acceptor, router, stopping) = (tls.as_ref().map(Tls::acceptor), router.clone(), stopping.clone());
        connections.spawn(async move {
            match acceptor {
                None => serve_connection(stream, router, stopping).await,
                Some(acceptor) => {
                    if let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                        serve_connection(stream, router, stopping).await;
                    }
                }
            }
        });
    }
    drop(listener);
    connections.close();
    tokio::time::timeout(GRACE, connections.wait()).await.ok();
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    stopping: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new());
    (builder.http2().timer(TokioTimer::new()))
        .max_concurrent_streams(STREAMS_A_CONNECTION)
        // Players leave in crowds, and each cancelled watch is a reset.
        .max_pending_accept_reset_streams(STREAMS_A_CONNECTION as usize)
        .keep_alive_interval(PING_PERIOD)
        .keep_alive_timeout(PING_PERIOD);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
