//! The search after the `teams` or the `judge` hook has vetoed a match.
//!
//! A veto at most names some tickets, so it cannot be pruned by. The search offers matches that differ in each way that a
//! module might care about, and never the same one twice.

use foldhash::HashSet;

use super::builder::MatchBuilder;
use super::dice::{Dice, mix, mix_all};
use super::exact::{ExactSearch, Verdict, Wanted};
use super::split::{self, Goal};
use super::window::{CandidateFilter, Coverage, Window};
use super::{Break, Doubt, Outcome, Search};
use crate::engine::budget::Budget;
use crate::engine::hooks::{HookRunner, Stop};
use crate::engine::index::Scratch;
use crate::engine::partial::{PartialMatch, TeamState};
use crate::engine::proposal::Proposal;
use crate::engine::{Handle, spread};
use crate::model::TeamFormation;

/// The search for one more set of members may take this many steps, and as many again for each ten seats.
const OFFER_STEPS: usize = 3_000;
/// Another split is the most even of this many random ones.
const SPLITS_DRAWN: usize = 4;
/// A mix is drawn from up to this many kinds of ticket.
const MIXED_KINDS: usize = 4;
/// How many tickets of a kind are looked at for one that the anchor may play with.
const DRAWS_PER_SEAT: usize = 16;

/// How the next offer differs from those before.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    /// The same members, on other teams.
    Split,
    /// The best candidates, with those demoted that many vetoes had in common.
    Demotion,
    /// Those who came with the anchor, as whatever the rules refuse collects at the head of the queue.
    Neighbours,
    /// Random shares of the kinds of ticket that one attribute tells apart, however rare some are.
    Mix,
    /// The best candidates whom no refusal has blamed. It comes whenever one blames more.
    Unblamed,
}

/// The first offers stay close to the match that the anchor preferred. The second list then repeats.
const FIRST_CHANGES: [Change; 8] = {
    use Change::*;
    [Split, Demotion, Split, Demotion, Neighbours, Mix, Mix, Mix]
};
const LATER_CHANGES: [Change; 8] = {
    use Change::*;
    [Mix, Split, Mix, Demotion, Mix, Split, Mix, Neighbours]
};

struct VetoSearch<'s, 'a> {
    search: &'s mut Search<'a>,
    filter: CandidateFilter<'a>,
    /// The anchor's best candidates.
    shortlist: Window,
    dice: Dice,
    /// Hashes of the sets of members, and of the splits, that have been offered.
    offered_members: HashSet<u64>,
    offered_splits: HashSet<u64>,
    /// Vetoed matches that may have another split.
    splittable: Vec<Proposal>,
    /// Every valid set of members has been offered.
    members_are_exhausted: bool,
    blamed: HashSet<Handle>,
}

impl<'a> Search<'a> {
    #[cold]
    pub(super) fn search_past_veto(
        &mut self,
        anchor: Handle,
        vetoed: Proposal,
        scratch: &mut Scratch,
        budget: &mut Budget,
    ) -> Result<Outcome, Break> {
        let filter = CandidateFilter::new(self.queue, self.context, anchor);
        let shortlist = self.shortlist(&filter, true, scratch, budget)?;
        let Some(vetoes) = self.runner.as_ref().map(|runner| &runner.vetoes) else {
            return Ok(Outcome::Unknown(Doubt::Declined));
        };
        let offers = vetoes.offers(self.effort.factor());
        let mut search = VetoSearch {
            dice: Dice::new(mix(vetoes.total(), self.context.ticket(anchor).players.len() as u64)),
            search: self,
            filter,
            shortlist,
            offered_members: HashSet::default(),
            offered_splits: HashSet::default(),
            splittable: Vec::new(),
            members_are_exhausted: false,
            blamed: HashSet::default(),
        };
        search.note_veto(vetoed, Change::Demotion);
        let outcome = match search.run(offers, budget) {
            // The anchor has had its turn, so the rules are not at fault for the time that its retries took.
            Err(Break::Stopped(Stop::OutOfTime)) => Outcome::Unknown(Doubt::Vetoed),
            other => other?,
        };
        if let Some(runner) = &mut self.runner {
            runner.vetoes.note_search(matches!(outcome, Outcome::Found(_)));
        }
        Ok(outcome)
    }
}

