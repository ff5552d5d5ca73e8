//! Showing a run as it goes. It has a thread of its own, so a slow terminal or pipe holds no task up.

use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::time::Duration;

use baton_kernel::QuestionId;
use baton_runtime::slash::{self, Typed};
use baton_runtime::{Drafts, Driver, Feed, Home, Mailbox, Request, TaskStatus, Update, now, phrases};
use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tracing::{debug, warn};

use super::lines::{Detail, stamped_line, styled_line};
use super::picture::picture;
use super::unshown::Unshown;
use super::{inert, say_json_line, to_stderr};

const FRAME: Duration = Duration::from_millis(200);
const GATHER: Duration = Duration::from_millis(5);
/// A terminal drops what is typed past this on one line.
const LINE_BYTES: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

pub struct Watcher {
    thread: JoinHandle<()>,
    /// Closes when questions can no longer be put to the person here.
    asking: Option<oneshot::Receiver<Infallible>>,
}

/// In the background, reading the terminal would suspend the task, and drawing would erase the shell's lines.
fn is_in_foreground(terminal: impl AsFd) -> bool {
    tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}

fn has_keyboard() -> bool {
    is_in_foreground(io::stdin())
}

/// Nothing ever waits in a read, since the process could be put in the background meanwhile.
fn has_typed_line() -> bool {
    let stdin = io::stdin();
    has_keyboard() && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

impl Watcher {
    pub fn start(home: &Home, driver: &Driver, json: bool) -> Self {
        let status = driver.status();
        let feed = if json && status.status.usage.calls == 0 { driver.feed().rewound() } else { driver.feed() };
        let runtime = tokio::runtime::Handle::current();
        if json || !io::stderr().is_terminal() || std::env::var_os("TERM").is_none_or(|term| term == "dumb") {
            let thread = tokio::task::spawn_blocking(move || runtime.block_on(print_lines(feed, json)));
            return Self { thread, asking: None };
        }
        let (asks, asking) = has_keyboard().then(oneshot::channel).unzip();
        let bar =
            ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{msg}").expect("a valid template"));
        let live = Live {
            home: home.clone(),
            status,
            mailbox: driver.mailbox(),
            bar,
            drafts: Drafts::default(),
            unshown: Unshown::default(),
            asks,
            asked: None,
        };
        Self { thread: tokio::task::spawn_blocking(move || runtime.block_on(live.run(feed))), asking }
    }

    pub fn asks(&self) -> bool {
        self.asking.is_some()
    }

    pub async fn stops_asking(&mut self) {
        if let Some(asking) = &mut self.asking {
            let Err(_closed) = asking.await;
        }
        self.asking = None;
    }

    /// Waits until all that the driver published has been shown.
    pub async fn finish(self) {
        if let Err(error) = self.thread.await {
            warn!(%error, "showing the run failed");
        }
    }
}

/// A log that cannot be read ends the showing, and not the run.
async fn next_update(feed: &mut Feed) -> Option<Update> {
    feed.next().await.unwrap_or_else(|error| {
        warn!(%error, "cannot follow the run");
        None
    })
}

async fn print_lines(mut feed: Feed, json: bool) {
    while let Some(update) = next_update(&mut feed).await {
        match update {
            Update::Event(record) if json => say_json_line(&serde_json::json!(record)),
            Update::Event(record) => {
                if let Some(line) = stamped_line(&record, Detail::Progress) {
                    to_stderr(&line);
                }
            }
            Update::Text { .. } => {}
        }
        // Waking this thread at every commit would slow a quick step down.
        if feed.is_caught_up() {
            std::thread::sleep(GATHER);
        }
    }
}

/// The live picture, with the run's progress scrolling above it.
struct Live {
    home: Home,
    status: TaskStatus,
    mailbox: Mailbox,
    bar: ProgressBar,
    drafts: Drafts,
    /// Lines for the next frame. They wait while the person types.
    unshown: Unshown,
    asks: Option<oneshot::Sender<Infallible>>,
    asked: Option<QuestionId>,
}

impl Live {
    async fn run(mut self, mut feed: Feed) {
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                update = next_update(&mut feed) => match update {
                    Some(update) => self.note(update),
                    None => break,
                },
                _ = frames.tick() => {
                    if self.asked.is_some() && has_typed_line() {
                        self.answer(io::stdin().lines().next().and_then(Result::ok)).await;
                    }
                    self.draw(feed.position());
                }
            }
        }
        self.flush();
        if is_in_foreground(io::stderr()) {
            self.bar.finish_and_clear();
        } else {
            self.bar.set_draw_target(ProgressDrawTarget::hidden());
        }
    }

    fn note(&mut self, update: Update) {
        match update {
            Update::Text { dialog, text } => {
                self.drafts.append(&dialog, &text);
            }
            Update::Event(record) => {
                self.drafts.note(&record);
                if let Some(line) = styled_line(&record) {
                    self.unshown.push(line);
                }
            }
        }
    }

    fn flush(&mut self) {
        let lines = self.unshown.take(&self.status.id);
        if lines.is_empty() {
            return;
        }
        if is_in_foreground(io::stderr()) { self.bar.println(lines) } else { to_stderr(&lines) }
    }

    fn draw(&mut self, seq: u64) {
        if !is_in_foreground(io::stderr()) {
            return self.flush();
        }
        if seq > self.status.seq
            && let Ok(status) = self.home.status(&self.status.id)
        {
            self.status = status;
        }
        let questions = &self.status.status.questions;
        if questions.iter().any(|question| Some(question.id) == self.asked) {
            return;
        }
        let question = questions.first().filter(|_| self.asks.is_some() && has_keyboard()).cloned();
        self.asked = question.as_ref().map(|question| question.id);
        self.bar.set_message(if question.is_some() { String::new() } else { self.frame() });
        self.flush();
        if let Some(question) = question {
            // What was typed before the question showed is no answer to it.
            if let Err(error) = tcflush(io::stdin(), QueueSelector::IFlush) {
                debug!(%error, "cannot discard what was typed ahead");
            }
            let default = question.default.map(|default| format!(" [{default}]")).unwrap_or_default();
            let prompt = inert(&format!("{} asks: {}{default}", question.dialog, question.text));
            let hint = if question.is_plan { phrases::APPROVE_HINT } else { "Type your answer and press Enter." };
            self.bar.println(format!("\n{}\n{hint}", style(prompt).for_stderr().bold()));
        }
    }

    fn frame(&self) -> String {
        let (rows, columns) = Term::stderr().size();
        let mut lines = picture(&self.status, now(), &self.drafts);
        let room = usize::from(rows / 2).max(4);
        if lines.len() > room {
            let hidden = lines.drain(room - 1..).count();
            lines.push(format!("  … and {hidden} more lines in `baton status {}`", self.status.id));
        }
        let width = usize::from(columns).saturating_sub(1);
        lines.iter().fold(String::new(), |frame, line| frame + "\n" + &truncate_str(line, width, "…"))
    }

    /// No line means that the keyboard is gone. An empty one takes the question's default.
    async fn answer(&mut self, line: Option<String>) {
        let asked = self.asked.take();
        let Some(line) = line else {
            self.asks = None;
            return;
        };
        let Some(question) = self.status.status.questions.iter().find(|question| Some(question.id) == asked) else {
            return;
        };
        if line.len() >= LINE_BYTES {
            return self.unshown.push("That is too long for a terminal's line; use `baton answer`.".into());
        }
        let text = if line.trim().is_empty() { question.default.clone().unwrap_or_default() } else { line };
        let request = match slash::parse(text.trim()) {
            Ok(Typed::Request(Request::Approve)) => Request::Approve,
            _ => Request::Answer { question: asked, text },
        };
        match self.mailbox.deliver(request).await {
            Some(Err(error)) => self.unshown.push(inert(&error.to_string())),
            Some(Ok(())) | None => self.status.status.questions.retain(|question| Some(question.id) != asked),
        }
    }
}
