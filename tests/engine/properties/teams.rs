//! Packing parties, and splitting a match into teams.

use crate::engine::{Proposal, spread};
use crate::model::{PoolSettings, TeamFormation};

use super::oracle::Oracle;
use crate::engine::testing::*;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn team_skills(oracle: &Oracle, proposal: &Proposal) -> Vec<Vec<f64>> {
    let teams = proposal.lineup.teams.iter();
    teams.map(|team| team.seats.iter().map(|seat| oracle.skills(seat.ticket as usize)[seat.player]).collect()).collect()
}

#[test]
fn the_optimal_split_equals_brute_force() {
    let shapes: [&[usize]; 5] = [&[4, 4], &[6, 6], &[3, 3, 3], &[2, 2, 2, 2], &[2, 5]];
    let mut splits = 0;
    for seed in 0..300 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let pool = pool_of_teams(shapes[dice.usize(..shapes.len())]);
        let mut party = || (0..[1, 1, 1, 2][dice.usize(..4)]).map(|_| (dice.f64() * 400.0).round() / 8.0).collect();
        let entries = parties(&(0..16).map(|_| party()).collect::<Vec<_>>());
        let oracle = Oracle::new(&pool, &entries, NOW);
        for proposal in play(&pool, &entries) {
            let group = places(&proposal);
            let gap = |split: &Vec<usize>| {
                spread((0..pool.teams.len()).map(|team| mean(&oracle.team_skills(&group, split, team))))
            };
            let least = oracle.splits(&group).iter().map(gap).fold(f64::INFINITY, f64::min);
            let teams = team_skills(&oracle, &proposal);
            assert!(teams.iter().zip(&pool.teams).all(|(team, shape)| team.len() == shape.seats.max), "seed {seed}");
            assert!((spread(teams.iter().map(|team| mean(team))) - least).abs() < 1e-9, "seed {seed}");
            splits += 1;
        }
    }
    assert!(splits > 400);
}

#[test]
fn snake_deals_one_two_two_one() {
    let pool = PoolSettings { team_formation: TeamFormation::Snake, ..pool_of_teams(&[2, 2]) };
    let entries = solos(&[20.0, 40.0, 10.0, 30.0]);
    let teams = team_skills(&Oracle::new(&pool, &entries, NOW), &play(&pool, &entries)[0]);
    assert_eq!(teams, [[40.0, 10.0], [30.0, 20.0]]);
}

#[test]
fn both_formations_give_equal_teams_at_every_size() {
    for team_formation in [TeamFormation::Snake, TeamFormation::Optimal] {
        for (count, size) in (2..=5).flat_map(|count| (1..=40).map(move |size| (count, size))) {
            let pool = PoolSettings { team_formation, ..pool_of_teams(&vec![size; count]) };
            let entries = solos(&(0..count * size).map(|rank| (rank * rank) as f64).collect::<Vec<_>>());
            let sizes: Vec<_> = play(&pool, &entries)[0].lineup.teams.iter().map(|team| team.seats.len()).collect();
            assert_eq!(sizes, vec![size; count], "{team_formation:?}");
        }
    }
}

#[test]
fn parties_that_cannot_be_packed_do_not_block_those_that_can() {
    for strategy in STRATEGIES {
        let pool = PoolSettings { strategy, ..pool_of_teams(&[4, 4]) };
        let sized = |sizes: &[usize]| parties(&sizes.iter().map(|size| vec![20.0; *size]).collect::<Vec<_>>());
        assert_eq!(play(&pool, &sized(&[3, 3, 2])), [], "{strategy:?}");

        let entries = sized(&[3, 3, 2, 1, 2]);
        let mut sizes: Vec<_> = places(&play(&pool, &entries)[0]).iter().map(|place| entries[*place].seats()).collect();
        sizes.sort_unstable();
        assert_eq!(sizes, [1, 2, 2, 3], "{strategy:?}");
    }
}
