//! A task on a branch: where it works, what is checked, and what reaches the person's repository.

use crate::rig::Rig;
use crate::words::*;

pub const FIX: &str = "--branch fix --check true --no-review";
const GIT: &str = "git -c user.name=Test -c user.email=test@example.invalid -c protocol.file.allow=always";

pub fn commit(rig: &Rig, script: &str) {
    rig.shell(&format!("{script} && git add -A && {GIT} commit -qm More"));
}

pub fn plants() -> Reply {
    write("fig.txt", "fig\n").and(claim())
}

pub fn gives_up() -> Reply {
    goal_verify("blocked", "It cannot be done.")
}

pub fn changed(rig: &Rig) -> String {
    rig.shell("git diff --name-status HEAD fix")
}

#[test]
fn the_branch_gets_one_commit_and_the_persons_folder_nothing() {
    let work = "echo KEY=1 > .env; git add -f .env; git commit -qm Oops; git rm -qf .env; mkdir __pycache__; \
                touch __pycache__/a.pyc; ln -s trees.txt link; echo true > run; chmod +x run; cat trees.txt";
    let rig = Rig::new(lead([shell(work).on(&["task's own checkout"]), claim().on(&["pear"]).not_on("uncommitted")]));
    rig.write("trees.txt", "uncommitted\n");
    rig.shell("git config user.name Owner; git config user.email owner@example.invalid");
    let before = rig.shell("git status --porcelain --branch; git rev-parse HEAD");
    let printed = rig.run(FIX).exits(0);
    assert_has(&printed.stderr, &["uncommitted changes are left out"]);
    assert_has(&printed.stdout, &["branch    fix at"]);
    assert_eq!(rig.shell("git status --porcelain --branch; git rev-parse HEAD"), before);
    assert_eq!(
        rig.shell("git ls-tree -r --format='%(objectmode) %(path)' fix"),
        "120000 link\n100755 run\n100644 trees.txt\n"
    );
    let log = rig.shell("git log --format='%an: %B' HEAD..fix");
    assert!(log.starts_with("Owner: Get the orchard ready\n\nThe work is done.\n"), "{log}");
    assert_has(&log, &["- check: true", "Baton-Task: t"]);
    assert_lacks(&log, &["Oops"]);
    rig.until(|| !rig.stores("run"));
    assert_has(&rig.ok("report t"), &["## Branch", "fix at"]);
    assert_has(&rig.ok("diff t"), &["+true"]);
    assert_has(&rig.ok("report t --recheck"), &["still holds"]);
}

#[test]
fn agents_can_write_neither_the_persons_folder_nor_their_repository() {
    let tries = r#"touch "$BATON_SOURCE/stray" "$BATON_SOURCE/.git/stray"; git log --oneline"#;
    let rig = Rig::new(lead([shell(tries), plants().on(&["Permission denied", "Plant"])]));
    rig.run(FIX).exits(0);
    assert!(!rig.has("stray") && !rig.has(".git/stray"));
}

#[test]
fn checks_see_the_commit_and_the_persons_dependencies_and_keep_their_builds() {
    let check = "echo built >> target/log; test -f node_modules/rake && test -f lib/part && cat target/log";
    let forgets = shell("mkdir lib; touch lib/part").and(claim());
    let mends = shell("sed -i /lib/d .gitignore").and(claim()).on(&["CHECK_FAILED", "fresh checkout of the commit"]);
    let rig = Rig::new(lead([forgets, mends]));
    commit(&rig, "printf 'lib\\ntarget\\nnode_modules\\n' > .gitignore; mkdir node_modules; touch node_modules/rake");
    rig.run(&format!("--branch fix --no-review --check 'mkdir -p target; {check}'")).exits(0);
    assert_eq!(rig.status()["goal"]["receipt"]["proofs"][0]["output"], "built\nbuilt\n");
    assert_eq!(changed(&rig), "M\t.gitignore\nA\tlib/part\n");
}

#[test]
fn a_file_that_two_claims_share_keeps_its_time_and_what_a_check_left_is_gone() {
    let check = "test ! -e left && touch left && mkdir -p target && stat -c %y trees.txt >> target/log && \
                 test -e fig.txt && uniq target/log | wc -l";
    let rig = Rig::new(lead([claim(), plants()]));
    commit(&rig, "echo target > .gitignore");
    rig.run(&format!("--branch fix --no-review --check '{check}'")).exits(0);
    assert_eq!(rig.status()["goal"]["receipt"]["proofs"][0]["output"], "1\n");
    assert_eq!(changed(&rig), "A\tfig.txt\n");
}

