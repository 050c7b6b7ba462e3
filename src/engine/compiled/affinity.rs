//! Compiled affinities.

use super::attributes::CompiledAttributes;
use super::symbol::Symbol;
use crate::model::Affinity;

const HARD: u8 = 1;
const DISSIMILAR: u8 = 2;

/// An affinity with the ticket's own value filled in.
#[derive(Debug, Clone, Copy)]
pub struct CompiledAffinity {
    pub attribute: Symbol,
    pub own: f64,
    pub margin: f64,
    pub weight: f64,
    pub hard: bool,
    pub dissimilar: bool,
}

impl CompiledAffinity {
    /// `None` if the ticket has no number for the attribute.
    #[inline]
    pub fn compile(affinity: &Affinity, own: CompiledAttributes) -> Option<[Symbol; 4]> {
        let name = Symbol::name(&affinity.attribute);
        let [own, margin, weight] = [own.number(name)?, affinity.margin, affinity.weight].map(Symbol::number);
        let tag = (u8::from(affinity.hard) * HARD) | (u8::from(affinity.dissimilar) * DISSIMILAR);
        Some([name.tagged(tag), own, margin, weight])
    }

    #[inline]
    pub fn read(&[name, own, margin, weight]: &[Symbol; 4]) -> Self {
        Self {
            attribute: name.untagged(),
            own: own.as_number(),
            margin: margin.as_number(),
            weight: weight.as_number(),
            hard: name.tag() & HARD != 0,
            dissimilar: name.tag() & DISSIMILAR != 0,
        }
    }

    /// From 0 to 1, or `None` if the other ticket has no number for the attribute.
    #[inline]
    pub fn score(&self, other: CompiledAttributes) -> Option<f64> {
        let gap = (other.number(self.attribute)? - self.own).abs();
        let distance = if self.margin > 0.0 { (gap / self.margin).min(1.0) } else { f64::from(gap > 0.0) };
        Some(if self.dissimilar { distance } else { 1.0 - distance })
    }

    #[inline]
    pub fn forbids(&self, other: CompiledAttributes) -> bool {
        self.hard && self.score(other) == Some(0.0)
    }
}
