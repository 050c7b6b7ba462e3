//! Cases as data: a pool, timed events, and what must come of them under every strategy, with and without rules.
//!
//! A player without an id has their ticket's. An expected match lists only the details that its case is about.

use serde_json::{Value as Json, json};

use super::simulating::{merged, pool, simulate};
use crate::model::{Choice, Strategy};
use crate::offline::Answers;

macro_rules! case_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let cases: Vec<Json> = serde_json::from_str(include_str!(concat!(stringify!($name), ".json"))).unwrap();
            assert!(!cases.is_empty());
            for case in &cases {
                check(case);
            }
        }
    )*};
}

case_files!(backfills, block_lists, parties, ready_checks, regions, roles, several_queues, sizes, team_gaps, widening);

fn check(case: &Json) {
    let mut events = case["events"].as_array().unwrap().clone();
    for ticket in events.iter_mut().filter_map(|event| event.get_mut("submit")) {
        let id = json!({"id": ticket["id"]});
        let players = ticket["players"].as_array().cloned().unwrap_or_else(|| vec![json!({})]);
        ticket["players"] = players.iter().map(|player| merged(&id, player)).collect();
    }
    let settings = merged(&json!({"game": case["pool"]}), case.get("otherPools").unwrap_or(&json!({})));
    for (strategy, _) in Strategy::NAMES {
        for hooks in ["", "requirements"] {
            // A match then forms at the moment that it can.
            let prompt = json!({"strategy": strategy, "gatherSeconds": 0, "lookAheadWaitSeconds": 0});
            let pools =
                settings.as_object().unwrap().iter().map(|(name, own)| pool(name, &merged(&prompt, own), hooks));
            let lines: Vec<_> =
                simulate(pools.collect(), &events, Answers::Scripted).into_iter().map(described).collect();
            let expected = case["expected"].as_array().unwrap();
            let agrees = |(line, wanted): (&Json, &Json)| {
                wanted
                    .as_object()
                    .unwrap()
                    .iter()
                    .all(|(key, value)| crate::wire::whole_numbers(line[key].clone()) == *value)
            };
            let is_right = lines.len() == expected.len() && lines.iter().zip(expected).all(agrees);
            assert!(is_right, "{}, under {strategy} with the hooks {hooks:?}: {}", case["name"], json!(lines));
        }
    }
}

/// A line, with a match in the terms that cases use.
fn described(line: Json) -> Json {
    let Some(formed) = line.get("match") else { return line };
    let list = |value: &Json| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
    let (mut teams, mut sizes, mut sides, mut roles) = (Vec::new(), Vec::new(), json!({}), json!({}));
    for team in list(&formed["teams"]) {
        let seats = list(&team["players"]);
        teams.push(sorted(seats.iter().map(|seat| text(&seat["ticketId"])).collect::<std::collections::BTreeSet<_>>()));
        sizes.push(seats.len());
        for seat in seats {
            sides[text(&seat["id"])] = team["name"].clone();
            roles[text(&seat["id"])] = text(&seat["role"]).into();
        }
    }
    let (tickets, teams, sizes) = (sorted(list(&formed["ticketIds"]).iter().map(text)), sorted(teams), sorted(sizes));
    merged(
        formed,
        &json!({"at": line["at"], "tickets": tickets, "teams": teams, "sizes": sizes, "sides": sides, "roles": roles}),
    )
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}
