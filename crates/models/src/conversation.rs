//! Keeps a history valid, whatever the model and the tools did, and encodes each message once.

use std::collections::HashSet;
use std::sync::Arc;

use baton_transcript::{Answer, Message, Stop, ToolOutput, ToolSpec};
use bytes::Bytes;
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use crate::history::History;
use crate::tools::{ToolNames, is_plain};
use crate::wire::{self, Call, Outcome, Turn};
use crate::{Api, Model, Reader};

const CALL_ID_BYTES: usize = 40;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Of an image as base64. One refused image would spoil every later request of the course.
const IMAGE_BYTES: usize = 5 * 1024 * 1024;

/// One course. The same messages always give the same bytes, and each request extends the last.
pub struct Conversation {
    model: Arc<Model>,
    names: Arc<ToolNames>,
    history: History,
    used_ids: HashSet<String>,
    call_count: usize,
    /// The latest answer's call ids, each with its result once that has come.
    owed: Vec<(String, Option<ToolOutput>)>,
    /// Whether the history ends in something that a model can answer.
    answerable: bool,
}

/// A request that is ready to send. It shares its bytes with its [`Conversation`].
#[derive(Clone)]
pub struct Request {
    pub(crate) model: Arc<Model>,
    pub(crate) body: Vec<Bytes>,
    names: Arc<ToolNames>,
}

impl Conversation {
    /// Requests with one `cache_key` are routed to the same prompt cache, where the service takes a key.
    pub fn new(model: Arc<Model>, system: &str, tools: &[ToolSpec], cache_key: &str) -> Self {
        let (names, tools) = ToolNames::declare(tools);
        let history = wire::open(&model, system, &tools, cache_key);
        let (used_ids, owed) = Default::default();
        Self { model, names: Arc::new(names), history, used_ids, call_count: 0, owed, answerable: false }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn push(&mut self, message: Message<'_>) {
        match message {
            Message::Told(text) => {
                self.settle();
                self.history.extend([wire::told(if text.trim().is_empty() { "(empty message)" } else { text })]);
                self.answerable = true;
            }
            Message::Answer(answer) => {
                self.history.extend(self.unsettled());
                self.push_answer(answer);
            }
            Message::Result { index, output } => {
                if let Some((_, result)) = self.owed.get_mut(index) {
                    result.get_or_insert_with(|| output.clone());
                }
                if self.owed.iter().all(|(_, result)| result.is_some()) {
                    self.settle();
                }
            }
        }
    }

    pub fn request(&self) -> Request {
        let mut history = self.history.clone();
        history.extend(self.unsettled());
        Request { model: self.model.clone(), body: history.close(), names: self.names.clone() }
    }

    /// What the history still lacks before a model can answer it.
    fn unsettled(&self) -> Vec<Value> {
        match (self.owed.is_empty(), self.answerable) {
            (false, _) => self.results(),
            (true, false) => vec![wire::told("Continue.")],
            (true, true) => Vec::new(),
        }
    }

    fn settle(&mut self) {
        if !self.owed.is_empty() {
            self.history.extend(self.results());
            self.owed.clear();
            self.answerable = true;
        }
    }

    fn results(&self) -> Vec<Value> {
        let lost = ToolOutput::error("This call has no result. It may or may not have run.");
        let outcomes = self.owed.iter().map(|(id, result)| self.outcome(id, result.as_ref().unwrap_or(&lost)));
        if self.names.is_empty() {
            return outcomes.map(|outcome| wire::told(&outcome.text)).collect();
        }
        self.model.api().wire().results(outcomes.collect())
    }

    fn outcome<'a>(&self, id: &'a str, output: &'a ToolOutput) -> Outcome<'a> {
        let (images, left_out): (Vec<_>, Vec<_>) = output.images.iter().partition(|image| {
            self.model.takes_images()
                && !output.is_error
                && IMAGE_TYPES.contains(&image.media_type.as_str())
                && (1..=IMAGE_BYTES).contains(&image.base64.len())
        });
        let mut text = if output.text.trim().is_empty() { "(no text)".into() } else { output.text.clone() };
        if !left_out.is_empty() {
            text += &format!("\n[{} image(s) left out: this model cannot be shown them]", left_out.len());
        }
        Outcome { id, text, is_error: output.is_error, images }
    }

    fn push_answer(&mut self, answer: &Answer) {
        let native = answer.native.as_ref().filter(|native| native.origin == self.model.origin);
        let mut turn =
            Turn { text: answer.text.clone(), calls: Vec::new(), native: native.map(|native| &*native.json) };
        self.owed.clear();
        for call in &answer.calls {
            let name = self.names.sent(&call.name);
            let id = self.call_id(&call.id, &name, native.is_some());
            self.owed.push((id.clone(), None));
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
            turn.text = wire::NO_ANSWER.into();
        }
        self.answerable = answer.stop == Stop::Paused && turn.native.is_some();
        self.history.extend(self.model.api().wire().answer(&self.model, turn));
    }

    /// A model gets its own ids back as it wrote them. Others are kept only if every service would take them.
    fn call_id(&mut self, id: &str, name: &str, own: bool) -> String {
        let number = self.call_count;
        self.call_count += 1;
        let api = self.model.api();
        if api == Api::Chat && self.model.dialect.numbered_call_ids == Some(true) {
            return format!("functions.{name}:{number}");
        }
        let well_formed = is_portable_id(id) || (own && api != Api::Anthropic && !id.is_empty());
        let may_recur = own && api == Api::Chat && self.owed.iter().all(|(other, _)| other != id);
        if well_formed && (self.used_ids.insert(id.into()) || may_recur) {
            return id.into();
        }
        let mut number = number;
        while !self.used_ids.insert(format!("call_{number}")) {
            number += 1;
        }
        format!("call_{number}")
    }
}

pub(crate) fn is_portable_id(id: &str) -> bool {
    (1..=CALL_ID_BYTES).contains(&id.len()) && id.chars().all(is_plain)
}

impl Request {
    pub fn url(&self) -> &str {
        self.model.route.url.as_str()
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.model.route.headers
    }

    /// The body, in pieces.
    pub fn body(&self) -> &[Bytes] {
        &self.body
    }

    pub fn body_bytes(&self) -> usize {
        self.body.iter().map(Bytes::len).sum()
    }

    /// A decoder for the stream that answers this request.
    pub fn reader(&self) -> Reader {
        Reader::new(self.model.clone(), self.names.clone())
    }
}
