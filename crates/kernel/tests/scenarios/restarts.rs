//! A crash at each point, and the start that follows it.

use crate::prelude::*;

#[test]
fn a_generation_that_only_delegated_stays_closed() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 1).delegating(&["lex"]);
    run.restarts().gives("worker-1 <- resume");
    let main = run.dialog("main");
    assert_eq!((main.state, main.generation, main.calls), (DialogState::Idle, 1, 1));
}

#[test]
fn a_streaming_generation_is_asked_again_under_the_same_number() {
    let mut run = Run::chat();
    run.restarts().gives("main <- resume").hides("main", "first message");
    assert_eq!((run.dialog("main").generation, run.status().usage.calls), (1, 1));
}

#[test]
fn the_repeated_generation_takes_new_triggers_too() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("worker-1", [reply("lexed")]);
    run.send("main", "a message");
    run.restarts().gives("main <- batch, person, resume").tells_in_order("main", &["lexed", "a message"]);
    run.says("main", "done").gives_nothing();
}

#[test]
fn late_results_of_an_old_attempt_are_dropped() {
    let mut run = Run::chat();
    let (dialog, attempt) = (DialogId::main(), run.attempt("main"));
    run.restarts();
    let answer = Answer { calls: vec![shell("deploy")], ..Answer::default() };
    run.input(answered(dialog.as_str(), attempt, answer, Charge::default())).gives_nothing();
    run.input(Input::Failed { dialog, attempt, failure: Failure::new(FailureKind::Rejected, "late") }).gives_nothing();
    assert_eq!(run.dialog("main").state, DialogState::Running);
}

#[test]
fn a_reply_that_was_answered_but_not_yet_made_is_delivered_once() {
    let mut run = Run::goal().delegating(&["lex"]);
    run.slow = true;
    run.calls("worker-1", [write("a", "x"), reply("lexed")]).gives_nothing();
    run.restarts().gives("repeat write; call-1 replied; main <- batch").tells("main", &["lexed"]);
    run.restarts().gives("main <- resume").hides("main", "lexed");
}

#[test]
fn mains_answer_to_a_question_is_delivered_after_a_crash() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [ask_back("which?")]);
    run.slow = true;
    run.calls("main", [read("a"), reply("these")]);
    run.restarts()
        .gives("repeat read; call-2 replied; worker-1 <- batch; main <- follow_up")
        .tells("worker-1", &["these"]);
}

#[test]
fn idle_callers_keep_their_calls_and_obligations() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [delegate(&["tokens"])]);
    run.calls("worker-2", [sleep(60)]);
    let before = run.status().dialogs;
    run.restarts().gives_nothing();
    assert_eq!(run.status().dialogs, before);
    assert_eq!((run.dialog("worker-1").state, run.dialog("worker-1").owes), (DialogState::Idle, vec![CallId(1)]));
}

#[test]
fn a_partial_batch_stays_partial() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.calls("worker-1", [reply("lexed")]);
    run.restarts().gives("worker-2 <- resume");
    run.calls("worker-2", [reply("parsed")]).gives("call-2 replied; main <- batch").tells("main", &["lexed", "parsed"]);
}

#[test]
fn a_complete_batch_is_delivered_once_and_waits_for_no_other() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.send("main", "parse too");
    run.calls("main", [delegate(&["parse"])]);
    run.input(Input::Release);
    run.says("worker-1", "lexed").gives("call-1 direct fallback");
    run.restarts().gives("main <- batch; worker-2 <- resume").tells("main", &["lexed"]);
    run.says("main", "one to go");
    run.restarts().gives("worker-2 <- resume");
}

#[test]
fn a_follow_up_runs_without_repeating_the_tools() {
    let mut run = Run::chat();
    run.calls("main", [write("a", "x"), shell("deploy")]);
    run.input(Input::Release);
    run.exits("job-1", 0, "deployed").gives_nothing();
    run.restarts().gives("main <- follow_up");
    assert_eq!(run.dialog("main").generation, 2);
}

#[test]
fn a_callee_that_has_replied_is_not_woken() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), thread("parser", "parse")]);
    run.calls("worker-1", [read("a"), reply("lexed")]);
    run.calls("worker-2", [read("a"), reply("parsed")]);
    run.says("main", "done");
    run.restarts().gives_nothing();
    run.is(TaskState::Idle, Some(Rest::Idle));
}

