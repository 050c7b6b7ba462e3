//! The placing of some parties on some teams with the least gap between those teams' mean skills.
//!
//! It is branch and bound. For two teams it meets in the middle, after Horowitz and Sahni: it tries every placing of
//! half the parties, and looks up the best of the other half's. That takes O(2^(n/2)) steps for n parties.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::subset_sums::{Subset, SubsetSums};
use super::tie_break::TieBreak;
use super::{Numbers, Parties, draft_order, lead_with_the_strongest};
use crate::engine::budget::Budget;
use crate::engine::constraint::{ConstraintSet, could_be_even};
use crate::engine::partial::{PartialMatch, Placing};
use crate::engine::spread;

/// Gaps closer than this share of the skills are a tie.
const TIE: f64 = 1e-12;

#[derive(Clone, Copy)]
pub struct Aim {
    /// A gap this small ends the search.
    pub good_enough: f64,
    /// How many equally even splits to compare.
    pub ties: usize,
}

impl Aim {
    /// Any better placing, with no preference among equals.
    pub const LEAST_GAP: Self = Self { good_enough: f64::NEG_INFINITY, ties: 0 };
    /// It compares more splits than six against six have.
    pub const BEST: Self = Self { ties: 512, ..Self::LEAST_GAP };
}

/// The lower is the better.
#[derive(Clone, Copy)]
struct Score {
    /// How far the teams' numbers are from those that are wanted.
    lopsidedness: usize,
    gap: f64,
}

struct Search<'s, 'a> {
    partial: &'s mut PartialMatch<'a>,
    rules: &'s ConstraintSet,
    budget: &'s mut Budget,
    teams: &'s [usize],
    /// The parties whose placings are tried one by one, and those whose best are looked up.
    head: &'s [usize],
    tail: &'s [usize],
    tail_sums: Option<&'s SubsetSums>,
    largest_party: usize,
    /// The mean skill of all players, which lies between the weakest team's and the strongest's.
    mean: f64,
    tie: f64,
    aim: Aim,
    ties_left: usize,
    best: Placing,
    best_score: Score,
    /// Worked out only when there is a tie to break.
    best_tie_break: Option<TieBreak>,
}

/// Moves `parties` among `teams`, in a match that holds. Says whether it found a better placing.
pub fn balance(
    partial: &mut PartialMatch,
    rules: &ConstraintSet,
    teams: &[usize],
    mut parties: Parties,
    aim: Aim,
    budget: &mut Budget,
) -> bool {
    // With the strongest first, the first of equally even splits to be met has them apart.
    parties.sort_by(|a, b| draft_order(partial, *a, *b));
    lead_with_the_strongest(partial, &mut parties);
    let looked_up = if teams.len() == 2 { parties.len() / 2 } else { 0 };
    let (head, tail) = parties.split_at(parties.len() - looked_up);
    let held = teams.iter().flat_map(|team| partial.parties_of(*team));
    let (start, seats) = (partial.placing(), held.clone().map(|party| party.players.len()).sum::<usize>());
    let mut search = Search {
        largest_party: held.clone().map(|party| party.players.len()).max().unwrap_or(1),
        mean: held.clone().map(|party| party.total_skill).sum::<f64>() / seats as f64,
        tie: TIE * held.map(|party| party.total_skill.abs()).sum::<f64>(),
        best_score: score(partial, teams),
        best: start.clone(),
        best_tie_break: None,
        ties_left: aim.ties,
        tail_sums: None,
        partial,
        rules,
        budget,
        teams,
        head,
        tail,
        aim,
    };
    if search.is_done() {
        return false;
    }
    let tail_sums =
        (looked_up > 0).then(|| SubsetSums::new(tail.iter().map(|party| &search.partial.parties()[*party])));
    search.budget.charge(parties.len() + (1 << looked_up));
    search.tail_sums = tail_sums.as_ref();
    for party in &parties {
        search.partial.lift(*party);
    }
    let _ = search.descend(0);
    search.partial.restore(&search.best);
    search.best != start
}

fn score(partial: &PartialMatch, teams: &[usize]) -> Score {
    Score {
        lopsidedness: lopsidedness(partial, teams.iter().map(|team| partial.vacancies(*team))),
        gap: spread(teams.iter().filter_map(|team| partial.teams()[*team].mean_skill())),
    }
}

fn lopsidedness(partial: &PartialMatch, vacancies: impl Iterator<Item = usize>) -> usize {
    let squares = || vacancies.map(|seats| seats * seats).sum::<usize>();
    match Numbers::wanted(partial) {
        Numbers::Settled => 0,
        Numbers::Level => squares(),
        Numbers::Concentrated => usize::MAX - squares(),
    }
}

