//! A ticket compiled for matching.

use std::time::Duration;

use smallvec::SmallVec;

use super::facts::Facts;
use super::liking::Liking;
use super::plan::Plan;
use super::symbol::Symbol;
use super::teams::RoleChoices;
use super::test::{Compiler, Test, Tests};
use super::words::Words;
use crate::model::{Backfill, Entry, Player, Text, Time};

/// All that matching needs of one ticket, with no strings to compare.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// See [`super::words`], and the three counts below.
    words: Box<[Symbol]>,
    facts: u16,
    tests: u16,
    likings: u8,
    pub has_hard_liking: bool,
    pub people: SmallVec<[Person; 1]>,
    pub extras: Option<Box<Extras>>,
    /// `base_priority`, plus the share of `age_priority` that the current round gives.
    pub priority: f64,
    pub base_priority: f64,
    pub age_priority: f64,
    pub submitted_at: Time,
    pub arrival: u64,
    pub skips: u32,
}

/// What few tickets have. Two tickets without it take the short way through every check.
#[derive(Debug, Clone, Default)]
pub struct Extras {
    /// `None` if any region suits.
    pub reach: Option<Box<[Reach]>>,
    /// Regions to stay out of, and until when.
    pub shunned: Box<[(Symbol, Time)]>,
    pub avoid: Box<[Symbol]>,
    /// The same for each team of a backfill's roster.
    pub team_avoid: Box<[Box<[Symbol]>]>,
    /// The highest skill among the strict players.
    pub strict_skill: Option<f64>,
    /// The attributes of its `shared` requirements.
    pub shared: Box<[Symbol]>,
    /// The waits at which its requirements change, in order.
    pub steps: Box<[Duration]>,
    pub backfill: Option<Box<Backfill>>,
}

/// A region that all of a ticket's players can reach.
#[derive(Debug, Clone)]
pub struct Reach {
    pub region: Symbol,
    pub name: Text,
    pub worst_ms: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Person {
    pub id: Symbol,
    pub skill: f64,
    pub roles: RoleChoices,
    pub strict: bool,
}

impl Profile {
    pub fn compile(entry: &Entry, plan: &Plan, words: &mut Words) -> Self {
        let (ticket, pool) = (&entry.ticket, &*plan.settings);
        let attributes = ticket.all_attributes(pool);
        let facts = attributes.0.len();
        let tests = if plan.ignores_requirements { 0 } else { ticket.requirements.len() + pool.requirements.len() };

        let spans = words.start([2 * facts, 3 * tests, 4 * (ticket.affinities.len() + pool.affinities.len())]);
        for (index, (name, value)) in attributes.0.iter().enumerate() {
            let fact = Facts::compile(name, value, words);
            words.set(spans[0], index, fact);
        }
        let mut compiler = Compiler { words, facts, found_rare: false };
        for (index, requirement) in ticket.requirements.iter().chain(&pool.requirements).take(tests).enumerate() {
            let test = compiler.requirement(requirement);
            compiler.words.set(spans[1], index, test);
        }
        let (has_rare_tests, mut likings, mut has_hard_liking) = (compiler.found_rare, 0, false);
        for affinity in ticket.affinities.iter().chain(&pool.affinities) {
            if let Some(liking) = Liking::compile(affinity, Facts::leading(words.as_slice(), facts)) {
                words.set(spans[2], likings, liking);
                (likings, has_hard_liking) = (likings + 1, has_hard_liking || affinity.hard);
            }
        }

        // Comparing words is quicker than the model's search by name, which most often finds nothing.
        let may_have_skill = plan.skill_names.iter().any(|name| Facts::leading(words.as_slice(), facts).has(*name));
        let person = |index| Person {
            id: Symbol::text(ticket.player_id(index)),
            skill: if may_have_skill { ticket.skill(index, pool) } else { pool.default_skill },
            roles: RoleChoices::new(ticket.players.get(index).map_or(&[], |player| &player.roles), &plan.roles),
            // Those in a running game have their company already.
            strict: entry.backfill.is_none() && entry.is_strict(index),
        };
        let mut profile = Self {
            words: words.as_slice().into(),
            facts: facts as u16,
            tests: tests as u16,
            likings: likings as u8,
            has_hard_liking,
            people: if entry.seats() == 1 { [person(0)].into() } else { (0..entry.seats()).map(person).collect() },
            extras: None,
            priority: ticket.priority,
            base_priority: ticket.priority,
            age_priority: ticket.age_priority,
            submitted_at: entry.submitted_at,
            arrival: entry.arrival,
            skips: entry.skips,
        };
        let is_remarkable = has_rare_tests
            || entry.backfill.is_some()
            || !entry.avoided_regions.is_empty()
            || profile.people.iter().any(|person| person.strict)
            || ticket.players.iter().any(|player| !player.avoid.is_empty() || !player.latencies.is_empty());
        profile.extras = is_remarkable.then(|| Extras::compile(entry, &profile));
        profile
    }

