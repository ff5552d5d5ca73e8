//! A task among the others of its home.

use crate::machine::PORT;
use crate::prelude::*;
use crate::trace::Outcomes;

fn sharing(spec: GoalSpec) -> Run {
    Run::goal_of(spec).with(|settings| settings.takes_turns = true)
}

impl Run {
    fn other_takes_turn(&mut self) {
        self.machine.turn_holder = Some("other".into());
    }

    fn other_lets_go(&mut self) -> Outcomes {
        self.machine.turn_holder = None;
        let attempt = self.machine.refused_turn.take().expect("a wait for the turn");
        self.input(Input::TurnTaken { attempt, result: Ok(()) })
    }

    fn other_ends(&mut self, job: &str) -> Outcomes {
        let why = Displacement { by: "other".into(), ports: vec![PORT] };
        self.input(Input::CommandDisplaced { job: job.parse().expect("a job"), why })
    }
}

#[test]
fn the_turn_lasts_for_the_commands_and_not_for_the_review() {
    let mut run = sharing(GoalSpec { review: true, ..spec() }).with(|settings| settings.compare = true);
    run.calls("main", [achieved_by("try it")]).gives("verifying; take checks; run job-1");
    run.check_exits(0).gives("run job-2");
    run.check_exits(0).gives("copy the start; run job-3");
    run.check_exits(1).gives("discard the copy; drop turn; reviewer-1 <- prompt");
    run.calls("reviewer-1", [review(true, "good")]).gives("achieved; kill all");
}

#[test]
fn a_refused_claim_gives_up_the_turn() {
    let mut run = sharing(spec());
    run.calls("main", [verdict("achieved")]);
    run.check_exits(1).gives("refused; drop turn; round 2; main <- round");
}

#[test]
fn a_task_that_waits_says_for_whom_and_looks_at_nothing() {
    let mut run = sharing(spec());
    run.other_takes_turn();
    let claimed = run.calls("main", [verdict("achieved")]).gives("verifying; take checks; behind other");
    assert!(!claimed.checkpoints().contains(&Occasion::Claim));
    assert_eq!(run.status().awaited_turn, Some(AwaitedTurn { turn: Turn::Checks, holder: "other".into() }));
    run.is(TaskState::Waiting, None);
    run.restarts().gives("take checks; behind other");
    run.other_lets_go().gives("run job-1");
    assert_eq!(run.status().awaited_turn, None);
}

#[test]
fn a_task_that_is_held_neither_has_the_turn_nor_waits_for_it() {
    let mut run = sharing(spec());
    run.calls("main", [verdict("achieved")]);
    run.command(Request::Pause).gives("drop turn");
    run.resume().gives("take checks");
    run.command(Request::Stop).gives("kill job-1; kill all; drop turn");

    run.other_takes_turn();
    run.resume().gives("take checks; behind other");
    run.command(Request::Pause).gives("drop turn");
    run.is(TaskState::Paused, Some(Rest::Held));
    run.other_lets_go().gives_nothing();
}

#[test]
fn a_turn_that_cannot_be_had_blocks_the_task_until_it_is_resumed() {
    let mut run = sharing(spec());
    run.other_takes_turn();
    run.calls("main", [verdict("achieved")]);
    let attempt = run.machine.refused_turn.expect("a wait for the turn");
    run.input(Input::TurnTaken { attempt, result: Err("no locks".into()) }).gives("blocked workspace; drop turn");
    run.machine.turn_holder = None;
    run.resume().gives("unblocked workspace; take checks; run job-1");
}

#[test]
fn commands_start_over_if_another_task_has_had_a_turn_between_them() {
    let mut run = sharing(spec());
    run.calls("main", [achieved_by("try it")]);
    run.check_exits(0).gives("run job-2");
    run.other_takes_turn();
    run.restarts().gives("run job-2; take checks; behind other");
    run.check_exits(1).gives_nothing();
    run.other_lets_go().gives("run job-3");
    run.check_exits(0).gives("run job-4");
    run.check_exits(0).gives("drop turn; achieved; kill all");
}

