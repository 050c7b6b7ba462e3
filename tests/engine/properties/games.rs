//! Small team games and their tickets, drawn so that proptest can shrink a failure.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::oracle::Oracle;
use super::oracle::teams::{seats_of, takes};
use crate::engine::Proposal;
use crate::engine::testing::*;
use crate::model::{
    AvoidScope, Entry, Form, PoolSettings, RelaxBy, Relaxation, Requirement, Scalar, Seats, Strategy as Matching, Time,
    Value,
};

const ROLES: [&str; 3] = ["tank", "healer", "damage"];
const REGIONS: [&str; 3] = ["eu", "us", "asia"];

#[derive(Debug, Clone)]
pub struct Game {
    /// Each team's size and its seats for each role. With no teams, the match has four players.
    teams: Vec<(usize, [usize; 3])>,
    /// The least that a team may have, if it may be short.
    min_size: Option<usize>,
    gap: Option<u8>,
    window: Option<u8>,
    shares_maps: bool,
    parties_face_parties: bool,
    avoids_on_team: bool,
    pub by_oldest: bool,
    pub strategy: Matching,
}

#[derive(Debug, Clone)]
pub struct Entrant {
    /// Each one's skill and roles.
    players: Vec<(u8, Vec<&'static str>)>,
    latencies: Option<[u8; 3]>,
    maps: Vec<u8>,
    /// The arrival of a ticket that it avoids.
    avoids: Option<usize>,
    /// Its own skill window widens after this many seconds.
    widens_after: Option<u64>,
    /// How long after the ticket before it this one comes.
    pub seconds_later: u64,
}

pub fn game() -> impl Strategy<Value = Game> {
    let (open, each) = (|size| (size, [0; 3]), (3, [1, 1, 1]));
    let teams = select(vec![
        vec![],
        vec![open(2); 2],
        vec![open(3); 2],
        vec![open(2); 3],
        vec![open(1); 3],
        vec![open(1), open(3)],
        vec![each; 2],
        vec![(2, [1, 0, 1]); 2],
        vec![(3, [0, 1, 0]); 2],
        vec![(1, [1, 0, 0]), (3, [0, 1, 2])],
    ]);
    let sometimes = |most: u8| prop::option::weighted(0.5, 0..most);
    let flags = prop::array::uniform4(prop::bool::weighted(0.35));
    (teams, prop::option::weighted(0.3, 0..3_usize), sometimes(6), sometimes(30), flags, select(&STRATEGIES[..]))
        .prop_map(
            |(
                teams,
                min_size,
                gap,
                window,
                [shares_maps, parties_face_parties, avoids_on_team, by_oldest],
                strategy,
            )| Game {
                teams,
                min_size,
                gap,
                window,
                shares_maps,
                parties_face_parties,
                avoids_on_team,
                by_oldest,
                strategy,
            },
        )
}

pub fn entrant() -> impl Strategy<Value = Entrant> {
    let player = (0..30_u8, subsequence(&ROLES[..], 0..=2));
    let players =
        select(&[1, 1, 1, 1, 2, 2, 3][..]).prop_flat_map(move |size| prop::collection::vec(player.clone(), size));
    let latencies = prop::option::weighted(0.6, prop::array::uniform3(20..100_u8));
    let (avoids, widens) = (prop::option::weighted(0.2, 0..10_usize), prop::option::weighted(0.15, 1..40_u64));
    (players, latencies, subsequence(vec![0, 1, 2], 1..=3), avoids, widens, 0..8_u64).prop_map(
        |(players, latencies, maps, avoids, widens_after, seconds_later)| Entrant {
            players,
            latencies,
            maps,
            avoids,
            widens_after,
            seconds_later,
        },
    )
}

fn skill_window(gap: f64, widens_after: u64) -> Requirement {
    let relax = vec![Relaxation { after: Duration::from_secs(widens_after), form: Form::Within(gap + 10.0) }];
    Requirement { relax, ..Requirement::new("skill", Form::Within(gap)) }
}

impl Game {
    /// Without the rules that leave few matches for others to refuse.
    pub fn eased(self) -> Self {
        Self { window: None, shares_maps: false, gap: self.gap.filter(|gap| *gap > 3), ..self }
    }

