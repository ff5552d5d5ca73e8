use baton_transcript::{Answer, Failure, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use crate::failure;
use crate::wire::layout::{Extra, Layout, extra, with_extra};
use crate::wire::{Decoder, Watch, arguments, cut_short, failed_stop, list, refused, text};

const ITEM_ID_BYTES: usize = 64;

/// The answer is built from finished items. Deltas are only for show.
#[derive(Default)]
pub(super) struct Items {
    /// Each with its `output_index`.
    done: Vec<(Option<u64>, Value)>,
    calls_begun: usize,
    /// The response object of the terminal event.
    response: Option<Value>,
    truncated: bool,
}

impl Decoder for Items {
    fn event(&mut self, event: Value, watch: &mut Watch<'_>) -> Result<(), Failure> {
        let response = &event["response"];
        match text(&event["type"]) {
            "response.output_text.delta" => watch.show(text(&event["delta"])),
            "response.output_item.added" => {
                watch.progress = true;
                self.calls_begun += usize::from(event["item"]["type"] == "function_call");
            }
            "response.output_item.done" => {
                watch.progress = true;
                self.done.push((event["output_index"].as_u64(), event["item"].clone()));
            }
            "response.failed" => return Err(failure::in_stream(response)),
            kind @ ("response.completed" | "response.incomplete") => {
                if matches!(text(&response["status"]), "failed" | "cancelled") {
                    return Err(failure::in_stream(response));
                }
                if let Some(failure) = failed_stop(text(&response["incomplete_details"]["reason"])) {
                    return Err(failure);
                }
                self.truncated = kind == "response.incomplete" || response["status"] == "incomplete";
                self.response = Some(response.clone());
                watch.ended = true;
            }
            _ => watch.note(text(&event["delta"])),
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<(Answer, Option<String>), Failure> {
        let response = self.response.ok_or_else(cut_short)?;
        self.done.sort_by_key(|(index, _)| *index);
        let mut items: Vec<Value> = self.done.into_iter().map(|(_, item)| item).filter(Value::is_object).collect();
        if !self.truncated && items.iter().filter(|item| item["type"] == "function_call").count() < self.calls_begun {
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
        let keep_ids = !items.iter().any(is_bare_reasoning);
        let mut layout = Layout::default();
        for item in items {
            add_item(&mut layout, item, keep_ids)?;
        }
        layout.answer.stop = if self.truncated { Stop::Truncated } else { Stop::Finished };
        layout.answer.usage = read_usage(&response["usage"]);
        Ok(layout.finish())
    }
}

/// Reasoning that only points to the server's store, where nothing is kept.
fn is_bare_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning" && text(&item["encrypted_content"]).is_empty() && list(&item["content"]).is_empty()
}

fn add_item(layout: &mut Layout, item: Value, keep_ids: bool) -> Result<(), Failure> {
    let fields = |held: &[&str], prefix: &str| -> Extra {
        let id = text(&item["id"]);
        let keep = keep_ids && id.starts_with(prefix) && id.len() <= ITEM_ID_BYTES;
        extra(&item, &[held, if keep { &[] } else { &["id", "status"] }].concat())
    };
    match text(&item["type"]) {
        "message" => {
            let parts = list(&item["content"]);
            if let Some(part) = parts.iter().find(|part| part["type"] == "refusal") {
                return Err(refused(text(&part["refusal"])));
            }
            let whole: String = parts.iter().map(|part| text(&part["text"])).collect();
            layout.text(&whole, fields(&["type", "role", "content"], "msg"));
        }
        "function_call" => {
            let (id, name) = (text(&item["call_id"]).into(), text(&item["name"]).into());
            let call = ToolCall { id, name, arguments: arguments(&item["arguments"]) };
            layout.call(call, fields(&["type", "call_id", "name", "arguments"], "fc_"));
        }
        "reasoning" if keep_ids => layout.reasoning(with_extra(json!({"summary": []}), extra(&item, &[]))),
        "reasoning" | "" => {}
        _ => layout.unknown(item),
    }
    Ok(())
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["input_tokens_details"];
    let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
        [&usage["input_tokens"], &details["cached_tokens"], &details["cache_write_tokens"], &usage["output_tokens"]]
            .map(|tokens| tokens.as_u64().unwrap_or(0));
    Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens }
}
