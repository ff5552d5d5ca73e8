//! How a text file is stored, which a model does not see and so cannot keep by itself.

use std::borrow::Cow;

pub const BOM: &[u8] = "\u{feff}".as_bytes();
/// A file with a zero among this many first bytes is binary.
pub const SNIFFED_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Default)]
pub struct Encoding {
    mark: Option<Mark>,
    /// Most lines end in CRLF.
    crlf: bool,
}

/// What the BOM says.
#[derive(Clone, Copy)]
enum Mark {
    Utf8,
    Utf16Little,
    Utf16Big,
}

/// The text of a file, if `read` can show all of its bytes.
pub fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, Encoding)> {
    let (text, mark): (Cow<str>, _) = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => (str::from_utf8(rest).ok()?.into(), Some(Mark::Utf8)),
        [0xff, 0xfe, rest @ ..] => (utf16(rest, u16::from_le_bytes)?.into(), Some(Mark::Utf16Little)),
        [0xfe, 0xff, rest @ ..] => (utf16(rest, u16::from_be_bytes)?.into(), Some(Mark::Utf16Big)),
        _ => (str::from_utf8(bytes).ok()?.into(), None),
    };
    if text.bytes().take(SNIFFED_BYTES).any(|byte| byte == 0) {
        return None;
    }
    let crlf = 2 * text.matches("\r\n").count() > text.matches('\n').count();
    Some((text, Encoding { mark, crlf }))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let text: Cow<str> =
            if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n").into() } else { text.into() };
        let marked = || format!("\u{feff}{}", text.strip_prefix('\u{feff}').unwrap_or(&text));
        match self.mark {
            None => text.into_owned().into(),
            Some(Mark::Utf8) => marked().into(),
            Some(Mark::Utf16Little) => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(Mark::Utf16Big) => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    /// For a model that meant to be rid of them, and must use a command.
    pub fn remark(self) -> &'static str {
        match (self.mark, self.crlf) {
            (None, false) => "",
            (None, true) => ", keeping its CRLF line ends",
            (Some(_), false) => ", keeping its BOM",
            (Some(_), true) => ", keeping its BOM and CRLF line ends",
        }
    }
}
