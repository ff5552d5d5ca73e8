//! Reading and changing JSON whose shape is only a service's promise.

use serde_json::{Map, Value};

/// Services write an absent string as missing, null or empty.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A call's arguments, which a few servers send as an object instead of as text.
pub(crate) fn arguments(value: &Value) -> String {
    if value.is_object() { value.to_string() } else { text(value).into() }
}

/// Appends to a string field of an object.
pub(crate) fn append(object: &mut Map<String, Value>, field: &str, piece: &str) {
    if let Some(Value::String(text)) = object.get_mut(field) {
        text.push_str(piece);
    } else {
        object.insert(field.into(), piece.into());
    }
}

/// Lays `fields` over `base`, table by table.
pub(crate) fn merge(base: &mut Value, fields: Value) {
    match (base, fields) {
        (Value::Object(base), Value::Object(fields)) => {
            for (name, value) in fields {
                merge(base.entry(name).or_insert(Value::Null), value);
            }
        }
        (base, value) => *base = value,
    }
}
