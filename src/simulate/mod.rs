//! The server's own engine and lifecycle, on a virtual clock.

mod arrival_times;
mod arrivals;
mod html;
mod ladder;
mod modules;
mod players;
mod population;
mod report;
mod world;

pub use self::arrivals::{known_columns, read_arrivals};
pub use self::html::page;
pub use self::players::{Answers, Mishaps, Script};
pub use self::population::Population;
pub use self::report::Tally;
pub use self::world::{Happening, SimulationError, simulate};
