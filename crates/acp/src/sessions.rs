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
use tokio::sync::{mpsc, watch};

use crate::session::{Letter, Session};
use crate::view::View;
use crate::{protocol_error, servers};

type Sent = agent_client_protocol::Result<()>;

#[derive(Clone)]
pub struct Sessions {
    home: Home,
    changes: TaskOptions,
    open: Arc<Mutex<HashMap<SessionId, mpsc::UnboundedSender<Letter>>>>,
    /// Says that the editor has gone. Each session holds a receiver until it has let go of its task.
    closing: watch::Sender<()>,
}

impl Sessions {
    pub fn new(home: Home, changes: TaskOptions) -> Self {
        Self { home, changes, open: Arc::default(), closing: watch::Sender::new(()) }
    }

    pub fn start(
        &self,
        request: NewSessionRequest,
        reply: Responder<NewSessionResponse>,
        editor: ConnectionTo<Client>,
    ) {
        let (sessions, mut closing) = (self.clone(), self.closing.subscribe());
        tokio::spawn(async move {
            // MCP servers can be slow to start.
            let started = tokio::select! {
                started = sessions.new_task(&request.cwd, request.mcp_servers) => started,
                _ = closing.changed() => return,
            };
            match started {
                Ok((driver, overrides)) => {
                    let task = driver.status();
                    let letters = sessions.admit(&task.id);
                    // An editor drops updates for a session that it has not heard of.
                    _ = reply.respond(NewSessionResponse::new(task.id.clone()));
                    let view = View::new(editor, &sessions.home, &task);
                    Session::started(sessions.home, view, driver, overrides).run(letters, closing).await;
                }
                Err(error) => _ = reply.respond_with_error(protocol_error(&error)),
            }
        });
    }

    async fn new_task(&self, folder: &Path, mcp_servers: Vec<McpServer>) -> Result<(Driver, Overrides)> {
        let mut changes = TaskOptions { workspace: Some(self.workspace(folder)), ..self.changes.clone() };
        servers::configure(&mut changes.overrides, mcp_servers)?;
        let overrides = changes.overrides.clone();
        Ok((self.home.start(NewTask { id: None, changes }).await?, overrides))
    }

    pub fn load(
        &self,
        request: LoadSessionRequest,
        reply: Responder<LoadSessionResponse>,
        editor: ConnectionTo<Client>,
    ) -> Sent {
        let (id, mut overrides) = (request.session_id, Overrides::default());
        let found = servers::configure(&mut overrides, request.mcp_servers).and_then(|()| self.find(&id, &request.cwd));
        let task = match found {
            Ok(task) => task,
            Err(error) => return reply.respond_with_error(protocol_error(&error)),
        };
        if self.open().get(&id).is_none_or(mpsc::UnboundedSender::is_closed) {
            let session = Session::stored(self.home.clone(), View::new(editor, &self.home, &task), &task.id);
            tokio::spawn(session.run(self.admit(&task.id), self.closing.subscribe()));
        }
        self.post(&id, Letter::Load(overrides, reply))
    }

    fn find(&self, id: &SessionId, folder: &Path) -> Result<TaskStatus> {
        let task = self.home.status(&id.0)?;
        if let Some(diagnostic) = task.diagnostic {
            return Err(Error::Malformed { id: task.id, diagnostic });
        }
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

    pub fn post(&self, id: &SessionId, letter: Letter) -> Sent {
        let undelivered = match self.open().get(id) {
            Some(letters) => letters.send(letter).err().map(|error| error.0),
            None => Some(letter),
        };
        undelivered.map_or(Ok(()), |letter| letter.refuse(id))
    }

    pub async fn close_all(&self) {
        self.closing.send_replace(());
        self.closing.closed().await;
    }

    /// The editor's folder as a task stores it, unless `-C` has named another.
    fn workspace(&self, folder: &Path) -> PathBuf {
        let folder = self.changes.workspace.as_deref().unwrap_or(folder);
        folder.canonicalize().unwrap_or_else(|_| folder.into())
    }

    fn admit(&self, id: &str) -> mpsc::UnboundedReceiver<Letter> {
        let (sender, letters) = mpsc::unbounded_channel();
        self.open().insert(SessionId::new(id), sender);
        letters
    }

    fn open(&self) -> MutexGuard<'_, HashMap<SessionId, mpsc::UnboundedSender<Letter>>> {
        self.open.lock().expect("nothing panics with the lock held")
    }
}
