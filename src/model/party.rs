//! What a ticket takes from its players: attributes, skill, latencies and roles.

use std::borrow::Cow;

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use smallvec::SmallVec;

use super::{Attributes, PartyRule, Player, PoolSettings, Rating, RatingModel, Scalar, TeamShape, Text, Ticket, Value};

impl Ticket {
    /// The ticket's own attributes, then those it lacks and its players have, then the pool's defaults. Its skill is
    /// among them, however it was given.
    #[inline]
    pub fn all_attributes(&self, pool: &PoolSettings) -> Cow<'_, Attributes> {
        let has_defaults = !pool.attribute_defaults.0.is_empty() || pool.default_skill.is_some();
        if self.players.is_empty() && !has_defaults && self.attributes.get("mu").is_none() {
            return Cow::Borrowed(&self.attributes);
        }
        let mut all = Cow::Borrowed(&self.attributes);
        let skill = &pool.skill_attribute;
        if all.get(skill).is_none() {
            let ordinal = ordinal_in(&self.attributes).or_else(|| self.ordinal_of_party(pool));
            if let Some(value) = ordinal.map(Value::from).or_else(|| self.combined(skill, pool)) {
                all.to_mut().0.push((skill.clone(), value));
            }
        }
        let of_players = self.players.iter().flat_map(|player| &player.attributes.0);
        for (name, _) in of_players.chain(&pool.attribute_defaults.0) {
            if all.get(name).is_none()
                && let Some(value) = self.combined(name, pool)
            {
                all.to_mut().0.push((name.clone(), value));
            }
        }
        all
    }

    /// One value for the party, from the values of those players who have one.
    fn combined(&self, name: &str, pool: &PoolSettings) -> Option<Value> {
        let values: SmallVec<[_; 8]> =
            (0..self.seats()).filter_map(|index| self.attribute_of(index, name, pool)).collect();
        let values: SmallVec<[_; 8]> = values.iter().map(Cow::as_ref).collect();
        (!values.is_empty()).then(|| combine(&values, pool.party_rule(name)))
    }

    /// An attribute of the player at `index`: their own, else the ticket's, else the pool's default. In each of those
    /// places, `mu` and `sigma` give the skill if that is not stated.
    pub fn attribute_of<'a>(&'a self, index: usize, name: &str, pool: &'a PoolSettings) -> Option<Cow<'a, Value>> {
        let is_skill = name == pool.skill_attribute;
        let find = |attributes: &'a Attributes| match attributes.get(name) {
            None if is_skill => ordinal_in(attributes).map(|ordinal| Cow::Owned(ordinal.into())),
            found => found.map(Cow::Borrowed),
        };
        let own = self.players.get(index).map(|player| &player.attributes);
        let stated = || own.into_iter().chain([&self.attributes]);
        // A map that is given takes the place of the whole default one.
        let is_replaced = |(end, _): (usize, _)| {
            stated().any(|attributes| attributes.get(&name[..end]).is_some())
                && pool.attribute_defaults.get(&name[..end]).is_some()
        };
        (stated().find_map(find))
            .or_else(|| find(&pool.attribute_defaults).filter(|_| !name.match_indices('.').any(is_replaced)))
            .or_else(|| pool.default_skill.filter(|_| is_skill).map(|skill| Cow::Owned(skill.into())))
    }

    /// A player's attributes, with the ticket's or the pool's value for those that only their party-mates have.
    pub fn attributes_among_mates(&self, index: usize, pool: &PoolSettings) -> Cow<'_, Attributes> {
        let mut own = self.players.get(index).map(|player| Cow::Borrowed(&player.attributes)).unwrap_or_default();
        for (name, _) in self.players.iter().flat_map(|player| &player.attributes.0) {
            if own.get(name).is_none()
                && let Some(value) = self.attribute_of(index, name, pool)
            {
                own.to_mut().0.push((name.clone(), value.into_owned()));
            }
        }
        own
    }

    /// The skill of the player at `index`. One who has none counts as 0.
    #[inline]
    pub fn skill(&self, index: usize, pool: &PoolSettings) -> f64 {
        let skill = self.attribute_of(index, &pool.skill_attribute, pool).and_then(|skill| skill.number());
        skill.or(pool.default_skill).unwrap_or(0.0)
    }

    /// The skill at which each player counts toward a team's, where that is not their own: a party's
    /// stated skill, or what `partyAttributes` makes of its players'.
    pub fn party_skill(&self, pool: &PoolSettings) -> Option<f64> {
        if self.players.len() < 2 {
            return None;
        }
        if let Some(stated) = self.attributes.number(&pool.skill_attribute).or_else(|| ordinal_in(&self.attributes)) {
            return Some(stated);
        }
        let skills = (0..self.seats()).map(|index| self.skill(index, pool));
        match pool.party_rule(&pool.skill_attribute) {
            PartyRule::Min => skills.reduce(f64::min),
            PartyRule::Max => skills.reduce(f64::max),
            PartyRule::Mean => self.ordinal_of_party(pool),
        }
    }

    /// The skill of a party's own `mu` and `sigma`, where `partyAttributes` combines those and no skill is stated.
    fn ordinal_of_party(&self, pool: &PoolSettings) -> Option<f64> {
        let is_averaged = |name: &str| pool.party_rule(name) == PartyRule::Mean;
        if is_averaged("mu") && is_averaged("sigma")
            || !is_averaged(&pool.skill_attribute)
            || self.players.iter().any(|player| player.attributes.get(&pool.skill_attribute).is_some())
        {
            return None;
        }
        let number = |name| self.attributes.number(name).or_else(|| self.combined(name, pool)?.number());
        Some(Rating { mu: number("mu")?, sigma: number("sigma")? }.skill())
    }

    /// The pool's regions that every player can reach, each with the worst of their latencies.
    /// `None` if no player gives latencies, so that any region suits.
    pub fn reach(&self, pool: &PoolSettings) -> Option<Vec<(Text, f64)>> {
        let mut tables = self.players.iter().map(|player| &player.latencies).filter(|table| !table.is_empty());
        let mut reach = tables.next()?.clone();
        reach.retain(|(region, _)| pool.plays_in(region));
        for table in tables {
            reach.retain_mut(|(region, worst)| {
                let theirs = table.iter().find(|(name, _)| name == region);
                theirs.inspect(|(_, ms)| *worst = worst.max(*ms)).is_some()
            });
        }
        Some(reach)
    }

    /// The value that picks its queue under `partitionBy`. Players' numbers are combined only if `partyAttributes` says how.
    pub fn partition(&self, pool: &PoolSettings) -> Option<Scalar> {
        let name = pool.partition_by.as_ref()?;
        if self.has_one_partition(name, pool) {
            return self.all_attributes(pool).get(name)?.scalars().first().cloned();
        }
        // A roster's players may differ, and so may those of a party that came before the setting.
        let first_value = |index| self.attribute_of(index, name, pool)?.scalars().first().cloned();
        self.common_values(name, pool).into_iter().next().or_else(|| (0..self.seats()).find_map(first_value))
    }

    /// Whether its partition does not depend on its players' values being alike.
    pub(super) fn has_one_partition(&self, name: &str, pool: &PoolSettings) -> bool {
        self.seats() == 1 || self.attributes.get(name).is_some() || pool.has_party_rule(name)
    }

    /// The values of an attribute that all of its players have.
    pub(super) fn common_values(&self, name: &str, pool: &PoolSettings) -> Vec<Scalar> {
        let values: Option<Vec<_>> = (0..self.seats()).map(|index| self.attribute_of(index, name, pool)).collect();
        intersection(&values.iter().flatten().map(Cow::as_ref).collect::<Vec<_>>())
    }
}

