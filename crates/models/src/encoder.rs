//! Writes messages into a history in a form that the service takes, whatever the model and the tools did.

use std::collections::HashSet;
use std::sync::Arc;

use baton_transcript::{Answer, Image, Stop, ToolOutput, ToolSpec, Usage};
use serde_json::{Map, Value};

use crate::cache::{self, KeepWarm};
use crate::config::Api;
use crate::history::History;
use crate::images::{self, ImageLoad};
use crate::model::Model;
use crate::prompt::{PromptSize, TextSize};
use crate::request::Request;
use crate::tools::{ToolNames, is_portable_id};
use crate::wire::{self, Call, NO_ANSWER, Outcome, Turn};

const GO_ON: &str = "Continue.";

#[derive(Clone)]
pub(crate) struct Encoder {
    pub model: Arc<Model>,
    names: Arc<ToolNames>,
    history: History,
    leading_bytes: usize,
    size: PromptSize,
    used_ids: HashSet<String>,
    call_count: usize,
    /// The ids of the latest answer's calls, until their results are written.
    owed_ids: Vec<String>,
    /// Whether the history ends in something that a model can answer.
    is_answerable: bool,
    /// Set while this history is not the one that the model is sent: it has notes where that one has images.
    pub is_without_images: bool,
    last_answered: Option<AnsweredRequest>,
}

#[derive(Clone, Copy)]
struct AnsweredRequest {
    history_bytes: usize,
    size: PromptSize,
    usage: Usage,
}

impl Encoder {
    pub fn new(model: Arc<Model>, system: &str, tools: &[ToolSpec], cache_key: &str) -> Self {
        let (names, tools) = ToolNames::declare(tools);
        let opening = wire::opening(&model, system, &tools, cache_key);
        let mut history = History::new(&opening.fields, opening.list);
        history.extend(opening.first);
        Self {
            model,
            names: Arc::new(names),
            history,
            leading_bytes: cache::leading_bytes(&opening.fields),
            size: PromptSize { system: TextSize::of(system), ..PromptSize::default() },
            used_ids: HashSet::new(),
            call_count: 0,
            owed_ids: Vec::new(),
            is_answerable: false,
            is_without_images: false,
            last_answered: None,
        }
    }

    /// No results may be owed.
    pub fn request(&self) -> Request {
        let mut history = self.history.clone();
        if !self.is_answerable {
            history.extend([wire::told(GO_ON)]);
        }
        Request::new(self.model.clone(), self.names.clone(), history.close(), self.size)
    }

    pub fn keep_warm(&self) -> Option<KeepWarm> {
        let answered = self.last_answered?;
        let request = || {
            let body = cache::refresh_body(&self.model, &self.history, self.leading_bytes..answered.history_bytes);
            let size = PromptSize { cached_tokens: self.size.cached_tokens, ..answered.size };
            Request::new(self.model.clone(), self.names.clone(), body, size)
        };
        KeepWarm::new(request, &self.model, &answered.usage)
    }

    pub fn told(&mut self, text: &str) {
        self.history.extend([wire::told(if text.trim().is_empty() { "(empty message)" } else { text })]);
        self.measure(text);
        self.is_answerable = true;
    }

    /// Only a local server is suspected of cutting a prompt.
    fn measure(&mut self, text: &str) {
        if self.model.is_local() {
            self.size.add_told(text);
        }
    }

    /// No results may be owed.
    pub fn answer(&mut self, answer: &Answer) {
        if !self.is_answerable {
            self.told(GO_ON);
        }
        self.note_answered(answer.usage);
        // Reasoning is bound to the model that wrote it, and to the history that the model saw.
        let native = answer.native.as_ref().filter(|native| native.origin == self.model.origin);
        let native = native.filter(|_| !self.is_without_images).map(|native| native.json.as_str());
        let mut turn = Turn { text: answer.text.clone(), calls: Vec::new(), native };
        for call in &answer.calls {
            let name = self.names.sent(&call.name);
            let id = self.call_id(&call.id, &name, native);
            self.owed_ids.push(id.clone());
            if self.names.is_empty() {
                // Some servers refuse calls in a request that declares no tools.
                turn.text += &format!("\n[called {name} with {}]", call.arguments);
                turn.native = None;
                continue;
            }
            let (arguments, input) = match serde_json::from_str::<Map<String, Value>>(&call.arguments) {
                Ok(input) => (call.arguments.as_str(), input),
                Err(_) => ("{}", Map::new()),
            };
            turn.calls.push(Call { id, name, arguments, input });
        }
        if turn.text.trim().is_empty() && turn.calls.is_empty() && answer.stop != Stop::Paused {
            turn.text = NO_ANSWER.into();
        }
        self.is_answerable = answer.stop == Stop::Paused && turn.native.is_some();
        self.history.extend(wire::of(self.model.api()).answer(&self.model, turn));
    }

