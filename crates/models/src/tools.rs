//! Tool names, schemas and call ids in the form that every service takes.

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

const NAME_CHARS: usize = 64;
const CALL_ID_BYTES: usize = 40;

/// Each tool's own name, and the name that the model knows it by.
#[derive(Default)]
pub(crate) struct ToolNames(Vec<(String, String)>);

impl ToolNames {
    /// The names, and the tools as they are sent. Of two tools with one name, the first counts.
    pub fn declare(tools: &[ToolSpec]) -> (Self, Vec<ToolSpec>) {
        let mut names: Vec<(String, String)> = Vec::new();
        let mut declared = Vec::new();
        for tool in tools {
            if names.iter().any(|(own, _)| *own == tool.name) {
                continue;
            }
            let base = plain_name(&tool.name);
            let mut name = base.clone();
            let mut number = 1;
            while names.iter().any(|(_, sent)| *sent == name)
                || (name != tool.name && tools.iter().any(|other| other.name == name))
            {
                number += 1;
                name = format!("{base:.56}_{number}");
            }
            names.push((tool.name.clone(), name.clone()));
            declared.push(ToolSpec {
                name,
                description: tool.description.clone(),
                schema: object_schema(&tool.schema),
            });
        }
        (Self(names), declared)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Also makes safe a name that the model made up.
    pub fn sent(&self, name: &str) -> String {
        self.0.iter().find(|(own, _)| own == name).map_or_else(|| plain_name(name), |(_, sent)| sent.clone())
    }

    pub fn own(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(_, sent)| sent == name).map(|(own, _)| own.as_str())
    }
}

pub(crate) fn is_portable_id(id: &str) -> bool {
    (1..=CALL_ID_BYTES).contains(&id.len()) && id.chars().all(is_plain)
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn plain_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".into();
    }
    name.chars().take(NAME_CHARS).map(|character| if is_plain(character) { character } else { '_' }).collect()
}

/// The root must be a plain object, so the properties of its alternatives are offered side by side.
/// New MCP tools arrive in that form. Those that format 1 stored do not.
fn object_schema(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    for combinator in ["oneOf", "anyOf", "allOf"] {
        root.shift_remove(combinator);
        for branch in schema[combinator].as_array().into_iter().flatten() {
            let target = branch["$ref"].as_str().and_then(|path| schema.pointer(path.strip_prefix('#')?));
            for (name, property) in target.unwrap_or(branch)["properties"].as_object().into_iter().flatten() {
                let known = properties.entry(name).or_insert_with(|| property.clone());
                if known != property {
                    *known = json!({"anyOf": [known.take(), property]});
                }
            }
        }
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}
