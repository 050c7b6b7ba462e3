//! What a pool's players would pay in waiting for a closer match.

use super::{Affinity, Invalid, LATENCY, PoolSettings, Text, Within};

/// What one unit of a gap costs a player: a point of a number, a millisecond, or a match of others who all differ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price<'a> {
    pub attribute: &'a Text,
    pub kind: PriceKind,
    pub seconds_per_unit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PriceKind {
    Number,
    Text,
    Latency,
}

impl Affinity {
    pub fn price(&self) -> Option<Price<'_>> {
        let worth = self.worth_seconds?;
        let (kind, seconds_per_unit) = match self.margin {
            0.0 => (PriceKind::Text, worth),
            margin if self.attribute == LATENCY => (PriceKind::Latency, worth / margin),
            margin => (PriceKind::Number, worth / margin),
        };
        Some(Price { attribute: &self.attribute, kind, seconds_per_unit })
    }
}

impl PoolSettings {
    pub fn is_priced(&self) -> bool {
        self.affinities.iter().any(|affinity| affinity.worth_seconds.is_some())
    }

    pub fn prices(&self, kind: PriceKind) -> impl Iterator<Item = Price<'_>> {
        self.affinities.iter().filter_map(Affinity::price).filter(move |price| price.kind == kind)
    }

    /// Only a text goes without a margin.
    pub(super) fn validate_prices(&self) -> Result<(), Invalid> {
        for (index, affinity) in self.affinities.iter().enumerate() {
            if affinity.worth_seconds.is_some() && affinity.margin == 0.0 && self.reads_as_a_number(&affinity.attribute)
            {
                let problem =
                    format_args!("is missing; give the gap in {:?} that worthSeconds is for", affinity.attribute);
                return Err(Invalid::new("margin", problem)).within_item("affinities", index);
            }
        }
        Ok(())
    }
}
