//! Tool calls, as a model would make them.

use baton_transcript::ToolCall;
use serde_json::{Value, json};

pub fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: "id".into(), name: name.into(), arguments: arguments.to_string() }
}

pub fn read(path: &str) -> ToolCall {
    call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> ToolCall {
    call("write", json!({"path": path, "content": content}))
}

pub fn shell(command: &str) -> ToolCall {
    call("shell", json!({"command": command}))
}

pub fn job(command: &str) -> ToolCall {
    call("shell", json!({"command": command, "background": true}))
}

pub fn service(command: &str) -> ToolCall {
    call("shell", json!({"command": command, "service": true}))
}

/// A service that newer files do not age.
pub fn database(command: &str) -> ToolCall {
    call("shell", json!({"command": command, "service": true, "restart": false}))
}

pub fn output(handle: &str) -> ToolCall {
    call("output", json!({"handle": handle}))
}

pub fn cancel(handle: &str) -> ToolCall {
    call("cancel", json!({"handle": handle}))
}

pub fn sleep(seconds: u64) -> ToolCall {
    call("sleep", json!({"seconds": seconds}))
}

pub fn delegate(tasks: &[&str]) -> ToolCall {
    let tasks: Vec<Value> = tasks.iter().map(|task| json!({"agent": "worker", "task": task})).collect();
    call("delegate", json!({"tasks": tasks}))
}

pub fn thread(name: &str, task: &str) -> ToolCall {
    call("delegate", json!({"tasks": [{"agent": "worker", "task": task, "thread": name}]}))
}

pub fn isolate(task: &str) -> ToolCall {
    call("delegate", json!({"tasks": [{"agent": "worker", "task": task, "isolate": true}]}))
}

pub fn reply(text: &str) -> ToolCall {
    call("reply", json!({"text": text}))
}

pub fn reply_to(handle: &str, text: &str) -> ToolCall {
    call("reply", json!({"text": text, "to": handle}))
}

pub fn ask_back(question: &str) -> ToolCall {
    call("ask_back", json!({"question": question}))
}

pub fn ask_human(question: &str) -> ToolCall {
    call("ask_human", json!({"question": question}))
}

pub fn new_course(handoff: &str) -> ToolCall {
    call("new_course", json!({"handoff": handoff}))
}

pub fn constraints(text: &str) -> ToolCall {
    call("taskdoc", json!({"section": "constraints", "text": text}))
}

pub fn item(id: &str, status: &str) -> ToolCall {
    call("checklist", json!({"items": [{"id": id, "status": status}]}))
}

pub fn verdict(verdict: &str) -> ToolCall {
    call("goal_verify", json!({"verdict": verdict, "summary": "my summary", "next_step": "my next step"}))
}

pub fn achieved_by(command: &str) -> ToolCall {
    let evidence = json!([{"claim": "it works", "command": command}]);
    call("goal_verify", json!({"verdict": "achieved", "summary": "my summary", "evidence": evidence}))
}

pub fn review(approved: bool, reason: &str) -> ToolCall {
    call("review", json!({"approved": approved, "reason": reason}))
}
