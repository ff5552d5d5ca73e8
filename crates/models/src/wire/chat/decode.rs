use baton_transcript::{Answer, Failure, ToolCall};
use serde_json::{Map, Value, json};

use super::native::Native;
use crate::json::{append, arguments, list, text};
use crate::tools::is_portable_id;
use crate::wire::ending::{self, cut_short, declined};
use crate::wire::format::Decoder;
use crate::wire::output::Output;

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

#[derive(Default)]
pub(super) struct Chunks {
    text: String,
    refusal: String,
    reasoning: Option<(&'static str, String)>,
    details: Vec<Map<String, Value>>,
    slots: Vec<Slot>,
    finish_reason: String,
    /// What follows an answer has come: `[DONE]`, or a last chunk with only the usage.
    is_closed: bool,
}

#[derive(Default)]
struct Slot {
    index: Option<u64>,
    call: ToolCall,
    extra: Value,
}

impl Decoder for Chunks {
    fn event(&mut self, chunk: Value, output: &mut Output) {
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        self.add_content(&delta["content"], output);
        self.refusal += text(&delta["refusal"]);
        self.add_reasoning(delta, output);
        for call in list(&delta["tool_calls"]) {
            self.add_call(call, output);
        }
        // OpenRouter reports Gemini's malformed answers as ordinary stops.
        let native_reason = text(&choice["native_finish_reason"]);
        let is_malformed = native_reason.to_ascii_lowercase().starts_with("malformed");
        let reason = if is_malformed { native_reason } else { text(&choice["finish_reason"]) };
        // Some servers finish twice, and the reason that says more must stand.
        if !reason.is_empty() && matches!(self.finish_reason.as_str(), "" | "stop" | "tool_calls") {
            self.finish_reason = reason.into();
        }
        self.is_closed = choice.is_null() && chunk["usage"].is_object();
    }

    fn done(&mut self) {
        self.is_closed = true;
    }

    fn finish(&mut self) -> Result<(Answer, Option<String>), Failure> {
        let chunks = std::mem::take(self);
        if chunks.finish_reason.is_empty() && !chunks.seems_whole() {
            return Err(cut_short());
        }
        if !chunks.refusal.trim().is_empty() {
            return Err(declined(&chunks.refusal));
        }
        let mut native = Native::default();
        if !chunks.details.is_empty() {
            native.fields.insert("reasoning_details".into(), chunks.details.into());
        } else if let Some((field, reasoning)) = chunks.reasoning {
            native.fields.insert(field.into(), reasoning.into());
        }
        let (calls, extras): (Vec<_>, Vec<_>) = chunks.slots.into_iter().map(|slot| (slot.call, slot.extra)).unzip();
        if extras.iter().any(|extra| !extra.is_null()) {
            native.extras = extras;
        }
        // An odd id goes back unchanged only to the model that wrote it, so the origin must be on record.
        let has_odd_ids = calls.iter().any(|call| !call.id.is_empty() && !is_portable_id(&call.id));
        let is_needed = has_odd_ids || !native.fields.is_empty() || !native.extras.is_empty();
        let mut answer = Answer { text: chunks.text, calls, ..Answer::default() };
        answer.stop = ending::stop(&chunks.finish_reason, &answer)?;
        Ok((answer, is_needed.then(|| json!(native).to_string())))
    }
}

impl Chunks {
    /// Some gateways give no finish reason. Others close a stream in good order although its source broke off.
    fn seems_whole(&self) -> bool {
        let is_whole = |slot: &Slot| slot.call.arguments.is_empty() || is_json(&slot.call.arguments);
        self.is_closed && self.slots.last().is_none_or(is_whole)
    }

    /// A string, or a list of text and thinking parts as Mistral sends.
    fn add_content(&mut self, content: &Value, output: &mut Output) {
        let piece = text_of_parts(content);
        output.text(&piece);
        self.text += &piece;
        for part in list(content) {
            output.reasoning(&text_of_parts(&part["thinking"]));
        }
    }

    /// Some servers send the same reasoning under two names.
    fn add_reasoning(&mut self, delta: &Value, output: &mut Output) {
        let field = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty());
        if let Some(field) = field {
            output.reasoning(text(&delta[field]));
            self.reasoning.get_or_insert((field, String::new())).1 += text(&delta[field]);
        }
        for detail in list(&delta["reasoning_details"]) {
            if field.is_none() {
                output.reasoning(text(&detail["text"]));
                output.reasoning(text(&detail["summary"]));
            }
            self.add_detail(detail);
        }
    }

    fn add_call(&mut self, delta: &Value, output: &mut Output) {
        let index = delta["index"].as_u64();
        let id = text(&delta["id"]);
        let name = text(&delta["function"]["name"]);
        let piece = arguments(&delta["function"]["arguments"]);
        output.arguments(&piece);
        let same_index = |slot: &Slot| index.is_none() || slot.index == index;
        let by_id = self.slots.iter().rposition(|slot| same_index(slot) && !id.is_empty() && slot.call.id == id);
        let found = by_id.or_else(|| self.slots.iter().rposition(same_index));
        let position = match found.filter(|&position| self.slots[position].continues(id, name, &piece)) {
            Some(position) => position,
            None if id.is_empty() && name.is_empty() && piece.is_empty() => return,
            None => {
                self.slots.push(Slot { index, ..Slot::default() });
                self.slots.len() - 1
            }
        };
        let slot = &mut self.slots[position];
        for (field, value) in [(&mut slot.call.id, id), (&mut slot.call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        slot.call.arguments += &piece;
        if delta["extra_content"].is_object() {
            slot.extra = delta["extra_content"].clone();
        }
    }

    /// Text and summaries come in pieces. Encrypted entries come whole.
    fn add_detail(&mut self, detail: &Value) {
        let Some(fields) = detail.as_object() else { return };
        let field = text(&detail["type"]).strip_prefix("reasoning.").filter(|kind| matches!(*kind, "text" | "summary"));
        let Some(field) = field else { return self.details.push(fields.clone()) };
        let continues = |last: &Map<String, Value>| {
            last.get("type") == fields.get("type")
                && last.get("index").zip(fields.get("index")).is_none_or(|(old, new)| old == new)
        };
        if !self.details.last().is_some_and(continues) {
            self.details.push(Map::new());
        }
        let Some(last) = self.details.last_mut() else { return };
        append(last, field, text(&detail[field]));
        for (name, value) in fields {
            if name != field && !value.is_null() && value != "" {
                last.insert(name.clone(), value.clone());
            }
        }
    }
}

impl Slot {
    fn continues(&self, id: &str, name: &str, piece: &str) -> bool {
        let agrees = |known: &str, new: &str| known.is_empty() || new.is_empty() || known == new;
        // With no ids to go by, a second call to one tool shows only in that its arguments start afresh.
        let starts_afresh = !name.is_empty()
            && piece.starts_with('{')
            && self.call.arguments.trim_end().ends_with('}')
            && is_json(&self.call.arguments);
        agrees(&self.call.id, id) && agrees(&self.call.name, name) && !starts_afresh
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// A string, or the text parts of a list.
fn text_of_parts(content: &Value) -> String {
    let parts = list(content).iter().filter(|part| !matches!(text(&part["type"]), "thinking" | "reasoning"));
    parts.map(|part| text(&part["text"])).chain([text(content)]).collect()
}
