//! Asking one thing of the task `t` through each interface, and waiting until the task has come to rest.

use std::fs::File;
use std::process::Command;

use crate::editor::Editor;
use crate::rig::{OBJECTIVE, Process, Rig};
use crate::words::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interface {
    CommandLine,
    Chat,
    Editor,
    Api,
}

#[derive(Clone, Copy, Debug)]
pub enum Ask {
    Message(&'static str),
    Answer(&'static str),
    Goal { objective: &'static str, check: &'static str, protect: &'static str },
    GoalOnBranch(&'static str),
    Approve,
    Resume,
    Pause,
    Stop,
    Cancel(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Taken,
    Refused,
}

impl Interface {
    pub const ALL: [Self; 4] = [Self::CommandLine, Self::Chat, Self::Editor, Self::Api];

    /// `run_options` are those that the task was started with.
    pub fn ask(self, rig: &Rig, ask: Ask, run_options: &str) -> Verdict {
        match self {
            Self::CommandLine => on_command_line(rig, ask, run_options),
            Self::Chat => verdict(chat(rig, &mut rig.command("chat t"), &typed(ask))),
            Self::Editor => in_editor(rig, ask),
            Self::Api => through_api(rig, ask),
        }
    }
}

pub fn chat<'a>(rig: &'a Rig, command: &mut Command, input: &str) -> Process<'a> {
    let path = rig.root.path().join("input");
    rig.write(&path, input);
    rig.spawn(command.stdin(File::open(path).unwrap()))
}

fn verdict(mut process: Process<'_>) -> Verdict {
    match process.wait().code() {
        Some(2) => Verdict::Refused,
        Some(0 | 3..=5) => Verdict::Taken,
        code => panic!("exit {code:?}"),
    }
}

fn typed(ask: Ask) -> String {
    match ask {
        Ask::Message(text) | Ask::Answer(text) => text.into(),
        Ask::Goal { objective, check, protect } => format!("/goal {objective} --check '{check}' --protect {protect}"),
        Ask::GoalOnBranch(branch) => format!("/goal {OBJECTIVE} {EASY} --branch {branch}"),
        Ask::Approve => "/approve".into(),
        Ask::Resume => "/resume".into(),
        Ask::Pause => "/pause".into(),
        Ask::Stop => "/stop".into(),
        Ask::Cancel(handle) => format!("/cancel {handle}"),
    }
}

fn on_command_line(rig: &Rig, ask: Ask, run_options: &str) -> Verdict {
    let arguments = match ask {
        Ask::Message(text) => format!("send t '{text}'"),
        Ask::Answer(text) => format!("answer t '{text}'"),
        Ask::Goal { objective, check, protect } => {
            format!("resume t --objective '{objective}' --check '{check}' --protect {protect}")
        }
        Ask::GoalOnBranch(branch) => format!("resume t --objective '{OBJECTIVE}' {EASY} --branch {branch}"),
        Ask::Approve => "approve t".into(),
        Ask::Resume => "resume t".into(),
        Ask::Pause => "pause t".into(),
        Ask::Stop => "stop t".into(),
        Ask::Cancel(handle) => format!("cancel t {handle}"),
    };
    let given = verdict(rig.baton(&arguments));
    if matches!(ask, Ask::Message(_) | Ask::Answer(_) | Ask::Approve) {
        assert_eq!(verdict(rig.run(run_options)), Verdict::Taken);
    }
    given
}

fn in_editor(rig: &Rig, ask: Ask) -> Verdict {
    let mut editor = Editor::connect(rig, &mut rig.command("acp"));
    editor.load("t");
    let request = editor.begin(&typed(ask));
    let response = editor.response(request);
    editor.quit();
    if response["result"]["stopReason"] == "end_turn" {
        return Verdict::Taken;
    }
    assert_eq!(response["error"]["code"], -32602, "{response}");
    Verdict::Refused
}

fn through_api(rig: &Rig, ask: Ask) -> Verdict {
    let (verb, body) = match ask {
        Ask::Message(text) => ("send", json!({"text": text})),
        Ask::Answer(text) => ("answer", json!({"text": text})),
        Ask::Goal { objective, check, protect } => {
            ("resume", json!({"objective": objective, "checks": [check], "protect": [protect]}))
        }
        Ask::GoalOnBranch(branch) => {
            ("resume", json!({"objective": OBJECTIVE, "checks": ["true"], "no_review": true, "branch": branch}))
        }
        Ask::Approve => ("approve", json!({})),
        Ask::Resume => ("resume", json!({})),
        Ask::Pause => ("pause", json!({})),
        Ask::Stop => ("stop", json!({})),
        Ask::Cancel(handle) => ("cancel", json!({"handle": handle})),
    };
    let served = rig.serve();
    let response = served.request("POST", &format!("/api/tasks/t/{verb}"), &[], &body.to_string());
    rig.until(|| !["working", "waiting"].contains(&rig.status()["activity"].as_str().unwrap()));
    match response.status().as_u16() {
        200 => Verdict::Taken,
        400 => Verdict::Refused,
        status => panic!("HTTP {status}"),
    }
}
