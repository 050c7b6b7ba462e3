//! Made-up players who arrive at random.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use prost_types::Struct;

use super::demography::{Demography, different};
use crate::model::{LATENCY, Player, PoolSettings, Text, Time};
use crate::offline::Script;
use crate::offline::behaviour::TRUE_SKILL;
use crate::offline::statistics::normal;
use crate::wire::internal::HomeRegion;
use crate::wire::internal::event::Action;
use crate::wire::v1;

const REGIONS: [&str; 3] = ["eu", "us", "asia"];
/// A party picks roles until a team can seat it. After so many tries, its players take any.
const MOST_ROLE_TRIES: usize = 100;

/// A seeded crowd. Its players get roles and latencies if the pool has a use for them.
#[derive(Debug)]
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
    pub demography: Demography,
}

/// Draws one ticket after another.
struct Crowd<'a> {
    population: &'a Population,
    settings: &'a PoolSettings,
    /// Each role, once for each of its seats.
    seats_by_role: Vec<&'a Text>,
    regions: Vec<&'a str>,
    regulars: VecDeque<(String, f64)>,
    /// A stream for each trait, so that changing the share of strict players leaves times and skills as they were.
    clock: Rng,
    skills: Rng,
    tempers: Rng,
    habits: Rng,
    turns: Rng,
    seconds: f64,
}

impl Population {
    pub fn script(&self, pool: &str, settings: &PoolSettings) -> Script {
        let mut seeds = Rng::with_seed(self.seed);
        let [clock, skills, tempers, habits, turns, mut patience] =
            std::array::from_fn(|_| Rng::with_seed(seeds.u64(..)));
        let roles = settings.teams.iter().flat_map(|team| &team.roles);
        let mut crowd = Crowd {
            population: self,
            settings,
            seats_by_role: roles.flat_map(|(role, seats)| vec![role; *seats]).collect(),
            regions: regions_of(settings),
            regulars: VecDeque::new(),
            clock,
            skills,
            tempers,
            habits,
            turns,
            seconds: 0.0,
        };
        crowd.regulars =
            (1..=self.regulars.unwrap_or(0)).map(|number| (format!("p{number}"), crowd.hidden_skill())).collect();
        let mut events = Vec::with_capacity(self.tickets);
        for number in 1..=self.tickets {
            let (id, players) = (format!("t{number}"), crowd.next_party(number));
            let gives_up = self.demography.patience_seconds(&mut patience).map(|seconds| (seconds, id.clone()));
            let ticket = v1::Ticket { id, pool: pool.to_owned(), players, ..v1::Ticket::default() };
            events.push((Time::from_seconds(crowd.seconds), Action::Submit(ticket)));
            events.extend(
                gives_up.map(|(seconds, id)| (Time::from_seconds(crowd.seconds + seconds), Action::Cancel(id))),
            );
        }
        events.sort_by_key(|(at, _)| *at);
        Script { cancels_by_patience: true, ..Script::new(events) }
    }
}

impl<'a> Crowd<'a> {
    fn next_party(&mut self, number: usize) -> Vec<v1::Player> {
        let (home, Population { demography, party_share, strict_share, .. }) = (self.next_arrival(), self.population);
        let largest =
            self.settings.teams.iter().map(|team| team.seats.max).max().unwrap_or(self.settings.seats.max / 2);
        let size = match demography.party_size(&mut self.habits) {
            Some(size) => size,
            None if largest > 1 && self.habits.f64() < *party_share => self.habits.usize(2..=largest),
            None => 1,
        };
        let nearest = self.habits.usize(..if self.regions.is_empty() { REGIONS.len() } else { self.regions.len() });
        let mut players = Vec::with_capacity(size);
        for (index, mut fields) in demography.attributes(size, &mut self.skills).into_iter().enumerate() {
            let skill_attribute = self.settings.skill_attribute.as_str();
            let id = if let Some((id, skill)) = self.next_regular() {
                fields.remove(skill_attribute);
                fields.insert(TRUE_SKILL.to_owned(), skill.into());
                id
            } else {
                fields.entry(skill_attribute.to_owned()).or_insert_with(|| self.skill().into());
                if index == 0 { format!("p{number}") } else { format!("p{number}-{index}") }
            };
            players.push(v1::Player {
                id,
                attributes: Some(Struct { fields }),
                roles: self.roles(),
                latency_ms: self.latencies(home, nearest),
                strict: (self.tempers.f64() < *strict_share).then_some(true),
                ..v1::Player::default()
            });
        }
        for tries in 1..=MOST_ROLE_TRIES {
            if size == 1 || self.fits_a_team(&players) {
                break;
            }
            for player in &mut players {
                player.roles = if tries < MOST_ROLE_TRIES { self.roles() } else { Vec::new() };
            }
        }
        players
    }

