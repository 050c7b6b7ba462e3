//! What each of a ticket's players brings to a measure.

use std::borrow::Cow;

use super::party::{combine_numbers, distinct, intersection};
use super::{Entry, Form, Measure, OfParty, PARTY_SIZE, PoolSettings, Reads, Requirement, Scalar, Text, Ticket, Value};

impl Measure {
    /// What each player of a ticket brings to it. `None` for one who is not measured.
    pub fn values(&self, entry: &Entry, pool: &PoolSettings) -> Vec<Option<Value>> {
        let ticket = &entry.ticket;
        // A running game does not say who came together.
        let party_size = if entry.backfill.is_some() { 1 } else { ticket.seats() };
        self.values_of(Group { ticket, players: entry.seats(), party_size }, pool)
    }

    /// The same for a ticket that is no backfill.
    pub(super) fn values_of_party(&self, ticket: &Ticket, pool: &PoolSettings) -> Vec<Option<Value>> {
        self.values_of(Group { ticket, players: ticket.seats(), party_size: ticket.seats() }, pool)
    }

    /// Whether its `where` lets a player of a party through.
    pub(super) fn selects(&self, ticket: &Ticket, player: usize, pool: &PoolSettings) -> bool {
        let party = Group { ticket, players: ticket.seats(), party_size: ticket.seats() };
        self.filter.as_ref().is_none_or(|filter| filter.is_met_by(&|name| party.attribute(player, name, pool)))
    }

    fn values_of(&self, group: Group, pool: &PoolSettings) -> Vec<Option<Value>> {
        let own: Vec<_> = (0..group.players).map(|player| group.attribute(player, &self.attribute, pool)).collect();
        let shared = self.of_party.combine(&own).filter(|_| group.party_size == group.players);
        let value = |(player, own): (usize, Option<Cow<Value>>)| {
            let attribute = |name: &str| match &shared {
                Some(shared) if name == self.attribute => Some(Cow::Borrowed(shared)),
                _ => group.attribute(player, name, pool),
            };
            if self.filter.as_ref().is_some_and(|filter| !filter.is_met_by(&attribute)) {
                return None;
            }
            let value = shared.clone().or(own.map(Cow::into_owned));
            match self.kind.reads() {
                Reads::Presence => (self.attribute.is_empty() || value.is_some()).then_some(Value::List(Vec::new())),
                Reads::Number => value?.number().map(Value::from),
                Reads::Values => value,
                Reads::ValuesOrNone => value.or(Some(Value::List(Vec::new()))),
            }
        };
        own.into_iter().enumerate().map(value).collect()
    }
}

impl OfParty {
    fn combine(self, own: &[Option<Cow<Value>>]) -> Option<Value> {
        let values = || own.iter().flatten().map(Cow::as_ref);
        match self {
            _ if values().next().is_none() => None,
            OfParty::Own => None,
            OfParty::Number(rule) => combine_numbers(&values().collect::<Vec<_>>(), rule).map(Value::from),
            OfParty::Union => Some(Value::List(distinct(values().flat_map(Value::scalars)))),
            OfParty::Intersection => Some(Value::List(intersection(&values().collect::<Vec<_>>()))),
        }
    }
}

/// A party, or a running game's roster.
#[derive(Clone, Copy)]
struct Group<'a> {
    ticket: &'a Ticket,
    players: usize,
    party_size: usize,
}

impl<'a> Group<'a> {
    /// A player's attribute: a built-in one, or else their own, their ticket's, or the pool's default.
    fn attribute(self, index: usize, name: &str, pool: &'a PoolSettings) -> Option<Cow<'a, Value>> {
        let player = self.ticket.players.get(index);
        let list = |texts: Vec<&Text>| {
            (!texts.is_empty()).then(|| Value::List(texts.into_iter().cloned().map(Scalar::Text).collect()))
        };
        let built_in = match name {
            PARTY_SIZE => Some(Value::from(self.party_size as f64)),
            "$playerId" => Some(Value::from(self.ticket.player_id(index).as_str())),
            "$roles" => list(player?.roles.iter().collect()),
            "$regions" => list(player?.latencies.iter().map(|(region, _)| region).collect()),
            _ => return self.ticket.attribute_of(index, name, pool),
        };
        built_in.map(Cow::Owned)
    }
}

impl Requirement {
    /// Whether one player's attributes meet it. It has none of the forms that compare two.
    fn is_met_by<'a>(&self, attribute: &impl Fn(&str) -> Option<Cow<'a, Value>>) -> bool {
        match &self.form {
            Form::Any(nested) => nested.is_empty() || nested.iter().any(|one| one.is_met_by(attribute)),
            form => form.is_met_by(attribute(&self.attribute).as_deref()),
        }
    }
}
