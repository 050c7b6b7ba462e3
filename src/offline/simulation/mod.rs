//! `simulate`: scripts from files or made-up players, and what a run of one meant for them.

mod arrival_times;
mod arrivals;
mod html;
mod ladder;
mod population;
mod report;
mod run;

pub use self::arrivals::{known_columns, read_arrivals};
pub use self::html::page;
pub use self::population::Population;
pub use self::report::Tally;
pub use self::run::{Estimates, play, simulate};