impl<'a> VetoSearch<'_, 'a> {
    fn run(&mut self, offers: usize, budget: &mut Budget) -> Result<Outcome, Break> {
        for (turn, planned) in FIRST_CHANGES.iter().chain(LATER_CHANGES.iter().cycle()).take(offers).enumerate() {
            let blames_more = self.take_in_blame();
            let change = match (*planned, self.members_are_exhausted, self.splittable.is_empty()) {
                (_, true, true) => return Ok(Outcome::Unknown(Doubt::Declined)),
                (_, true, false) => Change::Split,
                _ if blames_more => Change::Unblamed,
                (Change::Split, false, true) => Change::Demotion,
                (planned, ..) => planned,
            };
            // Taking everyone who fits could always bring in a ticket that the module refuses.
            let wanted =
                if (turn / LATER_CHANGES.len()).is_multiple_of(2) { Wanted::FirstInOrder } else { Wanted::AnyMatch };
            let offer = match change {
                Change::Split => self.other_split(budget),
                _ => self.other_members(change, wanted, budget)?,
            };
            let Some(offer) = offer else { continue };
            match self.search.approve(offer.clone(), budget)? {
                Some(approved) => return Ok(Outcome::Found(approved)),
                None => self.note_veto(offer, change),
            }
        }
        Ok(Outcome::Unknown(Doubt::Vetoed))
    }

    /// Says whether the latest refusal blamed a candidate whom none had before.
    fn take_in_blame(&mut self) -> bool {
        let before = self.blamed.len();
        if let Some(runner) = &mut self.search.runner {
            self.blamed.extend(runner.vetoes.blamed.drain(..).filter(|ticket| *ticket != self.filter.anchor));
        }
        self.blamed.len() > before
    }

    fn note_veto(&mut self, vetoed: Proposal, change: Change) {
        let settings = &self.search.context.pool.settings;
        self.offered_splits.insert(split::fingerprint(&self.builder_of(&vetoed).partial));
        if !self.offered_members.insert(mix_all(vetoed.parties().map(u64::from))) {
            return;
        }
        // A mix favours rare kinds, whose tickets must not be demoted for that.
        if let Some(runner) = self.search.runner.as_mut().filter(|_| change != Change::Mix) {
            runner.vetoes.note(vetoed.parties().filter(|member| *member != self.filter.anchor));
        }
        if settings.teams.len() > 1 && settings.team_formation == TeamFormation::Optimal {
            self.splittable.push(vetoed);
        }
    }

    /// A split that has not been offered, of the first vetoed match or of any.
    fn other_split(&mut self, budget: &mut Budget) -> Option<Proposal> {
        let place = self.dice.below(2) * self.dice.below(self.splittable.len());
        let mut builder = self.builder_of(&self.splittable[place]);
        let is_new = |partial: &PartialMatch| !self.offered_splits.contains(&split::fingerprint(partial));
        let mut drawn = Vec::new();
        while drawn.len() < SPLITS_DRAWN
            && split::redraw(&mut builder.partial, self.search.queue.constraints(), &is_new, &mut self.dice, budget)
        {
            let gap = spread(builder.partial.teams().iter().filter_map(TeamState::mean_skill));
            drawn.push((gap, builder.partial.placing()));
        }
        let Some((_, most_even)) = drawn.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else {
            self.splittable.remove(place);
            return None;
        };
        builder.partial.restore(most_even);
        Some(builder.proposal(Goal::BestTeams))
    }

    /// A match whose members have not been offered together.
    fn other_members(&mut self, change: Change, wanted: Wanted, budget: &mut Budget) -> Result<Option<Proposal>, Stop> {
        let (context, queue, anchor) = (self.search.context, self.search.queue, self.filter.anchor);
        let (seats, demoted) = (context.seats.max, self.demoted());
        let mut window = match change {
            Change::Neighbours => {
                let neighbours = queue.nearest_in_arrival(anchor).take(DRAWS_PER_SEAT * seats);
                let arrival = context.ticket(anchor).arrival;
                // Those on one side of the anchor come first.
                let later_first = self.dice.below(2) == 0;
                let (first, rest): (Vec<_>, Vec<_>) =
                    neighbours.partition(|other| (context.ticket(*other).arrival > arrival) == later_first);
                let (first, rest) = (first.into_iter().take(2 * seats), rest.into_iter());
                self.search.window_of(&self.filter, first.chain(rest), 4 * seats, budget)?
            }
            Change::Mix => {
                let mix = self.mix(budget);
                self.search.window_of(&self.filter, mix.into_iter().chain(demoted), 4 * seats, budget)?
            }
            Change::Unblamed => {
                let unblamed =
                    self.shortlist.tickets[1..].iter().copied().filter(|ticket| !self.blamed.contains(ticket));
                Window::around(anchor, unblamed, Coverage::default())
            }
            _ => Window::around(anchor, demoted.into_iter(), self.shortlist.coverage),
        };
        let mut exact = ExactSearch::new(context, queue, &mut window, self.search.runner.as_deref_mut());
        exact.turned_down = Some(&self.offered_members);
        let forced = std::iter::once(0).collect();
        match budget.grant(OFFER_STEPS * (1 + seats / 10), |budget| exact.run(&forced, wanted, budget))? {
            Verdict::Found(mut builder) => return Ok(builder.finish(Goal::BestTeams, budget)),
            Verdict::Impossible(_) => self.members_are_exhausted = true,
            Verdict::TooNarrow | Verdict::OutOfBudget => {}
        }
        Ok(None)
    }

    /// The shortlist, in which each veto has moved a ticket down by a random share of a match.
    fn demoted(&mut self) -> Vec<Handle> {
        let seats = self.search.context.seats.max;
        let vetoes =
            |ticket: Handle| self.search.runner.as_deref().map_or(0, |runner: &HookRunner| runner.vetoes.of(ticket));
        let candidates = self.shortlist.tickets[1..].iter().enumerate();
        let mut keyed: Vec<_> =
            candidates.map(|(place, ticket)| (place + vetoes(*ticket) * self.dice.below(2 * seats), *ticket)).collect();
        keyed.sort_by_key(|(key, _)| *key);
        keyed.into_iter().map(|(_, ticket)| ticket).collect()
    }

    /// A candidate for each seat, from a few kinds. Pólya's urn makes every way to share the seats equally likely.
    fn mix(&mut self, budget: &mut Budget) -> Vec<Handle> {
        let groupings = self.search.queue.groupings();
        if groupings.is_empty() {
            return Vec::new();
        }
        let kinds = &groupings[self.dice.below(groupings.len())];
        let mut urn: Vec<_> =
            kinds.iter().position(|kind| kind.binary_search(&self.filter.anchor).is_ok()).into_iter().collect();
        while urn.len() < kinds.len().min(MIXED_KINDS) {
            let kind = self.dice.below(kinds.len());
            if !urn.contains(&kind) {
                urn.push(kind);
            }
        }
        let mut drawn = Vec::new();
        for _ in 1..self.search.context.seats.max {
            urn.push(urn[self.dice.below(urn.len())]);
            let kind = &kinds[urn[urn.len() - 1]];
            let (before, after) = kind.split_at(self.dice.below(kind.len()));
            let mut tickets =
                after.iter().chain(before).copied().filter(|ticket| !drawn.contains(ticket)).take(DRAWS_PER_SEAT);
            let candidate = tickets.find(|ticket| self.search.is_candidate(&self.filter, *ticket));
            budget.waive(DRAWS_PER_SEAT / 4);
            drawn.extend(candidate);
        }
        drawn
    }

    fn builder_of(&self, proposal: &Proposal) -> MatchBuilder<'a> {
        MatchBuilder::of_proposal(self.search.context, self.search.queue.constraints(), proposal)
    }
}
