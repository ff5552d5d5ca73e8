use std::ops::Range;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Marks a tool of another program, whose calls are never mended or repeated.
pub const EXTERNAL_TOOL_PREFIX: &str = "mcp__";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl ToolSpec {
    /// The schema of an argument type, in the plain subset that every service takes.
    pub fn schema_of<T: JsonSchema>() -> Value {
        let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify)).with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        settings.into_generator().into_root_schema_for::<T>().to_value()
    }
}

fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "default", "minimum", "additionalProperties"] {
        schema.remove(keyword);
    }
    // An optional argument is one that `required` leaves out, not a union with null.
    if let Some(kind) = schema.get("type").and_then(|kinds| kinds.get(0)).cloned() {
        schema.insert("type".into(), kind);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The service's id, which can repeat from one answer to the next.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so possibly not JSON.
    pub arguments: String,
}

impl ToolCall {
    /// One line for a person: the tool, and the argument that says most about the call.
    pub fn summary(&self) -> String {
        crate::headline(&format!("{} {}", self.name, self.subject()))
    }

    /// The start of the argument that says most about the call. Empty if there is none.
    pub fn subject(&self) -> String {
        const TELLING: [&str; 9] =
            ["/command", "/pattern", "/glob", "/path", "/handle", "/question", "/verdict", "/tasks/0/task", "/reason"];
        let arguments: Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let detail = TELLING.iter().find_map(|pointer| arguments.pointer(pointer)?.as_str());
        crate::headline(detail.unwrap_or_default())
    }
}

/// Reads a call's arguments. The error is for the model, and names the argument at fault.
pub fn parse_arguments<T: DeserializeOwned>(tool: &str, arguments: &str) -> Result<T, String> {
    let value: Value = serde_json::from_str(arguments)
        .map_err(|error| format!("`{tool}` did not run: its arguments are cut off or not JSON ({error})."))?;
    if !value.is_object() {
        return Err(format!("`{tool}` did not run: its arguments must be a JSON object."));
    }
    serde_path_to_error::deserialize(value).map_err(|error| format!("`{tool}` did not run: {error}."))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolOutput {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The version of a file that the dialog now knows. The model is not sent this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saw: Option<FileVersion>,
    /// The nested AGENTS.md files whose text this result delivers. The model is not sent this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
}

impl ToolOutput {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::ok(text) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileVersion {
    pub path: String,
    pub version: String,
    /// The lines, counted from 1, of this version that the dialog does not know from this result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Range<u32>>,
}
