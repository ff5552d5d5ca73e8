//! What passes between a model and Baton, in no provider's words.

mod aliases;
mod call_as_text;
mod digest;
mod failure;
mod loose_json;
mod mend;
mod secrets;
mod text;
mod tool;
mod usage;

pub use call_as_text::is_call_written_as_text;
pub use digest::{DIGEST_BYTES, Digest, Digester, digest};
pub use failure::{Failure, FailureKind};
pub use mend::mend_call;
pub use secrets::Secrets;
pub use text::{RESULT_BYTES, clip, headline, plain_line, title};
pub use tool::{EXTERNAL_TOOL_PREFIX, FileVersion, Image, ToolCall, ToolOutput, ToolSpec, parse_arguments};
pub use usage::{Charge, Usage};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One entry of a course, in the order the model sees it.
#[derive(Clone, Copy, Debug)]
pub enum Message<'a> {
    /// What the runtime tells the model. Several may follow each other.
    Told(&'a str),
    Answer(&'a Answer),
    /// The result of the latest answer's call at `index`. Results can come in any order, and all
    /// of them come before the next `Told`.
    Result {
        index: usize,
        output: &'a ToolOutput,
    },
}

/// A model's whole answer. One that broke off is a [`Failure`] instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Finished,
    /// Cut off at the output limit.
    Truncated,
    /// The service wants the answer sent back so that it can go on.
    Paused,
}

/// What the service needs back beyond text and calls, such as signed reasoning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Native {
    /// Names the wire format, endpoint and model. No other model is sent `json`.
    pub origin: String,
    /// Kept as text so that it replays byte for byte.
    pub json: String,
}
