//! Getting each match to a reader or an allocator, until it is acknowledged.

mod allocators;
mod dispatch;
mod matches;
mod metrics;
mod outbox;

pub use self::allocators::Allocators;
pub use self::dispatch::Dispatcher;
pub use self::matches::{Delivery, MatchReader, TicketsOf};
pub use self::metrics::AllocatorMetrics;
pub use self::outbox::Outbox;
