//! Pushing a task's branch and opening its pull request, once.

use crate::branches::commit;
use crate::rig::Rig;
use crate::words::*;

const OPTIONS: &str = "--branch fix --pr --no-review --check 'echo printed-$((1 + 1))'";

/// The configured command fails while `../down` exists, and notes each pull request in `../opened`.
fn with_remote(cast: Cast) -> Rig {
    let rig = Rig::new(cast);
    rig.shell("git branch -M trunk; git init -q --bare ../remote; git remote add origin ../remote");
    let open = r#"test ! -e ../down && echo "$BATON_BRANCH into $BATON_BASE: $BATON_TITLE" >> ../opened \
        && cp "$BATON_BODY_FILE" ../body && echo See https://forge.invalid/pulls/1"#;
    rig.configure(&format!("pull_request = '''{open}'''"));
    rig
}

fn plants(name: &str) -> Reply {
    write(name, "ripe\n").and(claim())
}

fn assert_published_once(rig: &Rig, commits: &str) {
    assert_eq!(rig.read("../opened"), "fix into trunk: Get the orchard ready\n");
    assert_eq!(rig.shell("git rev-list --count trunk..fix").trim(), commits);
    assert_eq!(rig.shell("git -C ../remote rev-parse fix"), rig.shell("git rev-parse fix"));
}

#[test]
fn the_body_is_the_report_less_what_commands_printed_and_a_follow_up_only_pushes() {
    let rig = with_remote(lead([plants("fig.txt"), plants("plum.txt")]));
    assert_has(&rig.run(OPTIONS).exits(0).stdout, &["pull request https://forge.invalid/pulls/1"]);
    assert_has(&rig.read("../body"), &["## Proved", "fig.txt", "## Cost"]);
    assert_lacks(&rig.read("../body"), &["printed-2"]);
    let printed = rig.baton("resume t --objective More --no-review").exits(0);
    assert_has(&printed.stdout, &["pulls/1"]);
    assert_has(&printed.stderr, &["will only be pushed", "merged"]);
    assert_published_once(&rig, "2");
}

#[test]
fn a_command_whose_program_is_missing_is_refused_before_the_work() {
    let rig = with_remote(lead([]));
    let refused = rig.run(&format!("{OPTIONS} -c 'pull_request=no-such-forge pulls create'")).exits(2);
    assert_has(&refused.stderr, &["no program no-such-forge"]);
}

#[test]
fn a_failure_keeps_the_branch_and_the_same_command_tries_again() {
    let rig = with_remote(lead([plants("fig.txt")]));
    rig.write("../down", "");
    assert_has(&rig.run(OPTIONS).exits(3).stderr, &["on the branch fix, but", "`baton resume t` tries again"]);
    rig.shell("git show fix:fig.txt; rm ../down");
    rig.run(OPTIONS).exits(0);
    assert_published_once(&rig, "1");
}

#[test]
fn a_pull_request_can_be_given_up_or_asked_for_later() {
    let rig = with_remote(lead([plants("fig.txt")]));
    rig.write("../down", "");
    rig.run(OPTIONS).exits(3);
    rig.ok("resume t --no-pr");
    rig.shell("rm ../down");
    rig.ok("resume t --pr");
    assert_published_once(&rig, "1");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can kill itself at a commit")]
fn a_kill_at_any_commit_doubles_neither_the_commit_nor_the_pull_request() {
    let is_killed_at = |boundary: &usize| {
        let rig = with_remote(lead([plants("fig.txt")]));
        let killed = rig.spawn(rig.run_command(OPTIONS).env("BATON_KILL_AT_COMMIT", boundary.to_string())).was_killed();
        rig.run(OPTIONS).exits(0);
        assert_published_once(&rig, "1");
        killed
    };
    // A few boundaries of the work, and then each of the last, where the delivery is.
    let last = (2..).step_by(7).take_while(is_killed_at).last().unwrap();
    assert!((last - 9..).take_while(is_killed_at).count() > 9);
}

#[test]
fn a_kill_while_the_pull_request_opens_waits_for_that_command() {
    let rig = with_remote(lead([plants("fig.txt")]));
    let options = format!("{OPTIONS} -c 'pull_request=cd ..; {}'", slow_command());
    let run = rig.run(&options);
    rig.until(|| rig.has("../started"));
    run.crash();
    rig.write("../finish", "");
    assert_has(&rig.run(&options).exits(0).stdout, &[FINISHED]);
    assert_eq!(rig.read("../started"), "once\n");
}

#[test]
fn a_goal_that_changed_nothing_opens_none_until_a_follow_up_does() {
    let rig = with_remote(lead([claim(), plants("fig.txt")]));
    rig.run(OPTIONS).exits(0);
    assert!(!rig.has("../opened"));
    assert_has(&rig.ok("resume t --objective More --no-review"), &["pulls/1"]);
}

#[test]
fn a_name_that_holds_other_work_on_the_remote_is_wrong_usage() {
    let rig = with_remote(lead([plants("fig.txt")]));
    commit(&rig, "touch theirs");
    rig.shell("git push -q origin HEAD:fix");
    assert_has(&rig.run(&format!("{OPTIONS} --from HEAD~")).exits(2).stderr, &["origin has a branch fix already"]);
    rig.run(OPTIONS).exits(0);
}

#[test]
fn a_commit_that_the_person_has_pushed_with_more_on_top_counts_as_pushed() {
    let rig = with_remote(lead([plants("fig.txt")]));
    rig.write("../down", "");
    rig.run(OPTIONS).exits(3);
    commit(&rig, "git switch -q fix; touch mine");
    rig.shell("git push -q origin fix; rm ../down");
    rig.ok("resume t");
    assert_published_once(&rig, "2");
}
