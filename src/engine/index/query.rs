//! What a group asks of the index, put to the eight lanes of a node at once.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, mask32x8, u32x8, u64x8};

use super::layout::Layout;
use super::rows::{COLUMNS, PRIORITY};
use super::tree::Lanes;
use crate::engine::compiled::{CompiledAffinity, CompiledTicket};

#[derive(Default)]
pub struct Query {
    /// The anchor's affinities, each with the first row of its column if it has one.
    terms: Vec<(CompiledAffinity, Option<usize>)>,
    /// A leaf's bounds are its tickets' very scores.
    pub is_exact: bool,
    /// The best candidates are likely to be the anchor's neighbours.
    pub looks_nearby: bool,
    /// For each row of level gates, the least that passes every member's.
    levels: Vec<[f32; 4]>,
    /// None is implied by an earlier one.
    masks: Vec<Wanted>,
    /// The bits of the roles and party sizes that the group has room for, unless that is all of them.
    pub needs: Option<[u32; 2]>,
}

/// Bits of which a lane must have one, in a row of the mask gates.
#[derive(Clone, Copy)]
struct Wanted {
    row: u32,
    bits: u32,
}

impl Wanted {
    fn implies(self, other: Wanted) -> bool {
        (self.row ^ other.row) | (self.bits & !other.bits) == 0
    }
}

impl Query {
    /// Rates for a new anchor.
    #[inline]
    pub fn rate_for(&mut self, anchor: &CompiledTicket, layout: &Layout) {
        self.terms.clear();
        (self.is_exact, self.looks_nearby) = (true, !layout.sparse);
        for affinity in anchor.affinities() {
            // A negative weight is best where the value is missing, which bounds cannot tell.
            let column = layout.columns.iter().position(|name| *name == affinity.attribute);
            let column = column.filter(|_| affinity.is_of_a_number && affinity.weight >= 0.0);
            self.terms.push((affinity, column.map(|column| COLUMNS + 2 * column)));
            self.is_exact &= column.is_some();
            self.looks_nearby &= !affinity.dissimilar;
        }
    }

    /// Rates as an anchor with no affinities would.
    pub fn rate_by_priority(&mut self) {
        self.terms.clear();
        (self.is_exact, self.looks_nearby) = (true, false);
    }

    #[inline]
    pub fn open_all_gates(&mut self, layout: &Layout) {
        self.masks.clear();
        self.levels.clear();
        self.levels.resize(layout.axes.len(), [f32::NEG_INFINITY; 4]);
        self.needs = None;
    }

    /// Closes the gates to tickets that cannot be compatible with a member, who has `word` in each row of the gates.
    /// What one holds must meet what the other wants, and the two lie side by side.
    #[inline]
    pub fn narrow(&mut self, layout: &Layout, word: impl Fn(usize) -> u32) {
        for (row, least) in self.levels.as_flattened_mut().iter_mut().enumerate() {
            let own = -f32::from_bits(word(row ^ 1));
            *least = if own > *least { own } else { *least };
        }
        let is_first = self.masks.is_empty();
        for row in layout.masks_start()..layout.roles_row() {
            let new = Wanted { row: row as u32, bits: word(row ^ 1) };
            if is_first || !self.masks.iter().fold(false, |implied, known| implied | known.implies(new)) {
                self.masks.push(new);
            }
        }
    }

    /// The lanes of a node that pass every gate, in both directions.
    #[inline(always)]
    pub fn passing<S: Simd>(&self, simd: S, gates: &[Lanes<u32>]) -> u8 {
        let mut failing = mask32x8::splat(simd, false);
        for (axis, (rows, least)) in gates.as_chunks::<4>().0.iter().zip(&self.levels).enumerate() {
            // The most selective axes come first, and two of them settle most leaves.
            if axis == 2 && failing.all_true() {
                return 0;
            }
            for (row, least) in rows.iter().zip(least) {
                failing |= u32x8::load_array_ref(simd, row).bitcast::<f32x8<S>>().simd_lt(*least);
            }
        }
        for wanted in &self.masks {
            failing |= misses(simd, &gates[wanted.row as usize], wanted.bits);
        }
        if let (Some([roles, sizes]), [.., their_roles, their_size]) = (self.needs, gates) {
            failing |= misses(simd, their_roles, roles) | misses(simd, their_size, sizes);
        }
        !(failing.to_bitmask() as u8)
    }

    /// The highest score under each lane. It takes the steps of [`CompiledTicket::score`] in the same
    /// order, and each step keeps order, so the bound of a lone ticket is its score to the last bit.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, ranks: &[Lanes<u64>]) -> f64x8<S> {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let mut sum = zero;
        for (affinity, row) in &self.terms {
            let Some(row) = *row else {
                sum += affinity.weight.max(0.0);
                continue;
            };
            let below = numbers(simd, &ranks[row + 1]) + affinity.own;
            let above = numbers(simd, &ranks[row]) - affinity.own;
            // A lane with no value has both at minus infinity, and scores 0 either way.
            let gap = if affinity.dissimilar { above.max(below) } else { -above.min(below) }.max(zero);
            let distance = if affinity.margin > 0.0 {
                (gap / affinity.margin).min(one)
            } else {
                gap.simd_gt(zero).select(one, zero)
            };
            sum += if affinity.dissimilar { distance } else { one - distance } * affinity.weight;
        }
        numbers(simd, &ranks[PRIORITY]) + sum
    }
}

#[inline(always)]
fn numbers<S: Simd>(simd: S, row: &Lanes<u64>) -> f64x8<S> {
    u64x8::load_array_ref(simd, row).bitcast()
}

/// The lanes that have none of `bits`.
#[inline(always)]
fn misses<S: Simd>(simd: S, row: &Lanes<u32>, bits: u32) -> mask32x8<S> {
    (u32x8::load_array_ref(simd, row) & bits).simd_eq(0)
}
