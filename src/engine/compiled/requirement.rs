//! Compiled requirements.

use std::time::Duration;

use super::attributes::CompiledAttributes;
use super::encoding::{Span, TicketEncoder};
use super::set::Set;
use super::symbol::Symbol;
use crate::model::{Form, Requirement};

pub const ONE_OF: u8 = 0;
pub const NONE_OF: u8 = 1;
pub const RANGE: u8 = 2;
pub const WITHIN: u8 = 3;
const SHARED: u8 = 4;
const ANY: u8 = 5;
pub const STAGED: u8 = 6;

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
    pub versions: CompiledRequirements<'a>,
    /// The rising waits at which they start, in microseconds. The first is zero.
    starts: &'a [Symbol],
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
    pub fn read(self, &[name, a, b]: &[Symbol; 3]) -> CompiledRequirement<'a> {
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
    pub fn current(self, wait_micros: u64) -> usize {
        self.starts.iter().rposition(|start| start.bits() <= wait_micros).unwrap_or(0)
    }

    /// The waits at which the requirement changes.
    pub fn steps(self) -> impl Iterator<Item = Duration> {
        self.starts[1..].iter().map(|start| Duration::from_micros(start.bits()))
    }
}
