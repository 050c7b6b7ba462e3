//! Proof by counting that an anchor has no match, which backtracking among players who are alike would never give.

use super::run::Run;
use crate::engine::compiled::ALL_ROLES;
use crate::engine::index::Bits;

impl Run<'_> {
    /// Whether too few players are compatible with the lone anchor: for some of `roles`, or `in_all`.
    pub fn has_too_few_candidates(&mut self, roles: u32, in_all: bool) -> bool {
        let (pool, seats) = (self.context.pool, self.context.seats);
        if roles == 0 && !in_all || self.context.ticket(self.group.members()[0]).backfill().is_some() {
            return false;
        }
        let kept = pool.quota.kept(pool.roles.len());
        let supply = |role: usize| match usize::from(kept[role]) {
            wanted if roles & 1 << role != 0 => self.count(1 << role, wanted).0,
            enough => enough,
        };
        let lacks = pool.short_roles(seats, supply) != 0
            || in_all && {
                let (players, some_waited) = self.count(ALL_ROLES, seats.max);
                players < if some_waited { seats.min } else { seats.max }
            };
        self.start_over();
        lacks
    }

    /// The most players with one of `roles` that the anchor and its candidates have in any one region,
    /// counted up to `enough`. Also whether one of those tickets has waited for a smaller match.
    fn count(&mut self, roles: u32, enough: usize) -> (usize, bool) {
        self.start_over();
        self.cursor.need(roles, self.group.open_seats());
        let (context, anchor) = (self.context, self.group.members()[0]);
        let regions = |ticket| Bits::Regions.mask(context, context.ticket(ticket)).held;
        let (anchor_regions, mut anywhere, mut by_region, mut some_waited) = (regions(anchor), 0, [0; 32], false);
        let (mut next, mut most_in_one) = (Some(anchor), 0);
        while let Some(ticket) = next {
            let compiled = context.ticket(ticket);
            if ticket == anchor || context.compatible(context.ticket(anchor), compiled) {
                let players = compiled.players.iter().filter(|player| player.roles.mask & roles != 0).count();
                some_waited |= context.wait(compiled) >= context.pool.settings.fill_wait;
                match regions(ticket) & anchor_regions {
                    all if all == anchor_regions => anywhere += players,
                    mut some => {
                        while some != 0 {
                            let region = &mut by_region[some.trailing_zeros() as usize];
                            *region += players;
                            (most_in_one, some) = (most_in_one.max(*region), some & (some - 1));
                        }
                    }
                }
            }
            next = (anywhere + most_in_one < enough)
                .then(|| self.cursor.next())
                .flatten()
                .map(|candidate| candidate.handle);
        }
        (anywhere + most_in_one, some_waited)
    }
}
