//! `read`: a page of a text file, an image, or a folder's entries.

use std::fs;
use std::io::{self, BufRead, BufReader, Read as _};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_transcript::{Image, ToolOutput};
use encoding_rs_io::DecodeReaderBytesBuilder;
use imagesize::ImageType;
use schemars::JsonSchema;
use serde::Deserialize;

use super::version::Opened;
use super::{PAGE_BYTES, Refusal, Tool, ToolContext, count_line_ends, refuse};

// The strictest service takes 5 MB of base64 and 8,000 pixels a side, and fails the whole request beyond that.
const IMAGE_BYTES: u64 = 3_750_000;
const IMAGE_PIXELS: usize = 8_000;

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
        let opened = match Opened::open(&path) {
            Err(_) if path.is_dir() => return self.folder(&path, context),
            opened => opened?,
        };
        let bytes = opened.metadata.len();
        let output = match &opened.content {
            Some(content) => self.file(content.as_slice(), bytes, Some(content)),
            None => self.file(&opened.file, bytes, None),
        }?;
        Ok(ToolOutput { saw: Some(opened.version), ..output })
    }
}

impl Read {
    fn file(&self, content: impl io::Read, bytes: u64, whole: Option<&[u8]>) -> Result<ToolOutput, Refusal> {
        let (mut reader, mut head) = (decoded(content), Vec::new());
        reader.by_ref().take(8 << 10).read_to_end(&mut head)?;
        if head.contains(&0) {
            return binary(&head, bytes, whole.unwrap_or_default());
        }
        let extent = || match whole {
            Some(whole) => decoded(whole).split(b'\n').count().to_string(),
            None => format!("a file of {bytes} bytes"),
        };
        self.page(head.chain(reader), extent, "[The file is empty.]")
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
        self.page(lines.concat().as_bytes(), || lines.len().to_string(), "[The folder is empty.]")
    }

    /// Lines are not numbered: `edit` finds its place by text, and numbers cost tokens on every line.
    fn page(&self, mut reader: impl BufRead, extent: impl Fn() -> String, empty: &str) -> Result<ToolOutput, Refusal> {
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        skip_lines(&mut reader, first - 1)?;
        let mut window = Vec::new();
        reader.take(PAGE_BYTES as u64 + 1).read_to_end(&mut window)?;
        let mut text = String::from_utf8_lossy(&window).into_owned();
        if text.is_empty() && first > 1 {
            return refuse(format!("offset {first} is past the last line of {}.", extent()));
        }
        let ends = text.split_inclusive('\n').take(limit).scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let (end, notice) = match ends.take_while(|end| *end <= PAGE_BYTES).enumerate().last() {
            None if text.is_empty() => (0, empty.into()),
            Some((_, end)) if end == text.len() => (end, String::new()),
            Some((index, end)) => {
                let last = first + index;
                (end, format!("\n[Lines {first}-{last} of {}. Go on with offset={}.]", extent(), last + 1))
            }
            None => {
                let advice = format!("See the rest with `search` or `cut -b`; the next line is offset={}.", first + 1);
                (
                    text.floor_char_boundary(PAGE_BYTES),
                    format!("\n\n[Line {first} is too long to show whole. {advice}]"),
                )
            }
        };
        text.replace_range(end.., &notice);
        Ok(ToolOutput::ok(text))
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

fn binary(head: &[u8], bytes: u64, content: &[u8]) -> Result<ToolOutput, Refusal> {
    let media_type = match imagesize::image_type(head) {
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        _ => return Ok(ToolOutput::ok(format!("[A binary file of {bytes} bytes. Look into it with a command.]"))),
    };
    if bytes > IMAGE_BYTES {
        return refuse(format!("the image has {bytes} bytes and the limit is {IMAGE_BYTES}. Read a smaller copy."));
    }
    let Ok(imagesize::ImageSize { width, height }) = imagesize::blob_size(content) else {
        return refuse("the image is damaged.");
    };
    if width.max(height) > IMAGE_PIXELS {
        return refuse(format!("the image is {width}x{height} and the limit is {IMAGE_PIXELS} a side. Scale it down."));
    }
    let image = Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(content) };
    Ok(ToolOutput { images: vec![image], ..ToolOutput::ok(format!("[{media_type}, {width}x{height}]")) })
}
