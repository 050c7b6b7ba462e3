//! Compiled requirements.

use std::time::Duration;

use super::facts::Facts;
use super::set::Set;
use super::symbol::Symbol;
use super::words::{Span, Words};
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
pub enum Test<'a> {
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
    Any(Tests<'a>),
    Staged(Stages<'a>),
}

/// Some of a ticket's requirements.
#[derive(Clone, Copy)]
pub struct Tests<'a> {
    pub items: &'a [[Symbol; 3]],
    pub words: &'a [Symbol],
}

/// The versions of a requirement that widens.
#[derive(Clone, Copy)]
pub struct Stages<'a> {
    versions: Tests<'a>,
    /// The rising waits at which they start, in microseconds. The first is zero.
    starts: &'a [Symbol],
}

/// One ticket's look at another.
pub struct Trial<'a> {
    pub own: Facts<'a>,
    pub other: Facts<'a>,
    /// The wait that drives widening.
    pub wait: Duration,
    /// Attributes that the rest of the group is known to leave without a common value.
    pub unshared: &'a [Symbol],
}

/// Compiles the requirements of a ticket whose attributes lead `words`.
pub struct Compiler<'a> {
    pub words: &'a mut Words,
    pub facts: usize,
    /// Some requirement is `shared`, or widens.
    pub found_rare: bool,
}

impl Compiler<'_> {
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
        let (own, unused) = (Facts::leading(self.words.as_slice(), self.facts), Symbol::default());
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
            let test = self.requirement(requirement);
            self.words.set(span, index, test);
        }
        span
    }
}

impl<'a> Tests<'a> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Test<'a>> {
        self.items.iter().map(
            #[inline(always)]
            move |item| self.read(item),
        )
    }

    /// Those that test an attribute, or may do so within.
    #[inline]
    pub fn about(self, attribute: Symbol) -> impl Iterator<Item = Test<'a>> {
        self.items.iter().filter(move |[name, ..]| name.is(attribute) || name.tag() >= ANY).map(
            #[inline(always)]
            move |item| self.read(item),
        )
    }

    /// The usual forms, widening or not, are tried in a loop that calls nothing.
    #[inline(always)]
    pub fn all_hold<'t>(self, other: Facts, wait: impl Fn() -> Duration, trial: impl Fn() -> Trial<'t>) -> bool {
        for mut item in self.items {
            if item[0].tag() == STAGED
                && let Test::Staged(stages) = self.read(item)
            {
                item = &stages.versions.items[stages.current(wait())];
            }
            let holds = match item[0].tag() {
                ONE_OF | NONE_OF | RANGE | WITHIN => self.read(item).holds_of(other),
                _ => self.holds_in_full(item, &trial()),
            };
            if !holds {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn holds_in_full(self, item: &[Symbol; 3], trial: &Trial) -> bool {
        self.read(item).holds(trial)
    }

    /// Visits these tests and all inside them.
    pub fn walk(self, visit: &mut impl FnMut(Test<'a>)) {
        for test in self.iter() {
            visit(test);
            if let Test::Any(nested) | Test::Staged(Stages { versions: nested, .. }) = test {
                nested.walk(visit);
            }
        }
    }

    #[inline(always)]
    fn read(self, &[name, a, b]: &[Symbol; 3]) -> Test<'a> {
        let (attribute, list) = (name.untagged(), |span| Span::read(span, self.words));
        let set = || Set { codes: a.bits(), others: list(b) };
        let nested = || Tests { items: list(a).as_chunks().0, ..self };
        match name.tag() {
            ONE_OF => Test::OneOf { attribute, values: set() },
            NONE_OF => Test::NoneOf { attribute, values: set() },
            RANGE => Test::Range { attribute, min: a.as_number(), max: b.as_number() },
            WITHIN => Test::Within { attribute, own: a.as_number(), gap: b.as_number() },
            SHARED => Test::Shared { attribute },
            ANY => Test::Any(nested()),
            _ => Test::Staged(Stages { versions: nested(), starts: list(b) }),
        }
    }
}

impl<'a> Stages<'a> {
    /// The version in force after `wait`, and then the later ones.
    pub fn from(self, wait: Duration) -> impl Iterator<Item = Test<'a>> {
        Tests { items: &self.versions.items[self.current(wait)..], ..self.versions }.iter()
    }

    #[inline(always)]
    fn current(self, wait: Duration) -> usize {
        self.starts.iter().rposition(|start| start.bits() <= wait.as_micros() as u64).unwrap_or(0)
    }

    /// The waits at which the requirement changes.
    pub fn steps(self) -> impl Iterator<Item = Duration> {
        self.starts[1..].iter().map(|start| Duration::from_micros(start.bits()))
    }
}

impl Test<'_> {
    pub fn holds(self, trial: &Trial) -> bool {
        match self {
            Test::Shared { attribute } => {
                !trial.unshared.contains(&attribute)
                    && trial.own.values(attribute).overlaps(trial.other.values(attribute))
            }
            Test::Any(tests) => tests.items.is_empty() || tests.iter().any(|test| test.holds(trial)),
            Test::Staged(stages) => stages.from(trial.wait).next().is_some_and(|test| test.holds(trial)),
            _ => self.holds_of(trial.other),
        }
    }

    /// For the forms that look at the other ticket alone.
    #[inline(always)]
    fn holds_of(self, other: Facts) -> bool {
        match self {
            Test::OneOf { attribute, values } => values.overlaps(other.values(attribute)),
            Test::NoneOf { attribute, values } => !values.overlaps(other.values(attribute)),
            Test::Range { attribute, min, max } => {
                other.number(attribute).is_some_and(|held| min <= held && held <= max)
            }
            Test::Within { attribute, own, gap } => {
                other.number(attribute).is_some_and(|held| (held - own).abs() <= gap)
            }
            Test::Shared { .. } | Test::Any(_) | Test::Staged(_) => false,
        }
    }
}
