//! Why a command was not carried out.

use crate::model::Invalid;
use crate::state::StoreError;

/// Each variant calls for a different remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Correct the request.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The id is wrong, or what it named has ended and is no longer kept.
    #[error("there is no {kind} {id:?}{advice}")]
    NotFound { kind: &'static str, id: String, advice: String },
    /// A player asked for what only a frontend may.
    #[error("{0}")]
    Denied(String),
    /// Use another id, or first end what holds this one.
    #[error("{0}")]
    Duplicate(String),
    /// The command does not apply in the state that things are in.
    #[error("{0}")]
    WrongState(String),
    /// Try again once there is room.
    #[error("{0}")]
    Full(String),
    /// Try again.
    #[error("the records keep changing under this command; try again")]
    Contended,
    /// Try again. The command may have been carried out, and repeating it is safe.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Something other than this server changed the store.
    #[error("the stored {kind} {id:?} cannot be read")]
    Corrupt { kind: &'static str, id: String },
}

impl Refusal {
    pub fn not_found(kind: &'static str, id: &str) -> Self {
        Self::NotFound { kind, id: id.chars().take(crate::model::limits::NAME_BYTES).collect(), advice: String::new() }
    }

    /// `meant` is a listed pool whose name is nearly the same.
    pub fn no_such_pool(name: &str, meant: Option<&str>) -> Self {
        let advice = meant.map(|meant| format!("; did you mean {meant:?}?")).unwrap_or_default();
        Self::NotFound { kind: "pool", id: name.chars().take(crate::model::limits::NAME_BYTES).collect(), advice }
    }
}
