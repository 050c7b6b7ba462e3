//! Fetching the best few tickets of a tree.
//!
//! The walk is depth-first. It takes the most promising lane first, and skips every lane whose bound is
//! below the worst of the few that it has. Where it can, it starts at the anchor's own leaf and works upward:
//! the neighbours there soon leave nothing to visit elsewhere.

use std::cmp::Reverse;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};

use super::Rank;
use super::query::Query;
use super::rows::{EARLINESS, FAN};
use super::tree::{Lanes, Tree};
use crate::engine::compiled::{CompiledTicket, MatchContext};

/// A list of up to this many is kept in order as it grows. A larger one is cut back whenever it has doubled.
const ORDERED_UP_TO: usize = 64;
const ALL_LANES: u8 = u8::MAX;

/// The best tickets that rank below `after`.
pub struct TopK {
    /// Best first, once settled.
    pub found: Vec<Found>,
    pub after: Rank,
    /// The worst of them if there are enough, and else the lowest rank.
    pub floor: Rank,
    enough: usize,
}

#[derive(Clone, Copy)]
pub struct Found {
    pub rank: Rank,
    pub tree: u32,
    pub position: u32,
}

pub struct Walk<'a, S> {
    pub simd: S,
    pub context: &'a MatchContext<'a>,
    pub anchor: &'a CompiledTicket,
    pub query: &'a Query,
    pub best: &'a mut TopK,
    /// See [`super::layout::Layout::sparse`].
    pub sparse: bool,
    pub tree: &'a Tree,
    pub tree_number: usize,
    /// The anchor's position, if it is in this tree.
    pub home: Option<usize>,
    /// Nodes visited.
    pub steps: usize,
}

/// The lanes of a node that are worth a visit, with the bounds of all its lanes.
struct Prospects<'a, S: Simd> {
    lanes: u8,
    scores: Option<f64x8<S>>,
    earliness: &'a Lanes<u64>,
}

impl Default for TopK {
    fn default() -> Self {
        Self { found: Vec::new(), after: Rank::HIGHEST, floor: Rank::HIGHEST, enough: 0 }
    }
}

impl TopK {
    #[inline]
    pub fn start(&mut self, after: Rank, enough: usize) {
        self.found.clear();
        (self.after, self.floor, self.enough) = (after, Rank::LOWEST, enough);
    }

    #[inline(always)]
    fn is_ordered(&self) -> bool {
        self.enough <= ORDERED_UP_TO
    }

    /// Readies it to be read.
    #[inline]
    pub fn settle(&mut self) {
        if !self.is_ordered() {
            self.trim();
            self.found.sort_unstable_by_key(|found| Reverse(found.rank));
        }
    }

    /// Takes a ticket that ranks above the floor.
    #[inline(always)]
    fn add(&mut self, new: Found) {
        if !self.is_ordered() {
            self.found.push(new);
            if self.found.len().is_multiple_of(self.enough) {
                self.trim();
            }
            return;
        }
        if self.found.len() < self.enough {
            self.found.push(new);
        }
        let mut place = self.found.len() - 1;
        while place > 0 && self.found[place - 1].rank < new.rank {
            self.found[place] = self.found[place - 1];
            place -= 1;
        }
        self.found[place] = new;
        if let Some(worst) = self.found.get(self.enough - 1) {
            self.floor = worst.rank;
        }
    }

    #[inline(never)]
    fn trim(&mut self) {
        if self.found.len() >= self.enough {
            self.floor = self.found.select_nth_unstable_by_key(self.enough - 1, |found| Reverse(found.rank)).1.rank;
            self.found.truncate(self.enough);
        }
    }
}

impl<'a, S: Simd> Walk<'a, S> {
    /// Adds the tree's best to the list.
    #[inline(always)]
    pub fn run(&mut self) {
        let top = self.tree.starts.len() - 1;
        match self.home.filter(|_| self.query.looks_nearby) {
            None if top > 0 => self.descend(top, 0),
            None => self.visit_leaf(0),
            Some(home) => {
                let mut visited = home / FAN;
                self.visit_leaf(visited);
                for level in 1..=top {
                    self.visit(level, visited / FAN, !(1 << (visited % FAN)));
                    visited /= FAN;
                }
            }
        }
    }

    /// The one call that is not inlined, so it has to turn the vector instructions on again.
    #[inline(always)]
    fn descend(&mut self, level: usize, index: usize) {
        self.simd.vectorize(
            #[inline(always)]
            || self.visit(level, index, ALL_LANES),
        );
    }

