//! Compiled requirements.

use std::time::Duration;

use smallvec::SmallVec;

use super::profile::{Profile, Span};
use super::symbol::Symbol;
use crate::model::{Attributes, Form, Requirement, Scalar};

/// A requirement with its names hashed and the ticket's own values filled in.
#[derive(Debug, Clone)]
pub enum Test {
    OneOf {
        attribute: Symbol,
        values: Span,
    },
    NoneOf {
        attribute: Symbol,
        values: Span,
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
    Any(Box<[Test]>),
    /// Versions by the rising wait at which each starts. The first starts at zero.
    Staged(Box<[(Duration, Test)]>),
}

/// The lists of one ticket, end to end.
pub type Symbols = SmallVec<[Symbol; 32]>;

/// One ticket's look at another.
pub struct Trial<'a> {
    pub own: &'a Profile,
    pub other: &'a Profile,
    /// The wait that drives widening.
    pub wait: Duration,
    /// Attributes that the rest of the group is known to leave without a common value.
    pub unshared: &'a [Symbol],
}

impl Test {
    pub fn compile(requirement: &Requirement, own: &Attributes, symbols: &mut Symbols) -> Test {
        let mut version = |form| Self::compile_form(&requirement.attribute, form, own, symbols);
        if requirement.relax.is_empty() {
            return version(&requirement.form);
        }
        Test::Staged(requirement.versions().map(|(after, form)| (after, version(form))).collect())
    }

    fn compile_form(name: &str, form: &Form, own: &Attributes, symbols: &mut Symbols) -> Test {
        let attribute = Symbol::text(name);
        match form {
            Form::OneOf(values) => Test::OneOf { attribute, values: append(symbols, values) },
            Form::NoneOf(values) => Test::NoneOf { attribute, values: append(symbols, values) },
            &Form::Range { min, max } => Test::Range { attribute, min, max },
            &Form::Within(gap) => Test::Within { attribute, own: own.number(name).unwrap_or(f64::NAN), gap },
            Form::Shared => Test::Shared { attribute },
            Form::Any(nested) => Test::Any(nested.iter().map(|nested| Self::compile(nested, own, symbols)).collect()),
        }
    }

    #[inline]
    pub fn holds(&self, trial: &Trial) -> bool {
        let Trial { own, other, .. } = trial;
        let overlap = |wanted: &[Symbol], attribute| other.values(attribute).iter().any(|held| held.is_in(wanted));
        match *self {
            Test::OneOf { attribute, values } => overlap(own.list(values), attribute),
            Test::NoneOf { attribute, values } => !overlap(own.list(values), attribute),
            Test::Range { attribute, min, max } => {
                other.number(attribute).is_some_and(|held| min <= held && held <= max)
            }
            Test::Within { attribute, own, gap } => {
                other.number(attribute).is_some_and(|held| (held - own).abs() <= gap)
            }
            Test::Shared { attribute } => {
                !trial.unshared.contains(&attribute) && overlap(own.values(attribute), attribute)
            }
            Test::Any(_) | Test::Staged(_) => self.nested_holds(trial),
        }
    }

    /// Kept apart from [`Test::holds`], which can then be inlined.
    #[inline(never)]
    fn nested_holds(&self, trial: &Trial) -> bool {
        match self {
            Test::Any(tests) => tests.is_empty() || tests.iter().any(|test| test.holds(trial)),
            Test::Staged(versions) => versions[version_at(versions, trial.wait)].1.holds(trial),
            plain => plain.holds(trial),
        }
    }

    /// Visits this test and all inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Test)) {
        visit(self);
        match self {
            Test::Any(tests) => tests.iter().for_each(|test| test.walk(visit)),
            Test::Staged(versions) => versions.iter().for_each(|(_, test)| test.walk(visit)),
            _ => {}
        }
    }
}

/// The index of the version in force after `wait`.
pub fn version_at(versions: &[(Duration, Test)], wait: Duration) -> usize {
    versions.iter().rposition(|(after, _)| *after <= wait).unwrap_or(0)
}

/// Adds a list to a ticket's symbols.
pub fn append(symbols: &mut Symbols, values: &[Scalar]) -> Span {
    let start = symbols.len();
    symbols.extend(values.iter().map(Symbol::of));
    Symbol::arrange(&mut symbols[start..]);
    Span { start: start as u32, len: values.len() as u16 }
}
