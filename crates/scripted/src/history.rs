//! The rules on a history that all three services share.
//!
//! Every answer carries reasoning with a seal over the model, the system prompt, the tools and all earlier messages.
//! So a history that was edited within a course gives itself away, and the server has nothing to remember.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::Xxh3Default;

use crate::request::{Call, Message, Request};

/// The readable part of every answer's reasoning.
pub(crate) const THOUGHT: &str = "Following the script. ";
const NAME_BYTES: usize = 64;
const CALL_ID_BYTES: usize = 40;

/// How the call ids of one model at one address begin, which tells its answers from those of another.
pub(crate) fn call_prefix(request: &Request) -> String {
    let mut hasher = Xxh3Default::new();
    (request.api, &request.host, &request.model).hash(&mut hasher);
    format!("call_{:08x}_", hasher.finish() as u32)
}

/// Gives the seal for the answer to `request`, or the reason to refuse it.
pub(crate) fn check(request: &Request, declarations: &Value) -> Result<String, String> {
    plain_and_unique("tool name", request.tools.iter(), NAME_BYTES, &mut HashSet::new())?;
    let own_calls = call_prefix(request);
    let mut chain = Xxh3Default::new();
    (&own_calls, &request.system, declarations.to_string()).hash(&mut chain);
    let seal = |chain: &Xxh3Default| format!("{:016x}", chain.finish());
    let mut owed: Vec<&String> = Vec::new();
    let mut used_ids = HashSet::new();
    for (index, message) in request.messages.iter().enumerate() {
        let checked = match message {
            Message::Result { id, .. } => match owed.iter().position(|owed| *owed == id) {
                Some(position) => {
                    owed.swap_remove(position);
                    Ok(())
                }
                None => Err(format!("the result {id} answers no call of the message before it")),
            },
            _ if !owed.is_empty() => Err(format!("the calls {owed:?} have no result right after them")),
            Message::Told(text) if text.trim().is_empty() => Err("a user message is empty".into()),
            Message::Told(_) => Ok(()),
            Message::Answer { text, calls, .. } if text.trim().is_empty() && calls.is_empty() => {
                Err("an assistant message has neither text nor calls".into())
            }
            Message::Answer { reasoning, calls, .. } => {
                owed.extend(calls.iter().map(|call| &call.id));
                let is_due = calls.iter().any(|call| call.id.starts_with(&own_calls));
                plain_and_unique("call id", owed.iter().copied(), CALL_ID_BYTES, &mut used_ids)
                    .and_then(|()| calls.iter().try_for_each(check_arguments))
                    .and_then(|()| check_reasoning(reasoning.as_deref(), &seal(&chain), is_due))
            }
        };
        checked.map_err(|why| format!("messages.{index}: {why}"))?;
        message.hash(&mut chain);
    }
    if !owed.is_empty() || matches!(request.messages.last(), None | Some(Message::Answer { .. })) {
        return Err("the history must end with a user message, or with a result for every call".into());
    }
    Ok(seal(&chain))
}

fn check_arguments(call: &Call) -> Result<(), String> {
    let parsed = serde_json::from_str::<Map<String, Value>>(&call.arguments);
    parsed.map(drop).map_err(|error| format!("the arguments of {} are no JSON object: {error}", call.id))
}

fn check_reasoning(reasoning: Option<&str>, seal: &str, is_due: bool) -> Result<(), String> {
    match reasoning {
        None if is_due => Err("reasoning must come back with the calls that it led to".into()),
        Some(reasoning) if reasoning.strip_prefix(THOUGHT) != Some(seal) => {
            Err("this reasoning was edited, or is bound to another model or another history".into())
        }
        _ => Ok(()),
    }
}

fn plain_and_unique<'a>(
    what: &str,
    mut names: impl Iterator<Item = &'a String>,
    most_bytes: usize,
    used: &mut HashSet<&'a String>,
) -> Result<(), String> {
    let is_plain = |name: &str| {
        (1..=most_bytes).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    match names.find(|name| !is_plain(name) || !used.insert(name)) {
        Some(name) => Err(format!("the {what} {name:?} must be unique and match [A-Za-z0-9_-]{{1,{most_bytes}}}")),
        None => Ok(()),
    }
}
