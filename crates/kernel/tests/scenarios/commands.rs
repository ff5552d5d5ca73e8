//! Commands, services and timers.

use crate::prelude::*;

#[test]
fn each_job_wakes_its_owner_once_with_its_status_and_output() {
    let mut run = Run::chat();
    run.calls("main", [job("build"), job("lint")]).gives("run job-1; run job-2");
    run.is(TaskState::Waiting, None);
    run.exits("job-2", 3, "a warning").gives("main <- job_settled").tells("main", &["job-2", "status 3", "a warning"]);
    run.says("main", "one to go").gives_nothing();
    run.exits("job-2", 3, "a warning").gives_nothing();
    run.ends("job-1", Exit::Signal(9), "").gives("main <- job_settled").tells("main", &["job-1", "signal 9"]);
}

#[test]
fn a_job_that_ends_while_its_owner_says_still_waiting_is_not_lost() {
    let mut run = Run::goal();
    run.calls("main", [job("build"), read("a")]);
    run.exits("job-1", 0, "built").gives_nothing();
    run.says("main", "still waiting").gives("main <- job_settled").tells("main", &["built"]);
}

#[test]
fn the_calls_of_a_generation_take_effect_in_order() {
    let mut run = Run::chat();
    run.calls("main", [shell("first"), write("a", "x"), shell("second")]).gives("run job-1");
    assert!(run.machine.files.is_empty());
    run.exits("job-1", 1, "it broke").gives("run job-2").tells("main", &["it broke", "status 1"]);
    run.exits("job-2", 0, "").gives("main <- follow_up");
}

#[test]
fn a_slow_foreground_command_becomes_a_job_and_later_calls_are_skipped() {
    let mut run = Run::chat();
    run.calls("main", [shell("build"), write("a", "x")]);
    run.waits("1m 59s").gives_nothing();
    run.waits("1s").gives("write error; main <- follow_up").tells("main", &["job-1", "Skipped"]);
    assert!(run.machine.files.is_empty() && run.in_flight() == "job-1");
    run.says("main", "waiting").gives_nothing();
    run.exits("job-1", 0, "built").gives("main <- job_settled");
}

#[test]
fn commands_time_out_after_two_hours_and_services_never() {
    let hasty = call("shell", json!({"command": "lint", "background": true, "timeout_s": 5}));
    let effects = Run::chat().calls("main", [job("build"), service("serve"), hasty]).effects;
    let timeouts = effects.into_iter().filter_map(|effect| match effect {
        Effect::RunCommand { timeout, .. } => Some(timeout),
        _ => None,
    });
    assert_eq!(timeouts.collect::<Vec<_>>(), [Some(Span::minutes(120)), None, Some(Span::seconds(5))]);
}

#[test]
fn reading_a_job_that_has_nothing_new_ends_the_turn() {
    let mut run = Run::chat();
    run.calls("main", [job("build"), read("a")]);
    run.prints("job-1", "step one");
    run.calls("main", [output("job-1")]).gives("main <- follow_up").tells("main", &["step one"]);
    run.calls("main", [output("job-1")]).gives_nothing();
}

#[test]
fn a_service_is_never_in_flight_and_its_death_is_told() {
    let mut run = Run::chat();
    run.calls("main", [service("serve")]).gives("run job-1; main <- follow_up");
    run.says("main", "it is up");
    run.waits("1d").gives_nothing();
    run.is(TaskState::Idle, Some(Rest::Idle));
    assert_eq!(run.in_flight(), "");
    run.exits("job-1", 1, "port taken").gives("main <- service_ended").tells("main", &["job-1", "port taken"]);
}

#[test]
fn main_hears_of_a_service_whose_owner_has_finished() {
    let mut run = Run::chat().delegating(&["serve it"]);
    run.calls("worker-1", [service("serve"), reply("it is up")]).gives("run job-1; call-1 replied; main <- batch");
    run.says("main", "good");
    run.exits("job-1", 1, "port taken").gives("main <- service_ended");
}

#[test]
fn cancel_returns_to_a_world_in_which_the_command_is_gone() {
    let mut run = Run::chat();
    run.calls("main", [job("old server"), read("a")]);
    run.slow = true;
    run.calls("main", [cancel("job-1"), job("new server")]).gives("kill job-1");
    run.ends("job-1", Exit::Signal(15), "").gives_nothing();
    run.catches_up().gives("run job-2; main <- follow_up");
}

#[test]
fn a_timer_fires_on_time_across_a_restart() {
    let mut run = Run::chat();
    run.calls("main", [sleep(3600)]);
    run.waits("30m");
    run.restarts().gives_nothing();
    run.waits("29m 59s").gives_nothing();
    run.waits("1s").gives("main <- timer").tells("main", &["timer-1"]);
}

#[test]
fn main_hears_of_a_service_that_died_during_its_owners_last_generation() {
    let mut run = Run::chat().delegating(&["serve it"]);
    run.calls("worker-1", [service("serve")]);
    run.exits("job-1", 1, "port taken");
    run.calls("worker-1", [reply("it is up")]).gives("call-1 replied; main <- service_ended, batch");
}

#[test]
fn what_commands_leave_running_ends_with_the_task_and_no_sooner() {
    let mut run = Run::chat();
    run.calls("main", [job("start a daemon")]);
    run.command(Request::Leave).gives_nothing();
    run.exits("job-1", 0, "");
    run.says("main", "done");
    run.command(Request::Leave).gives("kill all");
}