    /// Moves the clock to the next arrival, and returns where it lives if the file says.
    fn next_arrival(&mut self) -> Option<&'a HomeRegion> {
        let Population { demography, tickets_per_second, .. } = self.population;
        loop {
            self.seconds -= (1.0 - self.clock.f64()).ln() / tickets_per_second / demography.oversampling();
            let home = demography.home(&mut self.clock)?;
            if demography.is_awake(home, self.seconds, &mut self.clock) {
                return Some(home);
            }
        }
    }

    fn skill(&mut self) -> f64 {
        self.population.skill_mean + self.population.skill_deviation * normal(&mut self.skills)
    }

    fn hidden_skill(&mut self) -> f64 {
        let stated = self.population.demography.0.attributes.get(self.settings.skill_attribute.as_str());
        match stated.and_then(|mix| Some((mix.mean?, mix.deviation.hypot(mix.deviation_in_party)))) {
            Some((mean, deviation)) => mean + deviation * normal(&mut self.skills),
            None => self.skill(),
        }
    }

    fn roles(&mut self) -> Vec<String> {
        if self.seats_by_role.is_empty() {
            return Vec::new();
        }
        let demography = &self.population.demography;
        let picks = demography.role_picks(&mut self.habits).unwrap_or_else(|| self.habits.usize(1..=3));
        if !demography.0.roles.is_empty() {
            return different(&demography.0.roles, picks, &mut self.habits);
        }
        let mut roles: Vec<_> =
            (0..picks).map(|_| self.seats_by_role[self.habits.usize(..self.seats_by_role.len())].to_string()).collect();
        roles.dedup();
        roles
    }

    fn fits_a_team(&self, players: &[v1::Player]) -> bool {
        let with_roles =
            |player: &v1::Player| Player { roles: player.roles.iter().map(Into::into).collect(), ..Player::default() };
        let players: Vec<_> = players.iter().map(with_roles).collect();
        self.seats_by_role.is_empty() || self.settings.teams.iter().any(|team| team.can_seat(&players))
    }

    fn latencies(&mut self, home: Option<&HomeRegion>, nearest: usize) -> BTreeMap<String, f64> {
        if let Some(HomeRegion { latency_ms, line_ms, .. }) = home {
            let line_ms = (line_ms * self.habits.f64()).round();
            return latency_ms.iter().map(|(region, ms)| (region.clone(), ms + line_ms)).collect();
        }
        let latency = |(index, region): (usize, &&str)| {
            ((*region).to_owned(), f64::from(self.habits.u8(if index == nearest { 10..60 } else { 80..220 })))
        };
        self.regions.iter().enumerate().map(latency).collect()
    }

    /// One of the half who have been away longest, so that few come while their last ticket still waits.
    fn next_regular(&mut self) -> Option<(String, f64)> {
        let regular = self.regulars.swap_remove_front(self.turns.usize(..=self.regulars.len() / 2))?;
        self.regulars.push_back(regular.clone());
        Some(regular)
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
