//! Turns a call that can mean only one thing into the call that it means.
//!
//! Nothing is refused here. Whatever is in doubt is left as it is, for the tool to refuse by name.

use serde_json::Value;

use crate::aliases::{self, Arguments};
use crate::loose_json::parse_loosely;
use crate::{EXTERNAL_TOOL_PREFIX, ToolCall};

/// The call to run in place of `call`, or none if there is nothing to mend.
/// `schema` gives the schema of each built-in tool among those `offered`.
pub fn mend_call(call: &ToolCall, offered: &[&str], schema: impl Fn(&str) -> Option<Value>) -> Option<ToolCall> {
    if call.name.starts_with(EXTERNAL_TOOL_PREFIX) {
        return None;
    }
    let written: Option<Value> = serde_json::from_str(&call.arguments).ok();
    let arguments = match written.clone() {
        None if call.arguments.trim().is_empty() => Arguments::new(),
        None => into_object(parse_loosely(&call.arguments)?)?,
        Some(value) => into_object(value)?,
    };
    let called = aliases::bare_name(&call.name);
    let mut arguments = unwrapped(arguments, called);
    let tool = match called {
        name if offered.contains(&name) => name,
        name if aliases::is_editor(name) => aliases::editor_tool(&mut arguments, offered)?,
        name => aliases::tool(name, offered)?,
    };
    let schema = schema(tool)?;
    aliases::translate(called, tool, &mut arguments);
    let mended = Value::Object(mend_object(in_its_list(arguments, &schema), &schema));
    let is_changed = tool != call.name || written.as_ref() != Some(&mended);
    is_changed.then(|| ToolCall { id: call.id.clone(), name: tool.into(), arguments: mended.to_string() })
}

/// An object, which may have been put in quotes as a whole.
fn into_object(value: Value) -> Option<Arguments> {
    match value {
        Value::Object(arguments) => Some(arguments),
        Value::String(text) => into_object(parse_loosely(&text)?),
        _ => None,
    }
}

/// The arguments, out of the envelope that a whole call has: `{"arguments": {...}}`, perhaps with the tool's name.
fn unwrapped(arguments: Arguments, called: &str) -> Arguments {
    let has_name = arguments.get("name").is_some_and(|name| name == called);
    let inner = aliases::ENVELOPES.iter().find_map(|key| into_object(arguments.get(*key)?.clone()));
    inner.filter(|_| arguments.len() == 1 + usize::from(has_name)).unwrap_or(arguments)
}

fn names_in(schema: &Value) -> Vec<&str> {
    schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys()).map(String::as_str).collect()
}

/// A tool that takes nothing but a list may be called with one item's arguments.
fn in_its_list(arguments: Arguments, schema: &Value) -> Arguments {
    let [list] = names_in(schema)[..] else { return arguments };
    let item_names = names_in(&schema["properties"][list]["items"]);
    let names_any = |ours: &[&str]| arguments.keys().any(|name| aliases::argument(name, ours).is_some());
    if item_names.is_empty() || names_any(&[list]) || !names_any(&item_names) {
        return arguments;
    }
    Arguments::from_iter([(list.into(), Value::Object(arguments))])
}

fn mend_object(mut arguments: Arguments, schema: &Value) -> Arguments {
    let ours = names_in(schema);
    let strangers: Vec<String> = arguments.keys().filter(|name| !ours.contains(&name.as_str())).cloned().collect();
    for name in strangers {
        let value = arguments[&name].clone();
        // Two names with two values for one argument are a doubt.
        let is_free = |our: &&str| arguments.get(*our).is_none_or(|other| other.is_null() || *other == value);
        if let Some(our) = aliases::argument(&name, &ours).filter(is_free) {
            arguments.shift_remove(&name);
            arguments.insert(our.into(), value);
        } else if is_blank(&value) || aliases::is_needless(&name, &value) {
            arguments.shift_remove(&name);
        }
    }
    arguments.retain(|name, value| {
        let Some(property) = schema["properties"].get(name) else { return true };
        let is_required = schema["required"].as_array().is_some_and(|required| required.iter().any(|it| it == name));
        let is_left_out = |value: &Value| !is_required && stands_for_nothing(name, value, property);
        if is_left_out(value) {
            return false;
        }
        mend_value(value, property);
        !is_left_out(value)
    });
    arguments
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Arguments::is_empty)
}

/// Models fill in optional arguments that they mean to leave out. An offset of zero is a place, though.
fn stands_for_nothing(name: &str, value: &Value, schema: &Value) -> bool {
    let is_zero = value.as_f64() == Some(0.0) && name != "offset" && schema["type"] != "boolean";
    // Where text is wanted, these words are text.
    let says_none =
        schema["type"] != "string" && matches!(value.as_str(), Some("None" | "none" | "null" | "undefined"));
    let is_proper_list = value.is_array() && schema["type"] == "array";
    (is_blank(value) && !is_proper_list) || is_zero || says_none
}

fn mend_value(value: &mut Value, schema: &Value) {
    let Some(kind) = schema["type"].as_str() else { return };
    if kind != "string"
        && let Some(text) = value.as_str()
        && let Some(unquoted) = parse_loosely(&if kind == "boolean" { text.to_lowercase() } else { text.into() })
    {
        *value = unquoted;
    }
    match (kind, &mut *value) {
        ("string", Value::Number(number)) if !number.is_f64() => *value = number.to_string().into(),
        ("string", Value::String(text)) => {
            let choices: Vec<_> = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            if !choices.is_empty()
                && let Some(choice) = aliases::choice(text, &choices)
            {
                *text = choice.into();
            }
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0) {
                *value = (whole as i64).into();
            }
        }
        ("boolean", Value::Number(number)) if let Some(bit @ (0 | 1)) = number.as_u64() => *value = (bit == 1).into(),
        ("object", Value::Object(arguments)) => *arguments = mend_object(std::mem::take(arguments), schema),
        ("array", Value::Object(_)) => {
            *value = Value::Array(vec![value.take()]);
            mend_value(value, schema);
        }
        ("array", Value::Array(items)) => {
            for item in items {
                mend_value(item, &schema["items"]);
            }
        }
        _ => {}
    }
}