    #[inline]
    pub fn facts(&self) -> Facts<'_> {
        Facts::leading(&self.words, self.facts.into())
    }

    #[inline]
    pub fn tests(&self) -> Tests<'_> {
        let items = &self.words[2 * usize::from(self.facts)..].as_chunks().0[..self.tests.into()];
        Tests { items, words: &self.words }
    }

    #[inline]
    pub fn likings(&self) -> impl Iterator<Item = Liking> {
        let start = 2 * usize::from(self.facts) + 3 * usize::from(self.tests);
        self.words[start..].as_chunks().0[..self.likings.into()].iter().map(Liking::read)
    }

    pub fn seats(&self) -> usize {
        self.people.len()
    }

    pub fn lowest_skill(&self) -> f64 {
        self.people.iter().fold(f64::INFINITY, |lowest, person| lowest.min(person.skill))
    }

    pub fn reach(&self) -> Option<&[Reach]> {
        self.extras.as_ref()?.reach.as_deref()
    }

    pub fn shunned(&self) -> &[(Symbol, Time)] {
        self.extras.as_ref().map_or(&[], |extras| &extras.shunned)
    }

    pub fn backfill(&self) -> Option<&Backfill> {
        self.extras.as_ref()?.backfill.as_deref()
    }

    pub fn shared(&self) -> &[Symbol] {
        self.extras.as_ref().map_or(&[], |extras| &extras.shared)
    }

    pub fn steps(&self) -> &[Duration] {
        self.extras.as_ref().map_or(&[], |extras| &extras.steps)
    }

    /// The block lists of all its players or, if it is a roster, of those on one team.
    pub fn avoid(&self, team: Option<usize>) -> &[Symbol] {
        let Some(extras) = &self.extras else { return &[] };
        team.and_then(|team| extras.team_avoid.get(team)).unwrap_or(&extras.avoid)
    }

    /// How much this ticket, as an anchor, wants `candidate`.
    pub fn rating(&self, candidate: &Profile) -> f64 {
        let terms = self.likings().filter_map(|liking| Some(liking.weight * liking.score(candidate.facts())?));
        candidate.priority + terms.fold(0.0, |sum, term| sum + term)
    }
}

/// Whether one of `people` is on a block list.
pub fn blocks(avoid: &[Symbol], people: &[Person]) -> bool {
    !avoid.is_empty() && people.iter().any(|person| person.id.is_in(avoid))
}

impl Extras {
    fn compile(entry: &Entry, profile: &Profile) -> Box<Self> {
        let (mut shared, mut steps) = (Vec::new(), Vec::new());
        profile.tests().walk(&mut |test| match test {
            Test::Shared { attribute } if !shared.contains(&attribute) => shared.push(attribute),
            Test::Staged(stages) => steps.extend(stages.steps()),
            _ => {}
        });
        steps.sort_unstable();
        let reach = match &entry.backfill {
            Some(backfill) => (!backfill.region.is_empty()).then(|| vec![(backfill.region.clone(), 0.0)]),
            None => entry.ticket.reach(),
        };
        let reach_of = |(name, worst_ms): (Text, f64)| Reach { region: Symbol::text(&name), name, worst_ms };
        let (players, teams) = (&entry.ticket.players, entry.backfill.as_ref().map_or(&[][..], |game| &game.teams));
        let of_team =
            |team| block_list(players.iter().zip(teams).filter(|(_, own)| **own == team).map(|(player, _)| player));
        Box::new(Self {
            reach: reach.map(|reach| reach.into_iter().map(reach_of).collect()),
            shunned: entry.avoided_regions.iter().map(|(region, until)| (Symbol::text(region), *until)).collect(),
            avoid: block_list(players.iter()),
            team_avoid: teams.last().into_iter().flat_map(|last| 0..=*last).map(of_team).collect(),
            strict_skill: profile.people.iter().filter(|one| one.strict).map(|one| one.skill).reduce(f64::max),
            shared: shared.into(),
            steps: steps.into(),
            backfill: entry.backfill.clone(),
        })
    }
}

fn block_list<'a>(players: impl Iterator<Item = &'a Player>) -> Box<[Symbol]> {
    let mut avoid: Box<[_]> = players.flat_map(|player| &player.avoid).map(|id| Symbol::text(id)).collect();
    Symbol::arrange(&mut avoid);
    avoid
}
