//! One session with one server.

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use humantime::format_duration;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation, JsonObject,
    ProtocolVersion, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{RoleClient, ServiceError};
use tokio::time::{Instant, timeout, timeout_at};

use crate::http;
use crate::process::Process;
use crate::settings::Settings;
use crate::surroundings::Surroundings;

const MOST_PAGES: usize = 100;
/// One timeout may be a slow tool. After this many in a row, the server is taken to be stuck.
const MOST_TIMEOUTS: u8 = 2;

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    process: Option<Process>,
    call_timeout: Duration,
    start_timeout: Duration,
    timeouts: AtomicU8,
}

impl Connection {
    pub async fn open(settings: &Settings, surroundings: &Surroundings) -> Result<Self, String> {
        let deadline = Instant::now() + settings.start_timeout;
        let either =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        match Self::open_by(either, deadline, settings, surroundings).await {
            // Some older servers quit or fail when their first request is not `initialize`.
            Err(problem) if Instant::now() < deadline => {
                let second_try = Self::open_by(ClientLifecycleMode::Initialize, deadline, settings, surroundings).await;
                // The first problem is the one that a current server would have.
                second_try.or(Err(problem))
            }
            outcome => outcome,
        }
    }

    async fn open_by(
        mode: ClientLifecycleMode,
        deadline: Instant,
        settings: &Settings,
        surroundings: &Surroundings,
    ) -> Result<Self, String> {
        let baton = Implementation::new("baton", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), baton)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let (process, greeted) = match (&settings.command, &settings.url) {
            (Some(program), _) => {
                let (process, pipes) = Process::start(program, settings, surroundings)?;
                (Some(process), timeout_at(deadline, client.serve_with_lifecycle(pipes, mode)).await)
            }
            (None, Some(url)) => {
                let transport = http::transport(url, settings, &surroundings.workspace)?;
                (None, timeout_at(deadline, client.serve_with_lifecycle(transport, mode)).await)
            }
            (None, None) => unreachable!("settings are checked when they are read"),
        };
        let Settings { timeout: call_timeout, start_timeout, .. } = *settings;
        match greeted {
            Ok(Ok(service)) => Ok(Self { service, process, call_timeout, start_timeout, timeouts: AtomicU8::new(0) }),
            Ok(Err(error)) => Err(explain(process.as_ref(), describe_greeting(error)).await),
            Err(_) => Err(slow_start(start_timeout) + &process.map(|process| process.last_words()).unwrap_or_default()),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.timeouts.load(Ordering::Relaxed) < MOST_TIMEOUTS
            && !self.service.is_transport_closed()
            && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        if self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        match timeout(self.start_timeout, self.service.list_all_tools_with_max_pages(MOST_PAGES)).await {
            Ok(Ok(listed)) => Ok(listed.items),
            Ok(Err(error)) => Err(self.failure(error).await),
            Err(_) => Err(slow_start(self.start_timeout)),
        }
    }

    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult, String> {
        let request = CallToolRequestParams::new(tool.to_string()).with_arguments(arguments);
        let Ok(answer) = timeout(self.call_timeout, self.service.call_tool(request)).await else {
            self.timeouts.fetch_add(1, Ordering::Relaxed);
            let limit = format_duration(self.call_timeout);
            return Err(format!("no answer came within {limit}. The call was cancelled, but may have run."));
        };
        self.timeouts.store(0, Ordering::Relaxed);
        match answer {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(refusal)) => Err(refusal.message.into()),
            Err(error) => Err(format!("{}\nThe call may have run.", self.failure(error).await)),
        }
    }

    /// Describes an error, and gives up the session if the error was the transport's.
    async fn failure(&self, error: ServiceError) -> String {
        let problem = match error {
            ServiceError::TransportSend(error) => http::describe(&error),
            ServiceError::TransportClosed => "it closed the connection".into(),
            other => return other.to_string(),
        };
        self.timeouts.store(MOST_TIMEOUTS, Ordering::Relaxed);
        explain(self.process.as_ref(), problem).await
    }
}

async fn explain(process: Option<&Process>, problem: String) -> String {
    match process {
        Some(process) => process.ending().await.unwrap_or(problem) + &process.last_words(),
        None => problem,
    }
}

fn slow_start(limit: Duration) -> String {
    format!("it was not ready within {}, its `start_timeout`", format_duration(limit))
}

fn describe_greeting(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => describe_greeting(*fallback),
        ClientInitializeError::TransportError { error, .. } => http::describe(&error),
        other => other.to_string(),
    }
}
