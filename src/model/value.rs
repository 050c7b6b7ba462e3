//! Attribute values.

use super::invalid::EXACT_BELOW;
use super::{Invalid, Within, check_name, check_number, check_size, limits};

/// A string that keeps short contents inline.
pub type Text = compact_str::CompactString;

/// A number or a text. The two never equal each other.
#[derive(Debug, Clone, PartialEq)]
pub enum Scalar {
    Number(f64),
    Text(Text),
}

/// What an attribute holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    One(Scalar),
    List(Vec<Scalar>),
}

/// Named values. No name comes twice.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(Text, Value)>);

impl Scalar {
    /// The number, if one of the two is a number and the other is the same in quotes.
    pub(super) fn twin(&self, other: &Scalar) -> Option<f64> {
        match (self, other) {
            (Scalar::Number(number), Scalar::Text(text)) | (Scalar::Text(text), Scalar::Number(number)) => {
                (text.trim().parse() == Ok(*number)).then_some(*number)
            }
            _ => None,
        }
    }
}

impl Value {
    pub fn scalars(&self) -> &[Scalar] {
        match self {
            Value::One(scalar) => std::slice::from_ref(scalar),
            Value::List(scalars) => scalars,
        }
    }

    /// The number that ranges and affinities see: the value itself, or a list's first.
    pub fn number(&self) -> Option<f64> {
        match self.scalars().first()? {
            Scalar::Number(number) => Some(*number),
            Scalar::Text(_) => None,
        }
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Value::One(Scalar::Number(number))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::One(Scalar::Text(text.into()))
    }
}

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(held, _)| held == name).map(|(_, value)| value)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.number()
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        check_size("attributes", self.0.len(), limits::ATTRIBUTES, "attributes")?;
        self.0.iter().try_for_each(|(name, value)| {
            check_name("", name)
                .map_err(|invalid| Invalid::new("", format_args!("the name {}", invalid.problem)))
                .and_then(|()| check_scalars(value.scalars()))
                .within_key("attributes", name)
        })
    }
}

/// Whether an attribute is another, or a key of that map, as "maps.dust" is of "maps".
pub fn is_within(attribute: &str, outer: &str) -> bool {
    attribute.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) fn check_scalars(scalars: &[Scalar]) -> Result<(), Invalid> {
    check_size("", scalars.len(), limits::LIST_VALUES, "values")?;
    scalars.iter().try_for_each(|scalar| match scalar {
        Scalar::Number(number) => check_number("", *number),
        Scalar::Text(_) => Ok(()),
    })
}

/// Refuses a number of a 64-bit id's size. Its sender has rounded it, so it equals its neighbours.
pub(super) fn check_comparable(scalars: &[Scalar]) -> Result<(), Invalid> {
    let is_large = |number: f64| (EXACT_BELOW..=u64::MAX as f64).contains(&number.abs());
    if scalars.iter().any(|scalar| matches!(scalar, Scalar::Number(number) if is_large(*number))) {
        return Err(Invalid::new(
            "",
            "is too large a number to be told from its neighbours; send it as a text, in quotes",
        ));
    }
    Ok(())
}
