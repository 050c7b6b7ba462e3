//! One anchor's candidates, by falling rank. They are fetched a few at a time.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::query::Query;
use super::rows::size_bit;
use super::tree::FAN;
use super::walk::{Found, TopK, Walk};
use super::{Index, Rank};
use crate::engine::Handle;
use crate::engine::compiled::ALL_ROLES;
use crate::engine::compiled::MatchContext;

/// A search that has had to go back will want most of what is left, so it fetches this many at once.
const AFTER_A_DEAD_END: usize = 64;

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
    /// How many to fetch next, and the fewest ever to.
    batch: usize,
    least_batch: usize,
    /// Nodes visited.
    pub steps: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(index: &'a Index, context: &'a MatchContext, anchor: Handle, scratch: &'a mut Scratch) -> Self {
        scratch.query.rate_for(context.ticket(anchor), &index.layout);
        let (members, members_at_fetch, position, steps) = Default::default();
        let mut cursor = Self {
            index,
            context,
            anchor,
            scratch,
            members,
            members_at_fetch,
            position,
            batch: 1,
            least_batch: 1,
            steps,
        };
        cursor.restart(&[anchor], None);
        cursor
    }

    /// Starts again for these members: from the top, or else just after the candidate that was last taken from them.
    #[inline]
    pub fn restart(&mut self, members: &[Handle], after: Option<Rank>) {
        let Scratch { query, best } = &mut *self.scratch;
        query.open_all_gates(&self.index.layout);
        match after {
            // What was fetched for some of these members is all that more of them could want.
            Some(after) if self.members_at_fetch <= members.len() && after <= best.after => {
                self.position = best.found.partition_point(|found| found.rank >= after);
            }
            _ => {
                best.found.clear();
                (best.floor, self.members_at_fetch) = (after.unwrap_or(Rank::HIGHEST), usize::MAX);
            }
        }
        self.members = 0;
        members.iter().for_each(|member| self.narrow(*member));
        self.least_batch = if after.is_some() { AFTER_A_DEAD_END } else { 1 };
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

    /// From here on, skips tickets with none of these roles, or with more players than `seats`.
    #[inline]
    pub fn need(&mut self, roles: u32, seats: usize) {
        let sizes = size_bit(seats) | (size_bit(seats) - 1);
        self.scratch.query.needs = (roles != ALL_ROLES || self.index.sizes & !sizes != 0).then_some([roles, sizes]);
        self.batch = seats.max(self.least_batch);
    }

    /// Has the next fetch bring this many at least.
    pub fn expect(&mut self, count: usize) {
        self.batch = self.batch.max(count);
    }

    #[inline]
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
