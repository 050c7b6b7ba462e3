//! Giving a closer match a moment to come.
//!
//! The exact search finds a match as soon as the loosest one exists, and in a busy pool that uses up scarce players whom
//! a closer match would soon take. So while arrivals gather, an anchor first looks only as far as the pool's recent
//! matches had to. If that fails, it has a last turn when the gathering time has passed again, among all who had
//! gathered before. A match with a later ticket is left to that ticket's turn.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::engine::compiled::MatchContext;
use crate::engine::proposal::Proposal;
use crate::engine::queue::State;
use crate::engine::search::Scope;
use crate::engine::{Engine, Handle};
use crate::model::Time;

/// The usual shortfall is averaged over about this many matches.
const MEMORY_MATCHES: f64 = 16.0;

#[derive(Default)]
pub struct Patience {
    /// How far below the ideal the anchors of recent matches rated their least preferred members.
    usual_shortfall: Option<f64>,
    postponed: BTreeSet<Postponed>,
    /// The anchors whose last turns are in this pass, each with [`Postponed::gathered_by`].
    ended: HashMap<Handle, Time>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Postponed {
    until: Time,
    anchor: Handle,
    /// The handle may have come to name another ticket.
    arrival: u64,
    /// The tickets submitted by this time had gathered when it was postponed.
    gathered_by: Time,
}

impl Patience {
    pub fn next_end(&self) -> Option<Time> {
        self.postponed.first().map(|postponed| postponed.until)
    }

    pub fn note_match(&mut self, context: &MatchContext, anchor: Handle, proposal: &Proposal) {
        let own = context.ticket(anchor);
        let others = proposal.members.iter().filter(|member| **member != anchor);
        let lowest = others.map(|member| own.score(context.ticket(*member))).fold(own.ideal_score(), f64::min);
        let shortfall = own.ideal_score() - lowest;
        let usual = self.usual_shortfall.get_or_insert(shortfall);
        *usual += (shortfall - *usual) / MEMORY_MATCHES;
    }
}

impl Engine {
    /// How far an anchor's turn may look.
    pub(super) fn scope(&self, anchor: Handle, now: Time) -> Scope {
        if self.queue.ticket(anchor).goes_first() {
            return Scope::Everyone;
        }
        if let Some(gathered_by) = self.patience.ended.get(&anchor) {
            return Scope::SubmittedBy(*gathered_by);
        }
        let applies = self.queue.state(anchor) != State::Backfill && self.gather.cutoff(now).is_some();
        self.patience.usual_shortfall.filter(|_| applies).map_or(Scope::Everyone, Scope::Within)
    }

    /// Acts on a search that found nothing within its scope.
    pub(super) fn postpone(&mut self, anchor: Handle, scope: Scope, now: Time) {
        match (scope, self.gather.cutoff(now)) {
            (Scope::Within(_), Some(gathered_by)) => {
                let until = now + self.gather.span();
                self.patience.postponed.insert(Postponed {
                    until,
                    anchor,
                    arrival: self.queue.ticket(anchor).arrival,
                    gathered_by,
                });
                self.queue.mark_undecided(anchor, None);
            }
            (Scope::SubmittedBy(_), _) => self.queue.mark_undecided(anchor, None),
            _ => {}
        }
    }

    /// Gives their last turns to the anchors whose patience has ended. One that is open has changed again, and starts over.
    pub(in crate::engine) fn reopen_postponed(&mut self, now: Time) {
        self.patience.ended.clear();
        while let Some(&Postponed { until, anchor, arrival, gathered_by }) = self.patience.postponed.first()
            && until <= now
        {
            self.patience.postponed.pop_first();
            let waits_for_it =
                self.queue.state(anchor) == State::Undecided || self.patience.ended.contains_key(&anchor);
            if waits_for_it && self.queue.ticket(anchor).arrival == arrival {
                self.queue.reopen(anchor);
                self.patience.ended.insert(anchor, gathered_by);
            }
        }
    }
}
