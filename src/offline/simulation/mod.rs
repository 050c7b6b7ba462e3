//! `simulate`: scripts from files or made-up players, and what a run of one meant for them.

mod arrival_times;
mod arrivals;
mod demography;
mod html;
mod ladder;
mod population;
mod report;
mod run;
mod splits;
mod sweep;
mod tables;

pub use self::arrivals::{known_columns, read_arrivals};
pub use self::demography::Demography;
pub use self::html::page;
pub use self::population::Population;
pub use self::report::Tally;
pub use self::run::{Estimates, play, simulate};
pub use self::sweep::Sweep;
pub use self::tables::table_of_runs;
