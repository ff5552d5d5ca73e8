//! A goal that is a number, measured by real commands in real checkouts.

use crate::branches::commit;
use crate::rig::Rig;
use crate::words::*;

const LOWER: &str = "--minimize 'cat ms; echo done >&2' --no-review";

fn scoring(cast: Cast) -> Rig {
    let rig = Rig::new(cast);
    commit(&rig, "echo 100 > ms");
    rig
}

fn tries(score: &str) -> Reply {
    write("ms", &format!("{score}\n")).and(goal_verify("continue", &format!("Try {score}")))
}

fn history(rig: &Rig) -> String {
    rig.shell("for commit in $(git rev-list --reverse HEAD..baton/t); do git show $commit:ms; done")
}

#[test]
fn each_gain_is_a_commit_and_the_rest_is_put_back() {
    let cast = lead([
        tries("80").on(&["The start scored 100"]),
        write("junk", "").and(tries("90")).on(&["80 while the best scored 100, kept"]),
        tries("soon").on(&["90 while the best scored 80, no gain", "put these files back", "junk"]),
        tries("-5.5e1").on(&["MEASURE_FAILED", "\"soon\""]),
        claim().on(&["round 2: 90 while the best scored 80, no gain: Try 90"]),
    ]);
    let rig = scoring(cast);
    assert_has(&rig.run(LOWER).exits(0).stdout, &["100 → -55", "the same in every run", "█", "░"]);
    assert_eq!(history(&rig), "80\n-5.5e1\n");
    assert_eq!(
        rig.shell("git log --format=%s HEAD..baton/t; git diff --name-only HEAD baton/t"),
        "Try -5.5e1\nTry 80\nms\n"
    );
    assert_has(&rig.ok("diff t --to best"), &["+-5.5e1"]);
    assert_has(&rig.ok("diff t --to candidate-2"), &["junk"]);
    assert_has(&rig.ok("report t"), &["## Scores", "Try 90"]);
}

#[test]
fn a_measure_that_gives_no_score_is_wrong_usage_and_leaves_no_task() {
    let rig = scoring(lead([]));
    for (measure, words) in
        [("echo 12 ms", "\"12 ms\""), ("echo 12 >&2", "no standard output"), ("echo 1; false", "status 1")]
    {
        assert_has(&rig.run(&format!("--maximize '{measure}'")).exits(2).stderr, &[words]);
    }
    rig.run("--target 5").exits(2);
    assert_eq!(rig.task_names(), [""; 0]);
}

#[test]
fn the_best_and_a_candidate_are_built_apart() {
    let rig = scoring(lead([tries("80"), tries("60"), claim()]));
    commit(&rig, "echo target > .gitignore");
    let builds = "mkdir -p target; test target/ms -nt ms || cp ms target; cat target/ms";
    rig.run(&format!("--no-review --minimize '{builds}'")).exits(0);
    assert_eq!(history(&rig), "80\n60\n");
}

#[test]
fn a_candidate_that_was_undone_can_be_built_on_and_is_not_what_the_reviewer_is_told_of() {
    let again = shell("git apply $BATON_UNMERGED/candidate-1.patch; echo 60 > ms").on(&["candidate-1.patch"]);
    let cast = lead([
        write("helper", "").and(tries("110")),
        again.and(goal_verify("continue", "Use the helper")),
        shell("echo 70 > ms").and(goal_verify("achieved", "Unrolled the loop")),
    ]);
    let rig = scoring(cast.part("reviewer", [approve().on(&["were kept:\n- Use the helper", "helper"])]));
    rig.run("--minimize 'cat ms'").exits(0);
    assert_eq!(rig.shell("git diff --name-only HEAD baton/t"), "helper\nms\n");
}

#[test]
fn a_file_that_came_and_went_is_in_no_commit() {
    let rig = scoring(lead([write("secret", "x").and(tries("80")), shell("rm secret").and(tries("60")), claim()]));
    rig.run(LOWER).exits(0);
    assert_eq!(history(&rig), "60\n");
}

#[test]
fn after_a_gamed_gain_is_rejected_an_honest_one_can_win() {
    let cast = lead([tries("1"), claim(), tries("70").on(&["no longer count"]), claim()])
        .takes("reviewer", [review(false, "It skips the work.").on(&["the best 1."]), approve()]);
    let rig = scoring(cast);
    rig.run("--minimize 'cat ms'").exits(0);
    assert_eq!(history(&rig), "70\n");
}

#[test]
fn one_sample_leaves_the_noise_unknown() {
    let rig = scoring(lead([tries("80")]));
    assert_has(&rig.run(&format!("{LOWER} --samples 1 --target 80")).exits(0).stdout, &["noise unknown"]);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can kill itself at a commit")]
fn kills_lose_no_gain_and_keep_no_loss() {
    let rig = scoring(lead([tries("80"), tries("90"), tries("60"), tries("70"), claim()]));
    let mut dice = fastrand::Rng::with_seed(1);
    let mut kills = 0;
    while rig.spawn(rig.run_command(LOWER).env("BATON_KILL_AT_COMMIT", dice.usize(3..16).to_string())).was_killed() {
        kills += 1;
    }
    assert!(kills > 10, "{kills}");
    assert_eq!((history(&rig).as_str(), rig.events("candidate_judged").len()), ("80\n60\n", 4));
}
