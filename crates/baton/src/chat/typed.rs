//! What comes from the keyboard, and what a line means in a chat.

use baton_runtime::slash::{self, Typed};
use baton_runtime::{Error, Request, Result};

pub const COMMANDS: [&str; 9] =
    ["/goal", "/approve", "/status", "/pause", "/stop", "/resume", "/cancel", "/help", QUIT];
pub const QUIT: &str = "/quit";
pub const HELP: &str = "\
What you type goes to main, or answers the oldest open question.

/goal OBJECTIVE [--check CMD]...  Work until it is proved. Quote CMD
      [--protect GLOB]... [--no-review] [--plan] [--branch NAME [--pr]]
      [--minimize|--maximize CMD [--target N]]
/approve                          Approve the plan that main has proposed
/status                           Who is doing what, and what it has cost
/pause                            Let the turns under way finish; jobs go on
/stop                             Cut every generation and end every job
/resume                           Lift every hold and block
/cancel HANDLE                    End a job, a timer or a call, such as job-1
/quit, Ctrl-D                     Leave; jobs keep running
Ctrl-C                            Interrupt main; background work goes on
Alt-Enter                         Start a new line";

pub enum Keyed {
    Line(String),
    Interrupt,
    Unreadable(String),
    End,
}

pub enum Action {
    Say(String),
    Request(Request),
    Interrupt,
    Status,
    Help,
}

impl Action {
    pub fn parse(line: String) -> Result<Self> {
        match slash::parse(&line)? {
            Typed::Words => Ok(Self::Say(line)),
            Typed::Request(request) => Ok(Self::Request(request)),
            Typed::Status => Ok(Self::Status),
            Typed::Other(name) if name == "/help" => Ok(Self::Help),
            Typed::Other(name) if name == QUIT => Err(Error::Usage(format!("{QUIT} takes no text"))),
            Typed::Other(name) => Err(Error::Usage(format!(
                "there is no command {name}; see /help, or start with a space to send it to main"
            ))),
        }
    }
}
