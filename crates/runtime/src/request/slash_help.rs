//! The one list of the commands that a chat and an editor share.

use super::goal_line;

pub struct Command {
    /// Without its slash.
    pub name: &'static str,
    /// Empty if it takes none.
    pub arguments: &'static str,
    pub effect: &'static str,
}

const fn command(name: &'static str, arguments: &'static str, effect: &'static str) -> Command {
    Command { name, arguments, effect }
}

pub const COMMANDS: [Command; 8] = [
    command("goal", goal_line::USAGE, "Set or change the goal, and work until it is proved"),
    command("approve", "", "Approve the plan that main has proposed"),
    command("status", "", "Show who is doing what, and what it has cost"),
    command("pause", "", "Let the turns under way finish, and start no more; jobs go on"),
    command("stop", "", "Cut every model call and end every job"),
    command("resume", "", "Read the configuration again, and lift every hold and block"),
    command("cancel", "HANDLE", "End a job, a timer or a call, such as job-1"),
    command("help", "", "List the commands"),
];

impl Command {
    /// Such as `/cancel HANDLE`.
    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slash::{Typed, parse};

    #[test]
    fn every_listed_command_is_known() {
        for Command { name, arguments, .. } in COMMANDS {
            let line = format!("/{name} {}", if arguments.is_empty() { "" } else { "job-1" });
            assert!(matches!(parse(&line), Ok(Typed::Request(_) | Typed::Status | Typed::Help)), "{line}");
        }
    }
}