#[test]
fn an_open_question_stays_open_beside_a_pending_call() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 1);
    run.calls("main", [delegate(&["lex"]), ask_human("which port?")]);
    run.restarts().gives("worker-1 <- resume");
    assert_eq!((run.status().state, run.dialog("main").state), (TaskState::Asking, DialogState::Asking));
}

#[test]
fn a_complete_batch_still_waits_behind_an_open_question() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), ask_human("which port?")]);
    run.calls("worker-1", [reply("lexed")]);
    run.restarts().gives_nothing();
    run.answer("8080").gives("main <- batch, person").tells_in_order("main", &["lexed", "8080"]);
}

#[test]
fn finished_results_are_kept_and_a_command_is_picked_up_under_its_handle() {
    let mut run = Run::chat();
    run.calls("main", [write("a", "x"), shell("first"), shell("second"), shell("third")]);
    run.exits("job-1", 0, "");
    run.restarts().gives("run job-2");
    run.exits("job-2", 0, "").gives("run job-3");
}

#[test]
fn after_a_reboot_a_command_is_never_started_again() {
    let mut run = Run::chat();
    run.calls("main", [shell("deploy")]);
    for _ in 0..2 {
        run.crashes();
        run.drives("second boot").gives("look for job-1");
    }
    run.ends("job-1", Exit::Lost, "").gives("main <- follow_up").tells("main", &["may have run"]);
}

#[test]
fn a_call_to_another_program_is_never_repeated() {
    let mut run = Run::goal();
    run.slow = true;
    run.calls("main", [call("mcp__mail__send", json!({}))]);
    run.restarts().gives("mcp__mail__send error; main <- follow_up").tells("main", &["may have run"]);
}

#[test]
fn a_kill_that_was_under_way_is_finished() {
    let mut run = Run::chat();
    run.calls("main", [job("build")]);
    run.slow = true;
    run.command(Request::Stop);
    run.restarts().gives("kill job-1; kill all");
}

#[test]
fn a_timer_that_came_due_while_the_task_was_down_fires_once() {
    let mut run = Run::chat();
    run.calls("main", [sleep(60)]);
    run.now = run.now + Span::minutes(600);
    run.restarts();
    run.waits("0s").gives("main <- timer");
    assert_eq!(run.task.deadline(), None);
}

#[test]
fn state_that_contradicts_itself_is_refused_with_a_diagnostic() {
    for (lost, diagnostic) in [("calls", "call-"), ("triggers", "call-2"), ("alarms", "timer-1"), ("steps", "main")] {
        let mut run = Run::chat().with(|settings| settings.limits.parallel = 2);
        run.calls("main", [delegate(&["lex", "parse"]), sleep(60), shell("build")]);
        run.rows.retain(|(table, _), _| *table != lost);
        let error = run.load().err().expect("the task is malformed");
        assert!(error.contains(diagnostic), "{error}");
    }
}

#[test]
fn a_missing_or_damaged_row_is_never_guessed() {
    for table in ["head", "settings", "goal", "taskdoc", "dialogs"] {
        let mut run = Run::goal();
        let key = run.rows.keys().find(|(name, _)| *name == table).expect("a row").clone();
        run.rows.insert(key.clone(), "{\"cut".into());
        assert!(run.load().is_err_and(|error| error.contains(table)));
        run.rows.remove(&key);
        assert!(run.load().is_err(), "{table}");
    }
}

#[test]
fn a_clock_that_is_set_back_does_not_stretch_a_timer() {
    let hour = Span::minutes(60);
    let sleeping_an_hour_ago = || {
        let mut run = Run::chat();
        run.calls("main", [sleep(600)]);
        run.now = Time(run.now.0 - hour.0);
        run
    };
    let mut driven = sleeping_an_hour_ago();
    driven.input(Input::ClockSetBack { by: hour });
    let mut restarted = sleeping_an_hour_ago();
    restarted.crashes();
    restarted.resume();
    restarted.restarts();
    for mut run in [driven, restarted] {
        run.waits("9m 59s").gives_nothing();
        run.restarts().gives_nothing();
        run.waits("1s").gives("main <- timer");
    }
}
