//! What a ticket's attributes, skills and limits are, read from its raw fields.

use std::time::Duration;

use super::Oracle;
use crate::model::{Attributes, Form, PartyRule, Requirement, Scalar, Value, Widening};

impl Oracle<'_> {
    /// A player's own value, else their ticket's, else the pool's.
    pub fn of_player(&self, ticket: usize, player: usize, name: &str) -> Option<Value> {
        let ticket = self.ticket(ticket);
        let own = ticket.players.get(player).map(|player| &player.attributes);
        let mut sources = own.into_iter().chain([&ticket.attributes, &self.pool.attribute_defaults]);
        let default_skill = self.pool.default_skill.filter(|_| name == self.pool.skill_attribute);
        sources.find_map(|attributes| self.stated_in(attributes, name)).or(default_skill.map(Value::from))
    }

    pub fn of_each_player(&self, ticket: usize, name: &str) -> Vec<Option<Value>> {
        (0..self.seats(&[ticket])).map(|player| self.of_player(ticket, player, name)).collect()
    }

    /// The ticket's own number, or else one for all of its players who have one.
    pub fn number_of_party(&self, ticket: usize, name: &str) -> Option<f64> {
        if let Some(stated) = self.stated_in(&self.ticket(ticket).attributes, name) {
            return number(&stated);
        }
        let values = self.of_each_player(ticket, name).into_iter().flatten();
        let numbers: Vec<f64> = values.map(|value| number(&value)).collect::<Option<_>>()?;
        let rule = self.pool.party_attributes.iter().find(|(attribute, _)| attribute == name);
        match rule {
            Some((_, PartyRule::Min)) => numbers.into_iter().reduce(f64::min),
            Some((_, PartyRule::Max)) => numbers.into_iter().reduce(f64::max),
            _ => (!numbers.is_empty()).then(|| numbers.iter().sum::<f64>() / numbers.len() as f64),
        }
    }

    pub fn skills(&self, ticket: usize) -> Vec<f64> {
        let skills = self.of_each_player(ticket, &self.pool.skill_attribute).into_iter();
        skills.map(|skill| skill.as_ref().and_then(number).unwrap_or(0.0)).collect()
    }

    fn stated_in(&self, attributes: &Attributes, name: &str) -> Option<Value> {
        let find = |name: &str| attributes.0.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let ordinal = || Some(Value::from(number(find("mu")?)? - 3.0 * number(find("sigma")?)?));
        find(name).cloned().or_else(|| ordinal().filter(|_| name == self.pool.skill_attribute))
    }
}

pub fn number(value: &Value) -> Option<f64> {
    if let Value::One(Scalar::Number(number)) = value { Some(*number) } else { None }
}

pub fn scalars(value: Option<Value>) -> Vec<Scalar> {
    match value {
        None => Vec::new(),
        Some(Value::One(scalar)) => vec![scalar],
        Some(Value::List(list)) => list,
    }
}

pub fn limit_after(widening: &Widening, wait: Duration) -> f64 {
    let mut limit = f64::INFINITY;
    for (start, value) in &widening.0 {
        if wait >= *start {
            limit = *value;
        }
    }
    limit
}

pub fn form_after(requirement: &Requirement, wait: Duration) -> &Form {
    let mut form = &requirement.form;
    for step in &requirement.relax {
        if wait >= step.after {
            form = &step.form;
        }
    }
    form
}