impl Search<'_, '_> {
    /// Places the head from `depth` on. It breaks off, with parties left on teams, once the search is over.
    fn descend(&mut self, depth: usize) -> ControlFlow<()> {
        self.spend(2)?;
        let Some(&party) = self.head.get(depth) else {
            return match self.tail_sums {
                Some(tail_sums) => self.place_tail(tail_sums),
                None => self.consider(),
            };
        };
        let mut teams = SmallVec::<[usize; 8]>::from_slice(self.teams);
        teams.sort_by_key(|team| self.partial.teams()[*team].seats);
        let mut empty_classes = SmallVec::<[usize; 8]>::new();
        for team in teams {
            if self.partial.teams()[team].seats == 0 {
                let class = self.partial.context.pool.teams[team].class;
                if empty_classes.contains(&class) {
                    continue;
                }
                empty_classes.push(class);
            }
            if self.rules.place(self.partial, party, team).is_ok() {
                if self.is_promising(party) {
                    self.descend(depth + 1)?;
                }
                self.partial.lift(party);
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether to go on after placing a party. Between two teams, a solo player rules out too little to repay asking.
    fn is_promising(&mut self, placed: usize) -> bool {
        let partial = &*self.partial;
        if self.teams.len() == 2 && partial.parties()[placed].players.len() == 1 {
            return true;
        }
        self.budget.charge(partial.teams().len());
        let full = self.teams.iter().filter(|team| partial.vacancies(**team) == 0);
        let least_gap = spread(full.filter_map(|team| partial.teams()[*team].mean_skill()).chain([self.mean]));
        (Numbers::wanted(partial) != Numbers::Settled || least_gap <= self.best_score.gap + 2.0 * self.tie)
            && self.rules.could_finish(partial, &[]).is_ok()
    }

    /// Tries those placings of the tail that could win, from the most even outward.
    fn place_tail(&mut self, tail: &SubsetSums) -> ControlFlow<()> {
        let teams = [self.teams[0], self.teams[1]];
        let vacancies = teams.map(|team| self.partial.vacancies(team));
        let [first, second] = teams.map(|team| &self.partial.teams()[team]).map(|team| (team.seats, team.total_skill));
        for to_first in tail.seats.saturating_sub(vacancies[1])..=tail.seats.min(vacancies[0]) {
            let joining = [to_first, tail.seats - to_first];
            let seats = [first.0 + joining[0], second.0 + joining[1]];
            if !could_be_even(self.partial, teams, seats, self.largest_party) {
                continue;
            }
            self.spend(2)?;
            let lopsidedness = lopsidedness(self.partial, (0..2).map(|side| vacancies[side] - joining[side]));
            let [first_seats, second_seats] = seats.map(|seats| seats as f64);
            let second_skill = second.1 + tail.total_skill;
            let score = |subset: &Subset| {
                let gap =
                    (first.1 + subset.total_skill) / first_seats - (second_skill - subset.total_skill) / second_seats;
                Score { lopsidedness, gap: if seats.contains(&0) { 0.0 } else { gap.abs() } }
            };
            let even = (second_skill * first_seats - first.1 * second_seats) / (first_seats + second_seats);
            let (weaker, stronger) = tail.around(to_first, even);
            self.try_each(stronger.iter(), score)?;
            self.try_each(weaker.iter().rev(), score)?;
        }
        ControlFlow::Continue(())
    }

    /// Puts each subset of the tail on the first team and the rest on the second, until their scores fall behind.
    fn try_each<'t>(
        &mut self,
        subsets: impl Iterator<Item = &'t Subset>,
        score: impl Fn(&Subset) -> Score,
    ) -> ControlFlow<()> {
        for subset in subsets {
            if !self.could_win(score(subset)) {
                break;
            }
            self.spend(self.tail.len())?;
            let team = |index: usize| self.teams[usize::from(subset.parties & 1 << index == 0)];
            let mut tail = self.tail.iter().enumerate();
            if tail.all(|(index, party)| self.rules.place(self.partial, *party, team(index)).is_ok()) {
                self.consider()?;
            }
            for party in self.tail.iter().rev() {
                self.partial.lift(*party);
            }
        }
        ControlFlow::Continue(())
    }

    /// Keeps the present placing if it is the best so far.
    fn consider(&mut self) -> ControlFlow<()> {
        let score = score(self.partial, self.teams);
        if !self.could_win(score) || self.rules.holds(self.partial).is_err() {
            return ControlFlow::Continue(());
        }
        let placing = self.partial.placing();
        if self.beats(score) {
            (self.best, self.best_score, self.best_tie_break) = (placing, score, None);
            self.ties_left = self.aim.ties;
        } else if placing != self.best {
            self.ties_left -= 1;
            self.budget.charge(2 * self.partial.seats());
            let tie_break = TieBreak::of(self.partial, &placing);
            if tie_break < *self.best_tie_break() {
                (self.best, self.best_tie_break) = (placing, Some(tie_break));
            }
        }
        if self.is_done() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn beats(&self, Score { lopsidedness, gap }: Score) -> bool {
        (lopsidedness, gap) < (self.best_score.lopsidedness, self.best_score.gap - self.tie)
    }

    fn could_win(&self, score: Score) -> bool {
        let ties = (score.lopsidedness, score.gap) <= (self.best_score.lopsidedness, self.best_score.gap + self.tie);
        self.beats(score) || ties && self.ties_left > 0
    }

    fn is_done(&mut self) -> bool {
        let (gap, teams) = (self.best_score.gap, self.teams.len());
        let is_even = Numbers::wanted(self.partial) == Numbers::Settled && gap <= self.tie;
        gap <= self.aim.good_enough || is_even && (self.ties_left == 0 || self.best_tie_break().is_perfect(teams))
    }

    fn best_tie_break(&mut self) -> &TieBreak {
        self.best_tie_break.get_or_insert_with(|| TieBreak::of(self.partial, &self.best))
    }

    fn spend(&mut self, steps: usize) -> ControlFlow<()> {
        if self.budget.spend(steps).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
