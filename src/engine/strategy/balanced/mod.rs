//! The `balanced` strategy: `queueOrder`'s matches, improved by exchanges that keep every one of them.
//!
//! It can therefore never match fewer tickets. Leftovers first take the seats of younger tickets.
//! Then the tickets are dealt out again in order of value, which is optimal where it is allowed.
//! Last, the widest matches trade their outliers.

mod space;
mod swap_search;

use self::swap_search::{ScoredMatch, SwapSearch};
use crate::engine::hooks::Hook;
use crate::engine::index::Rank;
use crate::engine::{Engine, Handle, Round};
use crate::model::Time;

/// Each of the two searches may take this many steps, and [`STEPS_PER_TICKET`] for each matched ticket.
const LEAST_STEPS: usize = 50_000;
const STEPS_PER_TICKET: usize = 24;
/// A leftover tries this many seats, so that a few hopeless ones do not use up the search.
const SEATS_TRIED: usize = 128;
/// An outlier tries this many other matches.
const MATCHES_TRIED: usize = 48;
/// A trade must save this share of the two matches' cost, which rounding cannot.
const LEAST_GAIN: f64 = 1e-9;

impl Engine {
    pub(in crate::engine) fn balance(&mut self, now: Time, round: &mut Round) {
        if round.proposals.is_empty() || self.runner.as_ref().is_some_and(|runner| runner.has(Hook::Selection)) {
            return;
        }
        let proposals = round.proposals.extract_if(.., |proposal| proposal.backfill.is_none()).collect();
        let mut search =
            SwapSearch::new(self.queue.context(&self.pool, now, self.seats), proposals, self.runner.as_mut());
        let budget = LEAST_STEPS + STEPS_PER_TICKET * search.seats().count();
        // While a pass is unfinished, the tickets that wait are not leftovers yet.
        let leftovers = self.queue.available().take_while(|_| self.anchors.is_empty());
        let displaced = search.seat_leftovers(leftovers.collect(), budget);
        search.deal();
        search.trade(search.steps + budget);

        round.steps += search.steps;
        round.proposals.extend(search.matches.into_iter().map(|scored| scored.proposal));
        for (seated, unseated) in displaced {
            self.queue.take(seated, &self.pool);
            self.queue.enlist(unseated, &self.pool, now);
            self.gather.note_change(&self.pool.settings, now);
        }
    }
}

