//! Line editing, and printing above the line that is being edited.
//!
//! rustyline waits on the keyboard and on output at once, so an idle chat never wakes.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use baton_transcript::Secrets;
use console::style;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{Cmd, Config, Context, ExternalPrinter, Helper, KeyCode, KeyEvent, Modifiers};
use tokio::runtime::Handle;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, watch};

use super::typed::{Keyed, QUIT, command_names};
use crate::screen::PROMPT;

const HISTORY_LINES: usize = 1000;
/// The editor redraws only to print a line. This one moves the cursor up and down again.
const NOTHING: &str = "\x1b[A\n";
const ERASE_EMPTY_PROMPT: &str = "\x1b[2A\x1b[J";
const ERASE_LINE_AND_END_PASTE_MODE: &str = "\r\x1b[K\x1b[?2004l";

type Lines = rustyline::Editor<Assistant, FileHistory>;

/// Puts the terminal back as it was when it is dropped, even in the middle of a line.
pub struct Editor {
    placeholder: watch::Sender<&'static str>,
    original_mode: Termios,
}

pub struct Printer {
    above_prompt: Box<dyn ExternalPrinter + Send>,
    prompt: watch::Receiver<Prompt>,
}

#[derive(Clone, Copy, PartialEq)]
enum Prompt {
    Absent,
    Empty,
    Filled,
}

impl Editor {
    /// None if the terminal cannot be edited on.
    pub fn start(history: PathBuf, secrets: Secrets, keys: mpsc::Sender<Keyed>) -> Option<(Self, Printer)> {
        let original_mode = tcgetattr(io::stdin()).ok()?;
        let mut lines = Lines::with_config(Config::builder().max_history_size(HISTORY_LINES).ok()?.build()).ok()?;
        let above_prompt = Box::new(lines.create_external_printer().ok()?);
        let placeholder = watch::Sender::new(" ");
        let prompt = watch::Sender::new(Prompt::Absent);
        let printer = Printer { above_prompt, prompt: prompt.subscribe() };
        lines.set_helper(Some(Assistant { placeholder: Placeholder(placeholder.subscribe()), prompt: prompt.clone() }));
        lines.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        // A chat works without its history.
        if let Err(error) = lines.load_history(&history) {
            tracing::debug!(%error, "no chat history was read");
        }
        std::thread::spawn(move || {
            while let Some(keyed) = read(&mut lines, &prompt) {
                if let Keyed::Line(line) = &keyed
                    && let Err(error) = remember(&mut lines, &history, secrets.masked(line))
                {
                    tracing::warn!(%error, "cannot add to the chat history");
                }
                // Output waits for the next prompt, so waiting for room here could hold both up for good.
                match keys.try_send(keyed) {
                    Ok(()) => {}
                    Err(TrySendError::Full(_)) => write("That was not sent, since too many lines are waiting.\n"),
                    Err(TrySendError::Closed(_)) => break,
                }
            }
        });
        Some((Self { placeholder, original_mode }, printer))
    }

    /// True if that is a change.
    pub fn set_placeholder(&self, text: &'static str) -> bool {
        self.placeholder.send_replace(text) != text
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        if let Err(error) = tcsetattr(io::stdin(), OptionalActions::Now, &self.original_mode) {
            tracing::debug!(%error, "cannot restore the terminal");
        }
        write(ERASE_LINE_AND_END_PASTE_MODE);
    }
}

impl Printer {
    /// Between two prompts the text would race with the drawing of the second, so it waits for that.
    pub fn print(&mut self, text: String) {
        let has_prompt = Handle::current().block_on(self.prompt.wait_for(|prompt| *prompt != Prompt::Absent)).is_ok();
        if !has_prompt || self.above_prompt.print(if text.is_empty() { NOTHING.into() } else { text.clone() }).is_err()
        {
            write(&text);
        }
    }
}

fn write(text: &str) {
    if let Err(error) = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        tracing::debug!(%error, "cannot write to the terminal");
    }
}

/// None when the person leaves or the terminal is gone.
fn read(lines: &mut Lines, prompt: &watch::Sender<Prompt>) -> Option<Keyed> {
    let read = lines.readline(&(format!("\n{PROMPT}"), format!("\n{}", style(PROMPT).green().bold())));
    if prompt.send_replace(Prompt::Absent) == Prompt::Empty {
        write(ERASE_EMPTY_PROMPT);
    }
    match read {
        Ok(line) => (line.trim_end() != QUIT).then_some(Keyed::Line(line)),
        Err(ReadlineError::Interrupted) => Some(Keyed::Interrupt),
        Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
            Some(Keyed::Unreadable("it is not UTF-8; set the terminal to UTF-8".into()))
        }
        Err(_) => {
            write("\n");
            None
        }
    }
}

/// The file is created for its owner alone, and is locked while a line is added.
fn remember(lines: &mut Lines, history: &Path, line: String) -> rustyline::Result<()> {
    lines.add_history_entry(line)?;
    lines.append_history(history)
}

struct Assistant {
    placeholder: Placeholder,
    prompt: watch::Sender<Prompt>,
}

/// It is read at every redraw, so it follows the task while no key is pressed.
#[derive(Clone)]
struct Placeholder(watch::Receiver<&'static str>);

impl Hint for Placeholder {
    fn display(&self) -> &str {
        *self.0.borrow()
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Placeholder;

    fn hint(&self, line: &str, _: usize, _: &Context<'_>) -> Option<Placeholder> {
        self.prompt.send_replace(if line.is_empty() { Prompt::Empty } else { Prompt::Filled });
        line.is_empty().then(|| self.placeholder.clone())
    }
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, line: &str, _: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok((0, command_names().filter(|name| name.starts_with(line)).collect()))
    }
}

impl Highlighter for Assistant {
    fn highlight_hint<'h>(&self, hint: &'h str) -> std::borrow::Cow<'h, str> {
        style(hint).dim().to_string().into()
    }
}

impl Validator for Assistant {}

impl Helper for Assistant {}
