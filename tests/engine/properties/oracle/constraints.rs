//! What it is for a finished match to meet a pool's constraints.

use std::time::Duration;

use super::Oracle;
use super::attributes::scalars;
use crate::model::{Bound, Form, Measure, MeasureKind, OfParty, Over, PartyRule, RelaxBy, Rule, Scalar};

#[derive(Clone, Copy)]
struct Seated {
    ticket: usize,
    player: usize,
    team: usize,
}

impl Oracle<'_> {
    pub fn meets_constraints(&self, group: &[usize], split: &[usize]) -> bool {
        let mut players = Vec::new();
        for (&ticket, &team) in group.iter().zip(split) {
            players.extend((0..self.seats(&[ticket])).map(|player| Seated { ticket, player, team }));
        }
        let newest = group.iter().map(|ticket| self.wait(&[*ticket])).min().unwrap();
        self.pool.constraints.list.iter().all(|constraint| {
            let by_oldest = constraint.follows_the_oldest || self.pool.relax_by == RelaxBy::Oldest;
            self.is_met(&constraint.rule, &players, if by_oldest { self.wait(group) } else { newest })
        })
    }

    fn is_met(&self, rule: &Rule, players: &[Seated], wait: Duration) -> bool {
        match rule {
            Rule::All(rules) => rules.iter().all(|rule| self.is_met(rule, players, wait)),
            Rule::Any(rules) => rules.iter().any(|rule| self.is_met(rule, players, wait)),
            Rule::Not(rule) => !self.is_met(rule, players, wait),
            Rule::Staged(versions) => {
                self.is_met(&versions.iter().rfind(|(start, _)| *start <= wait).unwrap().1, players, wait)
            }
            Rule::Within { measure, min, max } => {
                let limit = |bound: &Option<Bound>, place: usize| {
                    let Some(other) = bound.as_ref()?.measure else { return Some(bound.as_ref()?.plus) };
                    let values = self.figures(other, players);
                    Some(values[if values.len() == 1 { 0 } else { place }]? + bound.as_ref()?.plus)
                };
                self.figures(*measure, players).into_iter().enumerate().all(|(place, value)| {
                    value.is_none_or(|value| {
                        limit(min, place).is_none_or(|min| value >= min - 1e-9)
                            && limit(max, place).is_none_or(|max| value <= max + 1e-9)
                    })
                })
            }
        }
    }

    /// One for the match, or one for each team or player.
    fn figures(&self, measure: usize, everyone: &[Seated]) -> Vec<Option<f64>> {
        let measure = &self.pool.constraints.measures[measure];
        let on = |teams: &[usize]| -> Vec<_> {
            everyone.iter().copied().filter(|one| teams.is_empty() || teams.contains(&one.team)).collect()
        };
        let teams = if measure.teams.is_empty() { (0..self.pool.teams.len()).collect() } else { measure.teams.clone() };
        let by_team = || teams.iter().map(|team| self.figure(measure, &on(&[*team]), everyone));
        match measure.over {
            _ if measure.attribute == "$latencyMs" => vec![self.latency(everyone)],
            Over::Match => vec![self.figure(measure, &on(&measure.teams), everyone)],
            Over::EachTeam => by_team().collect(),
            Over::TeamGap => vec![range(&by_team().flatten().collect::<Vec<_>>()).map(|(low, high)| high - low)],
            Over::EachPlayer => {
                let counts =
                    |one: &Seated| measure.kind == MeasureKind::Count || !self.brought(measure, &[*one]).is_empty();
                on(&measure.teams)
                    .into_iter()
                    .filter(counts)
                    .map(|one| self.figure(measure, &[one], everyone))
                    .collect()
            }
        }
    }

    /// The worst latency in each region that suits all, and of those the least.
    fn latency(&self, everyone: &[Seated]) -> Option<f64> {
        let mut group: Vec<_> = everyone.iter().map(|one| one.ticket).collect();
        group.dedup();
        let stated = || everyone.iter().flat_map(|one| &self.ticket(one.ticket).players[one.player].latencies);
        let worst = |region| stated().filter(|(name, _)| *name == region).map(|(_, ms)| *ms).fold(0.0, f64::max);
        Some(self.regions(&group)?.into_iter().map(worst).fold(f64::INFINITY, f64::min))
    }

    fn figure(&self, measure: &Measure, players: &[Seated], everyone: &[Seated]) -> Option<f64> {
        let brought = self.brought(measure, players);
        let mut numbers: Vec<_> = brought.iter().filter_map(|values| number(values)).collect();
        numbers.sort_by(f64::total_cmp);
        let mut kept = kept(measure.kind, &brought);
        if let Some(among) = measure.among {
            let among = &self.pool.constraints.measures[among];
            let picked =
                everyone.iter().copied().filter(|one| among.teams.is_empty() || among.teams.contains(&one.team));
            let allowed = self::kept(among.kind, &self.brought(among, &picked.collect::<Vec<_>>()));
            kept.retain(|value| allowed.contains(value));
        }
        match measure.kind {
            MeasureKind::Count => Some(brought.len() as f64),
            MeasureKind::Sum => Some(numbers.iter().sum()),
            MeasureKind::Distinct => Some(kept.len() as f64),
            MeasureKind::Common => (!brought.is_empty()).then_some(kept.len() as f64),
            _ if numbers.is_empty() => None,
            MeasureKind::Mean => Some(numbers.iter().sum::<f64>() / numbers.len() as f64),
            MeasureKind::Median => Some((numbers[(numbers.len() - 1) / 2] + numbers[numbers.len() / 2]) / 2.0),
            MeasureKind::Min => Some(numbers[0]),
            MeasureKind::Max => Some(numbers[numbers.len() - 1]),
            MeasureKind::Spread => Some(numbers[numbers.len() - 1] - numbers[0]),
        }
    }

    /// The values of each player who is measured.
    fn brought(&self, measure: &Measure, players: &[Seated]) -> Vec<Vec<Scalar>> {
        let passes = |one: &&Seated| {
            measure.filter.as_ref().is_none_or(|filter| {
                let values = self.values_of(**one, &filter.attribute).unwrap_or_default();
                match &filter.form {
                    Form::OneOf(list) => values.iter().any(|value| list.contains(value)),
                    Form::NoneOf(list) => !values.iter().any(|value| list.contains(value)),
                    Form::Range { min, max } => number(&values).is_some_and(|value| *min <= value && value <= *max),
                    other => unreachable!("{other:?} is never drawn"),
                }
            })
        };
        let values = |one: &Seated| {
            let party = (0..self.seats(&[one.ticket]))
                .filter_map(|player| self.values_of(Seated { player, ..*one }, &measure.attribute));
            let party: Vec<_> = party.collect();
            let numbers: Vec<_> = party.iter().filter_map(|values| number(values)).collect();
            let value = match measure.of_party {
                _ if measure.attribute.is_empty() => Some(Vec::new()),
                OfParty::Own => self.values_of(*one, &measure.attribute),
                _ if party.is_empty() => None,
                OfParty::Number(PartyRule::Min) => range(&numbers).map(|(low, _)| vec![Scalar::Number(low)]),
                OfParty::Number(PartyRule::Max) => range(&numbers).map(|(_, high)| vec![Scalar::Number(high)]),
                OfParty::Number(_) => Some(vec![Scalar::Number(numbers.iter().sum::<f64>() / numbers.len() as f64)]),
                OfParty::Union => Some(kept(MeasureKind::Distinct, &party)),
                OfParty::Intersection => Some(kept(MeasureKind::Common, &party)),
            };
            value.or((measure.kind == MeasureKind::Common).then(Vec::new))
        };
        players.iter().filter(passes).filter_map(values).collect()
    }

    fn values_of(&self, one: Seated, name: &str) -> Option<Vec<Scalar>> {
        let ticket = self.ticket(one.ticket);
        if name == "$partySize" {
            return Some(vec![Scalar::Number(ticket.players.len() as f64)]);
        }
        self.of_player(one.ticket, one.player, name).map(|value| scalars(Some(value)))
    }
}

fn number(values: &[Scalar]) -> Option<f64> {
    if let [Scalar::Number(number)] = values { Some(*number) } else { None }
}

fn range(numbers: &[f64]) -> Option<(f64, f64)> {
    numbers.iter().copied().reduce(f64::min).zip(numbers.iter().copied().reduce(f64::max))
}

/// The values that any of the lists has, or for `common` all of them.
fn kept(kind: MeasureKind, lists: &[Vec<Scalar>]) -> Vec<Scalar> {
    let mut values = Vec::new();
    for value in lists.concat() {
        if !values.contains(&value) && (kind != MeasureKind::Common || lists.iter().all(|list| list.contains(&value))) {
            values.push(value);
        }
    }
    values
}
