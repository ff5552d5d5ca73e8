//! Opening what format 1 stored.
//!
//! The state is upgraded once, by the first process that holds the task's lock, and in memory by any reader until
//! then. The log is never rewritten, so its old records are upgraded each time that they are read.

use baton_kernel::{Event, Piece, PlacedPiece, Record, RoundEnd, Source, Spend, Told};
use serde_json::{Value, json};

use crate::{Error, StateRow};

/// `log` gives the records that say when goals began and what was spent.
pub fn upgrade_state(rows: Vec<StateRow>, log: Vec<Record>) -> Result<Vec<StateRow>, Error> {
    let (goals, spend_before) = goals_in(&log);
    let single = |table: &str, row: Value| (table.to_string(), String::new(), row);
    let mut added = vec![
        single("goal_history", json!({"count": goals, "achieved": null})),
        single("dossier", json!({})),
        single("branch", json!({})),
        single("surroundings", json!({"workspace": "", "facts": ""})),
    ];
    let count_before = rows.len();
    let mut upgraded = Vec::new();
    for (table, key, text) in rows {
        let mut row: Value = serde_json::from_str(&text)?;
        match table.as_str() {
            "head" => upgrade_head(&mut row),
            "goal" if !row.is_null() => upgrade_goal(&mut row, spend_before),
            "taskdoc" => {
                let items = take(&mut row, "checklist").as_array().cloned().unwrap_or_default();
                added.extend((0..).zip(items).map(|(place, item)| ("checklist".into(), format!("{place}"), item)));
            }
            "dialogs" => upgrade_dialog(&mut row),
            "triggers" => upgrade_trigger(&mut row),
            "unseen" => upgrade_unseen(&mut row),
            _ => {}
        }
        upgraded.push((table, key, row));
    }
    upgraded.extend(added);
    end_running_check(&mut upgraded);
    let has_baseline = upgraded.iter().any(|(table, _, goal)| table == "goal" && goal["baseline"].is_string());
    let growth = upgraded.len() as i64 - count_before as i64;
    if let Some((.., head)) = upgraded.iter_mut().find(|(table, ..)| table == "head") {
        head["rows"] = json!(head["rows"].as_i64().unwrap_or(0) + growth);
        head["has_start_checkpoint"] = json!(has_baseline);
    }
    Ok(upgraded.into_iter().map(|(table, key, row)| (table, key, row.to_string())).collect())
}

/// A reviewer of format 1 had no shell, and its requests must keep their tools.
pub fn upgrade_team(mut team: Value) -> Value {
    if let Some(tools) = team.pointer_mut("/agents/reviewer/tools") {
        *tools = json!([]);
    }
    team
}

