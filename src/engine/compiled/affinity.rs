//! Compiled affinities.

use super::attributes::CompiledAttributes;
use super::symbol::Symbol;
use crate::model::{Affinity, LATENCY};

const HARD: u8 = 1;
const DISSIMILAR: u8 = 2;
/// It is about texts or latencies, which the word for the ticket's own value then tells apart.
const NOT_OF_A_NUMBER: u8 = 4;
pub const OF_TEXTS: f64 = 0.0;
const OF_LATENCY: f64 = 1.0;
/// A priced affinity ranks candidates in seconds, as far as this many of its margins.
const PRICED_MARGINS: f64 = 64.0;

/// An affinity with the ticket's own value filled in.
#[derive(Debug, Clone, Copy)]
pub struct CompiledAffinity {
    pub attribute: Symbol,
    /// It compares `own` with the other ticket's number. Only then can the index bound it.
    pub is_of_a_number: bool,
    pub own: f64,
    pub margin: f64,
    pub weight: f64,
    pub hard: bool,
    pub dissimilar: bool,
}

impl CompiledAffinity {
    /// `None` if the ticket has no value for the attribute.
    #[inline]
    pub fn compile(affinity: &Affinity, own: CompiledAttributes) -> Option<[Symbol; 4]> {
        let name = Symbol::name(&affinity.attribute);
        let (kind, own) = match own.number(name) {
            Some(number) => (0, number),
            None if affinity.attribute == LATENCY => (NOT_OF_A_NUMBER, OF_LATENCY),
            None if affinity.margin == 0.0 && !own.values(name).is_empty() => (NOT_OF_A_NUMBER, OF_TEXTS),
            None => return None,
        };
        let stretch = if affinity.hard || affinity.margin == 0.0 { 1.0 } else { PRICED_MARGINS };
        let (margin, weight) = match affinity.worth_seconds {
            Some(worth) => (stretch * affinity.margin, stretch * worth),
            None => (affinity.margin, affinity.weight),
        };
        let [own, margin, weight] = [own, margin, weight].map(Symbol::number);
        let tag = kind | (u8::from(affinity.hard) * HARD) | (u8::from(affinity.dissimilar) * DISSIMILAR);
        Some([name.tagged(tag), own, margin, weight])
    }

    #[inline]
    pub fn read(&[name, own, margin, weight]: &[Symbol; 4]) -> Self {
        Self {
            attribute: name.untagged(),
            is_of_a_number: name.tag() & NOT_OF_A_NUMBER == 0,
            own: own.as_number(),
            margin: margin.as_number(),
            weight: weight.as_number(),
            hard: name.tag() & HARD != 0,
            dissimilar: name.tag() & DISSIMILAR != 0,
        }
    }
}
