//! A request body that only grows, and that requests share instead of copying.

use bytes::Bytes;
use serde_json::Value;

/// A request copies at most this much, and takes a reference to each full segment.
const SEGMENT_BYTES: usize = 32 * 1024;

/// A JSON object whose last field is a list that is still open.
#[derive(Clone)]
pub(crate) struct History {
    full: Vec<Bytes>,
    open: Vec<u8>,
    has_items: bool,
}

impl History {
    /// `fields` is an object with at least one field.
    pub fn new(fields: &Value, list: &str) -> Self {
        let mut open = fields.to_string().into_bytes();
        open.pop();
        open.extend(format!(",\"{list}\":[").bytes());
        Self { full: Vec::new(), open, has_items: false }
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = Value>) {
        for item in items {
            if std::mem::replace(&mut self.has_items, true) {
                self.open.push(b',');
            }
            serde_json::to_writer(&mut self.open, &item).expect("a JSON value can be written to memory");
            if self.open.len() >= SEGMENT_BYTES {
                self.full.push(std::mem::take(&mut self.open).into_boxed_slice().into());
            }
        }
    }

    pub fn close(mut self) -> Vec<Bytes> {
        self.open.extend(b"]}");
        self.full.push(self.open.into());
        self.full
    }
}
