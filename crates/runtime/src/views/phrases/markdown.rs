//! Text that stays text inside Markdown.

use baton_transcript::headline;

/// Text on one line that Markdown shows as it is.
pub fn escaped(text: &str) -> String {
    let escape = |char: char| "\\`*_[]<>|#&".contains(char).then_some('\\').into_iter().chain([char]);
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().flat_map(escape).collect()
}

/// One line as Markdown code, which reads better than escapes in a terminal.
pub fn code_span(text: &str) -> String {
    let ticks = "`".repeat(longest_run_of_ticks(text) + 1);
    format!("{ticks} {} {ticks}", headline(text))
}

fn longest_run_of_ticks(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}

/// A Markdown code block that the text cannot close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(3.max(longest_run_of_ticks(text) + 1));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
