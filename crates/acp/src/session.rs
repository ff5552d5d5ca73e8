//! One conversation: it turns prompts into requests, drives the task, and ends each turn.

use agent_client_protocol::Error as ProtocolError;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    CloseSessionResponse, ContentBlock, LoadSessionResponse, PromptResponse, SessionId, StopReason,
};
use baton_kernel::{Event, Rest, Status, Task, Words};
use baton_runtime::{Driver, Error, Feed, Home, Overrides, Request, Result, TaskOptions, TaskStatus, Update};
use tokio::sync::{mpsc, watch};

use crate::errors::{log_if_unsent, not_open, protocol_error};
use crate::prompt::Prompt;
use crate::view::View;

/// What an editor sends to a session.
pub enum Message {
    /// With the editor's MCP servers.
    Load(Overrides, Responder<LoadSessionResponse>),
    Prompt(Vec<ContentBlock>, Responder<PromptResponse>),
    Cancel,
    Close(Responder<CloseSessionResponse>),
}

impl Message {
    pub fn refuse(self, error: ProtocolError) -> agent_client_protocol::Result<()> {
        match self {
            Self::Load(_, reply) => reply.respond_with_error(error),
            Self::Prompt(_, reply) => reply.respond_with_error(error),
            Self::Close(reply) => reply.respond_with_error(error),
            Self::Cancel => Ok(()),
        }
    }
}

pub struct Session {
    home: Home,
    id: String,
    view: View,
    /// A stored task is taken up by its first prompt, so that looking at one spends nothing.
    driving: Option<(Driver, Feed)>,
    /// Given again whenever the task is taken up, since the secrets of MCP servers are not stored.
    overrides: Overrides,
    /// The prompts that the turn under way will answer.
    turn: Vec<Responder<PromptResponse>>,
}

/// What a prompt leaves of its turn.
enum Turn {
    /// The task is at work.
    Open,
    Over,
}

/// An editor takes no answer during a turn, so a question ends one even while a job or its default is awaited.
fn ends_turn(task: &Task) -> bool {
    !task.is_busy() && task.status().persons_turn().is_some()
}

/// Commands can be running behind a question or a block.
fn has_work(task: &Task) -> bool {
    let Status { in_flight, services, .. } = task.status();
    task.rest().is_none_or(|rest| rest != Rest::Idle && in_flight.len() + services.len() > 0)
}

impl Session {
    pub fn stored(home: Home, view: View, id: &str) -> Self {
        Self { home, id: id.to_string(), view, driving: None, overrides: Overrides::default(), turn: Vec::new() }
    }

    pub fn started(home: Home, mut view: View, driver: Driver, overrides: Overrides) -> Self {
        view.offer_commands();
        let session = Self::stored(home, view, driver.id());
        let feed = driver.feed();
        Self { driving: Some((driver, feed)), overrides, ..session }
    }

    pub async fn run(mut self, mut messages: mpsc::Receiver<Message>, mut closing: watch::Receiver<()>) {
        let closer = loop {
            tokio::select! {
                biased;
                _ = closing.changed() => break None,
                Some(message) = messages.recv() => match message {
                    Message::Load(overrides, reply) => self.load(overrides, reply).await,
                    Message::Prompt(blocks, reply) => self.prompt(blocks, reply).await,
                    Message::Cancel => self.cancel().await.unwrap_or_else(|error| self.give_up(&error)),
                    Message::Close(reply) => break Some(reply),
                },
                update = self.advance() => self.follow(update).await.unwrap_or_else(|error| self.give_up(&error)),
            }
        };
        messages.close();
        while let Ok(message) = messages.try_recv() {
            log_if_unsent(message.refuse(not_open(&SessionId::new(self.id.as_str()))));
        }
        let left = self.leave().await;
        if let Err(error) = &left {
            tracing::warn!(%error, "a conversation did not close in good order");
        }
        if let Some(reply) = closer {
            let closed = left.map(|()| CloseSessionResponse::new()).map_err(|error| protocol_error(&error));
            log_if_unsent(reply.respond_with_result(closed));
        }
    }

    /// As safe as a crash. The next prompt takes the task up again.
    fn give_up(&mut self, error: &Error) {
        tracing::warn!(task = self.id, %error, "driver ends in an error");
        self.driving = None;
        if self.turn.is_empty() {
            self.view.warn(&error.to_string());
        }
        for reply in self.turn.drain(..) {
            log_if_unsent(reply.respond_with_error(protocol_error(error)));
        }
    }

    /// The next update, or none when the turn is over.
    async fn advance(&mut self) -> Result<Option<Update>> {
        let Some((driver, feed)) = &mut self.driving else { return std::future::pending().await };
        let has_turn = !self.turn.is_empty();
        tokio::select! {
            biased;
            update = async { self.view.room().await; feed.next().await } => update,
            driven = driver.drive(|task| has_turn && ends_turn(task)) => driven.map(|()| None),
        }
    }

    async fn follow(&mut self, update: Result<Option<Update>>) -> Result<()> {
        let Some(update) = update? else {
            self.catch_up().await?;
            self.view.explain(self.status()?);
            self.end_turn(StopReason::EndTurn);
            return Ok(());
        };
        self.view.show(&update);
        // A block that lifts by itself ends no turn, and the person should still hear of it.
        if matches!(&update, Update::Event(record) if matches!(record.event, Event::Blocked { .. })) {
            self.view.explain(self.status()?);
        }
        Ok(())
    }

