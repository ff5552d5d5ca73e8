//! Keeping a waiting dialog's cache warm.

use crate::prelude::*;

fn warmed(run: Run) -> Run {
    let keep_warm = Some(KeepWarm { every: Span::minutes(4), at_most: 2 });
    run.with(|settings| settings.agents.get_mut(LEAD).expect("a lead").keep_warm = keep_warm)
}

#[test]
fn it_is_refreshed_while_that_is_cheaper_than_a_miss_and_counts_as_no_call() {
    let mut run = warmed(Run::chat());
    run.calls("main", [sleep(3600)]);
    run.waits("4m").gives("warm main");
    run.waits("55m").gives("warm main");
    assert_eq!(run.status().usage.calls, 1);
    run.waits("1m").gives("main <- timer");
    run.calls("main", [sleep(3600)]);
    run.waits("4m").gives("warm main");
}

#[test]
fn it_is_kept_warm_through_a_verification() {
    let mut run = warmed(Run::goal());
    run.calls("main", [verdict("achieved")]);
    run.waits("4m").gives("warm main");
    run.check_exits(0);
    assert!(run.task.is_over());
}

#[test]
fn it_is_kept_warm_behind_a_question_that_holds_up_a_follow_up() {
    let mut run = warmed(Run::chat());
    run.calls("main", [read("a"), ask_human("which port?")]);
    run.waits("4m").gives("warm main");
}

#[test]
fn nothing_is_paid_for_an_idle_held_or_spent_task_or_a_cache_that_has_lapsed() {
    let sleeping = || {
        let mut run = warmed(Run::chat());
        run.calls("main", [sleep(3600)]);
        run
    };
    let mut idle = warmed(Run::chat());
    idle.says("main", "done");
    let mut paused = sleeping();
    paused.command(Request::Pause);
    let spent = sleeping().with(|settings| settings.limits.calls = 1);
    let mut lapsed = sleeping();
    lapsed.now = lapsed.now + Span::minutes(6);
    for mut run in [idle, paused, spent, lapsed] {
        run.waits("20m").gives_nothing();
    }
}
