//! Which matches a round makes, of all that it could.

mod balanced;
mod look_ahead;
mod queue_order;
