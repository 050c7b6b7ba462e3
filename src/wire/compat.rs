//! CryMatch's tickets, which are a special case of ours.

use std::time::Duration;

use compact_str::format_compact;

use super::crymatch;
use super::ticket::each;
use crate::model::{
    Affinity, Attributes, DEFAULT_POOL, Form, Invalid, Requirement, Scalar, Text, Ticket, Value, Within, check_number,
    check_size, limits,
};

/// Our name for one of CryMatch's pools, whose default has none.
pub fn crymatch_pool(id: &str) -> &str {
    if id.is_empty() { DEFAULT_POOL } else { id }
}

/// Converts and validates a ticket. State slot `i` is the attribute `state.i`, and affinity `i` holds `affinity.i`.
pub fn ticket_from_crymatch(wire: &crymatch::Ticket, id: &str) -> Result<Ticket, Invalid> {
    let slots = wire.state.len() + wire.affinities.len();
    check_size("state", slots, limits::ATTRIBUTES, "slots and affinities")?;
    let mut attributes = Vec::with_capacity(slots);
    for (index, slot) in wire.state.iter().enumerate() {
        check_values(&slot.values).within_item("state", index)?;
        let value = match slot.values[..] {
            [only] => Value::from(f64::from(only)),
            _ => Value::List(numbers(&slot.values)),
        };
        attributes.push((state_name(index), value));
    }
    let mut affinities = Vec::with_capacity(wire.affinities.len());
    for (index, wire) in wire.affinities.iter().enumerate() {
        let affinity = affinity(wire, index).within_item("affinities", index)?;
        attributes.push((affinity.attribute.clone(), Value::from(f64::from(wire.value))));
        affinities.push(affinity);
    }
    check_number("agePriorityFactor", wire.age_priority_factor.into())?;
    let ticket = Ticket {
        id: id.into(),
        pool: crymatch_pool(wire.matchmaking_pool_id()).into(),
        attributes: Attributes(attributes),
        players: Vec::new(),
        requirements: each("requirements", &wire.requirements, |group| match &group.any[..] {
            [only] => requirement(only).within_item("any", 0),
            any => Ok(Requirement::new("", Form::Any(each("any", any, requirement)?))),
        })?,
        affinities,
        priority: wire.priority_base.into(),
        age_priority: wire.age_priority_factor.into(),
        max_age: (wire.max_age_seconds > 0)
            .then(|| Duration::from_secs(u64::from(wire.max_age_seconds).min(limits::SECONDS as u64))),
    };
    ticket.validate()?;
    Ok(ticket)
}

fn requirement(wire: &crymatch::Requirement) -> Result<Requirement, Invalid> {
    let key = usize::try_from(wire.key)
        .map_err(|_| Invalid::new("key", format_args!("is {}; it must not be negative", wire.key)))?;
    let form = if wire.ranged {
        let end = |index| wire.values.get(index).map_or(0.0, |end| f64::from(*end));
        let (min, max) = (end(0), end(1));
        if min.partial_cmp(&max).is_none_or(|order| order.is_gt()) {
            return Err(Invalid::new("values", format_args!("is the range {min} to {max}; no value can meet that")));
        }
        Form::Range { min, max }
    } else {
        check_values(&wire.values)?;
        Form::OneOf(numbers(&wire.values))
    };
    Ok(Requirement::new(state_name(key), form))
}

fn affinity(wire: &crymatch::MatchmakingAffinity, index: usize) -> Result<Affinity, Invalid> {
    const NAMES: [&str; 4] = ["affinity.0", "affinity.1", "affinity.2", "affinity.3"];
    check_number("value", wire.value.into())?;
    check_number("maxMargin", wire.max_margin.into())?;
    check_number("priorityFactor", wire.priority_factor.into())?;
    if wire.max_margin < 0.0 {
        return Err(Invalid::new("maxMargin", format_args!("is {}; it must not be negative", wire.max_margin)));
    }
    Ok(Affinity {
        attribute: NAMES.get(index).map_or_else(|| format_compact!("affinity.{index}"), |name| Text::const_new(name)),
        margin: wire.max_margin.into(),
        weight: wire.priority_factor.into(),
        hard: !wire.soft_margin,
        dissimilar: wire.prefer_disimilar,
    })
}

/// Formatting a name costs more than all the rest of a slot's conversion, so the usual ones are spelt out.
fn state_name(index: usize) -> Text {
    const NAMES: [&str; 8] = ["state.0", "state.1", "state.2", "state.3", "state.4", "state.5", "state.6", "state.7"];
    NAMES.get(index).map_or_else(|| format_compact!("state.{index}"), |name| Text::const_new(name))
}

fn check_values(values: &[f32]) -> Result<(), Invalid> {
    check_size("values", values.len(), limits::LIST_VALUES, "values")?;
    values.iter().try_for_each(|value| check_number("values", f64::from(*value)))
}

fn numbers(values: &[f32]) -> Vec<Scalar> {
    values.iter().map(|value| Scalar::Number(f64::from(*value))).collect()
}
