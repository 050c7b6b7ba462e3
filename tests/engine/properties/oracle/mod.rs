//! The manual's definitions, by brute force: every pair is compared, every subset and split tried, and nothing is kept.

mod attributes;
mod constraints;
pub mod teams;

use std::time::Duration;

use self::attributes::{form_after, limit_after, number, scalars};
use crate::model::{Affinity, AvoidScope, Entry, Form, PoolSettings, RelaxBy, Requirement, Text, Ticket, Time};

/// One requirement's look at one player.
#[derive(Clone, Copy)]
struct Look<'a> {
    own: usize,
    other: usize,
    player: usize,
    is_the_pools: bool,
    group: &'a [usize],
}

/// A pool at one moment. Tickets are named by their places in `entries`.
pub struct Oracle<'a> {
    pool: &'a PoolSettings,
    entries: &'a [Entry],
    priorities: Vec<f64>,
    now: Time,
}

impl<'a> Oracle<'a> {
    pub fn new(pool: &'a PoolSettings, entries: &'a [Entry], now: Time) -> Self {
        let times = entries.iter().map(|entry| entry.submitted_at.0);
        let (oldest, youngest) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
        let age = |entry: &Entry| (youngest - entry.submitted_at.0) as f64 / (youngest - oldest).max(1) as f64;
        Self {
            priorities: entries
                .iter()
                .map(|entry| entry.ticket.priority + entry.ticket.age_priority * age(entry))
                .collect(),
            pool,
            entries,
            now,
        }
    }

    /// The matches of one `queueOrder` round: each anchor in turn takes the first valid match in its order of preference.
    pub fn queue_order(&self) -> Vec<Vec<usize>> {
        let mut free = self.by_falling(0..self.entries.len(), |ticket| self.priorities[ticket]);
        let mut matches = Vec::new();
        for anchor in free.clone() {
            if free.contains(&anchor)
                && let Some(group) = self.first_match(anchor, &free)
            {
                free.retain(|ticket| !group.contains(ticket));
                matches.push(group);
            }
        }
        matches
    }

    /// The matches of a round's anchors, up to the first whose first try fails.
    pub fn first_tries(&self) -> Vec<Vec<usize>> {
        let mut free = self.by_falling(0..self.entries.len(), |ticket| self.priorities[ticket]);
        let mut matches = Vec::new();
        while let Some((&anchor, others)) = free.split_first() {
            let mut group = vec![anchor];
            for candidate in self.by_falling(others.iter().copied(), |candidate| self.rating(anchor, candidate)) {
                group.push(candidate);
                let fits = self.seats(&group) <= self.pool.seats.max
                    && self.all_accept(&group)
                    && self.regions(&group).is_none_or(|regions| !regions.is_empty())
                    && (self.pool.teams.is_empty() || !self.splits(&group).is_empty());
                group.truncate(group.len() - usize::from(!fits));
            }
            if !self.is_match(&group) {
                break;
            }
            free.retain(|ticket| !group.contains(ticket));
            matches.push(group);
        }
        matches
    }

    /// Some valid match, if the tickets hold any.
    pub fn any_match(&self) -> Option<Vec<usize>> {
        let all: Vec<_> = (0..self.entries.len()).collect();
        all.iter().find_map(|anchor| self.first_match(*anchor, &all[*anchor..]))
    }

    pub fn first_match(&self, anchor: usize, others: &[usize]) -> Option<Vec<usize>> {
        let others = others.iter().copied().filter(|other| *other != anchor && self.accepts(anchor, *other, &[*other]));
        self.first_with(vec![anchor], &self.by_falling(others, |candidate| self.rating(anchor, candidate)))
    }

    fn first_with(&self, group: Vec<usize>, candidates: &[usize]) -> Option<Vec<usize>> {
        if self.seats(&group) > self.pool.seats.max || !self.all_accept(&group) {
            return None;
        }
        let larger =
            |place: usize| self.first_with([&group[..], &[candidates[place]]].concat(), &candidates[place + 1..]);
        let has_room = self.seats(&group) < self.pool.seats.max;
        let found = (0..candidates.len()).take_while(|_| has_room).find_map(larger);
        found.or_else(|| self.is_match(&group).then(|| group.clone()))
    }

    pub fn is_match(&self, group: &[usize]) -> bool {
        let steps = self.pool.least_seats.iter().filter(|(start, _)| *start <= self.wait(group));
        let short = steps.map(|(_, least)| *least).min().unwrap_or(self.pool.seats.min);
        let least = if self.wait(group) >= self.pool.fill_wait { short } else { self.pool.seats.max };
        (least..=self.pool.seats.max).contains(&self.seats(group))
            && self.all_accept(group)
            && (group.len() > 1 || self.meets_requirements(&[], group[0], group[0], group))
            && self.regions(group).is_none_or(|regions| !regions.is_empty())
            && if self.pool.teams.is_empty() {
                self.meets_constraints(group, &vec![0; group.len()])
            } else {
                self.splits(group).iter().any(|split| self.is_valid_split(group, split))
            }
    }

    pub fn seats(&self, group: &[usize]) -> usize {
        group.iter().map(|member| self.ticket(*member).players.len().max(1)).sum()
    }

    fn all_accept(&self, group: &[usize]) -> bool {
        group.iter().rev().all(|a| group.iter().all(|b| a == b || self.accepts(*a, *b, group)))
    }

    fn avoids(&self, own: usize, other: usize) -> bool {
        self.ticket(other)
            .player_ids()
            .any(|id| self.ticket(own).players.iter().any(|player| player.avoid.contains(id)))
    }

