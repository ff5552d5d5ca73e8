//! The lines that scripts share.

pub use baton_scripted::tools::*;
pub use baton_scripted::{Api, Cast, Gate, Reply};
pub use serde_json::{Value, json};

/// Options for a goal that any claim achieves.
pub const EASY: &str = "--check true --no-review";
/// What [`slow_command`] prints at its end. The command's own text does not hold it.
pub const FINISHED: &str = "slow-42";

/// Adds a line to `started`, is silent until `finish` exists, and gives up if its test's folder is removed.
pub fn slow_command() -> &'static str {
    r#"echo once >> started; while [ ! -e finish ] && [ -d "$PWD" ]; do sleep 0.02; done; echo slow-$((6 * 7))"#
}

pub fn lead(lines: impl Into<Vec<Reply>>) -> Cast {
    Cast::default().part("main", lines)
}

pub fn say(text: &str) -> Reply {
    Reply::say(text)
}

pub fn claim() -> Reply {
    goal_verify("achieved", "The work is done.")
}

pub fn approve() -> Reply {
    review(true, "The diff meets the objective.")
}

pub fn ask_human(question: &str) -> Reply {
    Reply::call("ask_human", json!({"question": question}))
}

pub fn ask_back(question: &str) -> Reply {
    Reply::call("ask_back", json!({"question": question}))
}

pub fn service(command: &str) -> Reply {
    Reply::call("shell", json!({"command": command, "service": true}))
}

pub fn assign(agent: &str, task: &str) -> Reply {
    Reply::call("delegate", json!({"tasks": [{"agent": agent, "task": task}]}))
}

pub fn isolate(task: &str) -> Reply {
    Reply::call("delegate", json!({"tasks": [{"agent": "worker", "task": task, "isolate": true}]}))
}

pub fn new_course(handoff: &str) -> Reply {
    Reply::call("new_course", json!({"handoff": handoff}))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} must not be in:\n{text}");
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The kernel's own terms, which nothing says to a person.
#[track_caller]
pub fn assert_plain_words(text: &str) {
    assert_lacks(&text.to_lowercase(), &["generation", "course", "trigger"]);
}
