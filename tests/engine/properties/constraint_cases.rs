//! Constraints and short matches in the games that call for them.

use std::time::Duration;

use crate::engine::testing::*;
use crate::engine::{Lack, Proposal, Prospect};
use crate::model::{
    Affinity, Backfill, Bound, Entry, Form, LATENCY, MatchConstraint, Measure, MeasureKind, Over, PoolSettings,
    Requirement, Rule, Scalar, Seats, ShortMatchTeams, Value,
};

fn with_at_most(pool: PoolSettings, measure: Measure, most: f64) -> PoolSettings {
    with_bounds(pool, measure, [None, Some(most)])
}

fn with_bounds(mut pool: PoolSettings, measure: Measure, bounds: [Option<f64>; 2]) -> PoolSettings {
    let [min, max] = bounds.map(|bound| bound.map(Bound::number));
    let rule = Rule::Within { measure: pool.constraints.place_of(measure), min, max };
    pool.constraints.list.push(MatchConstraint { path: "".into(), name: "".into(), rule, follows_the_oldest: false });
    pool
}

fn one_console_a_team(sizes: &[usize]) -> PoolSettings {
    let filter = Some(Requirement::new("platform", Form::OneOf(vec![Scalar::Text("console".into())])));
    with_at_most(pool_of_teams(sizes), Measure { filter, over: Over::EachTeam, ..Measure::default() }, 1.0)
}

fn on_platforms(consoles: usize, others: usize) -> Vec<Entry> {
    let mut entries = solos(&(0..consoles + others).map(|place| (place % 7) as f64).collect::<Vec<_>>());
    for entry in &mut entries[..consoles] {
        entry.ticket.players[0].attributes.0.push(("platform".into(), Value::from("console")));
    }
    entries
}

fn team_sizes(proposal: &Proposal) -> Vec<usize> {
    let mut sizes: Vec<_> = proposal.lineup.teams.iter().map(|team| team.seats.len()).collect();
    sizes.sort_unstable();
    sizes
}

#[test]
fn twelve_consoles_at_the_head_of_seventy_leave_nobody_out() {
    for strategy in STRATEGIES {
        let proposals = play(&PoolSettings { strategy, ..one_console_a_team(&[5, 5]) }, &on_platforms(12, 58));
        assert_eq!(proposals.len(), 7, "{strategy:?}");
        for team in proposals.iter().flat_map(|proposal| &proposal.lineup.teams) {
            assert!(team.seats.iter().filter(|seat| seat.ticket < 12).count() <= 1, "{strategy:?}");
        }
    }
}

#[test]
fn a_match_is_found_behind_thousands_whom_a_constraint_keeps_out() {
    let proposals = play(&one_console_a_team(&[5, 5]), &on_platforms(5_000, 8));
    let oldest_two_and_the_rest: Vec<_> = (0..2).chain(5_000..5_008).collect();
    assert_eq!(proposals.iter().map(places).collect::<Vec<_>>(), [oldest_two_and_the_rest]);
}

#[test]
fn a_team_that_nobody_qualifies_for_is_settled_by_counting() {
    let skill = Measure { kind: MeasureKind::Mean, attribute: "skill".into(), ..Measure::default() };
    let monster = Measure { over: Over::EachPlayer, teams: vec![1], ..skill };
    let pool = with_bounds(pool_of_teams(&[5, 1]), monster, [Some(5_000.0), None]);
    let mut skills: Vec<_> = (0..3_000).map(f64::from).collect();
    let round = engine_with(&pool, &solos(&skills)).round(NOW, usize::MAX);
    assert_eq!((round.proposals.len(), round.undecided), (0, 0));
    assert!(round.steps < 20 * skills.len(), "{}", round.steps);
    skills.push(5_000.0);
    assert_eq!(play(&pool, &solos(&skills)).iter().map(places).collect::<Vec<_>>(), [[0, 1, 2, 3, 4, 3_000]]);
}

#[test]
fn parties_that_overshoot_every_teams_minimum_are_proven_too_few() {
    let mut pool =
        PoolSettings { seats: Seats { min: 80, max: 150 }, fill_wait: Duration::ZERO, ..pool_of_teams(&[15; 10]) };
    for team in &mut pool.teams {
        team.seats.min = 8;
    }
    let pool = with_bounds(pool, Measure { over: Over::EachTeam, ..Measure::default() }, [Some(12.0), None]);
    let fives = |count: usize| parties(&(0..count).map(|skill| vec![skill as f64; 5]).collect::<Vec<_>>());
    assert!(matches!(engine_with(&pool, &fives(29)).explain(0, NOW).prospect, Prospect::Impossible(_)));
    assert_eq!(play(&pool, &fives(30)).len(), 1);
}

