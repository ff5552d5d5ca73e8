//! Requests that fail, and answers that are cut off.

use crate::prelude::*;

fn busy_for(seconds: u64) -> Failure {
    Failure { retry_after_ms: Some(seconds * 1000), ..Failure::new(FailureKind::Busy, "slow down") }
}

#[test]
fn retries_back_off_keep_their_number_and_cost_no_round() {
    let mut run = Run::goal();
    let mut last_delay = Span(0);
    for _ in 0..5 {
        run.fails("main", FailureKind::Broken).gives_nothing();
        let delay = run.dialog("main").retry.expect("a countdown").at - run.now;
        assert!(delay > last_delay);
        last_delay = delay;
        assert_eq!(run.jumps_to_deadline().gives("main <- retry").text("main"), "");
    }
    assert_eq!((run.dialog("main").generation, run.goal_status().round), (1, 1));
}

#[test]
fn retry_after_is_kept_across_a_restart_and_a_message() {
    let mut run = Run::chat();
    run.fails_with("main", busy_for(90));
    run.is(TaskState::Waiting, None);
    run.restarts().gives_nothing();
    run.send("main", "hurry").gives_nothing();
    run.waits("89s").gives_nothing();
    run.waits("1s").gives("main <- retry, person");
}

#[test]
fn a_cool_down_is_shared_by_the_dialogs_of_one_provider() {
    let mut run = Run::chat();
    let explore = call("delegate", json!({"tasks": [{"agent": "explorer", "task": "look"}]}));
    run.calls("main", [delegate(&["lex", "parse"]), explore]);
    run.fails_with("worker-1", busy_for(30));
    run.calls("worker-2", [read("a")]).gives_nothing();
    run.calls("explorer-3", [read("a")]).gives("explorer-3 <- follow_up");
    run.waits("29s").gives_nothing();
    run.waits("1s").gives("worker-1 <- retry; worker-2 <- follow_up");
}

#[test]
fn a_long_outage_shows_as_a_block_that_holds_nobody_and_lifts_itself() {
    let mut run = Run::goal();
    run.fails_with("main", Failure { kind: FailureKind::Broken, ..busy_for(660) });
    run.waits("9m 59s").gives_nothing();
    run.waits("1s").gives("blocked provider");
    run.is(TaskState::Blocked, None);
    assert!(run.block().lifts_itself && run.block().message.contains("slow down"));
    run.waits("1m").gives("main <- retry");
    run.says("main", "back").gives("unblocked provider; main <- verdict_request");
}

#[test]
fn retries_go_on_through_the_night_and_stop_at_the_limit() {
    let mut run = Run::goal();
    let began = run.now;
    run.fails("main", FailureKind::Busy);
    while run.task.deadline().is_some() {
        run.jumps_to_deadline();
        if run.dialog("main").state == DialogState::Running {
            run.fails("main", FailureKind::Busy);
        }
    }
    assert!((Span::minutes(715)..=Span::minutes(720)).contains(&(run.now - began)));
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.resume().gives("unblocked provider; main <- retry");
    assert_eq!(run.status().usage.calls, 1);
}

#[test]
fn an_answer_starts_the_outage_clock_afresh() {
    let mut run = Run::chat();
    for path in ["a", "b"] {
        run.fails_with("main", busy_for(400));
        run.waits("400s").gives("main <- retry");
        run.calls("main", [read(path)]).gives("main <- follow_up");
    }
}

#[test]
fn a_request_that_can_never_succeed_blocks_main_at_once() {
    for kind in [FailureKind::Rejected, FailureKind::NeedsPerson] {
        let mut run = Run::goal();
        run.fails("main", kind).gives("blocked provider");
        run.waits("1d").gives_nothing();
        run.is(TaskState::Blocked, Some(Rest::Blocked));
    }
}

#[test]
fn a_cut_off_answer_runs_no_broken_call_and_the_model_is_told() {
    let mut broken = shell("rm -r build/cache");
    broken.arguments.truncate(23);
    let answer = Answer { calls: vec![job("build"), broken], stop: Stop::Truncated, ..Answer::default() };
    Run::chat()
        .answers("main", answer, 0)
        .gives("run job-1; shell error; main <- follow_up")
        .tells("main", &["cut off"]);
}

#[test]
fn cut_off_text_is_not_delivered_as_a_fallback() {
    let answer = Answer { text: "the result is".into(), stop: Stop::Truncated, ..Answer::default() };
    Run::chat().delegating(&["lex"]).answers("worker-1", answer, 0).gives("worker-1 <- follow_up");
}

#[test]
fn a_dialog_that_a_person_holds_is_not_shown_as_still_retrying() {
    for hold in [Request::Stop, Request::Interrupt { dialog: DialogId::main() }] {
        let mut run = Run::goal();
        run.fails("main", FailureKind::Broken);
        run.command(hold);
        run.waits("1h").gives_nothing();
        run.resume().gives("main <- retry");
    }
}