impl RatingModel {
    /// The rating with which a player queued. One who came with a skill alone is as uncertain as a newcomer.
    pub fn rating_in(&self, ticket: &Ticket, player: usize, pool: &PoolSettings) -> Rating {
        let number = |name| ticket.attribute_of(player, name, pool).and_then(|value| value.number());
        let sigma = number("sigma").unwrap_or(self.newcomer.sigma);
        Rating { mu: number("mu").unwrap_or_else(|| ticket.skill(player, pool) + 3.0 * sigma), sigma }
    }
}

impl TeamShape {
    /// Whether each of the players can have a seat of a role that they take.
    pub fn can_seat(&self, players: &[Player]) -> bool {
        if self.roles.is_empty() || players.len() > self.seats.max {
            return players.len() <= self.seats.max;
        }
        let kept: Vec<_> = self.roles.iter().flat_map(|(role, count)| std::iter::repeat_n(role, *count)).collect();
        let suits = |player: &Player, seat| {
            kept.get(seat).is_none_or(|role: &&Text| player.roles.is_empty() || player.roles.contains(role))
        };
        let fits =
            Matrix::from_fn(players.len(), self.seats.max, |(player, seat)| i32::from(suits(&players[player], seat)));
        kuhn_munkres(&fits).0 as usize == players.len()
    }
}

/// The OpenSkill ordinal.
#[inline]
fn ordinal_in(attributes: &Attributes) -> Option<f64> {
    Some(Rating { mu: attributes.number("mu")?, sigma: attributes.number("sigma")? }.skill())
}

fn combine(values: &[&Value], rule: PartyRule) -> Value {
    if values.iter().any(|value| matches!(value, Value::List(_))) {
        return Value::List(intersection(values));
    }
    if let Some(number) = combine_numbers(values, rule) {
        return Value::from(number);
    }
    match distinct(values.iter().flat_map(|value| value.scalars())) {
        mut same if same.len() == 1 => Value::One(same.remove(0)),
        differing => Value::List(differing),
    }
}

/// `None` unless all of the values are numbers.
pub(super) fn combine_numbers(values: &[&Value], rule: PartyRule) -> Option<f64> {
    let numbers: Vec<_> = values.iter().map(|value| value.number()).collect::<Option<_>>()?;
    Some(match rule {
        PartyRule::Mean => numbers.iter().sum::<f64>() / numbers.len() as f64,
        PartyRule::Min => numbers.into_iter().fold(f64::INFINITY, f64::min),
        PartyRule::Max => numbers.into_iter().fold(f64::NEG_INFINITY, f64::max),
    })
}

/// The scalars that every value has, in the order of the first.
pub(super) fn intersection(values: &[&Value]) -> Vec<Scalar> {
    let Some((first, rest)) = values.split_first() else { return Vec::new() };
    distinct(first.scalars().iter().filter(|scalar| rest.iter().all(|value| value.scalars().contains(scalar))))
}

pub(super) fn distinct<'a>(scalars: impl Iterator<Item = &'a Scalar>) -> Vec<Scalar> {
    let mut seen = Vec::new();
    for scalar in scalars {
        if !seen.contains(scalar) {
            seen.push(scalar.clone());
        }
    }
    seen
}
