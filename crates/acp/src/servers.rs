//! An editor's MCP servers, as Baton's configuration.

use agent_client_protocol::v1::schema::McpServer;
use baton_runtime::{Error, Overrides, Result};
use serde_json::{Map, Value, json};

/// Adds an `[mcp.NAME]` table for each server.
pub fn configure(overrides: &mut Overrides, servers: Vec<McpServer>) -> Result<()> {
    for server in servers {
        let (name, table) = match server {
            McpServer::Stdio(server) => {
                let env = table_of(server.env.into_iter().map(|variable| (variable.name, variable.value)));
                (server.name, json!({"command": server.command, "args": server.args, "env": env}))
            }
            McpServer::Http(server) => {
                let headers = table_of(server.headers.into_iter().map(|header| (header.name, header.value)));
                (server.name, json!({"url": server.url, "headers": headers}))
            }
            _ => return Err(Error::Usage("Baton reaches MCP servers by stdio or streamable HTTP only".into())),
        };
        // An editor's name is free text, and Baton's becomes part of each tool's name.
        let name = name.replace(|char: char| !char.is_ascii_alphanumeric(), "-");
        let table = toml::Value::try_from(table).expect("TOML can hold any text");
        // An editor's values are literal, and in the configuration `${` would begin a variable.
        overrides.add(&format!("mcp.{name}={table}").replace("${", "$${"))?;
    }
    Ok(())
}

fn table_of(pairs: impl Iterator<Item = (String, String)>) -> Map<String, Value> {
    pairs.map(|(name, value)| (name, value.into())).collect()
}
