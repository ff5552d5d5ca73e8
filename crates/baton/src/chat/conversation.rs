//! What the person types becomes requests, and what the task does is shown.

use std::io::{self, IsTerminal};
use std::time::Duration;

use baton_kernel::{DialogId, DialogState, Event, Request as Command, Status, TaskState};
use baton_runtime::{Error, Feed, Home, Result, TaskOptions, TaskStatus, Update, now};
use baton_transcript::Secrets;
use tokio::time::{Instant, sleep_until};

use super::has_open_generation;
use super::terminal::{Keyed, Terminal};
use super::typed::{HELP, Typed};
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
        let (task, secrets) = (home.status(id)?, home.secrets(id)?);
        let terminal = Terminal::open(home.path().join("chat-history"), secrets.clone())?;
        let (feed, view) = (home.follow(id, task.seq), View::new(terminal.is_editing()));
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
        let (mut next_frame, mut has_input_ended) = (Some(Instant::now()), false);
        loop {
            let status = &self.task.status;
            let is_all_shown = next_frame.is_none() && self.feed.position() >= self.task.seq;
            let takes_input = !self.is_scripted || (is_all_shown && !is_working(status));
            if has_input_ended && takes_input && !is_waiting(status) {
                return Ok(exit::of(status.state));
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
                    Keyed::Interrupt => self.obey_or_explain(Ok(Typed::Interrupt)).await?,
                    Keyed::Line(line) => {
                        self.view.end_paragraph();
                        self.obey_or_explain(Typed::parse(&line)).await?;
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
        self.home.status(&self.task.id).map(|task| self.task = task)
    }

    async fn obey_or_explain(&mut self, typed: Result<Typed>) -> Result<()> {
        self.refresh()?;
        match async { self.obey(typed?).await }.await {
            Err(Error::Usage(problem)) if !self.is_scripted => self.view.warn(&problem),
            outcome => outcome?,
        }
        self.refresh()
    }

    async fn obey(&mut self, typed: Typed) -> Result<()> {
        match typed {
            Typed::Words(text) => return self.say(text).await,
            Typed::Goal(changes) => return self.set_goal(changes).await,
            Typed::Command(command) => return self.command(command).await,
            Typed::Interrupt if is_answering(&self.task.status) => {
                return self.command(Command::Interrupt { dialog: DialogId::main() }).await;
            }
            Typed::Interrupt => self.view.tell("Main is not answering. Ctrl-D leaves."),
            Typed::Status => self.view.add(Voice::Result, task_page(&self.task, now())),
            Typed::Help => self.view.add(Voice::Result, HELP.into()),
        }
        Ok(())
    }

    /// Words answer the oldest open question that has been shown, and otherwise go to main.
    async fn say(&mut self, text: String) -> Result<()> {
        let question = self.task.status.questions.iter().find(|question| self.view.has_asked(question.id));
        let is_blank = text.trim().is_empty();
        let command = match question.map(|question| (Some(question.id), question.default.clone())) {
            Some((question, Some(default))) if is_blank => {
                return self.command(Command::Answer { question, text: default }).await;
            }
            _ if is_blank => return Ok(()),
            Some((question, _)) => Command::Answer { question, text: text.clone() },
            None => Command::Send { to: DialogId::main(), text: text.clone() },
        };
        self.drop_achieved_goal().await?;
        self.command(command).await?;
        self.view.expect_echo(Echo::Words(self.secrets.masked(&text)));
        Ok(())
    }

    async fn set_goal(&mut self, changes: TaskOptions) -> Result<()> {
        // The next goal must not inherit the checks of one that is done.
        self.drop_achieved_goal().await?;
        self.home.resume(&self.task.id, changes).await?;
        self.view.expect_echo(Echo::Resumed);
        Ok(())
    }

    async fn drop_achieved_goal(&self) -> Result<()> {
        if self.task.status.state == TaskState::Achieved {
            self.command(Command::SetGoal(baton_kernel::GoalChange { no_goal: true, ..Default::default() })).await
        } else {
            Ok(())
        }
    }

    async fn command(&self, command: Command) -> Result<()> {
        self.home.command(&self.task.id, command).await
    }
}

fn is_answering(status: &Status) -> bool {
    let main = status.dialogs.iter().find(|dialog| dialog.id.is_main());
    main.is_some_and(|main| matches!(main.state, DialogState::Running | DialogState::Queued))
}

/// Ending commands and taking snapshots are brief, and no event marks their end.
fn is_between_steps(status: &Status) -> bool {
    status.state == TaskState::Running && !has_open_generation(status)
}

fn is_working(status: &Status) -> bool {
    let is_verifying = status.state == TaskState::Waiting && status.goal.as_ref().is_some_and(|goal| goal.verifying);
    status.state == TaskState::Running || is_verifying || has_open_generation(status)
}

fn is_waiting(status: &Status) -> bool {
    status.state == TaskState::Waiting || status.blocked.as_ref().is_some_and(|block| block.lifts_itself)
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
