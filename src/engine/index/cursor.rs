//! A best-first walk of the index for one anchor.

use std::collections::binary_heap::{BinaryHeap, PeekMut};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8, f64x8, mask32x8, mask64x8, u32x8};

use super::gate::{Axis, Level, Mask};
use super::tree::{FAN, Lanes, Tree, size_bit};
use super::{Index, Place};
use crate::engine::Handle;
use crate::engine::profile::{Liking, Profile};
use crate::engine::scene::Scene;

/// In a sparse pool, how many nodes a search visits before it starts to care about their order.
const SWEEP_NODES: usize = 512;

/// Orders candidates: the higher rating is the greater, and then the earlier arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128);

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub handle: Handle,
    pub rank: Rank,
}

/// Buffers that one search leaves to the next.
#[derive(Default)]
pub struct Scratch {
    frames: Vec<Frame>,
    /// The best lane of each frame that has one left.
    heap: BinaryHeap<Lead>,
    sweep: Vec<Node>,
    /// The anchor's affinities, each with its column if it has one.
    terms: Vec<(Liking, Option<usize>)>,
    /// For each level gate, the least that the members hold and the most that they want.
    levels: Vec<Level>,
    /// The members' mask gates, each with its index in the layout.
    masks: Vec<(usize, Mask)>,
}

/// Yields, by falling rank, every indexed ticket that might join a group, and few that could not.
pub struct Cursor<'a> {
    index: &'a Index,
    scene: Scene<'a>,
    anchor: &'a Profile,
    scratch: &'a mut Scratch,
    /// The roles and party sizes that the group has room for.
    needs: [u32; 2],
    /// Counts narrowings, so that a frame knows when to pass the gates again.
    epoch: u8,
    /// Only candidates ranked below this one are wanted.
    after: Option<Rank>,
    /// Leaves' bounds are their tickets' ratings, because every affinity has a column.
    exact: bool,
    started: bool,
    /// Nodes visited.
    pub steps: usize,
}

#[derive(Clone, Copy)]
struct Node {
    tree: u8,
    level: u8,
    /// Within its level.
    index: u32,
}

/// A node whose lanes have been rated.
struct Frame {
    ratings: Lanes<f64>,
    node: Node,
    /// The lanes not yet taken.
    lanes: u8,
    epoch: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    rank: Rank,
    frame: u32,
    lane: u8,
}

impl Rank {
    #[inline(always)]
    pub fn new(rating: f64, arrival: u64) -> Self {
        let bits = (rating + 0.0).to_bits();
        let ordered = bits ^ (((bits as i64 >> 63) as u64) | 1 << 63);
        Self(u128::from(ordered) << 64 | u128::from(!arrival))
    }

    pub fn rating(self) -> f64 {
        let ordered = (self.0 >> 64) as u64;
        f64::from_bits(ordered ^ (((!ordered as i64 >> 63) as u64) | 1 << 63))
    }
}

impl<'a> Cursor<'a> {
    pub fn new(index: &'a Index, scene: Scene<'a>, anchor: Handle, scratch: &'a mut Scratch) -> Self {
        let anchor = scene.profile(anchor);
        // A negative weight is best where the value is missing, which bounds cannot tell.
        let column = |liking: &Liking| {
            index.layout.columns.iter().position(|name| *name == liking.attribute && liking.weight >= 0.0)
        };
        scratch.terms.clear();
        scratch.terms.extend(anchor.likings.iter().map(|liking| (*liking, column(liking))));
        let exact = scratch.terms.iter().all(|(_, column)| column.is_some());
        let mut cursor = Self {
            index,
            scene,
            anchor,
            scratch,
            needs: [u32::MAX; 2],
            epoch: 0,
            after: None,
            exact,
            started: false,
            steps: 0,
        };
        cursor.restart(None);
        cursor
    }

    /// Forgets all narrowing, and starts again just after a candidate that was yielded before.
    pub fn restart(&mut self, after: Option<Rank>) {
        let Scratch { frames, heap, levels, masks, .. } = &mut *self.scratch;
        frames.clear();
        heap.clear();
        masks.clear();
        levels.clear();
        levels.resize(2 * self.index.layout.axes.len(), Level { held: f32::INFINITY, wanted: f32::NEG_INFINITY });
        (self.after, self.started, self.epoch, self.needs) = (after, false, 0, [u32::MAX; 2]);
    }

