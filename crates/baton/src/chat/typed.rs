//! What a typed line means.

use baton_kernel::Command;
use baton_runtime::{Changes, Error, Result};
use clap::Parser;

pub const COMMANDS: [&str; 7] = ["/goal", "/status", "/pause", "/resume", "/cancel", "/help", QUIT];
pub const QUIT: &str = "/quit";
pub const HELP: &str = "\
What you type goes to main, or answers the oldest open question.

/goal OBJECTIVE [--check CMD]...  Work until it is proved. Quote CMD
      [--protect GLOB]... [--no-review]
/status                           Who is doing what, and what it has cost
/pause                            Let the turns under way finish; jobs go on
/resume                           Lift every hold and block
/cancel HANDLE                    End a job, a timer or a call, such as job-1
/quit, Ctrl-D                     Leave; jobs keep running
Ctrl-C                            Interrupt main; background work goes on
Alt-Enter                         Start a new line";

pub enum Typed {
    Words(String),
    Goal(Changes),
    Command(Command),
    Interrupt,
    Status,
    Help,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Goal {
    #[arg(allow_hyphen_values = true)]
    objective: String,
    #[arg(long)]
    check: Vec<String>,
    #[arg(long)]
    protect: Vec<String>,
    #[arg(long)]
    no_review: bool,
}

impl Typed {
    pub fn parse(line: &str) -> Result<Self> {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A path such as /etc/hosts begins a message.
        if !name.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic)) {
            return Ok(Self::Words(line.into()));
        }
        let usage = |problem: String| Err(Error::Usage(problem));
        match (name, rest.trim()) {
            ("/goal", rest) => match goal(rest) {
                Some(changes) => Ok(Self::Goal(changes)),
                None => usage("write /goal OBJECTIVE --check \"CMD\", with quotes around each command".into()),
            },
            ("/cancel", handle) => match handle.parse() {
                Ok(handle) => Ok(Self::Command(Command::Cancel { handle })),
                Err(_) => usage("write /cancel HANDLE, such as job-1; /status lists them".into()),
            },
            ("/status", "") => Ok(Self::Status),
            ("/pause", "") => Ok(Self::Command(Command::Pause)),
            ("/resume", "") => Ok(Self::Command(Command::Resume)),
            ("/help", _) => Ok(Self::Help),
            _ if COMMANDS.contains(&name) => usage(format!("{name} takes nothing after it")),
            _ => usage(format!("there is no command {name}; see /help, or start with a space to send it to main")),
        }
    }
}

/// The objective is prose, where an apostrophe opens no quote. The options are split as a shell would.
fn goal(text: &str) -> Option<Changes> {
    let quoted = shlex::split(text).filter(|_| text.starts_with(['"', '\'']));
    let goal = quoted.and_then(|words| Goal::try_parse_from(words).ok()).or_else(|| {
        let starts = ["--check", "--protect", "--no-review"].into_iter().filter_map(|option| text.find(option));
        let (objective, options) = text.split_at(starts.min().unwrap_or(text.len()));
        Goal::try_parse_from([vec![objective.trim().to_string()], shlex::split(options)?].concat()).ok()
    });
    let Goal { objective, check, protect, no_review } = goal.filter(|goal| !goal.objective.is_empty())?;
    Some(Changes { objective: Some(objective), checks: check, protect, no_review, ..Changes::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Option<(String, Vec<String>)> {
        goal(text).and_then(|changes| Some((changes.objective?, changes.checks)))
    }

    #[test]
    fn a_goal_is_prose_and_then_options() {
        let checks = vec!["cargo fmt --check".to_string(), "true".to_string()];
        let line = "Don't \"break\" it --check 'cargo fmt --check' --check=true";
        assert_eq!(terms(line), Some(("Don't \"break\" it".into(), checks)));
        assert_eq!(terms("\"Add a --check flag\""), Some(("Add a --check flag".into(), vec![])));
        assert_eq!(terms("\"ls\" must work"), Some(("\"ls\" must work".into(), vec![])));
        assert_eq!(terms("- one\n- two"), Some(("- one\n- two".into(), vec![])));
    }

    #[test]
    fn a_goal_that_could_be_misread_is_refused() {
        for line in ["", "--check true", "Fix it --check cargo test", "Fix it --check 'open", "Fix it --check"] {
            assert_eq!(terms(line), None, "{line}");
        }
    }

    #[test]
    fn only_a_slash_and_a_word_make_a_command() {
        for line in ["/etc/hosts is wrong", " /status", "and/or", ""] {
            assert!(matches!(Typed::parse(line), Ok(Typed::Words(words)) if words == line));
        }
        for line in ["/stats", "/pause now", "/cancel", "/cancel everything"] {
            assert!(Typed::parse(line).is_err(), "{line}");
        }
    }
}
