//! Text files as people save them.

use std::io::Read;

/// Reads at most `limit_bytes` of text, with any byte order mark gone and line ends made `\n`.
pub fn read_text(source: impl Read, limit_bytes: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(limit_bytes as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > limit_bytes {
        return Err(format!("it is longer than the limit of {limit_bytes} bytes"));
    }
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    if had_errors || text.contains('\0') {
        return Err("it is not UTF-8 text; save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn located(text: &str, error: &toml::de::Error) -> String {
    format!("line {}: {}", line_at(text, error.span().map_or(0, |span| span.start)), error.message())
}

/// The number of the line that holds the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
