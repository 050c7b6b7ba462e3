//! Compiled requirements.

use std::time::Duration;

use super::attributes::CompiledAttributes;
use super::encoding::{Span, TicketEncoder};
use super::set::Set;
use super::symbol::Symbol;
use super::ticket::CompiledTicket;
use crate::model::{Form, Requirement};

const ONE_OF: u8 = 0;
const NONE_OF: u8 = 1;
const RANGE: u8 = 2;
const WITHIN: u8 = 3;
const SHARED: u8 = 4;
const ANY: u8 = 5;
const STAGED: u8 = 6;

/// A requirement with its names hashed and the ticket's own values filled in.
#[derive(Clone, Copy)]
pub enum CompiledRequirement<'a> {
    OneOf {
        attribute: Symbol,
        values: Set<'a>,
    },
    NoneOf {
        attribute: Symbol,
        values: Set<'a>,
    },
    Range {
        attribute: Symbol,
        min: f64,
        max: f64,
    },
    /// `own` is NaN if the ticket lacks the attribute, and nothing is near NaN.
    Within {
        attribute: Symbol,
        own: f64,
        gap: f64,
    },
    Shared {
        attribute: Symbol,
    },
    Any(CompiledRequirements<'a>),
    Staged(Stages<'a>),
}

/// Some of a ticket's requirements.
#[derive(Clone, Copy)]
pub struct CompiledRequirements<'a> {
    pub items: &'a [[Symbol; 3]],
    pub words: &'a [Symbol],
}

/// The versions of a requirement that widens.
#[derive(Clone, Copy)]
pub struct Stages<'a> {
    versions: CompiledRequirements<'a>,
    /// The rising waits at which they start, in microseconds. The first is zero.
    starts: &'a [Symbol],
}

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

/// Compiles the requirements of a ticket whose attributes lead `words`.
pub struct RequirementCompiler<'a> {
    pub words: &'a mut TicketEncoder,
    pub attributes: usize,
    /// Some requirement is `shared`, or widens.
    pub found_rare: bool,
    /// Some requirement is of a form that can test each player.
    pub found_test_of_players: bool,
}

impl RequirementCompiler<'_> {
    #[inline]
    pub fn requirement(&mut self, requirement: &Requirement) -> [Symbol; 3] {
        let attribute = Symbol::name(&requirement.attribute);
        if requirement.relax.is_empty() {
            self.form(attribute, &requirement.form)
        } else {
            self.staged(attribute, requirement)
        }
    }

    fn staged(&mut self, attribute: Symbol, requirement: &Requirement) -> [Symbol; 3] {
        self.found_rare = true;
        let versions = self.words.reserve(3 * (1 + requirement.relax.len()));
        for (index, (_, form)) in requirement.versions().enumerate() {
            let version = self.form(attribute, form);
            self.words.set(versions, index, version);
        }
        let starts = requirement.versions().map(|(after, _)| Symbol::from_bits(after.as_micros() as u64));
        [attribute.tagged(STAGED), versions.word(), self.words.append(starts).word()]
    }

    #[inline(always)]
    fn form(&mut self, attribute: Symbol, form: &Form) -> [Symbol; 3] {
        let (own, unused) = (CompiledAttributes::leading(self.words.as_slice(), self.attributes), Symbol::default());
        self.found_test_of_players |= matches!(form, Form::OneOf(_) | Form::NoneOf(_) | Form::Range { .. });
        let (tag, (a, b)) = match form {
            Form::OneOf(values) => {
                let known = own.list(attribute);
                (ONE_OF, self.words.list(values, known))
            }
            Form::NoneOf(values) => (NONE_OF, self.words.list(values, None)),
            Form::Range { min, max } => (RANGE, (Symbol::number(*min), Symbol::number(*max))),
            Form::Within(gap) => {
                (WITHIN, (Symbol::number(own.number(attribute).unwrap_or(f64::NAN)), Symbol::number(*gap)))
            }
            Form::Shared => {
                self.found_rare = true;
                (SHARED, (unused, unused))
            }
            Form::Any(nested) => (ANY, (self.nested(nested).word(), unused)),
        };
        [attribute.tagged(tag), a, b]
    }

    fn nested(&mut self, requirements: &[Requirement]) -> Span {
        let span = self.words.reserve(3 * requirements.len());
        for (index, requirement) in requirements.iter().enumerate() {
            let requirement = self.requirement(requirement);
            self.words.set(span, index, requirement);
        }
        span
    }
}

impl<'a> CompiledRequirements<'a> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = CompiledRequirement<'a>> {
        self.items.iter().map(
            #[inline(always)]
            move |item| self.read(item),
        )
    }

    /// Those that test an attribute, or may do so within.
    #[inline]
    pub fn about(self, attribute: Symbol) -> impl Iterator<Item = CompiledRequirement<'a>> {
        self.items.iter().filter(move |[name, ..]| name.is(attribute) || name.tag() >= ANY).map(
            #[inline(always)]
            move |item| self.read(item),
        )
    }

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

    /// Visits these tests and all inside them.
    pub fn walk(self, visit: &mut impl FnMut(CompiledRequirement<'a>)) {
        for requirement in self.iter() {
            visit(requirement);
            if let CompiledRequirement::Any(nested) | CompiledRequirement::Staged(Stages { versions: nested, .. }) =
                requirement
            {
                nested.walk(visit);
            }
        }
    }

    #[inline(always)]
    fn read(self, &[name, a, b]: &[Symbol; 3]) -> CompiledRequirement<'a> {
        let (attribute, list) = (name.untagged(), |span| Span::read(span, self.words));
        let set = || Set { codes: a.bits(), others: list(b) };
        let nested = || CompiledRequirements { items: list(a).as_chunks().0, ..self };
        match name.tag() {
            ONE_OF => CompiledRequirement::OneOf { attribute, values: set() },
            NONE_OF => CompiledRequirement::NoneOf { attribute, values: set() },
            RANGE => CompiledRequirement::Range { attribute, min: a.as_number(), max: b.as_number() },
            WITHIN => CompiledRequirement::Within { attribute, own: a.as_number(), gap: b.as_number() },
            SHARED => CompiledRequirement::Shared { attribute },
            ANY => CompiledRequirement::Any(nested()),
            _ => CompiledRequirement::Staged(Stages { versions: nested(), starts: list(b) }),
        }
    }
}

impl<'a> Stages<'a> {
    /// The version in force after `wait`, and then the later ones.
    pub fn from(self, wait: Duration) -> impl Iterator<Item = CompiledRequirement<'a>> {
        CompiledRequirements { items: &self.versions.items[self.current(wait.as_micros() as u64)..], ..self.versions }
            .iter()
    }

    #[inline(always)]
    fn current(self, wait_micros: u64) -> usize {
        self.starts.iter().rposition(|start| start.bits() <= wait_micros).unwrap_or(0)
    }

    /// The waits at which the requirement changes.
    pub fn steps(self) -> impl Iterator<Item = Duration> {
        self.starts[1..].iter().map(|start| Duration::from_micros(start.bits()))
    }
}

impl<'a> PairCheck<'a> {
    /// Where the player's value of an attribute is.
    fn of_player(&self, attribute: Symbol) -> CompiledAttributes<'a> {
        self.player.filter(|own| own.has(attribute)).unwrap_or_else(|| self.other.attributes())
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
