//! A game matchmaking server with sandboxed, hot-swapped WebAssembly rules.
//!
//! The product is the `matchwright` executable. This library's one public part is [`v1`], its gRPC
//! messages and clients. The hidden modules are open to the project's own tests and benchmarks, and
//! may change in any release. docs/architecture.md maps them.

pub use wire::v1;

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod offline;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod state;
#[doc(hidden)]
pub mod wasm;
#[doc(hidden)]
pub mod wire;

mod api;
mod director;
mod lifecycle;
mod matchmaker;
mod pool;
