//! Tickets, their players, and what the queue adds to them.

use std::time::Duration;

use super::invalid::check_not_negative;
use super::requirement::check_wishes;
use super::{
    Affinity, Attributes, Invalid, Requirement, Text, Time, Within, check_name, check_number, check_size, limits,
};

/// One player's or one party's request to play.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ticket {
    pub id: Text,
    pub pool: Text,
    pub attributes: Attributes,
    /// If empty, the ticket is one player whose id is the ticket's.
    pub players: Vec<Player>,
    pub requirements: Vec<Requirement>,
    pub affinities: Vec<Affinity>,
    pub priority: f64,
    pub age_priority: f64,
    pub max_age: Option<Duration>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Player {
    pub id: Text,
    pub attributes: Attributes,
    /// Favourite first. If empty, any.
    pub roles: Vec<Text>,
    /// Milliseconds by region. If empty, any region suits.
    pub latencies: Vec<(Text, f64)>,
    pub avoid: Vec<Text>,
    pub strict: Option<bool>,
}

/// A ticket in a queue: all that the engine and the rules know of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub ticket: Ticket,
    pub submitted_at: Time,
    /// Breaks ties: the lower came first. No two entries of a queue share one.
    pub arrival: u64,
    pub skips: u32,
    /// Players whose stored preference is strict.
    pub strict_players: Vec<Text>,
    /// Regions to stay out of, and until when.
    pub avoided_regions: Vec<(Text, Time)>,
    /// Set if this is a running game, whose roster is the ticket's players.
    pub backfill: Option<Box<Backfill>>,
}

/// What sets a running game apart from a ticket.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Backfill {
    /// For each player of the roster, the index of their team.
    pub teams: Vec<usize>,
    pub open_seats: usize,
    /// Empty if the game does not say.
    pub region: Text,
}

impl Ticket {
    /// How many players the ticket stands for.
    pub fn seats(&self) -> usize {
        self.players.len().max(1)
    }

    /// The id of the player at `index`, which is below [`Ticket::seats`].
    pub fn player_id(&self, index: usize) -> &Text {
        self.players.get(index).map_or(&self.id, |player| &player.id)
    }

    pub fn player_ids(&self) -> impl Iterator<Item = &Text> {
        (0..self.seats()).map(|index| self.player_id(index))
    }

    /// Checks all that can be checked without knowing the pool.
    pub fn validate(&self) -> Result<(), Invalid> {
        check_name("id", &self.id)?;
        check_name("pool", &self.pool)?;
        self.attributes.validate()?;
        check_size("players", self.players.len(), limits::MATCH_PLAYERS, "players")?;
        for (index, player) in self.players.iter().enumerate() {
            player.validate().within_item("players", index)?;
            if self.players[..index].iter().any(|earlier| earlier.id == player.id) {
                let problem = format_args!("{:?} is listed twice", player.id);
                return Err(Invalid::new("id", problem)).within_item("players", index);
            }
        }
        check_wishes(&self.requirements, &self.affinities)?;
        if let Some(index) = self.affinities.iter().position(|affinity| affinity.worth_seconds.is_some()) {
            let problem = "is for a pool's affinities; give a ticket's a weight, which a priced pool counts as seconds";
            return Err(Invalid::new("worthSeconds", problem)).within_item("affinities", index);
        }
        check_number("priority", self.priority)?;
        check_number("agePriority", self.age_priority)
    }
}

impl Player {
    pub fn validate(&self) -> Result<(), Invalid> {
        check_name("id", &self.id)?;
        self.attributes.validate()?;
        for (field, names) in [("roles", &self.roles), ("avoid", &self.avoid)] {
            check_size(field, names.len(), limits::LIST_VALUES, "values")?;
            (names.iter().enumerate()).try_for_each(|(index, name)| check_name("", name).within_item(field, index))?;
        }
        check_size("latencyMs", self.latencies.len(), limits::REGIONS, "regions")?;
        self.latencies.iter().try_for_each(|(region, ms)| {
            check_name("", region).and_then(|()| check_not_negative("", *ms)).within_key("latencyMs", region)
        })
    }
}

impl Entry {
    /// How many players there are. Unlike a ticket, a backfill may have none.
    pub fn seats(&self) -> usize {
        if self.backfill.is_some() { self.ticket.players.len() } else { self.ticket.seats() }
    }

    /// Whether the player at `index` is strict: by their ticket, or else by their stored preference.
    #[inline]
    pub fn is_strict(&self, index: usize) -> bool {
        let stated = self.ticket.players.get(index).and_then(|player| player.strict);
        stated.unwrap_or_else(|| self.strict_players.contains(self.ticket.player_id(index)))
    }
}

/// Who sent a ticket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Frontend,
    Player,
    CryMatch,
}
