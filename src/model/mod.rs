//! Tickets, pool settings and limits: plain data and its validation. No I/O and no clock.

mod constraint;
mod eligibility;
mod invalid;
mod latest;
pub mod limits;
mod lineup;
mod measure;
mod party;
mod player_views;
mod rating;
mod requirement;
mod settings;
mod ticket;
mod time;
mod value;
mod waits;

pub use constraint::{Bound, MatchConstraint, MatchRules, Rule, version_at};
pub use eligibility::{Exemptions, Origin};
pub use invalid::{Invalid, Within, check_exact, check_name, check_not_negative, check_number, check_size};
pub use latest::Latest;
pub use lineup::{Lineup, Seat, Team};
pub use measure::{BUILT_IN_ATTRIBUTES, Measure, MeasureKind, OfParty, Over, PARTY_SIZE, Reads};
pub use player_views::{PlayerViews, shared_values};
pub use rating::{Rating, RatingModel};
pub use requirement::{Affinity, Form, LATENCY, Relaxation, Requirement};
pub use settings::{
    AvoidScope, Delivery, LookAhead, OnRulesError, PartyRule, PoolSettings, RelaxBy, Seats, ShortMatchTeams, Strategy,
    TeamFormation, TeamShape, Widening, holds_skill,
};
pub use ticket::{Backfill, Entry, Player, Ticket};
pub use time::{Time, seconds};
pub use value::{Attributes, Scalar, Text, Value, is_within};
pub use waits::{Profile, WaitModel};

/// The pool of a ticket that names none.
pub const DEFAULT_POOL: &str = "default";
