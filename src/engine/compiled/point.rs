//! Where a ticket lies among a priced pool's prices, and what a match of such points costs. All is in seconds.

use smallvec::SmallVec;

use super::symbol::Symbol;
use crate::model::{Entry, Player, PoolSettings, Price, PriceKind, Text};

#[derive(Debug, Clone, Default)]
pub struct Point {
    pub players: f64,
    /// One for each priced number.
    pub numbers: Numbers,
    /// What its players pay together for each region, beyond their best. Empty if it plays anywhere.
    pub detours: SmallVec<[(Symbol, f64); 6]>,
    texts: Box<[Texts]>,
}

pub type Numbers = SmallVec<[Moments; 1]>;

/// Of the players who have a number.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    /// The sum of the squares of their distances from the mean.
    pub squares: f64,
}

#[derive(Debug, Clone)]
struct Texts {
    worth: f64,
    /// The values of each player who has some.
    players: Box<[Box<[Symbol]>]>,
}

/// What a match costs its players together, for each of the pool's prices of a kind.
pub struct Cost {
    pub numbers: SmallVec<[f64; 2]>,
    pub texts: SmallVec<[f64; 2]>,
    pub latency: f64,
}

impl Moments {
    fn of(number: f64) -> Self {
        Self { count: 1.0, mean: number, squares: 0.0 }
    }

    /// Chan's formula, which loses no digits to large numbers that lie close together.
    #[inline]
    fn merged(self, other: Self) -> Self {
        let (count, step) = (self.count + other.count, other.mean - self.mean);
        let share = other.count / count.max(1.0);
        Self {
            count,
            mean: self.mean + step * share,
            squares: self.squares + other.squares + step * step * self.count * share,
        }
    }

    /// The root mean square of the gaps between two of them.
    #[inline]
    pub fn gap(self) -> f64 {
        (2.0 * self.squares / (self.count - 1.0).max(1.0)).sqrt()
    }
}

impl Point {
    pub fn of(entry: &Entry, pool: &PoolSettings) -> Self {
        let ticket = &entry.ticket;
        let values =
            |attribute| (0..entry.seats()).filter_map(move |player| ticket.attribute_of(player, attribute, pool));
        let moments = |Price { attribute, seconds_per_unit, .. }| {
            let of_party =
                pool.has_party_rule(attribute).then(|| ticket.all_attributes(pool).number(attribute)).flatten();
            let numbers = values(attribute).filter_map(|value| of_party.or(value.number()));
            numbers.map(|number| Moments::of(number * seconds_per_unit)).fold(Moments::default(), Moments::merged)
        };
        let texts = |Price { attribute, seconds_per_unit, .. }| {
            let players = values(attribute).map(|value| value.scalars().iter().map(Symbol::of).collect::<Box<[_]>>());
            Texts { worth: seconds_per_unit, players: players.filter(|own| !own.is_empty()).collect() }
        };
        let seconds_per_ms: f64 = pool.prices(PriceKind::Latency).map(|price| price.seconds_per_unit).sum();
        let best_ms = |player: &Player| {
            player.latencies.iter().filter(|(region, _)| pool.plays_in(region)).map(|(_, ms)| *ms).reduce(f64::min)
        };
        let least_ms: f64 = ticket.players.iter().filter_map(best_ms).sum();
        let detour = |(region, _): (Text, f64)| {
            let latencies = ticket.players.iter().flat_map(|player| &player.latencies);
            let total_ms: f64 = latencies.filter(|(name, _)| *name == region).map(|(_, ms)| ms).sum();
            (Symbol::text(&region), (total_ms - least_ms) * seconds_per_ms)
        };
        let reach = ticket.reach(pool).filter(|_| entry.backfill.is_none());
        Self {
            players: entry.seats() as f64,
            numbers: pool.prices(PriceKind::Number).map(moments).collect(),
            detours: reach.into_iter().flatten().map(detour).collect(),
            texts: pool.prices(PriceKind::Text).map(texts).collect(),
        }
    }

    /// Infinite if it cannot play there.
    #[inline]
    pub fn detour(&self, region: Option<Symbol>) -> f64 {
        let Some(region) = region.filter(|_| !self.detours.is_empty()) else { return 0.0 };
        self.detours.iter().find(|(own, _)| *own == region).map_or(f64::INFINITY, |(_, detour)| *detour)
    }

    /// Its first number, along which a queue is kept in order.
    #[inline]
    pub fn position(&self) -> f64 {
        self.numbers.first().map_or(0.0, |number| number.mean)
    }

    /// What a player of each would pay as a pair, latency aside.
    #[inline]
    pub fn distance(&self, other: &Point) -> f64 {
        let mut distance = self.text_distance(other);
        for (own, theirs) in self.numbers.iter().zip(&other.numbers) {
            if own.count > 0.0 && theirs.count > 0.0 {
                distance += (own.mean - theirs.mean).abs();
            }
        }
        distance
    }

    #[inline]
    pub fn text_distance(&self, other: &Point) -> f64 {
        if self.texts.is_empty() {
            return 0.0;
        }
        let of_all_pairs = self.texts.iter().zip(&other.texts).map(|(own, theirs)| own.against(theirs));
        of_all_pairs.sum::<f64>() / (self.players * other.players)
    }

    pub fn has_texts(&self) -> bool {
        !self.texts.is_empty()
    }
}

impl Texts {
    /// Its worth for each pair of a player from here and one from there who have no value in common.
    fn against(&self, other: &Texts) -> f64 {
        let differing = |own: &[Symbol]| {
            other.players.iter().filter(|theirs| !own.iter().any(|value| theirs.contains(value))).count()
        };
        self.worth * self.players.iter().map(|own| differing(own)).sum::<usize>() as f64
    }
}

/// The numbers of all of some points' players.
pub fn merged_numbers(points: &[&Point]) -> Numbers {
    let merged =
        |place: usize| points.iter().map(|point| point.numbers[place]).fold(Moments::default(), Moments::merged);
    (0..points.first().map_or(0, |point| point.numbers.len())).map(merged).collect()
}

impl Cost {
    pub fn of(points: &[&Point], region: Option<Symbol>) -> Self {
        let players: f64 = points.iter().map(|point| point.players).sum();
        let of_text = |place: usize| {
            let against_all =
                |own: &Point| points.iter().map(|other| own.texts[place].against(&other.texts[place])).sum::<f64>();
            points.iter().map(|own| against_all(own)).sum::<f64>() / (players - 1.0).max(1.0)
        };
        Self {
            numbers: merged_numbers(points).iter().map(|number| players * number.gap()).collect(),
            texts: (0..points.first().map_or(0, |point| point.texts.len())).map(of_text).collect(),
            latency: points.iter().map(|point| point.detour(region)).sum(),
        }
    }

    pub fn total(&self) -> f64 {
        self.numbers.iter().chain(&self.texts).sum::<f64>() + self.latency
    }
}
