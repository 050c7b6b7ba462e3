//! CryMatch's tickets, which are a special case of ours.

use std::time::Duration;

use compact_str::format_compact;

use super::crymatch;
use crate::model::{
    Affinity, Attributes, DEFAULT_POOL, Form, Invalid, Requirement, Scalar, Text, Ticket, Value, Within, check_name,
    check_not_negative, check_number, check_size, limits,
};

/// Our name for one of CryMatch's pools, whose default has none.
pub fn crymatch_pool(id: &str) -> &str {
    if id.is_empty() { DEFAULT_POOL } else { id }
}

/// Converts and validates a ticket. State slot `i` is the attribute `state.i`, and affinity `i` holds `affinity.i`.
///
/// It makes every check of [`Ticket::validate`] that can fail, as it goes and under CryMatch's names for the fields.
#[inline]
pub fn ticket_from_crymatch(wire: &crymatch::Ticket, id: &str) -> Result<Ticket, Invalid> {
    let (pool, slots) = (crymatch_pool(wire.matchmaking_pool_id()), wire.state.len() + wire.affinities.len());
    check_name("id", id)?;
    check_name("pool", pool)?;
    check_size("state", slots, limits::ATTRIBUTES, "slots and affinities")?;
    check_size("affinities", wire.affinities.len(), limits::AFFINITIES, "affinities")?;
    check_number("agePriorityFactor", wire.age_priority_factor.into())?;
    let mut requirements = 0;
    for (index, slot) in wire.state.iter().enumerate() {
        check_values(&slot.values).within_item("state", index)?;
    }
    for (index, affinity) in wire.affinities.iter().enumerate() {
        check_affinity(affinity).within_item("affinities", index)?;
    }
    for (index, group) in wire.requirements.iter().enumerate() {
        requirements += group.any.len() + usize::from(group.any.len() != 1);
        for (place, requirement) in group.any.iter().enumerate() {
            check_requirement(requirement).within_item("any", place).within_item("requirements", index)?;
        }
    }
    check_size("requirements", requirements, limits::REQUIREMENTS, "requirements")?;

    let mut attributes = Vec::with_capacity(slots);
    attributes.extend(wire.state.iter().enumerate().map(|(index, slot)| match slot.values[..] {
        [only] => (state_name(index), Value::from(f64::from(only))),
        _ => (state_name(index), Value::List(numbers(&slot.values))),
    }));
    let affinities = || wire.affinities.iter().enumerate();
    attributes.extend(affinities().map(|(index, wire)| (affinity_name(index), Value::from(f64::from(wire.value)))));
    let group = |group: &crymatch::MatchmakingRequirements| match &group.any[..] {
        [only] => requirement(only),
        any => Requirement::new("", Form::Any(any.iter().map(requirement).collect())),
    };
    Ok(Ticket {
        id: id.into(),
        pool: pool.into(),
        attributes: Attributes(attributes),
        players: Vec::new(),
        requirements: wire.requirements.iter().map(group).collect(),
        affinities: affinities().map(|(index, wire)| affinity(wire, index)).collect(),
        priority: wire.priority_base.into(),
        age_priority: wire.age_priority_factor.into(),
        max_age: (wire.max_age_seconds > 0)
            .then(|| Duration::from_secs(u64::from(wire.max_age_seconds).min(limits::SECONDS as u64))),
    })
}

#[inline]
fn check_requirement(wire: &crymatch::Requirement) -> Result<(), Invalid> {
    match range(wire) {
        _ if wire.key < 0 => Err(Invalid::new("key", format_args!("is {}; it must not be negative", wire.key))),
        Some((min, max)) if min <= max => Ok(()),
        Some((min, max)) => {
            Err(Invalid::new("values", format_args!("is the range {min} to {max}; no value can meet that")))
        }
        None => check_values(&wire.values),
    }
}

#[inline]
fn check_affinity(wire: &crymatch::MatchmakingAffinity) -> Result<(), Invalid> {
    check_number("value", wire.value.into())?;
    check_not_negative("maxMargin", wire.max_margin.into())?;
    check_number("priorityFactor", wire.priority_factor.into())
}

#[inline]
fn check_values(values: &[f32]) -> Result<(), Invalid> {
    check_size("values", values.len(), limits::LIST_VALUES, "values")?;
    values.iter().try_for_each(|value| check_number("values", f64::from(*value)))
}

/// The ends of a requirement that is a range. A missing one is 0.
#[inline]
fn range(wire: &crymatch::Requirement) -> Option<(f64, f64)> {
    let end = |index| wire.values.get(index).map_or(0.0, |end| f64::from(*end));
    wire.ranged.then(|| (end(0), end(1)))
}

#[inline(always)]
fn requirement(wire: &crymatch::Requirement) -> Requirement {
    let form = match range(wire) {
        Some((min, max)) => Form::Range { min, max },
        None => Form::OneOf(numbers(&wire.values)),
    };
    Requirement::new(state_name(wire.key as usize), form)
}

#[inline]
fn affinity(wire: &crymatch::MatchmakingAffinity, index: usize) -> Affinity {
    Affinity {
        attribute: affinity_name(index),
        margin: wire.max_margin.into(),
        weight: wire.priority_factor.into(),
        hard: !wire.soft_margin,
        dissimilar: wire.prefer_disimilar,
        worth_seconds: None,
    }
}

#[inline(always)]
fn numbers(values: &[f32]) -> Vec<Scalar> {
    values.iter().map(|value| Scalar::Number(f64::from(*value))).collect()
}

/// Defines a function that gives `prefix.index`. Formatting a name costs more than all the rest of a slot's
/// conversion, so the usual ones are made at compile time.
macro_rules! numbered {
    ($name:ident, $prefix:literal, $($usual:literal)*) => {
        #[inline(always)]
        fn $name(index: usize) -> Text {
            static USUAL: &[Text] = &[$(Text::const_new(concat!($prefix, ".", $usual))),*];
            if index < USUAL.len() { USUAL[index].clone() } else { unusual_name($prefix, index) }
        }
    };
}
numbered!(state_name, "state", 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
numbered!(affinity_name, "affinity", 0 1 2 3 4 5 6 7);

#[cold]
fn unusual_name(prefix: &str, index: usize) -> Text {
    format_compact!("{prefix}.{index}")
}
