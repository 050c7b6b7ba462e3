//! Cheap necessary conditions for compatibility, by which the index prunes.
//!
//! For each gate a ticket *holds* something and *wants* something. Two tickets can be compatible
//! only if each one's holding meets the other's want. A gate may pass a pair that the full check
//! refuses, and never the reverse.

use std::time::Duration;

use crate::engine::profile::Profile;
use crate::engine::scene::Scene;
use crate::engine::set::Set;
use crate::engine::symbol::Symbol;
use crate::engine::test::Test;
use crate::model::{RelaxBy, Widening};

/// What a pair of level gates, one from below and one from above, measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Axis {
    /// An attribute's number, against ranges.
    Number(Symbol),
    /// An attribute's number, against hard affinities.
    Margin(Symbol),
    /// The order of an attribute's values, against lists. It separates more values than a mask has bits.
    Ordinal(Symbol),
    /// Skill, against strictness and the gap between teams of one.
    Skill,
}

/// What a mask gate's bits stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bits {
    /// An attribute's values, against `oneOf` and `shared`.
    Values(Symbol),
    Regions,
}

/// Passes when `held >= wanted`. Rounding to 32 bits keeps order, so it never closes an open gate.
#[derive(Debug, Clone, Copy, Default)]
pub struct Level {
    pub held: f32,
    pub wanted: f32,
}

/// Passes when `held & wanted != 0`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mask {
    pub held: u32,
    pub wanted: u32,
}

/// Every ticket holds this bit, so that wanting all bits passes one with no values.
const PRESENT: u32 = 1 << 31;

#[derive(Clone, Copy)]
struct Interval {
    low: f64,
    high: f64,
}

impl Level {
    pub fn meets(self, other: Level) -> bool {
        self.held >= other.wanted
    }
}

impl Mask {
    pub fn meets(self, other: Mask) -> bool {
        self.held & other.wanted != 0
    }
}

impl Axis {
    /// The ticket's gates from below and from above. The second is the first, mirrored.
    #[inline]
    pub fn levels(self, scene: &Scene, ticket: &Profile) -> [Level; 2] {
        let (held, wanted) = match self {
            Axis::Number(attribute) => {
                let wanted = demand(scene, ticket, attribute, |test| match test {
                    Test::Range { attribute: name, min, max } if name == attribute => Interval { low: min, high: max },
                    Test::Within { attribute: name, own, gap } if name == attribute => Interval::around(own, gap),
                    _ => Interval::ALL,
                });
                (ticket.facts().number(attribute).map_or(Interval::NONE, Interval::point), wanted)
            }
            Axis::Margin(attribute) => {
                let hard = ticket
                    .likings()
                    .filter(|liking| liking.attribute == attribute && liking.hard && !liking.dissimilar);
                let wanted =
                    hard.map(|liking| Interval::around(liking.own, liking.margin)).fold(Interval::ALL, Demand::both);
                (ticket.facts().number(attribute).map_or(Interval::ALL, Interval::point), wanted)
            }
            Axis::Ordinal(attribute) => {
                let hull = |values: Set| values.ordinals().map(Interval::point).fold(Interval::NONE, Demand::either);
                let wanted = demand(scene, ticket, attribute, |test| {
                    wanted_values(test, ticket, attribute).map_or(Interval::ALL, hull)
                });
                (hull(ticket.facts().values(attribute)), wanted)
            }
            // A running game is not held to the gap between teams of one.
            Axis::Skill if ticket.backfill().is_some() => (Interval::ALL, Interval::ALL),
            Axis::Skill => (Interval::point(ticket.lowest_skill()), wanted_skill(scene, ticket)),
        };
        [
            Level { held: held.high as f32, wanted: wanted.low as f32 },
            Level { held: -held.low as f32, wanted: -wanted.high as f32 },
        ]
    }
}

