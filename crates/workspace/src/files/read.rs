//! `read`: a page of a text file, an image, or a folder's entries.

use std::fs;
use std::io::{self, BufRead, BufReader, Read as _};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use baton_transcript::{FileVersion, ToolOutput};
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::encoding::SNIFFED_BYTES;
use super::version::Opened;
use super::{PAGE_BYTES, Refusal, Tool, ToolContext, count_line_ends, image, refuse, seen};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Tool for Read {
    fn path(&self) -> &str {
        &self.path
    }

    fn run(&self, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        let path = context.readable(&self.path)?;
        let mut opened = match Opened::open(&path) {
            Err(_) if path.is_dir() => return self.folder(&path, context),
            opened => opened?,
        };
        let Some(page) = self.text_page(&opened)? else {
            let output = binary(&mut opened)?;
            return Ok(ToolOutput { saw: Some(opened.version), ..output });
        };
        let unread = seen::unread_beside(page.covered());
        let text = match page.is_whole() {
            true if page.text.is_empty() => "[The file is empty.]".into(),
            true if page.lines.len() == 1 => format!("{}\n[1 line]", page.text),
            true => format!("{}\n[{} lines]", page.text, page.lines.len()),
            false => page.with_place(|| extent(&opened))?,
        };
        Ok(ToolOutput { saw: Some(FileVersion { unread, ..opened.version }), ..ToolOutput::ok(text) })
    }
}

impl Read {
    /// None for a binary file.
    fn text_page(&self, opened: &Opened) -> io::Result<Option<Page>> {
        let content: Box<dyn io::Read> = match &opened.content {
            Some(content) => Box::new(content.as_slice()),
            None => Box::new(&opened.file),
        };
        let (mut reader, mut head) = (decoded(content), Vec::new());
        reader.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut head)?;
        if head.contains(&0) {
            return Ok(None);
        }
        self.page(head.chain(reader)).map(Some)
    }

    fn folder(&self, path: &Path, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        let mut lines = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if context.policy.check_read(&entry.path()).is_ok() {
                let mark = if entry.path().is_dir() { "/" } else { "" };
                lines.push(format!("{}{mark}\n", entry.file_name().display()));
            }
        }
        lines.sort_unstable();
        let page = self.page(lines.concat().as_bytes())?;
        Ok(ToolOutput::ok(match page.is_whole() {
            true if page.text.is_empty() => "[The folder is empty.]".into(),
            true => page.text,
            false => page.with_place(|| lines.len().to_string())?,
        }))
    }

    fn page(&self, mut reader: impl BufRead) -> io::Result<Page> {
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        skip_lines(&mut reader, first - 1)?;
        let mut window = Vec::new();
        reader.take(PAGE_BYTES as u64 + 1).read_to_end(&mut window)?;
        let mut text = String::from_utf8_lossy(&window).into_owned();
        let (mut lines, mut bytes) = (first..first, 0);
        for line in text.split_inclusive('\n').take(limit) {
            if bytes + line.len() > PAGE_BYTES {
                break;
            }
            bytes += line.len();
            lines.end += 1;
        }
        let is_last = bytes == text.len();
        text.truncate(if lines.is_empty() { text.floor_char_boundary(PAGE_BYTES) } else { bytes });
        Ok(Page { text, lines, is_last })
    }
}

/// Lines are not numbered: `edit` finds its place by text, and numbers cost tokens on every line.
struct Page {
    text: String,
    /// Those that `text` holds whole.
    lines: Range<usize>,
    is_last: bool,
}

impl Page {
    fn is_whole(&self) -> bool {
        self.lines.start == 1 && self.is_last
    }

    /// The last page also shows that no line comes after it.
    fn covered(&self) -> Range<usize> {
        self.lines.start..if self.is_last { usize::MAX } else { self.lines.end }
    }

    /// The text, and where it lies among `extent` lines.
    fn with_place(self, extent: impl Fn() -> String) -> Result<String, Refusal> {
        let (first, next) = (self.lines.start, self.lines.end);
        let last = next - 1;
        let place = match (self.lines.is_empty(), self.is_last) {
            (true, true) => return refuse(format!("offset {first} is past the last line of {}.", extent())),
            (true, false) => {
                let advice = format!("See the rest with `search` or `cut -b`; the next line is offset={}.", first + 1);
                format!("\n[Line {first} is too long to show whole. {advice}]")
            }
            (false, true) => format!("[Lines {first}-{last} of {last}.]"),
            (false, false) => format!("[Lines {first}-{last} of {}. Go on with offset={next}.]", extent()),
        };
        Ok(format!("{}\n{place}", self.text))
    }
}

/// The number of lines, unless counting them would make each page of a huge file slow.
fn extent(opened: &Opened) -> String {
    match &opened.content {
        Some(whole) => decoded(whole.as_slice()).split(b'\n').count().to_string(),
        None => format!("a file of {} bytes", opened.metadata.len()),
    }
}

/// As `search` sees it: without a BOM, and as UTF-8 if that said UTF-16.
fn decoded(content: impl io::Read) -> impl BufRead {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content);
    BufReader::with_capacity(64 << 10, decoder)
}

fn skip_lines(reader: &mut impl BufRead, mut lines: usize) -> io::Result<()> {
    while lines > 0 {
        let chunk = reader.fill_buf()?;
        let (bytes, ends) = (chunk.len(), count_line_ends(chunk));
        if bytes == 0 || ends >= lines {
            let skipped = memchr::memchr_iter(b'\n', chunk).nth(lines - 1).map_or(0, |end| end + 1);
            reader.consume(skipped);
            break;
        }
        reader.consume(bytes);
        lines -= ends;
    }
    Ok(())
}

fn binary(opened: &mut Opened) -> Result<ToolOutput, Refusal> {
    let mut head = [0; 32];
    let length = opened.file.read_at(&mut head, 0)?;
    if let Some(media_type) = image::media_type(&head[..length]) {
        return image::attach(media_type, opened.load()?);
    }
    Ok(ToolOutput::ok(format!("[A binary file of {} bytes. Look into it with a command.]", opened.metadata.len())))
}
