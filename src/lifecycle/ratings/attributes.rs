//! Giving the players of a ticket or a backfill their ratings as attributes.

use prost::Message;
use prost_types::Struct;
use prost_types::value::Kind as ValueKind;

use super::stored::read;
use crate::lifecycle::{Halt, Transaction};
use crate::model::{Invalid, PoolSettings, Rating, check_size, limits};
use crate::wire::v1;

/// Gives each player their `mu`, `sigma` and skill, in the order of `stored`, but for what the ticket already says.
pub fn add_to_ticket(
    ticket: &mut v1::Ticket,
    stored: impl Iterator<Item = Rating>,
    pool: &PoolSettings,
) -> Result<(), Invalid> {
    if ticket.players.is_empty() && number_in(ticket.attributes.as_ref(), &pool.skill_attribute).is_none() {
        ticket.players.push(v1::Player { id: ticket.id.clone(), ..v1::Player::default() });
    }
    for (player, stored) in ticket.players.iter_mut().zip(stored) {
        add_to_player(player, ticket.attributes.as_ref(), stored, pool)?;
    }
    check_size("ticket", ticket.encoded_len(), limits::TICKET_BYTES, "bytes with its ratings")
}

/// The same for a backfill's players. They are in a game, so absence adds nothing.
pub fn with_rated_roster(
    txn: &mut Transaction,
    backfill: &v1::Backfill,
    pool: &PoolSettings,
) -> Result<v1::Backfill, Halt> {
    let mut rated = backfill.clone();
    let Some(model) = &pool.ratings else { return Ok(rated) };
    let roster = backfill.teams.iter().flat_map(|team| &team.players);
    let stored = read(txn, model, roster.map(|player| player.id.as_str()))?;
    for (player, stored) in rated.teams.iter_mut().flat_map(|team| &mut team.players).zip(stored) {
        add_to_player(player, backfill.attributes.as_ref(), stored.rating(), pool)?;
    }
    Ok(rated)
}

/// `shared` is what the player's attributes fall back on.
fn add_to_player(
    player: &mut v1::Player,
    shared: Option<&Struct>,
    stored: Rating,
    pool: &PoolSettings,
) -> Result<(), Invalid> {
    let stated = |name| number_in(player.attributes.as_ref(), name).or_else(|| number_in(shared, name));
    let skill = pool.skill_attribute.as_str();
    if stated(skill).is_some() {
        return Ok(());
    }
    let rating = Rating { mu: stated("mu").unwrap_or(stored.mu), sigma: stated("sigma").unwrap_or(stored.sigma) };
    let own = &mut player.attributes.get_or_insert_default().fields;
    for (name, value) in [(skill, rating.skill()), ("mu", rating.mu), ("sigma", rating.sigma)] {
        own.insert(name.to_owned(), value.into());
    }
    check_size("attributes", own.len(), limits::ATTRIBUTES, "attributes with its rating")
}

/// A name with a dot may be that of a key in a map.
fn number_in(attributes: Option<&Struct>, name: &str) -> Option<f64> {
    let kind_of = |name: &str| attributes?.fields.get(name)?.kind.as_ref();
    if let Some(ValueKind::NumberValue(number)) = kind_of(name) {
        return Some(*number);
    }
    name.match_indices('.').find_map(|(dot, _)| match kind_of(&name[..dot])? {
        ValueKind::StructValue(map) => number_in(Some(map), &name[dot + 1..]),
        _ => None,
    })
}

/// Takes out again what [`add_to_ticket`] gave.
pub fn remove_from_ticket(ticket: &mut v1::Ticket, pool: &PoolSettings) {
    for attributes in ticket.players.iter_mut().filter_map(|player| player.attributes.as_mut()) {
        if let [Some(skill), Some(mu), Some(sigma)] = pool.skill_names().map(|name| number_in(Some(attributes), name))
            && skill == (Rating { mu, sigma }).skill()
        {
            attributes.fields.retain(|name, _| !pool.skill_names().contains(&name.as_str()));
        }
    }
}
