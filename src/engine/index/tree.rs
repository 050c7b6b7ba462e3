//! A static k-d tree, eight wide, whose nodes keep their children's bounds side by side for vector scans.
//!
//! A leaf's lanes are tickets and an inner node's lanes are nodes, in the same format. The children
//! of node `n` are nodes `8n..8n + 8` of the level below, so there are no pointers.

use rayon::prelude::*;

use super::gate::{Level, Mask};
use super::layout::{Layout, Split};
use crate::engine::Handle;
use crate::engine::profile::Profile;
use crate::engine::scene::Scene;

pub const FAN: usize = 8;
pub type Lanes<T> = [T; FAN];

/// Removals are passed up the tree this many at a time, so that they share the upper levels.
const STALE_LEAVES: usize = 32;
/// Work on fewer tickets than this stays on one thread.
pub const PARALLEL_FROM: usize = 2_048;

#[derive(Debug, Default)]
pub struct Tree {
    /// The tickets, in leaf order.
    pub handles: Vec<Handle>,
    pub live_count: usize,
    /// Where each level's nodes start, leaves first.
    pub starts: Vec<usize>,
    /// For each node, the lanes that hold a live ticket.
    pub live: Vec<u8>,
    /// For each node, the earliest arrival under each lane.
    pub arrivals: Table<u64>,
    /// The top priority, then each column's highest value and its lowest, negated.
    pub ranks: Table<f64>,
    /// For each level gate, the most held and the least wanted, negated.
    pub levels: Table<f32>,
    /// The needs that a lane can meet (see [`needs_met`]), then each mask gate's held and wanted bits.
    pub masks: Table<u32>,
    /// Leaves that have lost tickets which their parents still count. A stale bound is loose, and never wrong.
    stale: Vec<usize>,
}

/// Several rows of lanes for each node. A parent's lane is the maximum, or the union, of its child's.
#[derive(Debug, Default)]
pub struct Table<T> {
    rows: Vec<Lanes<T>>,
    stride: usize,
}

impl<T: Copy + Send + Sync> Table<T> {
    /// A table whose leaves hold the rows of the tickets in `order`.
    fn new<'a>(nodes: usize, stride: usize, empty: T, order: &[u64], row: impl Fn(usize) -> &'a [T] + Sync) -> Self
    where
        T: 'a,
    {
        let mut rows = vec![[empty; FAN]; nodes * stride];
        let fill = |(leaf, tickets): (&mut [Lanes<T>], &[u64])| {
            for (lane, ticket) in tickets.iter().enumerate().take(FAN) {
                leaf.iter_mut().zip(row(*ticket as u32 as usize)).for_each(|(lanes, value)| lanes[lane] = *value);
            }
        };
        match stride {
            0 => {}
            _ if order.len() < PARALLEL_FROM => rows.chunks_mut(stride).zip(order.chunks(FAN)).for_each(fill),
            _ => rows.par_chunks_mut(stride).zip(order.par_chunks(FAN)).with_min_len(256).for_each(fill),
        }
        Self { rows, stride }
    }

    #[inline(always)]
    pub fn of(&self, node: usize) -> &[Lanes<T>] {
        &self.rows[node * self.stride..][..self.stride]
    }

    /// Sums up one row of `child` in a lane of `parent`.
    #[inline(always)]
    fn lift(&mut self, row: usize, (child, parent, lane): Link, join: impl Fn(T, T) -> T) {
        let [a, b, c, d, e, f, g, h] = self.rows[child * self.stride + row];
        *self.at(parent, row, lane) = join(join(join(a, e), join(c, g)), join(join(b, f), join(d, h)));
    }

    #[inline(always)]
    fn at(&mut self, node: usize, row: usize, lane: usize) -> &mut T {
        &mut self.rows[node * self.stride + row][lane]
    }
}

/// A node, its parent, and its lane there.
type Link = (usize, usize, usize);

/// The bit of a party of this many players. Larger ones than there are bits share the last.
pub fn size_bit(seats: usize) -> u32 {
    1 << seats.min(31)
}

/// The roles that a ticket's players take, and its size.
fn needs_met(ticket: &Profile) -> [u32; 2] {
    [ticket.people.iter().fold(0, |roles, person| roles | person.roles.mask), size_bit(ticket.seats())]
}

/// No lane holds NaN, so this is one instruction where `f64::max` is several.
#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The lanes of a run of tickets, ticket by ticket.
struct Rows {
    arrivals: Vec<u64>,
    ranks: Vec<f64>,
    levels: Vec<f32>,
    masks: Vec<u32>,
}

