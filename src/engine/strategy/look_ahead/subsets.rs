//! Least Trimmed Squares: the valid subsets of a window whose skills deviate least, by branch and bound.

use super::window::{Places, Window};
use crate::engine::compiled::MatchContext;
use crate::engine::group::{Group, Proposal};
use crate::engine::hooks::Hook;
use crate::engine::hooks::{HookResult, HookRunner, Stop};
use crate::engine::search::finish;

/// Up to this many players in the window, the search is exact.
const EXACT_PLAYERS: usize = 20;
/// Above that, it takes about this many steps, shared among the possible weakest members.
const MAX_STEPS: usize = 20_000;

/// What squared deviations are made of.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

/// A valid match or a sketch of one, and the squared deviation of its effective skills.
pub struct Subset {
    pub deviation: f64,
    pub proposal: Proposal,
}

/// One search of a window.
pub struct Subsets<'a> {
    pub context: MatchContext<'a>,
    pub window: &'a Window,
    /// Each ticket's effective skills. If empty, any valid subset is as good as another.
    pub skills: &'a [Moments],
    /// Tickets that every subset must hold.
    pub forced: Places,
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

    fn plus(&self, other: &Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum + other.sum, squares: self.squares + other.squares }
    }
}

impl Subsets<'_> {
    /// The best subsets of the largest size that has any, best first.
    pub fn best(&self, mut runner: Option<&mut HookRunner>, steps: &mut usize) -> Result<Vec<Subset>, Stop> {
        let tickets = self.window.tickets.iter().map(|handle| self.context.ticket(*handle));
        let players: usize = tickets.clone().map(|ticket| ticket.seats()).sum();
        let may_be_short =
            tickets.clone().any(|ticket| self.context.wait(ticket) >= self.context.pool.settings.fill_wait);
        let least = if may_be_short { self.context.seats.min } else { self.context.seats.max };

        let mut order: Vec<_> = (0..self.window.tickets.len()).collect();
        order.sort_by(|a, b| self.moments(*a).mean().total_cmp(&self.moments(*b).mean()));
        let forced = order.iter().filter(|place| self.forced.has(**place));
        let open = forced.fold(Places::ALL, |open, place| open.and(&self.window.links[*place].with(*place)));

        for size in (least..=players.min(self.context.seats.max)).rev() {
            let hooked = runner.as_ref().is_some_and(|runner| runner.has(Hook::Teams));
            let mut descent = Descent {
                search: self,
                order: &order,
                size,
                sketching: !hooked,
                group: Group::new(self.context),
                runner: runner.as_deref_mut(),
                best: Vec::new(),
                steps: 0,
                share: if players <= EXACT_PLAYERS { usize::MAX } else { (MAX_STEPS / order.len()).max(4 * size) },
                stop_at: usize::MAX,
            };
            descent.extend(0, open, Moments::default())?;
            *steps += descent.steps;
            if !descent.best.is_empty() {
                return Ok(descent.best);
            }
        }
        Ok(Vec::new())
    }

    fn moments(&self, place: usize) -> Moments {
        self.skills.get(place).copied().unwrap_or_default()
    }

    fn seats(&self, place: usize) -> usize {
        self.context.ticket(self.window.tickets[place]).seats()
    }
}

/// Builds subsets of one size, taking tickets by rising effective skill.
struct Descent<'a> {
    search: &'a Subsets<'a>,
    order: &'a [usize],
    size: usize,
    /// Where forming teams cannot fail, it is left for the winners alone.
    sketching: bool,
    group: Group<'a>,
    runner: Option<&'a mut HookRunner>,
    best: Vec<Subset>,
    steps: usize,
    /// The steps that each choice of weakest member may take.
    share: usize,
    stop_at: usize,
}

impl Descent<'_> {
    /// Tries each of the `open` tickets in `order[from..]` as the next member.
    fn extend(&mut self, from: usize, open: Places, held: Moments) -> Result<(), Stop> {
        let search = self.search;
        let rest = &self.order[from..];
        if rest.iter().any(|place| search.forced.has(*place) && !open.has(*place)) {
            return Ok(());
        }
        let missing = self.size - self.group.seats();
        if missing == 0 {
            return if rest.iter().any(|place| search.forced.has(*place)) {
                Ok(())
            } else {
                self.record(held.deviation())
            };
        }
        let mut supply: usize = rest.iter().filter(|place| open.has(**place)).map(|place| search.seats(*place)).sum();
        for (next, &place) in (from + 1..).zip(rest).filter(|(_, place)| open.has(**place)) {
            if self.group.seats() == 0 {
                self.stop_at = self.steps.saturating_add(self.share);
            }
            // All who are still to come average at least this ticket's skill, which is at least the members' mean.
            let pull = (search.moments(place).mean() - held.mean()).powi(2);
            let bound = held.deviation() + pull * held.count * missing as f64 / self.size as f64;
            if supply < missing || self.steps >= self.stop_at || bound >= self.to_beat() {
                break;
            }
            supply -= search.seats(place);
            self.steps += 1;
            if search.seats(place) <= missing && self.group.try_add(search.window.tickets[place]) {
                self.extend(next, open.and(&search.window.links[place]), held.plus(&search.moments(place)))?;
                self.group.undo();
            }
            if search.forced.has(place) {
                break;
            }
        }
        Ok(())
    }

    fn to_beat(&self) -> f64 {
        self.best.get(self.search.keep - 1).map_or(f64::INFINITY, |worst| worst.deviation)
    }

    fn record(&mut self, deviation: f64) -> Result<(), Stop> {
        if deviation >= self.to_beat() {
            return Ok(());
        }
        let proposal = match self.group.sketch().filter(|_| self.sketching) {
            Some(sketch) => sketch,
            None => match finish(&self.search.context, &self.group, self.runner.as_deref_mut(), false)? {
                HookResult::Answer(Some(finished)) => finished,
                _ => return Ok(()),
            },
        };
        let place = self.best.partition_point(|entry| entry.deviation <= deviation);
        self.best.insert(place, Subset { deviation, proposal });
        self.best.truncate(self.search.keep);
        Ok(())
    }
}
