//! Rounds that go nowhere.

use crate::prelude::*;

fn stalled(run: &Run) -> u32 {
    run.goal_status().stalled_rounds
}

#[test]
fn three_rounds_that_change_only_the_wording_block() {
    let mut run = Run::goal();
    run.calls("main", [constraints("one"), verdict("continue")]).gives("continued; round 2; main <- round");
    run.calls("main", [item("new", "open"), verdict("continue")]).gives("continued; round 3; main <- round");
    run.restarts();
    run.calls("main", [constraints("three"), verdict("continue")]).gives("continued; blocked no_progress");
    run.is(TaskState::Blocked, Some(Rest::Blocked));
    run.resume().gives("unblocked no_progress; round 4; main <- round");
    assert_eq!(stalled(&run), 0);
}

#[test]
fn a_new_file_state_or_a_closed_item_is_progress() {
    for action in [write("a", "x"), item("a", "done")] {
        let mut run = Run::goal();
        run.calls("main", [verdict("continue")]);
        assert_eq!(stalled(&run), 1);
        run.calls("main", [action, verdict("continue")]);
        assert_eq!(stalled(&run), 0);
    }
}

#[test]
fn going_back_to_a_state_seen_before_is_no_progress() {
    let mut run = Run::goal();
    for (content, expected) in [("x", 0), ("y", 0), ("x", 1), ("y", 2)] {
        run.calls("main", [write("a", content), verdict("continue")]);
        assert_eq!(stalled(&run), expected);
    }
}

#[test]
fn evidence_is_progress_the_first_time_that_it_passes() {
    let mut run = Run::goal_of(GoalSpec { checks: vec![], review: true, ..spec() });
    for (number, expected) in [(1, 0), (2, 1)] {
        run.calls("main", [achieved_by("try it")]);
        run.exits(&format!("job-{number}"), 0, "");
        run.calls(&format!("reviewer-{number}"), [review(false, "not enough")]);
        assert_eq!(stalled(&run), expected);
    }
}

#[test]
fn a_round_that_ends_with_work_in_flight_is_not_counted() {
    let mut run = Run::goal();
    run.calls("main", [verdict("continue")]);
    for _ in 0..4 {
        run.calls("main", [sleep(600), verdict("continue")]);
    }
    assert_eq!((run.goal_status().round, stalled(&run)), (6, 1));
}