    pub fn pool(&self) -> PoolSettings {
        let sizes: Vec<_> = self.teams.iter().map(|(size, _)| *size).collect();
        let mut pool = if sizes.is_empty() { pool_of(4) } else { pool_of_teams(&sizes) };
        for (team, (size, roles)) in pool.teams.iter_mut().zip(&self.teams) {
            team.seats.min = self.min_size.map_or(*size, |least| least.min(*size));
            team.roles = ROLES
                .iter()
                .zip(roles)
                .filter(|(_, seats)| **seats > 0)
                .map(|(role, seats)| ((*role).into(), *seats))
                .collect();
        }
        if self.min_size.is_some() {
            pool.seats = Seats { min: pool.team_seats().map_or(3, |seats| seats.min.max(2)), ..pool.seats };
            pool.fill_wait = Duration::from_secs(15);
        }
        if !sizes.is_empty() {
            pool.max_team_skill_gap =
                widening(&self.gap.map_or(vec![], |gap| vec![(0, gap.into()), (25, f64::from(gap) + 2.0)]));
            pool.parties_face_parties = self.parties_face_parties;
            pool.avoid_scope = if self.avoids_on_team { AvoidScope::Team } else { AvoidScope::Match };
        }
        pool.max_latency_ms = widening(&[(0, 65.0), (20, 85.0)]);
        pool.requirements.extend(self.window.map(|gap| skill_window(f64::from(gap) + 8.0, 10)));
        pool.requirements.extend(self.shares_maps.then(|| Requirement::new("maps", Form::Shared)));
        pool.affinities.push(near_in_skill(40.0));
        pool.relax_by = if self.by_oldest { RelaxBy::Oldest } else { RelaxBy::Own };
        pool.strategy = self.strategy;
        pool.validate().unwrap();
        pool
    }
}

/// Their tickets, of which the first comes at [`NOW`]. Those that the pool would refuse are left out.
pub fn arrivals(pool: &PoolSettings, entrants: &[Entrant]) -> Vec<Entry> {
    let (mut entries, mut now) = (Vec::new(), NOW);
    for entrant in entrants {
        let mut entry =
            entry(entries.len(), entrant.players.iter().map(|(skill, roles)| player((*skill).into(), roles)).collect());
        now = now + Duration::from_secs(entrant.seconds_later);
        entry.submitted_at = now;
        let maps = entrant.maps.iter().map(|map| Scalar::Text(format!("map {map}").into()));
        entry.ticket.attributes.0.push(("maps".into(), Value::List(maps.collect())));
        entry.ticket.requirements.extend(entrant.widens_after.map(|seconds| skill_window(8.0, seconds)));
        let leader = &mut entry.ticket.players[0];
        leader.latencies = REGIONS
            .iter()
            .zip(entrant.latencies.iter().flatten())
            .map(|(region, ms)| ((*region).into(), (*ms).into()))
            .collect();
        leader.avoid.extend(entrant.avoids.map(|arrival| format!("p{arrival}.0").into()));
        entries.extend(pool.check_fits(&entry.ticket).is_ok().then_some(entry));
    }
    entries
}

/// Checks a match as it was proposed: its members, its teams, its roles and its region. `entry` gives each handle's ticket.
pub fn assert_valid(pool: &PoolSettings, proposal: &Proposal, now: Time, entry: impl Fn(u32) -> Entry) {
    let members: Vec<_> = proposal.members.iter().map(|member| entry(*member)).collect();
    let (oracle, group) = (Oracle::new(pool, &members, now), Vec::from_iter(0..members.len()));
    assert!(oracle.is_match(&group), "{proposal:?}");
    assert!(oracle.regions(&group).map_or(proposal.region.is_empty(), |regions| regions.contains(&proposal.region)));
    assert_eq!(proposal.lineup.teams.len(), pool.teams.len());
    if pool.teams.is_empty() {
        return;
    }
    let teams = &proposal.lineup.teams;
    let team_of =
        |member: &u32| teams.iter().position(|team| team.seats.iter().any(|seat| seat.ticket == *member)).unwrap();
    assert!(oracle.is_valid_split(&group, &proposal.members.iter().map(team_of).collect::<Vec<_>>()), "{proposal:?}");
    assert_eq!(teams.iter().map(|team| team.seats.len()).sum::<usize>(), oracle.seats(&group));
    for (team, shape) in teams.iter().zip(&pool.teams) {
        let mut seats = seats_of(shape);
        for seat in &team.seats {
            assert!(takes(&entry(seat.ticket).ticket.players[seat.player], &seat.role), "{proposal:?}");
            seats.remove(seats.iter().position(|role| *role == seat.role).expect("a seat of the role is left"));
        }
    }
}
