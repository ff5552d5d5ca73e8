//! Which agents a workspace has: its own, the built-in ones, and those kept for Claude Code, in that order of rank.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use baton_sandbox::Policy;
use baton_transcript::Secrets;

use super::agents::{Agent, BUILT_IN, NAME_RULE};
use super::foreign;
use super::workspace_file::{Found, entries_up, in_file, read_workspace_file};
use crate::Result;
use crate::config::name::is_plain_name;

const FOLDER: &str = ".baton/agents";

pub fn find(policy: &Policy, secrets: &Secrets) -> Result<Found<BTreeMap<String, Agent>>> {
    let mut found = Found { usable: own_agents(policy, secrets)?, warnings: Vec::new() };
    for (name, text) in BUILT_IN {
        found.usable.entry(name.into()).or_insert_with(|| Agent::parse(text).expect("built-in agents parse"));
    }
    for path in found.within_limit(foreign::files(policy)) {
        let added = foreign::read(policy, &path, secrets).and_then(|(name, agent)| match found.usable.entry(name) {
            Entry::Vacant(place) => Ok(_ = place.insert(agent)),
            Entry::Occupied(taken) => Err(in_file(&path, format!("there is an agent {} already", taken.key()))),
        });
        found.unless_broken(added);
    }
    Ok(found)
}

/// These were written for Baton, so a broken one is an error.
fn own_agents(policy: &Policy, secrets: &Secrets) -> Result<BTreeMap<String, Agent>> {
    let mut agents = BTreeMap::new();
    for path in entries_up(policy, FOLDER) {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let Some(name) = file_name.strip_suffix(".md").filter(|name| !agents.contains_key(*name)) else { continue };
        let Some(text) = read_workspace_file(policy, &path, secrets)? else { continue };
        if !is_plain_name(name) {
            return Err(in_file(&path, NAME_RULE));
        }
        agents.insert(name.to_string(), Agent::parse(&text).map_err(|problem| in_file(&path, problem))?);
    }
    Ok(agents)
}
