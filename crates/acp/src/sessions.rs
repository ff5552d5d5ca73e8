//! The conversations that the editor has open, and the way to each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use agent_client_protocol::Client;
use agent_client_protocol::v1::schema::{
    ListSessionsResponse, LoadSessionRequest, LoadSessionResponse, McpServer, NewSessionRequest, NewSessionResponse,
    SessionId, SessionInfo,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use baton_runtime::{Driver, Error, Home, NewTask, Overrides, Result, TaskOptions, TaskStatus};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, watch};

use crate::errors::{log_if_unsent, not_open, protocol_error};
use crate::outbox::Outbox;
use crate::servers;
use crate::session::{Message, Session};
use crate::view::View;

const WAITING_MESSAGES: usize = 64;
/// Prompts leave this much of the queue free, so that a flood of them can still be cancelled.
const ROOM_TO_CANCEL: usize = 8;

type Sent = agent_client_protocol::Result<()>;

#[derive(Clone)]
pub struct Sessions {
    home: Home,
    options: TaskOptions,
    outbox: Outbox,
    open: Arc<Mutex<HashMap<SessionId, mpsc::Sender<Message>>>>,
    /// Says that the editor has gone. Each session holds a receiver until it has let go of its task.
    closing: watch::Sender<()>,
}

impl Sessions {
    pub fn new(home: Home, options: TaskOptions, outbox: Outbox) -> Self {
        Self { home, options, outbox, open: Arc::default(), closing: watch::Sender::new(()) }
    }

    pub fn start(
        &self,
        request: NewSessionRequest,
        reply: Responder<NewSessionResponse>,
        editor: ConnectionTo<Client>,
    ) {
        let sessions = self.clone();
        let mut closing = self.closing.subscribe();
        tokio::spawn(async move {
            // MCP servers can be slow to start.
            let started = tokio::select! {
                started = sessions.new_task(&request.cwd, request.mcp_servers) => started,
                _ = closing.changed() => return,
            };
            match started {
                Ok((driver, overrides)) => {
                    let task = driver.status();
                    let messages = sessions.admit(&task.id);
                    // An editor drops updates for a session that it has not heard of.
                    log_if_unsent(reply.respond(NewSessionResponse::new(task.id.clone())));
                    let view = View::new(editor, sessions.outbox, &sessions.home, &task);
                    Session::started(sessions.home, view, driver, overrides).run(messages, closing).await;
                }
                Err(error) => log_if_unsent(reply.respond_with_error(protocol_error(&error))),
            }
        });
    }

    async fn new_task(&self, folder: &Path, mcp_servers: Vec<McpServer>) -> Result<(Driver, Overrides)> {
        let mut options = TaskOptions { workspace: Some(self.workspace(folder)), ..self.options.clone() };
        servers::configure(&mut options.overrides, mcp_servers)?;
        let overrides = options.overrides.clone();
        Ok((self.home.start(NewTask { id: None, options }).await?, overrides))
    }

    pub fn load(
        &self,
        request: LoadSessionRequest,
        reply: Responder<LoadSessionResponse>,
        editor: ConnectionTo<Client>,
    ) -> Sent {
        let id = request.session_id;
        let mut overrides = Overrides::default();
        let found = servers::configure(&mut overrides, request.mcp_servers).and_then(|()| self.find(&id, &request.cwd));
        let task = match found {
            Ok(task) => task,
            Err(error) => return reply.respond_with_error(protocol_error(&error)),
        };
        if self.open().get(&id).is_none_or(mpsc::Sender::is_closed) {
            let view = View::new(editor, self.outbox.clone(), &self.home, &task);
            let session = Session::stored(self.home.clone(), view, &task.id);
            tokio::spawn(session.run(self.admit(&task.id), self.closing.subscribe()));
        }
        self.post(&id, Message::Load(overrides, reply))
    }

    fn find(&self, id: &SessionId, folder: &Path) -> Result<TaskStatus> {
        let task = self.home.status(&id.0)?.readable()?;
        if task.workspace != self.workspace(folder) {
            return Err(Error::Usage(format!("task {id} works in {}; open that folder", task.workspace.display())));
        }
        Ok(task)
    }

    pub fn list(&self, folder: Option<PathBuf>) -> ListSessionsResponse {
        let workspace = folder.as_ref().map(|folder| self.workspace(folder));
        let mut tasks = self.home.statuses();
        tasks.retain(|task| task.diagnostic.is_none() && !task.status.archived);
        tasks.retain(|task| workspace.as_ref().is_none_or(|workspace| *workspace == task.workspace));
        let describe = |task: TaskStatus| {
            SessionInfo::new(task.id, folder.clone().unwrap_or(task.workspace))
                .title(Some(task.status.title).filter(|title| !title.is_empty()))
                .updated_at(task.status.updated.to_string())
        };
        ListSessionsResponse::new(tasks.into_iter().map(describe).collect())
    }

    pub fn post(&self, id: &SessionId, message: Message) -> Sent {
        let Some(queue) = self.open().get(id).cloned() else { return message.refuse(not_open(id)) };
        let is_work = matches!(message, Message::Prompt(..) | Message::Load(..));
        let queued = if is_work && queue.capacity() <= ROOM_TO_CANCEL {
            Err(TrySendError::Full(message))
        } else {
            queue.try_send(message)
        };
        match queued {
            Ok(()) => Ok(()),
            Err(TrySendError::Closed(message)) => message.refuse(not_open(id)),
            Err(TrySendError::Full(message)) => {
                let busy = Error::Failed(format!("too much is waiting in the conversation {id}; send it again later"));
                message.refuse(protocol_error(&busy))
            }
        }
    }

    pub async fn close_all(&self) {
        self.closing.send_replace(());
        self.closing.closed().await;
    }

    /// The editor's folder as a task stores it, unless `-C` has named another.
    fn workspace(&self, folder: &Path) -> PathBuf {
        let folder = self.options.workspace.as_deref().unwrap_or(folder);
        folder.canonicalize().unwrap_or_else(|_| folder.into())
    }

    fn admit(&self, id: &str) -> mpsc::Receiver<Message> {
        let (sender, messages) = mpsc::channel(WAITING_MESSAGES);
        let mut open = self.open();
        open.retain(|_, queue| !queue.is_closed());
        open.insert(SessionId::new(id), sender);
        messages
    }

    fn open(&self) -> MutexGuard<'_, HashMap<SessionId, mpsc::Sender<Message>>> {
        self.open.lock().expect("nothing panics with the lock held")
    }
}
