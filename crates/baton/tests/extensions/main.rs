//! MCP servers, skills, AGENTS.md, a repository's settings and `baton doctor`, through the real binary.
#![cfg(test)]

mod doctor;
mod instructions;
mod kept;
mod mcp;
mod mcp_secrets;
mod real_servers;
mod repository;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/rig.rs"]
mod rig;
mod shed;
#[allow(unused, reason = "shared with the end-to-end tests")]
#[path = "../end_to_end/words.rs"]
mod words;
