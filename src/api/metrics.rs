//! A node's Prometheus registry, and the metrics of its port. Labels come from fixed sets.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tonic::Code;

use super::admission::Admission;
use super::calls::Call;
use crate::director::Director;
use crate::state::Store;

/// A store that does not answer must not fail the scrape that would show it.
const MEASURING_TIMEOUT: Duration = Duration::from_secs(2);
/// By number.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    director: Option<Arc<Director>>,
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    /// Read when they are scraped, in the order of [`Metrics::render`].
    gauges: [Gauge; 5],
    scraping: tokio::sync::Mutex<()>,
}

impl Metrics {
    pub fn new(mut registry: Registry, director: Option<Arc<Director>>) -> Self {
        let calls = Family::default();
        let durations: Family<_, _> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_1, 4.0, 9)));
        registry.register("calls", "Calls, by how they were answered", calls.clone());
        registry.register("call_seconds", "Time to answer a call or open a stream", durations.clone());
        let gauges = [
            ("open_connections", "Open connections"),
            ("open_streams", "Open streams"),
            ("calls_in_progress", "Unary calls in progress"),
            ("store_up", "1 while the store takes writes"),
            ("undelivered_matches", "Matches that await an acknowledgement, on all nodes"),
        ];
        let gauges = gauges.map(|(name, help)| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        });
        Self { registry, director, calls, durations, gauges, scraping: Default::default() }
    }

    pub fn note_call(&self, call: &'static Call, code: Code, took: Duration) {
        let name = ("call", call.method.name());
        self.calls.get_or_create(&[name, ("code", CODES[code as usize])]).inc();
        self.durations.get_or_create(&[name]).observe(took.as_secs_f64());
    }

    pub async fn render(&self, admission: &Admission, store: &dyn Store) -> String {
        // A scrape that has set the gauges reads them before another clears them.
        let _turn = self.scraping.lock().await;
        if let Some(director) = &self.director {
            tokio::time::timeout(MEASURING_TIMEOUT, director.meters.measure_pools()).await.ok();
        }
        let readings = [
            admission.connections.in_use(),
            admission.streams.in_use(),
            admission.calls.in_use(),
            usize::from(store.outage().is_none()),
            self.director.as_ref().map_or(0, |director| director.reports.undelivered_matches()),
        ];
        for (gauge, reading) in self.gauges.iter().zip(readings) {
            gauge.set(reading as i64);
        }
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry).ok();
        text
    }
}
