//! What players pay under two prices, beside the best widening that a search finds for that very day.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::normal::normal;
use crate::report::target;

const WORLD: &str = include_str!("../../examples/populations/world.json");
/// The mean latency of that population's players to their best regions.
const BEST_LATENCY_MS: f64 = 30.0;
const TICKETS: f64 = 10_000.0;
const WIDENINGS: usize = 60;
const STEPS: [f64; 12] = [3.0, 6.0, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0, 90.0, 120.0, 180.0, 300.0];
/// What one who never plays pays.
const MAX_AGE_SECONDS: f64 = 900.0;

struct Day {
    name: &'static str,
    team: Value,
    rate: f64,
}

/// The logarithms of the first skill window, its growth per second, and the same two for latency.
#[derive(Clone, Copy)]
struct Widening {
    logs: [f64; 4],
    is_by_oldest: bool,
}

/// Means, over the tickets.
struct Outcome {
    cost: f64,
    wait: f64,
    gap: f64,
    detour_ms: f64,
}

pub fn quality() {
    let (duel, fives) = (json!({"count": 2, "size": 1}), json!({"count": 2, "size": 5}));
    let roles = json!({"count": 2, "roles": {"tank": 1, "damage": 2, "support": 2}});
    let days = [
        ("1v1", &duel, 0.1),
        ("1v1", &duel, 3.0),
        ("5v5", &fives, 0.5),
        ("5v5", &fives, 5.0),
        ("role queue", &roles, 1.0),
    ];
    let days = days.map(|(name, team, rate)| Day { name, team: team.clone(), rate });
    let prices = json!({"affinities": [{"attribute": "skill", "margin": 100, "worthSeconds": 30},
                                       {"attribute": "$latencyMs", "margin": 30, "worthSeconds": 30}]});
    let outcomes: Vec<_> = days.par_iter().map(|day| [day.play(&prices), day.best_widening()]).collect();
    for (day, [priced, tuned]) in days.iter().zip(outcomes) {
        for (how, Outcome { cost, wait, gap, detour_ms }) in [("priced", &priced), ("tuned", &tuned)] {
            let Day { name, rate, .. } = day;
            println!(
                "  {name}, {rate} per second, {how}: cost {cost:.1} s, wait {wait:.1} s, gap {gap:.0}, {detour_ms:.1} ms more"
            );
        }
        target("the priced cost over the tuned", priced.cost / tuned.cost, ..=0.9);
    }
}

impl Day {
    /// A random walk downhill, whose strides shorten.
    fn best_widening(&self) -> Outcome {
        let mut dice = Rng::with_seed(1);
        let mut best = Widening { logs: [150.0, 3.0, 70.0, 0.5].map(f64::ln), is_by_oldest: true };
        let mut least = self.play(&best.settings());
        for turn in 1..WIDENINGS {
            let stride = 0.7 - 0.55 * turn as f64 / WIDENINGS as f64;
            let logs = best.logs.map(|log| log + stride * normal(&mut dice));
            let tried = Widening { logs, is_by_oldest: best.is_by_oldest ^ (dice.f64() < 0.25) };
            let outcome = self.play(&tried.settings());
            if outcome.cost < least.cost {
                (best, least) = (tried, outcome);
            }
        }
        least
    }

    fn play(&self, settings: &Value) -> Outcome {
        let mut population: Value = serde_json::from_str(WORLD).unwrap();
        for key in ["patienceSeconds"]
            .into_iter()
            .chain(["roles", "rolePicks", "partySizes"].into_iter().filter(|_| self.team.get("roles").is_none()))
        {
            population.as_object_mut().unwrap().remove(key);
        }
        (population["rate"], population["tickets"]) = (json!(self.rate), json!(TICKETS as u32));
        population["dayHours"] = json!(TICKETS / self.rate / 3600.0);
        let mut pool = settings.clone();
        (pool["teams"], pool["maxAgeSeconds"]) = (json!([self.team]), json!(MAX_AGE_SECONDS));

        let mut simulate = Command::new(env!("CARGO_BIN_EXE_matchwright"));
        simulate.args(["simulate", "--json", "--by", "region"]);
        for (flag, contents) in [("--population", population), ("--config", json!({"defaultPool": pool}))] {
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{} {}{flag}.json", self.name, self.rate));
            std::fs::write(&file, contents.to_string()).unwrap();
            simulate.arg(flag).arg(file);
        }
        let output = simulate.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let figure = |name: &str| report[0]["all"][name].as_f64().unwrap_or_default();
        let (players, matched) = (figure("meanMatchPlayers"), figure("matched") / TICKETS);
        let gap = figure("meanSkillSpread") * (2.0 * players / (players - 1.0)).sqrt();
        let (wait, detour_ms) = (figure("meanWaitSeconds"), figure("meanLatencyMs") - BEST_LATENCY_MS);
        Outcome {
            cost: matched * (wait + 0.3 * gap + detour_ms) + (1.0 - matched) * MAX_AGE_SECONDS,
            wait,
            gap,
            detour_ms,
        }
    }
}

impl Widening {
    /// Its last step lets everyone play.
    fn settings(self) -> Value {
        let [window, window_growth, latency, latency_growth] = self.logs.map(f64::exp);
        let steps = |key: &str, first: f64, growth: f64| {
            let values = STEPS.map(|after| (after, first + growth * after)).into_iter().chain([(420.0, 1e6)]);
            values.map(|(after, value)| json!({"afterSeconds": after, key: value})).collect::<Vec<_>>()
        };
        let latency = BEST_LATENCY_MS + 10.0 + latency;
        json!({
            "affinities": [{"attribute": "skill", "margin": 2000, "weight": 20}, {"attribute": "$latencyMs", "margin": 450, "weight": 20}],
            "requirements": [{"attribute": "skill", "within": window, "relax": steps("within", window, window_growth)}],
            "maxLatencyMs": latency, "relax": steps("maxLatencyMs", latency, latency_growth),
            "relaxBy": if self.is_by_oldest { "oldest" } else { "own" }})
    }
}
