//! The WebAssembly host, which implements the engine's hooks.
//!
//! Calling a guest blocks. Do it on a thread with a stack of [`THREAD_STACK_BYTES`], and never on one of tokio's workers.

pub mod bindings;
mod console;
mod guest;
mod host;
mod instance;
mod journal;
mod sandbox;
mod trial;

use std::sync::Arc;

pub use self::bindings::VERSION as WIT_VERSION;
pub use self::guest::Guest;
pub use self::host::{Host, Module, THREAD_STACK_BYTES};
pub use self::journal::{Cost, Journal, KEPT_LINES};
pub use self::trial::Trial;
use crate::state::{Kind, Store, StoreError};
use crate::wire::{v1, value_to_json};

/// Why a module cannot be put to work.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RulesError {
    /// Build it again.
    #[error("the module cannot be used: {0}")]
    Unusable(String),
    /// Mend its start-up code.
    #[error("the module failed to start: {0}")]
    Start(String),
    /// Mend the parameters. This is the module's own answer, and no fault of its.
    #[error("the module refused its rulesParams: {0}")]
    RefusedParams(String),
    /// Mend the hook.
    #[error("the module failed on the waiting tickets: {0}")]
    Trial(String),
    /// The fault is the server's, or its machine's.
    #[error("the rules host failed: {0}")]
    Host(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A pool's `rulesParams` as a module gets them. None at all are an empty object.
pub fn params_json(params: Option<&prost_types::Value>) -> String {
    params.map(value_to_json).filter(|json| !json.is_null()).map_or_else(|| "{}".to_owned(), |json| json.to_string())
}

/// Names a module together with its parameters.
pub fn version(module: &Module, params: Option<&prost_types::Value>) -> v1::RulesVersion {
    let mut version = host::sha256_hex(&[module.sha256.as_bytes(), params_json(params).as_bytes()]);
    version.truncate(16);
    v1::RulesVersion { version, module_sha256: module.sha256.clone(), params: params.cloned(), create_time: None }
}

/// The module of a version, from the store unless it is compiled already.
pub async fn fetch(host: &Arc<Host>, store: &dyn Store, version: &v1::RulesVersion) -> Result<Arc<Module>, RulesError> {
    if let Some(module) = host.cached(&version.module_sha256) {
        return Ok(module);
    }
    let (host, bytes) = (Arc::clone(host), fetch_bytes(store, version).await?);
    off_the_runtime(move || host.compile(&bytes)).await
}

pub async fn fetch_bytes(store: &dyn Store, version: &v1::RulesVersion) -> Result<bytes::Bytes, RulesError> {
    let record = store.get(&[Kind::Module.key(&version.module_sha256)]).await?.pop().flatten();
    Ok(record.ok_or_else(|| RulesError::Host(format!("the store has no module {}", version.module_sha256)))?.value)
}

/// Runs work that compiles or calls a guest on one of the runtime's blocking threads.
pub async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RulesError> + Send + 'static,
) -> Result<T, RulesError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| RulesError::Host(error.to_string()))?
}