/// Format 1 took no snapshot before its checks, so a verification that is still running them begins again.
fn end_running_check(rows: &mut Vec<(String, String, Value)>) {
    let Some((table, key, job)) = rows.iter_mut().find(|(table, _, job)| table == "jobs" && job["kind"] == "check")
    else {
        return;
    };
    *table = "dying".into();
    *job = json!({"owner": "main"});
    let silence = format!(r#"{{"Silence":{key}}}"#);
    rows.retain(|(_, key, _)| *key != silence);
}

/// How many goals have begun, and what had been spent when the last one did.
fn goals_in(log: &[Record]) -> (u32, Spend) {
    let (mut goals, mut spend, mut spend_before) = (0, Spend::default(), Spend::default());
    for record in log {
        match &record.event {
            Event::RoundStarted { round: 1 } => {
                goals += 1;
                spend_before = spend;
            }
            // Format 1 counted a receipt's spend from the start of the task.
            Event::Achieved { receipt } => spend = receipt.spend,
            _ => {}
        }
    }
    (goals, spend_before)
}

fn take(row: &mut Value, field: &str) -> Value {
    row.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
}

fn take_text(row: &mut Value, field: &str) -> String {
    take(row, field).as_str().unwrap_or_default().into()
}

fn upgrade_head(head: &mut Value) {
    for (old, new) in [("attended", "has_driver"), ("sweeping", "ending_commands"), ("pushes", "diligence_pushes")] {
        head[new] = take(head, old);
    }
    head["has_unsaved_files"] = json!(false);
}

fn upgrade_goal(goal: &mut Value, spend_before: Spend) {
    goal["spend_before"] = json!(spend_before);
    if let Some(mut receipt) = goal.pointer_mut("/stage/Achieved").map(Value::take) {
        receipt["start"] = goal["baseline"].clone();
        goal["receipt"] = receipt;
        goal["stage"] = json!("Achieved");
    }
    if let Some(verification) = goal.pointer_mut("/stage/Verifying") {
        upgrade_verification(verification);
    }
}

fn upgrade_verification(verification: &mut Value) {
    let mut old = verification.take();
    let evidence = old["claim"]["evidence"].as_array().cloned().unwrap_or_default();
    *verification = json!({"claim": {"summary": old["claim"]["summary"], "evidence": evidence}});
    if let Some(mut review) = old.pointer_mut("/check/Review").map(Value::take) {
        review["brief"] = json!(pieces_of(&take_text(&mut review, "brief")));
        verification["tree"] = take(&mut review, "workspace");
        verification["proofs"] = take(&mut old, "proofs");
        verification["phase"] = json!({"Review": review});
    }
}

fn upgrade_dialog(dialog: &mut Value) {
    dialog["known_folder"] = dialog["checkout"]["name"].clone();
    if let Some(closing) = dialog.pointer_mut("/checkout/stage/Closing") {
        closing["fate"] = json!(if take(closing, "merge") == true { "Merge" } else { "SetAside" });
        let result = take(closing, "result");
        if result.is_array() {
            closing["ending"] = json!({"handle": result[0], "outcome": result[1], "text": result[2]});
        }
    }
}

fn upgrade_trigger(trigger: &mut Value) {
    trigger["pieces"] = json!(pieces_of(&take_text(trigger, "text")));
}

fn upgrade_unseen(unseen: &mut Value) {
    let text = take_text(unseen, "text");
    unseen["pieces"] = json!(match take(unseen, "call").as_str() {
        Some(call) => vec![Piece { source: Source::ToolResult, text: format!("You called: {call}\nResult:\n{text}") }],
        None => pieces_of(&text),
    });
}

/// Gives a record of format 1 the structure that it held only as text. Any later record is left as it is.
pub fn upgrade_record(record: &mut Record) {
    match &mut record.event {
        Event::Told(told) if told.pieces.is_empty() => told.pieces = find_pieces(&told.text),
        Event::RoundEnded { end: RoundEnd::Refused, code: code @ None, detail, .. } => {
            if let Some((name, rest)) = detail.split_once(": ")
                && let Ok(found) = serde_json::from_value(json!(name))
            {
                *code = Some(found);
                *detail = rest.into();
            }
        }
        _ => {}
    }
}

fn pieces_of(text: &str) -> Vec<Piece> {
    let told = Told { text: text.into(), pieces: find_pieces(text) };
    told.pieces().map(|(source, text)| Piece { source: source.clone(), text: text.into() }).collect()
}

/// Format 1 let no other text hold one of its tags, so each one that is found is true.
fn find_pieces(text: &str) -> Vec<PlacedPiece> {
    const OPENING: &str = "<baton:";
    let piece_at = |(at, _): (usize, &str)| {
        let (tag, _) = text[at + OPENING.len()..].split_once(">\n")?;
        let start = at + OPENING.len() + tag.len() + 2;
        Some(PlacedPiece { source: source_of(tag), start, end: start + text[start..].find("\n</baton:")? })
    };
    let pieces: Vec<PlacedPiece> = text.match_indices(OPENING).filter_map(piece_at).collect();
    if pieces.is_empty() && !text.is_empty() {
        return vec![PlacedPiece { source: Source::Runtime, start: 0, end: text.len() }];
    }
    pieces
}

/// Reads a tag such as `result handle="call-1" from="worker-1" outcome="replied"`.
fn source_of(tag: &str) -> Source {
    let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
    let mut source = json!({"source": name});
    for (key, value) in attributes.split_terminator("\" ").filter_map(|attribute| attribute.split_once("=\"")) {
        source[key] = json!(value.trim_end_matches('"').replace(' ', "_"));
    }
    match name {
        "person" if !attributes.is_empty() => Source::Goal,
        "result" if source["handle"].is_null() => Source::ToolResult,
        _ => serde_json::from_value(source).unwrap_or(Source::Runtime),
    }
}
