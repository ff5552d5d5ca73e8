//! Long output, cut down to what its reader needs.
//!
//! Output that fits is whole. A longer log keeps its failures with the lines around them, its totals and its end.
//! Anything else keeps its head and its tail. Each gap says how much it stands for.

mod choose;
mod collect;
mod kind;
#[cfg(test)]
mod tests;

use choose::Choice;
use collect::{Collection, Position, Reason};
use kind::Kind;

use crate::text::{clip, plain_line};

/// Output up to this size is whole, and no digest is larger.
pub const DIGEST_BYTES: usize = 16 * 1024;
/// Opens the line that stands for a gap.
const GAP_MARK: &str = "[... ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest {
    pub text: String,
    /// Nothing is left out but colours and overwritten progress.
    pub is_whole: bool,
}

/// At most `bytes` of `text`, which may be a digest already.
pub fn digest(text: &str, bytes: usize) -> String {
    let mut digester = Digester::new(bytes);
    for line in text.split_inclusive('\n') {
        digester.push(&plain_line(line), line.len() as u64);
    }
    digester.finish().text
}

/// Makes a digest from a stream of lines, in memory that depends only on the digest's size.
pub struct Digester {
    bytes: usize,
    collection: Collection,
    /// The input had gaps of its own, so counts are lower bounds.
    has_gaps: bool,
}

impl Digester {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, collection: Collection::new(bytes), has_gaps: false }
    }

    /// Takes a [plain line](plain_line) with its line break, and the size that it had when printed.
    pub fn push(&mut self, line: &str, printed_bytes: u64) {
        self.has_gaps |= line.starts_with(GAP_MARK);
        self.collection.add_line(line, printed_bytes);
    }

    /// Passes over bytes that were printed and not kept.
    pub fn skip(&mut self, printed_bytes: u64) {
        self.has_gaps = true;
        self.collection.add_gap(printed_bytes);
    }

    pub fn finish(self) -> Digest {
        let head = &self.collection.pile(Reason::Head).pieces;
        if self.collection.plain_bytes <= self.bytes as u64 && head.len() as u64 == self.collection.position.pieces {
            return Digest { text: head.iter().map(|piece| piece.text.as_str()).collect(), is_whole: true };
        }
        // The size of the notices is known only once the gaps are.
        let mut room = self.bytes;
        loop {
            let text = self.write(room);
            if text.len() <= self.bytes || room == 0 {
                let text = clip(&text, self.bytes);
                return Digest { text: text[..text.floor_char_boundary(self.bytes)].into(), is_whole: false };
            }
            room = room * 15 / 16;
        }
    }

    fn is_log(&self) -> bool {
        let Collection { tail, log_lines, position, .. } = &self.collection;
        let ends_in_totals =
            tail.iter().rev().take(10).any(|piece| matches!(piece.kind, Kind::Totals | Kind::FailedTotals));
        // A few long lines are data, whatever words they hold.
        let has_short_lines = position.lines * 2 > position.pieces;
        has_short_lines && (ends_in_totals || log_lines * 6 > position.lines)
    }

    fn write(&self, bytes: usize) -> String {
        let choose = if self.is_log() { Choice::of_log } else { Choice::of_other_output };
        let mut text = String::new();
        let mut written = Position::default();
        for piece in choose(&self.collection, bytes).pieces.values() {
            self.write_gap(&mut text, written, piece.start);
            text.push_str(&piece.text);
            written = piece.end;
        }
        self.write_gap(&mut text, written, self.collection.position);
        text
    }

    fn write_gap(&self, text: &mut String, from: Position, to: Position) {
        /// From this size on, a reader may want to page through the gap.
        const PAGED_BYTES: u64 = 2000;
        if from.pieces == to.pieces {
            return;
        }
        let (lines, bytes, failures) = (to.lines - from.lines, to.bytes - from.bytes, to.failures - from.failures);
        let is_inside_a_line = !text.is_empty() && !text.ends_with('\n');
        if is_inside_a_line {
            text.push('\n');
        }
        let at_least = if self.has_gaps { "at least " } else { "" };
        let amount = match lines {
            _ if is_inside_a_line || lines == 0 => format!("{bytes} bytes"),
            1 => "1 line".into(),
            _ => format!("{lines} lines"),
        };
        *text += &format!("{GAP_MARK}{at_least}{amount} left out");
        if failures > 0 {
            *text += &format!(", {failures} reporting a failure");
        }
        if bytes >= PAGED_BYTES && !self.has_gaps && !self.is_log() {
            *text += &format!(", from offset {} to {}", from.bytes, to.bytes);
        }
        text.push_str(" ...]\n");
    }
}
