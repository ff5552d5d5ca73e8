//! Turns the bytes of a response into an answer and its charge, with no I/O of its own.

use std::sync::Arc;

use baton_transcript::{Answer, Charge, Failure, FailureKind, Native, Stop, headline};
use serde_json::Value;

use crate::failure::{self, ERROR_BYTES};
use crate::model::Model;
use crate::prompt::PromptSize;
use crate::sse::{Frame, Framer};
use crate::tally::Tally;
use crate::tools::ToolNames;
use crate::wire::{self, Decoder, Output};

/// The longest stream that is read. An answer of 128,000 tokens, one an event, takes about a third.
pub const STREAM_BYTES: usize = 128 * 1024 * 1024;

pub struct Reader {
    model: Arc<Model>,
    names: Arc<ToolNames>,
    prompt: PromptSize,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    output: Output,
    tally: Tally,
    /// The lines that are no part of an event.
    stray: String,
    read_bytes: usize,
    failure: Option<Failure>,
    /// The service sent an error or a document in place of an answer.
    is_turned_down: bool,
}

impl Reader {
    pub(crate) fn new(model: Arc<Model>, names: Arc<ToolNames>, prompt: PromptSize) -> Self {
        Self {
            decoder: wire::of(model.api()).decoder(),
            model,
            names,
            prompt,
            framer: Framer::default(),
            output: Output::default(),
            tally: Tally::default(),
            stray: String::new(),
            read_bytes: 0,
            failure: None,
            is_turned_down: false,
        }
    }

    /// Takes the next bytes, and passes on the answer's text as it comes.
    pub fn feed(&mut self, bytes: &[u8], on_text: &mut dyn FnMut(&str)) {
        if self.is_over() {
            return;
        }
        self.read_bytes += bytes.len();
        if self.read_bytes > STREAM_BYTES {
            let message = format!("the answer's stream is longer than {} MiB", STREAM_BYTES >> 20);
            self.failure = Some(Failure::new(FailureKind::Rejected, message));
            return;
        }
        self.framer.push(bytes);
        while !self.is_over()
            && let Some(frame) = self.framer.frames.pop_front()
        {
            self.failure = self.take(frame).err();
            if !self.output.new_text.is_empty() {
                on_text(&self.output.new_text);
                self.output.new_text.clear();
            }
        }
    }

    /// Whether further bytes would change nothing.
    pub fn is_over(&self) -> bool {
        self.output.has_ended || self.failure.is_some()
    }

    /// What the attempt costs if it ends now.
    pub fn charge(&self) -> Charge {
        self.tally.charge(&self.model, &self.prompt)
    }

    fn take(&mut self, frame: Frame) -> Result<(), Failure> {
        match frame {
            Frame::Stray(line) if self.stray.len() < ERROR_BYTES => self.stray += &line,
            Frame::Stray(_) => {}
            Frame::Event { is_error, data } => match (data.trim(), serde_json::from_str::<Value>(&data)) {
                ("[DONE]", _) => {
                    self.decoder.done();
                    self.output.has_ended = true;
                }
                (_, Ok(event)) if is_error || failure::is_error(&event) => return Err(self.error_event(&event)),
                (_, Ok(event)) => self.event(event)?,
                (data, Err(_)) if is_error => return Err(self.error_event(&data.into())),
                // To skip it would be to lose a piece of the answer.
                (data, Err(error)) if data.starts_with('{') => {
                    return Err(Failure::new(FailureKind::Broken, format!("an event is cut off or not JSON: {error}")));
                }
                (_, Err(_)) => {}
            },
        }
        Ok(())
    }

    fn event(&mut self, event: Value) -> Result<(), Failure> {
        self.tally.read(self.model.api(), &event);
        self.decoder.event(event, &mut self.output);
        self.tally.output_bytes = self.output.bytes;
        match self.output.chanted_passage() {
            Some(passage) => {
                let message = format!("the answer was cut, because it kept repeating {:?}", headline(passage));
                Err(Failure::new(FailureKind::Chanting, message))
            }
            None => Ok(()),
        }
    }

    fn error_event(&mut self, event: &Value) -> Failure {
        self.tally.read(self.model.api(), event);
        self.is_turned_down = true;
        failure::in_stream(event, &self.model, &self.prompt)
    }

    /// Call this when the stream is over or has no more bytes.
    pub fn finish(mut self) -> Result<(Answer, Charge), Failure> {
        // The last event may lack its blank line.
        self.feed(b"\n\n\n", &mut |_| {});
        match self.answer() {
            Ok(mut answer) => {
                // Some gateways send the items of an answer whole, with no deltas to count.
                let arguments_bytes: usize = answer.calls.iter().map(|call| call.arguments.len()).sum();
                self.tally.output_bytes = self.tally.output_bytes.max(answer.text.len() + arguments_bytes);
                let charge = self.charge();
                answer.usage = charge.usage;
                Ok((answer, charge))
            }
            Err(mut failure) => {
                failure.charge = (self.tally.has_begun() || !self.is_turned_down).then(|| self.charge());
                Err(failure::presentable(failure, &self.model))
            }
        }
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let (mut answer, native) = match self.decoder.finish() {
            Ok(decoded) => decoded,
            Err(failure) => {
                let document = failure::of_document(&self.stray, &self.model, &self.prompt);
                self.is_turned_down = document.is_some();
                return Err(document.unwrap_or(failure));
            }
        };
        self.check_that_prompt_fitted(&answer)?;
        let is_truncated = answer.stop == Stop::Truncated;
        let count = answer.calls.len();
        for (index, call) in answer.calls.iter_mut().enumerate() {
            if let Some(own) = self.names.own(&call.name) {
                call.name = own.into();
            }
            // A call that was cut off before its arguments must not pass for one that has none.
            if call.arguments.trim().is_empty() && !(is_truncated && index + 1 == count) {
                call.arguments = "{}".into();
            }
        }
        answer.native = native.map(|json| Native { origin: self.model.origin.clone(), json });
        Ok(answer)
    }

    /// Some servers answer a prompt that is too long, instead of refusing it.
    fn check_that_prompt_fitted(&self, answer: &Answer) -> Result<(), Failure> {
        let reported = &self.tally.reported;
        let is_window_full = reported.total_tokens() >= self.model.window_tokens - self.model.window_tokens / 100;
        if answer.stop == Stop::Truncated && is_window_full && wire::is_empty(answer) {
            return Err(Failure::new(FailureKind::Overflow, "the context window had no room left for an answer"));
        }
        if self.model.is_local() && self.prompt.was_cut(reported) {
            let message = format!(
                "the server cut a prompt of about {} tokens to {}; raise its context length, and set context_tokens to it",
                self.prompt.estimate().input_tokens,
                reported.input_tokens
            );
            return Err(Failure::new(FailureKind::Overflow, message));
        }
        Ok(())
    }
}
