//! The worst latency of a match's members in each region, with push and pop.

use crate::engine::Handle;
use crate::engine::compiled::{CompiledTicket, MatchContext, Reach};
use crate::model::RelaxBy;

#[derive(Clone, Default)]
pub struct Latencies<'a> {
    /// The regions of the first member who gives any. No others can suit everyone.
    regions: Option<&'a [Reach]>,
    /// How many members came before that one.
    members_before: usize,
    /// A row for that member and each later one, with a column for each region. Infinite where it does not suit.
    worst_ms: Vec<f64>,
}

impl<'a> Latencies<'a> {
    /// Takes in the last of `members`.
    #[inline]
    pub fn push(&mut self, context: &MatchContext<'a>, members: &[Handle], newcomer: &'a CompiledTicket) {
        if let Some(regions) = self.regions {
            self.worst_ms.extend_from_within(self.worst_ms.len() - regions.len()..);
            self.include(context, regions, newcomer);
        } else if let Some(regions) = newcomer.reach() {
            self.regions = Some(regions);
            self.members_before = members.len() - 1;
            self.worst_ms.reserve(regions.len() * context.seats.max);
            self.worst_ms.resize(regions.len(), 0.0);
            for member in members {
                self.include(context, regions, context.ticket(*member));
            }
        }
    }

    /// Takes out the latest member, which leaves so many.
    #[inline]
    pub fn pop(&mut self, members_left: usize) {
        let Some(regions) = self.regions else { return };
        self.worst_ms.truncate(self.worst_ms.len() - regions.len());
        if members_left == self.members_before {
            self.regions = None;
        }
    }

    /// The regions that suit every member, each with its worst latency. `None` if any region does.
    /// `limit_ms` is the limit that the whole match shares, if it has one.
    #[inline]
    pub fn suitable(&self, limit_ms: impl FnOnce() -> f64) -> Option<impl Iterator<Item = (&'a Reach, f64)>> {
        let regions = self.regions?;
        let limit_ms = limit_ms().min(f64::MAX);
        let latest = self.worst_ms[self.worst_ms.len() - regions.len()..].iter().copied();
        Some(regions.iter().zip(latest).filter(move |(_, worst_ms)| *worst_ms <= limit_ms))
    }

    fn include(&mut self, context: &MatchContext, regions: &[Reach], member: &CompiledTicket) {
        let settings = &context.pool.settings;
        let own_limit_ms = match settings.relax_by {
            RelaxBy::Own => settings.max_latency_ms.at(context.wait(member)),
            RelaxBy::Oldest => f64::INFINITY,
        };
        let start = self.worst_ms.len() - regions.len();
        for (worst_ms, Reach { region, .. }) in self.worst_ms[start..].iter_mut().zip(regions) {
            if worst_ms.is_finite() {
                let ms = context.latency_ms(member, *region);
                *worst_ms = if ms <= own_limit_ms { worst_ms.max(ms) } else { f64::INFINITY };
            }
        }
    }
}
