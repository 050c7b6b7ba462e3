//! A pool's rules about a whole match, each of which bounds a measure.

use std::time::Duration;

use super::{Measure, Text};

/// A pool's constraints, and all the measures that they name by place.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConstraintSet {
    pub list: Vec<MatchConstraint>,
    pub measures: Vec<Measure>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MatchConstraint {
    /// Where the settings state it.
    pub path: Text,
    /// Empty if it has none.
    pub name: Text,
    pub rule: Rule,
    /// It goes by the oldest ticket's wait, whatever `relaxBy` says.
    pub follows_the_oldest: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    Within {
        measure: usize,
        min: Option<Bound>,
        max: Option<Bound>,
    },
    /// With no rules it holds, which is what a dropped one comes to.
    All(Vec<Rule>),
    Any(Vec<Rule>),
    Not(Box<Rule>),
    /// Versions, by the rising waits at which they start. The first is zero.
    Staged(Vec<(Duration, Rule)>),
}

/// A number, added to a measure if there is one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bound {
    pub measure: Option<usize>,
    pub plus: f64,
}

impl ConstraintSet {
    /// A measure's place, which equal ones share.
    pub fn place_of(&mut self, measure: Measure) -> usize {
        self.measures.iter().position(|known| *known == measure).unwrap_or_else(|| {
            self.measures.push(measure);
            self.measures.len() - 1
        })
    }
}

impl MatchConstraint {
    /// What messages call it.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.path } else { &self.name }
    }
}

impl Rule {
    pub const ALWAYS: Rule = Rule::All(Vec::new());

    /// Visits this rule and all inside it, in every version.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Rule)) {
        visit(self);
        match self {
            Rule::Within { .. } => {}
            Rule::All(rules) | Rule::Any(rules) => rules.iter().for_each(|rule| rule.walk(visit)),
            Rule::Not(rule) => rule.walk(visit),
            Rule::Staged(versions) => versions.iter().for_each(|(_, rule)| rule.walk(visit)),
        }
    }

    /// The waits from which some version applies, in no order. Zero is one of them.
    pub fn starts(&self) -> Vec<Duration> {
        let mut starts = vec![Duration::ZERO];
        self.walk(&mut |rule| {
            if let Rule::Staged(versions) = rule {
                starts.extend(versions[1..].iter().map(|(start, _)| *start));
            }
        });
        starts
    }

    /// The rules that must each hold after a wait, for this one to.
    pub fn parts_at(&self, wait: Duration) -> Vec<&Rule> {
        match self {
            Rule::All(rules) => rules.iter().flat_map(|rule| rule.parts_at(wait)).collect(),
            Rule::Staged(versions) => version_at(versions, wait).parts_at(wait),
            _ => vec![self],
        }
    }

    /// The numbers between which it holds a measure after a wait. Bounds that are measures are left out.
    pub fn range_at(&self, wait: Duration, of: usize) -> (f64, f64) {
        let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
        for part in self.parts_at(wait) {
            if let Rule::Within { measure, min, max } = part
                && *measure == of
            {
                least = least.max(min.and_then(Bound::as_number).unwrap_or(least));
                most = most.min(max.and_then(Bound::as_number).unwrap_or(most));
            }
        }
        (least, most)
    }
}

pub fn version_at(versions: &[(Duration, Rule)], wait: Duration) -> &Rule {
    &versions[versions.iter().rposition(|(start, _)| *start <= wait).unwrap_or(0)].1
}

impl Bound {
    pub fn number(plus: f64) -> Self {
        Self { measure: None, plus }
    }

    pub fn as_number(self) -> Option<f64> {
        self.measure.is_none().then_some(self.plus)
    }
}
