//! The `balanced` strategy: `queueOrder`'s matches, improved by exchanges that keep every one of them.
//!
//! It can therefore never match fewer tickets. Leftovers first take the seats of younger tickets.
//! Then the tickets are dealt out again in order of value, which is optimal where it is allowed.
//! Last, the widest matches trade their outliers.

mod board;
mod space;

use self::board::{Board, Lobby};
use super::hooks::Hook;
use super::index::Rank;
use super::{Engine, Handle, Round};
use crate::model::Time;

/// Each of the two searches may take this many steps, and [`STEPS_A_TICKET`] for each matched ticket.
const LEAST_STEPS: usize = 50_000;
const STEPS_A_TICKET: usize = 24;
/// A leftover tries this many seats, so that a few hopeless ones do not use up the search.
const SEATS_TRIED: usize = 128;
/// An outlier tries this many other matches.
const LOBBIES_TRIED: usize = 48;
/// A trade must save this share of the two matches' cost, which rounding cannot.
const LEAST_GAIN: f64 = 1e-9;

impl Engine {
    pub(super) fn balance(&mut self, now: Time, round: &mut Round) {
        if round.proposals.is_empty() || self.referee.as_ref().is_some_and(|referee| referee.has(Hook::Selection)) {
            return;
        }
        let proposals = round.proposals.extract_if(.., |proposal| proposal.backfill.is_none()).collect();
        let mut board = Board::new(self.waiting.scene(&self.plan, now, self.seats), proposals, self.referee.as_mut());
        let budget = LEAST_STEPS + STEPS_A_TICKET * board.seats().count();
        // While a pass is unfinished, the tickets that wait are not leftovers yet.
        let leftovers = self.waiting.available().take_while(|_| self.anchors.is_empty());
        let displaced = board.seat_leftovers(leftovers.collect(), budget);
        board.deal();
        board.trade(board.steps + budget);

        round.steps += board.steps;
        round.proposals.extend(board.lobbies.into_iter().map(|lobby| lobby.proposal));
        for (seated, unseated) in displaced {
            self.waiting.take(seated, &self.plan);
            self.waiting.enlist(unseated, &self.plan, now);
            self.gather.note_change(&self.plan.settings, now);
        }
    }
}

