//! The checklist: its order, its refusals and what it costs to store.

use baton_transcript::ToolCall;

use crate::prelude::*;

fn open_items(count: usize) -> ToolCall {
    let items: Vec<_> = (0..count).map(|number| json!({"id": format!("item {number}"), "status": "open"})).collect();
    call("checklist", json!({"items": items}))
}

#[test]
fn ticking_an_item_stores_and_logs_that_item_only() {
    let mut run = Run::goal();
    run.calls("main", [open_items(300)]);
    let ticked = run.calls("main", [item("item 7", "done")]);
    assert_eq!(ticked.changed_rows.iter().filter(|row| row.table == "checklist").count(), 1);
    let stored: usize = ticked.changed_rows.iter().filter_map(|row| row.value.as_ref()).map(String::len).sum();
    let logged = json!(ticked.records).to_string().len();
    assert!(stored + logged < 5000, "{stored} bytes of state and {logged} of log");
}

#[test]
fn items_keep_their_order_through_changes_and_restarts() {
    let mut run = Run::goal();
    run.calls("main", [open_items(12), item("item 3", "done"), item("a late one", "open")]);
    run.restarts();
    let items = run.status().taskdoc.checklist;
    let expected: Vec<_> = (0..12).map(|number| format!("item {number}")).chain(["a late one".into()]).collect();
    assert_eq!(items.iter().map(|item| item.id.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(items[3].status, ItemStatus::Done);
}

#[test]
fn an_item_named_twice_in_one_call_has_one_row() {
    let mut run = Run::goal();
    let items = json!([{"id": "a", "status": "open", "text": "lex"}, {"id": "a", "status": "done"}]);
    run.calls("main", [call("checklist", json!({"items": items}))]);
    let expected = Item { id: "a".into(), status: ItemStatus::Done, text: "lex".into(), note: None };
    assert_eq!(run.status().taskdoc.checklist, [expected]);
}

#[test]
fn one_bad_item_refuses_the_whole_call() {
    let no_reason = json!([{"id": "a", "status": "done"}, {"id": "b", "status": "dropped"}]);
    for bad in [call("checklist", json!({"items": no_reason})), open_items(1001)] {
        let mut run = Run::goal();
        run.calls("main", [bad]).gives("checklist error; main <- follow_up");
        assert_eq!(run.status().taskdoc.checklist, []);
    }
}
