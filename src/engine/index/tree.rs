//! A static k-d tree, eight wide, whose nodes keep their children's bounds side by side for vector scans.
//!
//! A leaf's lanes are tickets and an inner node's lanes are nodes, both with the words of [`super::rows`].
//! The children of node `n` are nodes `8n..8n + 8` of the level below, so there are no pointers.

use rayon::prelude::*;

use super::PARALLEL_FROM;
use super::layout::Layout;
use super::rows::{COLUMNS, EARLINESS, FAN, PRIORITY, RowBuffer, Rows};
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;

pub type Lanes<T> = [T; FAN];

#[derive(Debug)]
pub struct Tree {
    /// The tickets, in leaf order.
    pub handles: Vec<Handle>,
    pub live_count: usize,
    /// Where each level's nodes start, leaves first.
    pub starts: Vec<usize>,
    /// For each node, the lanes that hold a live ticket.
    pub live: Vec<u8>,
    pub ranks: Table<u64>,
    pub gates: Table<u32>,
    /// The positions of removed tickets that the bounds still count. A stale bound is loose, and never wrong.
    stale: Vec<u32>,
}

/// Several rows of lanes for each node.
#[derive(Debug)]
pub struct Table<T> {
    rows: Vec<Lanes<T>>,
    stride: usize,
}

/// A node, its parent, and its lane there.
type Link = (usize, usize, usize);

impl<T: Copy + Default + Send + Sync> Table<T> {
    /// A table whose leaves hold a buffer's tickets in `order`. All other lanes are blank.
    fn new(nodes: usize, buffer: &RowBuffer<T>, order: &[u64]) -> Self {
        let mut rows = vec![[T::default(); FAN]; nodes * buffer.stride];
        let fill = |(node, rows): (usize, &mut [Lanes<T>])| {
            for lane in 0..FAN {
                let words = order.get(node * FAN + lane).map_or(&buffer.blank[..], |item| buffer.of(*item));
                rows.iter_mut().zip(words).for_each(|(lanes, word)| lanes[lane] = *word);
            }
        };
        if order.len() >= PARALLEL_FROM {
            rows.par_chunks_mut(buffer.stride).enumerate().with_min_len(64).for_each(fill);
        } else {
            rows.chunks_mut(buffer.stride).enumerate().for_each(fill);
        }
        Self { rows, stride: buffer.stride }
    }

    #[inline(always)]
    pub fn of(&self, node: usize) -> &[Lanes<T>] {
        &self.rows[node * self.stride..][..self.stride]
    }

    /// Sums up one row of a child in its parent's lane.
    #[inline(always)]
    fn lift(&mut self, row: usize, (child, parent, lane): Link, join: impl Fn(T, T) -> T) {
        let [a, b, c, d, e, f, g, h] = self.rows[child * self.stride + row];
        self.rows[parent * self.stride + row][lane] = join(join(join(a, e), join(c, g)), join(join(b, f), join(d, h)));
    }

    #[inline(always)]
    fn at(&mut self, position: usize, row: usize) -> &mut T {
        &mut self.rows[position / FAN * self.stride + row][position % FAN]
    }
}

/// No lane holds NaN, so this is one instruction where `f64::max` is several.
#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

fn larger_f64(a: u64, b: u64) -> u64 {
    larger(f64::from_bits(a), f64::from_bits(b)).to_bits()
}

fn larger_f32(a: u32, b: u32) -> u32 {
    larger(f32::from_bits(a), f32::from_bits(b)).to_bits()
}

