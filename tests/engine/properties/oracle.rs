//! The definitions of docs/matching.md, written for clarity: every pair is compared, and nothing is kept.

use std::time::Duration;

use crate::engine::{MAX_REPAIRS, MAX_UNDOS};
use crate::model::{
    Affinity, Attributes, Entry, Form, PoolSettings, RelaxBy, Requirement, Scalar, Text, Ticket, Time, Value,
};

/// A pool at one moment. Tickets are named by their places in `entries`.
pub struct Oracle<'a> {
    pool: &'a PoolSettings,
    entries: &'a [Entry],
    attributes: Vec<Attributes>,
    priorities: Vec<f64>,
    now: Time,
}

impl<'a> Oracle<'a> {
    pub fn new(pool: &'a PoolSettings, entries: &'a [Entry], now: Time) -> Self {
        let times = entries.iter().map(|entry| entry.submitted_at.0);
        let (oldest, youngest) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
        let age = |entry: &Entry| (youngest - entry.submitted_at.0) as f64 / (youngest - oldest).max(1) as f64;
        Self {
            attributes: entries.iter().map(|entry| entry.ticket.all_attributes(pool).into_owned()).collect(),
            priorities: entries
                .iter()
                .map(|entry| entry.ticket.priority + entry.ticket.age_priority * age(entry))
                .collect(),
            pool,
            entries,
            now,
        }
    }

    /// The matches of one `queueOrder` round.
    pub fn queue_order(&self) -> Vec<Vec<usize>> {
        let mut free = self.by_falling(0..self.entries.len(), |ticket| self.priorities[ticket]);
        let mut matches = Vec::new();
        for anchor in free.clone() {
            if !free.contains(&anchor) || !self.could_grow(&[anchor]) {
                continue;
            }
            let others =
                free.iter().copied().filter(|other| *other != anchor && self.accepts(anchor, *other, &[*other]));
            let candidates = self.by_falling(others, |candidate| self.rating(anchor, candidate));
            let mut group = vec![anchor];
            if self.fill(&mut group, &candidates, &mut 0).unwrap_or_else(|| self.repair(&mut group, candidates)) {
                free.retain(|ticket| !group.contains(ticket));
                matches.push(group);
            }
        }
        matches
    }

    /// Whether the group became a match, or `None` if the search gave up.
    fn fill(&self, group: &mut Vec<usize>, candidates: &[usize], undos: &mut usize) -> Option<bool> {
        for (place, &candidate) in candidates.iter().enumerate() {
            group.push(candidate);
            if self.could_grow(group) {
                if self.fill(group, &candidates[place + 1..], undos)? {
                    return Some(true);
                } else if *undos == MAX_UNDOS {
                    return None;
                }
                *undos += 1;
            }
            group.pop();
        }
        Some(self.seats(group) == self.pool.seats.max)
    }

    /// Starts afresh from a dead end, without the first of its members whose party size is rarest.
    fn repair(&self, group: &mut Vec<usize>, mut candidates: Vec<usize>) -> bool {
        for _ in 0..MAX_REPAIRS {
            let alike = |member: &&usize| {
                group.iter().filter(|other| self.seats(&[**other]) == self.seats(&[**member])).count()
            };
            let misfit = group[1..].iter().min_by_key(alike).filter(|misfit| alike(misfit) < group.len());
            let Some(&misfit) = misfit else { return false };
            candidates.retain(|candidate| *candidate != misfit);
            group.truncate(1);
            for &candidate in &candidates {
                group.push(candidate);
                if !self.could_grow(group) {
                    group.pop();
                }
            }
            if self.is_match(group) {
                return true;
            }
        }
        false
    }

    pub fn is_match(&self, group: &[usize]) -> bool {
        self.seats(group) == self.pool.seats.max && self.could_grow(group)
    }

    /// Every way of putting the tickets on the teams, as each ticket's team.
    pub fn splits(&self, group: &[usize]) -> Vec<Vec<usize>> {
        let mut splits = vec![Vec::new()];
        for count in 1..=group.len() {
            let longer = |split: &Vec<usize>| {
                (0..self.pool.teams.len()).map(|team| [&split[..], &[team]].concat()).collect::<Vec<_>>()
            };
            splits = splits.iter().flat_map(longer).collect();
            splits.retain(|split| {
                let team = split[count - 1];
                self.team_skills(group, split, team).len() <= self.pool.teams[team].seats.max
            });
        }
        splits
    }