impl Board<'_> {
    /// Each matched ticket, with its lobby and its seat there.
    fn seats(&self) -> impl Iterator<Item = (Handle, usize, usize)> {
        self.lobbies.iter().enumerate().flat_map(|(index, lobby)| {
            lobby.proposal.members.iter().enumerate().map(move |(seat, member)| (*member, index, seat))
        })
    }

    /// Gives each leftover the seat of the last in the queue that it can replace. Returns those pairs.
    fn seat_leftovers(&mut self, mut leftovers: Vec<Handle>, budget: usize) -> Vec<(Handle, Handle)> {
        let scene = self.scene;
        let rank = |handle: Handle| Rank::new(scene.profile(handle).priority, scene.profile(handle).arrival);
        let mut seats: Vec<_> = self.seats().map(|(member, lobby, seat)| (rank(member), lobby, seat)).collect();
        seats.sort_unstable_by(|a, b| b.cmp(a));
        leftovers.sort_by_cached_key(|leftover| std::cmp::Reverse(rank(*leftover)));

        let mut displaced = Vec::new();
        for leftover in leftovers {
            for place in (0..seats.len()).rev().take(SEATS_TRIED) {
                let (holder, lobby, seat) = seats[place];
                if holder > rank(leftover) || self.steps >= budget {
                    break;
                }
                if self.could_replace(lobby, seat, leftover)
                    && let Some(replaced) = self.replaced(lobby, seat, leftover)
                {
                    let before = std::mem::replace(&mut self.lobbies[lobby], replaced);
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
        let scene = self.scene;
        let mut tickets: Vec<_> = (self.seats())
            .map(|(member, lobby, seat)| (self.lobbies[lobby].points[seat][0], scene.profile(member).arrival, member))
            .collect();
        tickets.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut by_size = std::collections::BTreeMap::<usize, Vec<Handle>>::new();
        tickets
            .into_iter()
            .for_each(|(.., ticket)| by_size.entry(scene.profile(ticket).seats()).or_default().push(ticket));

        let mut dealt = Vec::new();
        for lobby in self.by_centre() {
            let sizes = self.lobbies[lobby].proposal.members.iter().map(|member| scene.profile(*member).seats());
            let members: Vec<_> = sizes.filter_map(|size| by_size.get_mut(&size)?.pop()).collect();
            let Some(lobby) = self.form(&members, &members) else { return };
            dealt.push(lobby);
        }
        let cost = |lobbies: &[Lobby]| lobbies.iter().map(|lobby| lobby.cost).sum::<f64>();
        if cost(&dealt) < cost(&self.lobbies) {
            self.lobbies = dealt;
        }
    }

    /// Has the widest matches trade members with their neighbours, until none can or the steps reach `limit`.
    fn trade(&mut self, limit: usize) {
        // For each lobby, how many of its members, remotest first, have found no trade.
        let mut failures = vec![0; self.lobbies.len()];
        while self.steps < limit {
            let order = self.by_centre();
            let centres: Vec<_> = order.iter().map(|lobby| self.lobbies[*lobby].cloud.centre()).collect();
            let mut widest = order.clone();
            widest.retain(|lobby| failures[*lobby] < self.lobbies[*lobby].points.len());
            if widest.is_empty() {
                return;
            }
            let promise = |lobby: &usize| self.lobbies[*lobby].cost / (1 + failures[*lobby]) as f64;
            widest.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            self.steps += order.len();
            for lobby in widest.into_iter().take(order.len().div_ceil(8)) {
                let seat = self.remotest(lobby, failures[lobby]);
                // A match halfway to the outlier shares the gap best.
                let halfway = f64::midpoint(self.lobbies[lobby].points[seat][0], self.lobbies[lobby].cloud.centre());
                let start = centres.partition_point(|centre| *centre < halfway);
                let outward = (0..LOBBIES_TRIED / 2).flat_map(|step| [start + step, start.wrapping_sub(step + 1)]);
                let mut others = outward.filter_map(|place| order.get(place).copied()).filter(|other| *other != lobby);
                match others.find(|other| self.steps < limit && self.trade_with(lobby, seat, *other)) {
                    Some(other) => (failures[lobby], failures[other]) = (0, 0),
                    None => failures[lobby] += 1,
                }
            }
        }
    }

    /// Swaps the member in a seat for the member of `other` that lowers the cost most, if any does.
    fn trade_with(&mut self, lobby: usize, seat: usize, other: usize) -> bool {
        let (here, there) = (&self.lobbies[lobby], &self.lobbies[other]);
        let (outlier, point) = (here.proposal.members[seat], &here.points[seat]);
        let to_beat = here.cost + there.cost - LEAST_GAIN * (here.cost.abs() + there.cost.abs()) - f64::EPSILON;
        let costs = there.points.iter().map(|theirs| {
            self.space.cost_after(&here.cloud, point, theirs) + self.space.cost_after(&there.cloud, theirs, point)
        });
        let mut trades: smallvec::SmallVec<[_; 16]> = costs.enumerate().filter(|(_, cost)| *cost < to_beat).collect();
        self.steps += 1;
        let Some(vacancy) = trades.first().and_then(|_| self.vacancy(other, outlier)) else { return false };
        trades.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (their_seat, _) in trades.into_iter().filter(|(their_seat, _)| vacancy.includes(*their_seat)) {
            let partner = self.lobbies[other].proposal.members[their_seat];
            if self.could_replace(lobby, seat, partner)
                && let Some(here) = self.replaced(lobby, seat, partner)
                && let Some(there) = self.replaced(other, their_seat, outlier)
            {
                (self.lobbies[lobby], self.lobbies[other]) = (here, there);
                return true;
            }
        }
        false
    }

    /// The seat of a lobby's member that is `nth` farthest from its centre.
    fn remotest(&self, lobby: usize, nth: usize) -> usize {
        let Lobby { points, cloud, .. } = &self.lobbies[lobby];
        let mut seats: Vec<_> = points.iter().map(|point| self.space.remoteness(cloud, point)).enumerate().collect();
        seats.sort_by(|a, b| b.1.total_cmp(&a.1));
        seats[nth].0
    }

    fn by_centre(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.lobbies.len()).collect();
        order.sort_by(|a, b| self.lobbies[*a].cloud.centre().total_cmp(&self.lobbies[*b].cloud.centre()));
        order
    }
}
