//! The steps of adding a setting or a kind of record that the compiler does not find.

use std::collections::BTreeSet;

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind as FieldKind, Value};

use crate::config::json_schema;
use crate::settings::settings_from_wire;
use crate::state::Kind;
use crate::wire::{descriptor, descriptors, v1};

/// Settings in which one field has some value that is not its default.
fn with_only(field: &FieldDescriptor) -> v1::PoolSettings {
    let value_of = |kind: FieldKind| match kind {
        FieldKind::Double => Value::F64(7.0),
        FieldKind::Uint32 => Value::U32(7),
        FieldKind::Bool => Value::Bool(true),
        FieldKind::String => Value::String("unheard".into()),
        other => Value::default_value(&other),
    };
    let value = match field.kind() {
        FieldKind::Message(entry) if field.is_map() => {
            let key = value_of(FieldKind::String).into_map_key().unwrap();
            Value::Map([(key, value_of(entry.map_entry_value_field().kind()))].into())
        }
        kind if field.is_list() => Value::List(vec![value_of(kind)]),
        kind => value_of(kind),
    };
    let mut message = DynamicMessage::new(descriptor::<v1::PoolSettings>());
    message.set_field(field, value);
    message.transcode_to().unwrap()
}

#[test]
fn every_setting_is_read() {
    let defaults = settings_from_wire(&v1::PoolSettings::default());
    // The first two are the config's, and an empty map or step says nothing.
    let unseen = ["rules", "rulesParams", "attributeDefaults", "relax"];
    for field in descriptor::<v1::PoolSettings>().fields().filter(|field| !unseen.contains(&field.json_name())) {
        assert_ne!(settings_from_wire(&with_only(&field)), defaults, "nothing reads {}", field.json_name());
    }
}

#[test]
fn the_schema_has_the_choices_that_a_setting_takes() {
    let (schema, mut with_choices) = (json_schema(), 0);
    for field in descriptor::<v1::PoolSettings>().fields() {
        let problem = settings_from_wire(&with_only(&field)).err().map(|invalid| invalid.problem).unwrap_or_default();
        if let Some((_, names)) = problem.split_once("it must be one of ") {
            let property = &schema["$defs"]["PoolSettings"]["properties"][field.json_name()];
            let listed = &property.get("additionalProperties").unwrap_or(property)["enum"];
            assert_eq!(*listed, serde_json::from_str::<serde_json::Value>(names).unwrap(), "{}", field.json_name());
            with_choices += 1;
        }
    }
    assert!(with_choices > 0);
}

#[test]
fn every_message_named_as_a_record_has_a_kind() {
    let kinds: BTreeSet<_> = Kind::ALL.iter().map(|kind| format!("{kind:?}Record")).collect();
    for message in descriptors().all_messages().filter(|message| message.name().ends_with("Record")) {
        assert!(kinds.contains(message.name()), "{} is not in the table of kinds", message.name());
    }
}
