//! What a player brings to one of the pool's measures.

use super::symbol::Symbol;
use crate::model::{Entry, PoolSettings, Reads, Value};

/// It holds only what its measure reads, so players whom that cannot tell apart have equal ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub is_measured: bool,
    pub number: f64,
    /// Rising, and each once.
    pub values: Box<[Symbol]>,
}

impl Reading {
    /// Each player's readings in turn, by measure.
    pub fn all_of(entry: &Entry, pool: &PoolSettings) -> Box<[Self]> {
        let measures = &pool.constraints.measures;
        let mut readings = vec![Self::default(); entry.seats() * measures.len()];
        for (place, measure) in measures.iter().enumerate() {
            for (player, value) in measure.values(entry, pool).iter().enumerate() {
                if let Some(value) = value {
                    readings[player * measures.len() + place] = Self::of(value, measure.kind.reads());
                }
            }
        }
        readings.into()
    }

    /// Orders readings, and is equal for equal ones.
    pub fn key(&self) -> (bool, u64, &[Symbol]) {
        (self.is_measured, self.number.to_bits(), &self.values)
    }

    fn of(value: &Value, reads: Reads) -> Self {
        if reads == Reads::Number {
            return Self { is_measured: true, number: value.number().unwrap_or_default(), values: Box::default() };
        }
        let mut values: Vec<_> = value.scalars().iter().map(Symbol::of).collect();
        values.sort_unstable();
        values.dedup();
        Self { is_measured: true, number: 0.0, values: values.into() }
    }
}