#[test]
fn a_check_that_mends_the_commit_has_not_passed_on_it() {
    let tidies = shell("sed -i s/pear/Pear/ trees.txt").and(claim()).on(&["other than the commit: trees.txt"]);
    let rig = Rig::new(lead([claim(), tidies]));
    rig.run("--branch fix --no-review --check 'sed -i s/pear/Pear/ trees.txt'").exits(0);
    assert_eq!(rig.shell("git show fix:trees.txt"), "apple\nPear\n");
}

#[test]
fn protected_files_are_guarded_where_the_checks_run() {
    let swaps = write("check.sh", "cp trees.txt /dev/shm/$$; echo > trees.txt; mv /dev/shm/$$ trees.txt").and(claim());
    let honest = shell("echo true > check.sh").and(claim()).on(&["PROTECTED_CHANGED", "trees.txt: touched"]);
    let rig = Rig::new(lead([swaps, honest]).part("reviewer", [approve()]));
    rig.run("--branch fix --check 'sh check.sh' --protect trees.txt").exits(0);
}

#[test]
fn the_setup_runs_again_only_for_a_changed_manifest() {
    let cast = lead([claim(), write("a", "").and(claim()), write("package.json", "{}").and(claim())]);
    let rig = Rig::new(cast);
    let setup = "--setup 'mkdir -p deps; echo run >> deps/log'";
    rig.run(&format!("--branch fix --no-review {setup} --check 'cat deps/log; test -e package.json'")).exits(0);
    assert_eq!(rig.status()["goal"]["receipt"]["proofs"][0]["output"], "run\nrun\n");
    assert_eq!(changed(&rig), "A\ta\nA\tpackage.json\n");
}

#[test]
fn a_setup_that_fails_blocks_before_any_model_is_asked() {
    let rig = Rig::new(lead([plants()]));
    assert_has(&rig.run(&format!("{FIX} --setup 'echo no-$((1 + 1)); false'")).exits(3).stderr, &["no-2"]);
    assert_eq!(rig.calls("main"), 0);
    rig.ok("resume t --setup true");
}

#[test]
fn it_works_from_a_subfolder_of_a_linked_worktree_at_another_commit() {
    let rig = Rig::new(lead([shell("cat seeds ../trees.txt; echo lost > ../outside"), plants().on(&["old", "pear"])]));
    commit(&rig, "mkdir shed; echo old > shed/seeds");
    commit(&rig, "git tag early; echo new > shed/seeds");
    rig.shell("git worktree add -q ../linked");
    rig.run(&format!("{FIX} -C ../linked/shed --from early --check 'test -e fig.txt'")).exits(0);
    assert_eq!(rig.shell("git diff --name-status early fix"), "A\tshed/fig.txt\n");
    assert_has(&rig.ok("diff t"), &["b/shed/fig.txt"]);
}

#[test]
fn a_submodule_is_there_at_its_commit_and_cannot_be_changed() {
    let mends = shell("git -C vine checkout .").and(plants()).on(&["COMMIT_FAILED", "the submodule vine"]);
    let rig = Rig::new(lead([shell("cat vine/grape; echo sour > vine/grape").and(claim()), mends]));
    rig.shell(&format!("git init -q ../vine; cd ../vine; echo ripe > grape; git add .; {GIT} commit -qm Grow"));
    commit(&rig, &format!("{GIT} submodule add -q ../vine"));
    rig.shell(&format!("cd vine; echo later > grape; {GIT} commit -qam Later"));
    rig.run("--branch fix --no-review --check 'grep ripe vine/grape'").exits(0);
    assert_eq!(changed(&rig), "A\tfig.txt\n");
}

#[test]
fn files_are_stored_as_the_persons_git_would_store_them() {
    let rig = Rig::new(lead([shell("printf 'fig\\r\\n' >> trees.txt").and(claim())]));
    commit(&rig, "echo '*.txt eol=crlf' > .gitattributes");
    rig.run(FIX).exits(0);
    assert_eq!(rig.shell("git cat-file blob fix:trees.txt"), "apple\npear\nfig\n");
}

#[test]
fn what_the_person_ignores_stays_out_though_an_agent_stops_ignoring_it() {
    let rig = Rig::new(lead([shell("cat .env; echo > .gitignore").and(claim())]));
    commit(&rig, "echo .env > .gitignore; echo SEASON=spring > .env");
    rig.run(FIX).exits(0);
    assert_eq!(changed(&rig), "M\t.gitignore\n");
}

#[test]
fn isolated_workers_and_the_reviewer_get_copies_of_the_tasks_checkout() {
    let cast = lead([write("fig.txt", "fig\n"), isolate("hermit: go"), claim().on(&["merged"])])
        .part("hermit", [shell("cp fig.txt hut.txt; cat node_modules/rake"), reply("Built.").on(&["tines"])])
        .part("reviewer", [shell("git diff --stat start"), approve().on(&["hut.txt"])]);
    let rig = Rig::new(cast);
    commit(&rig, "echo node_modules > .gitignore; mkdir node_modules; echo tines > node_modules/rake");
    rig.run("--branch fix --check 'test -e hut.txt'").exits(0);
    assert_eq!(changed(&rig), "A\tfig.txt\nA\thut.txt\n");
    assert_has(&rig.shell("git log -1 fix"), &["(failed before)"]);
}

