//! Random pools and tickets. Each seed leans on other features, so that the index takes many shapes.

use std::time::Duration;

use crate::model::{
    Affinity, Attributes, Entry, Form, Player, PoolSettings, RelaxBy, Relaxation, Requirement, Scalar, Text, Ticket,
    Time, Value, Widening,
};
use fastrand::Rng;

const NUMBERS: [&str; 4] = ["skill", "ping", "level", "style"];
const LISTS: [&str; 2] = ["maps", "mode"];

pub struct Generator {
    pub dice: Rng,
    pub pool: PoolSettings,
    /// Numbers are drawn from this many values. Few make for ties.
    levels: u32,
    /// Where numbers start. A large one leaves a 32-bit float unable to tell them apart.
    origin: f64,
    words: u32,
    /// What most tickets ask for, as the tickets of one game would.
    requirements: Vec<Requirement>,
    affinities: Vec<Affinity>,
    has_affinities: bool,
    chances: Chances,
    arrivals: u64,
}

struct Chances {
    odd_wishes: f64,
    missing: f64,
    priority: f64,
    age_priority: f64,
    party: f64,
    strict: f64,
    regions: f64,
    avoid: f64,
    relax: f64,
}

impl Generator {
    /// One of `sizes` is taken.
    pub fn new(seed: u64, sizes: &[PoolSettings]) -> Self {
        let mut dice = Rng::with_seed(seed);
        let mut chance = || [0.0, 0.0, 0.1, 0.6][dice.usize(..4)];
        let chances = Chances {
            odd_wishes: chance(),
            missing: chance() / 3.0,
            priority: chance(),
            age_priority: chance(),
            party: chance(),
            strict: chance() / 2.0,
            regions: chance(),
            avoid: chance(),
            relax: chance(),
        };
        let mut this = Self {
            pool: sizes[dice.usize(..sizes.len())].clone(),
            levels: [3, 40, 100_000][dice.usize(..3)],
            origin: [0.0, -20.0, 0.1, 1e12][dice.usize(..4)],
            words: [2, 6, 60][dice.usize(..3)],
            requirements: Vec::new(),
            affinities: Vec::new(),
            has_affinities: true,
            arrivals: 0,
            chances,
            dice,
        };
        this.requirements = this.some(3, |this| this.requirement(0));
        this.affinities = this.some(3, Self::affinity);
        this.pool.requirements = this.some(1, |this| this.requirement(0));
        this.pool.affinities = this.some(1, Self::affinity);
        this.pool.relax_by = if this.dice.bool() { RelaxBy::Own } else { RelaxBy::Oldest };
        this.pool.strict_disparity = f64::from(this.levels) / 3.0;
        this.pool.strict_patience = this.dice.bool().then_some(Duration::from_secs(12));
        this.pool.max_latency_ms = Widening(vec![(Duration::ZERO, 60.0), (Duration::from_secs(7), 90.0)]);
        this
    }

    pub fn drop_affinities(&mut self) {
        self.pool.affinities.clear();
        self.has_affinities = false;
    }

    /// Tickets that came in the ten seconds before `now`.
    pub fn entries(&mut self, count: usize, now: Time) -> Vec<Entry> {
        let mut times: Vec<_> = (0..count).map(|_| Time(now.0 - self.dice.u64(..10) * 1_000_000)).collect();
        times.sort();
        let entry = |submitted_at| {
            self.arrivals += 1;
            Entry { ticket: self.ticket(), submitted_at, arrival: self.arrivals, ..Entry::default() }
        };
        times.into_iter().map(entry).collect()
    }