    /// Shows all that has been stored. The task goes on while the editor is behind.
    async fn catch_up(&mut self) -> Result<()> {
        let Some((driver, feed)) = &mut self.driving else { return self.replay().await };
        while feed.position() < driver.task().last_seq() {
            tokio::select! {
                biased;
                () = self.view.room() => {}
                failure = driver.drive(|_| false) => failure?,
            }
            let Some(update) = feed.next().await? else { break };
            self.view.show(&update);
        }
        Ok(())
    }

    async fn replay(&mut self) -> Result<()> {
        let mut history = self.home.history(&self.id, self.view.seq());
        while let Some(record) = history.next_stored()? {
            self.view.room().await;
            self.view.show(&Update::Event(record.into()));
        }
        Ok(())
    }

    fn status(&self) -> Result<TaskStatus> {
        self.driving.as_ref().map_or_else(|| self.home.status(&self.id), |(driver, _)| Ok(driver.status()))
    }

    fn end_turn(&mut self, reason: StopReason) {
        for reply in self.turn.drain(..) {
            log_if_unsent(reply.respond(PromptResponse::new(reason)));
        }
    }

    async fn load(&mut self, overrides: Overrides, reply: Responder<LoadSessionResponse>) {
        self.overrides = overrides;
        self.view.rewind();
        if let Some((driver, feed)) = &mut self.driving {
            *feed = driver.feed().rewound();
        }
        let replayed = self.catch_up().await.and_then(|()| self.status()).map_err(|error| protocol_error(&error));
        let explained = replayed.map(|task| self.view.explain(task));
        log_if_unsent(reply.respond_with_result(explained.map(|()| LoadSessionResponse::new())));
        self.view.offer_commands();
    }

    async fn prompt(&mut self, blocks: Vec<ContentBlock>, reply: Responder<PromptResponse>) {
        match self.obey(blocks).await {
            Ok(Turn::Open) => self.turn.push(reply),
            Ok(Turn::Over) => log_if_unsent(reply.respond(PromptResponse::new(StopReason::EndTurn))),
            Err(error) => log_if_unsent(reply.respond_with_error(protocol_error(&error))),
        }
    }

    async fn obey(&mut self, blocks: Vec<ContentBlock>) -> Result<Turn> {
        self.catch_up().await?;
        let seen = self.status()?.status.questions.last().map(|question| question.id);
        let prompt = Prompt::read(blocks, seen)?;
        self.view.begin_turn();
        match prompt {
            Prompt::Request(Request::Resume { options, words }) => {
                self.resume(options, words).await?;
                return Ok(Turn::Open);
            }
            // The work that an approval starts needs a turn to be seen in.
            Prompt::Request(Request::Approve) => {
                self.request(Request::Approve).await?;
                self.resume(Default::default(), None).await?;
                return Ok(Turn::Open);
            }
            Prompt::Request(Request::Stop) => self.stop().await?,
            Prompt::Request(request) => self.request(request).await?,
            Prompt::Status => {}
            Prompt::Help => {
                self.view.help();
                return Ok(Turn::Over);
            }
        }
        self.view.report(self.status()?);
        Ok(Turn::Over)
    }

    /// A task that another process drives takes no prompt, since its turn would not be this session's to end.
    async fn resume(&mut self, options: Box<TaskOptions>, words: Option<Words>) -> Result<()> {
        if let Some((driver, _)) = &mut self.driving {
            driver.request(Request::Resume { options, words })?;
            self.view.note_prompt(driver.status());
            return Ok(());
        }
        let locked = self.home.lock(&self.id).await?;
        self.replay().await?;
        let options = Box::new(TaskOptions { overrides: self.overrides.clone(), ..*options });
        let driver = locked.into_driver_with(Request::Resume { options, words })?;
        self.view.note_prompt(driver.status());
        self.replay().await?;
        let feed = driver.feed();
        self.driving = Some((driver, feed));
        Ok(())
    }

    async fn request(&mut self, request: Request) -> Result<()> {
        match &mut self.driving {
            Some((driver, _)) => driver.request(request)?,
            None => self.home.request(&self.id, request).await?,
        }
        self.catch_up().await
    }

    /// A cancellation can cross the end of its turn, and then there may be nothing to stop.
    async fn cancel(&mut self) -> Result<()> {
        let has_work = self.driving.as_ref().is_some_and(|(driver, _)| has_work(driver.task()));
        if has_work || !self.turn.is_empty() { self.stop().await } else { Ok(()) }
    }

    /// Stops the whole team, since work that went on would have no turn to be seen or cancelled in.
    async fn stop(&mut self) -> Result<()> {
        self.request(Request::Stop).await?;
        self.end_turn(StopReason::Cancelled);
        Ok(())
    }

    async fn leave(mut self) -> Result<()> {
        self.cancel().await?;
        let Some((mut driver, _)) = self.driving else { return Ok(()) };
        driver.drive(|task| !task.is_busy()).await?;
        driver.leave().await
    }
}
