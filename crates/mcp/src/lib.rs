//! Lists and calls the tools of MCP servers, over stdio or streamable HTTP.
//!
//! A server is started when it is first needed, again if it has gone, and ends with the last clone of its [`Servers`].

mod connection;
mod http;
mod output;
mod process;
mod schema;
mod settings;
mod surroundings;
mod tool;

use std::collections::BTreeMap;
use std::sync::Arc;

use baton_transcript::{ToolOutput, parse_arguments};
use tokio::sync::Mutex;

use self::connection::Connection;
pub use self::schema::Flaw;
pub use self::settings::{Secret, Settings, withhold_values};
pub use self::surroundings::Surroundings;
pub use self::tool::{LeftOut, Listing, Tool};

/// Making one does no I/O.
#[derive(Clone)]
pub struct Servers {
    servers: Arc<BTreeMap<String, Server>>,
    surroundings: Arc<Surroundings>,
}

struct Server {
    settings: Settings,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Servers {
    /// Some server is running, and may hold state that would end with it.
    pub fn is_any_open(&self) -> bool {
        self.servers.values().any(|server| server.connection.try_lock().map_or(true, |open| open.is_some()))
    }

    pub fn new(settings: &BTreeMap<String, Settings>, surroundings: Surroundings) -> Self {
        let server = |settings: &Settings| Server { settings: settings.clone(), connection: Mutex::default() };
        let enabled = settings.iter().filter(|(_, settings)| settings.enabled);
        let servers = enabled.map(|(name, settings)| (name.clone(), server(settings))).collect();
        Self { servers: Arc::new(servers), surroundings: Arc::new(surroundings) }
    }

    /// Starts all servers at once, and gives each one's name with its tools or with what went wrong.
    pub async fn list(&self) -> Vec<(&str, Result<Listing, String>)> {
        let listed = futures_util::future::join_all(self.servers.keys().map(|name| self.tools_of(name))).await;
        self.servers.keys().map(String::as_str).zip(listed).collect()
    }

    async fn tools_of(&self, server: &str) -> Result<Listing, String> {
        let secrets = &self.surroundings.secrets;
        let listed = async { self.connection(server).await?.tools().await };
        let mut listing = Listing::default();
        for tool in listed.await.map_err(|problem| secrets.masked(&problem))? {
            let schema = secrets.masked(&serde_json::json!(tool.input_schema).to_string());
            listing.add(Tool {
                server: server.into(),
                name: tool.name.into(),
                description: secrets.masked(tool.description.as_deref().unwrap_or_default()),
                schema: serde_json::from_str(&schema).unwrap_or_default(),
                own_names: BTreeMap::new(),
            });
        }
        Ok(listing)
    }

    /// Sends the call at most once. Dropping the future cancels it.
    pub async fn call(&self, tool: &Tool, arguments: &str) -> ToolOutput {
        let Tool { server, name, .. } = tool;
        let called = async {
            let arguments = tool.own_arguments(parse_arguments(name, arguments)?);
            let unreachable = |problem| format!("`{name}` did not run. MCP server {server}: {problem}");
            let connection = self.connection(server).await.map_err(unreachable)?;
            connection.call(name, arguments).await.map_err(|problem| format!("MCP server {server}: {problem}"))
        };
        let mut output = called.await.map_or_else(ToolOutput::error, output::from_result);
        self.surroundings.secrets.mask(&mut output.text);
        output
    }

    async fn connection(&self, name: &str) -> Result<Arc<Connection>, String> {
        let server = self.servers.get(name).ok_or("it is no longer in the configuration")?;
        let mut current = server.connection.lock().await;
        current.take_if(|connection| !connection.is_usable());
        match &*current {
            Some(connection) => Ok(connection.clone()),
            None => {
                let opened = Connection::open(&server.settings, &self.surroundings).await?;
                Ok(current.insert(Arc::new(opened)).clone())
            }
        }
    }
}
