//! What a typed line means.

use baton_kernel::Request as Command;
use baton_runtime::{Error, Result, TaskOptions, goal_line};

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
    Goal(TaskOptions),
    Command(Command),
    Interrupt,
    Status,
    Help,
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
            ("/goal", rest) => goal_line::read(rest).map(Self::Goal),
            ("/cancel", handle) => match handle.parse() {
                Ok(handle) => Ok(Self::Command(Command::Cancel { handle })),
                Err(_) => usage("write /cancel HANDLE, such as job-1; /status lists them".into()),
            },
            ("/status", "") => Ok(Self::Status),
            ("/pause", "") => Ok(Self::Command(Command::Pause)),
            ("/resume", "") => Ok(Self::Command(Command::Resume(Default::default()))),
            ("/help", _) => Ok(Self::Help),
            _ if COMMANDS.contains(&name) => usage(format!("{name} takes nothing after it")),
            _ => usage(format!("there is no command {name}; see /help, or start with a space to send it to main")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
