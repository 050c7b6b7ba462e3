//! Pools and tickets in the form that matching uses: no strings to compare, and no defaults to look up.

mod affinity;
mod attributes;
mod context;
mod encoding;
mod pair;
mod player_views;
mod point;
mod pool;
mod reading;
mod requirement;
mod roles;
mod set;
mod symbol;
mod ticket;

pub use affinity::CompiledAffinity;
pub use context::MatchContext;
pub use encoding::TicketEncoder;
pub use point::{Cost, Numbers, Point, merged_numbers};
pub use pool::{CompiledPool, CompiledTeam};
pub use reading::Reading;
pub use requirement::CompiledRequirement;
pub use roles::{ALL_ROLES, OPEN, Quota, each_bit};
pub use set::Set;
pub use symbol::Symbol;
pub use ticket::{CompiledPlayer, CompiledTicket, Reach, blocks, size_bit};