impl Bits {
    #[inline]
    pub fn mask(self, scene: &Scene, ticket: &Profile) -> Mask {
        match self {
            Bits::Values(attribute) => Mask {
                held: PRESENT | ticket.facts().values(attribute).bits(),
                wanted: demand(scene, ticket, attribute, |test| {
                    wanted_values(test, ticket, attribute).map_or(u32::MAX, Set::bits)
                }),
            },
            Bits::Regions => {
                let Some(reach) = ticket.reach() else { return Mask { held: u32::MAX, wanted: u32::MAX } };
                let limit_ms = loosest(scene, ticket, &scene.plan.settings.max_latency_ms);
                let open =
                    reach.iter().filter(|reach| reach.worst_ms <= limit_ms && !scene.shuns(ticket, reach.region));
                let open = open.fold(0, |bits, reach| bits | reach.region.bit());
                Mask { held: open, wanted: open }
            }
        }
    }
}

/// The list of which a test wants one value, if it is such a test of this attribute.
#[inline(always)]
fn wanted_values<'a>(test: Test<'a>, ticket: &'a Profile, attribute: Symbol) -> Option<Set<'a>> {
    match test {
        Test::OneOf { attribute: name, values } if name == attribute => Some(values),
        Test::Shared { attribute: name } if name == attribute => Some(ticket.facts().values(attribute)),
        _ => None,
    }
}

fn wanted_skill(scene: &Scene, ticket: &Profile) -> Interval {
    let settings = &scene.plan.settings;
    let mut wanted = Interval::ALL;
    if let Some(skill) = scene.strict_skill(ticket) {
        wanted.low = Interval::around(skill, settings.strict_disparity).low;
    }
    if scene.plan.gap_is_pairwise {
        wanted =
            wanted.both(Interval::around(ticket.lowest_skill(), loosest(scene, ticket, &settings.max_team_skill_gap)));
    }
    wanted
}

/// The loosest that a pool's limit can be for this ticket, until the ticket is indexed again.
fn loosest(scene: &Scene, ticket: &Profile, limit: &Widening) -> f64 {
    match scene.plan.settings.relax_by {
        RelaxBy::Own => limit.at(scene.wait(ticket)),
        RelaxBy::Oldest => limit.widest_from(scene.wait(ticket)),
    }
}

/// A summary of what tests let through.
trait Demand: Copy {
    const ALL: Self;
    const NONE: Self;
    /// Lets through at least what passes the two together.
    fn both(self, other: Self) -> Self;
    /// Lets through at least what passes one of the two.
    fn either(self, other: Self) -> Self;
}

/// What a ticket's tests demand of an attribute together, given what each plain test demands.
#[inline(always)]
fn demand<'a, D: Demand>(scene: &Scene, ticket: &'a Profile, attribute: Symbol, plain: impl Fn(Test<'a>) -> D) -> D {
    fn nested<'a, D: Demand>(test: Test<'a>, wait: Duration, by: RelaxBy, plain: &impl Fn(Test<'a>) -> D) -> D {
        let one = |test| nested(test, wait, by, plain);
        match test {
            Test::Any(tests) => tests.iter().map(one).reduce(D::either).unwrap_or(D::ALL),
            // An older partner can bring any later version into force.
            Test::Staged(stages) if by == RelaxBy::Oldest => stages.from(wait).map(one).fold(D::NONE, D::either),
            Test::Staged(stages) => stages.from(wait).next().map_or(D::ALL, one),
            _ => plain(test),
        }
    }
    let mut all = D::ALL;
    for test in ticket.tests().about(attribute) {
        all = all.both(match test {
            Test::Any(_) | Test::Staged(_) => nested(test, scene.wait(ticket), scene.plan.settings.relax_by, &plain),
            _ => plain(test),
        });
    }
    all
}

impl Interval {
    fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// A little more than `centre ± radius`, because `|x - centre| <= radius` rounds differently.
    fn around(centre: f64, radius: f64) -> Self {
        if centre.is_nan() {
            return Self::NONE;
        }
        let radius = radius + (centre.abs() + radius) * 4.0 * f64::EPSILON;
        Self { low: centre - radius, high: centre + radius }
    }
}

impl Demand for Interval {
    const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    const NONE: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    fn both(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    fn either(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

impl Demand for u32 {
    const ALL: Self = u32::MAX;
    const NONE: Self = 0;

    /// A list may meet two tests with two different values, so the bits cannot be intersected.
    fn both(self, other: Self) -> Self {
        if self == Self::ALL || other.count_ones() < self.count_ones() { other } else { self }
    }

    fn either(self, other: Self) -> Self {
        self | other
    }
}
