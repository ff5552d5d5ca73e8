//! Requests that fail for their content: each try changes more than the last.

use FailureKind::{Chanting, Declined, Garbled, ImageRefused, Rejected};

use crate::prelude::*;

/// Main's course has one answer in it.
fn under_way() -> Run {
    let mut run = Run::chat();
    run.calls("main", [read("a")]);
    run
}

#[test]
fn a_chanting_model_is_told_three_times_and_then_blocked() {
    let mut run = under_way();
    for _ in 0..3 {
        run.fails("main", Chanting).gives("main <- retry").tells("main", &["repeated one passage"]);
    }
    run.fails("main", Chanting).gives("blocked no_progress");
}

#[test]
fn a_garbled_answer_is_retried_three_times_and_then_named() {
    let mut run = under_way();
    for _ in 0..3 {
        run.fails("main", Garbled).gives_nothing();
        run.jumps_to_deadline().gives("main <- retry");
    }
    run.fails("main", Garbled).gives("blocked provider");
    assert!(run.block().message.contains("the provider's words") && !run.block().lifts_itself);
}

#[test]
fn a_refused_image_is_dropped_then_the_course_and_then_the_task_blocks() {
    let mut run = under_way();
    let dropped = run.fails("main", ImageRefused).gives("main <- retry");
    assert!(dropped.records.iter().any(|record| record.event == Event::ImagesDropped));
    run.fails("main", ImageRefused).gives("main course 2; main <- new_course");
    run.fails("main", ImageRefused).gives("blocked provider");
}

#[test]
fn a_callee_that_is_declined_is_told_then_moved_on_and_then_fails() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [read("a")]);
    run.fails("worker-1", Declined).gives("worker-1 <- retry").tells("worker-1", &["declined"]);
    run.fails("worker-1", Declined).gives("worker-1 course 2; worker-1 <- new_course");
    run.fails("worker-1", Declined).gives("call-1 failed; main <- batch");
}

#[test]
fn a_history_that_is_rejected_again_after_a_resume_is_left_behind() {
    let mut run = under_way();
    run.fails("main", Rejected).gives("blocked provider");
    run.resume();
    run.fails("main", Rejected).gives("main course 2; main <- new_course");
}

#[test]
fn setbacks_between_good_answers_do_not_add_up() {
    let mut run = under_way();
    for number in 0..8 {
        run.fails("main", Chanting).gives("main <- retry");
        run.calls("main", [read(&number.to_string())]);
    }
}

#[test]
fn a_call_written_as_text_is_no_answer() {
    Run::chat()
        .says("main", r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#)
        .gives("main <- follow_up")
        .tells("main", &["did not run"]);
}

#[test]
fn a_mended_call_runs_and_the_transcript_keeps_what_the_model_wrote() {
    let mut run = Run::chat();
    let answer = Answer { calls: vec![call("Bash", json!({"cmd": "build"}))], ..Answer::default() };
    let (attempt, mended) = (run.attempt("main"), [(0, shell("build"))].into());
    let input = Input::Answered { dialog: "main".into(), attempt, answer, mended, charge: Charge::default() };
    let records = run.input(input).gives("run job-1").records;
    assert!(matches!(&records[0].event, Event::Answered { answer, .. } if answer.calls[0].name == "Bash"));
}
