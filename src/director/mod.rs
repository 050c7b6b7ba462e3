//! Carries out callers' commands through the lifecycle, and delivers matches.

mod admin;
mod allocators;
mod arrivals;
mod delivery;
mod disagreement;
mod endings;
mod events;
mod explain;
mod explain_pool;
mod history;
mod intake;
mod memory;
mod meters;
mod mirror;
mod outbox;
pub mod outgoing;
mod player_view;
mod players;
mod publish;
mod ratings;
mod ready_checks;
mod recorder;
mod rehearsal;
mod rules_trial;
mod rules_versions;
mod shadow;
mod statistics;
mod sweeper;
mod tickets;
mod watch;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::RwLock;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;

pub use self::allocators::Allocators;
pub use self::delivery::MatchReader;
pub use self::events::Docket;
pub use self::intake::owners_in;
pub use self::memory::read_memory;
pub use self::outbox::Interest;
pub use self::players::{Member, PlayerClaims};
pub use self::publish::{PublishError, Publisher};

use self::mirror::Mirror;
use self::outbox::Outbox;
use self::recorder::Recorder;
use self::sweeper::Alarm;
use self::watch::Bells;
use crate::config::{Config, FileError};
use crate::lifecycle::{Halt, Pool, Refusal, Transaction, execute, execute_one, lists};
use crate::model::{Invalid, Text, limits};
use crate::rules::Host;
use crate::state::{Store, follow};
use crate::wire::internal::NodeRecord;

pub struct Director {
    store: Arc<dyn Store>,
    host: Arc<Host>,
    node: Text,
    /// What this node says of itself.
    introduction: NodeRecord,
    retain: Duration,
    /// How many players may have a strict preference.
    most_preferences: usize,
    recorder: Option<Recorder>,
    mirror: RwLock<Mirror>,
    outbox: Outbox,
    allocators: RwLock<Allocators>,
    allocator_metrics: allocators::AllocatorMetrics,
    ready_checks: ready_checks::ReadyChecks,
    endings: endings::Endings,
    meters: meters::Meters,
    arrivals: arrivals::Arrivals,
    intakes: intake::Intakes,
    pending_events: events::Pending,
    bells: Bells,
    alarm: Alarm,
    last_arrival: AtomicU64,
    active_queues: tickets::ActiveQueues,
    /// Explanations in progress. Each takes a thread, and may start a guest.
    explanations: Arc<tokio::sync::Semaphore>,
    /// Counts the snapshots that the mirror has started from.
    snapshots: tokio::sync::watch::Sender<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Allocator(#[from] Invalid),
}

impl Director {
    /// Reads the store, and spawns the director's background work into `tasks`.
    pub async fn start(
        store: Arc<dyn Store>,
        host: Arc<Host>,
        node: &str,
        introduction: NodeRecord,
        config: &Config,
        registry: &mut Registry,
        tasks: &mut JoinSet<()>,
    ) -> Result<Arc<Self>, StartError> {
        let (settings, allocators) = (&config.node, Allocators::new(&config.allocators)?);
        let open = |path: &Path| {
            Recorder::open(path).map_err(|error| FileError::new(path, format_args!("cannot be written: {error}")))
        };
        let recorder = settings.record_arrivals.as_deref().map(open).transpose()?;
        let mut news = Box::pin(follow(Arc::clone(&store), |list| {
            [lists::POOLS, lists::NODES, lists::LEASES, lists::REPORTS, lists::DELIVERIES, lists::TALLIES]
                .contains(&list)
                || lists::holds_matches(list)
                || lists::events_pool(list).is_some()
        }));
        let director = Arc::new(Self {
            store,
            host,
            node: node.into(),
            introduction,
            retain: settings.retain,
            most_preferences: settings.server_limits.preferences,
            recorder,
            mirror: RwLock::default(),
            outbox: Outbox::new(node),
            allocators: RwLock::new(allocators),
            allocator_metrics: allocators::AllocatorMetrics::register(registry),
            ready_checks: ready_checks::ReadyChecks::default(),
            endings: endings::Endings::default(),
            meters: meters::Meters::register(registry),
            arrivals: arrivals::Arrivals::default(),
            intakes: intake::Intakes::default(),
            pending_events: events::Pending::default(),
            bells: Bells::default(),
            alarm: Alarm::default(),
            last_arrival: AtomicU64::new(0),
            active_queues: tickets::ActiveQueues::default(),
            explanations: Arc::new(tokio::sync::Semaphore::new(limits::EXPLANATIONS)),
            snapshots: tokio::sync::watch::Sender::new(0),
        });
        news.next().await.into_iter().for_each(|snapshot| director.take_in(snapshot));
        let follower = Arc::clone(&director);
        tasks.spawn(news.map(move |news| follower.take_in(news)).collect());
        tasks.spawn(Arc::clone(&director).sweep());
        tasks.spawn(Arc::clone(&director).free_abandoned_claims());
        tasks.spawn(Arc::clone(&director).call_allocators());
        tasks.spawn(Arc::clone(&director).tell_rules_of_events());
        tasks.spawn(Arc::clone(&director).run_shadows());
        tasks.spawn(Arc::clone(&director).store_endings());
        Ok(director)
    }

    /// What is in force for a pool.
    pub fn pool(&self, name: &str) -> Result<Arc<Pool>, Refusal> {
        self.mirror.read().directory.pool(name).cloned()
    }

    async fn run<T>(&self, transition: impl Fn(&mut Transaction) -> Result<T, Halt>) -> Result<T, Refusal> {
        execute_one(&*self.store, self.retain, transition).await
    }

    async fn run_each<C, T>(
        &self,
        commands: &[C],
        transition: impl Fn(&mut Transaction, &C) -> Result<T, Halt>,
    ) -> Vec<Result<T, Refusal>> {
        execute(&*self.store, self.retain, commands, transition).await
    }

    /// A number that orders tickets by arrival: the time, above ten bits that keep two directors' apart.
    fn next_arrival(&self) -> u64 {
        let by_clock = self.store.now().0 << 10 | fastrand::u64(..1 << 9);
        let next = |last: u64| by_clock.max(last + 1);
        next(self.last_arrival.update(Ordering::Relaxed, Ordering::Relaxed, next))
    }
}