#[test]
fn a_five_faces_a_five() {
    let measure =
        Measure { kind: MeasureKind::Max, attribute: "$partySize".into(), over: Over::TeamGap, ..Measure::default() };
    let pool = with_at_most(pool_of_teams(&[5, 5]), measure, 0.0);
    let mut skills = vec![vec![1.0; 5]];
    skills.extend(vec![vec![1.0]; 7]);
    assert!(play(&pool, &parties(&skills)).is_empty());
    skills.push(vec![9.0; 5]);
    assert_eq!(play(&pool, &parties(&skills)).iter().map(places).collect::<Vec<_>>(), [[0, 8]]);
}

#[test]
fn an_explanation_gives_the_constraint_its_bound_and_the_value() {
    let spread = Measure { kind: MeasureKind::Spread, attribute: "skill".into(), ..Measure::default() };
    let pool = with_at_most(
        with_at_most(pool_of(3), spread.clone(), 500.0),
        Measure { kind: MeasureKind::Sum, ..spread },
        100.0,
    );
    let explanation = engine_with(&pool, &solos(&[30.0, 40.0, 50.0])).explain(0, NOW);
    assert_eq!(explanation.prospect, Prospect::Impossible(Lack::Constraint(1)));
    let (constraint, breach) = explanation.breach.unwrap();
    assert_eq!((constraint, breach.is_min, breach.limit, breach.value), (1, false, 100.0, 120.0));
}

#[test]
fn a_backfill_takes_a_running_game_no_further_past_a_bound() {
    let mut entries = on_platforms(6, 1);
    let roster: Vec<_> = entries.drain(..2).flat_map(|entry| entry.ticket.players).collect();
    let backfill = Backfill { teams: vec![0, 0], open_seats: 4, ..Backfill::default() };
    entries.insert(0, Entry { backfill: Some(Box::new(backfill)), ..entry(0, roster) });
    let proposal = play(&one_console_a_team(&[3, 3]), &entries).remove(0);
    assert_eq!((proposal.backfill, places(&proposal)), (Some(0), vec![1, 5]));
    assert!(proposal.lineup.teams[1].seats.iter().any(|seat| seat.ticket == 1));
}

#[test]
fn filled_teams_are_as_few_and_as_full_as_can_be() {
    let mut pool = PoolSettings { seats: Seats { min: 10, max: 40 }, ..pool_of_teams(&[4; 10]) };
    for team in &mut pool.teams {
        team.seats.min = 0;
    }
    let mut skills = vec![vec![5.0; 3]; 2];
    skills.extend((0..8).map(|skill| vec![skill.into()]));
    assert_eq!(team_sizes(&play(&pool, &parties(&skills))[0]), [1, 1, 1, 1, 1, 1, 1, 1, 3, 3]);
    pool.short_match_teams = ShortMatchTeams::Filled;
    assert_eq!(team_sizes(&play(&pool, &parties(&skills))[0]), [0, 0, 0, 0, 0, 0, 2, 4, 4, 4]);
}

#[test]
fn the_smallest_match_falls_step_by_step() {
    let least_seats = [(0, 4), (30, 3), (40, 2)].map(|(seconds, least)| (Duration::from_secs(seconds), least)).into();
    let pool = PoolSettings { seats: Seats { min: 2, max: 4 }, least_seats, ..pool_of(4) };
    for strategy in STRATEGIES {
        for (players, seconds) in [(4, 0), (3, 30), (2, 40)] {
            let mut engine = engine_with(&PoolSettings { strategy, ..pool.clone() }, &solos(&vec![0.0; players]));
            let matches = play_until(&mut engine, NOW + Duration::from_secs(100));
            assert_eq!(
                matches.iter().map(|(at, _)| at.since(NOW).as_secs()).collect::<Vec<_>>(),
                [seconds],
                "{strategy:?}"
            );
        }
    }
}

#[test]
fn affinities_for_a_text_and_for_latency_prefer_and_forbid_nothing() {
    let mut entries = solos(&[0.0; 302]);
    for (place, entry) in entries.iter_mut().enumerate() {
        let player = &mut entry.ticket.players[0];
        let language = if place == 0 || place == 301 { "fi" } else { "en" };
        player.attributes.0.push(("language".into(), Value::from(language)));
        player.latencies = vec![("eu".into(), if place == 0 || place == 200 { 20.0 } else { 90.0 })];
    }
    for (attribute, margin, partner) in [("language", 0.0, 301), (LATENCY, 100.0, 200)] {
        let affinities = vec![Affinity { attribute: attribute.into(), ..near_in_skill(margin) }];
        let pool = PoolSettings { affinities, ..pool_of(2) };
        let proposals = play(&pool, &entries);
        assert_eq!((places(&proposals[0]), proposals.len()), (vec![0, partner], 151));
        assert_eq!(play(&pool, &entries[..2]).len(), 1);
    }
}
