//! What comes from the keyboard, and what a line means in a chat.

use baton_runtime::slash::{self, Typed};
use baton_runtime::{Error, Request, Result};

pub const QUIT: &str = "/quit";
const KEYS: [(&str, &str); 4] = [
    ("/quit, Ctrl-D", "Leave; jobs keep running"),
    ("Ctrl-C", "Interrupt main; background work goes on"),
    ("Alt-Enter", "Start a new line"),
    ("Up, Ctrl-R, Tab", "Go back in the history, search it, complete a command"),
];
const USAGE_COLUMNS: usize = 17;

pub fn command_names() -> impl Iterator<Item = String> {
    slash::COMMANDS.iter().map(|command| format!("/{}", command.name)).chain([QUIT.into()])
}

pub fn help() -> String {
    let row = |usage: &str, effect: &str| match usage.len() {
        ..USAGE_COLUMNS => format!("\n{usage:USAGE_COLUMNS$}{effect}"),
        _ => format!("\n{usage}\n{:USAGE_COLUMNS$}{effect}", ""),
    };
    let commands = slash::COMMANDS.iter().map(|command| row(&command.usage(), command.effect));
    let rows: String = commands.chain(KEYS.map(|(keys, effect)| row(keys, effect))).collect();
    format!("What you type goes to main, or answers the oldest open question.\n{rows}")
}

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
            Typed::Help => Ok(Self::Help),
            Typed::Other(name) if name == QUIT => Err(Error::Usage(format!("{QUIT} takes no text"))),
            Typed::Other(name) => Err(Error::Usage(format!(
                "there is no command {name}; see /help, or start with a space to send it to main"
            ))),
        }
    }
}
