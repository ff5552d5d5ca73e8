//! Calls of Baton's tools, each as a whole reply. [`Reply::and`] puts several into one.

use serde_json::{Value, json};

use crate::Reply;

pub fn read(path: &str) -> Reply {
    Reply::call("read", json!({"path": path}))
}

pub fn search(pattern: &str) -> Reply {
    Reply::call("search", json!({"pattern": pattern}))
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": path, "old": old, "new": new}))
}

pub fn shell(command: &str) -> Reply {
    Reply::call("shell", json!({"command": command}))
}

pub fn background(command: &str) -> Reply {
    Reply::call("shell", json!({"command": command, "background": true}))
}

/// Gives each task to a worker.
pub fn delegate(tasks: &[impl AsRef<str>]) -> Reply {
    let tasks: Vec<Value> = tasks.iter().map(|task| json!({"agent": "worker", "task": task.as_ref()})).collect();
    Reply::call("delegate", json!({"tasks": tasks}))
}

pub fn reply(text: &str) -> Reply {
    Reply::call("reply", json!({"text": text}))
}

/// `verdict` is `achieved`, `continue` or `blocked`.
pub fn goal_verify(verdict: &str, summary: &str) -> Reply {
    Reply::call("goal_verify", json!({"verdict": verdict, "summary": summary}))
}

pub fn review(approved: bool, reason: &str) -> Reply {
    Reply::call("review", json!({"approved": approved, "reason": reason}))
}
