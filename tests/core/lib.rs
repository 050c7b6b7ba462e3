//! The server without its port, its command line and wasmtime.

pub use matchwright_engine::{engine, model};

#[path = "../../src/config/mod.rs"]
pub mod config;
#[path = "../../src/director/mod.rs"]
pub mod director;
#[path = "../../src/lifecycle/mod.rs"]
pub mod lifecycle;
#[path = "../../src/matchmaker/mod.rs"]
pub mod matchmaker;
#[path = "../../src/offline/mod.rs"]
pub mod offline;
#[path = "../../src/pool/mod.rs"]
pub mod pool;
#[path = "../../src/rules/mod.rs"]
pub mod rules;
#[path = "../../src/settings/mod.rs"]
pub mod settings;
#[path = "../../src/state/mod.rs"]
pub mod state;
#[path = "../../src/wire/mod.rs"]
pub mod wire;

#[cfg(test)]
mod checks;
