//! Least Trimmed Squares: the valid subsets of a window whose skills deviate least, by branch and bound.

use std::time::Duration;

use crate::engine::Handle;
use crate::engine::budget::Budget;
use crate::engine::hooks::Stop;
use crate::engine::places::Places;
use crate::engine::proposal::Proposal;
use crate::engine::search::builder::MatchBuilder;
use crate::engine::search::{Break, Search};

/// Up to this many players in the window, the search is exact.
const EXACT_PLAYERS: usize = 20;
/// Above that, it tries about this many tickets, shared among the possible weakest members.
const MAX_TRIES: usize = 20_000;
/// It ends once the `teams` hook has turned down this many subsets.
const MAX_VETOES: usize = 64;

/// What squared deviations are made of.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

/// A valid match, and the squared deviation of its effective skills plus its misfit.
pub struct Subset {
    pub deviation: f64,
    pub proposal: Proposal,
}

/// One search of a window.
pub struct Subsets<'a> {
    pub tickets: &'a [Handle],
    /// For each ticket, the others that it is compatible with.
    pub links: &'a [Places],
    /// Each ticket's effective skills.
    pub skills: &'a [Moments],
    /// By two tickets' places, row by row: what their affinities and the `rate` hook have against them. A subset's misfit
    /// is the mean over its pairs of players. Empty if no pair is better than another.
    pub misfits: &'a [f64],
    /// Tickets that every subset must hold.
    pub forced: &'a Places,
    /// How many subsets to return.
    pub keep: usize,
}

impl Moments {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        values.fold(Self::default(), |sum, value| sum.plus(&Self { count: 1.0, sum: value, squares: value * value }))
    }

    pub fn mean(&self) -> f64 {
        if self.count > 0.0 { self.sum / self.count } else { 0.0 }
    }

    /// The sum of squared differences from the mean.
    pub fn deviation(&self) -> f64 {
        (self.squares - self.sum * self.mean()).max(0.0)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum + other.sum, squares: self.squares + other.squares }
    }
}

impl Subsets<'_> {
    /// The best subsets of the largest size that has any, best first.
    pub fn best(&self, search: &mut Search, budget: &mut Budget) -> Result<Vec<Subset>, Stop> {
        let context = search.context;
        let tickets = self.tickets.iter().map(|handle| context.ticket(*handle));
        let players: usize = tickets.clone().map(|ticket| ticket.seats()).sum();
        let longest_wait = tickets.map(|ticket| context.wait(ticket)).max().unwrap_or_default();
        // The oldest may join last, and loosen the limits for those who joined before.
        let mut builder = MatchBuilder::new(context, search.queue.constraints());
        builder.partial.assume_wait(longest_wait);
        let sizes = builder.partial.playable_seats();

        let mut order: Vec<_> = (0..self.tickets.len()).collect();
        order.sort_by(|a, b| self.skills[*a].mean().total_cmp(&self.skills[*b].mean()));
        let mut open = Places::below(order.len());
        for place in self.forced.iter() {
            open = open.and(&self.links[place]);
            open.insert(place);
        }
        let mut descent = Descent {
            subsets: self,
            search,
            order: &order,
            size: 0,
            longest_wait,
            builder,
            places: Vec::new(),
            best: Vec::new(),
            vetoes: 0,
            tries_each: usize::MAX,
            tries_left: usize::MAX,
        };
        for size in (sizes.min..=players.min(sizes.max)).rev() {
            descent.size = size;
            if players > EXACT_PLAYERS {
                descent.tries_each = (MAX_TRIES / order.len()).max(4 * size);
            }
            match descent.extend(0, &open, Moments::default(), 0.0, budget) {
                // The choice so far is better than starting over in every round.
                Err(Stop::OutOfTime) => break,
                other => other?,
            }
            if !descent.best.is_empty() {
                break;
            }
        }
        Ok(descent.best)
    }
}

