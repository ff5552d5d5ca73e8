//! What a line means when it is typed in a chat or an editor.

use super::goal_line;
pub use super::slash_help::{COMMANDS, Command};
use crate::{Error, Request, Result, TaskOptions};

#[derive(Debug)]
pub enum Typed {
    /// Not a command.
    Words,
    Request(Request),
    Status,
    Help,
    /// It has the form of a command, with this name. The interface may have one of its own.
    Other(String),
}

pub fn parse(line: &str) -> Result<Typed> {
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let rest = rest.trim();
    // A path such as /etc/hosts begins a message.
    if !name.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic)) {
        return Ok(Typed::Words);
    }
    let without_text = match name {
        "/goal" => return Ok(Typed::Request(Request::resume(goal_line::read(rest)?))),
        "/cancel" => {
            let usage = |_| Error::usage("write /cancel HANDLE, such as job-1; /status lists them");
            return Ok(Typed::Request(Request::Cancel { handle: rest.parse().map_err(usage)? }));
        }
        "/status" => Typed::Status,
        "/help" => Typed::Help,
        "/approve" => Typed::Request(Request::Approve),
        "/pause" => Typed::Request(Request::Pause),
        "/stop" => Typed::Request(Request::Stop),
        "/resume" => Typed::Request(Request::resume(TaskOptions::default())),
        _ => return Ok(Typed::Other(name.into())),
    };
    if !rest.is_empty() {
        return Err(Error::Usage(format!("{name} takes no text; send that as a message of its own")));
    }
    Ok(without_text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slash_and_a_word_make_a_command() {
        for line in ["/etc/hosts is wrong", " /status", "and/or", ""] {
            assert!(matches!(parse(line), Ok(Typed::Words)), "{line}");
        }
        for line in ["/pause now", "/cancel", "/cancel everything", "/goal"] {
            assert!(parse(line).is_err(), "{line}");
        }
        assert!(matches!(parse("/stats now"), Ok(Typed::Other(name)) if name == "/stats"));
    }
}