#[test]
fn a_check_that_another_task_ends_refuses_nothing() {
    let mut run = sharing(spec());
    run.calls("main", [verdict("achieved")]);
    run.command(Request::Pause);
    run.other_ends("job-1").gives_nothing();
    run.resume().gives("take checks; run job-2");
}

#[test]
fn a_service_starts_only_between_the_turns_of_others() {
    let mut run = sharing(spec());
    run.other_takes_turn();
    run.calls("main", [shell("ls")]).gives("run job-1");
    run.exits("job-1", 0, "");
    run.calls("main", [service("serve"), shell("curl")]).gives("take service; behind other");
    run.other_lets_go().gives("run job-2; run job-3; drop turn");
}

#[test]
fn a_service_that_made_way_is_there_again_for_the_checks() {
    let mut run = sharing(spec());
    run.calls("main", [database("postgres"), service("serve")]);
    run.other_ends("job-2").gives_nothing();
    run.other_ends("job-1").gives_nothing();
    let claimed = run.calls("main", [verdict("achieved")]);
    assert!(claimed.effects.iter().any(|it| matches!(it, Effect::AwaitService { ports, .. } if ports == &[PORT])));
    claimed.gives("verifying; take checks; run job-3; await job-3; run job-4; await job-4; run job-5");
    run.check_exits(0);
    let services: Vec<_> = run.receipt().services.into_iter().map(|it| (it.command, it.restart)).collect();
    assert_eq!(services, [("postgres".into(), false), ("serve".into(), true)]);
}

#[test]
fn its_owner_is_told_why_and_may_start_it_again_first() {
    let mut run = sharing(spec());
    run.calls("main", [service("serve")]);
    run.other_ends("job-1");
    run.calls("main", [service("serve")]).tells("main", &["ended the service job-1", "another task, other,"]);
    run.calls("main", [verdict("achieved")]).gives("verifying; take checks; run job-3");
}

#[test]
fn a_recheck_takes_the_turn_only_if_it_has_commands_to_run() {
    let mut run = sharing(spec());
    run.claims();
    run.command(Request::Recheck(Recheck::Block)).gives_nothing();
    run.machine.write("lib.rs", "changed");
    run.other_takes_turn();
    run.command(Request::Recheck(Recheck::Block)).gives("verifying; take checks; behind other");
    run.other_lets_go().gives("verifying; run job-2");
    run.check_exits(0).gives("recheck passed; kill all; drop turn");
}

#[test]
fn a_neighbour_is_named_once_to_main_and_in_the_receipt_of_this_goal() {
    let mut run = Run::goal();
    for _ in 0..2 {
        run.input(Input::NeighbourMet { task: "other".into() }).gives_nothing();
    }
    run.calls("main", [read("a")]).tells_in_order("main", &["Another task, other,"]);
    run.claims();
    assert_eq!(run.receipt().neighbours, ["other"]);
    run.command(Request::SetGoal(GoalSpec { objective: "fix the lexer".into(), ..spec() }.into()));
    run.claims();
    assert!(run.receipt().neighbours.is_empty());
}

#[test]
fn only_a_busy_provider_is_the_business_of_other_tasks() {
    let is_shared = |kind| {
        let effects = Run::chat().fails("main", kind).effects;
        effects.iter().any(|effect| matches!(effect, Effect::ShareCoolDown { provider, .. } if provider == "north"))
    };
    assert!(is_shared(FailureKind::Busy) && !is_shared(FailureKind::Broken));
}

#[test]
fn the_cool_down_of_another_task_holds_the_dialogs_of_its_provider() {
    let mut run = Run::chat();
    let until = run.now + Span::seconds(30);
    run.input(Input::CoolDownShared { provider: "north".into(), until, task: "other".into() });
    let explore = call("delegate", json!({"tasks": [{"agent": "explorer", "task": "look"}]}));
    run.calls("main", [explore, delegate(&["lex"])]).gives("explorer-1 <- assignment");
    run.waits("29s").gives_nothing();
    run.waits("1s").gives("worker-2 <- assignment");
}
