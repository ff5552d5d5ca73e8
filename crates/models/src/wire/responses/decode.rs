use baton_transcript::{Answer, Failure, Stop, ToolCall};
use serde_json::{Value, json};

use crate::json::{arguments, list, text};
use crate::wire::ending::{self, cut_short, declined};
use crate::wire::format::Decoder;
use crate::wire::layout::{Extra, Layout, extra, with_extra};
use crate::wire::output::Output;

const ITEM_ID_BYTES: usize = 64;

/// The answer is built from finished items. Deltas are only for show.
#[derive(Default)]
pub(super) struct Items {
    /// Each with its `output_index`.
    done: Vec<(Option<u64>, Value)>,
    calls_begun: usize,
    /// The response object of the terminal event.
    response: Option<Value>,
    is_incomplete: bool,
}

impl Decoder for Items {
    fn event(&mut self, event: Value, output: &mut Output) {
        let delta = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_text.delta" => output.text(delta),
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => output.reasoning(delta),
            "response.output_item.added" => self.calls_begun += usize::from(event["item"]["type"] == "function_call"),
            "response.output_item.done" => self.done.push((event["output_index"].as_u64(), event["item"].clone())),
            kind @ ("response.completed" | "response.incomplete") => {
                self.is_incomplete = kind == "response.incomplete" || event["response"]["status"] == "incomplete";
                self.response = Some(event["response"].clone());
                output.has_ended = true;
            }
            _ => output.arguments(delta),
        }
    }

    fn finish(&mut self) -> Result<(Answer, Option<String>), Failure> {
        let response = self.response.take().ok_or_else(cut_short)?;
        self.done.sort_by_key(|(index, _)| *index);
        let mut items: Vec<Value> = self.done.drain(..).map(|(_, item)| item).filter(Value::is_object).collect();
        let calls_done = items.iter().filter(|item| item["type"] == "function_call").count();
        if !self.is_incomplete && calls_done < self.calls_begun {
            return Err(cut_short());
        }
        if items.is_empty() && self.calls_begun == 0 {
            // Some gateways send no item events at all.
            items = list(&response["output"]).to_vec();
        }
        for item in items.iter_mut().filter(|item| is_bare_reasoning(item)) {
            // Azure gives the encrypted content only at the end.
            if let Some(whole) =
                list(&response["output"]).iter().find(|whole| whole["id"] == item["id"] && whole.is_object())
            {
                *item = whole.clone();
            }
        }
        // An id ties an item to the reasoning before it, so ids go back only if all the reasoning does.
        // Otherwise items go back whole, even in a turn without reasoning: later reasoning is bound to them.
        if items.iter().any(is_bare_reasoning) {
            items.retain(|item| item["type"] != "reasoning");
            for item in items.iter_mut().filter(|item| matches!(text(&item["type"]), "message" | "function_call")) {
                item["id"] = Value::Null;
            }
        }
        let mut layout = Layout::default();
        for item in items {
            add_item(&mut layout, item)?;
        }
        if self.is_incomplete {
            let reason = response["incomplete_details"]["reason"].as_str().unwrap_or("max_output_tokens");
            ending::stop(reason, &layout.answer)?;
            layout.answer.stop = Stop::Truncated;
        }
        Ok(layout.finish())
    }
}

/// Reasoning that only points to the server's store, where nothing is kept.
fn is_bare_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning" && text(&item["encrypted_content"]).is_empty() && list(&item["content"]).is_empty()
}

fn add_item(layout: &mut Layout, item: Value) -> Result<(), Failure> {
    let fields = |held: &[&str], prefix: &str| -> Extra {
        let id = text(&item["id"]);
        let keep = id.starts_with(prefix) && id.len() <= ITEM_ID_BYTES;
        extra(&item, &[held, if keep { &[] } else { &["id", "status"] }].concat())
    };
    match text(&item["type"]) {
        "message" => {
            let parts = list(&item["content"]);
            if let Some(part) = parts.iter().find(|part| part["type"] == "refusal") {
                return Err(declined(text(&part["refusal"])));
            }
            let whole: String = parts.iter().map(|part| text(&part["text"])).collect();
            layout.text(&whole, fields(&["type", "role", "content"], "msg"));
        }
        "function_call" => {
            let call = ToolCall {
                id: text(&item["call_id"]).into(),
                name: text(&item["name"]).into(),
                arguments: arguments(&item["arguments"]),
            };
            layout.call(call, fields(&["type", "call_id", "name", "arguments"], "fc_"));
        }
        "reasoning" => layout.reasoning(with_extra(json!({"summary": []}), extra(&item, &[]))),
        "" => {}
        _ => layout.unknown(item),
    }
    Ok(())
}