impl Tree {
    /// Builds a tree of one ticket or more, given in arrival order.
    pub fn build(context: &MatchContext, layout: &Layout, tickets: &[Handle]) -> Self {
        let mut starts = vec![0];
        let mut width = tickets.len();
        while width > 1 || starts.len() == 1 {
            width = width.div_ceil(FAN);
            starts.push(starts[starts.len() - 1] + width);
        }
        let nodes = starts.pop().unwrap_or(0);
        let rows = Rows::of(context, layout, tickets);
        let order = rows.order(starts.len());

        let mut live = vec![0; nodes];
        live.iter_mut().zip(order.chunks(FAN)).for_each(|(live, leaf)| *live = u8::MAX >> (FAN - leaf.len()));
        let mut tree = Self {
            handles: order.iter().map(|item| tickets[*item as u32 as usize]).collect(),
            live_count: tickets.len(),
            starts,
            live,
            ranks: Table::new(nodes, &rows.ranks, &order),
            gates: Table::new(nodes, &rows.gates, &order),
            stale: Vec::new(),
        };
        for link in tree.links() {
            tree.live[link.1] |= 1 << link.2;
            tree.lift_what_shrinks(link);
            let Tree { ranks, gates, .. } = &mut tree;
            (COLUMNS..ranks.stride).for_each(|row| ranks.lift(row, link, larger_f64));
            (0..layout.masks_start()).for_each(|row| gates.lift(row, link, larger_f32));
            (layout.masks_start()..gates.stride).for_each(|row| gates.lift(row, link, |a, b| a | b));
        }
        tree
    }

    /// The sizes of the parties that it was built with, as bits.
    pub fn sizes(&self) -> u32 {
        self.gates.rows.last().into_iter().flatten().fold(0, |sizes, lane| sizes | lane)
    }

    /// Removes the ticket at a position.
    #[inline]
    pub fn remove(&mut self, position: usize) {
        self.live_count -= 1;
        self.stale.push(position as u32);
        let mut below = position;
        for start in &self.starts {
            let live = &mut self.live[start + below / FAN];
            *live &= !(1 << (below % FAN));
            if *live != 0 {
                break;
            }
            below /= FAN;
        }
    }

    /// How many removed tickets the bounds still count.
    pub fn stale_count(&self) -> usize {
        self.stale.len()
    }

    /// Passes removals up to the root. Gates and columns stay as loose as they were until the tree is rebuilt.
    pub fn tighten(&mut self) {
        let mut stale = std::mem::take(&mut self.stale);
        for position in &mut stale {
            *self.ranks.at(*position as usize, EARLINESS) = 0;
            *self.ranks.at(*position as usize, PRIORITY) = f64::NEG_INFINITY.to_bits();
            *self.gates.at(*position as usize, self.gates.stride - 2) = 0;
            *position /= FAN as u32;
        }
        for level in 1..self.starts.len() {
            stale.dedup();
            if stale.len() > self.starts[level] - self.starts[level - 1] {
                stale.clear();
                stale.extend(0..(self.starts[level] - self.starts[level - 1]) as u32);
            }
            for node in &mut stale {
                self.lift_what_shrinks(link(self.starts[level - 1], self.starts[level], *node as usize));
                *node /= FAN as u32;
            }
        }
        stale.clear();
        self.stale = stale;
    }

    /// Takes up the tickets' current priorities.
    pub fn reprioritise(&mut self, context: &MatchContext) {
        for position in 0..self.handles.len() {
            if self.is_live(position) {
                *self.ranks.at(position, PRIORITY) = context.ticket(self.handles[position]).priority.to_bits();
            }
        }
        self.links().for_each(|link| self.ranks.lift(PRIORITY, link, larger_f64));
    }

    pub fn live_handles(&self) -> impl Iterator<Item = Handle> {
        (0..self.handles.len()).filter(|position| self.is_live(*position)).map(|position| self.handles[position])
    }

    fn is_live(&self, position: usize) -> bool {
        self.live[position / FAN] & 1 << (position % FAN) != 0
    }

    /// Every node but the root, children first.
    fn links(&self) -> impl Iterator<Item = Link> + use<> {
        let levels: Vec<_> = self.starts.array_windows().copied().collect();
        levels.into_iter().flat_map(|[start, above]| (0..above - start).map(move |index| link(start, above, index)))
    }

    /// Sums up the bounds that a removal changes: the earliest arrival, the top priority and the roles.
    #[inline]
    fn lift_what_shrinks(&mut self, link: Link) {
        self.ranks.lift(EARLINESS, link, u64::max);
        self.ranks.lift(PRIORITY, link, larger_f64);
        self.gates.lift(self.gates.stride - 2, link, |a, b| a | b);
    }
}

/// The link of a level's node, given where that level and the one above it start.
fn link(start: usize, above: usize, index: usize) -> Link {
    (start + index, above + index / FAN, index % FAN)
}
