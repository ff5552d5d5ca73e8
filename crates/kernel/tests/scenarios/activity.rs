//! The one answer to "is it finished?".

use crate::prelude::*;

#[track_caller]
fn assert_activity(run: &Run, expected: Activity) {
    assert_eq!(run.status().activity, expected);
}

#[test]
fn a_task_works_while_a_model_or_a_tool_does() {
    let mut run = Run::chat();
    assert_activity(&run, Activity::Working);
    run.slow = true;
    run.calls("main", [read("a")]);
    assert_activity(&run, Activity::Working);
    run.catches_up();
    run.calls("main", [shell("build")]);
    assert_activity(&run, Activity::Working);
}

#[test]
fn a_task_works_while_its_checks_run() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    assert_activity(&run, Activity::Working);
    run.slow = true;
    run.exits("job-1", 0, "");
    assert_activity(&run, Activity::Working);
    run.catches_up();
    assert_activity(&run, Activity::AtRest(Rest::Achieved));
}

#[test]
fn a_task_waits_for_a_job_a_timer_a_default_or_a_retry() {
    let with_default = call("ask_human", json!({"question": "which port?", "default": "8080"}));
    for work in [job("build"), sleep(60), with_default] {
        let mut run = Run::chat();
        run.calls("main", [work]);
        assert_activity(&run, Activity::Waiting);
    }
    let mut run = Run::chat();
    run.fails("main", FailureKind::Busy);
    assert_activity(&run, Activity::Waiting);
}

#[test]
fn a_service_or_a_job_that_can_wake_nobody_is_no_activity() {
    let mut run = Run::chat();
    run.calls("main", [service("serve")]);
    run.says("main", "it is up");
    assert_activity(&run, Activity::AtRest(Rest::Idle));
    run.send("main", "build it");
    run.calls("main", [job("build"), ask_human("which port?")]);
    assert_activity(&run, Activity::AtRest(Rest::Asking));
}

#[test]
fn work_that_only_lacks_a_driver_is_not_finished() {
    let mut run = Run::new();
    run.crashes();
    assert_activity(&run, Activity::AtRest(Rest::Idle));
    run.send("main", "hello").gives_nothing();
    assert_activity(&run, Activity::Working);
}

#[test]
fn an_activity_is_one_word_in_json() {
    for (activity, word) in [(Activity::Working, "working"), (Activity::AtRest(Rest::Held), "held")] {
        assert_eq!(json!(activity), word);
        assert_eq!(serde_json::from_value::<Activity>(json!(word)).unwrap(), activity);
    }
}

#[test]
fn it_is_the_persons_turn_at_rest_and_at_a_question_that_has_a_default() {
    let mut run = Run::chat();
    assert_eq!(run.status().persons_turn(), None);
    run.calls("main", [call("ask_human", json!({"question": "which port?", "default": "8080"}))]);
    assert_eq!(run.status().persons_turn(), Some(Rest::Asking));
    run.answer("9090");
    run.calls("main", [sleep(60)]);
    assert_eq!(run.status().persons_turn(), None);
    run.waits("1m");
    run.says("main", "done");
    assert_eq!(run.status().persons_turn(), Some(Rest::Idle));
}