    /// Visits some lanes of an inner node.
    #[inline(always)]
    fn visit(&mut self, level: usize, index: usize, lanes: u8) {
        let node = self.tree.starts[level] + index;
        let Some(Prospects { mut lanes, scores, earliness }) = self.enter(node, lanes, self.sparse) else { return };
        while lanes != 0 {
            let lane = match scores {
                Some(scores) => self.best_lane(lanes, scores, earliness),
                None => lanes.trailing_zeros() as usize,
            };
            if level == 1 {
                self.visit_leaf(index * FAN + lane)
            } else {
                self.descend(level - 1, index * FAN + lane)
            }
            lanes &= !(1 << lane);
            if let Some(scores) = scores {
                lanes &= self.above_floor(scores, earliness);
            }
        }
    }

    #[inline(always)]
    fn visit_leaf(&mut self, leaf: usize) {
        let home = self.home.unwrap_or(usize::MAX);
        let lanes = !(u8::from(home / FAN == leaf) << (home % FAN));
        let Some(Prospects { mut lanes, scores: Some(mut scores), earliness }) = self.enter(leaf, lanes, false) else {
            return;
        };
        if !self.query.is_exact {
            scores = f64x8::load_array_ref(self.simd, &self.rate_one_by_one(leaf, lanes));
            lanes &= self.above_floor(scores, earliness);
        }
        lanes &= scores.simd_le(self.best.after.score).to_bitmask() as u8;
        while lanes != 0 {
            let lane = if self.best.is_ordered() {
                self.best_lane(lanes, scores, earliness)
            } else {
                lanes.trailing_zeros() as usize
            };
            let rank = Rank { score: scores.to_array()[lane], earliness: earliness[lane] };
            if rank < self.best.after {
                self.best.add(Found { rank, tree: self.tree_number as u32, position: (leaf * FAN + lane) as u32 });
            }
            lanes &= !(1 << lane) & self.above_floor(scores, earliness);
        }
    }

    /// Tries some lanes of a node. While nothing has been found in a sparse pool, all that passes
    /// the gates will be visited, in whatever order, so it may go `unrated`.
    #[inline(always)]
    fn enter(&mut self, node: usize, lanes: u8, unrated: bool) -> Option<Prospects<'a, S>> {
        self.steps += 1;
        let (tree, mut lanes) = (self.tree, lanes & self.tree.live[node]);
        // Whichever test is the likelier to settle it goes first.
        if self.sparse {
            lanes &= self.query.passing(self.simd, tree.gates.of(node));
            if lanes == 0 {
                return None;
            }
        }
        let ranks = tree.ranks.of(node);
        if unrated && self.best.floor.score == f64::NEG_INFINITY {
            return Some(Prospects { lanes, scores: None, earliness: &ranks[EARLINESS] });
        }
        let scores = self.query.bounds(self.simd, ranks);
        lanes &= self.above_floor(scores, &ranks[EARLINESS]);
        if lanes != 0 && !self.sparse {
            lanes &= self.query.passing(self.simd, tree.gates.of(node));
        }
        (lanes != 0).then_some(Prospects { lanes, scores: Some(scores), earliness: &ranks[EARLINESS] })
    }

    #[inline(never)]
    fn rate_one_by_one(&self, leaf: usize, lanes: u8) -> Lanes<f64> {
        let rate = |lane| self.anchor.score(self.context.ticket(self.tree.handles[leaf * FAN + lane]));
        std::array::from_fn(|lane| if lanes & 1 << lane != 0 { rate(lane) } else { f64::NEG_INFINITY })
    }

    #[inline(always)]
    fn above_floor(&self, scores: f64x8<S>, earliness: &Lanes<u64>) -> u8 {
        let floor = self.best.floor;
        let earlier = u64x8::load_array_ref(self.simd, earliness).simd_gt(floor.earliness);
        (scores.simd_gt(floor.score) | (scores.simd_eq(floor.score) & earlier)).to_bitmask() as u8
    }

    /// Of some lanes, one or more, the one with the highest rank.
    #[inline(always)]
    fn best_lane(&self, lanes: u8, scores: f64x8<S>, earliness: &Lanes<u64>) -> usize {
        let lowest = f64x8::splat(self.simd, f64::NEG_INFINITY);
        let scores = mask64x8::from_bitmask(self.simd, lanes.into()).select(scores, lowest);
        let mut tied = lanes & scores.simd_eq(scores.reduce_max()).to_bitmask() as u8;
        let mut best = tied.trailing_zeros() as usize % FAN;
        loop {
            tied &= tied.wrapping_sub(1);
            if tied == 0 {
                return best;
            }
            let lane = tied.trailing_zeros() as usize % FAN;
            best = if earliness[lane] > earliness[best] { lane } else { best };
        }
    }
}
