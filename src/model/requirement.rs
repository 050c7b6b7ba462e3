//! What a ticket demands of the others, and how it ranks them.

use std::time::Duration;

use super::invalid::check_not_negative;
use super::value::{check_comparable, check_scalars};
use super::{Invalid, Scalar, Text, Value, Within, check_name, check_number, check_size, limits, seconds};

/// In an affinity, the latency in the best region that two tickets share.
pub const LATENCY: &str = "$latencyMs";

/// The attributes that every player has.
pub const BUILT_IN_ATTRIBUTES: [&str; 4] = [PARTY_SIZE, "$playerId", "$roles", "$regions"];
pub const PARTY_SIZE: &str = "$partySize";

/// A test of the other ticket.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    /// Empty for [`Form::Any`].
    pub attribute: Text,
    pub form: Form,
    /// Later versions, by rising wait.
    pub relax: Vec<Relaxation>,
}

/// When a requirement holds. A missing attribute fails every form but `NoneOf`.
#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    /// The attribute has a value in the list.
    OneOf(Vec<Scalar>),
    /// The attribute has no value in the list.
    NoneOf(Vec<Scalar>),
    /// The attribute's number lies in the closed range. An open end is infinite.
    Range { min: f64, max: f64 },
    /// The attribute's number is at most this far from the ticket's own.
    Within(f64),
    /// The attribute has a value that the whole match has in common.
    Shared,
    /// One of these holds, or there are none.
    Any(Vec<Requirement>),
}

/// What a requirement becomes after a wait.
#[derive(Debug, Clone, PartialEq)]
pub struct Relaxation {
    pub after: Duration,
    pub form: Form,
}

/// Ranks the other ticket by its gap in a number, or by whether it has the same text.
#[derive(Debug, Clone, PartialEq)]
pub struct Affinity {
    pub attribute: Text,
    pub margin: f64,
    pub weight: f64,
    /// A score of zero forbids the pair.
    pub hard: bool,
    /// A wide gap scores high.
    pub dissimilar: bool,
    /// The wait that one margin of closeness is worth. It takes the place of the weight.
    pub worth_seconds: Option<f64>,
}

impl Form {
    /// The form of a dropped requirement.
    pub const ALWAYS: Form = Form::Any(Vec::new());

    /// Whether a value meets it. False for the forms that look at more than one value.
    pub(super) fn is_met_by(&self, value: Option<&Value>) -> bool {
        let has_one_of = |list: &[Scalar]| value.iter().flat_map(|value| value.scalars()).any(|own| list.contains(own));
        match self {
            Form::OneOf(list) => has_one_of(list),
            Form::NoneOf(list) => !has_one_of(list),
            Form::Range { min, max } => {
                value.and_then(Value::number).is_some_and(|number| (*min..=*max).contains(&number))
            }
            Form::Any(_) | Form::Within(_) | Form::Shared => false,
        }
    }
}

impl Requirement {
    pub fn new(attribute: impl Into<Text>, form: Form) -> Self {
        Self { attribute: attribute.into(), form, relax: Vec::new() }
    }

    /// Each version with the wait at which it starts.
    pub fn versions(&self) -> impl Iterator<Item = (Duration, &Form)> {
        std::iter::once((Duration::ZERO, &self.form)).chain(self.relax.iter().map(|step| (step.after, &step.form)))
    }

