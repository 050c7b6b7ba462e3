//! A ticket compiled for matching.

use std::time::Duration;

use smallvec::SmallVec;

use super::plan::Plan;
use super::symbol::Symbol;
use super::teams::RoleChoices;
use super::test::{Symbols, Test, append};
use crate::model::{Backfill, Entry, Player, Text, Time, Value};

/// All that matching needs of one ticket, with no strings to compare.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    facts: Box<[Fact]>,
    symbols: Box<[Symbol]>,
    pub tests: Box<[Test]>,
    pub likings: Box<[Liking]>,
    pub people: SmallVec<[Person; 1]>,
    pub extras: Option<Box<Extras>>,
    /// `base_priority`, plus the share of `age_priority` that the current round gives.
    pub priority: f64,
    pub base_priority: f64,
    pub age_priority: f64,
    pub submitted_at: Time,
    pub arrival: u64,
    pub skips: u32,
    pub has_hard_liking: bool,
}

/// What few tickets have. Two tickets without it take the short way through every check.
#[derive(Debug, Clone, Default)]
pub struct Extras {
    /// `None` if any region suits.
    pub reach: Option<Box<[Reach]>>,
    pub avoid: Box<[Symbol]>,
    /// The same for each team of a backfill's roster.
    pub team_avoid: Box<[Box<[Symbol]>]>,
    /// The highest skill among the strict players.
    pub strict_skill: Option<f64>,
    /// The attributes of its `shared` requirements.
    pub shared: Box<[Symbol]>,
    /// The waits at which its requirements change, in order.
    pub steps: Box<[Duration]>,
    pub backfill: Option<Backfill>,
}

/// A region that all of a ticket's players can reach.
#[derive(Debug, Clone)]
pub struct Reach {
    pub region: Symbol,
    pub name: Text,
    pub worst_ms: f64,
    pub avoided_until: Time,
}

#[derive(Debug, Clone, Copy)]
pub struct Person {
    pub id: Symbol,
    pub skill: f64,
    pub roles: RoleChoices,
    pub strict: bool,
}

/// An affinity with the ticket's own value filled in.
#[derive(Debug, Clone, Copy)]
pub struct Liking {
    pub attribute: Symbol,
    pub own: f64,
    pub margin: f64,
    pub weight: f64,
    pub hard: bool,
    pub dissimilar: bool,
}

/// A list among a ticket's symbols.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: u32,
    pub len: u16,
}

/// An attribute that has at least one value.
#[derive(Debug, Clone, Copy)]
struct Fact {
    name: Symbol,
    first: Symbol,
    /// Where a list of two or more starts.
    start: u32,
    len: u16,
    first_is_number: bool,
}

impl Profile {
    pub fn compile(entry: &Entry, plan: &Plan) -> Self {
        let (ticket, pool) = (&entry.ticket, &*plan.settings);
        let attributes = ticket.all_attributes(pool);
        let mut symbols = Symbols::new();

        let mut facts = Vec::with_capacity(attributes.0.len());
        facts.extend(attributes.0.iter().filter_map(|(name, value)| Fact::compile(name, value, &mut symbols)));

        let requirements = ticket.requirements.iter().chain(&pool.requirements);
        let tests: Box<[Test]> = if plan.ignores_requirements {
            Box::default()
        } else {
            requirements.map(|requirement| Test::compile(requirement, &attributes, &mut symbols)).collect()
        };

        let mut likings = Vec::with_capacity(ticket.affinities.len() + pool.affinities.len());
        likings.extend(ticket.affinities.iter().chain(&pool.affinities).filter_map(|affinity| {
            Some(Liking {
                attribute: Symbol::text(&affinity.attribute),
                own: attributes.number(&affinity.attribute)?,
                margin: affinity.margin,
                weight: affinity.weight,
                hard: affinity.hard,
                dissimilar: affinity.dissimilar,
            })
        }));

        let people: SmallVec<_> = (0..entry.seats())
            .map(|index| Person {
                id: Symbol::text(ticket.player_id(index)),
                skill: ticket.skill(index, pool),
                roles: RoleChoices::new(ticket.players.get(index).map_or(&[], |player| &player.roles), &plan.roles),
                // Those in a running game have their company already.
                strict: entry.backfill.is_none() && entry.is_strict(index),
            })
            .collect();

        Self {
            extras: Extras::compile(entry, &tests, &people),
            has_hard_liking: likings.iter().any(|liking| liking.hard),
            facts: facts.into(),
            symbols: symbols.as_slice().into(),
            tests,
            likings: likings.into(),
            people,
            priority: ticket.priority,
            base_priority: ticket.priority,
            age_priority: ticket.age_priority,
            submitted_at: entry.submitted_at,
            arrival: entry.arrival,
            skips: entry.skips,
        }
    }

