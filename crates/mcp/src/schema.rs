//! Rewrites a tool's schema into one that every model service takes. One bad schema would fail every request.
//!
//! Where the two differ, the new schema allows more than the old, and the server still checks its arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Map, Value, json};

const NAME_CHARS: usize = 64;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Why a tool is not offered to any model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    NotAnObject,
    /// Holds the `$ref` that stands for the arguments as a whole.
    BrokenReference(String),
    RepeatedName,
}

impl fmt::Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnObject => write!(formatter, "its arguments are not an object"),
            Self::BrokenReference(path) => write!(formatter, "its arguments are at {path:?}, which its schema lacks"),
            Self::RepeatedName => write!(formatter, "an earlier tool has the same name"),
        }
    }
}

pub struct Rewritten {
    pub schema: Value,
    /// The server's name for each argument that models know by another.
    pub own_names: BTreeMap<String, String>,
}

pub fn rewrite(original: &Value) -> Result<Rewritten, Flaw> {
    let mut rewriter = Rewriter { original, definitions: Vec::new() };
    let mut arguments = Arguments::default();
    rewriter.gather(original, Need::Always, &mut arguments)?;
    let mut own_names = BTreeMap::new();
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (own, property) in &arguments.properties {
        let is_taken =
            |name: &str| properties.contains_key(name) || (name != own && arguments.properties.contains_key(name));
        let name = plain_name(own, is_taken);
        if arguments.required.contains(own) {
            required.push(name.clone());
        }
        if name != *own {
            own_names.insert(name.clone(), own.clone());
        }
        properties.insert(name, property.clone());
    }
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    for keyword in ["description", "additionalProperties"] {
        if let Some(value) = original.get(keyword).and_then(|value| rewriter.keyword(keyword, value)) {
            schema[keyword] = value;
        }
    }
    // Writing one definition can bring up more.
    let mut written = 0;
    while let Some(Definition { name, target, .. }) = rewriter.definitions.get(written).cloned() {
        schema["$defs"][name] = rewriter.subschema(target);
        written += 1;
    }
    Ok(Rewritten { schema, own_names })
}

/// A name that Anthropic takes for an argument, which `$filter` and `ids[]` are not.
fn plain_name(own: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-');
    let plain = own.chars().take(NAME_CHARS).map(|character| if is_plain(character) { character } else { '_' });
    let base: String = if own.is_empty() { "_".into() } else { plain.collect() };
    let mut name = base.clone();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("{base:.56}_{number}");
    }
    name
}

/// The root must be one plain object, so the properties of all its parts are offered side by side.
#[derive(Default)]
struct Arguments {
    properties: Map<String, Value>,
    required: BTreeSet<String>,
    followed_references: BTreeSet<String>,
}

/// Whether a part of the root holds for every call, or is one of several alternatives.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Always,
    Alternative,
}

struct Rewriter<'a> {
    original: &'a Value,
    /// Only what is referred to, so a definition that no argument uses costs no tokens.
    definitions: Vec<Definition<'a>>,
}

#[derive(Clone)]
struct Definition<'a> {
    path: &'a str,
    name: String,
    target: &'a Value,
}

impl<'a> Rewriter<'a> {
    fn gather(&mut self, part: &'a Value, need: Need, arguments: &mut Arguments) -> Result<(), Flaw> {
        let types = known_types(&part["type"]);
        if need == Need::Always && !types.is_empty() && !types.contains(&"object") {
            return Err(Flaw::NotAnObject);
        }
        for (name, property) in part["properties"].as_object().into_iter().flatten() {
            let property = self.subschema(property);
            let known = arguments.properties.entry(name).or_insert_with(|| property.clone());
            if *known != property {
                *known = json!({"anyOf": [known.take(), property]});
            }
        }
        if need == Need::Always {
            arguments.required.extend(list(&part["required"]).iter().filter_map(Value::as_str).map(String::from));
        }
        if let Some(path) = part["$ref"].as_str()
            && arguments.followed_references.insert(path.into())
        {
            let target = self.target(path).ok_or_else(|| Flaw::BrokenReference(path.into()))?;
            self.gather(target, need, arguments)?;
        }
        for (keyword, need) in [("allOf", need), ("oneOf", Need::Alternative), ("anyOf", Need::Alternative)] {
            for branch in list(&part[keyword]) {
                self.gather(branch, need, arguments)?;
            }
        }
        Ok(())
    }

