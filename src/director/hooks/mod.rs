//! The hooks that a director calls, `admit` and `events`, and the memory that those share.

mod events;
mod instances;
mod memory;

pub use self::events::Events;
pub use self::instances::Instances;
pub use self::memory::Memories;
