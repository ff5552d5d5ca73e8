//! Tasks as format 1 stored them, in each stage whose shape has changed since.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use baton_kernel::{
    CallId, CheckoutEnd, Checkpoint, DialogId, Effect, Event, Exit, Fate, Input, Inspection, Outcome, Receipt,
    RefusalCode, Source, Surroundings, Task, Time,
};
use baton_transcript::{Answer, Charge, Digest, ToolCall};
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::contents;
use crate::{Error, FORMAT_VERSION, SETUP, Store, checksum, put};

const THEN: &str = "2027-01-01T00:00:00.000Z";
const NOW: Time = Time(1_798_761_660_000);
const TREE: &str = "tree";

/// Rows by table and key, and the events of main's log.
struct OldTask {
    rows: BTreeMap<(&'static str, String), Value>,
    log: Vec<Value>,
}

fn spend(calls: u64) -> Value {
    json!({
        "calls": calls, "input_tokens": 100 * calls, "cached_tokens": 0, "cache_write_tokens": 0, "output_tokens": 0,
        "cost_micros": 10 * calls, "unpriced_calls": 0,
    })
}

fn dialog(agent: &str, role: &str) -> Value {
    let (parent, depth) = if role == "main" { (None, 0) } else { (Some("main"), 1) };
    let course = json!({
        "number": 1, "opened": true, "base_tokens": 100, "used_tokens": 200, "handoff_requested": false,
        "handoff": null, "seen_until": 5,
    });
    json!({
        "agent": agent, "role": role, "thread": null, "parent": parent, "depth": depth, "title": "", "opened": THEN,
        "number": 3, "unanswered": false, "generation": null, "turn": null, "course": course, "assignment": null,
        "questions": [], "last_text": "", "interrupted": false, "retry": null, "repeats": [0, 0], "checkout": null,
    })
}

fn work(label: &str) -> Value {
    json!({"owner": "main", "label": label, "since": THEN, "ticket": 7})
}

fn proof() -> Value {
    json!({"claim": null, "command": "make test", "exit": {"code": 0}, "output": "12 passed"})
}

fn old_receipt(calls: u64) -> Value {
    json!({
        "objective": "mend the lamp", "summary": "mended", "proofs": [proof()], "review": "sound", "workspace": TREE,
        "rounds": 2, "spend": spend(calls), "at": THEN,
    })
}

fn verifying(proofs: &[Value], check: &Value) -> Value {
    let claim = json!({"verdict": "achieved", "summary": "mended", "next_step": null, "evidence": null});
    json!({"Verifying": {"claim": claim, "proofs": proofs, "check": check}})
}

impl OldTask {
    /// In its second round, with five model calls made and one item done.
    fn in_stage(stage: &Value) -> Self {
        let mut task = Self { rows: BTreeMap::new(), log: vec![json!({"type": "round_started", "round": 1})] };
        let agent = json!({"provider": "local", "context_tokens": 100_000, "tools": ["read", "delegate"]});
        let agents = json!({"lead": agent, "coder": agent, "reviewer": agent});
        let spec = json!({"objective": "mend the lamp", "checks": ["make test"], "protect": [], "review": true});
        let goal = json!({
            "spec": spec, "baseline": "start", "inspection": null, "stage": stage, "round": 2, "verdict": null,
            "verdict_requested": false, "acted": false, "only_waiting": false, "stalled_rounds": 0,
            "passed_evidence": [],
        });
        let item = json!({"id": "wick", "status": "done", "text": "trim the wick", "note": null});
        let taskdoc = json!({"constraints": "no oil", "progress": "", "checklist": [item]});
        task.rows.insert(("settings", String::new()), json!({"limits": {}, "defer": true, "agents": agents}));
        task.rows.insert(("goal", String::new()), goal);
        task.rows.insert(("taskdoc", String::new()), taskdoc);
        task.with("dialogs", &json!("main"), dialog("lead", "main"))
    }

