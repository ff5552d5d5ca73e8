//! One course, held ready to send: it gathers the results of each answer, and can go on without its images.

use std::sync::Arc;

use baton_transcript::{Message, ToolOutput, ToolSpec};

use crate::cache::KeepWarm;
use crate::encoder::Encoder;
use crate::model::Model;
use crate::request::Request;

/// The same messages always give the same bytes. Each request extends the last, unless images were dropped.
#[derive(Clone)]
pub struct Conversation {
    sent: Encoder,
    /// The same course with notes in place of images, written alongside from the first image on.
    without_images: Option<Encoder>,
    /// A place for the result of each call of the latest answer, until all have come.
    results: Vec<Option<ToolOutput>>,
}

impl Conversation {
    /// Requests with one `cache_key` are routed to the same prompt cache, where the service takes a key.
    pub fn new(model: Arc<Model>, system: &str, tools: &[ToolSpec], cache_key: &str) -> Self {
        Self { sent: Encoder::new(model, system, tools, cache_key), without_images: None, results: Vec::new() }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.sent.model
    }

    pub fn push(&mut self, message: Message<'_>) {
        match message {
            Message::Told(text) => {
                self.write_results();
                for encoder in self.encoders() {
                    encoder.told(text);
                }
            }
            Message::Answer(answer) => {
                self.write_results();
                for encoder in self.encoders() {
                    encoder.answer(answer);
                }
                self.results = vec![None; answer.calls.len()];
            }
            Message::Result { index, output } => {
                if let Some(result) = self.results.get_mut(index) {
                    result.get_or_insert_with(|| output.clone());
                }
                if self.results.iter().all(Option::is_some) {
                    self.write_results();
                }
            }
        }
    }

    pub fn request(&self) -> Request {
        if self.results.is_empty() {
            return self.sent.request();
        }
        // The missing results may still come, so only a copy is told that they are lost.
        let mut copy = self.clone();
        copy.write_results();
        copy.sent.request()
    }

    /// Replaces every image so far by a note, for good. Later images are sent again.
    pub fn drop_images(&mut self) {
        if let Some(encoder) = self.without_images.take() {
            self.sent = encoder;
            self.sent.is_without_images = false;
        }
    }

    /// How to keep the last answered request in the cache during a wait, if that can be done and pays.
    pub fn keep_warm(&self) -> Option<KeepWarm> {
        self.sent.keep_warm()
    }

    fn encoders(&mut self) -> impl Iterator<Item = &mut Encoder> {
        std::iter::once(&mut self.sent).chain(&mut self.without_images)
    }

    fn write_results(&mut self) {
        if self.results.is_empty() {
            return;
        }
        let lost = || ToolOutput::error("This call has no result. It may or may not have run.");
        let outputs: Vec<_> = self.results.drain(..).map(|result| result.unwrap_or_else(lost)).collect();
        let images: Vec<_> = outputs.iter().flat_map(|output| self.sent.sendable_images(output)).collect();
        if !self.sent.has_room_for(&images) {
            // The model has seen the old images, and has just asked for the new ones.
            self.drop_images();
        }
        if !images.is_empty() && self.without_images.is_none() {
            let mut encoder = self.sent.clone();
            encoder.is_without_images = true;
            self.without_images = Some(encoder);
        }
        for encoder in self.encoders() {
            encoder.results(&outputs);
        }
    }
}
