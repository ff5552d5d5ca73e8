//! One conversation: it turns prompts into requests, drives the task, and ends each turn.

use agent_client_protocol::Error as ProtocolError;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    CloseSessionResponse, ContentBlock, ErrorCode, LoadSessionResponse, PromptResponse, SessionId, StopReason,
};
use baton_kernel::{DialogId, Event, Request as Command, Rest, Status, Task, TaskState};
use baton_runtime::{Driver, Error, Feed, Home, Overrides, Request, Result, TaskOptions, TaskStatus, Update};
use tokio::sync::{mpsc, watch};

use crate::prompt::Wish;
use crate::protocol_error;
use crate::view::View;

pub enum Letter {
    /// With the editor's MCP servers.
    Load(Overrides, Responder<LoadSessionResponse>),
    Prompt(Vec<ContentBlock>, Responder<PromptResponse>),
    Cancel,
    Close(Responder<CloseSessionResponse>),
}

impl Letter {
    pub fn refuse(self, id: &SessionId) -> agent_client_protocol::Result<()> {
        let message = format!("the conversation {id} is not open; load it or start a new one");
        let error = ProtocolError::new(ErrorCode::ResourceNotFound, message);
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
    is_new: bool,
}

/// An editor takes no answer during a turn, so a question ends one even while a job or its default is awaited.
fn ends_turn(task: &Task) -> bool {
    task.rest().is_some() || !task.is_busy() && !task.status().questions.is_empty()
}

/// Commands can be running behind a question or a block.
fn has_work(task: &Task) -> bool {
    let Status { in_flight, services, .. } = task.status();
    task.rest().is_none_or(|rest| rest != Rest::Idle && in_flight.len() + services.len() > 0)
}

impl Session {
    pub fn stored(home: Home, view: View, id: &str) -> Self {
        let (id, overrides) = (id.to_string(), Overrides::default());
        Self { home, id, view, driving: None, overrides, turn: Vec::new(), is_new: false }
    }

    pub fn started(home: Home, mut view: View, driver: Driver, overrides: Overrides) -> Self {
        view.offer_commands();
        let (session, feed) = (Self::stored(home, view, driver.id()), driver.feed());
        Self { driving: Some((driver, feed)), overrides, is_new: true, ..session }
    }

    pub async fn run(mut self, mut letters: mpsc::UnboundedReceiver<Letter>, mut closing: watch::Receiver<()>) {
        let closer = loop {
            tokio::select! {
                biased;
                _ = closing.changed() => break None,
                Some(letter) = letters.recv() => match letter {
                    Letter::Load(overrides, reply) => self.load(overrides, reply),
                    Letter::Prompt(blocks, reply) => self.prompt(blocks, reply).await,
                    Letter::Cancel => self.cancel().await.unwrap_or_else(|error| self.give_up(&error)),
                    Letter::Close(reply) => break Some(reply),
                },
                update = self.advance() => self.follow(update).await.unwrap_or_else(|error| self.give_up(&error)),
            }
        };
        letters.close();
        while let Ok(letter) = letters.try_recv() {
            _ = letter.refuse(&SessionId::new(self.id.as_str()));
        }
        let left = self.leave().await.map_err(|error| protocol_error(&error));
        if let Some(reply) = closer {
            _ = reply.respond_with_result(left.map(|()| CloseSessionResponse::new()));
        }
    }

    /// As safe as a crash. The next prompt takes the task up again.
    fn give_up(&mut self, error: &Error) {
        self.driving = None;
        if self.turn.is_empty() {
            self.view.warn(&error.to_string());
        }
        self.turn.drain(..).for_each(|reply| _ = reply.respond_with_error(protocol_error(error)));
    }

