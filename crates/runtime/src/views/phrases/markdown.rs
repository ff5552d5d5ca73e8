//! Text that stays text inside Markdown.

use baton_transcript::plain_line;

/// Without anything that a terminal would act on.
pub fn plain(text: &str) -> String {
    text.split_inclusive('\n').map(plain_line).collect()
}

pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Text on one line that Markdown shows as it is.
pub fn escaped(text: &str) -> String {
    escape_line_start(&escape_marks(&one_line(text)))
}

/// Escapes the marks that mean something anywhere in a line. Most reports are read raw, so it escapes no others.
pub(super) fn escape_marks(text: &str) -> String {
    let mut escaped = String::new();
    for (at, char) in text.char_indices() {
        let next_is = |wanted: fn(char) -> bool| text[at + char.len_utf8()..].starts_with(wanted);
        let is_mark = match char {
            '\\' | '`' | '*' | '[' | ']' | '|' => true,
            '_' => !(text[..at].ends_with(char::is_alphanumeric) && next_is(char::is_alphanumeric)),
            '<' | '&' => !next_is(|next| next == ' '),
            _ => false,
        };
        if is_mark {
            escaped.push('\\');
        }
        escaped.push(char);
    }
    escaped
}

/// Escapes what would open a heading, a list or another block.
pub(super) fn escape_line_start(line: &str) -> String {
    let rest = line.trim_start_matches(|char: char| char.is_ascii_digit());
    let number = &line[..line.len() - rest.len()];
    let opens_block = if number.is_empty() {
        rest.starts_with(['#', '>', '-', '+', '=', '~', ':'])
    } else {
        rest.starts_with(". ") || rest.starts_with(") ")
    };
    if opens_block { format!("{number}\\{rest}") } else { line.into() }
}

/// One line as Markdown code, which reads better than escapes in a terminal.
pub fn code_span(text: &str) -> String {
    let text = one_line(text);
    let ticks = "`".repeat(longest_run_of_ticks(&text) + 1);
    let padding = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

fn longest_run_of_ticks(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}

/// A Markdown code block that the text cannot close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(3.max(longest_run_of_ticks(text) + 1));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// As [`fenced`], for a person. Terminal codes go first, since one could split a run of backticks.
pub fn code_block(text: &str) -> String {
    fenced(&plain(text))
}

pub fn prefixed(prefix: &str, text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| format!("{prefix}{line}").trim_end().into()).collect();
    lines.join("\n")
}
