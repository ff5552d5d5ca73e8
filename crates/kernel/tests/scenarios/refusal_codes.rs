//! A refusal is stored with its code, so that no view has to read its text.

use RefusalCode::*;

use crate::prelude::*;

#[test]
fn a_refused_call_carries_the_code_of_its_rule() {
    let mut shallow = Run::chat().with(|settings| settings.limits.depth = 0);
    assert_eq!(shallow.calls("main", [delegate(&["lex"])]).codes(), [DepthLimit]);

    let mut run = Run::chat();
    run.calls("main", [thread("one", "lex"), delegate(&["parse"])]);
    assert_eq!(run.calls("worker-2", [thread("one", "more")]).codes(), [ThreadBusy]);
    assert_eq!(run.calls("worker-2", [sleep(5), reply("done")]).codes(), [WorkInFlight]);

    assert_eq!(Run::goal().calls("main", [sleep(5), verdict("blocked")]).codes(), [WorkInFlight]);
    assert_eq!(Run::goal().calls("main", [item("docs", "open"), verdict("achieved")]).codes(), [OpenItemsRemain]);
    assert_eq!(Run::goal_of(GoalSpec { checks: vec![], ..spec() }).claims().codes(), [EvidenceRequired]);
}

#[test]
fn a_refused_claim_carries_the_code_of_what_failed() {
    let mut run = Run::goal_of(GoalSpec { protect: vec!["tests.rs".into()], ..spec() });
    assert_eq!(run.calls("main", [write("tests.rs", ""), verdict("achieved")]).codes(), [ProtectedChanged]);

    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    assert_eq!(run.exits("job-1", 1, "").codes(), [CheckFailed]);

    let mut run = Run::goal_of(GoalSpec { checks: vec![], ..spec() });
    run.calls("main", [achieved_by("try it")]);
    assert_eq!(run.exits("job-1", 1, "").codes(), [EvidenceFailed]);

    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() });
    run.claims();
    assert_eq!(run.calls("reviewer-1", [review(false, "no")]).codes(), [ReviewRejected]);
}

#[test]
fn text_that_spells_a_code_is_no_refusal() {
    let mut run = Run::goal();
    let text = "WORK_IN_FLIGHT: CHECK_FAILED: no";
    let go_on = call("goal_verify", json!({"verdict": "continue", "summary": text, "next_step": text}));
    assert_eq!(run.calls("main", [write("a", text), read("a"), call(text, json!({})), go_on]).codes(), []);
}
