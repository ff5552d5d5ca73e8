//! Changes to files.

use std::time::Duration;

use maud::{Markup, html};
use similar::TextDiff;

/// Colours the lines of a unified diff that has no file headers.
pub fn lines(diff: &str) -> Markup {
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => Some("added"),
        Some(b'-') => Some("removed"),
        Some(b'@' | b'\\') => Some("hunk"),
        _ => None,
    };
    html! { pre.diff { @for line in diff.lines() { span class=[class(line)] { (line) "\n" } } } }
}

pub fn between(old: &str, new: &str) -> Markup {
    let diff = TextDiff::configure().timeout(Duration::from_millis(50)).diff_lines(old, new);
    let line = |change: similar::Change<&str>| format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'));
    lines(&diff.iter_all_changes().map(line).collect::<String>())
}

/// The hunks of each file in a diff from git, with the line that names the file.
pub fn files(diff: &str) -> Vec<(String, String)> {
    let diff = format!("\n{diff}");
    let file = |text: &str| {
        let (names, rest) = text.split_once('\n').unwrap_or((text, ""));
        (names.to_string(), rest.find("\n@@").map_or(rest, |start| &rest[start + 1..]).to_string())
    };
    diff.split("\ndiff --git ").skip(1).map(file).collect()
}