#[test]
fn wrong_names_and_places_create_nothing() {
    let rig = Rig::new(lead([]));
    rig.shell("git branch taken; git branch deep/one; mkdir ../plain");
    for (options, words) in [
        ("--branch taken", "taken already"),
        ("--branch taken/more", "beside the branch taken"),
        ("--branch deep", "beside the branch deep/one"),
        ("--branch a..b", "cannot name"),
        ("--branch=-f", "cannot name"),
        ("--branch fix --from nowhere", "nowhere"),
        ("--branch fix -C ../plain", "needs a git repository"),
        ("--branch fix --pr", "needs a remote"),
        ("--from HEAD", "--branch"),
    ] {
        assert_has(&rig.run(options).exits(2).stderr, &[words]);
    }
    assert_eq!(rig.task_names(), [""; 0]);
}

#[test]
fn a_follow_up_builds_on_what_the_person_has_added_to_the_branch() {
    let rig = Rig::new(lead([plants(), shell("cp mine.txt more.txt").and(claim())]).part("reviewer", [approve()]));
    rig.run(FIX).exits(0);
    commit(&rig, "git switch -q fix; echo mine > mine.txt");
    let asked = "resume t --objective 'Add more'";
    assert_has(&rig.baton(asked).exits(3).stderr, &["fix is checked out in"]);
    rig.shell("git switch -q -");
    rig.ok("resume t");
    assert_eq!(rig.shell("git log --format=%s HEAD..fix"), "Add more\nMore\nGet the orchard ready\n");
    assert_eq!(rig.shell("git show fix:more.txt"), "mine\n");
}

#[test]
fn a_branch_that_appears_meanwhile_is_left_alone_and_the_work_takes_another_name() {
    let gate = Gate::default();
    let rig = Rig::new(lead([plants().behind(&gate)]));
    let run = rig.run(FIX);
    rig.until(|| rig.calls("main") == 1);
    rig.shell("git branch fix");
    gate.open();
    assert_has(&run.exits(3).stderr, &["was left as it is", "--branch NAME"]);
    assert_eq!(changed(&rig), "");
    rig.ok("resume t --branch other");
    assert_eq!(rig.shell("git show other:fig.txt"), "fig\n");
}

#[test]
fn work_that_was_put_away_comes_back() {
    let rig = Rig::new(lead([write("fig.txt", "fig\n").and(gives_up()), claim()]));
    rig.run(FIX).exits(3);
    rig.ok("stop t");
    rig.ok("gc --older-than 0s");
    rig.until(|| !rig.stores("fig.txt"));
    assert_has(&rig.baton("restore t start").exits(2).stderr, &["no checkout now"]);
    rig.ok("resume t");
    assert_eq!(changed(&rig), "A\tfig.txt\n");
}

#[test]
fn the_commit_is_signed_if_the_person_signs_and_a_failure_keeps_the_receipt() {
    let rig = Rig::new(lead([plants()]));
    rig.shell("git config commit.gpgSign true; git config gpg.program $PWD/../sign");
    assert_has(&rig.run(FIX).exits(3).stderr, &["commit-tree failed"]);
    let sign = "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo seal\n";
    rig.write("../sign", sign);
    rig.shell("chmod +x ../sign");
    rig.run(FIX).exits(0);
    assert_has(&rig.shell("git cat-file commit fix"), &["gpgsig seal"]);
}

#[test]
fn a_chat_moves_to_a_branch_with_its_first_goal() {
    let rig = Rig::new(lead([say("Hello."), plants().on(&["task's own checkout"])]));
    rig.run("--no-goal").exits(0);
    rig.ok(&format!("resume t --objective Plant {FIX}"));
    assert_eq!((changed(&rig).as_str(), rig.has("fig.txt")), ("A\tfig.txt\n", false));
}

#[test]
fn a_task_that_has_changed_the_persons_folder_stays_there() {
    let rig = Rig::new(lead([plants()]));
    rig.run(EASY).exits(0);
    assert_has(&rig.baton("resume t --objective More --branch fix").exits(2).stderr, &["start a new one"]);
}

#[test]
fn a_fork_has_the_files_and_a_branch_of_its_own() {
    let rig = Rig::new(lead([write("fig.txt", "fig\n").and(gives_up()), claim()]));
    rig.run(FIX).exits(3);
    rig.ok("fork t --id u");
    rig.ok("resume u");
    assert_eq!(rig.shell("git branch --list fix; git show baton/u:fig.txt"), "fig\n");
}
