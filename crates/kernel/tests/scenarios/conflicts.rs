//! A merge that meets a conflict.

use crate::prelude::*;

/// `worker-1` has had its conflict back.
fn handed_back() -> Run {
    let mut run = Run::goal();
    run.machine.has_conflict = true;
    run.calls("main", [isolate("lex")]);
    run.calls("worker-1", [reply("first reply")])
        .gives("merge worker-1; worker-1 <- prompt")
        .tells("worker-1", &["the checkout's note"]);
    run
}

#[test]
fn the_callee_resolves_it_and_the_caller_hears_both_replies_once() {
    let mut run = handed_back();
    assert!(run.dialog("worker-1").isolated && run.dialog("worker-1").owes == [CallId(1)]);
    run.restarts().gives("worker-1 <- resume");
    run.machine.has_conflict = false;
    run.calls("worker-1", [reply("resolved")])
        .gives("merge worker-1; call-1 replied; main <- batch")
        .tells_in_order("main", &["first reply", "resolved", "the checkout's note"]);
}

#[test]
fn a_second_conflict_goes_to_the_caller() {
    let replied = handed_back().calls("worker-1", [reply("resolved")]);
    assert!(
        replied.effects.iter().any(|effect| matches!(effect, Effect::CloseCheckout { fate: Fate::MergeAgain, .. }))
    );
    replied.gives("merge worker-1; call-1 replied; main <- batch");
}

#[test]
fn a_callee_that_is_cancelled_while_it_resolves_is_set_aside() {
    handed_back().cancel("call-1").gives("abort; set aside worker-1; call-1 cancelled; main <- batch");
}

#[test]
fn a_conflict_is_not_handed_to_a_callee_whose_call_was_cancelled_meanwhile() {
    let mut run = Run::goal();
    run.machine.has_conflict = true;
    run.calls("main", [isolate("lex"), read("a")]);
    run.slow = true;
    run.calls("worker-1", [reply("done")]).gives("merge worker-1");
    run.calls("main", [cancel("call-1")]).gives("call-1 cancelled; main <- follow_up");
    run.catches_up().gives("set aside worker-1");
    assert_eq!(run.status().dialogs.len(), 1);
}