    /// From here on, skips tickets that cannot be compatible with `member`.
    pub fn narrow(&mut self, member: Handle) {
        let Scratch { levels, masks, .. } = &mut *self.scratch;
        let mut add_level = |(gate, member): (usize, Level)| {
            let group = &mut levels[gate];
            *group = Level { held: group.held.min(member.held), wanted: group.wanted.max(member.wanted) };
        };
        let mut add_mask = |gate| {
            if !masks.contains(&gate) {
                masks.push(gate);
            }
        };
        if let Some(&Place::At { tree, position }) = self.index.places.get(member as usize) {
            let tree = &self.index.trees[usize::from(tree)];
            tree.levels_at(position as usize).enumerate().for_each(&mut add_level);
            tree.masks_at(position as usize).enumerate().for_each(&mut add_mask);
        } else {
            // A backfill is not indexed, and is not held to the gap between teams of one.
            let (layout, ticket) = (&self.index.layout, self.scene.profile(member));
            let open = [Level { held: f32::INFINITY, wanted: f32::NEG_INFINITY }; 2];
            let gates = |axis: &Axis| if *axis == Axis::Skill { open } else { axis.levels(&self.scene, ticket) };
            layout.axes.iter().flat_map(gates).enumerate().for_each(add_level);
            layout.masks.iter().map(|bits| bits.mask(&self.scene, ticket)).enumerate().for_each(add_mask);
        }
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// From here on, skips tickets with none of these roles, or with more players than `seats`.
    pub fn need(&mut self, roles: u32, seats: usize) {
        self.needs = [roles, size_bit(seats) | (size_bit(seats) - 1)];
    }

    pub fn next(&mut self) -> Option<Candidate> {
        dispatch!(self.index.vectors, simd => self.advance(simd))
    }

    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S) -> Option<Candidate> {
        if !std::mem::replace(&mut self.started, true) {
            self.start(simd);
        }
        let mut lead = self.scratch.heap.pop()?;
        loop {
            let Frame { node, epoch, mut lanes, .. } = self.scratch.frames[lead.frame as usize];
            if epoch != self.epoch {
                lanes &= self.pass_gates(simd, node);
            }
            let frame = &mut self.scratch.frames[lead.frame as usize];
            (frame.lanes, frame.epoch) = (lanes & !(1 << lead.lane), self.epoch);
            if let Some(runner_up) = self.lead_of(simd, lead.frame) {
                self.scratch.heap.push(runner_up);
            }

            let mut child = None;
            if lanes & 1 << lead.lane != 0 {
                let below = node.index * FAN as u32 + u32::from(lead.lane);
                if node.level == 0 {
                    return Some(Candidate { handle: self.tree(node).handles[below as usize], rank: lead.rank });
                }
                let below = Node { level: node.level - 1, index: below, ..node };
                let lanes = self.pass_gates(simd, below);
                child = self.open(simd, below, lanes);
            }
            lead = match (child, self.scratch.heap.peek_mut()) {
                (Some(child), Some(mut best)) if child < *best => std::mem::replace(&mut *best, child),
                (Some(child), _) => child,
                (None, best) => PeekMut::pop(best?),
            };
        }
    }

