//! The three wire formats. `format` says what each must do.

mod anthropic;
mod chat;
mod ending;
mod format;
mod layout;
mod output;
mod responses;

use baton_transcript::ToolSpec;
use serde_json::{Value, json};

pub(crate) use self::ending::is_empty;
pub(crate) use self::format::{Call, Decoder, NO_ANSWER, Outcome, Turn};
use self::format::{Opening, Wire, cache_marker};
pub(crate) use self::output::Output;
use crate::config::Api;
use crate::json::merge;
use crate::model::Model;

pub(crate) fn of(api: Api) -> &'static dyn Wire {
    match api {
        Api::Chat => &chat::Chat,
        Api::Responses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
    }
}

/// The format's own opening, with the fields that all formats share and those that the user added.
pub(crate) fn opening(model: &Model, system: &str, tools: &[ToolSpec], cache_key: &str) -> Opening {
    let wire = of(model.api());
    let system = Some(system).filter(|system| !system.trim().is_empty());
    let own = wire.opening(model, system, cache_key);
    let mut fields = json!({"model": model.id, "stream": true});
    merge(&mut fields, own.fields);
    if let Some(marker) = cache_marker(model) {
        // At the top level it marks the last block, so that no stored message ever changes.
        fields["cache_control"] = marker;
    }
    for extra in [&model.dialect.body, &model.config.body].into_iter().flatten() {
        merge(&mut fields, extra.clone().into());
    }
    if !tools.is_empty() {
        fields["tools"] = tools.iter().map(|tool| wire.tool(model, tool)).collect();
    }
    Opening { fields, ..own }
}

pub(crate) fn told(text: &str) -> Value {
    json!({"role": "user", "content": text})
}
