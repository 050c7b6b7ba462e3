//! Which matches a round makes, of all that it could.

mod balanced;
mod look_ahead;
mod patience;
mod queue_order;
mod waking;

pub use patience::Patience;
pub use waking::Wakers;
