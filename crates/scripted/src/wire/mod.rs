//! The three wire formats, from the service's side.

mod anthropic;
mod chat;
mod responses;
mod shared;

use serde_json::{Value, json};

pub(crate) use self::anthropic::{is_refresh, refreshed};
use self::shared::require;
pub(crate) use self::shared::{Answer, Events, Prompt, count_images};
use crate::api::Api;
use crate::reply::Fault;

impl Api {
    pub(crate) fn read(self, body: &Value) -> Result<Prompt, String> {
        require(body["stream"] == true || is_refresh(self, body), "only streams are served: set stream to true")?;
        let sampling = ["temperature", "top_p", "top_k"];
        require(sampling.iter().all(|name| body.get(name).is_none()), "this model takes no sampling parameters")?;
        match self {
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Anthropic => anthropic::read(body),
        }
    }

    pub(crate) fn events(self, answer: &Answer<'_>) -> Events {
        match self {
            Self::Chat => chat::events(answer),
            Self::Responses => responses::events(answer),
            Self::Anthropic => anthropic::events(answer),
        }
    }

    pub(crate) fn error(self, Fault { code, message, .. }: &Fault) -> Value {
        match self {
            Self::Anthropic => json!({"type": "error", "error": {"type": code, "message": message}}),
            Self::Chat | Self::Responses => json!({"error": {"message": message, "type": code, "code": code}}),
        }
    }
}