    fn accepts(&self, own: usize, other: usize, group: &[usize]) -> bool {
        let (ticket, entry) = (self.ticket(own), &self.entries[own]);
        let is_patient = self.pool.strict_patience.is_none_or(|patience| self.wait(&[own]) < patience);
        let too_far_above = |player: usize| {
            let skill = self.skills(own)[player];
            self.skills(other).iter().any(|theirs| skill - theirs > self.pool.strict_disparity)
        };
        self.meets_requirements(&ticket.requirements, own, other, group)
            && self.affinities(own).all(|affinity| !affinity.hard || self.score(affinity, own, other) != Some(0.0))
            && (0..ticket.seats()).all(|player| !(is_patient && entry.is_strict(player) && too_far_above(player)))
            && !(self.pool.avoid_scope == AvoidScope::Match && self.avoids(own, other))
    }

    /// Whether each player of `other` meets these requirements of `own`, and the pool's.
    fn meets_requirements(&self, requirements: &[Requirement], own: usize, other: usize, group: &[usize]) -> bool {
        (0..self.seats(&[other])).all(|player| {
            let look = Look { own, other, player, is_the_pools: false, group };
            requirements.iter().all(|each| self.holds(each, look))
                && self.pool.requirements.iter().all(|each| self.holds(each, Look { is_the_pools: true, ..look }))
        })
    }

    fn holds(&self, requirement: &Requirement, look: Look) -> bool {
        let name = &requirement.attribute;
        let of_player = || self.of_player(look.other, look.player, name);
        let of_party = |ticket: usize| self.number_of_party(ticket, name);
        match form_after(requirement, self.widening_wait(look.own, &[look.own, look.other])) {
            Form::OneOf(list) => scalars(of_player()).iter().any(|value| list.contains(value)),
            Form::NoneOf(list) => !scalars(of_player()).iter().any(|value| list.contains(value)),
            Form::Range { min, max } => {
                let is_combined = self.pool.party_attributes.iter().any(|(attribute, _)| attribute == name);
                let tests_the_party = is_combined || !look.is_the_pools;
                let value = if tests_the_party { of_party(look.other) } else { of_player().as_ref().and_then(number) };
                value.is_some_and(|value| (*min..=*max).contains(&value))
            }
            Form::Within(gap) => {
                of_party(look.own).zip(of_party(look.other)).is_some_and(|(a, b)| (a - b).abs() <= *gap)
            }
            Form::Shared => {
                let tickets = look.group.iter().chain([&look.own]);
                let lists: Vec<_> =
                    tickets.flat_map(|ticket| self.of_each_player(*ticket, name)).map(scalars).collect();
                lists[0].iter().any(|value| lists.iter().all(|list| list.contains(value)))
            }
            Form::Any(nested) => nested.is_empty() || nested.iter().any(|each| self.holds(each, look)),
        }
    }

    /// The regions that suit everyone, or `None` if nobody gives latencies.
    pub fn regions(&self, group: &[usize]) -> Option<Vec<Text>> {
        let players =
            group.iter().flat_map(|member| self.ticket(*member).players.iter().map(|player| (*member, player)));
        let located: Vec<_> = players.filter(|(_, player)| !player.latencies.is_empty()).collect();
        let suits_all = |region: &Text| {
            located.iter().all(|(member, player)| {
                let limit = limit_after(&self.pool.max_latency_ms, self.widening_wait(*member, group));
                player.latencies.iter().any(|(name, ms)| name == region && *ms <= limit)
            })
        };
        let (_, first) = located.first()?;
        Some(first.latencies.iter().map(|(region, _)| region.clone()).filter(suits_all).collect())
    }

    fn rating(&self, anchor: usize, candidate: usize) -> f64 {
        let term = |affinity: &Affinity| Some(affinity.weight * self.score(affinity, anchor, candidate)?);
        self.priorities[candidate] + self.affinities(anchor).filter_map(term).fold(0.0, |sum, term| sum + term)
    }

    fn score(&self, affinity: &Affinity, own: usize, other: usize) -> Option<f64> {
        let number = |ticket: usize| self.number_of_party(ticket, &affinity.attribute);
        let gap = (number(own)? - number(other)?).abs();
        let distance = if affinity.margin == 0.0 { f64::from(gap != 0.0) } else { (gap / affinity.margin).min(1.0) };
        Some(if affinity.dissimilar { distance } else { 1.0 - distance })
    }

    fn by_falling(&self, tickets: impl Iterator<Item = usize>, value: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut keyed: Vec<_> = tickets.map(|ticket| (-value(ticket), self.entries[ticket].arrival, ticket)).collect();
        keyed.sort_by(|a, b| a.partial_cmp(b).unwrap());
        keyed.into_iter().map(|(.., ticket)| ticket).collect()
    }

    fn widening_wait(&self, own: usize, company: &[usize]) -> Duration {
        if self.pool.relax_by == RelaxBy::Oldest { self.wait(company) } else { self.wait(&[own]) }
    }

    fn wait(&self, tickets: &[usize]) -> Duration {
        tickets.iter().map(|ticket| self.now.since(self.entries[*ticket].submitted_at)).max().unwrap_or_default()
    }

    fn affinities(&self, ticket: usize) -> impl Iterator<Item = &Affinity> {
        self.ticket(ticket).affinities.iter().chain(&self.pool.affinities)
    }

    fn ticket(&self, ticket: usize) -> &Ticket {
        &self.entries[ticket].ticket
    }
}