    fn note_answered(&mut self, usage: Usage) {
        self.size.told_since_answer = TextSize::default();
        // The request that was answered had its images, so the cache holds nothing of this history beyond them.
        if !self.is_without_images {
            self.last_answered = Some(AnsweredRequest { history_bytes: self.history.bytes(), size: self.size, usage });
            self.size.cached_tokens = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        }
    }

    /// A model gets its own ids back as it wrote them. Others are kept only if every service would take them.
    fn call_id(&mut self, id: &str, name: &str, native: Option<&str>) -> String {
        let mut number = self.call_count;
        self.call_count += 1;
        let api = self.model.api();
        if api == Api::Chat && self.model.dialect.numbered_call_ids == Some(true) {
            return format!("functions.{name}:{number}");
        }
        let is_own = native.is_some();
        let is_well_formed = is_portable_id(id) || (is_own && api != Api::Anthropic && !id.is_empty());
        let may_recur = is_own && api == Api::Chat && self.owed_ids.iter().all(|other| other != id);
        // A service that knows an id as its own may ask for the reasoning that went with it.
        if is_well_formed && !self.is_without_images && (self.used_ids.insert(id.into()) || may_recur) {
            return id.into();
        }
        while !self.used_ids.insert(format!("call_{number}")) {
            number += 1;
        }
        format!("call_{number}")
    }

    /// One for each call of the latest answer, in call order.
    pub fn results(&mut self, outputs: &[ToolOutput]) {
        let ids = std::mem::take(&mut self.owed_ids);
        let outcomes: Vec<_> = ids.iter().zip(outputs).map(|(id, output)| self.outcome(id, output)).collect();
        if self.names.is_empty() {
            self.history.extend(outcomes.iter().map(|outcome| wire::told(&outcome.text)));
        } else {
            self.history.extend(wire::of(self.model.api()).results(outcomes));
        }
        self.is_answerable = true;
    }

    fn outcome<'a>(&mut self, id: &'a str, output: &'a ToolOutput) -> Outcome<'a> {
        let mut text = if output.text.trim().is_empty() { "(no text)".into() } else { output.text.clone() };
        let mut images = self.sendable_images(output);
        let sendable = images.len();
        images.retain(|image| self.take_room_for(image));
        if sendable < output.images.len() {
            text +=
                &format!("\n[{} image(s) left out: this model cannot be shown them]", output.images.len() - sendable);
        }
        if images.len() < sendable {
            text +=
                &format!("\n[{} image(s) removed: the service refused one, or takes no more]", sendable - images.len());
        }
        self.measure(&text);
        Outcome { id, text, is_error: output.is_error, images }
    }

    pub fn sendable_images<'a>(&self, output: &'a ToolOutput) -> Vec<&'a Image> {
        let may_have_images = self.model.takes_images() && !output.is_error;
        output.images.iter().filter(|image| may_have_images && images::is_sendable(image)).collect()
    }

    pub fn has_room_for(&self, images: &[&Image]) -> bool {
        self.is_allowed(images.iter().copied().fold(self.size.images, ImageLoad::plus))
    }

    fn take_room_for(&mut self, image: &Image) -> bool {
        if self.is_without_images {
            return false;
        }
        let load = self.size.images.plus(image);
        if self.is_allowed(load) {
            self.size.images = load;
        }
        self.is_allowed(load)
    }

    /// Format 1 sent every image.
    fn is_allowed(&self, load: ImageLoad) -> bool {
        load.fits() || self.model.is_format_1
    }
}
