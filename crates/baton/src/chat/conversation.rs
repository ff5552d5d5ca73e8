//! What the person types becomes requests, and what the task does is shown.

use std::io::{self, IsTerminal};
use std::time::Duration;

use baton_kernel::{Activity, DialogId, DialogState, Event, Status, TaskState, Words};
use baton_runtime::{Error, Feed, Home, Request, Result, TaskStatus, Update, now};
use baton_transcript::Secrets;
use tokio::time::{Instant, sleep_until};

use super::terminal::Terminal;
use super::typed::{Action, Keyed, help};
use super::view::{Echo, View, Voice};
use crate::exit;
use crate::screen::task_page;

/// What arrives within this time is drawn together.
const FRAME: Duration = Duration::from_millis(25);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub struct Conversation<'a> {
    home: &'a Home,
    task: TaskStatus,
    feed: Feed,
    secrets: Secrets,
    terminal: Terminal,
    view: View,
    /// Lines come from a pipe or a file: each waits for the answer to the last, and a mistake ends the chat.
    is_scripted: bool,
}

impl<'a> Conversation<'a> {
    pub fn open(home: &'a Home, id: &str) -> anyhow::Result<Self> {
        let task = home.status(id)?;
        let secrets = home.secrets(id)?;
        let terminal = Terminal::open(home.path().join("chat-history"), secrets.clone())?;
        let feed = home.follow(id, task.seq);
        let view = View::new(terminal.is_editing());
        Ok(Self { home, task, feed, secrets, terminal, view, is_scripted: !io::stdin().is_terminal() })
    }

    /// Goes on until the person leaves, and gives the exit status.
    pub async fn hold(&mut self) -> Result<u8> {
        self.greet()?;
        let outcome = self.converse().await;
        self.terminal.finish(self.view.take_lines()).await;
        outcome
    }

    fn greet(&mut self) -> Result<()> {
        let main = self.task.status.dialogs.first().filter(|_| !self.is_scripted);
        let past = main.map(|main| self.home.course(&self.task.id, &main.id, main.course)).transpose()?;
        self.view.greet(&self.task, &past.unwrap_or_default());
        Ok(())
    }

    async fn converse(&mut self) -> Result<u8> {
        let mut next_frame = Some(Instant::now());
        let mut has_input_ended = false;
        loop {
            let status = &self.task.status;
            let is_all_shown = next_frame.is_none() && self.feed.position() >= self.task.seq;
            let takes_input = !self.is_scripted || (is_all_shown && status.activity != Activity::Working);
            if has_input_ended
                && takes_input
                && let Some(rest) = status.persons_turn()
            {
                return Ok(exit::of(rest));
            }
            tokio::select! {
                update = self.feed.next() => match update? {
                    Some(Update::Event(record)) if record.event == Event::Archived => {
                        self.view.warn("The task has been archived.");
                        return Ok(0);
                    }
                    Some(update) => self.view.note(update),
                    None => return Ok(0),
                },
                keyed = self.terminal.next(takes_input && !has_input_ended) => match keyed {
                    Keyed::End if self.is_scripted => has_input_ended = true,
                    Keyed::Interrupt if self.is_scripted => return Ok(exit::ON_SIGINT),
                    Keyed::End => return Ok(0),
                    Keyed::Interrupt => self.obey_or_explain(Ok(Action::Interrupt)).await?,
                    Keyed::Line(line) => {
                        self.view.end_paragraph();
                        self.obey_or_explain(Action::parse(line)).await?;
                    }
                    Keyed::Unreadable(why) => return Err(Error::Usage(format!("cannot read the input: {why}"))),
                },
                () = sleep_until(next_frame.unwrap_or_else(Instant::now)), if next_frame.is_some() => {
                    self.draw().await?;
                    next_frame = is_between_steps(&self.task.status).then(|| Instant::now() + LOOK_AGAIN);
                    continue;
                }
            }
            next_frame = next_frame.or_else(|| Some(Instant::now() + FRAME));
        }
    }

    async fn draw(&mut self) -> Result<()> {
        if self.feed.position() > self.task.seq || is_between_steps(&self.task.status) {
            self.refresh()?;
        }
        self.terminal.show(self.view.take_lines(), placeholder(&self.task.status)).await;
        Ok(())
    }

    fn refresh(&mut self) -> Result<()> {
        self.task = self.home.status(&self.task.id)?.readable()?;
        Ok(())
    }

    async fn obey_or_explain(&mut self, action: Result<Action>) -> Result<()> {
        self.refresh()?;
        match async { self.obey(action?).await }.await {
            Err(Error::Usage(problem)) if !self.is_scripted => self.view.warn(&problem),
            outcome => outcome?,
        }
        self.refresh()
    }

    async fn obey(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Say(text) => self.say(text).await?,
            Action::Request(request) => {
                let sets_goal = matches!(&request, Request::Resume { options, .. } if options.objective.is_some());
                self.request(request).await?;
                if sets_goal {
                    self.view.expect_echo(Echo::Resumed);
                }
            }
            Action::Interrupt if is_answering(&self.task.status) => {
                self.request(Request::Interrupt { dialog: DialogId::main() }).await?;
            }
            Action::Interrupt => self.view.tell("Main is not answering. Ctrl-D leaves."),
            Action::Status => self.view.add(Voice::Result, task_page(&self.task, now())),
            Action::Help => self.view.add(Voice::Result, help()),
        }
        Ok(())
    }

    async fn say(&mut self, text: String) -> Result<()> {
        let open = self.task.status.questions.iter().map(|question| question.id);
        let seen = open.filter(|question| self.view.has_asked(*question)).max();
        let stored = self.secrets.masked(&text);
        self.request(Request::Say(Words { text, seen })).await?;
        if !stored.trim().is_empty() {
            self.view.expect_echo(Echo::Words(stored));
        }
        Ok(())
    }

    async fn request(&self, request: Request) -> Result<()> {
        self.home.request(&self.task.id, request).await
    }
}

fn is_answering(status: &Status) -> bool {
    let main = status.dialogs.iter().find(|dialog| dialog.id.is_main());
    main.is_some_and(|main| matches!(main.state, DialogState::Running | DialogState::Queued))
}

/// Ending commands and taking snapshots are brief, and no event marks their end.
fn is_between_steps(status: &Status) -> bool {
    let has_open_generation = status.dialogs.iter().any(|dialog| dialog.state == DialogState::Running);
    status.activity == Activity::Working && status.state != TaskState::Waiting && !has_open_generation
}

/// What the empty line says.
fn placeholder(status: &Status) -> &'static str {
    match status.state {
        _ if !status.questions.is_empty() => "type your answer",
        _ if is_answering(status) => "main is at work; Ctrl-C interrupts",
        TaskState::Running | TaskState::Waiting => "the team is at work; /status shows how",
        TaskState::Blocked => "blocked; /status says why, and /resume goes on",
        TaskState::Paused | TaskState::Stopped => "held; /resume goes on",
        _ => "type a message, or /help",
    }
}
