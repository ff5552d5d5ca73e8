//! All that is written to a terminal. Text from models and commands is made inert on the way.

mod groups;
mod lines;
mod picture;
mod unshown;
mod watcher;

pub use groups::{group_banner, group_page, group_table};
pub use lines::{Detail, stamped_line, styled_line};
pub use picture::{banner, task_list, task_page};
pub use watcher::Watcher;

use std::io::{self, Write};
use std::sync::OnceLock;

use serde::Serialize;

/// What stands before a person's words in a chat.
pub const PROMPT: &str = "› ";

/// Text with no escape sequence or other control character that a terminal would act on.
pub fn inert(text: &str) -> String {
    let is_harmless = |char: &char| !char.is_control() || ['\n', '\t'].contains(char);
    console::strip_ansi_codes(text).chars().filter(is_harmless).collect()
}

pub fn one_line(text: &str) -> String {
    inert(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// JSON leaves some control characters as they are. Escaping those keeps the value whole, and a terminal safe.
pub fn inert_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for char in json.chars() {
        match char {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(char)),
            _ => escaped.push(char),
        }
    }
    escaped
}

pub fn say_json(value: &impl Serialize) -> anyhow::Result<()> {
    show(&inert_json(&serde_json::to_string_pretty(value)?));
    Ok(())
}

pub fn say_json_line(value: &serde_json::Value) {
    show(&inert_json(&value.to_string()));
}

/// For a driver that a signal ends.
pub fn say_left(id: &str) {
    to_stderr(&format!("Left {id} as it is; its commands go on. `baton resume {id}` carries on."));
}

/// Prints a result.
pub fn say(text: &str) {
    show(&inert(text));
}

/// Prints text that is inert already, but for Baton's own styles. A closed pipe is no reason to fail.
pub fn show(styled: &str) {
    note_written(writeln!(io::stdout(), "{styled}"));
}

static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

/// Whether writing a result can go on. A task is not stopped for its output, so the failure waits for the exit.
pub fn note_written(written: io::Result<()>) -> bool {
    let Err(error) = written else { return true };
    if error.kind() != io::ErrorKind::BrokenPipe {
        LOST_OUTPUT.get_or_init(|| error);
    }
    false
}

pub fn lost_output() -> Option<&'static io::Error> {
    LOST_OUTPUT.get()
}

/// Prints progress or an error.
pub fn to_stderr(text: &str) {
    if let Err(error) = io::stderr().write_all(format!("{}\n", inert(text).trim_end()).as_bytes()) {
        tracing::debug!(%error, "cannot write to standard error");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_are_dropped() {
        assert_eq!(inert("\x1b[2J\x1b[31mred\x1b[0m\r\x07\u{9b}\n\t灯"), "red\n\t灯");
        assert!(!inert("\x1b]0;title\x07\x1b]52;c;AAAA\x1b\\").contains(char::is_control));
    }
}
