//! Turns the bytes of a response into an answer, with no I/O of its own.

use std::sync::Arc;

use baton_transcript::{Answer, Failure, FailureKind, Native, Stop};

use serde_json::Value;

use crate::Model;
use crate::failure::{self, ERROR_BYTES};
use crate::sse::{Frame, Framer};
use crate::tools::ToolNames;
use crate::wire::{Decoder, Watch};

/// The longest stream that is read. An answer of 128,000 tokens, one an event, takes about a third.
pub const STREAM_BYTES: usize = 128 * 1024 * 1024;

pub struct Reader {
    model: Arc<Model>,
    names: Arc<ToolNames>,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    stray: String,
    read_bytes: usize,
    ended: bool,
    failure: Option<Failure>,
}

impl Reader {
    pub(crate) fn new(model: Arc<Model>, names: Arc<ToolNames>) -> Self {
        let (decoder, framer) = (model.api().wire().decoder(), Framer::default());
        Self { model, names, framer, decoder, stray: String::new(), read_bytes: 0, ended: false, failure: None }
    }

    /// Takes the next bytes, and tells whether they brought more than keep-alives and whitespace.
    pub fn feed(&mut self, bytes: &[u8], on_text: &mut dyn FnMut(&str)) -> bool {
        self.read_bytes += bytes.len();
        if !self.is_over() && self.read_bytes > STREAM_BYTES {
            let message = format!("the answer's stream is longer than {} MiB", STREAM_BYTES >> 20);
            self.failure = Some(Failure::new(FailureKind::Rejected, message));
        }
        if self.is_over() {
            return false;
        }
        self.framer.push(bytes);
        let mut watch = Watch { on_text, progress: false, ended: false };
        while let Some(frame) = self.framer.frames.pop_front().filter(|_| !self.is_over()) {
            self.failure = self.take(frame, &mut watch).err();
            self.ended = watch.ended;
        }
        watch.progress
    }

    /// Whether further bytes would change nothing.
    pub fn is_over(&self) -> bool {
        self.ended || self.failure.is_some()
    }

    fn take(&mut self, frame: Frame, watch: &mut Watch<'_>) -> Result<(), Failure> {
        match frame {
            Frame::Stray(line) if self.stray.len() < ERROR_BYTES => self.stray += &line,
            Frame::Stray(_) => {}
            Frame::Event { is_error, data } => match (data.trim(), serde_json::from_str::<Value>(&data)) {
                ("[DONE]", _) => watch.ended = true,
                (_, Ok(event)) if is_error || failure::is_error(&event) => return Err(failure::in_stream(&event)),
                (_, Ok(event)) => self.decoder.event(event, watch)?,
                (data, Err(_)) if is_error => return Err(failure::in_stream(&data.into())),
                // To skip it would be to lose a piece of the answer.
                (data, Err(error)) if data.starts_with('{') => {
                    return Err(Failure::new(FailureKind::Broken, format!("an event is cut off or not JSON: {error}")));
                }
                (_, Err(_)) => {}
            },
        }
        Ok(())
    }

    /// Call this when the stream is over or has no more bytes.
    pub fn finish(mut self) -> Result<Answer, Failure> {
        // The last event may lack its blank line.
        self.feed(b"\n\n\n", &mut |_| {});
        let model = self.model.clone();
        self.answer().map_err(|failure| failure::presentable(failure, &model))
    }

    fn answer(self) -> Result<Answer, Failure> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let finished = self.decoder.finish();
        let (mut answer, native) = finished.map_err(|cut| failure::of_document(&self.stray).unwrap_or(cut))?;
        let truncated = answer.stop == Stop::Truncated;
        let window_full = answer.usage.total_tokens() >= self.model.window_tokens - self.model.window_tokens / 100;
        if truncated && window_full && answer.text.trim().is_empty() && answer.calls.is_empty() {
            return Err(Failure::new(FailureKind::Overflow, "the context window had no room left for an answer"));
        }
        let count = answer.calls.len();
        for (index, call) in answer.calls.iter_mut().enumerate() {
            if let Some(own) = self.names.own(&call.name) {
                call.name = own.into();
            }
            // A call that was cut off before its arguments must not pass for one that has none.
            if call.arguments.trim().is_empty() && !(truncated && index + 1 == count) {
                call.arguments = "{}".into();
            }
        }
        answer.native = native.map(|json| Native { origin: self.model.origin.clone(), json });
        Ok(answer)
    }
}
