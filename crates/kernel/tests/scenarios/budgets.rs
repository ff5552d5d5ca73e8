//! Limits on calls, rounds, tokens, money and time.

use crate::prelude::*;

#[track_caller]
fn assert_spent(run: &Run, limit: &str) {
    assert!(run.block().message.contains(limit), "{:?}", run.block());
}

fn reading(path: &str, input_tokens: u64) -> Answer {
    Answer { calls: vec![read(path)], usage: Usage { input_tokens, ..Usage::default() }, ..Answer::default() }
}

#[test]
fn retries_and_restarts_are_free() {
    let mut run = Run::chat().with(|settings| settings.limits.calls = 1);
    run.fails("main", FailureKind::Broken);
    run.jumps_to_deadline().gives("main <- retry");
    run.restarts().gives("main <- resume");
    run.calls("main", [read("a")]).gives("blocked budget");
    assert_spent(&run, "limits.calls");
    assert_eq!(run.status().usage.calls, 1);
}

#[test]
fn resuming_without_raising_the_limit_calls_no_model() {
    let mut run = Run::chat().with(|settings| settings.limits.calls = 1);
    run.calls("main", [read("a")]);
    run.resume().gives("unblocked budget; blocked budget");
}

#[test]
fn a_wide_batch_cannot_overshoot_the_limit_on_calls() {
    Run::chat()
        .with(|settings| settings.limits.calls = 2)
        .calls("main", [delegate(&["a", "b", "c"])])
        .gives("worker-1 <- assignment; blocked budget");
}

#[test]
fn the_reviewer_counts_too() {
    let mut run = Run::goal_of(GoalSpec { review: true, ..spec() }).with(|settings| settings.limits.calls = 1);
    run.calls("main", [verdict("achieved")]);
    run.exits("job-1", 0, "").gives("blocked budget");
    run.configure(|settings| settings.limits.calls = 2);
    run.resume().gives("unblocked budget; reviewer-1 <- prompt");
    run.calls("reviewer-1", [review(true, "sound")]).gives("achieved; kill all");
}

#[test]
fn money_and_tokens_add_up_across_restarts() {
    let money = Limits { cost_usd: 1.0, ..Limits::default() };
    let tokens = Limits { tokens: Some(1000), ..Limits::default() };
    for (limits, name) in [(money, "limits.cost_usd"), (tokens, "limits.tokens")] {
        let mut run = Run::chat().with(|settings| settings.limits = limits);
        run.answers("main", reading("a", 500), 500_000).gives("main <- follow_up");
        run.restarts();
        run.answers("main", reading("b", 500), 500_000).gives("blocked budget");
        assert_spent(&run, name);
    }
}

#[test]
fn an_assumed_price_is_counted_and_marked() {
    let mut run = Run::chat();
    let answer = reading("a", 500);
    let assumed = Charge { usage: answer.usage, cost_micros: 90, is_upper_bound: true };
    run.input(answered("main", run.attempt("main"), answer, assumed));
    run.answers("main", reading("b", 500), 7);
    let usage = run.status().usage;
    assert_eq!((usage.assumed_price_calls, usage.cost_micros, usage.usage.input_tokens), (1, 97, 1000));
}

#[test]
fn time_is_checked_before_every_call() {
    let mut run = Run::chat().with(|settings| settings.limits.time = Some(Span::minutes(60)));
    run.calls("main", [sleep(3600)]);
    run.waits("1h").gives("blocked budget");
    assert_spent(&run, "limits.time");
}

#[test]
fn the_last_round_is_played_out_and_a_raised_limit_opens_the_next() {
    let mut run = Run::goal().with(|settings| settings.limits.rounds = 2);
    run.calls("main", [write("a", "x"), verdict("continue")]).gives("continued; round 2; main <- round");
    run.calls("main", [write("a", "y"), verdict("continue")]).gives("continued; blocked budget");
    assert_spent(&run, "limits.rounds");
    run.configure(|settings| settings.limits.rounds = 3);
    run.resume().gives("unblocked budget; round 3; main <- round");
}

#[test]
fn a_limit_under_which_nothing_could_run_is_refused() {
    let mut run = Run::chat();
    let mut settings = run.task.settings().clone();
    settings.limits.parallel = 0;
    run.refuses_input(Input::Configure(settings), "limits.parallel");
}

fn charge(cost_micros: u64) -> Charge {
    Charge { cost_micros, ..Charge::default() }
}

#[test]
fn a_failed_attempt_counts_and_the_budget_is_checked_before_its_retry() {
    let mut run = Run::chat().with(|settings| settings.limits.cost_usd = 1.0);
    let cut = Failure { charge: Some(charge(600_000)), ..Failure::new(FailureKind::Broken, "cut") };
    run.fails_with("main", cut.clone());
    run.jumps_to_deadline().gives("main <- retry");
    run.fails_with("main", cut);
    run.jumps_to_deadline().gives("blocked budget");
    assert_eq!((run.status().usage.calls, run.status().usage.cost_micros), (1, 1_200_000));
}

#[test]
fn a_request_that_was_dropped_counts_however_its_cost_arrives() {
    let mut run = Run::chat().delegating(&["lex"]);
    let attempt = run.attempt("worker-1");
    run.cancel("call-1");
    run.input(Input::Charged { agent: "worker".into(), charge: charge(1) }).gives_nothing();
    run.input(answered("worker-1", attempt, Answer::default(), charge(20))).gives_nothing();
    let failure = Failure { charge: Some(charge(300)), ..Failure::new(FailureKind::Broken, "cut") };
    run.input(Input::Failed { dialog: "worker-1".into(), attempt, failure }).gives_nothing();
    assert_eq!(run.status().usage.cost_micros, 321);
}

#[test]
fn the_limit_on_time_ends_a_wait() {
    let mut run = Run::chat().with(|settings| settings.limits.time = Some(Span::minutes(5)));
    run.calls("main", [sleep(30 * 86_400)]);
    run.waits("4m 59s").gives_nothing();
    run.waits("1s").gives("blocked budget");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    assert_eq!(run.block().limit, Some(Limit::Time));
}

#[test]
fn the_limit_on_time_leaves_an_idle_task_and_a_passing_check_alone() {
    let mut run = Run::chat().with(|settings| settings.limits.time = Some(Span::minutes(5)));
    run.says("main", "done");
    assert_eq!(run.task.deadline(), None);

    let mut run = Run::goal().with(|settings| settings.limits.time = Some(Span::minutes(5)));
    run.calls("main", [verdict("achieved")]);
    run.waits("6m");
    run.check_exits(0);
    run.is(TaskState::Achieved, Some(Rest::Achieved));
    assert_eq!(run.status().blocked, None);
}

#[test]
fn a_larger_allowance_lifts_its_own_block_and_no_other() {
    let allow = |micros| Input::Allow(baton_kernel::Allowance { cost_micros: Some(micros), reason: "no more".into() });
    let mut run = Run::chat().with(|settings| settings.limits.calls = 2);
    run.input(allow(100));
    run.answers("main", reading("a", 1), 100).gives("blocked budget");
    assert_spent(&run, "no more");
    run.input(allow(90)).gives("");
    run.input(allow(150)).gives("unblocked budget; main <- follow_up");
    run.answers("main", reading("b", 1), 100).gives("blocked budget");
    run.input(allow(900)).gives("");
    assert_spent(&run, "limits.calls");
}
