//! How a ticket looks from each of its players, where they differ. A requirement holds for each, so that a party
//! carries no member past it.

use std::borrow::Cow;

use super::party::intersection;
use super::{Attributes, Form, PoolSettings, Text, Ticket, Value};

/// Each view has the same attributes: those in which some player differs from the party. One that a player lacks is an
/// empty list.
#[derive(Debug, Default)]
pub struct PlayerViews {
    /// Each with the index of its player. There are none if nobody differs.
    pub views: Vec<(usize, Attributes)>,
    /// The values that every view has.
    pub common: Attributes,
}

impl PlayerViews {
    /// `combined` is all of the ticket's attributes. What a ticket states must hold as well as what its players do, so
    /// a player who contradicts their ticket has a view for each.
    pub fn of_party(ticket: &Ticket, combined: &Attributes, pool: &PoolSettings) -> Self {
        let has_one_source = match &ticket.players[..] {
            [only] => only.attributes.0.is_empty() || ticket.attributes.0.is_empty(),
            players => players.is_empty(),
        };
        if has_one_source {
            return Self::default();
        }
        let own = |player, name: &Text| ticket.attribute_of(player, name, pool);
        let names = differing(ticket, combined, own);
        let mut views = views_of(ticket, &names, own);
        if names.iter().any(|name| ticket.attributes.get(name).is_some()) {
            views.extend(views_of(ticket, &names, |player, name| stated_first(ticket, player, name, pool)));
        }
        Self::new(&names, views)
    }

    /// What a running game states stands for all of its players, and so does what only some of them have.
    pub fn of_roster(ticket: &Ticket, combined: &Attributes, pool: &PoolSettings) -> Self {
        let value =
            |player, name: &Text| stated_first(ticket, player, name, pool).or(combined.get(name).map(Cow::Borrowed));
        let names = differing(ticket, combined, value);
        Self::new(&names, views_of(ticket, &names, value))
    }

    fn new(names: &[&Text], views: Vec<(usize, Attributes)>) -> Self {
        let common = |(place, name): (usize, &&Text)| {
            let values: Vec<_> = views.iter().map(|(_, view)| &view.0[place].1).collect();
            ((*name).clone(), Value::List(intersection(&values)))
        };
        Self { common: Attributes(names.iter().enumerate().map(common).collect()), views }
    }
}

fn stated_first<'a>(ticket: &'a Ticket, player: usize, name: &str, pool: &'a PoolSettings) -> Option<Cow<'a, Value>> {
    ticket.attributes.get(name).map(Cow::Borrowed).or_else(|| ticket.attribute_of(player, name, pool))
}

fn differing<'a, 'v>(
    ticket: &Ticket,
    combined: &'a Attributes,
    value_of: impl Fn(usize, &Text) -> Option<Cow<'v, Value>>,
) -> Vec<&'a Text> {
    let differs = |(name, value): &&(Text, Value)| {
        (0..ticket.players.len()).any(|player| value_of(player, name).as_deref() != Some(value))
    };
    combined.0.iter().filter(differs).map(|(name, _)| name).collect()
}

fn views_of<'v>(
    ticket: &Ticket,
    names: &[&Text],
    value_of: impl Fn(usize, &Text) -> Option<Cow<'v, Value>>,
) -> Vec<(usize, Attributes)> {
    let view = |player| {
        let value = |name: &Text| value_of(player, name).map_or(Value::List(Vec::new()), Cow::into_owned);
        (player, Attributes(names.iter().map(|name| ((*name).clone(), value(name))).collect()))
    };
    if names.is_empty() { Vec::new() } else { (0..ticket.players.len()).map(view).collect() }
}

/// For each attribute that a `shared` requirement names, the values that every player of a match has.
pub fn shared_values(roster: Option<&Ticket>, parties: &[&Ticket], pool: &PoolSettings) -> Attributes {
    let mut names: Vec<&Text> = Vec::new();
    let own_requirements = roster.iter().chain(parties).flat_map(|ticket| &ticket.requirements);
    for requirement in own_requirements.chain(&pool.requirements) {
        requirement.walk(&mut |name, form| {
            if *form == Form::Shared && !names.contains(&name) {
                names.push(name);
            }
        });
    }
    if names.is_empty() {
        return Attributes::default();
    }
    let mut all = Vec::with_capacity(parties.len() + 1);
    for (place, ticket) in roster.iter().chain(parties).enumerate() {
        let combined = ticket.all_attributes(pool);
        let views_of = if place == 0 && roster.is_some() { PlayerViews::of_roster } else { PlayerViews::of_party };
        all.push((views_of(ticket, &combined, pool).common, combined));
    }
    let shared = names.into_iter().filter_map(|name| {
        let values = all.iter().map(|(common, combined)| common.get(name).or_else(|| combined.get(name)));
        let common = intersection(&values.collect::<Option<Vec<_>>>()?);
        (!common.is_empty()).then(|| (name.clone(), Value::List(common)))
    });
    Attributes(shared.collect())
}
