//! The editor's end of the pipes. Any line from Baton that is not JSON-RPC fails the test.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};

use crate::rig::Rig;
use crate::words::*;

/// Past this many lines, the editor reads only while a test waits for something from it.
const READ_AHEAD: usize = 300;

pub struct Editor<'a> {
    rig: &'a Rig,
    child: Child,
    lines: Receiver<String>,
    last_request: u64,
    responses: Vec<Value>,
    pub session: Value,
    /// Since the latest prompt or load.
    pub updates: Vec<Value>,
}

impl<'a> Editor<'a> {
    pub fn connect(rig: &'a Rig, command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), sync_channel(READ_AHEAD));
        std::thread::spawn(move || stdout.lines().map(Result::unwrap).try_for_each(|line| sender.send(line)));
        let mut editor =
            Self { rig, child, lines, last_request: 0, responses: vec![], session: Value::Null, updates: vec![] };
        assert_eq!(editor.call("initialize", json!({"protocolVersion": 1}))["result"]["protocolVersion"], 1);
        editor
    }

    /// With a new conversation.
    pub fn open(rig: &'a Rig) -> Self {
        let mut editor = Self::connect(rig, &mut rig.command("acp"));
        let response = editor.start(json!([]));
        assert!(editor.session.is_string(), "{response}");
        editor
    }

    pub fn start(&mut self, servers: Value) -> Value {
        let response = self.call("session/new", json!({"cwd": self.rig.project, "mcpServers": servers}));
        self.session = response["result"]["sessionId"].clone();
        response
    }

    pub fn load(&mut self, id: &str) -> Value {
        self.load_with(id, json!([]))
    }

    pub fn load_with(&mut self, id: &str, servers: Value) -> Value {
        (self.session, self.updates) = (id.into(), vec![]);
        self.call("session/load", json!({"sessionId": id, "cwd": self.rig.project, "mcpServers": servers}))
    }

    pub fn id(&self) -> String {
        self.session.as_str().unwrap().into()
    }

    pub fn status(&self) -> Value {
        self.rig.status_of(&self.id())
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{text}\n").as_bytes()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_request += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.last_request, "method": method, "params": params}).to_string());
        self.last_request
    }

    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let rig = self.rig;
        rig.until(|| {
            while !holds(self) {
                let Ok(line) = self.lines.try_recv() else { return false };
                let message: Value = serde_json::from_str(&line).unwrap();
                assert_eq!(message["jsonrpc"], "2.0");
                match message["method"].as_str() {
                    Some("session/update") => self.updates.push(message["params"]["update"].clone()),
                    None => self.responses.push(message),
                    Some(_) => panic!("no capability was offered for {message}"),
                }
            }
            true
        });
    }

    #[track_caller]
    pub fn response(&mut self, request: u64) -> Value {
        let find = |editor: &Self| editor.responses.iter().find(|response| response["id"] == request).cloned();
        self.until(|editor| find(editor).is_some());
        find(self).unwrap()
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let request = self.send(method, params);
        self.response(request)
    }

    pub fn begin_with(&mut self, blocks: Value) -> u64 {
        self.updates.clear();
        self.send("session/prompt", json!({"sessionId": self.session, "prompt": blocks}))
    }

    pub fn begin(&mut self, text: &str) -> u64 {
        self.begin_with(json!([{"type": "text", "text": text}]))
    }

    /// All that the agent has said in the turn.
    #[track_caller]
    pub fn finish(&mut self, request: u64) -> String {
        let response = self.response(request);
        assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
        self.said()
    }

    #[track_caller]
    pub fn prompt(&mut self, text: &str) -> String {
        let request = self.begin(text);
        self.finish(request)
    }

    #[track_caller]
    pub fn refusal(&mut self, text: &str) -> String {
        let request = self.begin(text);
        complaint(&self.response(request))
    }

    #[track_caller]
    pub fn cancel(&mut self, request: u64) {
        let notice = json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.session}});
        self.write(&notice.to_string());
        assert_eq!(self.response(request)["result"]["stopReason"], "cancelled");
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn said(&self) -> String {
        self.all("agent_message_chunk").iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }

    /// The first tool call whose title starts so, with its updates applied. Null if there is none.
    pub fn card(&self, title: &str) -> Value {
        let first = self.all("tool_call").into_iter().find(|card| card["title"].as_str().unwrap().starts_with(title));
        let Some(mut card) = first.cloned() else { return Value::Null };
        for update in self.all("tool_call_update") {
            if update["toolCallId"] == card["toolCallId"] {
                card.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
            }
        }
        card
    }

    #[track_caller]
    pub fn quit(mut self) {
        self.child.stdin = None;
        self.rig.until(|| self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            self.updates.iter().rev().take(30).rev().for_each(|update| eprintln!("{update}"));
        }
    }
}

#[track_caller]
pub fn complaint(response: &Value) -> String {
    response["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {response}")).into()
}