impl SwapSearch<'_> {
    /// Each matched ticket, with its match and its seat there.
    fn seats(&self) -> impl Iterator<Item = (Handle, usize, usize)> {
        self.matches.iter().enumerate().flat_map(|(index, scored)| {
            scored.proposal.members.iter().enumerate().map(move |(seat, member)| (*member, index, seat))
        })
    }

    /// Gives each leftover the seat of the last in the queue that it can replace. Returns those pairs.
    fn seat_leftovers(&mut self, mut leftovers: Vec<Handle>, budget: usize) -> Vec<(Handle, Handle)> {
        let context = self.context;
        let rank = |handle: Handle| Rank::new(context.ticket(handle).priority, context.ticket(handle).arrival);
        let mut seats: Vec<_> = self.seats().map(|(member, scored, seat)| (rank(member), scored, seat)).collect();
        seats.sort_unstable_by(|a, b| b.cmp(a));
        leftovers.sort_by_cached_key(|leftover| std::cmp::Reverse(rank(*leftover)));

        let mut displaced = Vec::new();
        for leftover in leftovers {
            for place in (0..seats.len()).rev().take(SEATS_TRIED) {
                let (holder, scored, seat) = seats[place];
                if holder > rank(leftover) || self.steps >= budget {
                    break;
                }
                if self.could_replace(scored, seat, leftover)
                    && let Some(replaced) = self.replaced(scored, seat, leftover)
                {
                    let before = std::mem::replace(&mut self.matches[scored], replaced);
                    displaced.push((leftover, before.proposal.members[seat]));
                    seats.remove(place);
                    break;
                }
            }
        }
        displaced
    }

    /// Fills the same seats again in order along the widest dimension, if that is valid and costs less.
    fn deal(&mut self) {
        let context = self.context;
        let mut tickets: Vec<_> = (self.seats())
            .map(|(member, scored, seat)| {
                (self.matches[scored].points[seat][0], context.ticket(member).arrival, member)
            })
            .collect();
        tickets.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut by_size = std::collections::BTreeMap::<usize, Vec<Handle>>::new();
        tickets
            .into_iter()
            .for_each(|(.., ticket)| by_size.entry(context.ticket(ticket).seats()).or_default().push(ticket));

        let mut dealt = Vec::new();
        for scored in self.by_centre() {
            let sizes = self.matches[scored].proposal.members.iter().map(|member| context.ticket(*member).seats());
            let members: Vec<_> = sizes.filter_map(|size| by_size.get_mut(&size)?.pop()).collect();
            let Some(scored) = self.form(&members, &members) else { return };
            dealt.push(scored);
        }
        let cost = |matches: &[ScoredMatch]| matches.iter().map(|scored| scored.cost).sum::<f64>();
        if cost(&dealt) < cost(&self.matches) {
            self.matches = dealt;
        }
    }

    /// Has the widest matches trade members with their neighbours, until none can or the steps reach `limit`.
    fn trade(&mut self, limit: usize) {
        // For each match, how many of its members, remotest first, have found no trade.
        let mut failures = vec![0; self.matches.len()];
        while self.steps < limit {
            let order = self.by_centre();
            let centres: Vec<_> = order.iter().map(|scored| self.matches[*scored].sums.centre()).collect();
            let mut widest = order.clone();
            widest.retain(|scored| failures[*scored] < self.matches[*scored].points.len());
            if widest.is_empty() {
                return;
            }
            let promise = |scored: &usize| self.matches[*scored].cost / (1 + failures[*scored]) as f64;
            widest.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            self.steps += order.len();
            for scored in widest.into_iter().take(order.len().div_ceil(8)) {
                let seat = self.remotest(scored, failures[scored]);
                // A match halfway to the outlier shares the gap best.
                let halfway = f64::midpoint(self.matches[scored].points[seat][0], self.matches[scored].sums.centre());
                let start = centres.partition_point(|centre| *centre < halfway);
                let outward = (0..MATCHES_TRIED / 2).flat_map(|step| [start + step, start.wrapping_sub(step + 1)]);
                let mut others = outward.filter_map(|place| order.get(place).copied()).filter(|other| *other != scored);
                match others.find(|other| self.steps < limit && self.trade_with(scored, seat, *other)) {
                    Some(other) => (failures[scored], failures[other]) = (0, 0),
                    None => failures[scored] += 1,
                }
            }
        }
    }

    /// Swaps the member in a seat for the member of `other` that lowers the cost most, if any does.
    fn trade_with(&mut self, scored: usize, seat: usize, other: usize) -> bool {
        let (here, there) = (&self.matches[scored], &self.matches[other]);
        let (outlier, point) = (here.proposal.members[seat], &here.points[seat]);
        let to_beat = here.cost + there.cost - LEAST_GAIN * (here.cost.abs() + there.cost.abs()) - f64::EPSILON;
        let costs = there.points.iter().map(|theirs| {
            self.space.cost_after(&here.sums, point, theirs) + self.space.cost_after(&there.sums, theirs, point)
        });
        let mut trades: smallvec::SmallVec<[_; 16]> = costs.enumerate().filter(|(_, cost)| *cost < to_beat).collect();
        self.steps += 1;
        let Some(vacancy) = trades.first().and_then(|_| self.vacancy(other, outlier)) else { return false };
        trades.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (their_seat, _) in trades.into_iter().filter(|(their_seat, _)| vacancy.includes(*their_seat)) {
            let partner = self.matches[other].proposal.members[their_seat];
            if self.could_replace(scored, seat, partner)
                && let Some(here) = self.replaced(scored, seat, partner)
                && let Some(there) = self.replaced(other, their_seat, outlier)
            {
                (self.matches[scored], self.matches[other]) = (here, there);
                return true;
            }
        }
        false
    }

    /// The seat of a match's member that is `nth` farthest from its centre.
    fn remotest(&self, scored: usize, nth: usize) -> usize {
        let ScoredMatch { points, sums, .. } = &self.matches[scored];
        let mut seats: Vec<_> = points.iter().map(|point| self.space.remoteness(sums, point)).enumerate().collect();
        seats.sort_by(|a, b| b.1.total_cmp(&a.1));
        seats[nth].0
    }

    fn by_centre(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.matches.len()).collect();
        order.sort_by(|a, b| self.matches[*a].sums.centre().total_cmp(&self.matches[*b].sums.centre()));
        order
    }
}