    fn target(&self, path: &str) -> Option<&'a Value> {
        self.original.pointer(path.strip_prefix('#')?)
    }

    fn subschema(&mut self, original: &'a Value) -> Value {
        let mut schema = json!({});
        for (keyword, value) in original.as_object().into_iter().flatten() {
            if let Some(value) = self.keyword(keyword, value) {
                schema[keyword] = value;
            }
        }
        if known_types(&schema["type"]).contains(&"array") && schema["items"].is_null() {
            // OpenAI and Gemini refuse an array without it.
            schema["items"] = json!({});
        }
        if let Some(properties) = original["properties"].as_object()
            && let Some(Value::Array(required)) = schema.get_mut("required")
        {
            required.retain(|name| name.as_str().is_some_and(|name| properties.contains_key(name)));
        }
        schema
    }

    /// The keyword's value as draft 2020-12 has it. None if it is malformed, or tells a model nothing.
    fn keyword(&mut self, keyword: &str, value: &'a Value) -> Option<Value> {
        let keep_if = |is_sound: bool| is_sound.then(|| value.clone());
        match keyword {
            "$ref" => self.reference(value.as_str()?),
            "type" => match known_types(value).as_slice() {
                [] => None,
                [only] => Some(json!(only)),
                several => Some(json!(several)),
            },
            "properties" | "patternProperties" => {
                Some(value.as_object()?.iter().map(|(name, schema)| (name, self.subschema(schema))).collect())
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => self.subschemas(value),
            // Older drafts write a tuple so.
            "items" if value.is_array() => Some(json!({"anyOf": self.subschemas(value)?})),
            "additionalProperties" if value.is_boolean() => Some(value.clone()),
            "items" | "additionalProperties" | "propertyNames" => Some(self.subschema(value)),
            "required" => {
                let names: BTreeSet<&str> = value.as_array()?.iter().filter_map(Value::as_str).collect();
                Some(json!(names))
            }
            "enum" | "examples" => keep_if(!list(value).is_empty()),
            "description" | "title" | "format" | "pattern" => keep_if(value.is_string()),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                keep_if(value.is_number())
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" => keep_if(value.is_u64()),
            "uniqueItems" | "nullable" | "deprecated" => keep_if(value.is_boolean()),
            "const" | "default" => Some(value.clone()),
            _ => None,
        }
    }

    fn subschemas(&mut self, value: &'a Value) -> Option<Value> {
        let schemas: Vec<Value> = list(value).iter().map(|schema| self.subschema(schema)).collect();
        (!schemas.is_empty()).then(|| schemas.into())
    }

    /// Whatever is referred to moves to `$defs`, where every service looks for it.
    fn reference(&mut self, path: &'a str) -> Option<Value> {
        let name = match self.definitions.iter().find(|definition| definition.path == path) {
            Some(definition) => definition.name.clone(),
            None => {
                let target = self.target(path)?;
                let is_taken = |name: &str| self.definitions.iter().any(|definition| definition.name == name);
                let name = plain_name(path.rsplit('/').next()?, is_taken);
                self.definitions.push(Definition { path, name: name.clone(), target });
                name
            }
        };
        Some(format!("#/$defs/{name}").into())
    }
}

/// The JSON types that `type` names, in any case.
fn known_types(value: &Value) -> Vec<&'static str> {
    let named = || list(value).iter().chain([value]).filter_map(Value::as_str);
    TYPES.into_iter().filter(|known| named().any(|name| name.eq_ignore_ascii_case(known))).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(original: Value) -> Value {
        rewrite(&original).unwrap().schema
    }

    #[test]
    fn a_sound_schema_is_unchanged() {
        let sound = json!({"type": "object", "required": ["type"], "additionalProperties": false, "properties": {
            "type": {"type": "string", "enum": ["a"], "description": "Which.", "default": "a"},
            "rows": {"type": ["array", "null"], "maxItems": 3, "items": {"type": "object", "properties": {"$id": {}}}},
        }});
        assert_eq!(rewritten(sound.clone()), sound);
    }

    #[test]
    fn the_parts_of_the_root_are_joined_with_what_they_require() {
        let part = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name, "absent"]});
        let schema = rewritten(json!({"$ref": "#/definitions/all", "definitions": {
            "all": {"allOf": [part("a"), {"$ref": "#/definitions/all"}, part("b")], "oneOf": [part("c"), {"type": "null"}]},
        }}));
        let text = json!({"type": "string"});
        let expected =
            json!({"type": "object", "properties": {"a": text, "b": text, "c": text}, "required": ["a", "b"]});
        assert_eq!(schema, expected);
    }

    #[test]
    fn older_drafts_and_slips_are_mended() {
        for (property, expected) in [
            (json!({"type": "array"}), json!({"type": "array", "items": {}})),
            (
                json!({"items": [{"type": "INTEGER"}], "additionalItems": false}),
                json!({"items": {"anyOf": [{"type": "integer"}]}}),
            ),
            (json!({"minimum": 0, "exclusiveMinimum": true, "required": true}), json!({"minimum": 0})),
            (json!({"type": "any", "description": null, "enum": [], "$ref": "#/nowhere"}), json!({})),
            (
                json!({"properties": {"a": {}}, "required": ["a", "b"]}),
                json!({"properties": {"a": {}}, "required": ["a"]}),
            ),
            (json!(true), json!({})),
        ] {
            assert_eq!(rewritten(json!({"properties": {"p": property}}))["properties"]["p"], expected);
        }
    }

    #[test]
    fn only_definitions_in_use_are_kept_and_cycles_end() {
        let node = json!({"properties": {"next": {"$ref": "#/definitions/node"}}});
        let schema = rewritten(
            json!({"properties": {"head": {"$ref": "#/definitions/node"}}, "definitions": {"node": node, "idle": {}}}),
        );
        assert_eq!(schema["properties"]["head"], json!({"$ref": "#/$defs/node"}));
        assert_eq!(schema["$defs"], json!({"node": {"properties": {"next": {"$ref": "#/$defs/node"}}}}));
    }

    #[test]
    fn arguments_that_cannot_be_described_are_a_flaw() {
        assert_eq!(rewrite(&json!({"type": "string"})).err(), Some(Flaw::NotAnObject));
        assert_eq!(rewrite(&json!({"$ref": "other.json"})).err(), Some(Flaw::BrokenReference("other.json".into())));
    }
}
