//! Made-up populations, and how simulated players answer ready checks.

use serde_json::{Value as Json, json};

use super::simulating::{matches, pool, stated, submit};
use crate::model::Invalid;
use crate::offline::simulation::{Demography, Estimates, Population, Sweep, Tally, play};
use crate::settings::settings_from_wire;
use crate::wire::Document;

fn roles() -> Json {
    json!({"teams": [{"count": 2, "roles": {"tank": 1, "damage": 2, "support": 2}}]})
}

fn demography(file: &Json, settings: &Json) -> Result<Demography, Invalid> {
    let file = Document::parse(&file.to_string(), 1).unwrap().unwrap().read().unwrap();
    Demography::new(file, &settings_from_wire(&stated(settings)).unwrap())
}

/// Of 2,000 tickets, at one a second.
fn report(file: &Json, settings: &Json) -> Json {
    let population = Population {
        seed: 1,
        tickets: 2_000,
        tickets_per_second: 1.0,
        skill_mean: 20.0,
        skill_deviation: 6.0,
        strict_share: 0.0,
        party_share: 0.5,
        regulars: None,
        demography: demography(file, settings).unwrap(),
    };
    let (pool, mut tally) = (pool("game", settings, ""), Tally::default());
    let script = population.script("game", &pool.in_force.settings);
    let mut observer = |now, happening: crate::offline::Happening| {
        tally.note(now, &happening);
        Ok(())
    };
    play(vec![pool], std::time::Duration::from_mins(5), &script, Estimates::Skipped, &mut observer).unwrap();
    json!(tally.report(""))
}

fn group<'a>(report: &'a Json, by: &str, label: &str) -> &'a Json {
    let split = report["splits"].as_array().unwrap().iter().find(|split| split["by"] == by).unwrap();
    split["groups"].as_array().unwrap().iter().find(|group| group["label"] == label).unwrap()
}

#[test]
fn no_made_up_party_is_refused_for_its_roles() {
    for file in [json!({}), json!({"roles": {"tank": 1}, "partySizes": [0, 0, 1, 0, 1]})] {
        assert_eq!(report(&file, &roles())["refused"], 0);
    }
}

#[test]
fn a_split_shows_who_is_left_out() {
    let file = json!({
        "attributes": {"mode": {"shares": {"common": 99, "rare": 1}}},
        "regions": {"near": {"share": 3, "latencyMs": {"eu": 20, "us": 90}}, "far": {"share": 1, "latencyMs": {"eu": 70, "us": 60}}},
        "partySizes": [3, 1], "patienceSeconds": 30});
    let report = report(&file, &json!({"matchSize": 4, "requirements": [{"attribute": "mode", "shared": true}]}));
    let figure = |by, label, name: &str| group(&report, by, label)[name].as_f64().unwrap();
    assert!(figure("mode", "rare", "left") > 0.8 * figure("mode", "rare", "tickets"));
    assert!(figure("mode", "common", "matched") > 0.99 * figure("mode", "common", "tickets"));
    assert!(
        (440.0..560.0).contains(&figure("region", "us", "tickets"))
            && (440.0..560.0).contains(&figure("partySize", "2", "tickets"))
    );
    assert!(figure("region", "eu", "meanLatencyMs") < 25.0 && figure("region", "us", "meanLatencyMs") > 65.0);
    assert_eq!((&report["refused"], &report["all"]["meanMatchPlayers"]), (&json!(0), &json!(4.0)));
}

#[test]
fn a_region_is_busiest_at_its_peak_hour() {
    let home = |hour: u32, name: &str| json!({"share": 1, "peakHour": hour, "peakRatio": 4, "latencyMs": {name: 20}});
    let report = report(&json!({"regions": {"awake": home(0, "eu"), "asleep": home(12, "asia")}}), &json!({}));
    assert!((1_540..1_660).contains(&group(&report, "region", "eu")["tickets"].as_u64().unwrap()));
}

#[test]
fn a_population_that_makes_no_sense_is_refused_by_name() {
    for (file, path) in [
        (json!({"roles": {"healer": 1}}), "roles"),
        (json!({"partySizes": [1, 0, 0, 0, 0, 1]}), "partySizes"),
        (json!({"partySizes": [0]}), "partySizes"),
        (json!({"rolePicks": [-1]}), "rolePicks"),
        (json!({"patienceSeconds": 0}), "patienceSeconds"),
        (json!({"attributes": {"mode": {"mean": 1, "shares": {"a": 1}}}}), "attributes"),
        (json!({"regions": {"eu": {"share": 1}}}), "regions"),
    ] {
        assert!(demography(&file, &roles()).unwrap_err().path.starts_with(path), "{file}");
    }
}

#[test]
fn a_sweep_sets_one_setting_or_says_why_not() {
    let settings = stated(&json!({"affinities": [{"attribute": "skill", "margin": 100, "worthSeconds": 30}]}));
    let last = |text: &str| {
        let sweep: Sweep = text.parse().unwrap();
        sweep.apply(&sweep.values[1], &settings)
    };
    assert_eq!(last("affinities[0].worthSeconds=10,90").unwrap().affinities[0].worth_seconds, Some(90.0));
    assert_eq!(last("relaxBy=own,oldest").unwrap().relax_by, "oldest");
    for wrong in ["affinities[1].margin=1,2", "maxHoldSecond=1,2", "maxHoldSeconds=1,-2", "teams[0].size=1,2"] {
        assert!(last(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn players_accept_at_once_unless_the_events_have_them_decline() {
    let play = |more: &[Json]| {
        let events = [("a", 0.0), ("b", 10.0), ("c", 50.0)].map(|(id, at)| submit(at, id, json!({})));
        let formed = matches(pool("game", &json!({"acceptSeconds": 15}), ""), &[&events, more].concat());
        formed.into_iter().map(|(at, ids)| format!("{} at {at}", ids.concat())).collect::<Vec<_>>()
    };
    assert_eq!(play(&[]), ["ab at 10"]);
    assert_eq!(play(&[json!({"at": 2, "accept": "a"}), json!({"at": 99, "accept": "b"})]), ["ab at 10"]);
    for at in [2, 12, 40] {
        assert_eq!(play(&[json!({"at": at, "decline": "a"})]), ["bc at 50"], "declined at {at}");
    }
}
