//! Results and ratings, and what else outlasts a player's tickets.

mod erasure;
mod ladders;

pub use self::erasure::Eraser;
pub use self::ladders::Ratings;
