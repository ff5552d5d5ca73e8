//! Explains an `edit` that missed only because of a character that cannot be seen, or looks like another.

use memchr::memmem;

use super::count_line_ends;

/// A sentence on the first such character, if the file holds `old` but for these.
pub fn describe(text: &[u8], old: &[u8]) -> Option<String> {
    let (text, old) = (String::from_utf8_lossy(text), String::from_utf8_lossy(old));
    if old.strip_suffix('\n').is_some_and(|line| !line.trim().is_empty() && text.ends_with(line)) {
        return Some("The file ends without the line end that `old` has. ".into());
    }
    let wanted: String = visible(&old).map(|(_, letter)| letter).collect();
    let all: String = visible(&text).map(|(_, letter)| letter).collect();
    let found = memmem::find(all.as_bytes(), wanted.as_bytes()).filter(|_| !wanted.is_empty())?;
    let (first, _) = visible(&text).nth(all[..found].chars().count())?;
    // Blanks at the start of `old` are compared with as many before the match.
    let blanks = old[..visible(&old).next()?.0].chars().count();
    let start = text[..first].char_indices().rev().take(blanks).take_while(|(_, letter)| is_blank(*letter)).last();
    let start = start.map_or(first, |(offset, _)| offset);
    let mut pairs = text[start..].char_indices().zip(old.chars());
    let ((offset, there), given) = pairs.find(|((_, there), given)| there != given)?;
    // A different number of plain spaces shows in the nearest match, unless they end a line.
    let is_plain = |letter: char| letter == ' ' || letter.is_ascii_graphic();
    if is_plain(there) && is_plain(given) {
        return None;
    }
    let line = count_line_ends(&text.as_bytes()[..start + offset]) + 1;
    Some(format!("Line {line} has {} where `old` has {}. ", name(there), name(given)))
}

/// The characters that a reader sees, each as the plain one that it looks like, and their offsets.
fn visible(text: &str) -> impl Iterator<Item = (usize, char)> {
    let plain = |letter| match letter {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        _ => letter,
    };
    text.char_indices().filter(|(_, letter)| !is_blank(*letter)).map(move |(offset, letter)| (offset, plain(letter)))
}

fn is_blank(letter: char) -> bool {
    let has_no_width = matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}');
    letter != '\n' && (letter.is_whitespace() || letter.is_control() || has_no_width)
}

fn name(letter: char) -> String {
    let name = match letter {
        ' ' => return "a space".into(),
        '\t' => return "a tab".into(),
        '\n' => return "a line end".into(),
        _ if letter.is_ascii_graphic() => return format!("`{letter}`"),
        '\r' => "a carriage return",
        '\u{a0}' | '\u{202f}' => "a no-break space",
        '\u{ad}' => "a soft hyphen",
        '\u{200b}' | '\u{feff}' => "a zero-width space",
        _ if letter.is_control() => "a control character",
        _ if letter.is_whitespace() => "a special space",
        _ if is_blank(letter) => "an invisible character",
        _ => &format!("`{letter}`"),
    };
    format!("{name} (U+{:04X})", u32::from(letter))
}
