//! Made-up players who arrive at random.

use std::collections::VecDeque;

use fastrand::Rng;
use prost_types::Struct;

use crate::model::{LATENCY, PoolSettings, Text, Time};
use crate::offline::behaviour::TRUE_SKILL;
use crate::offline::statistics::normal;
use crate::offline::{Answers, Script};
use crate::wire::internal::event::Action;
use crate::wire::v1;

const REGIONS: [&str; 3] = ["eu", "us", "asia"];

/// A seeded crowd. Its players get roles and latencies if the pool has a use for them.
#[derive(Debug, Clone, Copy)]
pub struct Population {
    pub seed: u64,
    pub tickets: usize,
    /// The mean, of a Poisson process.
    pub tickets_per_second: f64,
    pub skill_mean: f64,
    pub skill_deviation: f64,
    /// The share of players who are strict.
    pub strict_share: f64,
    /// The share of tickets that are parties, of any size that fits a team.
    pub party_share: f64,
    /// If set, so many players come again and again, and their skills are hidden. Otherwise each comes once.
    pub regulars: Option<usize>,
}

impl Population {
    pub fn script(&self, pool: &str, settings: &PoolSettings) -> Script {
        // A stream for each trait, so that changing the share of strict players leaves times and skills as they were.
        let mut seeds = Rng::with_seed(self.seed);
        let [mut clock, mut skills, mut tempers, mut habits] = std::array::from_fn(|_| Rng::with_seed(seeds.u64(..)));
        let largest_party = settings.teams.iter().map(|team| team.seats.max).max().unwrap_or(settings.seats.max / 2);
        let seats_by_role: Vec<_> =
            settings.teams.iter().flat_map(|team| &team.roles).flat_map(|(role, seats)| vec![role; *seats]).collect();

        let regions = regions_of(settings);

        let mut draw_skill = || self.skill_mean + self.skill_deviation * normal(&mut skills);
        let mut regulars: VecDeque<_> =
            (1..=self.regulars.unwrap_or(0)).map(|number| (format!("p{number}"), draw_skill())).collect();
        let mut turns = Rng::with_seed(seeds.u64(..));

        let mut at = 0.0;
        let ticket = |number| {
            at -= (1.0 - clock.f64()).ln() / self.tickets_per_second;
            let size =
                if largest_party > 1 && habits.f64() < self.party_share { habits.usize(2..=largest_party) } else { 1 };
            let home = habits.usize(..if regions.is_empty() { REGIONS.len() } else { regions.len() });
            let player = |index| {
                let (id, attribute, skill) = match next_regular(&mut regulars, &mut turns) {
                    Some((id, skill)) => (id, TRUE_SKILL, skill),
                    None if index == 0 => (format!("p{number}"), settings.skill_attribute.as_str(), draw_skill()),
                    None => (format!("p{number}-{index}"), settings.skill_attribute.as_str(), draw_skill()),
                };
                let choices = if seats_by_role.is_empty() { 0 } else { habits.usize(1..=3) };
                let mut roles: Vec<_> =
                    (0..choices).map(|_| seats_by_role[habits.usize(..seats_by_role.len())].to_string()).collect();
                roles.dedup();
                let latency = |(index, region): (usize, &&str)| {
                    (
                        (*region).to_owned(),
                        f64::from(if index == home { habits.u8(10..60) } else { habits.u8(80..220) }),
                    )
                };
                v1::Player {
                    id,
                    attributes: Some(Struct { fields: [(attribute.to_owned(), skill.into())].into() }),
                    roles,
                    latency_ms: regions.iter().enumerate().map(latency).collect(),
                    strict: (tempers.f64() < self.strict_share).then_some(true),
                    ..v1::Player::default()
                }
            };
            let ticket = v1::Ticket {
                id: format!("t{number}"),
                pool: pool.to_owned(),
                players: (0..size).map(player).collect(),
                ..v1::Ticket::default()
            };
            (Time::from_seconds(at), Action::Submit(ticket))
        };
        Script::new((1..=self.tickets).map(ticket).collect(), Answers::Automatic)
    }
}

/// The regions to which players give latencies. None if the pool has no use for them.
fn regions_of(settings: &PoolSettings) -> Vec<&str> {
    let reads_latencies = settings.max_latency_ms.is_set()
        || settings.measures_of(LATENCY).next().is_some()
        || settings.affinities.iter().any(|affinity| affinity.attribute == LATENCY);
    match &settings.regions[..] {
        [] if reads_latencies => REGIONS.to_vec(),
        listed => listed.iter().map(Text::as_str).collect(),
    }
}

/// One of the half who have been away longest, so that few come while their last ticket still waits.
fn next_regular(regulars: &mut VecDeque<(String, f64)>, dice: &mut Rng) -> Option<(String, f64)> {
    let regular = regulars.swap_remove_front(dice.usize(..=regulars.len() / 2))?;
    regulars.push_back(regular.clone());
    Some(regular)
}
