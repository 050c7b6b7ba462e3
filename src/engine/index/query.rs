//! What a group asks of the index, put to the eight lanes of a node at once.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, mask32x8, mask64x8, u32x8};

use super::gate::{Level, Mask};
use super::layout::Layout;
use super::tree::{FAN, Lanes, Tree, size_bit};
use crate::engine::liking::Liking;
use crate::engine::profile::Profile;

#[derive(Default)]
pub struct Query {
    /// The anchor's affinities, each with its column if it has one.
    terms: Vec<(Liking, Option<usize>)>,
    /// For each level gate, the least that the members hold and the most that they want.
    levels: Vec<Level>,
    /// The members' mask gates, each with its index in the layout. None is implied by another.
    masks: Vec<(usize, Mask)>,
    /// The roles and party sizes that the group has room for.
    needs: [u32; 2],
}

impl Query {
    /// Rates for a new anchor. Says whether a leaf's bounds are its tickets' very ratings.
    pub fn rate_for(&mut self, anchor: &Profile, layout: &Layout) -> bool {
        // A negative weight is best where the value is missing, which bounds cannot tell.
        let column =
            |liking: &Liking| layout.columns.iter().position(|name| *name == liking.attribute && liking.weight >= 0.0);
        self.terms.clear();
        self.terms.extend(anchor.likings().map(|liking| (liking, column(&liking))));
        self.terms.iter().all(|(_, column)| column.is_some())
    }

    pub fn open_all_gates(&mut self, layout: &Layout) {
        self.masks.clear();
        self.levels.clear();
        self.levels.resize(2 * layout.axes.len(), Level::OPEN);
        self.needs = [u32::MAX; 2];
    }

    /// Closes the gates to tickets that cannot be compatible with a member who has these.
    #[inline]
    pub fn narrow(&mut self, levels: impl Iterator<Item = Level>, masks: impl Iterator<Item = Mask>) {
        for (group, member) in self.levels.iter_mut().zip(levels) {
            *group = Level { held: group.held.min(member.held), wanted: group.wanted.max(member.wanted) };
        }
        for (gate, mask) in masks.enumerate() {
            if !self.masks.iter().any(|(other, known)| *other == gate && known.implies(mask)) {
                self.masks.retain(|(other, known)| *other != gate || !mask.implies(*known));
                self.masks.push((gate, mask));
            }
        }
    }

    pub fn need(&mut self, roles: u32, seats: usize) {
        self.needs = [roles, size_bit(seats) | (size_bit(seats) - 1)];
    }

    /// The live lanes of a node that pass every gate, in both directions.
    #[inline(always)]
    pub fn passing<S: Simd>(&self, simd: S, tree: &Tree, node: usize) -> u8 {
        let mut passing = mask32x8::splat(simd, true);
        for ([held, wanted], group) in tree.levels.of(node).as_chunks().0.iter().zip(&self.levels) {
            passing &= f32x8::load_array_ref(simd, held).simd_ge(group.wanted)
                & f32x8::load_array_ref(simd, wanted).simd_ge(-group.held);
        }
        let lanes = tree.live[node] & passing.to_bitmask() as u8;
        if lanes == 0 {
            return 0;
        }
        let rows = tree.masks.of(node);
        let mut failing = misses(simd, &rows[0], self.needs[0]) | misses(simd, &rows[1], self.needs[1]);
        for (gate, member) in &self.masks {
            failing |=
                misses(simd, &rows[2 + 2 * gate], member.wanted) | misses(simd, &rows[3 + 2 * gate], member.held);
        }
        lanes & !(failing.to_bitmask() as u8)
    }

    /// The highest rating under each lane. It takes the steps of [`Profile::rating`] in the same
    /// order, and each step keeps order, so the bound of a lone ticket is its rating to the last bit.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, tree: &Tree, node: usize) -> f64x8<S> {
        let (zero, one, ranks) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0), tree.ranks.of(node));
        let mut sum = zero;
        for (liking, column) in &self.terms {
            let Some(column) = column else {
                sum += liking.weight.max(0.0);
                continue;
            };
            let above = f64x8::load_array_ref(simd, &ranks[1 + 2 * column]) - liking.own;
            let below = f64x8::load_array_ref(simd, &ranks[2 + 2 * column]) + liking.own;
            // A lane with no value has both at minus infinity, and scores 0 either way.
            let gap = if liking.dissimilar { above.max(below) } else { -above.min(below) }.max(zero);
            let distance =
                if liking.margin > 0.0 { (gap / liking.margin).min(one) } else { gap.simd_gt(zero).select(one, zero) };
            sum += if liking.dissimilar { distance } else { one - distance } * liking.weight;
        }
        f64x8::load_array_ref(simd, &ranks[0]) + sum
    }
}

/// Of some lanes, one or more, the one with the highest rating and then the earliest arrival.
#[inline(always)]
pub fn best_lane<S: Simd>(simd: S, lanes: u8, ratings: f64x8<S>, arrivals: &Lanes<u64>) -> usize {
    let mut best = lanes;
    if !lanes.is_power_of_two() {
        let ratings = mask64x8::from_bitmask(simd, lanes.into()).select(ratings, f64x8::splat(simd, f64::NEG_INFINITY));
        best &= ratings.simd_eq(ratings.reduce_max()).to_bitmask() as u8;
    }
    if best.is_power_of_two() {
        return best.trailing_zeros() as usize % FAN;
    }
    set_bits(best).min_by_key(|lane| arrivals[*lane]).unwrap_or(0)
}

#[inline(always)]
pub fn set_bits(mut lanes: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % FAN);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// The lanes that have none of `bits`.
#[inline(always)]
fn misses<S: Simd>(simd: S, row: &Lanes<u32>, bits: u32) -> mask32x8<S> {
    (u32x8::load_array_ref(simd, row) & bits).simd_eq(0)
}
