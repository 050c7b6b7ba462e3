//! A pool's settings in the form that matching uses.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::roles::Quota;
use super::symbol::Symbol;
use crate::model::{Measure, PoolSettings, RelaxBy, Seats, Text};

/// What every round of a pool needs and no round changes.
#[derive(Debug)]
pub struct CompiledPool {
    pub settings: Arc<PoolSettings>,
    /// Role `i` is bit `i` of a role mask.
    pub roles: Vec<Text>,
    pub skill_name: Symbol,
    /// The attributes that `partyAttributes` names. The pool's ranges test a party's number in these, and not each player's.
    pub party_numbers: Vec<Symbol>,
    /// One for each of the settings' teams.
    pub teams: Vec<CompiledTeam>,
    /// The seats of all teams together.
    pub quota: Quota,
    /// The waits at which some setting changes for every ticket, in order.
    pub steps: Vec<Duration>,
    /// The waits from which a match's oldest ticket changes what the whole match may be, in order. The first is zero.
    pub stages: Vec<Duration>,
    /// The team skill gap is a matter of pairs, because each team is one player.
    pub gap_is_pairwise: bool,
    /// Some constraint bounds the match's latency.
    pub measures_latency: bool,
    pub is_priced: bool,
    /// A rules module's hook takes the place of all requirements.
    pub ignores_requirements: bool,
}

#[derive(Debug)]
pub struct CompiledTeam {
    pub seats: Seats,
    pub quota: Quota,
    /// Teams of one shape have the same seats and roles, and are kept even. It is the first such team.
    pub shape: usize,
    /// Those of one class are also picked by the same measures, so they are interchangeable.
    pub class: usize,
}

impl CompiledPool {
    pub fn new(settings: Arc<PoolSettings>, ignores_requirements: bool) -> Self {
        let roles = settings.roles();
        let same_shape = |a: usize, b: usize| {
            (settings.teams[a].seats, &settings.teams[a].roles) == (settings.teams[b].seats, &settings.teams[b].roles)
        };
        let same_picks =
            |a, b| settings.constraints.measures.iter().all(|measure| measure.picks(a) == measure.picks(b));
        let teams: Vec<_> = (settings.teams.iter().enumerate())
            .map(|(index, team)| CompiledTeam {
                seats: team.seats,
                quota: Quota::of_team(team, &roles),
                shape: (0..index).find(|other| same_shape(index, *other)).unwrap_or(index),
                class: (0..index).find(|other| same_shape(index, *other) && same_picks(index, *other)).unwrap_or(index),
            })
            .collect();
        let (mut by_oldest, mut by_own) = (vec![Duration::ZERO, settings.fill_wait], Vec::new());
        by_oldest.extend(settings.least_seats.iter().map(|(start, _)| *start));
        let limits = settings.max_latency_ms.0.iter().chain(&settings.max_team_skill_gap.0);
        by_own.extend(limits.map(|(start, _)| *start));
        for constraint in &settings.constraints.list {
            if constraint.follows_the_oldest { &mut by_oldest } else { &mut by_own }.extend(constraint.rule.starts());
        }
        if settings.relax_by == RelaxBy::Oldest {
            by_oldest.append(&mut by_own);
        }
        let steps = by_oldest.iter().copied().chain(by_own).chain(settings.reserve_after);
        let (steps, stages) = (distinct(steps.filter(|step| !step.is_zero())), distinct(by_oldest.into_iter()));
        Self {
            quota: teams.iter().map(|team| &team.quota).sum(),
            gap_is_pairwise: settings.max_team_skill_gap.is_set() && teams.iter().all(|team| team.seats.max == 1),
            measures_latency: settings.constraints.measures.iter().any(Measure::is_latency),
            is_priced: settings.is_priced(),
            skill_name: Symbol::name(&settings.skill_attribute),
            party_numbers: settings.party_attributes.iter().map(|(name, _)| Symbol::name(name)).collect(),
            settings,
            roles,
            teams,
            steps,
            stages,
            ignores_requirements,
        }
    }
}

/// Some waits in order, each once.
fn distinct(waits: impl Iterator<Item = Duration>) -> Vec<Duration> {
    waits.collect::<BTreeSet<_>>().into_iter().collect()
}