impl Rows {
    fn of(scene: &Scene, layout: &Layout, tickets: &[Handle]) -> Self {
        let [ranks, levels, masks] = Tree::strides(layout).map(|stride| stride * tickets.len());
        let mut rows = Rows {
            arrivals: Vec::with_capacity(tickets.len()),
            ranks: Vec::with_capacity(ranks),
            levels: Vec::with_capacity(levels),
            masks: Vec::with_capacity(masks),
        };
        for ticket in tickets.iter().map(|handle| scene.profile(*handle)) {
            rows.arrivals.push(ticket.arrival);
            rows.ranks.push(ticket.priority);
            for attribute in &layout.columns {
                rows.ranks
                    .extend(ticket.facts().number(*attribute).map_or([f64::NEG_INFINITY; 2], |value| [value, -value]));
            }
            for axis in &layout.axes {
                let [below, above] = axis.levels(scene, ticket);
                rows.levels.extend([below.held, -below.wanted, above.held, -above.wanted]);
            }
            rows.masks.extend(needs_met(ticket));
            for bits in &layout.masks {
                let mask = bits.mask(scene, ticket);
                rows.masks.extend([mask.held, mask.wanted]);
            }
        }
        rows
    }
}

/// All tickets' rows, in runs that were computed side by side.
struct Sheet {
    runs: Vec<Rows>,
    strides: [usize; 3],
}

impl Sheet {
    const RUN: usize = 1_024;

    #[inline(always)]
    fn row(&self, index: usize) -> (&[u64], &[f64], &[f32], &[u32]) {
        let (run, at, [ranks, levels, masks]) = (&self.runs[index / Self::RUN], index % Self::RUN, self.strides);
        (
            &run.arrivals[at..=at],
            &run.ranks[at * ranks..][..ranks],
            &run.levels[at * levels..][..levels],
            &run.masks[at * masks..][..masks],
        )
    }

    /// A ticket's place along a dimension, as a word that sorts like it.
    #[inline(always)]
    fn key(&self, index: usize, split: Split) -> u32 {
        let (_, ranks, levels, masks) = self.row(index);
        let bits = match split {
            Split::Priority => ranks[0] as f32,
            Split::Column(column) => ranks[1 + 2 * column] as f32,
            Split::Axis(axis) => levels[4 * axis],
            Split::Mask(mask) => return masks[2 + 2 * mask],
        }
        .to_bits();
        bits ^ (((bits as i32 >> 31) as u32) | 1 << 31)
    }

    /// Orders `items`, each a key above a ticket's index, so that every run of `span` is one cell.
    fn arrange(&self, items: &mut [u64], mut span: usize, splits: &[Split], keyed_by: Option<Split>) {
        let Some((&split, deeper)) = splits.split_first().filter(|_| items.len() > FAN) else { return };
        while span >= items.len() {
            span /= FAN;
        }
        if keyed_by != Some(split) {
            for item in items.iter_mut() {
                let index = *item as u32;
                *item = u64::from(self.key(index as usize, split)) << 32 | u64::from(index);
            }
        }
        let middle = items.len().div_ceil(span).div_ceil(2) * span;
        items.select_nth_unstable(middle);
        let parallel = items.len() >= PARALLEL_FROM;
        let (left, right) = items.split_at_mut(middle);
        let half = |items: &mut [u64]| self.arrange(items, span, deeper, Some(split));
        if parallel {
            rayon::join(|| half(left), || half(right));
        } else {
            half(left);
            half(right);
        }
    }
}

impl Tree {
    fn strides(layout: &Layout) -> [usize; 3] {
        [1 + 2 * layout.columns.len(), 4 * layout.axes.len(), 2 + 2 * layout.masks.len()]
    }

    /// Builds a tree of one ticket or more, given in arrival order.
    pub fn build(scene: &Scene, layout: &Layout, tickets: &[Handle]) -> Self {
        let rows = |run| Rows::of(scene, layout, run);
        let runs = if tickets.len() >= PARALLEL_FROM {
            tickets.par_chunks(Sheet::RUN).map(rows).collect()
        } else {
            tickets.chunks(Sheet::RUN).map(rows).collect()
        };
        let sheet = Sheet { runs, strides: Self::strides(layout) };

        let mut starts = vec![0];
        let mut width = tickets.len();
        while width > 1 || starts.len() == 1 {
            width = width.div_ceil(FAN);
            starts.push(starts[starts.len() - 1] + width);
        }
        let nodes = starts.pop().unwrap_or(0);
        let mut order: Vec<u64> = (0..tickets.len() as u64).collect();
        sheet.arrange(&mut order, FAN.pow(starts.len() as u32), &layout.splits, None);

        let ([ranks, levels, masks], count) = (sheet.strides, tickets.len());
        let mut live = vec![0; nodes];
        live.iter_mut().zip(order.chunks(FAN)).for_each(|(live, leaf)| *live = u8::MAX >> (FAN - leaf.len()));
        let mut tree = Self {
            handles: order.iter().map(|item| tickets[*item as u32 as usize]).collect(),
            live_count: count,
            starts,
            live,
            arrivals: Table::new(nodes, 1, u64::MAX, &order, |index| sheet.row(index).0),
            ranks: Table::new(nodes, ranks, f64::NEG_INFINITY, &order, |index| sheet.row(index).1),
            levels: Table::new(nodes, levels, f32::NEG_INFINITY, &order, |index| sheet.row(index).2),
            masks: Table::new(nodes, masks, 0, &order, |index| sheet.row(index).3),
            stale: Vec::new(),
        };
        tree.lift_all();
        tree
    }

