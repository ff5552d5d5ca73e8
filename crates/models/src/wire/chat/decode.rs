use baton_transcript::{Answer, Failure, Stop, ToolCall, Usage};
use serde_json::{Map, Value};

use super::Native;
use crate::conversation::is_portable_id;
use crate::wire::{Decoder, Watch, append, arguments, cut_short, failed_stop, list, refused, text};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

#[derive(Default)]
pub(super) struct Chunks {
    text: String,
    refusal: String,
    reasoning: Option<(&'static str, String)>,
    details: Vec<Map<String, Value>>,
    slots: Vec<Slot>,
    finish_reason: String,
    /// OpenRouter reports this passing fault of Gemini's as an ordinary stop.
    malformed: bool,
    usage: Usage,
}

#[derive(Default)]
struct Slot {
    index: Option<u64>,
    call: ToolCall,
    extra: Value,
}

impl Decoder for Chunks {
    fn event(&mut self, chunk: Value, watch: &mut Watch<'_>) -> Result<(), Failure> {
        let choice = &chunk["choices"][0];
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            self.usage = read_usage(usage);
        }
        let delta = &choice["delta"];
        watch.show(text(&delta["content"]));
        self.text += text(&delta["content"]);
        watch.note(text(&delta["refusal"]));
        self.refusal += text(&delta["refusal"]);
        // Some servers send the same text under two names.
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            watch.note(text(&delta[field]));
            self.reasoning.get_or_insert((field, String::new())).1 += text(&delta[field]);
        }
        for detail in list(&delta["reasoning_details"]) {
            ["text", "summary", "data"].into_iter().for_each(|field| watch.note(text(&detail[field])));
            self.add_detail(detail);
        }
        for call in list(&delta["tool_calls"]) {
            self.add_call(call, watch);
        }
        let reason = text(&choice["finish_reason"]);
        if let Some(failure) = failed_stop(reason) {
            return Err(failure);
        }
        self.malformed |= text(&choice["native_finish_reason"]).eq_ignore_ascii_case("malformed_response");
        if !reason.is_empty() && self.finish_reason != "length" {
            self.finish_reason = reason.into();
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(Answer, Option<String>), Failure> {
        if self.finish_reason.is_empty() || (self.malformed && self.text.trim().is_empty() && self.slots.is_empty()) {
            return Err(cut_short());
        }
        if !self.refusal.trim().is_empty() {
            return Err(refused(&self.refusal));
        }
        let mut native = Native::default();
        if !self.details.is_empty() {
            native.fields.insert("reasoning_details".into(), self.details.into());
        } else if let Some((field, reasoning)) = self.reasoning {
            native.fields.insert(field.into(), reasoning.into());
        }
        let (calls, extras): (Vec<_>, Vec<_>) = self.slots.into_iter().map(|slot| (slot.call, slot.extra)).unzip();
        if extras.iter().any(|extra| !extra.is_null()) {
            native.extras = extras;
        }
        // An odd id goes back unchanged only to the model that wrote it, so the origin must be on record.
        let odd_ids = calls.iter().any(|call| !call.id.is_empty() && !is_portable_id(&call.id));
        let needed = odd_ids || !native.fields.is_empty() || !native.extras.is_empty();
        let stop = if self.finish_reason == "length" { Stop::Truncated } else { Stop::Finished };
        let answer = Answer { text: self.text, calls, stop, usage: self.usage, native: None };
        Ok((answer, needed.then(|| serde_json::to_string(&native).ok()).flatten()))
    }
}

impl Chunks {
    fn add_call(&mut self, delta: &Value, watch: &mut Watch<'_>) {
        let (index, id, name) = (delta["index"].as_u64(), text(&delta["id"]), text(&delta["function"]["name"]));
        let piece = arguments(&delta["function"]["arguments"]);
        watch.note(&piece);
        let same_index = |slot: &Slot| index.is_none() || slot.index == index;
        let by_id = self.slots.iter().rposition(|slot| same_index(slot) && !id.is_empty() && slot.call.id == id);
        let found = by_id.or_else(|| self.slots.iter().rposition(same_index));
        let position = match found.filter(|&position| self.slots[position].continues(id, name, &piece)) {
            Some(position) => position,
            None if id.is_empty() && name.is_empty() && piece.is_empty() => return,
            None => {
                watch.progress = true;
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
            && serde_json::from_str::<serde::de::IgnoredAny>(&self.call.arguments).is_ok();
        agrees(&self.call.id, id) && agrees(&self.call.name, name) && !starts_afresh
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let input_tokens = count(&usage["prompt_tokens"]);
    Usage {
        input_tokens,
        cached_tokens: cached.into_iter().map(count).max().unwrap_or(0),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        // Where reasoning is left out of `completion_tokens`, it is still in the total.
        output_tokens: count(&usage["completion_tokens"])
            .max(count(&usage["total_tokens"]).saturating_sub(input_tokens)),
    }
}
