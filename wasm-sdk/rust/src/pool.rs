//! A pool, and the size of its matches.

/// The pool that a module was started for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pool {
    /// The pool's name.
    pub name: String,
    /// The size of its matches.
    pub seats: Seats,
    /// Empty in a pool without teams.
    pub teams: Vec<TeamShape>,
}

/// One of a pool's teams.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TeamShape {
    /// The team's name.
    pub name: String,
    /// The team's size.
    pub seats: Seats,
    /// Seats kept for each role.
    pub roles: Vec<(String, u32)>,
}

/// How many players, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Seats {
    /// The fewest.
    pub min: u32,
    /// The most.
    pub max: u32,
}

impl Seats {
    /// Just this many.
    pub fn exactly(count: u32) -> Self {
        Self { min: count, max: count }
    }
}
