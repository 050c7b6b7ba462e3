//! The model and the engine, built alone with their unit tests and their property tests.

#[path = "../../src/engine/mod.rs"]
pub mod engine;
#[path = "../../src/model/mod.rs"]
pub mod model;

#[cfg(test)]
mod properties;