    #[inline]
    fn fact(&self, attribute: Symbol) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.name == attribute)
    }

    /// An attribute's number: its value, or a list's first.
    #[inline]
    pub fn number(&self, attribute: Symbol) -> Option<f64> {
        self.fact(attribute).filter(|fact| fact.first_is_number).map(|fact| fact.first.as_number())
    }

    /// An attribute's values. Empty if it is missing.
    #[inline]
    pub fn values(&self, attribute: Symbol) -> &[Symbol] {
        match self.fact(attribute) {
            None => &[],
            Some(fact) if fact.len == 1 => std::slice::from_ref(&fact.first),
            Some(&Fact { start, len, .. }) => self.list(Span { start, len }),
        }
    }

    #[inline]
    pub fn list(&self, span: Span) -> &[Symbol] {
        &self.symbols[span.start as usize..][..usize::from(span.len)]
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

    pub fn backfill(&self) -> Option<&Backfill> {
        self.extras.as_ref()?.backfill.as_ref()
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
        let terms = self.likings.iter().filter_map(|liking| Some(liking.weight * liking.score(candidate)?));
        candidate.priority + terms.fold(0.0, |sum, term| sum + term)
    }
}

/// Whether one of `people` is on a block list.
pub fn blocks(avoid: &[Symbol], people: &[Person]) -> bool {
    !avoid.is_empty() && people.iter().any(|person| person.id.is_in(avoid))
}

impl Liking {
    /// From 0 to 1, or `None` if the other ticket has no number for the attribute.
    #[inline]
    pub fn score(&self, other: &Profile) -> Option<f64> {
        let gap = (other.number(self.attribute)? - self.own).abs();
        let distance = if self.margin > 0.0 { (gap / self.margin).min(1.0) } else { f64::from(gap > 0.0) };
        Some(if self.dissimilar { distance } else { 1.0 - distance })
    }

    #[inline]
    pub fn forbids(&self, other: &Profile) -> bool {
        self.hard && self.score(other) == Some(0.0)
    }
}

impl Fact {
    fn compile(name: &str, value: &Value, symbols: &mut Symbols) -> Option<Self> {
        let scalars = value.scalars();
        Some(Self {
            name: Symbol::text(name),
            first: Symbol::of(scalars.first()?),
            start: if scalars.len() > 1 { append(symbols, scalars).start } else { 0 },
            len: scalars.len() as u16,
            first_is_number: value.number().is_some(),
        })
    }
}

impl Extras {
    fn compile(entry: &Entry, tests: &[Test], people: &[Person]) -> Option<Box<Self>> {
        let (mut shared, mut steps) = (Vec::new(), Vec::new());
        for test in tests {
            test.walk(&mut |test| match test {
                Test::Shared { attribute } if !shared.contains(attribute) => shared.push(*attribute),
                Test::Staged(versions) => steps.extend(versions[1..].iter().map(|(after, _)| *after)),
                _ => {}
            });
        }
        let players = &entry.ticket.players;
        let avoid = block_list(players.iter());
        let strict_skill = people.iter().filter(|person| person.strict).map(|person| person.skill).reduce(f64::max);
        let reach = match &entry.backfill {
            Some(backfill) => (!backfill.region.is_empty()).then(|| vec![(backfill.region.clone(), 0.0)]),
            None => entry.ticket.reach(),
        };
        let unremarkable = shared.is_empty() && steps.is_empty() && avoid.is_empty();
        if unremarkable && strict_skill.is_none() && reach.is_none() && entry.backfill.is_none() {
            return None;
        }
        steps.sort_unstable();
        let teams = entry.backfill.as_ref().map_or(&[][..], |backfill| &backfill.teams);
        let of_team =
            |team| block_list(players.iter().zip(teams).filter(|(_, own)| **own == team).map(|(player, _)| player));
        let reach_of = |(name, worst_ms): (Text, f64)| {
            let avoided = entry.avoided_regions.iter().find(|(region, _)| *region == name);
            Reach {
                region: Symbol::text(&name),
                avoided_until: avoided.map_or(Time(0), |(_, until)| *until),
                name,
                worst_ms,
            }
        };
        Some(Box::new(Self {
            reach: reach.map(|reach| reach.into_iter().map(reach_of).collect()),
            avoid,
            team_avoid: teams.last().into_iter().flat_map(|last| 0..=*last).map(of_team).collect(),
            strict_skill,
            shared: shared.into(),
            steps: steps.into(),
            backfill: entry.backfill.as_deref().cloned(),
        }))
    }
}

fn block_list<'a>(players: impl Iterator<Item = &'a Player>) -> Box<[Symbol]> {
    let mut avoid: Box<[_]> = players.flat_map(|player| &player.avoid).map(|id| Symbol::text(id)).collect();
    Symbol::arrange(&mut avoid);
    avoid
}
