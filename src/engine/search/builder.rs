//! Builds a match ticket by ticket, and keeps it one that could still become valid.

use super::split::{self, Goal};
use crate::engine::Handle;
use crate::engine::budget::Budget;
use crate::engine::compiled::{CompiledTicket, MatchContext, Reach};
use crate::engine::constraint::{Constraints, Lack};
use crate::engine::partial::{PartialMatch, Placing};
use crate::engine::proposal::{Members, Proposal};
use crate::model::Lineup;

/// Its members are compatible and admitted, and each is on a team that it fits.
pub struct MatchBuilder<'a> {
    pub partial: PartialMatch<'a>,
    constraints: &'a Constraints,
}

impl<'a> MatchBuilder<'a> {
    #[inline(always)]
    pub fn new(context: MatchContext<'a>, constraints: &'a Constraints) -> Self {
        Self { partial: PartialMatch::new(context), constraints }
    }

    /// A builder that holds these tickets, if they could be in one match.
    pub fn of(
        context: MatchContext<'a>,
        constraints: &'a Constraints,
        members: &[Handle],
        budget: &mut Budget,
    ) -> Option<Self> {
        let mut builder = Self::new(context, constraints);
        builder.partial.assume_wait(members.iter().map(|member| context.wait(context.ticket(*member))).max()?);
        members.iter().all(|member| builder.try_add(*member, budget).is_ok()).then_some(builder)
    }

    /// A builder that holds tickets which are known to be a match, on the teams that `placing` gives.
    pub fn placed(
        context: MatchContext<'a>,
        constraints: &'a Constraints,
        members: impl Iterator<Item = Handle>,
        placing: impl FnOnce(&PartialMatch) -> Placing,
    ) -> Self {
        let mut partial = PartialMatch::new(context);
        for member in members {
            partial.push(member);
        }
        partial.restore(&placing(&partial));
        debug_assert_eq!(constraints.all.holds(&partial), Ok(()));
        Self { partial, constraints }
    }

    /// A builder that holds a proposal of the server's own.
    pub fn of_proposal(context: MatchContext<'a>, constraints: &'a Constraints, proposal: &Proposal) -> Self {
        Self::placed(context, constraints, proposal.parties(), |partial| partial.placing_of(&proposal.lineup.teams))
    }

    /// Adds a ticket if a valid match could still come of it.
    #[inline]
    pub fn try_add(&mut self, handle: Handle, budget: &mut Budget) -> Result<(), Lack> {
        let (context, newcomer) = (&self.partial.context, self.partial.context.ticket(handle));
        budget.waive(self.partial.members().len());
        if !self.partial.tickets().all(|member| context.compatible(member, newcomer)) {
            return Err(Lack::Players);
        }
        self.try_add_compatible(handle, budget)
    }

    /// The same for a ticket that is compatible with every member.
    #[inline(always)]
    pub fn try_add_compatible(&mut self, handle: Handle, budget: &mut Budget) -> Result<(), Lack> {
        let newcomer = self.partial.context.ticket(handle);
        if newcomer.seats() > self.partial.open_seats() && newcomer.backfill().is_none() {
            return Err(Lack::PartySizes);
        }
        self.partial.push(handle);
        if newcomer.backfill().is_some() {
            return Ok(());
        }
        let mut added = self.constraints.all.admits(&self.partial);
        if added.is_ok() && !self.partial.teams().is_empty() {
            added = split::pack_latest(&mut self.partial, &self.constraints.shaping, budget);
        }
        added.inspect_err(|_| self.partial.pop())
    }

    /// Takes back the latest member.
    #[inline]
    pub fn undo(&mut self) {
        self.partial.pop();
    }

    /// Forms the teams and picks the region, or finds that these members make no match as they stand.
    #[inline]
    pub fn finish(&mut self, goal: Goal, budget: &mut Budget) -> Option<Proposal> {
        let is_valid = if self.partial.teams().is_empty() {
            self.constraints.all.holds(&self.partial).is_ok()
        } else {
            self.partial.playable_seats().contains(self.partial.seats())
                && split::form(&mut self.partial, self.constraints, goal, budget)
        };
        is_valid.then(|| self.proposal(goal))
    }

    /// The match as it stands, which must be valid.
    #[inline]
    pub fn proposal(&self, goal: Goal) -> Proposal {
        let partial = &self.partial;
        let (backfill, members) = partial.members().split_at(usize::from(partial.is_running_game()));
        let mut proposal = Proposal {
            members: Members::from_slice(members),
            backfill: backfill.first().copied(),
            ..Proposal::default()
        };
        if !partial.teams().is_empty() {
            proposal.lineup = Lineup { teams: split::teams(partial, goal), ..Lineup::default() };
        }
        let total_ms = |reach: &Reach| -> f64 {
            partial.tickets().map(|ticket| partial.context.total_latency_ms(ticket, reach.region)).sum()
        };
        let cost = |reach: &Reach| -> f64 {
            let priced = partial.tickets().take_while(|_| partial.context.pool.is_priced);
            priced.map(|ticket| ticket.point().detour(Some(reach.region))).sum()
        };
        let by_latency = |(a, a_worst_ms): &(&Reach, f64), (b, b_worst_ms): &(&Reach, f64)| {
            let by_total = || total_ms(a).total_cmp(&total_ms(b)).then_with(|| a.name.cmp(&b.name));
            cost(a).total_cmp(&cost(b)).then(a_worst_ms.total_cmp(b_worst_ms)).then_with(by_total)
        };
        if let Some((best, _)) = partial.regions().and_then(|regions| regions.min_by(by_latency)) {
            proposal.region = best.name.clone();
        }
        for (&handle, own) in partial.members().iter().zip(partial.tickets()).filter(|(_, own)| own.extras.is_some()) {
            proposal.strict_unmet.extend(self.outclassing_players(own).map(|player| (handle, player)));
        }
        proposal
    }

    /// A member's strict players who are too far above someone else in the match.
    fn outclassing_players(&self, own: &CompiledTicket) -> impl Iterator<Item = usize> {
        let others = self.partial.tickets().filter(|other| !std::ptr::eq(own, *other));
        own.players.iter().enumerate().filter_map(move |(index, player)| {
            let outclasses = |other| self.partial.context.outclasses(player.skill, other);
            (player.strict && others.clone().any(outclasses)).then_some(index)
        })
    }
}
