//! When each ticket's wait next changes what it allows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

use crate::engine::Handle;
use crate::engine::compiled::{CompiledTicket, MatchContext};
use crate::model::{RelaxBy, Time};

#[derive(Default)]
pub struct Alarms {
    /// By handle. Zero for none.
    times: Vec<Time>,
    in_order: BTreeSet<(Time, Handle)>,
    /// Under `relaxBy: oldest`, one ticket's wait widens another's requirements. These are all the
    /// waits at which some requirement widens, each with how many do.
    shared_steps: BTreeMap<Duration, usize>,
    /// The alarms of the earlier tickets do not know of one of those yet.
    has_new_step: bool,
}

impl Alarms {
    /// Sets the alarm of a ticket that has none.
    #[inline]
    pub fn add(&mut self, context: &MatchContext, handle: Handle) {
        let ticket = context.ticket(handle);
        for step in shared_steps(context, ticket) {
            let count = self.shared_steps.entry(*step).or_default();
            self.has_new_step |= *count == 0;
            *count += 1;
        }
        if ticket.extras.is_some() || !context.pool.steps.is_empty() || !self.shared_steps.is_empty() {
            self.reset(context, handle);
        }
    }

    #[inline]
    pub fn remove(&mut self, context: &MatchContext, handle: Handle) {
        if !self.in_order.is_empty() {
            self.set(handle, None);
        }
        if !self.shared_steps.is_empty() {
            for step in shared_steps(context, context.ticket(handle)) {
                match self.shared_steps.get_mut(step) {
                    Some(count @ 2..) => *count -= 1,
                    _ => drop(self.shared_steps.remove(step)),
                }
            }
        }
    }

    /// Lets the alarms of all these tickets know of the steps that have come since they were set. None may be due.
    pub fn learn_new_steps(&mut self, context: &MatchContext, tickets: impl Iterator<Item = Handle>) {
        if std::mem::take(&mut self.has_new_step) {
            for handle in tickets {
                self.reset(context, handle);
            }
        }
    }

    pub fn of(&self, handle: Handle) -> Option<Time> {
        Time::stored(self.times.get(handle as usize)?.0)
    }

    pub fn next(&self) -> Option<(Time, Handle)> {
        self.in_order.first().copied()
    }

    /// Sets an alarm to when the ticket's requirements, limits, strictness or regions next change.
    fn reset(&mut self, context: &MatchContext, handle: Handle) {
        let (ticket, pool) = (context.ticket(handle), context.pool);
        let patience = pool.settings.strict_patience.filter(|_| ticket.players.iter().any(|player| player.strict));
        let shared = self.shared_steps.range((Bound::Excluded(context.wait(ticket)), Bound::Unbounded)).next();
        let waits = pool.steps.iter().chain(ticket.steps()).chain(&patience).chain(shared.map(|(step, _)| step));
        let regions = ticket.avoided_regions().iter().map(|(_, until)| *until);
        let times = waits.map(|wait| ticket.submitted_at + *wait).chain(regions);
        self.set(handle, times.filter(|time| *time > context.now).min());
    }

    fn set(&mut self, handle: Handle, time: Option<Time>) {
        let before = self.of(handle);
        if before == time {
            return;
        }
        if let Some(before) = before {
            self.in_order.remove(&(before, handle));
        }
        if self.times.len() <= handle as usize {
            self.times.resize(handle as usize + 1, Time(0));
        }
        self.times[handle as usize] = time.unwrap_or_default();
        self.in_order.extend(time.map(|time| (time, handle)));
    }
}

#[inline]
fn shared_steps<'a>(context: &MatchContext, ticket: &'a CompiledTicket) -> &'a [Duration] {
    if context.pool.settings.relax_by == RelaxBy::Oldest { ticket.steps() } else { &[] }
}
