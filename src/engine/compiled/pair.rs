//! One ticket's requirements and affinities, applied to another.

use std::time::Duration;

use super::affinity::OF_TEXTS;
use super::attributes::CompiledAttributes;
use super::requirement::{CompiledRequirements, NONE_OF, ONE_OF, RANGE, STAGED, WITHIN};
use super::symbol::Symbol;
use super::ticket::CompiledTicket;
use super::{CompiledAffinity, CompiledRequirement};

/// One ticket's look at another.
#[derive(Clone, Copy)]
pub struct PairCheck<'a> {
    pub own: &'a CompiledTicket,
    pub other: &'a CompiledTicket,
    /// Where one of the other ticket's players differs from their party.
    pub player: Option<CompiledAttributes<'a>>,
    /// For a requirement of the pool's, whose ranges test that player: the attributes in which they test the party.
    pub party_numbers: Option<&'a [Symbol]>,
    /// The wait that drives widening.
    pub wait: Duration,
    /// Attributes that the rest of the group is known to leave without a common value.
    pub unshared: &'a [Symbol],
}

impl<'a> PairCheck<'a> {
    /// Where the player's value of an attribute is.
    fn of_player(&self, attribute: Symbol) -> CompiledAttributes<'a> {
        self.player.filter(|own| own.has(attribute)).unwrap_or_else(|| self.other.attributes())
    }
}

impl<'a> CompiledRequirements<'a> {
    /// The usual forms, widening or not, are tried in a loop that calls nothing.
    #[inline(always)]
    pub fn all_hold<'t>(
        self,
        other: CompiledAttributes,
        wait_micros: impl Fn() -> u64,
        check: impl Fn() -> PairCheck<'t>,
    ) -> bool {
        for mut item in self.items {
            if item[0].tag() == STAGED
                && let CompiledRequirement::Staged(stages) = self.read(item)
            {
                item = &stages.versions.items[stages.current(wait_micros())];
            }
            let holds = match item[0].tag() {
                ONE_OF | NONE_OF | RANGE | WITHIN => self.read(item).holds_of(other),
                _ => self.holds_in_full(item, &check()),
            };
            if !holds {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn holds_in_full(self, item: &[Symbol; 3], check: &PairCheck) -> bool {
        self.read(item).holds(check)
    }
}

impl CompiledRequirement<'_> {
    pub fn holds_for_each_player(self, check: &PairCheck) -> bool {
        match check.other.player_views() {
            Some(views) => views.each().all(|player| self.holds(&PairCheck { player: Some(player), ..*check })),
            None => self.holds(check),
        }
    }

    fn holds(self, check: &PairCheck) -> bool {
        match self {
            CompiledRequirement::Shared { attribute } => {
                !check.unshared.contains(&attribute)
                    && check.own.common_values(attribute).overlaps(check.other.common_values(attribute))
            }
            CompiledRequirement::Any(requirements) => {
                requirements.items.is_empty() || requirements.iter().any(|requirement| requirement.holds(check))
            }
            CompiledRequirement::Staged(stages) => {
                stages.from(check.wait).next().is_some_and(|requirement| requirement.holds(check))
            }
            CompiledRequirement::OneOf { attribute, .. } | CompiledRequirement::NoneOf { attribute, .. } => {
                self.holds_of(check.of_player(attribute))
            }
            CompiledRequirement::Range { attribute, .. }
                if check.party_numbers.is_some_and(|names| !names.contains(&attribute)) =>
            {
                self.holds_of(check.of_player(attribute))
            }
            CompiledRequirement::Range { .. } | CompiledRequirement::Within { .. } => {
                self.holds_of(check.other.attributes())
            }
        }
    }

    /// For the forms that look at the other ticket alone.
    #[inline(always)]
    fn holds_of(self, other: CompiledAttributes) -> bool {
        match self {
            CompiledRequirement::OneOf { attribute, values } => values.overlaps(other.values(attribute)),
            CompiledRequirement::NoneOf { attribute, values } => !values.overlaps(other.values(attribute)),
            CompiledRequirement::Range { attribute, min, max } => {
                other.number(attribute).is_some_and(|held| min <= held && held <= max)
            }
            CompiledRequirement::Within { attribute, own, gap } => {
                other.number(attribute).is_some_and(|held| (held - own).abs() <= gap)
            }
            CompiledRequirement::Shared { .. } | CompiledRequirement::Any(_) | CompiledRequirement::Staged(_) => false,
        }
    }
}

impl CompiledAffinity {
    /// From 0 to 1, or `None` if the other ticket has no value to compare. `own` is the ticket whose affinity it is.
    #[inline]
    pub fn score(&self, own: &CompiledTicket, other: &CompiledTicket) -> Option<f64> {
        let gap = if self.is_of_a_number {
            (other.attributes().number(self.attribute)? - self.own).abs()
        } else {
            self.gap_without_a_number(own, other)?
        };
        let distance = if self.margin > 0.0 { (gap / self.margin).min(1.0) } else { f64::from(gap > 0.0) };
        Some(if self.dissimilar { distance } else { 1.0 - distance })
    }

    #[inline]
    pub fn forbids(&self, own: &CompiledTicket, other: &CompiledTicket) -> bool {
        self.hard && self.score(own, other) == Some(0.0)
    }

    #[inline(never)]
    fn gap_without_a_number(&self, own: &CompiledTicket, other: &CompiledTicket) -> Option<f64> {
        if self.own == OF_TEXTS {
            let theirs = other.attributes().values(self.attribute);
            return (!theirs.is_empty()).then(|| f64::from(!own.attributes().values(self.attribute).overlaps(theirs)));
        }
        // One who gives no latencies plays anywhere.
        let (regions, theirs) = (own.reach().or(other.reach())?, other.reach().or(own.reach())?);
        let shared = regions.iter().filter_map(|region| {
            Some(theirs.iter().find(|their| their.region == region.region)?.worst_ms.max(region.worst_ms))
        });
        Some(shared.fold(f64::INFINITY, f64::min))
    }
}
