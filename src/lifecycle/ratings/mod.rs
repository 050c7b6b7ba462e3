//! Players' ratings, by ladder.

mod attributes;
mod results;
mod seasons;
mod stored;

pub use self::attributes::remove_from_ticket;
pub(super) use self::attributes::{add_to_ticket, with_rated_roster};
pub(super) use self::results::apply_result;
pub use self::seasons::{carry_over, finish_season, start_season};
pub use self::stored::{import, player_of, rating_key, read};
