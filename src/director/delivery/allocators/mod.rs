//! Asking for game servers. Each kind of allocator makes one call, and says what should come of the match.

mod agones;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use self::agones::Agones;
use self::webhook::Webhook;
use crate::config::{AllocatorConfig, AllocatorKind};
use crate::model::{Invalid, Within, limits};
use crate::wire::v1;

/// config.json's allocators, by name.
#[derive(Default)]
pub struct Allocators(BTreeMap<String, Arc<Allocator>>);

pub struct Allocator {
    pub name: String,
    backend: Backend,
    pub timeout: Duration,
    pub max_in_flight: usize,
    /// For all pools together.
    turns: Semaphore,
}

enum Backend {
    Webhook(Webhook),
    Agones(Agones),
}

/// What came of one call. No cause holds a URL or a secret.
pub enum Answer {
    Assigned(v1::Ack),
    /// The backend will call `AckMatches`.
    Accepted,
    /// The same match may yet succeed, though not before `retry_after`.
    Failed {
        cause: String,
        retry_after: Duration,
    },
    /// The same match would fail again, so it is released.
    Refused {
        cause: String,
        avoid_region: String,
    },
}

impl Allocators {
    /// Reads their files and variables, and calls none of them.
    pub fn new(configs: &BTreeMap<String, AllocatorConfig>) -> Result<Self, Invalid> {
        let mut allocators = BTreeMap::new();
        for (name, AllocatorConfig { kind, timeout, max_in_flight }) in configs {
            let backend = match kind {
                AllocatorKind::Webhook(config) => Webhook::new(config).map(Backend::Webhook),
                AllocatorKind::Agones(config) => Agones::new(config).map(Backend::Agones).within("agones"),
            };
            let allocator = Allocator {
                name: name.clone(),
                backend: backend.within_key("allocators", name)?,
                timeout: *timeout,
                max_in_flight: *max_in_flight,
                turns: Semaphore::new(limits::ALLOCATOR_CALLS),
            };
            allocators.insert(name.clone(), Arc::new(allocator));
        }
        Ok(Self(allocators))
    }

    pub fn get(&self, name: &str) -> Option<Arc<Allocator>> {
        self.0.get(name).cloned()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }

    /// Agones would give a backfill's newcomers a game server of their own, so their matches go to the game's reader.
    pub fn takes_backfills(&self, name: &str) -> bool {
        self.0.get(name).is_none_or(|allocator| matches!(allocator.backend, Backend::Webhook(_)))
    }
}

impl Allocator {
    pub async fn call(&self, formed: v1::Match) -> Answer {
        let call = async {
            let _turn = self.turns.acquire().await;
            match &self.backend {
                Backend::Webhook(webhook) => webhook.call(formed).await,
                Backend::Agones(agones) => agones.call(formed).await,
            }
        };
        let silence = |_| Answer::failed(format!("no answer came within {} s", self.timeout.as_secs_f64()));
        tokio::time::timeout(self.timeout, call).await.unwrap_or_else(silence)
    }
}

impl Answer {
    pub fn failed(cause: String) -> Self {
        Answer::Failed { cause, retry_after: Duration::ZERO }
    }

    fn refused(cause: String) -> Self {
        Answer::Refused { cause, avoid_region: String::new() }
    }
}