    /// Removes the ticket at a position.
    pub fn remove(&mut self, position: usize) {
        let (leaf, lane) = (position / FAN, position % FAN);
        self.live_count -= 1;
        self.live[leaf] &= !(1 << lane);
        *self.arrivals.at(leaf, 0, lane) = u64::MAX;
        *self.ranks.at(leaf, 0, lane) = f64::NEG_INFINITY;
        *self.masks.at(leaf, 0, lane) = 0;
        if self.stale.last() != Some(&leaf) {
            self.stale.push(leaf);
        }
        let mut node = leaf;
        for level in 1..self.starts.len() {
            let (child, parent, lane) = self.link(level, node);
            if self.live[child] != 0 {
                break;
            }
            self.live[parent] &= !(1 << lane);
            node /= FAN;
        }
    }

    /// Passes removals up to the root, once there are enough of them.
    /// Gates and columns stay as loose as they were until the tree is rebuilt.
    pub fn tighten(&mut self) {
        if self.stale.len() < STALE_LEAVES.min(self.live_count / FAN) {
            return;
        }
        let mut stale = std::mem::take(&mut self.stale);
        for level in 1..self.starts.len() {
            if stale.len() > self.starts[level] - self.starts[level - 1] {
                stale.clear();
                stale.extend(0..self.starts[level] - self.starts[level - 1]);
            }
            for node in &mut stale {
                self.lift_what_shrinks(self.link(level, *node));
                *node /= FAN;
            }
            stale.dedup();
        }
        stale.clear();
        self.stale = stale;
    }

    /// Takes up the tickets' current priorities.
    pub fn reprioritise(&mut self, scene: &Scene) {
        for position in 0..self.handles.len() {
            if self.is_live(position) {
                *self.ranks.at(position / FAN, 0, position % FAN) = scene.profile(self.handles[position]).priority;
            }
        }
        self.lift_all();
    }

    pub fn live_handles(&self) -> impl Iterator<Item = Handle> {
        (0..self.handles.len()).filter(|position| self.is_live(*position)).map(|position| self.handles[position])
    }

    /// The level gates of the ticket at a position.
    pub fn levels_at(&self, position: usize) -> impl Iterator<Item = Level> {
        let (rows, lane) = (self.levels.of(position / FAN).as_chunks().0, position % FAN);
        rows.iter().map(move |[held, wanted]| Level { held: held[lane], wanted: -wanted[lane] })
    }

    /// The mask gates of the ticket at a position.
    pub fn masks_at(&self, position: usize) -> impl Iterator<Item = Mask> {
        let (rows, lane) = (self.masks.of(position / FAN)[2..].as_chunks().0, position % FAN);
        rows.iter().map(move |[held, wanted]| Mask { held: held[lane], wanted: wanted[lane] })
    }

    fn is_live(&self, position: usize) -> bool {
        self.live[position / FAN] & 1 << (position % FAN) != 0
    }

    fn link(&self, parent_level: usize, node: usize) -> Link {
        (self.starts[parent_level - 1] + node, self.starts[parent_level] + node / FAN, node % FAN)
    }

    fn lift_all(&mut self) {
        for level in 1..self.starts.len() {
            for node in 0..self.starts[level] - self.starts[level - 1] {
                let link = self.link(level, node);
                self.live[link.1] |= u8::from(self.live[link.0] != 0) << link.2;
                self.lift_what_shrinks(link);
                (1..self.ranks.stride).for_each(|row| self.ranks.lift(row, link, larger));
                (0..self.levels.stride).for_each(|row| self.levels.lift(row, link, larger));
                (1..self.masks.stride).for_each(|row| self.masks.lift(row, link, |a, b| a | b));
            }
        }
    }

    /// Sums up the bounds that a removal changes: the earliest arrival, the top priority and the roles.
    fn lift_what_shrinks(&mut self, link: Link) {
        self.arrivals.lift(0, link, u64::min);
        self.ranks.lift(0, link, larger);
        self.masks.lift(0, link, |a, b| a | b);
    }
}
