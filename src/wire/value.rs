//! Attribute values, free-form JSON and times on the wire.

use prost::Message;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Timestamp};

use crate::model::{Attributes, Invalid, Scalar, Time, Value, Within, check_size, limits};

pub fn attributes_from_wire(attributes: Option<&Struct>) -> Result<Attributes, Invalid> {
    let attribute = |(name, value): (&String, &prost_types::Value)| {
        let value = match &value.kind {
            Some(Kind::ListValue(list)) => scalars_from_wire(list).map(Value::List),
            _ => scalar_from_wire(value).map(Value::One),
        };
        Ok((name.into(), value.within_key("attributes", name)?))
    };
    attributes.iter().flat_map(|attributes| &attributes.fields).map(attribute).collect::<Result<_, _>>().map(Attributes)
}

pub fn attributes_to_wire(attributes: &Attributes) -> Option<Struct> {
    let fields = attributes.0.iter().map(|(name, value)| {
        let value = match value {
            Value::One(scalar) => scalar_to_wire(scalar),
            Value::List(scalars) => Kind::ListValue(scalars_to_wire(scalars)).into(),
        };
        (name.to_string(), value)
    });
    (!attributes.0.is_empty()).then(|| Struct { fields: fields.collect() })
}

pub fn scalars_from_wire(list: &ListValue) -> Result<Vec<Scalar>, Invalid> {
    list.values.iter().enumerate().map(|(index, value)| scalar_from_wire(value).within_item("", index)).collect()
}

pub fn scalars_to_wire(scalars: &[Scalar]) -> ListValue {
    ListValue { values: scalars.iter().map(scalar_to_wire).collect() }
}

fn scalar_from_wire(value: &prost_types::Value) -> Result<Scalar, Invalid> {
    let found = match &value.kind {
        Some(Kind::NumberValue(number)) => return Ok(Scalar::Number(*number)),
        Some(Kind::StringValue(text)) => return Ok(Scalar::Text(text.into())),
        Some(Kind::BoolValue(true)) => "true",
        Some(Kind::BoolValue(false)) => "false",
        Some(Kind::ListValue(_)) => "a list inside a list",
        Some(Kind::StructValue(_)) => "an object",
        Some(Kind::NullValue(_)) | None => "null",
    };
    Err(Invalid::new("", format_args!("is {found}; it must be a number or a text")))
}

fn scalar_to_wire(scalar: &Scalar) -> prost_types::Value {
    match scalar {
        Scalar::Number(number) => Kind::NumberValue(*number).into(),
        Scalar::Text(text) => Kind::StringValue(text.to_string()).into(),
    }
}

/// Checks that a free-form value, such as an assignment, can be stored and written as JSON.
pub fn check_json(path: &str, value: Option<&prost_types::Value>) -> Result<(), Invalid> {
    fn check(value: &prost_types::Value, depth: usize) -> Result<(), Invalid> {
        check_size("", depth, limits::JSON_DEPTH, "levels of nesting")?;
        match &value.kind {
            Some(Kind::NumberValue(number)) if !number.is_finite() => {
                Err(Invalid::new("", format_args!("holds {number}, which JSON cannot")))
            }
            Some(Kind::ListValue(list)) => list.values.iter().try_for_each(|item| check(item, depth + 1)),
            Some(Kind::StructValue(object)) => object.fields.values().try_for_each(|item| check(item, depth + 1)),
            _ => Ok(()),
        }
    }
    let Some(value) = value else { return Ok(()) };
    check(value, 0).and_then(|()| check_size("", value.encoded_len(), limits::JSON_BYTES, "bytes")).within(path)
}

pub fn timestamp(time: Time) -> Timestamp {
    Timestamp { seconds: (time.0 / 1_000_000) as i64, nanos: (time.0 % 1_000_000 * 1_000) as i32 }
}

pub fn time_from_wire(timestamp: Timestamp) -> Time {
    Time(
        (timestamp.seconds.max(0) as u64)
            .saturating_mul(1_000_000)
            .saturating_add(timestamp.nanos.max(0) as u64 / 1_000),
    )
}
