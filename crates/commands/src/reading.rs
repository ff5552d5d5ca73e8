//! Output as text: a digest, a page, the lines that match, or all of it.

use std::io::{self, Write};
use std::ops::{ControlFlow, Range};

use baton_transcript::{DIGEST_BYTES, Digest, Digester, RESULT_BYTES, Secrets, plain_line};
use regex_automata::meta::Regex;

use crate::output::{Part, Source};

/// Leaves room in a result for notices, and for what the runtime says about it.
const PAGE_BYTES: usize = RESULT_BYTES - 1536;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    /// In bytes, as printed.
    pub offset: u64,
    /// A regular expression. Only the lines that match are given, each after its number.
    pub pattern: Option<String>,
    /// The most lines to give. Zero is no limit.
    pub limit: Option<usize>,
}

/// One page of output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub text: String,
    /// The offset of the next page, which is `total` at the end.
    pub next: u64,
    pub total: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("`pattern` is not a valid regular expression: {0}")]
    Pattern(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads a long text as a command's output is read.
pub fn read_text(text: &str, query: &Query) -> Result<Chunk, ReadError> {
    Reader { source: Source::Text(text), secrets: Secrets::default() }.read(query)
}

/// Masks once more what the keeper has masked, since colours in the middle of a key hid it there.
pub struct Reader<'a> {
    pub source: Source<'a>,
    pub secrets: Secrets,
}

impl Reader<'_> {
    /// Of the stream as far as `until`, with its length.
    pub fn digest(&self, until: Option<u64>) -> io::Result<(Digest, u64)> {
        let total = self.source.total_bytes()?.min(until.unwrap_or(u64::MAX));
        let mut digester = Digester::new(DIGEST_BYTES);
        self.source.scan(total, |_, part| {
            match part {
                Part::Gap(bytes) => digester.skip(bytes),
                Part::Line(line) => {
                    let text = String::from_utf8_lossy(line);
                    digester.push(&self.secrets.masked_if_needed(&plain_line(&text)), line.len() as u64);
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok((digester.finish(), total))
    }

    pub fn read(&self, query: &Query) -> Result<Chunk, ReadError> {
        let lines = query.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let Some(pattern) = &query.pattern else { return Ok(self.page(query.offset, lines)?) };
        let pattern = Regex::new(pattern).map_err(|error| {
            ReadError::Pattern(error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string))
        })?;
        Ok(self.matches(&pattern, query.offset, lines)?)
    }

    pub fn write_all(&self, destination: &mut dyn Write) -> io::Result<()> {
        let total = self.source.total_bytes()?;
        let mut offset = 0;
        while offset < total {
            let page = self.page(offset, usize::MAX)?;
            destination.write_all(page.text.as_bytes())?;
            offset = page.next;
        }
        Ok(())
    }

    fn page(&self, offset: u64, lines: usize) -> io::Result<Chunk> {
        let total = self.source.total_bytes()?;
        let offset = offset.min(total);
        let mut most = PAGE_BYTES as u64;
        loop {
            let (start, mut bytes) = self.source.read(offset, total, most)?;
            if let Some(newline) = memchr::memchr_iter(b'\n', &bytes).nth(lines - 1) {
                bytes.truncate(newline + 1);
            }
            let mut text = self.text(&bytes);
            if text.len() <= PAGE_BYTES {
                if start > offset {
                    text.insert_str(0, &format!("[... {} bytes were not kept ...]\n", start - offset));
                }
                return Ok(Chunk { text, next: start + bytes.len() as u64, total });
            }
            // Bytes that are not UTF-8 grow as text.
            most /= 2;
        }
    }

    /// Lines are numbered from the start of the stream, wherever the search begins.
    fn matches(&self, pattern: &Regex, offset: u64, mut lines_left: usize) -> io::Result<Chunk> {
        let total = self.source.total_bytes()?;
        let mut chunk = Chunk { text: String::new(), next: total, total };
        let mut number = 1;
        self.source.scan(total, |start, part| {
            let line = match part {
                Part::Line(line) => line,
                Part::Gap(bytes) => {
                    chunk.text += &format!("[... {bytes} bytes were not kept, and their lines are not counted ...]\n");
                    return ControlFlow::Continue(());
                }
            };
            let text = if start >= offset { self.text(line) } else { String::new() };
            if let Some((text, found)) = text.lines().find_map(|text| Some((text, pattern.find(text)?))) {
                let row = format!("{number}:{}\n", excerpt(text, found.range()));
                if lines_left == 0 || chunk.text.len() + row.len() > PAGE_BYTES {
                    chunk.next = start;
                    return ControlFlow::Break(());
                }
                chunk.text += &row;
                lines_left -= 1;
            }
            number += u64::from(line.ends_with(b"\n"));
            ControlFlow::Continue(())
        })?;
        Ok(chunk)
    }

    /// Nothing in the result acts on a terminal. What a carriage return overwrote gets a line of its own.
    fn text(&self, bytes: &[u8]) -> String {
        let lines = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let mut text = lines.split_inclusive('\n').map(plain_line).collect();
        self.secrets.mask(&mut text);
        text
    }
}

/// A long line is shown only around the start of its match.
fn excerpt(line: &str, found: Range<usize>) -> String {
    const AROUND_BYTES: usize = 500;
    let start = line.floor_char_boundary(found.start.saturating_sub(AROUND_BYTES));
    let end = line.floor_char_boundary(start + 2 * AROUND_BYTES);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < line.len() { "…" } else { "" };
    format!("{before}{}{after}", &line[start..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "oil\n\x1b[1mwick\x1b[0m 1\r\nglass\nwick 2\nwick 3\nend";

    fn query(offset: u64, pattern: Option<&str>, limit: usize) -> Query {
        Query { offset, pattern: pattern.map(String::from), limit: Some(limit) }
    }

    #[test]
    fn matches_are_numbered_and_can_be_paged() {
        let first = read_text(TEXT, &query(0, Some(r"^wick \d$"), 2)).unwrap();
        assert_eq!(first.text, "2:wick 1\n4:wick 2\n");
        let second = read_text(TEXT, &query(first.next, Some("wick"), 1)).unwrap();
        assert_eq!((&*second.text, second.next), ("5:wick 3\n", second.total));
    }

    #[test]
    fn a_limit_counts_lines() {
        let first = read_text(TEXT, &query(0, None, 2)).unwrap();
        assert_eq!(first.text, "oil\nwick 1\n");
        assert_eq!(read_text(TEXT, &query(first.next, None, 0)).unwrap().text, "glass\nwick 2\nwick 3\nend");
    }

    #[test]
    fn a_match_in_a_long_line_is_shown() {
        let line = format!("{0}wick{0}", "灯".repeat(20_000));
        let found = read_text(&line, &query(0, Some("wick"), 0)).unwrap().text;
        assert!(found.len() < 1100 && found.contains("灯wick灯"));
    }

    #[test]
    fn a_bad_pattern_says_what_is_wrong() {
        assert!(read_text(TEXT, &query(0, Some("wick("), 0)).unwrap_err().to_string().contains("unclosed group"));
    }
}
