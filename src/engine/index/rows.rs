//! What the index keeps of a ticket: two lists of words, laid out as the [`Layout`] says.
//!
//! Each word is turned so that more is more promising. A node then sums up its tickets by a maximum, or by a union.
//!
//! | Ranks, 64 bits | Gates, 32 bits |
//! |---|---|
//! | Earliness | For each axis, from below and from above: what it holds, and what it wants, negated |
//! | Priority | For each mask: the bits that it holds, and those that it wants |
//! | For each column: the value, and the value negated | The roles that its players take, and its size as a bit |

use std::ops::Range;

use rayon::prelude::*;

use super::PARALLEL_FROM;
use super::layout::{Layout, Split};
use crate::engine::Handle;
use crate::engine::compiled::{CompiledTicket, MatchContext, size_bit};

pub const FAN: usize = 8;

pub const EARLINESS: usize = 0;
pub const PRIORITY: usize = 1;
pub const COLUMNS: usize = 2;

/// Some tickets' words, ticket by ticket.
pub struct RowBuffer<T> {
    words: Vec<T>,
    pub stride: usize,
    /// The words of a lane with no ticket, which move no bound.
    pub blank: Vec<T>,
}

/// The tickets of a tree that is being built.
pub struct Rows<'a> {
    layout: &'a Layout,
    pub ranks: RowBuffer<u64>,
    pub gates: RowBuffer<u32>,
}

impl Layout {
    /// Where the masks start among the gates.
    pub fn masks_start(&self) -> usize {
        4 * self.axes.len()
    }

    /// Where the roles are among the gates. The size follows, and is the last.
    pub fn roles_row(&self) -> usize {
        self.masks_start() + 2 * self.masks.len()
    }

    fn write_ranks(&self, ticket: &CompiledTicket, ranks: &mut [u64]) {
        (ranks[EARLINESS], ranks[PRIORITY]) = (!ticket.arrival, ticket.priority.to_bits());
        for (column, attribute) in ranks[COLUMNS..].as_chunks_mut().0.iter_mut().zip(&self.columns) {
            let ends = ticket.attributes().number(*attribute).map_or([f64::NEG_INFINITY; 2], |value| [value, -value]);
            *column = ends.map(f64::to_bits);
        }
    }

    pub fn write_gates(&self, context: &MatchContext, ticket: &CompiledTicket, gates: &mut [u32]) {
        let (levels, masks) = gates.split_at_mut(self.masks_start());
        for (words, axis) in levels.as_chunks_mut().0.iter_mut().zip(&self.axes) {
            let [below, above] = axis.levels(context, ticket);
            *words = [below.held, -below.wanted, above.held, -above.wanted].map(f32::to_bits);
        }
        let masks = masks.as_chunks_mut().0;
        for (words, bits) in masks.iter_mut().zip(&self.masks) {
            let mask = bits.mask(context, ticket);
            *words = [mask.held, mask.wanted];
        }
        masks[self.masks.len()] = [ticket.roles(), size_bit(ticket.seats())];
    }
}

impl<T: Copy + Default> RowBuffer<T> {
    /// `numbers` are the rows that hold floats, and `lowest` is minus infinity.
    fn new(tickets: usize, stride: usize, numbers: Range<usize>, lowest: T) -> Self {
        let blank = (0..stride).map(|row| if numbers.contains(&row) { lowest } else { T::default() }).collect();
        Self { words: vec![T::default(); tickets * stride], stride, blank }
    }

    /// The words of an item of [`Rows::order`].
    #[inline(always)]
    pub fn of(&self, item: u64) -> &[T] {
        &self.words[item as u32 as usize * self.stride..][..self.stride]
    }

    /// Puts a key above each item's index, made from one of its words.
    fn key_by(&self, row: usize, items: &mut [u64], key: impl Fn(T) -> u32) {
        for item in items {
            let index = *item as u32;
            *item = u64::from(key(self.words[index as usize * self.stride + row])) << 32 | u64::from(index);
        }
    }
}

impl<'a> Rows<'a> {
    pub fn of(context: &MatchContext, layout: &'a Layout, tickets: &[Handle]) -> Self {
        let (count, stride) = (tickets.len(), COLUMNS + 2 * layout.columns.len());
        let mut ranks = RowBuffer::new(count, stride, PRIORITY..stride, f64::NEG_INFINITY.to_bits());
        let mut gates =
            RowBuffer::new(count, layout.roles_row() + 2, 0..layout.masks_start(), f32::NEG_INFINITY.to_bits());
        let write = |((ranks, gates), handle): ((&mut [u64], &mut [u32]), &Handle)| {
            layout.write_ranks(context.ticket(*handle), ranks);
            layout.write_gates(context, context.ticket(*handle), gates);
        };
        if tickets.len() >= PARALLEL_FROM {
            let rows =
                ranks.words.par_chunks_exact_mut(ranks.stride).zip(gates.words.par_chunks_exact_mut(gates.stride));
            rows.zip(tickets).with_min_len(PARALLEL_FROM / 8).for_each(write);
        } else {
            let rows = ranks.words.chunks_exact_mut(ranks.stride).zip(gates.words.chunks_exact_mut(gates.stride));
            rows.zip(tickets).for_each(write);
        }
        Self { layout, ranks, gates }
    }

    /// The tickets in the order of the leaves of a tree this deep. An item's low half is its ticket's index.
    pub fn order(&self, depth: usize) -> Vec<u64> {
        let mut items: Vec<_> = (0..(self.ranks.words.len() / self.ranks.stride) as u64).collect();
        self.arrange(&mut items, FAN.pow(depth as u32), &self.layout.splits, None);
        items
    }

    /// Orders items so that every run of `span` is one cell.
    fn arrange(&self, items: &mut [u64], mut span: usize, splits: &[Split], keyed_by: Option<Split>) {
        let Some((&split, deeper)) = splits.split_first().filter(|_| items.len() > FAN) else { return };
        while span >= items.len() {
            span /= FAN;
        }
        if keyed_by != Some(split) {
            let sortable = |bits: u32| bits ^ (((bits as i32 >> 31) as u32) | 1 << 31);
            let narrowed = |bits| sortable((f64::from_bits(bits) as f32).to_bits());
            match split {
                Split::Priority => self.ranks.key_by(PRIORITY, items, narrowed),
                Split::Column(column) => self.ranks.key_by(COLUMNS + 2 * column, items, narrowed),
                Split::Axis(axis) => self.gates.key_by(4 * axis, items, sortable),
                Split::Mask(mask) => self.gates.key_by(self.layout.masks_start() + 2 * mask, items, |bits| bits),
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
