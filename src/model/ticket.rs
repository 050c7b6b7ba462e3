//! Tickets, their players, and what the queue adds to them.

use std::time::Duration;

use super::invalid::check_not_negative;
use super::requirement::check_wishes;
use super::value::check_comparable;
use super::{
    Affinity, Attributes, Form, Invalid, PoolSettings, Reads, Requirement, Scalar, Text, Time, Value, Within,
    check_name, check_number, check_size, limits,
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
        check_number("priority", self.priority)?;
        check_number("agePriority", self.age_priority)
    }

    /// Refuses a text where the ticket or its pool computes with a number. It would never match, and never say why.
    pub fn check_numbers(&self, pool: &PoolSettings) -> Result<(), Invalid> {
        self.check_numbers_in(&self.attributes, pool)?;
        (self.players.iter().enumerate()).try_for_each(|(index, player)| {
            self.check_numbers_in(&player.attributes, pool).within_item("players", index)
        })
    }

    /// Every requirement that its attributes may be put to.
    fn tests<'a>(&'a self, pool: &'a PoolSettings) -> impl Iterator<Item = &'a Requirement> {
        let filters = pool.rules.measures.iter().filter_map(|measure| measure.filter.as_ref());
        self.requirements.iter().chain(&pool.requirements).chain(filters)
    }

    /// Refuses 1 where a list of the ticket or its pool has only "1", and the reverse.
    fn check_quoting(&self, name: &str, value: &Value, pool: &PoolSettings) -> Result<(), Invalid> {
        let mut twins = None;
        for requirement in self.tests(pool) {
            requirement.walk(&mut |attribute, form| {
                if let Form::OneOf(list) | Form::NoneOf(list) = form
                    && attribute == name
                {
                    let mut absent = value.scalars().iter().filter(|own| !list.contains(own));
                    twins = twins.or(absent.find_map(|own| list.iter().find_map(|listed| own.twin(listed))));
                }
            });
        }
        let Some(number) = twins else { return Ok(()) };
        let problem = format_args!(
            "is {number} here and \"{number}\" in a oneOf or noneOf, or the reverse; a number never equals a text, so quote both or neither"
        );
        Err(Invalid::new("", problem)).within_key("attributes", name)
    }

    /// Refuses a number of a 64-bit id's size where it is compared for equality.
    fn check_large_ids(&self, name: &str, value: &Value, pool: &PoolSettings) -> Result<(), Invalid> {
        let Err(refusal) = check_comparable(value.scalars()) else { return Ok(()) };
        let mut is_an_id = pool.partition_by.as_deref() == Some(name);
        is_an_id |=
            pool.measures_of(name).any(|measure| matches!(measure.kind.reads(), Reads::Values | Reads::ValuesOrNone));
        for requirement in self.tests(pool) {
            requirement.walk(&mut |attribute, form| {
                is_an_id |= attribute == name && matches!(form, Form::Shared | Form::OneOf(_) | Form::NoneOf(_));
            });
        }
        if is_an_id { Err(refusal).within_key("attributes", name) } else { Ok(()) }
    }

    fn check_numbers_in(&self, attributes: &Attributes, pool: &PoolSettings) -> Result<(), Invalid> {
        for (name, value) in &attributes.0 {
            self.check_quoting(name, value, pool)?;
            self.check_large_ids(name, value, pool)?;
            let Some(Scalar::Text(text)) = value.scalars().first() else { continue };
            let quoted_number = text.trim().parse::<f64>().is_ok();
            // A skill such as "gold" is a mere text only where nothing would count it as 0.
            let is_meant_as_skill = pool.weighs_skill() || text.contains(|letter: char| letter.is_ascii_digit());
            let mut needs_number = is_meant_as_skill && pool.skill_names().contains(&name.as_str());
            let mut affinities = self.affinities.iter().chain(&pool.affinities);
            needs_number |= affinities.any(|affinity| affinity.attribute == name && affinity.margin > 0.0);
            needs_number |= pool.measures_of(name).any(|measure| measure.kind.reads() == Reads::Number);
            for requirement in self.tests(pool) {
                requirement.walk(&mut |attribute, form| {
                    let numeric =
                        matches!(form, Form::Within(_)) || quoted_number && matches!(form, Form::Range { .. });
                    needs_number |= numeric && attribute == name;
                });
            }
            if needs_number {
                let advice = if quoted_number { "; drop the quotes" } else { "" };
                let problem = format_args!("is the text {text:?}, but it is used as a number{advice}");
                return Err(Invalid::new("", problem)).within_key("attributes", name);
            }
        }
        Ok(())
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