/// Builds subsets of one size, taking tickets by rising effective skill.
struct Descent<'s, 'a> {
    subsets: &'s Subsets<'s>,
    search: &'s mut Search<'a>,
    order: &'s [usize],
    size: usize,
    longest_wait: Duration,
    builder: MatchBuilder<'a>,
    /// Of its members.
    places: Vec<usize>,
    best: Vec<Subset>,
    vetoes: usize,
    /// The tickets that may be tried with each choice of weakest member, and with the present one.
    tries_each: usize,
    tries_left: usize,
}

impl Descent<'_, '_> {
    /// Tries each of the `open` tickets in `order[from..]` as the next member.
    fn extend(
        &mut self,
        from: usize,
        open: &Places,
        held: Moments,
        misfit: f64,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let Subsets { tickets, links, skills, forced, .. } = *self.subsets;
        let rest = &self.order[from..];
        let missing = self.size - self.builder.partial.seats();
        if rest.iter().any(|place| forced.contains(*place) && (missing == 0 || !open.contains(*place))) {
            return Ok(());
        }
        if missing == 0 {
            return self.record(held.deviation() + misfit, budget);
        }
        let seats = |place: usize| skills[place].count as usize;
        let mut supply: usize = rest.iter().filter(|place| open.contains(**place)).map(|place| seats(*place)).sum();
        for (next, &place) in (from + 1..).zip(rest).filter(|(_, place)| open.contains(**place)) {
            if missing == self.size {
                self.tries_left = self.tries_each;
            }
            // All who are still to come average at least this ticket's skill, which is at least the members' mean.
            let pull = (skills[place].mean() - held.mean()).powi(2);
            let bound = misfit + held.deviation() + pull * held.count * missing as f64 / self.size as f64;
            let is_over = self.tries_left == 0 || self.vetoes == MAX_VETOES || budget.spend(2).is_err();
            if supply < missing || bound >= self.to_beat() || is_over {
                break;
            }
            supply -= seats(place);
            self.tries_left -= 1;
            if seats(place) <= missing && self.builder.try_add_compatible(tickets[place], budget).is_ok() {
                let misfit = misfit + self.misfit_of(place);
                self.places.push(place);
                self.extend(next, &open.and(&links[place]), held.plus(&skills[place]), misfit, budget)?;
                self.places.pop();
                self.builder.undo();
            }
            if forced.contains(place) {
                break;
            }
        }
        Ok(())
    }

    /// What a ticket adds to the misfit of the members so far.
    fn misfit_of(&self, place: usize) -> f64 {
        let Subsets { misfits, skills, .. } = *self.subsets;
        let Some(row) = misfits.chunks(skills.len()).nth(place) else { return 0.0 };
        let sum: f64 = self.places.iter().map(|member| row[*member] * skills[*member].count).sum();
        sum * skills[place].count / (self.size * (self.size - 1) / 2).max(1) as f64
    }

    fn to_beat(&self) -> f64 {
        self.best.get(self.subsets.keep - 1).map_or(f64::INFINITY, |worst| worst.deviation)
    }

    fn record(&mut self, deviation: f64, budget: &mut Budget) -> Result<(), Stop> {
        if deviation >= self.to_beat() {
            return Ok(());
        }
        let mut splitting = Budget::default();
        self.builder.partial.assume_wait(Duration::ZERO);
        let finished = self.builder.finish(self.search.goal(), &mut splitting);
        self.builder.partial.assume_wait(self.longest_wait);
        budget.charge(splitting.spent());
        let Some(finished) = finished else { return Ok(()) };
        match self.search.approve(finished, budget) {
            Ok(Some(proposal)) => {
                let place = self.best.partition_point(|entry| entry.deviation <= deviation);
                self.best.insert(place, Subset { deviation, proposal });
                self.best.truncate(self.subsets.keep);
            }
            Ok(None) | Err(Break::Failed(..)) => self.vetoes += 1,
            Err(Break::Stopped(stop)) => return Err(stop),
        }
        Ok(())
    }
}