    /// Opens the roots or, in a sparse pool, sweeps down to the few leaves that pass the gates.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S) {
        let roots = self.index.trees.iter().enumerate();
        self.scratch.sweep.extend(roots.map(|(tree, held)| Node {
            tree: tree as u8,
            level: held.starts.len() as u8 - 1,
            index: 0,
        }));
        let sweep_until = self.steps + if self.index.layout.sparse { SWEEP_NODES } else { 0 };
        while let Some(node) = self.scratch.sweep.pop() {
            let lanes = self.pass_gates(simd, node);
            if node.level > 0 && self.steps < sweep_until {
                let child = |lane| Node { level: node.level - 1, index: node.index * FAN as u32 + lane as u32, ..node };
                self.scratch.sweep.extend(set_bits(lanes).map(child));
            } else if let Some(lead) = self.open(simd, node, lanes) {
                self.scratch.heap.push(lead);
            }
        }
    }

    #[inline(always)]
    fn tree(&self, node: Node) -> &'a Tree {
        &self.index.trees[usize::from(node.tree)]
    }

    #[inline(always)]
    fn locate(&self, node: Node) -> (&'a Tree, usize) {
        let tree = self.tree(node);
        (tree, tree.starts[usize::from(node.level)] + node.index as usize)
    }

    /// The live lanes of a node that pass every gate, in both directions.
    #[inline(always)]
    fn pass_gates<S: Simd>(&mut self, simd: S, node: Node) -> u8 {
        self.steps += 1;
        let (tree, at) = self.locate(node);
        let mut passing = mask32x8::splat(simd, true);
        for ([held, wanted], group) in tree.levels.of(at).as_chunks().0.iter().zip(&self.scratch.levels) {
            passing &= f32x8::load_array_ref(simd, held).simd_ge(group.wanted)
                & f32x8::load_array_ref(simd, wanted).simd_ge(-group.held);
        }
        let lanes = tree.live[at] & passing.to_bitmask() as u8;
        if lanes == 0 {
            return 0;
        }
        let rows = tree.masks.of(at);
        let mut failing = misses(simd, &rows[0], self.needs[0]) | misses(simd, &rows[1], self.needs[1]);
        for (gate, member) in &self.scratch.masks {
            failing |=
                misses(simd, &rows[2 + 2 * gate], member.wanted) | misses(simd, &rows[3 + 2 * gate], member.held);
        }
        lanes & !(failing.to_bitmask() as u8)
    }

    /// Rates a node's lanes, and returns the best.
    #[inline(always)]
    fn open<S: Simd>(&mut self, simd: S, node: Node, mut lanes: u8) -> Option<Lead> {
        if lanes == 0 {
            return None;
        }
        let (tree, at) = self.locate(node);
        let mut ratings = self.bounds(simd, tree.ranks.of(at));
        if node.level == 0 && (!self.exact || self.after.is_some()) {
            for lane in set_bits(lanes) {
                if !self.exact {
                    ratings[lane] = self.anchor.rating(self.scene.profile(tree.handles[at * FAN + lane]));
                }
                if self.after.is_some_and(|after| Rank::new(ratings[lane], tree.arrivals[at][lane]) >= after) {
                    lanes &= !(1 << lane);
                }
            }
        }
        self.scratch.frames.push(Frame { ratings, node, lanes, epoch: self.epoch });
        self.lead_of(simd, self.scratch.frames.len() as u32 - 1)
    }

    /// The highest rating under each lane. It takes the steps of [`Profile::rating`] in the same
    /// order, and each step keeps order, so the bound of a lone ticket is its rating to the last bit.
    #[inline(always)]
    fn bounds<S: Simd>(&self, simd: S, ranks: &[Lanes<f64>]) -> Lanes<f64> {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let mut sum = zero;
        for (liking, column) in &self.scratch.terms {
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
        (f64x8::load_array_ref(simd, &ranks[0]) + sum).to_array()
    }

    #[inline(always)]
    fn lead_of<S: Simd>(&self, simd: S, frame: u32) -> Option<Lead> {
        let Frame { ref ratings, node, lanes, .. } = self.scratch.frames[frame as usize];
        if lanes == 0 {
            return None;
        }
        let open = mask64x8::from_bitmask(simd, u64::from(lanes));
        let ratings = open.select(f64x8::load_array_ref(simd, ratings), f64x8::splat(simd, f64::NEG_INFINITY));
        let rating = ratings.reduce_max();
        let (tree, at) = self.locate(node);
        let tied = set_bits(lanes & ratings.simd_eq(rating).to_bitmask() as u8);
        let lane = tied.min_by_key(|lane| tree.arrivals[at][*lane])?;
        Some(Lead { rank: Rank::new(rating, tree.arrivals[at][lane]), frame, lane: lane as u8 })
    }
}

/// The lanes that have none of `bits`.
#[inline(always)]
fn misses<S: Simd>(simd: S, row: &Lanes<u32>, bits: u32) -> mask32x8<S> {
    (u32x8::load_array_ref(simd, row) & bits).simd_eq(0)
}

#[inline(always)]
fn set_bits(mut lanes: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % FAN);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}
