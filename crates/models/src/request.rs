//! A request that is ready to send.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::HeaderMap;

use crate::model::Model;
use crate::prompt::PromptSize;
use crate::reader::Reader;
use crate::tools::ToolNames;

/// It shares its bytes with the conversation that made it.
#[derive(Clone)]
pub struct Request {
    pub(crate) model: Arc<Model>,
    pub(crate) names: Arc<ToolNames>,
    pub(crate) body: Vec<Bytes>,
    pub(crate) size: PromptSize,
}

impl Request {
    pub(crate) fn new(model: Arc<Model>, names: Arc<ToolNames>, body: Vec<Bytes>, mut size: PromptSize) -> Self {
        size.body_bytes = body.iter().map(Bytes::len).sum();
        Self { model, names, body, size }
    }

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
        self.size.body_bytes
    }

    /// A decoder for the stream that answers this request.
    pub fn reader(&self) -> Reader {
        Reader::new(self.model.clone(), self.names.clone(), self.size)
    }
}
