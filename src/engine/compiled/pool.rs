//! A pool's settings in the form that matching uses.

use std::sync::Arc;
use std::time::Duration;

use super::roles::Quota;
use super::symbol::Symbol;
use crate::model::{PoolSettings, Seats, Text};

/// What every round of a pool needs and no round changes.
#[derive(Debug)]
pub struct CompiledPool {
    pub settings: Arc<PoolSettings>,
    /// Role `i` is bit `i` of a role mask.
    pub roles: Vec<Text>,
    /// The attributes that can give a player a skill.
    pub skill_names: [Symbol; 2],
    /// One for each of the settings' teams.
    pub teams: Vec<CompiledTeam>,
    /// The seats of all teams together.
    pub quota: Quota,
    /// The waits at which some setting changes for every ticket, in order.
    pub steps: Vec<Duration>,
    /// The team skill gap is a matter of pairs, because each team is one player.
    pub gap_is_pairwise: bool,
    /// A rules module's hook takes the place of all requirements.
    pub ignores_requirements: bool,
}

#[derive(Debug)]
pub struct CompiledTeam {
    pub seats: Seats,
    pub quota: Quota,
    /// Teams of one class differ in name alone, so they are interchangeable and are kept even.
    pub class: usize,
}

impl CompiledPool {
    pub fn new(settings: Arc<PoolSettings>, ignores_requirements: bool) -> Self {
        let roles = settings.roles();
        let teams: Vec<_> = (settings.teams.iter().enumerate())
            .map(|(index, team)| CompiledTeam {
                seats: team.seats,
                quota: Quota::of_team(team, &roles),
                class: (settings.teams.iter())
                    .position(|other| other.seats == team.seats && other.roles == team.roles)
                    .unwrap_or(index),
            })
            .collect();
        let widening = settings.max_latency_ms.0.iter().chain(&settings.max_team_skill_gap.0);
        let mut steps: Vec<_> = widening.map(|(after, _)| *after).chain([settings.fill_wait]).collect();
        steps.retain(|step| !step.is_zero());
        steps.sort_unstable();
        steps.dedup();
        Self {
            quota: teams.iter().map(|team| &team.quota).sum(),
            gap_is_pairwise: settings.max_team_skill_gap.is_set() && teams.iter().all(|team| team.seats.max == 1),
            skill_names: [&settings.skill_attribute, "mu"].map(Symbol::name),
            settings,
            roles,
            teams,
            steps,
            ignores_requirements,
        }
    }

    /// The roles that `supply` has too few players for. None if the smallest match can leave those seats empty.
    pub fn short_roles(&self, seats: Seats, mut supply: impl FnMut(usize) -> usize) -> u32 {
        let (mut roles, mut empty) = (0, 0);
        for (role, kept) in self.quota.kept(self.roles.len()).iter().enumerate() {
            let short = usize::from(*kept).saturating_sub(supply(role));
            (roles, empty) = (roles | u32::from(short > 0) << role, empty + short);
        }
        if empty > self.settings.seats.max.saturating_sub(seats.min) { roles } else { 0 }
    }
}