    fn ticket(&mut self) -> Ticket {
        let largest = self.pool.teams.iter().map(|team| team.seats.max).max().unwrap_or(self.pool.seats.max);
        let players = if self.happens(self.chances.party) { self.dice.usize(1..=largest) } else { 1 };
        let odd = self.happens(self.chances.odd_wishes);
        Ticket {
            id: format!("t{}", self.arrivals).into(),
            players: (0..players).map(|seat| self.player(seat)).collect(),
            requirements: if odd { self.some(3, |this| this.requirement(0)) } else { self.requirements.clone() },
            affinities: match (self.has_affinities, odd) {
                (false, _) => Vec::new(),
                (true, true) => self.some(5, Self::affinity),
                (true, false) => self.affinities.clone(),
            },
            priority: if self.happens(self.chances.priority) { f64::from(self.dice.i8(-2..3)) / 4.0 } else { 0.0 },
            age_priority: if self.happens(self.chances.age_priority) { self.dice.f64() } else { 0.0 },
            ..Ticket::default()
        }
    }

    fn player(&mut self, seat: usize) -> Player {
        let mut attributes: Vec<(Text, _)> = NUMBERS.map(|name| (name.into(), Value::from(self.number()))).into();
        attributes.extend(LISTS.map(|name| (name.into(), Value::List(self.list()))));
        attributes.retain(|_| !self.happens(self.chances.missing));
        let mut latencies: Vec<_> = ["eu", "us", "asia"].map(|region| (region.into(), self.dice.f64() * 120.0)).into();
        latencies.retain(|_| self.happens(self.chances.regions));
        let avoided = self.happens(self.chances.avoid).then(|| self.arrivals.saturating_sub(self.dice.u64(1..6)));
        Player {
            id: format!("p{}.{seat}", self.arrivals).into(),
            attributes: Attributes(attributes),
            latencies,
            avoid: avoided.map(|ticket| format!("p{ticket}.0").into()).into_iter().collect(),
            strict: Some(self.happens(self.chances.strict)),
            ..Player::default()
        }
    }

    fn requirement(&mut self, depth: usize) -> Requirement {
        let kind = self.dice.usize(..if depth < 2 { 6 } else { 5 });
        let attribute = if kind < 3 { LISTS[self.dice.usize(..2)] } else { NUMBERS[self.dice.usize(..4)] };
        let mut requirement = Requirement::new(attribute, self.form(kind, depth));
        for seconds in [5, 15] {
            if self.happens(self.chances.relax) {
                let form = if self.dice.bool() { Form::ALWAYS } else { self.form(kind, depth) };
                requirement.relax.push(Relaxation { after: Duration::from_secs(seconds), form });
            }
        }
        requirement
    }

    fn form(&mut self, kind: usize, depth: usize) -> Form {
        match kind {
            0 => Form::OneOf([self.list(), self.list()].concat()),
            1 => Form::NoneOf(vec![self.word()]),
            2 => Form::Shared,
            3 => Form::Within(self.span()),
            4 => {
                let middle = self.number();
                Form::Range { min: middle - self.span(), max: middle + self.span() }
            }
            _ => Form::Any(self.some(3, |this| this.requirement(depth + 1))),
        }
    }

    fn affinity(&mut self) -> Affinity {
        Affinity {
            worth_seconds: None,
            attribute: NUMBERS[self.dice.usize(..4)].into(),
            margin: if self.happens(0.1) { 0.0 } else { self.span() },
            weight: [1.0, 1.0, 0.3, 0.0, -0.5][self.dice.usize(..5)],
            hard: self.happens(0.15),
            dissimilar: self.happens(0.2),
        }
    }

    fn number(&mut self) -> f64 {
        self.origin + f64::from(self.dice.u32(..self.levels))
    }

    fn span(&mut self) -> f64 {
        f64::from(self.dice.u32(..=self.levels))
    }

    fn list(&mut self) -> Vec<Scalar> {
        let most = if self.happens(0.2) { 12 } else { 3 };
        (0..self.dice.usize(1..=most)).map(|_| self.word()).collect()
    }

    fn word(&mut self) -> Scalar {
        match self.dice.u32(..self.words) {
            code if code % 2 == 0 => Scalar::Number(code.into()),
            code => Scalar::Text(code.to_string().into()),
        }
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.dice.usize(..=most)).map(|_| make(self)).collect()
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.dice.f64() < chance
    }
}
