//! Changes to files.

use std::time::Duration;

use baton_runtime::FileDiff;
use baton_runtime::phrases::{change_kind, files_changed};
use maud::{Markup, html};
use similar::TextDiff;

pub const MOST_FILES: usize = 300;
const MOST_UNFOLDED_FILES: usize = 20;
const MOST_UNFOLDED_LINES: u64 = 200;
const WHOLE_DIFF: &str = "The command baton diff gives everything.";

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

/// `scope` says what was compared.
pub fn card(files: &[FileDiff], scope: &Markup) -> Markup {
    let paths = files.len() + files.iter().filter(|file| file.moved_from.is_some()).count();
    html! {
        section.card #changes {
            header { h2 { "Changes" } span.faint { (files_changed(paths)) (scope) } }
            @for changed in files.iter().take(MOST_FILES) { (file(changed, files.len() <= MOST_UNFOLDED_FILES)) }
            @if files.len() > MOST_FILES {
                p.faint.padded { "The other " (files.len() - MOST_FILES) " are not listed. " (WHOLE_DIFF) }
            }
        }
    }
}

fn file(file: &FileDiff, is_one_of_few: bool) -> Markup {
    html! {
        details.item id={ "file-" (file.path) }
            open[is_one_of_few && !file.is_cut && file.added + file.removed <= MOST_UNFOLDED_LINES] {
            summary {
                code { (file.path) }
                span.faint {
                    @if let Some(old) = &file.moved_from { "moved from " (old) } @else { (change_kind(&file.kind)) }
                }
                small { ins { "+" (file.added) } " " del { "−" (file.removed) } }
            }
            @if !file.hunks.is_empty() { (lines(&file.hunks)) }
            @if file.is_cut { p.faint { "This file’s changes are cut short. " (WHOLE_DIFF) } }
            @else if file.hunks.is_empty() { p.faint { "No line changed." } }
        }
    }
}
