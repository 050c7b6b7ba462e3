//! What a partial match still needs against what the open candidates supply: for the whole match, and for each team.
//!
//! A need that the window does not cover proves nothing by running short. So covered needs are
//! searched first, and while they last, the others are not held against the match.

use smallvec::SmallVec;

use super::branch::Branch;
use super::counts::{Count, Scarcity};
use crate::engine::budget::Budget;
use crate::engine::compiled::each_bit;
use crate::engine::constraint::{LONG_WAIT, NeedSet, Tally};
use crate::engine::places::Places;

/// Candidates of whom the match must take one.
pub struct Choice {
    /// In the order in which to try them.
    pub suppliers: SmallVec<[usize; 16]>,
    /// `None` if the match needs nobody, and may take anyone.
    pub need: Option<usize>,
    pub supply: usize,
    pub missing: usize,
    /// The window holds all such candidates.
    pub is_covered: bool,
    /// With the members on other teams, the choice might be wider.
    pub rests_on_teams: bool,
}

impl Branch<'_, '_, '_> {
    /// Counts for the whole match, whose members supply `held`.
    pub(super) fn count(&mut self, open: &Places, held: &Tally) -> Count {
        let missing = self.required.of_match.less(held);
        let supply = open.iter().fold(Tally::default(), |supply, place| supply.plus(&self.search.tallies[place]));
        let has_covered_needs = missing.needs() & self.search.covered_needs != 0;
        self.weigh(&missing, &supply, has_covered_needs)
    }

    /// Counts for each team, and closes the candidates that fit none. Returns the suppliers
    /// of the scarcest need of all, or `None` if some team cannot be completed.
    pub(super) fn choose(&mut self, open: &mut Places, count: Count, budget: &mut Budget) -> Option<Choice> {
        let mut scarcest = if let Count::Needs(scarcity) = count { Some(scarcity) } else { None };
        let has_covered_needs = scarcest.is_some_and(|scarcity| !scarcity.is_uncovered);
        let (mut suppliers, mut placeable) = (None, Places::default());
        let has_a_party = self.partial.seats() > self.partial.members().len();
        let mut empty_classes = SmallVec::<[usize; 4]>::new();
        for team in 0..self.required.of_teams.len() {
            let (vacancies, class) = (self.partial.vacancies(team), self.partial.context.pool.teams[team].class);
            let is_empty = self.partial.teams()[team].seats == 0;
            if is_empty && empty_classes.contains(&class) {
                continue;
            }
            empty_classes.extend(is_empty.then_some(class));
            let members =
                self.partial.teams()[team].parties.iter().map(|party| &self.search.tallies[self.taken[*party]]);
            let missing =
                members.fold(self.required.of_teams[team][usize::from(has_a_party)], |left, own| left.less(own));
            let (mut fitting, mut supply) = (open.and(self.search.fitting(vacancies)), Tally::default());
            budget.charge(1 + fitting.len() / 8);
            fitting.retain(|place| {
                // A candidate must leave a seat for each thing that the team would still miss.
                let (own, seats) = (&self.search.tallies[place], self.search.tickets[place].seats());
                let fits = usize::from(missing.less(own).largest()) + seats <= vacancies;
                if fits {
                    supply = supply.plus(own);
                }
                fits
            });
            placeable.insert_all(&fitting);
            match self.weigh(&missing, &supply, has_covered_needs) {
                Count::Short => return None,
                Count::Needs(scarcity) if scarcest.is_none_or(|least| scarcity.is_scarcer_than(least)) => {
                    (scarcest, suppliers) = (Some(scarcity), Some(fitting));
                }
                _ => {}
            }
        }
        let is_narrowed = !self.required.of_teams.is_empty() && !open.is_subset(&placeable);
        if is_narrowed {
            *open = placeable;
        }
        Some(self.choice(suppliers.as_ref().unwrap_or(open), scarcest, is_narrowed || suppliers.is_some()))
    }

    fn choice(&self, candidates: &Places, scarcest: Option<Scarcity>, rests_on_teams: bool) -> Choice {
        let need = scarcest.map(|scarcity| scarcity.need);
        let supplied = |place: &usize| need.map(|need| usize::from(self.search.tallies[*place][need]));
        let mut suppliers: SmallVec<[usize; 16]> =
            candidates.iter().filter(|place| supplied(place) != Some(0)).collect();
        if self.partial.teams().len() > 2 {
            // Among many teams, the largest parties are the hardest to place.
            suppliers.sort_by_key(|place| std::cmp::Reverse(self.search.tickets[*place].seats()));
        }
        Choice {
            supply: suppliers.iter().filter_map(supplied).sum(),
            missing: scarcest.map_or(0, |scarcity| scarcity.missing.into()),
            is_covered: scarcest.map_or(self.search.window.coverage.is_complete(), |scarcity| !scarcity.is_uncovered),
            suppliers,
            need,
            rests_on_teams,
        }
    }

    #[inline]
    fn weigh(&mut self, missing: &Tally, supply: &Tally, has_covered_needs: bool) -> Count {
        let (short, covered) = (missing.less(supply).needs(), self.search.covered_needs);
        let is_proven = short & covered != 0;
        if is_proven || short != 0 && !(self.search.is_proof && has_covered_needs) {
            self.search.is_proof &= is_proven;
            self.note_shortage(if is_proven { short & covered } else { short });
            return Count::Short;
        }
        let (wanted, spare) = (missing.needs(), supply.less(missing));
        let among = if wanted & covered != 0 { wanted & covered } else { wanted };
        let Some(need) = each_bit(among).min_by_key(|need| spare[*need]) else { return Count::Enough };
        Count::Needs(Scarcity { is_uncovered: wanted & covered == 0, spare: spare[need], need, missing: missing[need] })
    }

    fn note_shortage(&mut self, short: NeedSet) {
        // The lack of an old ticket is the least that can be said, as any other stage would serve too.
        let need = each_bit(short).find(|need| *need != LONG_WAIT).unwrap_or(LONG_WAIT);
        let progress = if short & 1 << LONG_WAIT != 0 { 0 } else { 1 + 3 * (self.taken.len() - self.forced) };
        self.search.note_failure(progress, self.search.constraints.needs.list()[need].lack(), short);
    }
}
