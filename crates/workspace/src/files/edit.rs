//! `edit`: replaces a piece of text and leaves every other byte as it was.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use baton_transcript::ToolOutput;
use memchr::{memchr, memmem, memrchr};
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{self, Replacement};
use super::encoding::BOM;
use super::version::Opened;
use super::{Refusal, Tool, ToolContext, count_line_ends, invisible, nearest, refuse, seen};

const RESULT_LIMIT_BYTES: usize = 512 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

impl Tool for Edit {
    fn path(&self) -> &str {
        &self.path
    }

    fn run(&self, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        change::once(&self.path, context, |path| self.edit(path, context))
    }
}

impl Edit {
    fn edit(&self, path: &Path, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        let (old, new) = (Text::new(self.old.as_bytes()).plain, Text::new(self.new.as_bytes()).plain);
        if old.is_empty() {
            return refuse("`old` is empty. Quote the text to replace, or use `write` for a whole file.");
        }
        if old == new {
            return refuse("`old` and `new` are the same.");
        }
        let mut file = Opened::open(path)?;
        let known = context.seen.of_version(&file.version);
        let text = Text::new(file.load()?);
        if matches!(text.raw, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return refuse("it is UTF-16, and `edit` writes UTF-8. Change it with a command, through `iconv`.");
        }
        let count = self.count_matches(&text.plain, &old)?;
        if count.saturating_mul(new.len()) > RESULT_LIMIT_BYTES {
            return refuse(format!("{count} replacements would add over {} MB.", RESULT_LIMIT_BYTES >> 20));
        }
        let line = line_at(&text.plain, memmem::find(&text.plain, &old).unwrap_or(0));
        let report = match count {
            1 => format!("Edited {} at line {line}.", self.path),
            _ => format!("Edited {} in {count} places, from line {line}.", self.path),
        };
        let content = text.replace(&old, &new);
        let repeatable = memmem::find(&Text::new(&content).plain, &old).is_some();
        let unread = known.map(|known| seen::unread_after_edit(&known.unread, &text.plain, &old, &new));
        Replacement { before: Some(&file.metadata), content: &content, report, unread, repeatable }.apply(path, context)
    }

    fn count_matches(&self, text: &[u8], old: &[u8]) -> Result<usize, Refusal> {
        let Some(first) = memmem::find(text, old) else {
            let hint = invisible::describe(text, old).unwrap_or_default();
            return refuse(format!("`old` was not found. {hint}{}", nearest::describe(text, old)));
        };
        let count = memmem::find_iter(text, old).count();
        // Searching on from the next byte also finds a match that overlaps the first.
        match memmem::find(&text[first + 1..], old) {
            Some(gap) if self.all != Some(true) => refuse(format!(
                "`old` is ambiguous: it matches {} times, first at lines {} and {}. Quote more around it, or set `all`.",
                count.max(2),
                line_at(text, first),
                line_at(text, first + 1 + gap),
            )),
            _ => Ok(count),
        }
    }
}

fn line_at(text: &[u8], offset: usize) -> usize {
    count_line_ends(&text[..offset]) + 1
}

/// Bytes, and a view of them without the BOM and with every line end as `\n`.
struct Text<'a> {
    raw: &'a [u8],
    plain: Cow<'a, [u8]>,
    bom_bytes: usize,
    /// Offsets in `plain` of the line ends that are `\r\n` in `raw`.
    crlf_ends: Vec<usize>,
}

impl<'a> Text<'a> {
    fn new(raw: &'a [u8]) -> Self {
        let body = raw.strip_prefix(BOM).unwrap_or(raw);
        let (mut plain, mut crlf_ends, mut copied) = (Vec::new(), Vec::new(), 0);
        for offset in memmem::find_iter(body, b"\r\n") {
            plain.extend_from_slice(&body[copied..offset]);
            crlf_ends.push(plain.len());
            copied = offset + 1;
        }
        let plain = if copied == 0 { body.into() } else { [&plain, &body[copied..]].concat().into() };
        Self { raw, plain, bom_bytes: raw.len() - body.len(), crlf_ends }
    }

    fn raw_offset(&self, offset: usize) -> usize {
        self.bom_bytes + offset + self.crlf_ends.partition_point(|end| *end < offset)
    }

    fn line_end(&self, offset: Option<usize>) -> &'static [u8] {
        if offset.is_some_and(|offset| self.crlf_ends.binary_search(&offset).is_ok()) { b"\r\n" } else { b"\n" }
    }

    /// Each new line takes the end of the line that it replaces, or else of the line where the match starts.
    fn replace(&self, old: &[u8], new: &[u8]) -> Vec<u8> {
        let (removed, inserted) = difference(old, new);
        let last_end = memrchr(b'\n', &self.plain);
        let next_end = |from: usize| memchr(b'\n', &self.plain[from..]).map(|gap| from + gap);
        let (mut result, mut copied, mut line_end) = (Vec::with_capacity(self.raw.len() + new.len()), 0, next_end(0));
        for start in memmem::find_iter(&self.plain, old) {
            if line_end.is_some_and(|end| end < start) {
                line_end = next_end(start);
            }
            result.extend_from_slice(&self.raw[copied..self.raw_offset(start + removed.start)]);
            copied = self.raw_offset(start + removed.end);
            let mut replaced_ends = removed.clone().filter(|index| old[*index] == b'\n').map(|index| start + index);
            for byte in inserted {
                match byte {
                    b'\n' => result.extend_from_slice(self.line_end(replaced_ends.next().or(line_end).or(last_end))),
                    _ => result.push(*byte),
                }
            }
        }
        result.extend_from_slice(&self.raw[copied..]);
        result
    }
}

/// The part of `old` that goes and the part of `new` that comes. What they share at either end is only context.
fn difference<'a>(old: &[u8], new: &'a [u8]) -> (Range<usize>, &'a [u8]) {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    (head..old.len() - tail, &new[head..new.len() - tail])
}
