//! One anchor's candidates, by falling rank. They are fetched a few at a time.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::query::Query;
use super::rows::FAN;
use super::walk::{Found, TopK, Walk};
use super::{Index, Rank};
use crate::engine::Handle;
use crate::engine::compiled::{ALL_ROLES, MatchContext};

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub handle: Handle,
    pub rank: Rank,
}

/// Buffers that one search leaves to the next.
#[derive(Default)]
pub struct Scratch {
    query: Query,
    /// The latest fetch.
    best: TopK,
}

/// Yields, by falling rank, every other indexed ticket that might join a group, and few that could not.
pub struct Cursor<'a> {
    index: &'a Index,
    context: &'a MatchContext<'a>,
    anchor: Handle,
    scratch: &'a mut Scratch,
    /// How many members have narrowed the gates, and how many had at the latest fetch.
    members: usize,
    members_at_fetch: usize,
    /// The next of that fetch to yield.
    position: usize,
    /// How many to fetch next.
    batch: usize,
    /// Nodes visited.
    pub steps: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(index: &'a Index, context: &'a MatchContext, anchor: Handle, scratch: &'a mut Scratch) -> Self {
        scratch.query.rate_for(context.ticket(anchor), &index.layout);
        Self::below(Rank::HIGHEST, index, context, anchor, scratch)
    }

    /// Yields by priority and arrival alone, from below the given rank.
    pub fn in_queue_order(
        after: Rank,
        index: &'a Index,
        context: &'a MatchContext,
        anchor: Handle,
        scratch: &'a mut Scratch,
    ) -> Self {
        scratch.query.rate_by_priority();
        Self::below(after, index, context, anchor, scratch)
    }

    #[inline]
    fn below(
        after: Rank,
        index: &'a Index,
        context: &'a MatchContext,
        anchor: Handle,
        scratch: &'a mut Scratch,
    ) -> Self {
        scratch.query.open_all_gates(&index.layout);
        scratch.best.found.clear();
        scratch.best.floor = after;
        let mut cursor =
            Self { index, context, anchor, scratch, members: 0, members_at_fetch: 0, position: 0, batch: 1, steps: 0 };
        cursor.narrow(anchor);
        cursor
    }

    /// From here on, skips tickets that cannot be compatible with `member`.
    #[inline]
    pub fn narrow(&mut self, member: Handle) {
        self.members += 1;
        let (layout, query) = (&self.index.layout, &mut self.scratch.query);
        match self.index.place(member) {
            _ if layout.roles_row() == 0 => {}
            Some((tree, position)) => {
                let gates = self.index.trees[tree].gates.of(position / FAN);
                query.narrow(layout, |row| gates[row][position % FAN]);
            }
            // A backfill is not indexed.
            None => {
                let mut gates = vec![0; layout.roles_row() + 2];
                layout.write_gates(self.context, self.context.ticket(member), &mut gates);
                query.narrow(layout, |row| gates[row]);
            }
        }
    }

    /// From here on, skips tickets with none of these roles, or of none of these party sizes.
    #[inline]
    pub fn need(&mut self, roles: u32, sizes: u32) {
        self.scratch.query.needs = (roles != ALL_ROLES || self.index.sizes & !sizes != 0).then_some([roles, sizes]);
    }

    /// Has the next fetch bring this many.
    #[inline]
    pub fn expect(&mut self, count: usize) {
        self.batch = count.max(1);
    }

    /// Inlined, it would be compiled for each caller and each instruction set.
    #[inline(never)]
    pub fn next(&mut self) -> Option<Candidate> {
        dispatch!(self.index.vectors, simd => self.advance(simd))
    }

    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S) -> Option<Candidate> {
        loop {
            while let Some(&Found { rank, tree, position }) = self.scratch.best.found.get(self.position) {
                self.position += 1;
                let (tree, position) = (&self.index.trees[tree as usize], position as usize);
                if self.members_at_fetch == self.members
                    || self.scratch.query.passing(simd, tree.gates.of(position / FAN)) & 1 << (position % FAN) != 0
                {
                    return Some(Candidate { handle: tree.handles[position], rank });
                }
            }
            if self.scratch.best.floor == Rank::LOWEST {
                return None;
            }
            self.fetch(simd);
        }
    }

    /// Replaces what was fetched with the next batch. Batches double while the gates let the wrong tickets through.
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, simd: S) {
        let (Scratch { query, best }, index) = (&mut *self.scratch, self.index);
        let (context, anchor, place) = (self.context, self.context.ticket(self.anchor), index.place(self.anchor));
        best.start(best.floor, self.batch);
        for (tree_number, tree) in index.trees.iter().enumerate() {
            let home = place.filter(|(tree, _)| *tree == tree_number).map(|(_, position)| position);
            let sparse = index.layout.sparse;
            let mut walk = Walk { simd, context, anchor, query, best, sparse, tree, tree_number, home, steps: 0 };
            walk.run();
            self.steps += walk.steps;
        }
        best.settle();
        (self.members_at_fetch, self.position, self.batch) = (self.members, 0, 2 * self.batch);
    }
}
