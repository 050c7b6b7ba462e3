//! How simulated players and game servers behave, and how good the players really are.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use foldhash::HashSet;
use prost_types::value::Kind;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::statistics::normal;
use crate::model::{DEFAULT_POOL, Time};
use crate::pool::owners_in;
use crate::wire::internal::Side;
use crate::wire::internal::event::Action;
use crate::wire::v1;

/// An attribute that the server never sees. It is a player's mean performance, on the scale of `mu`.
pub const TRUE_SKILL: &str = "trueSkill";

/// What the callers of a simulated server do.
#[derive(Debug, Default)]
pub struct Script {
    /// By time.
    pub events: Vec<(Time, Action)>,
    pub answers: Answers,
    /// By player. A match whose players all have one is played, and its result reported.
    pub true_skills: BTreeMap<String, f64>,
    pub mishaps: Mishaps,
}

/// Who answers ready checks.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Answers {
    /// Only the events do.
    #[default]
    Scripted,
    /// Every player who is not silent accepts at once.
    Automatic,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Mishaps {
    pub seed: u64,
    /// The share of tickets whose players have walked away. They answer no ready check, and renew no keep-alive.
    pub silent_share: f64,
    /// The share of matches that get no game server, and are released.
    pub release_share: f64,
}

/// One run's chance, and who is silent in it.
pub struct Behaviour {
    answers: Answers,
    mishaps: Mishaps,
    pub true_skills: BTreeMap<String, f64>,
    /// A stream for each, so that releasing more matches does not change who wins.
    releases: Rng,
    luck: Rng,
    silent_players: HashSet<String>,
}

impl Script {
    /// Takes the true skills out of the events' tickets.
    pub fn new(mut events: Vec<(Time, Action)>, answers: Answers) -> Self {
        let mut true_skills = BTreeMap::new();
        let take =
            |attributes: &mut Option<prost_types::Struct>| match attributes.as_mut()?.fields.remove(TRUE_SKILL)?.kind {
                Some(Kind::NumberValue(skill)) => Some(skill),
                _ => None,
            };
        for (_, action) in &mut events {
            let (Action::Submit(ticket) | Action::Update(ticket)) = action else { continue };
            if let Some(skill) = take(&mut ticket.attributes) {
                true_skills.extend(owners_in(ticket).map(|player| (player, skill)));
            }
            for player in &mut ticket.players {
                true_skills.extend(take(&mut player.attributes).map(|skill| (player.id.clone(), skill)));
            }
        }
        Self { events, answers, true_skills, mishaps: Mishaps::default() }
    }

    pub fn start(&self) -> Time {
        self.events.first().map(|(at, _)| *at).unwrap_or_default()
    }

    /// The pools that its tickets and backfills go to.
    pub fn pools(&self) -> BTreeSet<&str> {
        let named = self.events.iter().filter_map(|(_, action)| match action {
            Action::Submit(ticket) => Some(ticket.pool.as_str()),
            Action::Backfill(backfill) => Some(backfill.pool.as_str()),
            _ => None,
        });
        named.map(|name| if name.is_empty() { DEFAULT_POOL } else { name }).collect()
    }
}

impl Behaviour {
    pub fn new(script: &Script) -> Self {
        let mut seeds = Rng::with_seed(!script.mishaps.seed);
        Self {
            answers: script.answers,
            mishaps: script.mishaps,
            true_skills: script.true_skills.clone(),
            releases: seeds.fork(),
            luck: seeds.fork(),
            silent_players: HashSet::default(),
        }
    }

    /// It goes by the ticket's id, so that two runs on the same arrivals have the same silent players.
    pub fn is_silent(&self, ticket: &v1::Ticket) -> bool {
        let Mishaps { seed, silent_share, .. } = self.mishaps;
        silent_share > 0.0 && xxh3_64_with_seed(ticket.id.as_bytes(), seed) as f64 <= silent_share * u64::MAX as f64
    }

    pub fn note_arrival(&mut self, ticket: &v1::Ticket) {
        if self.is_silent(ticket) {
            self.silent_players.extend(owners_in(ticket));
        } else if !self.silent_players.is_empty() {
            for player in owners_in(ticket) {
                self.silent_players.remove(&player);
            }
        }
    }

    pub fn accepts(&self, player: &str) -> bool {
        self.answers == Answers::Automatic && !self.silent_players.contains(player)
    }

    pub fn releases_a_match(&mut self) -> bool {
        self.releases.f64() < self.mishaps.release_share
    }

    /// Ranks the sides by the sums of their players' performances, each of which varies by `beta`.
    pub fn play(&mut self, sides: &[Side], beta: f64) -> Option<Vec<u32>> {
        let mut performance = |player: &String| Some(self.true_skills.get(player)? + beta * normal(&mut self.luck));
        let mut sums = Vec::with_capacity(sides.len());
        for side in sides {
            let sum: f64 = side.player_ids.iter().map(&mut performance).sum::<Option<_>>()?;
            sums.push(if side.player_ids.is_empty() { f64::NEG_INFINITY } else { sum });
        }
        Some(sums.iter().map(|own| 1 + sums.iter().filter(|other| *other > own).count() as u32).collect())
    }
}
