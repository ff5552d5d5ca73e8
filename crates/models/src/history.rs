//! A request body that only grows, and that requests share instead of copying.

use std::ops::Range;

use bytes::Bytes;
use serde_json::Value;

/// A request copies at most this much, and takes a reference to each full segment.
const SEGMENT_BYTES: usize = 32 * 1024;
const CLOSING: &[u8] = b"]}";

/// A JSON object whose last field is a list that is still open.
#[derive(Clone)]
pub(crate) struct History {
    full: Vec<Bytes>,
    full_bytes: usize,
    open: Vec<u8>,
    has_items: bool,
}

impl History {
    /// `fields` is an object with at least one field.
    pub fn new(fields: &Value, list: &str) -> Self {
        let mut open = fields.to_string().into_bytes();
        open.pop();
        open.extend(format!(",\"{list}\":[").bytes());
        Self { full: Vec::new(), full_bytes: 0, open, has_items: false }
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = Value>) {
        for item in items {
            if std::mem::replace(&mut self.has_items, true) {
                self.open.push(b',');
            }
            serde_json::to_writer(&mut self.open, &item).expect("a JSON value can be written to memory");
            if self.open.len() >= SEGMENT_BYTES {
                self.full_bytes += self.open.len();
                self.full.push(std::mem::take(&mut self.open).into_boxed_slice().into());
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.full_bytes + self.open.len()
    }

    /// The bytes in `range`, which ends after an item, and what closes the list and the object.
    pub fn close_part(&self, range: Range<usize>) -> Vec<Bytes> {
        let mut pieces = Vec::new();
        let mut offset = 0;
        for segment in self.full.iter().chain([&Bytes::copy_from_slice(&self.open)]) {
            let within = |position: usize| position.saturating_sub(offset).min(segment.len());
            pieces.push(segment.slice(within(range.start)..within(range.end)));
            offset += segment.len();
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces.push(Bytes::from_static(CLOSING));
        pieces
    }

    pub fn close(mut self) -> Vec<Bytes> {
        self.open.extend(CLOSING);
        self.full.push(self.open.into());
        self.full
    }
}
