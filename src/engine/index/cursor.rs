//! One anchor's candidates, by falling rank.
//!
//! They are fetched a few at a time, by a depth-first walk that takes the most promising lane first
//! and skips every lane whose bound is below the worst of the few that it has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::gate::{Axis, Level};
use super::query::{Query, best_lane, set_bits};
use super::tree::{FAN, Lanes};
use super::{Index, Place, Rank};
use crate::engine::Handle;
use crate::engine::profile::Profile;
use crate::engine::scene::Scene;

/// A search that has had to go back will want most of what is left, so it fetches this many at once.
const AFTER_A_DEAD_END: usize = 64;
/// A tree of eight-wide nodes this deep holds more tickets than there are handles.
const MAX_DEPTH: usize = 11;

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub handle: Handle,
    pub rank: Rank,
}

/// Buffers that one search leaves to the next.
#[derive(Default)]
pub struct Scratch {
    query: Query,
    /// The way down to the current node, by level.
    path: [Frame; MAX_DEPTH],
    /// The best so far of a fetch, with the worst on top.
    best: BinaryHeap<Reverse<Found>>,
    /// The latest fetch, best first.
    fetched: Vec<Found>,
}

/// Yields, by falling rank, every other indexed ticket that might join a group, and few that could not.
pub struct Cursor<'a> {
    index: &'a Index,
    scene: Scene<'a>,
    anchor: (Handle, &'a Profile),
    scratch: &'a mut Scratch,
    /// Leaves' bounds are their tickets' ratings.
    exact: bool,
    /// How many members have narrowed the gates.
    members: usize,
    /// How many to fetch next, and the fewest ever to.
    batch: usize,
    least_batch: usize,
    latest: Fetch,
    /// Nodes visited.
    pub steps: usize,
}

/// What is known of the latest fetch.
struct Fetch {
    /// How many members there were.
    members: usize,
    /// It holds those ranked below the first of these, down to the second.
    after: Rank,
    floor: Rank,
    /// The next to yield.
    position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    rank: Rank,
    tree: u32,
    position: u32,
}

/// A node whose lanes are being visited.
#[derive(Default, Clone, Copy)]
struct Frame {
    ratings: Lanes<f64>,
    /// Within its level.
    index: usize,
    /// Those not yet taken.
    lanes: u8,
}

impl<'a> Cursor<'a> {
    pub fn new(index: &'a Index, scene: Scene<'a>, anchor: Handle, scratch: &'a mut Scratch) -> Self {
        let anchor = (anchor, scene.profile(anchor));
        let exact = scratch.query.rate_for(anchor.1, &index.layout);
        let latest = Fetch { members: 0, after: Rank::HIGHEST, floor: Rank::HIGHEST, position: 0 };
        let mut cursor =
            Self { index, scene, anchor, scratch, exact, members: 0, batch: 1, least_batch: 1, latest, steps: 0 };
        cursor.restart(&[anchor.0], None);
        cursor
    }

    /// Starts again for these members: from the top, or else just after the candidate that was last taken from them.
    pub fn restart(&mut self, members: &[Handle], after: Option<Rank>) {
        let Scratch { query, fetched, .. } = &mut *self.scratch;
        query.open_all_gates(&self.index.layout);
        match after {
            // What was fetched for some of these members is all that more of them could want.
            Some(after) if self.latest.members <= members.len() && after <= self.latest.after => {
                self.latest.position = fetched.partition_point(|found| found.rank >= after);
            }
            _ => {
                fetched.clear();
                let after = after.unwrap_or(Rank::HIGHEST);
                self.latest = Fetch { members: usize::MAX, after, floor: after, position: 0 };
            }
        }
        self.members = 0;
        members.iter().for_each(|member| self.narrow(*member));
        self.least_batch = if after.is_some() { AFTER_A_DEAD_END } else { 1 };
    }

    /// From here on, skips tickets that cannot be compatible with `member`.
    pub fn narrow(&mut self, member: Handle) {
        self.members += 1;
        if let Some(&Place::At { tree, position }) = self.index.places.get(member as usize) {
            let (tree, position) = (&self.index.trees[usize::from(tree)], position as usize);
            return self.scratch.query.narrow(tree.levels_at(position), tree.masks_at(position));
        }
        // A backfill is not indexed, and is not held to the gap between teams of one.
        let (layout, scene, ticket) = (&self.index.layout, &self.scene, self.scene.profile(member));
        let levels = |axis: &Axis| if *axis == Axis::Skill { [Level::OPEN; 2] } else { axis.levels(scene, ticket) };
        self.scratch
            .query
            .narrow(layout.axes.iter().flat_map(levels), layout.masks.iter().map(|bits| bits.mask(scene, ticket)));
    }

