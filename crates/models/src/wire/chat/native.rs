use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What goes back to the same model with its text and calls.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Native {
    /// Reasoning, under the names that it came in.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
    /// Each call's `extra_content`, where Gemini puts its signature.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<Value>,
}
