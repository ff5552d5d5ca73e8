//! What the runtime says to models, and why it says that a task is blocked. No rule depends on these words.
//!
//! The line that refuses a person's request stands beside its check, in `rules/`.

mod blocks;
mod calls;
mod dialogs;
mod fit;
mod goal;
mod jobs;
mod review;
mod scores;
mod tools;
pub mod why;

pub use blocks::*;
pub use calls::*;
pub use dialogs::*;
pub use fit::fit;
pub use goal::*;
pub use jobs::*;
pub use review::*;
pub use scores::*;
pub use tools::*;

use std::fmt::Display;

use crate::{Piece, Source};

const MOST_LISTED: usize = 40;

pub fn notice(text: &str) -> Piece {
    Source::Runtime.says(text)
}

/// A notice of those lines that are not empty, if any is.
fn notice_of(lines: impl IntoIterator<Item = String>) -> Option<Piece> {
    let text = join(lines);
    (!text.is_empty()).then(|| notice(&text))
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The first few of many things, with a count of the rest.
fn some_of<T: Display>(things: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut things = things.into_iter();
    let mut shown: Vec<String> = things.by_ref().take(MOST_LISTED).map(|thing| thing.to_string()).collect();
    let rest = things.count();
    if rest > 0 {
        shown.push(format!("and {rest} more"));
    }
    shown.join(separator)
}

pub fn list<T: Display>(things: impl IntoIterator<Item = T>) -> String {
    some_of(things, ", ")
}

fn lines<T: Display>(things: impl IntoIterator<Item = T>) -> String {
    join(things.into_iter().map(|thing| format!("- {thing}")))
}

/// A heading and its body, or nothing for an empty body.
fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("{heading}:\n{body}") }
}