    pub fn team_skills(&self, group: &[usize], split: &[usize], team: usize) -> Vec<f64> {
        group.iter().zip(split).filter(|(_, own)| **own == team).flat_map(|(ticket, _)| self.skills(*ticket)).collect()
    }

    pub fn skills(&self, ticket: usize) -> Vec<f64> {
        (0..self.ticket(ticket).seats()).map(|player| self.ticket(ticket).skill(player, self.pool)).collect()
    }

    pub fn seats(&self, group: &[usize]) -> usize {
        group.iter().map(|member| self.ticket(*member).seats()).sum()
    }

    fn could_grow(&self, group: &[usize]) -> bool {
        self.seats(group) <= self.pool.seats.max
            && group.iter().rev().all(|a| group.iter().all(|b| a == b || self.accepts(*a, *b, group)))
            && self.has_region(group)
            && (self.pool.teams.is_empty() || !self.splits(group).is_empty())
    }

    fn accepts(&self, own: usize, other: usize, group: &[usize]) -> bool {
        let (ticket, entry) = (self.ticket(own), &self.entries[own]);
        let is_patient = self.pool.strict_patience.is_none_or(|patience| self.wait(&[own]) < patience);
        let too_far_above = |player: usize| {
            let skill = ticket.skill(player, self.pool);
            self.skills(other).iter().any(|theirs| skill - theirs > self.pool.strict_disparity)
        };
        let avoided = |id: &Text| ticket.players.iter().any(|player| player.avoid.contains(id));
        ticket.requirements.iter().chain(&self.pool.requirements).all(|each| self.holds(each, own, other, group))
            && self.affinities(own).all(|affinity| !affinity.hard || self.score(affinity, own, other) != Some(0.0))
            && (0..ticket.seats()).all(|player| !(is_patient && entry.is_strict(player) && too_far_above(player)))
            && !self.ticket(other).player_ids().any(avoided)
    }

    fn holds(&self, requirement: &Requirement, own: usize, other: usize, group: &[usize]) -> bool {
        let wait = self.widening_wait(own, &[own, other]);
        let (_, form) = requirement.versions().filter(|(after, _)| *after <= wait).last().unwrap();
        let name = &requirement.attribute;
        let values = |ticket: usize| -> &[Scalar] { self.attributes[ticket].get(name).map_or(&[], Value::scalars) };
        let number = |ticket: usize| self.attributes[ticket].number(name);
        match form {
            Form::OneOf(list) => values(other).iter().any(|value| list.contains(value)),
            Form::NoneOf(list) => !values(other).iter().any(|value| list.contains(value)),
            Form::Range { min, max } => number(other).is_some_and(|value| (*min..=*max).contains(&value)),
            Form::Within(gap) => number(own).zip(number(other)).is_some_and(|(a, b)| (a - b).abs() <= *gap),
            Form::Shared => values(own).iter().any(|value| group.iter().all(|member| values(*member).contains(value))),
            Form::Any(nested) => nested.is_empty() || nested.iter().any(|each| self.holds(each, own, other, group)),
        }
    }

    fn has_region(&self, group: &[usize]) -> bool {
        let players =
            group.iter().flat_map(|member| self.ticket(*member).players.iter().map(|player| (*member, player)));
        let located: Vec<_> = players.filter(|(_, player)| !player.latencies.is_empty()).collect();
        let suits_all = |region: &Text| {
            located.iter().all(|(member, player)| {
                let limit = self.pool.max_latency_ms.at(self.widening_wait(*member, group));
                player.latencies.iter().any(|(name, ms)| name == region && *ms <= limit)
            })
        };
        located.first().is_none_or(|(_, first)| first.latencies.iter().any(|(region, _)| suits_all(region)))
    }

    fn rating(&self, anchor: usize, candidate: usize) -> f64 {
        let term = |affinity: &Affinity| Some(affinity.weight * self.score(affinity, anchor, candidate)?);
        self.priorities[candidate] + self.affinities(anchor).filter_map(term).fold(0.0, |sum, term| sum + term)
    }

    fn score(&self, affinity: &Affinity, own: usize, other: usize) -> Option<f64> {
        let number = |ticket: usize| self.attributes[ticket].number(&affinity.attribute);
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
        tickets.iter().map(|ticket| self.now.since(self.entries[*ticket].submitted_at)).max().unwrap()
    }

    fn affinities(&self, ticket: usize) -> impl Iterator<Item = &Affinity> {
        self.ticket(ticket).affinities.iter().chain(&self.pool.affinities)
    }

    fn ticket(&self, ticket: usize) -> &Ticket {
        &self.entries[ticket].ticket
    }
}
