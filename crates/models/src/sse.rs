//! Cuts a stream of bytes into server-sent events.

use std::collections::VecDeque;

pub(crate) enum Frame {
    Event {
        is_error: bool,
        data: String,
    },
    /// A line that is no part of an event, as when a server sends a JSON error with status 200.
    Stray(String),
}

#[derive(Default)]
pub(crate) struct Framer {
    line: Vec<u8>,
    after_return: bool,
    is_error: bool,
    data: String,
    pub frames: VecDeque<Frame>,
}

impl Framer {
    pub fn push(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let second_half = self.after_return && end == 0 && bytes[0] == b'\n';
            self.after_return = bytes[end] == b'\r';
            if !second_half {
                self.line.extend_from_slice(&bytes[..end]);
                self.end_line();
            }
            bytes = &bytes[end + 1..];
        }
        self.after_return &= bytes.is_empty();
        self.line.extend_from_slice(bytes);
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim_start_matches('\u{feff}').trim();
        match line.split_once(':').unwrap_or((line, "")) {
            ("data", data) => self.data.extend([data, "\n"]),
            ("event", name) => self.is_error = name.trim() == "error",
            _ if line.is_empty() => {
                self.frames.push_back(Frame::Event { is_error: self.is_error, data: std::mem::take(&mut self.data) });
                self.is_error = false;
            }
            ("" | "id" | "retry", _) => {}
            _ => self.frames.push_back(Frame::Stray(line.into())),
        }
        self.line.clear();
    }
}
