//! When a dialog runs, and when it does not.

use crate::prelude::*;

#[test]
fn nothing_runs_without_a_trigger() {
    let mut run = Run::new();
    run.waits("7d").gives_nothing();
    run.send("main", "hello").gives("main <- person").tells("main", &["hello"]);
    run.says("main", "hello yourself").gives_nothing();
    run.input(Input::Tick).gives_nothing();
    run.is(TaskState::Idle, Some(Rest::Idle));
    assert_eq!((run.status().answer.as_str(), run.task.deadline()), ("hello yourself", None));
}

#[test]
fn handing_work_off_ends_the_turn() {
    let look = call("fresh_look", json!({"question": "why?"}));
    for (hand_off, trace) in [
        (delegate(&["lex"]), "worker-1 <- assignment"),
        (look, "look-1 <- assignment"),
        (job("build"), "run job-1"),
        (sleep(60), ""),
    ] {
        let mut run = Run::chat();
        run.calls("main", [hand_off]).gives(trace);
        assert_eq!((run.dialog("main").state, run.status().in_flight.len()), (DialogState::Idle, 1));
    }
}

#[test]
fn an_ordinary_result_beside_a_delegation_leaves_a_follow_up() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]).gives("worker-1 <- assignment; main <- follow_up");
    run.says("main", "waiting").gives_nothing();
}

#[test]
fn an_invalid_call_is_named_and_leaves_a_follow_up() {
    let stranger = json!({"tasks": [{"agent": "worker", "task": "lex"}, {"agent": "nobody", "task": "parse"}]});
    for (invalid, named) in [
        (call("teleport", json!({})), "teleport"),
        (call("shell", json!({})), "command"),
        (call("sleep", json!({"seconds": "soon"})), "seconds"),
        (call("sleep", json!({"seconds": -1})), "seconds"),
        (call("delegate", stranger), "nobody"),
        (delegate(&[]), "tasks"),
        (cancel("job-9"), "job-9"),
        (output("job-9"), "job-9"),
        (reply("to whom?"), "reply"),
        (verdict("achieved"), "no goal"),
    ] {
        let trace = format!("{} error; main <- follow_up", invalid.name);
        Run::chat().calls("main", [invalid]).gives(&trace).tells("main", &[named]);
    }
}

#[test]
fn one_generation_takes_all_waiting_triggers_in_arrival_order() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), read("a")]);
    run.calls("main", [delegate(&["parse"]), read("b")]);
    run.calls("worker-2", [reply("second's result")]).gives("call-2 replied");
    run.send("main", "a message").gives_nothing();
    run.calls("worker-1", [reply("first's result")]).gives("call-1 replied");
    run.says("main", "waiting")
        .gives("main <- batch, person, batch")
        .tells_in_order("main", &["second's result", "a message", "first's result"]);
    run.says("main", "done").gives_nothing();
}

#[test]
fn a_wake_up_lists_the_work_still_in_flight() {
    let mut run = Run::chat();
    run.calls("main", [job("long build"), delegate(&["write the lexer"]), sleep(5), sleep(500)]);
    run.waits("5s").gives("main <- timer").tells("main", &["job-1", "long build", "call-1", "the lexer", "timer-2"]);
}

#[test]
fn tools_follow_the_role_and_the_agent() {
    let mut run = Run::goal();
    let tasks = json!({"tasks": [{"agent": "worker", "task": "lex"}, {"agent": "explorer", "task": "look"}]});
    run.calls("main", [call("delegate", tasks), ask_back("whom?")])
        .gives("worker-1 <- assignment; explorer-2 <- assignment; ask_back error; main <- follow_up");
    run.calls("worker-1", [constraints("mine"), item("a", "done"), review(true, "fine"), verdict("achieved")])
        .gives("taskdoc error; checklist error; review error; goal_verify error; worker-1 <- follow_up");
    run.calls("explorer-2", [write("a", "x"), shell("rm a")])
        .gives("write error; shell error; explorer-2 <- follow_up");
    assert!(run.machine.files.is_empty());
}

#[test]
fn main_is_pushed_up_to_the_limit_and_a_message_refills_it() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 2);
    for _ in 0..2 {
        run.says("main", "done").gives("main <- diligence");
        run.says("main", "done").gives("main <- diligence");
        run.says("main", "done").gives_nothing();
        run.restarts().gives_nothing();
        run.send("main", "more").gives("main <- person");
    }
}

#[test]
fn a_pending_call_prevents_a_push_and_spends_none() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 1);
    run.calls("main", [delegate(&["lex"])]).gives("worker-1 <- assignment");
    run.waits("1h").gives_nothing();
    run.says("worker-1", "callees are not pushed").gives("call-1 direct fallback; main <- batch");
    run.says("main", "done").gives("main <- diligence");
}

#[test]
fn without_pushes_a_pending_call_is_only_a_count_in_status() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.waits("1h").gives_nothing();
    let main = run.dialog("main");
    assert_eq!((main.state, main.calls, main.generation), (DialogState::Idle, 1, 1));
    assert_eq!(run.dialog("worker-1").owes, [CallId(1)]);
}

#[test]
fn a_hold_prevents_a_push_and_spends_none() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 1);
    run.command(Request::Pause);
    run.says("main", "done").gives_nothing();
    run.resume().gives("main <- diligence");
}