    /// Visits every version of this requirement and of those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Text, &'a Form)) {
        for (_, form) in self.versions() {
            visit(&self.attribute, form);
            if let Form::Any(nested) = form {
                nested.iter().for_each(|requirement| requirement.walk(visit));
            }
        }
    }

    /// Checks one that stands alone.
    pub fn check(&self) -> Result<(), Invalid> {
        let mut count = 0;
        self.validate(1, &mut count)?;
        check_size("", count, limits::REQUIREMENTS, "requirements")
    }

    fn validate(&self, depth: usize, count: &mut usize) -> Result<(), Invalid> {
        if depth > limits::REQUIREMENT_DEPTH {
            let limit = limits::REQUIREMENT_DEPTH;
            return Err(Invalid::new("", format_args!("is nested {depth} levels deep; the limit is {limit}")));
        }
        self.validate_form(&self.form, depth, count)?;
        let mut previous = Duration::ZERO;
        for (index, step) in self.relax.iter().enumerate() {
            if step.after <= previous {
                let problem = format_args!("must be later than {} seconds", previous.as_secs_f64());
                return Err(Invalid::new("afterSeconds", problem)).within_item("relax", index);
            }
            previous = step.after;
            self.validate_form(&step.form, depth, count).within_item("relax", index)?;
        }
        Ok(())
    }

    fn validate_form(&self, form: &Form, depth: usize, count: &mut usize) -> Result<(), Invalid> {
        *count += 1;
        if !matches!(form, Form::Any(_)) {
            check_name("attribute", &self.attribute)?;
        }
        match form {
            Form::OneOf(values) => check_scalars(values).and_then(|()| check_comparable(values)).within("oneOf"),
            Form::NoneOf(values) => check_scalars(values).and_then(|()| check_comparable(values)).within("noneOf"),
            Form::Range { min, .. } if min.is_nan() => Err(Invalid::new("min", "is NaN; it must be a number")),
            Form::Range { max, .. } if max.is_nan() => Err(Invalid::new("max", "is NaN; it must be a number")),
            Form::Range { min, max } if min > max => {
                Err(Invalid::new("min", format_args!("is {min}, above max {max}; no value can meet that")))
            }
            Form::Range { .. } | Form::Shared => Ok(()),
            Form::Within(gap) => check_not_negative("within", *gap),
            Form::Any(nested) => (nested.iter().enumerate())
                .try_for_each(|(index, nested)| nested.validate(depth + 1, count).within_item("any", index)),
        }
    }
}

impl Affinity {
    pub fn new(attribute: impl Into<Text>, margin: f64) -> Self {
        Self { attribute: attribute.into(), margin, weight: 1.0, hard: false, dissimilar: false, worth_seconds: None }
    }

    fn validate(&self) -> Result<(), Invalid> {
        check_name("attribute", &self.attribute)?;
        check_not_negative("margin", self.margin)?;
        if self.attribute == LATENCY && self.margin == 0.0 {
            return Err(Invalid::new("margin", "is 0; give the latency at which the score reaches its end"));
        }
        if let Some(worth) = self.worth_seconds {
            seconds("worthSeconds", worth)?;
            if self.dissimilar {
                return Err(Invalid::new("worthSeconds", "prices closeness, so it cannot go with dissimilar"));
            }
            if self.margin > 0.0 && worth / self.margin > limits::MAGNITUDE {
                return Err(Invalid::new("margin", format_args!("is {:e}, which is too small to price", self.margin)));
            }
        }
        check_number("weight", self.weight)
    }
}

/// Checks the requirements and affinities of a ticket or a pool.
pub(super) fn check_wishes(requirements: &[Requirement], affinities: &[Affinity]) -> Result<(), Invalid> {
    let mut count = 0;
    for (index, requirement) in requirements.iter().enumerate() {
        requirement.validate(1, &mut count).within_item("requirements", index)?;
    }
    check_size("requirements", count, limits::REQUIREMENTS, "requirements")?;
    check_size("affinities", affinities.len(), limits::AFFINITIES, "affinities")?;
    (affinities.iter().enumerate())
        .try_for_each(|(index, affinity)| affinity.validate().within_item("affinities", index))
}

/// Refuses a requirement or an affinity on a built-in attribute that only constraints can read.
pub fn check_readable(requirements: &[Requirement], affinities: &[Affinity]) -> Result<(), Invalid> {
    let unreadable = |name: &str| {
        let problem = format_args!("is {name}, which only constraints can read, so this would have no effect");
        Err(Invalid::new("attribute", problem))
    };
    for (index, requirement) in requirements.iter().enumerate() {
        let mut built_in = None;
        requirement.walk(&mut |name, _| {
            if name == LATENCY || BUILT_IN_ATTRIBUTES.contains(&name.as_str()) {
                built_in = Some(name);
            }
        });
        if let Some(name) = built_in {
            return unreadable(name).within_item("requirements", index);
        }
    }
    match affinities.iter().position(|affinity| BUILT_IN_ATTRIBUTES.contains(&affinity.attribute.as_str())) {
        Some(index) => unreadable(&affinities[index].attribute).within_item("affinities", index),
        None => Ok(()),
    }
}
