//! Seeded tickets in the shapes that the benchmarks measure. A ticket depends on its number alone.

#[path = "normal.rs"]
mod normal;

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use matchwright::model::{
    Affinity, Attributes, Entry, Form, Player, PoolSettings, Relaxation, Requirement, Scalar, Ticket, Time, Value,
};
use matchwright::settings::settings_from_wire;
use matchwright::wire::Document;

use self::normal::normal;

pub const NOW: Time = Time(1_000_000_000);

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// Closeness in skill, and nothing else.
    Skill,
    /// Maps, languages, a skill window, a ping cap, two affinities, and priority for one in twenty.
    Ranked,
    /// The same, with platforms, and crossplay off for one in five.
    Crossplay,
    /// Four ranges that each pass a fifth, so that hardly any pair is compatible.
    Picky,
    /// Parties, roles, regions and a skill window that widens.
    Live,
    Identical,
    /// Each wants a skill that nobody has.
    Unmatchable,
    /// Nobody is compatible, and no index can tell: each refuses the one value that all have.
    Opaque,
    /// A text shared with about three others.
    Guilds,
    /// Each has and requires an attribute name of its own.
    OwnNames,
}

/// Settings from the JSON that config.json would hold.
pub fn pool(json: &str) -> Arc<PoolSettings> {
    Arc::new(settings_from_wire(&Document::parse(json, 1).unwrap().unwrap().read().unwrap()).unwrap())
}

impl Shape {
    pub fn entry(self, number: usize) -> Entry {
        let mut dice = Rng::with_seed((number as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let ticket = Ticket { id: format!("t{number}").into(), ..self.ticket(number, &mut dice) };
        Entry { ticket, submitted_at: NOW, arrival: number as u64, ..Entry::default() }
    }

    fn ticket(self, number: usize, dice: &mut Rng) -> Ticket {
        let skill = (1500.0 + 300.0 * normal(dice)).round();
        let mut ticket = Ticket { affinities: vec![near("skill", 500.0, 1.0)], ..Ticket::default() };
        let mut add = |name: &str, value: Value, form: Option<Form>| {
            ticket.attributes.0.push((name.into(), value));
            ticket.requirements.extend(form.map(|form| Requirement::new(name, form)));
        };
        match self {
            Shape::Ranked | Shape::Crossplay => return ranked(skill, matches!(self, Shape::Crossplay), dice),
            Shape::Live => return live(number, skill, dice),
            Shape::Identical => add("skill", 1500.0.into(), Some(Form::Within(100.0))),
            Shape::Unmatchable => {
                add("skill", skill.into(), Some(Form::Range { min: skill + 0.25, max: skill + 5000.0 }))
            }
            _ => add("skill", skill.into(), None),
        }
        match self {
            Shape::Picky => ["a", "b", "c", "d"].into_iter().for_each(|name| {
                let min = f64::from(dice.u32(..800));
                add(name, f64::from(dice.u32(..1000)).into(), Some(Form::Range { min, max: min + 200.0 }));
            }),
            Shape::Opaque => add("mode", "duel".into(), Some(Form::NoneOf(vec![Scalar::Text("duel".into())]))),
            Shape::Guilds => {
                add("guild", format!("g{}", dice.usize(..=number / 2)).as_str().into(), Some(Form::Shared))
            }
            Shape::OwnNames => add(&format!("name{number}"), 1.0.into(), Some(Form::Within(1.0))),
            _ => {}
        }
        ticket
    }
}

fn ranked(skill: f64, crossplay: bool, dice: &mut Rng) -> Ticket {
    let ping = (3.6 + 0.5 * normal(dice)).exp().min(250.0).round();
    let window = [100.0, 150.0, 250.0, 400.0][dice.usize(..4)];
    let count = [2, 3, 4, 5, 7][dice.usize(..5)];
    let maps: Vec<_> = dice.choose_multiple(0..7_u8, count).into_iter().map(|map| Scalar::Number(map.into())).collect();
    let mut language = || {
        let percentile = dice.u8(..100);
        Scalar::Number([50, 65, 77, 87, 95].partition_point(|share| *share <= percentile) as f64)
    };
    let languages = vec![language(), language()];
    let mut attributes = vec![
        ("maps".into(), Value::List(maps.clone())),
        ("languages".into(), Value::List(languages.clone())),
        ("skill".into(), skill.into()),
        ("ping".into(), ping.into()),
    ];
    let ping_cap = ping.max([80.0, 120.0, 250.0][dice.usize(..3)]);
    let priority = f64::from(dice.f64() < 0.05);
    if crossplay {
        attributes.push(("platform".into(), ["pc", "pc", "xbox", "playstation"][dice.usize(..4)].into()));
        attributes.push(("crossplay".into(), if dice.f64() < 0.2 { "off" } else { "on" }.into()));
    }
    Ticket {
        attributes: Attributes(attributes),
        requirements: vec![
            Requirement::new("maps", Form::OneOf(maps)),
            Requirement::new("languages", Form::OneOf(languages)),
            Requirement::new("skill", Form::Within(window)),
            Requirement::new("ping", Form::Range { min: 0.0, max: ping_cap }),
        ],
        affinities: vec![near("skill", window, 1.0), near("ping", 100.0, 0.3)],
        priority,
        ..Ticket::default()
    }
}

fn live(number: usize, skill: f64, dice: &mut Rng) -> Ticket {
    const ROLES: [&str; 5] = ["tank", "healer", "damage", "damage", "damage"];
    let (home, first_role) = (dice.usize(..4), dice.usize(..5));
    let size = [1, 1, 1, 1, 1, 1, 1, 2, 2, 3][dice.usize(..10)];
    let player = |seat: usize| {
        let regions = ["eu", "us-east", "us-west", "asia"].into_iter().enumerate();
        let latency = |(region, name): (usize, &str)| {
            (name.into(), 15.0 + 45.0 * region.abs_diff(home) as f64 + 30.0 * dice.f64())
        };
        let latencies = regions.map(latency).collect();
        let second_role = dice.bool().then(|| ROLES[dice.usize(..5)]);
        Player {
            id: format!("p{number}.{seat}").into(),
            attributes: Attributes(vec![("skill".into(), (skill + 50.0 * normal(dice)).round().into())]),
            roles: std::iter::once(ROLES[(first_role + seat) % 5]).chain(second_role).map(Into::into).collect(),
            latencies,
            ..Player::default()
        }
    };
    let relax = vec![Relaxation { after: Duration::from_secs(30), form: Form::Within(400.0) }];
    Ticket {
        players: (0..size).map(player).collect(),
        requirements: vec![Requirement { relax, ..Requirement::new("skill", Form::Within(150.0)) }],
        affinities: vec![near("skill", 300.0, 1.0)],
        ..Ticket::default()
    }
}

fn near(attribute: &str, margin: f64, weight: f64) -> Affinity {
    Affinity { weight, ..Affinity::new(attribute, margin) }
}