    /// From here on, skips tickets with none of these roles, or with more players than `seats`.
    pub fn need(&mut self, roles: u32, seats: usize) {
        self.scratch.query.need(roles, seats);
        self.batch = seats.max(self.least_batch);
    }

    pub fn next(&mut self) -> Option<Candidate> {
        dispatch!(self.index.vectors, simd => self.advance(simd))
    }

    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S) -> Option<Candidate> {
        loop {
            while let Some(&Found { rank, tree, position }) = self.scratch.fetched.get(self.latest.position) {
                self.latest.position += 1;
                let (tree, position) = (&self.index.trees[tree as usize], position as usize);
                let is_current = self.latest.members == self.members;
                if is_current || self.scratch.query.passing(simd, tree, position / FAN) & 1 << (position % FAN) != 0 {
                    return Some(Candidate { handle: tree.handles[position], rank });
                }
            }
            if self.latest.floor == Rank::LOWEST {
                return None;
            }
            self.fetch(simd);
        }
    }

    /// Replaces what was fetched with the next batch. Batches double while the gates let the wrong tickets through.
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, simd: S) {
        self.latest = Fetch { members: self.members, after: self.latest.floor, floor: Rank::LOWEST, position: 0 };
        for tree in 0..self.index.trees.len() {
            self.latest.floor = self.walk(simd, tree, self.latest.floor);
        }
        let Scratch { best, fetched, .. } = &mut *self.scratch;
        fetched.clear();
        fetched.extend(best.drain().map(|Reverse(found)| found));
        fetched.sort_unstable_by_key(|found| Reverse(found.rank));
        self.batch *= 2;
    }

    /// Adds a tree's best to the batch. `floor` is the worst of a full batch, and is returned as it then stands.
    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, number: usize, mut floor: Rank) -> Rank {
        let (tree, Scratch { query, path, best, .. }) = (&self.index.trees[number], &mut *self.scratch);
        let top = tree.starts.len() - 1;
        let (mut level, mut index) = (top, 0);
        loop {
            // Enters a node.
            self.steps += 1;
            let node = tree.starts[level] + index;
            let mut lanes = query.passing(simd, tree, node);
            // In a sparse pool all that passes the gates will be visited, so order is not worth its cost.
            let unordered = level > 0 && self.index.layout.sparse && floor == Rank::LOWEST;
            let mut ratings = if unordered || lanes == 0 {
                f64x8::splat(simd, f64::INFINITY)
            } else {
                query.bounds(simd, tree, node)
            };
            if level == 0 && !self.exact {
                lanes &= ratings.simd_ge(floor.rating()).to_bitmask() as u8;
                let mut exact = ratings.to_array();
                set_bits(lanes).for_each(|lane| {
                    exact[lane] = self.anchor.1.rating(self.scene.profile(tree.handles[node * FAN + lane]))
                });
                ratings = f64x8::load_array_ref(simd, &exact);
            }
            if level == 0 {
                lanes &= ratings.simd_le(self.latest.after.rating()).to_bitmask() as u8;
            }

            // Takes lanes, and climbs, until one leads down.
            loop {
                lanes &= ratings.simd_ge(floor.rating()).to_bitmask() as u8;
                if lanes == 0 {
                    if level == top {
                        return floor;
                    }
                    level += 1;
                    (ratings, index, lanes) =
                        (f64x8::load_array_ref(simd, &path[level].ratings), path[level].index, path[level].lanes);
                    continue;
                }
                let (arrivals, values) = (&tree.arrivals.of(tree.starts[level] + index)[0], ratings.to_array());
                let lane = if values[0] == f64::INFINITY {
                    lanes.trailing_zeros() as usize % FAN
                } else {
                    best_lane(simd, lanes, ratings, arrivals)
                };
                let (rank, below) = (Rank::new(values[lane], arrivals[lane]), index * FAN + lane);
                lanes &= !(1 << lane);
                if rank <= floor {
                    lanes = 0;
                } else if level > 0 {
                    path[level] = Frame { ratings: values, index, lanes };
                    (level, index) = (level - 1, below);
                    break;
                } else if rank < self.latest.after && tree.handles[below] != self.anchor.0 {
                    let found = Reverse(Found { rank, tree: number as u32, position: below as u32 });
                    if best.len() < self.batch {
                        best.push(found);
                    } else if let Some(mut worst) = best.peek_mut() {
                        *worst = found;
                    }
                    floor = best.peek().filter(|_| best.len() == self.batch).map_or(floor, |worst| worst.0.rank);
                }
            }
        }
    }
}