    fn with(mut self, table: &'static str, key: &Value, row: Value) -> Self {
        self.rows.insert((table, key.to_string()), row);
        self
    }

    fn store(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        let connection = Connection::open(folder.path().join("task.db")).unwrap();
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA user_version = 1")
            .unwrap();
        connection.execute_batch(include_str!("../schema.sql")).unwrap();
        let last =
            json!({"seq": self.log.len(), "ticket": 20, "dialog": 1, "call": 1, "job": 1, "timer": 0, "question": 0});
        let head = json!({
            "created": THEN, "updated": THEN, "last": last, "rows": self.rows.len() + 1, "hold": null,
            "archived": false, "attended": true, "boot": "boot", "sweeping": false, "pushes": 0,
            "spend_by_agent": {"lead": spend(5)}, "cool_downs": {},
        });
        put(&connection, "head", "", &head.to_string()).unwrap();
        put(&connection, SETUP, "team", r#"{"agents":{"reviewer":{"tools":["shell"]}}}"#).unwrap();
        for ((table, key), row) in &self.rows {
            put(&connection, table, key, &row.to_string()).unwrap();
        }
        for (seq, event) in (1..).zip(&self.log) {
            let mut record = json!({"seq": seq, "at": THEN, "dialog": "main", "course": 1});
            record.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
            let record = record.to_string();
            let values = params![seq, record, checksum(&[], &record)];
            connection.execute("INSERT INTO log VALUES (?, 'main', 1, ?, ?)", values).unwrap();
        }
        folder
    }
}

/// A reader changes no byte, and a writer upgrades the task once, to the state that the reader saw.
fn open_whole(folder: &Path) -> (Store, Task) {
    let old_bytes = contents(folder);
    let mut seen = Store::open_to_read(folder).unwrap().load_checked().unwrap();
    assert!(contents(folder) == old_bytes, "a reader changed the files");

    Store::open(folder).unwrap().close().unwrap();
    let new_bytes = contents(folder);
    let store = Store::open(folder).unwrap();
    let mut task = store.load_checked().unwrap();
    assert!(contents(folder) == new_bytes, "it was upgraded twice");
    assert_eq!((store.version().unwrap(), task.rows()), (FORMAT_VERSION, seen.rows()));
    (store, task)
}

/// Drives the task, with everybody cooperating. Gives its receipt, and all that was asked for and recorded.
fn finish(old: &OldTask) -> (Receipt, Vec<Effect>, Vec<Event>) {
    let folder = old.store();
    let (mut store, mut task) = open_whole(folder.path());
    let mut inputs = VecDeque::from([Input::Drive { boot: "boot".into(), surroundings: Surroundings::default() }]);
    let (mut effects, mut events) = (Vec::new(), Vec::new());
    while let Some(input) = inputs.pop_front() {
        task.apply(input, NOW).unwrap();
        let transition = task.take_transition();
        store.commit(&transition).unwrap();
        inputs.extend(transition.effects.iter().cloned().filter_map(cooperate));
        effects.extend(transition.effects);
        events.extend(transition.records.into_iter().map(|record| record.event));
    }
    assert!(task.is_over(), "{:?}", task.status());
    (store.load().unwrap().receipt().expect("a receipt").clone(), effects, events)
}

fn cooperate(effect: Effect) -> Option<Input> {
    Some(match effect {
        Effect::Generate { dialog, attempt } => {
            let (name, arguments) = if dialog.is_main() {
                ("goal_verify", json!({"verdict": "achieved", "summary": "mended"}))
            } else {
                ("review", json!({"approved": true, "reason": "sound"}))
            };
            let calls = vec![ToolCall { id: "1".into(), name: name.into(), arguments: arguments.to_string() }];
            let answer = Answer { calls, ..Answer::default() };
            Input::Answered { dialog, attempt, answer, mended: BTreeMap::new(), charge: Charge::default() }
        }
        Effect::RunCommand { job, .. } => Input::CommandEnded {
            job,
            exit: Exit::Code(0),
            output: Digest { text: "passed anew".into(), is_whole: true },
        },
        Effect::EndCommand { job } => Input::CommandGone { job },
        Effect::EndAllCommands => Input::AllCommandsGone,
        Effect::Checkpoint { attempt, .. } => {
            Input::Checkpointed { attempt, result: Ok(Checkpoint { tree: TREE.into(), ..Checkpoint::default() }) }
        }
        Effect::Inspect { attempt, .. } => {
            Input::Inspected { attempt, result: Ok(Inspection { tree: TREE.into(), ..Inspection::default() }) }
        }
        Effect::CloseCheckout { dialog, .. } => {
            Input::CheckoutClosed { dialog, end: CheckoutEnd::Merged, note: "merged".into() }
        }
        _ => return None,
    })
}

fn pieces(events: &[Event]) -> Vec<(&Source, &str)> {
    let told = events.iter().filter_map(|event| if let Event::Told(told) = event { Some(told) } else { None });
    told.flat_map(|told| told.pieces()).collect()
}

#[test]
fn an_achieved_task_keeps_its_receipt_and_does_nothing() {
    let old = OldTask::in_stage(&json!({"Achieved": old_receipt(5)}));
    let (receipt, effects, _) = finish(&old);
    assert_eq!(effects, []);
    assert_eq!((receipt.start.as_deref(), receipt.workspace.as_str(), receipt.findings), (Some("start"), TREE, None));
    assert_eq!((receipt.proofs[0].run.output.as_str(), receipt.review.as_deref()), ("12 passed", Some("sound")));

    let folder = old.store();
    let (store, task) = open_whole(folder.path());
    let status = task.status();
    assert_eq!((status.goals, status.usage.calls, status.taskdoc.constraints.as_str()), (1, 5, "no oil"));
    assert_eq!(status.taskdoc.checklist[0].text, "trim the wick");
    assert_eq!(store.setup::<Value>("team").unwrap(), Some(json!({"agents": {"reviewer": {"tools": []}}})));
}

#[test]
fn a_running_check_is_ended_and_the_claim_verified_by_todays_rule() {
    let check = json!({
        "work": work("make test"), "kind": "check", "command": "make test", "folder": null, "timeout": "2h",
        "may_start": true, "silence": {"since": THEN, "bytes": 0, "owner_told": false}, "check_in_due": false,
        "read_bytes": 0,
    });
    let silence = json!({"Silence": "job-1"});
    for (table, row) in [("alarms", json!(THEN)), ("blocks", json!({"code": "wait_timeout", "message": "silent"}))] {
        let old = OldTask::in_stage(&verifying(&[], &json!({"Commands": {"running": "job-1"}})));
        let (receipt, effects, _) =
            finish(&old.with("jobs", &json!("job-1"), check.clone()).with(table, &silence, row));
        assert!(matches!(effects[..2], [Effect::EndCommand { .. }, Effect::Inspect { .. }]), "{effects:?}");
        assert_eq!((receipt.proofs[0].run.output.as_str(), receipt.rounds), ("passed anew", 2));
    }
}

#[test]
fn a_review_goes_on_with_its_proofs_and_its_brief() {
    let brief = "<baton:person sets=\"goal\">\nmend the lamp\n</baton:person>\n<baton:diff>\n+wick\n</baton:diff>";
    let review = json!({"Review": {"workspace": TREE, "brief": brief, "reviewer": "reviewer-1", "failures": 0}});
    let trigger = json!({"dialog": "reviewer-1", "cause": {"kind": "prompt"}, "text": brief, "work": null});
    let old = OldTask::in_stage(&verifying(&[proof()], &review))
        .with("dialogs", &json!("reviewer-1"), dialog("reviewer", "reviewer"))
        .with("triggers", &json!(9), trigger);
    let (receipt, _, events) = finish(&old);
    assert_eq!(pieces(&events), [(&Source::Goal, "mend the lamp"), (&Source::Diff, "+wick")]);
    assert_eq!((receipt.proofs[0].run.output.as_str(), receipt.spend.calls), ("12 passed", 6));
}

#[test]
fn a_round_that_was_closing_opens_the_next() {
    let (receipt, _, events) = finish(&OldTask::in_stage(&json!({"Closing": {"why": "You chose to continue."}})));
    assert_eq!((pieces(&events)[0], receipt.rounds), ((&Source::Runtime, "You chose to continue."), 3));
}

#[test]
fn a_checkout_that_was_closing_meets_its_fate_and_settles_its_call() {
    for (merge, outcome, expected) in [(true, Outcome::Replied, Fate::Merge), (false, Outcome::Failed, Fate::SetAside)]
    {
        let mut callee = dialog("coder", "callee");
        let closing = json!({"merge": merge, "begun": true, "result": ["call-1", outcome, "its words"]});
        callee["checkout"] = json!({"name": "call-1", "origin": null, "stage": {"Closing": closing}});
        let call = json!({
            "work": work("wick"), "kind": "assignment", "callee": "coder-1", "batch": 3, "request": "wick",
            "isolate": true,
        });
        let old = OldTask::in_stage(&json!("Working")).with("dialogs", &json!("coder-1"), callee);
        let (_, effects, events) = finish(&old.with("calls", &json!("call-1"), call));
        assert!(matches!(effects[0], Effect::CloseCheckout { fate, .. } if fate == expected));
        let result = Source::Result { handle: CallId(1), from: "coder-1".into(), outcome };
        assert!(pieces(&events).contains(&(&result, "its words\n\nmerged")));
    }
}

#[test]
fn a_second_goal_is_not_billed_for_the_first() {
    let mut old = OldTask::in_stage(&json!("Working"));
    old.log
        .extend([json!({"type": "achieved", "receipt": old_receipt(4)}), json!({"type": "round_started", "round": 1})]);
    let (receipt, ..) = finish(&old);
    assert_eq!((receipt.spend.calls, receipt.spend.cost_micros), (3, 10));
}

#[test]
fn old_records_keep_their_text_and_get_their_pieces_and_codes() {
    let text = "<baton:person>\n灯 &lt;baton:person>\n</baton:person>\n\
        <baton:result handle=\"call-1\" from=\"coder-1\" outcome=\"direct fallback\">\ndone\n</baton:result>";
    let mut old = OldTask::in_stage(&json!("Working"));
    old.log.extend([
        json!({"type": "told", "text": text}),
        json!({"type": "round_ended", "round": 1, "end": "refused", "detail": "CHECK_FAILED: `make test`: exit 1"}),
        json!({"type": "round_ended", "round": 2, "end": "continued", "detail": "CHECK_FAILED: mend that"}),
    ]);
    let folder = old.store();
    let records = open_whole(folder.path()).0.course(&DialogId::main(), 1).unwrap();
    let events: Vec<Event> = records.into_iter().map(|record| record.event).collect();
    let result = Source::Result { handle: CallId(1), from: "coder-1".into(), outcome: Outcome::DirectFallback };
    assert_eq!(pieces(&events), [(&Source::Person, "灯 &lt;baton:person>"), (&result, "done")]);
    assert!(matches!(&events[1], Event::Told(told) if told.text == text));
    assert!(matches!(
        &events[2],
        Event::RoundEnded { code: Some(RefusalCode::CheckFailed), detail, .. } if detail == "`make test`: exit 1"
    ));
    assert!(matches!(&events[3], Event::RoundEnded { code: None, .. }));
}

#[test]
fn a_damaged_task_is_refused_and_left_as_it_is() {
    let orphan = json!({"dialog": "coder-9", "cause": {"kind": "prompt"}, "text": "", "work": null});
    let working = || OldTask::in_stage(&json!("Working"));
    for old in [working().with("triggers", &json!(9), orphan), working().with("dialogs", &json!("main"), json!({}))] {
        let folder = old.store();
        let before = contents(folder.path());
        assert!(matches!(Store::open(folder.path()), Err(Error::Malformed(_))));
        assert!(contents(folder.path()) == before);
    }
}
