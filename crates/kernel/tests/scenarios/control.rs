//! What a person's verbs do to generations and jobs.

use crate::prelude::*;

/// Main and `worker-1` are generating, and main's `job-1` is running.
fn busy() -> Run {
    let mut run = Run::goal();
    run.calls("main", [job("build"), delegate(&["lex"]), read("a")]);
    run
}

#[test]
fn send_lets_the_generation_finish_and_the_next_sees_the_message() {
    let mut run = busy();
    run.send("main", "hurry").gives_nothing();
    run.calls("main", [read("b")]).gives("main <- person, follow_up").tells("main", &["hurry"]);
}

#[test]
fn pause_lets_whole_turns_finish_and_starts_none() {
    let mut run = busy();
    run.command(Request::Pause).gives_nothing();
    run.calls("main", [delegate(&["parse"]), read("b")]).gives("main <- follow_up");
    run.says("main", "waiting").gives_nothing();
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied");
    run.exits("job-1", 0, "built").gives_nothing();
    run.restarts().gives_nothing();
    run.is(TaskState::Paused, Some(Rest::Held));
    assert_eq!(run.goal_status().phase, Phase::Paused);
    run.resume().gives("main <- batch, job_settled; worker-2 <- assignment");
}

#[test]
fn a_message_to_a_paused_task_runs_that_one_turn() {
    let mut run = Run::goal();
    run.command(Request::Pause);
    run.says("main", "done").gives_nothing();
    run.send("main", "where are we?").gives("main <- person");
    run.calls("main", [read("a")]).gives("main <- follow_up");
    run.says("main", "here").gives_nothing();
    run.is(TaskState::Paused, Some(Rest::Held));
    run.resume().gives("main <- verdict_request");
}

#[test]
fn a_verdict_given_under_a_pause_is_followed_on_resume() {
    let mut run = Run::goal();
    run.command(Request::Pause);
    run.calls("main", [verdict("achieved")]).gives_nothing();
    run.resume().gives("verifying; run job-1");
}

#[test]
fn interrupt_cuts_one_dialog_and_holds_it_until_a_message() {
    let mut run = busy();
    run.interrupt("main").gives("abort");
    run.calls("worker-1", [read("a")]).gives("worker-1 <- follow_up");
    run.exits("job-1", 0, "built").gives_nothing();
    run.restarts().gives("worker-1 <- resume");
    assert_eq!(run.dialog("main").state, DialogState::Held);
    run.send("main", "go on").gives("main <- resume, job_settled, person");
}

#[test]
fn interrupt_ends_the_foreground_command_and_delivers_nothing() {
    let mut run = busy();
    run.says("main", "waiting");
    run.calls("worker-1", [job("lint"), shell("test"), write("a", "x")]);
    run.interrupt("worker-1").gives("kill job-3; write error");
    assert_eq!((run.dialog("worker-1").state, run.in_flight().as_str()), (DialogState::Held, "call-1 job-1 job-2"));
    run.resume().gives("worker-1 <- resume");
}

#[test]
fn a_task_that_only_an_interrupt_holds_is_not_idle() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.interrupt("worker-1");
    assert_eq!(run.task.rest(), Some(Rest::Held));
}

#[test]
fn stop_cuts_everything_and_owners_learn_of_their_jobs_on_resume() {
    let mut run = busy();
    run.command(Request::Stop).gives("abort; abort; kill job-1; kill all");
    run.send("main", "later").gives_nothing();
    run.restarts().gives_nothing();
    run.is(TaskState::Stopped, Some(Rest::Held));
    assert_eq!(run.in_flight(), "call-1");
    run.resume()
        .gives("main <- resume, job_settled, person; worker-1 <- resume")
        .tells("main", &["job-1", "cancelled"]);
}

#[test]
fn a_check_that_was_stopped_runs_again_on_resume() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.command(Request::Stop).gives("kill job-1; kill all");
    run.resume().gives("run job-2");
}

#[test]
fn cancelling_a_call_cuts_its_subtree_and_tells_the_caller() {
    let mut run = busy();
    run.says("main", "waiting");
    run.calls("worker-1", [job("lint"), delegate(&["tokens"]), read("a")]);
    run.calls("worker-2", [shell("test")]);
    run.cancel("call-1")
        .gives("abort; kill job-2; kill job-3; call-2 cancelled; call-1 cancelled; main <- batch")
        .tells("main", &["call-1", "cancelled"]);
    assert_eq!(run.in_flight(), "job-1");
}

#[test]
fn cancelling_a_job_or_a_timer_tells_its_owner() {
    let mut run = Run::chat();
    run.calls("main", [job("build"), sleep(60)]);
    run.cancel("job-1").gives("kill job-1; main <- job_settled").tells("main", &["job-1", "cancelled"]);
    run.says("main", "waiting");
    run.cancel("timer-1").gives("main <- timer");
}

#[test]
fn a_fork_is_paused_keeps_its_calls_and_leaves_the_originals_jobs_alone() {
    let mut run = busy();
    run.crashes();
    let forked = run.command(Request::Fork);
    assert!(!forked.effects.iter().any(|effect| matches!(effect, Effect::EndCommand { .. } | Effect::EndAllCommands)));
    run.drives("first boot").gives_nothing();
    run.is(TaskState::Paused, Some(Rest::Held));
    assert_eq!(run.in_flight(), "call-1");
    run.resume().gives("main <- job_settled, resume; worker-1 <- resume").tells("main", &["job-1", "cancelled"]);
}

#[test]
fn archive_stops_and_hides_the_task() {
    let mut run = busy();
    run.command(Request::Archive).gives("abort; abort; kill job-1; kill all");
    run.is(TaskState::Stopped, Some(Rest::Held));
    assert!(run.status().archived);
}

#[test]
fn resuming_a_task_that_nothing_holds_changes_nothing() {
    busy().resume().gives_nothing();
}

#[test]
fn a_command_about_something_that_is_not_there_is_refused() {
    let mut run = busy();
    run.refuses(Request::Send { to: "worker-9".into(), text: "hello".into() }, "worker-9");
    run.refuses(Request::Interrupt { dialog: "worker-9".into() }, "worker-9");
    run.refuses(Request::Cancel { handle: Handle::Job(JobId(9)) }, "job-9");
}

#[test]
fn with_no_driver_facts_are_stored_and_nothing_starts() {
    let mut run = Run::chat();
    run.calls("main", [ask_human("which port?")]);
    run.crashes();
    run.answer("8080").gives_nothing();
    run.send("main", "and hurry").gives_nothing();
    run.restarts().gives("main <- person, person").tells_in_order("main", &["8080", "and hurry"]);
}

#[test]
fn stop_and_interrupt_do_not_wait_for_another_program_to_answer() {
    for cut in [Request::Stop, Request::Interrupt { dialog: DialogId::main() }] {
        let mut run = Run::goal();
        run.slow = true;
        run.calls("main", [call("mcp__mail__send", json!({}))]);
        run.command(cut).gives("mcp__mail__send error").tells("main", &["may have run"]);
        assert_eq!(run.dialog("main").state, DialogState::Held);
        run.catches_up().gives_nothing();
        assert_eq!(run.task.rest(), Some(Rest::Held));
    }
}
