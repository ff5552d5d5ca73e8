//! Keeping text small and plain on its way into a transcript.

use std::borrow::Cow;

/// The most that one result or reply adds to a transcript.
pub const RESULT_BYTES: usize = 50_000;

/// At most `bytes` of `text`, keeping its head and its tail.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    const GAP_NOTICE_BYTES: usize = 48;
    if text.len() <= bytes {
        return text.into();
    }
    let half = bytes.saturating_sub(GAP_NOTICE_BYTES) / 2;
    let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}\n[... {} bytes left out ...]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The start of `text` on one short line, as a label.
pub fn headline(text: &str) -> String {
    const CHARS: usize = 100;
    let mut chars = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// What an objective is called: its first line that says something, without front matter or the marks of a heading.
pub fn title(objective: &str) -> String {
    let body =
        objective.strip_prefix("---").and_then(|rest| rest.split_once("\n---")).map_or(objective, |(_, body)| body);
    let line = body.lines().find(|line| line.chars().any(char::is_alphanumeric)).unwrap_or(objective);
    let heading = line.trim_start().trim_start_matches('#');
    headline(if heading.starts_with(' ') { heading } else { line })
}

/// What a terminal would leave of one line: no colours, no controls, and nothing that a carriage return overwrote.
pub fn plain_line(line: &str) -> Cow<'_, str> {
    let body = line.strip_suffix('\n').unwrap_or(line);
    let acts_on_terminal = |character: char| character.is_control() && character != '\t';
    // Bytes are quicker to look through than characters. The controls beyond ASCII all start with the same one.
    if !body.bytes().any(|byte| (byte.is_ascii_control() && byte != b'\t') || byte == 0xC2) {
        return line.into();
    }
    let mut plain = String::new();
    for state in body.rsplit('\r') {
        plain.extend(anstream::adapter::strip_str(state));
        plain.retain(|character| !acts_on_terminal(character));
        if !plain.is_empty() {
            break;
        }
    }
    plain.push_str(&line[body.len()..]);
    plain.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_both_ends_within_the_limit() {
        let text = format!("head{}tail", "灯".repeat(1000));
        let clipped = clip(&text, 200);
        assert!(clipped.len() <= 200 && clipped.starts_with("head") && clipped.ends_with("tail"));
        assert_eq!(clip("short", 200), "short");
    }

    #[test]
    fn a_headline_is_one_short_line() {
        assert_eq!(headline("\n fix\r\n the  parser\n"), "fix the parser");
        assert_eq!(headline(&"x".repeat(500)), "x".repeat(100) + "…");
    }

    #[test]
    fn a_title_is_the_first_line_however_an_objective_is_laid_out() {
        for text in ["Fix it\nnow", "\n# Fix it\r\n\nIt flickers.", "---\nlabel: bug\n---\n## Fix it"] {
            assert_eq!(title(text), "Fix it");
        }
        assert_eq!(["#12 is back", "???"].map(title), ["#12 is back", "???"]);
    }

    #[test]
    fn colours_and_controls_are_stripped() {
        assert_eq!(plain_line("\x1b[31mred\x1b[0m\t灯\x07\u{9b}\r\n"), "red\t灯\n");
        assert_eq!(plain_line("a\x1b]0;unclosed\n"), "a\n");
    }

    #[test]
    fn only_the_last_state_of_a_progress_line_stays() {
        assert_eq!(plain_line("10%\r50%\r\x1b[K100%\r\x1b[0m\r\n"), "100%\n");
        assert_eq!(plain_line("10%\r50%\r"), "50%");
    }
}