    /// The next update, or none when the turn is over.
    async fn advance(&mut self) -> Result<Option<Update>> {
        let Some((driver, feed)) = &mut self.driving else { return std::future::pending().await };
        let has_turn = !self.turn.is_empty();
        tokio::select! {
            biased;
            update = feed.next() => update,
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

    /// Shows all that has been stored.
    async fn catch_up(&mut self) -> Result<()> {
        let Some((driver, feed)) = &mut self.driving else { return self.replay() };
        while feed.position() < driver.task().last_seq()
            && let Some(update) = feed.next().await?
        {
            self.view.show(&update);
        }
        Ok(())
    }

    fn replay(&mut self) -> Result<()> {
        let mut history = self.home.history(&self.id, self.view.seq());
        while let Some(record) = history.next_stored()? {
            self.view.show(&Update::Event(record.into()));
        }
        Ok(())
    }

    fn status(&self) -> Result<TaskStatus> {
        self.driving.as_ref().map_or_else(|| self.home.status(&self.id), |(driver, _)| Ok(driver.status()))
    }

    fn end_turn(&mut self, reason: StopReason) {
        self.turn.drain(..).for_each(|reply| _ = reply.respond(PromptResponse::new(reason)));
    }

    fn load(&mut self, overrides: Overrides, reply: Responder<LoadSessionResponse>) {
        self.overrides = overrides;
        self.view.rewind();
        if let Some((driver, feed)) = &mut self.driving {
            *feed = driver.feed();
        }
        let replayed = self.replay().and_then(|()| self.status()).map_err(|error| protocol_error(&error));
        let explained = replayed.map(|task| self.view.explain(task));
        _ = reply.respond_with_result(explained.map(|()| LoadSessionResponse::new()));
        self.view.offer_commands();
    }

    async fn prompt(&mut self, blocks: Vec<ContentBlock>, reply: Responder<PromptResponse>) {
        match self.grant(blocks).await {
            Ok(true) => self.turn.push(reply),
            Ok(false) => _ = reply.respond(PromptResponse::new(StopReason::EndTurn)),
            Err(error) => _ = reply.respond_with_error(protocol_error(&error)),
        }
    }

    /// Says whether the prompt has set the task to work.
    async fn grant(&mut self, blocks: Vec<ContentBlock>) -> Result<bool> {
        let wish = Wish::read(blocks)?;
        self.catch_up().await?;
        self.view.begin_turn();
        match wish {
            Wish::Status => self.view.report(self.status()?),
            Wish::Stop => {
                self.stop().await?;
                self.view.report(self.status()?);
            }
            Wish::Resume => return self.ask(|driver| driver.request(resume())).await,
            Wish::Goal(changes) => return self.ask(|driver| set_goal(driver, changes)).await,
            Wish::Say(text) => return self.ask(|driver| say(driver, text)).await,
        }
        Ok(false)
    }

    async fn ask(&mut self, request: impl FnOnce(&mut Driver) -> Result<()>) -> Result<bool> {
        if let Some((driver, _)) = &mut self.driving {
            request(driver)?;
        } else {
            let mut driver = self.home.take_up(&self.id).await?;
            self.replay()?;
            let feed = driver.feed();
            // This comes first because it finds a missing key, and then the prompt is not stored.
            driver.request(Request::Resume(TaskOptions {
                overrides: self.overrides.clone(),
                ..TaskOptions::default()
            }))?;
            request(&mut driver)?;
            self.driving = Some((driver, feed));
        }
        self.view.note_prompt(self.status()?);
        Ok(true)
    }

    /// A cancellation can cross the end of its turn, and then there may be nothing to stop.
    async fn cancel(&mut self) -> Result<()> {
        let has_work = self.driving.as_ref().is_some_and(|(driver, _)| has_work(driver.task()));
        if has_work || !self.turn.is_empty() { self.stop().await } else { Ok(()) }
    }

    /// Stops the whole team, since work that went on would have no turn to be seen or cancelled in.
    async fn stop(&mut self) -> Result<()> {
        match &mut self.driving {
            Some((driver, _)) => driver.request(Request::Command(Command::Stop))?,
            None => self.home.command(&self.id, Command::Stop).await?,
        }
        self.catch_up().await?;
        self.end_turn(StopReason::Cancelled);
        Ok(())
    }

    async fn leave(mut self) -> Result<()> {
        self.cancel().await?;
        let Some((mut driver, _)) = self.driving else { return Ok(()) };
        driver.drive(|task| !task.is_busy()).await?;
        driver.request(Request::Command(Command::Leave))?;
        let status = driver.status().status;
        driver.release().await?;
        // Editors open a conversation before anybody has typed.
        if self.is_new && status.title.is_empty() && status.usage.calls == 0 {
            self.home.delete(&self.id).await?;
        }
        Ok(())
    }
}

fn resume() -> Request {
    Request::Resume(TaskOptions::default())
}

fn drop_achieved_goal(driver: &mut Driver) -> Result<()> {
    if driver.status().status.state == TaskState::Achieved {
        driver.request(Request::Command(Command::SetGoal(baton_kernel::GoalChange {
            no_goal: true,
            ..Default::default()
        })))?;
    }
    Ok(())
}

fn set_goal(driver: &mut Driver, changes: TaskOptions) -> Result<()> {
    drop_achieved_goal(driver)?;
    driver.request(Request::Resume(changes))
}

/// Answers the oldest open question, or else goes to main. Either way, a task that was held carries on.
fn say(driver: &mut Driver, text: String) -> Result<()> {
    drop_achieved_goal(driver)?;
    let command = match driver.status().status.questions.first() {
        Some(question) => Command::Answer { question: Some(question.id), text },
        None => Command::Send { to: DialogId::main(), text },
    };
    driver.request(Request::Command(command))?;
    if matches!(driver.status().status.state, TaskState::Blocked | TaskState::Stopped | TaskState::Paused) {
        driver.request(resume())?;
    }
    Ok(())
}
