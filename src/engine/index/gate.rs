//! Cheap necessary conditions for compatibility, by which the index prunes.
//!
//! For each gate a ticket *holds* something and *wants* something. Two tickets can be compatible
//! only if each one's holding meets the other's want. A gate may pass a pair that the full check
//! refuses, and never the reverse.

use std::time::Duration;

use crate::engine::compiled::{CompiledRequirement, CompiledTicket, MatchContext, Set, Symbol};
use crate::model::RelaxBy;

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
    pub fn levels(self, context: &MatchContext, ticket: &CompiledTicket) -> [Level; 2] {
        let (held, wanted) = match self {
            Axis::Number(attribute) => {
                let wanted = demand(context, ticket, attribute, |requirement| match requirement {
                    CompiledRequirement::Range { attribute: name, min, max } if name == attribute => {
                        Interval { low: min, high: max }
                    }
                    CompiledRequirement::Within { attribute: name, own, gap } if name == attribute => {
                        Interval::around(own, gap)
                    }
                    _ => Interval::ALL,
                });
                // The mean of a party's numbers lies among them, but the values common to their lists need not.
                if ticket.players_differ_in(attribute) && ticket.attributes().list(attribute).is_some() {
                    (Interval::ALL, wanted)
                } else {
                    (ticket.attributes().number(attribute).map_or(Interval::NONE, Interval::point), wanted)
                }
            }
            Axis::Margin(attribute) => {
                let hard = ticket
                    .numeric_affinities()
                    .filter(|affinity| affinity.attribute == attribute && affinity.hard && !affinity.dissimilar);
                let wanted = hard
                    .map(|affinity| Interval::around(affinity.own, affinity.margin))
                    .fold(Interval::ALL, Demand::both);
                (ticket.attributes().number(attribute).map_or(Interval::ALL, Interval::point), wanted)
            }
            Axis::Ordinal(attribute) => {
                let hull = |values: Set| values.ordinals().map(Interval::point).fold(Interval::NONE, Demand::either);
                let wanted = demand(context, ticket, attribute, |requirement| {
                    wanted_values(requirement, ticket, attribute).map_or(Interval::ALL, hull)
                });
                (held_values(ticket, attribute).map_or(Interval::ALL, hull), wanted)
            }
            // A running game is not held to the gap between teams of one.
            Axis::Skill if ticket.backfill().is_some() => (Interval::ALL, Interval::ALL),
            Axis::Skill => (Interval::point(ticket.lowest_skill()), wanted_skill(context, ticket)),
        };
        [
            Level { held: held.high as f32, wanted: wanted.low as f32 },
            Level { held: -held.low as f32, wanted: -wanted.high as f32 },
        ]
    }
}

impl Bits {
    #[inline]
    pub fn mask(self, context: &MatchContext, ticket: &CompiledTicket) -> Mask {
        match self {
            Bits::Values(attribute) => Mask {
                held: PRESENT | held_values(ticket, attribute).map_or(u32::MAX, Set::bits),
                wanted: demand(context, ticket, attribute, |requirement| {
                    wanted_values(requirement, ticket, attribute).map_or(u32::MAX, Set::bits)
                }),
            },
            Bits::Regions => {
                let open = context.region_bits(ticket);
                Mask { held: open, wanted: open }
            }
        }
    }
}

/// `None` if its players differ, as each may then meet a list by a value that the party lacks.
#[inline(always)]
fn held_values(ticket: &CompiledTicket, attribute: Symbol) -> Option<Set<'_>> {
    (!ticket.players_differ_in(attribute)).then(|| ticket.attributes().values(attribute))
}

/// The list of which a test wants one value, if it is such a test of this attribute.
#[inline(always)]
fn wanted_values<'a>(
    requirement: CompiledRequirement<'a>,
    ticket: &'a CompiledTicket,
    attribute: Symbol,
) -> Option<Set<'a>> {
    match requirement {
        CompiledRequirement::OneOf { attribute: name, values } if name == attribute => Some(values),
        CompiledRequirement::Shared { attribute: name } if name == attribute => Some(ticket.common_values(attribute)),
        _ => None,
    }
}

fn wanted_skill(context: &MatchContext, ticket: &CompiledTicket) -> Interval {
    let settings = &context.pool.settings;
    let mut wanted = Interval::ALL;
    if let Some(skill) = context.strict_skill(ticket) {
        wanted.low = Interval::around(skill, settings.strict_disparity).low;
    }
    if context.pool.gap_is_pairwise {
        wanted =
            wanted.both(Interval::around(ticket.lowest_skill(), context.loosest(&settings.max_team_skill_gap, ticket)));
    }
    wanted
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
fn demand<'a, D: Demand>(
    context: &MatchContext,
    ticket: &'a CompiledTicket,
    attribute: Symbol,
    plain: impl Fn(CompiledRequirement<'a>) -> D,
) -> D {
    fn nested<'a, D: Demand>(
        requirement: CompiledRequirement<'a>,
        wait: Duration,
        by: RelaxBy,
        plain: &impl Fn(CompiledRequirement<'a>) -> D,
    ) -> D {
        let one = |requirement| nested(requirement, wait, by, plain);
        match requirement {
            CompiledRequirement::Any(requirements) => requirements.iter().map(one).reduce(D::either).unwrap_or(D::ALL),
            // An older partner can bring any later version into force.
            CompiledRequirement::Staged(stages) if by == RelaxBy::Oldest => {
                stages.from(wait).map(one).fold(D::NONE, D::either)
            }
            CompiledRequirement::Staged(stages) => stages.from(wait).next().map_or(D::ALL, one),
            _ => plain(requirement),
        }
    }
    let mut all = D::ALL;
    for requirement in ticket.requirements().about(attribute) {
        all = all.both(match requirement {
            CompiledRequirement::Any(_) | CompiledRequirement::Staged(_) => {
                nested(requirement, context.wait(ticket), context.pool.settings.relax_by, &plain)
            }
            _ => plain(requirement),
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
