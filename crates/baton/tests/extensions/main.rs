//! MCP servers, skills, AGENTS.md and `baton doctor`, through the real binary.
#![cfg(test)]

mod doctor;
mod instructions;
mod mcp;
mod mcp_secrets;
mod real_servers;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod shed;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/words.rs"]
mod words;
