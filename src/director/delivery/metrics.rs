//! The Prometheus metrics of a director's calls of allocators.

use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type ByAllocator<M> = Family<[(&'static str, String); 1], M>;

pub struct AllocatorMetrics {
    calls: Family<[(&'static str, String); 2], Counter>,
    seconds: ByAllocator<Histogram>,
    in_flight: ByAllocator<Gauge>,
}

impl AllocatorMetrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            calls: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 8))),
            in_flight: Family::default(),
        };
        registry.register("allocator_calls", "Calls of allocators, by what came of them", metrics.calls.clone());
        registry.register("allocator_call_seconds", "How long they took", metrics.seconds.clone());
        registry.register("allocator_calls_in_flight", "Those that await an answer", metrics.in_flight.clone());
        metrics
    }

    pub(super) async fn time<T>(&self, allocator: &str, call: impl Future<Output = T>) -> T {
        let (label, started) = ([("allocator", allocator.to_owned())], Instant::now());
        self.in_flight.get_or_create(&label).inc();
        let answer = call.await;
        self.in_flight.get_or_create(&label).dec();
        self.seconds.get_or_create(&label).observe(started.elapsed().as_secs_f64());
        answer
    }

    pub(super) fn count(&self, allocator: &str, outcome: &str) {
        self.calls.get_or_create(&[("allocator", allocator.to_owned()), ("outcome", outcome.to_owned())]).inc();
    }
}
