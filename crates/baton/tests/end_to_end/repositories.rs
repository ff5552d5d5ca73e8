//! A task on a branch, in repositories as people really have them.

use crate::branches::{FIX, changed, commit, gives_up, plants};
use crate::rig::Rig;
use crate::words::*;

#[test]
fn work_in_a_folder_that_holds_only_ignored_files_is_committed() {
    for setup in ["", "--setup 'mkdir -p empty'"] {
        let work = "echo > .gitignore; echo a > empty/new; echo b > logs/old/README";
        let rig = Rig::new(lead([shell(work).and(claim())]));
        commit(&rig, "echo '*.log' > .gitignore; mkdir -p empty logs/old; echo private > logs/old/day.log");
        rig.run(&format!("{FIX} {setup}")).exits(0);
        assert_eq!(changed(&rig), "M\t.gitignore\nA\tempty/new\nA\tlogs/old/README\n");
    }
}

#[test]
fn uncommitted_skills_and_instructions_reach_the_team_and_not_the_commit() {
    let reads = || shell("cat .claude/skills/prune/* shed/AGENTS.md; ls");
    let guidance = ["Cut low.", "shears", "Shut the door."];
    let cast = lead([reads(), isolate("hermit: go").on(&guidance).not_on("draft"), write("shed/new", "").and(claim())])
        .part("hermit", [reads(), reply("Read.").on(&guidance)]);
    let rig = Rig::new(cast);
    rig.write(".claude/skills/prune/SKILL.md", "---\ndescription: Prunes\n---\nCut low.\n");
    rig.shell("git add .claude; echo shears > .claude/skills/prune/tools; touch draft");
    rig.write("shed/AGENTS.md", "Shut the door.\n");
    rig.run(&format!("{FIX} --check 'test ! -e .claude'")).exits(0);
    assert_eq!(changed(&rig), "A\tshed/new\n");
}

#[test]
fn a_sparse_partial_clone_fetches_the_files_that_it_lacks() {
    let rig = Rig::new(lead([plants()]));
    commit(&rig, "mkdir shed; echo rake > shed/tools; git config uploadpack.allowFilter true");
    rig.shell("git clone -q --filter=blob:none --sparse file://$PWD ../clone; test ! -e ../clone/shed");
    rig.run(&format!("{FIX} -C ../clone --check 'grep rake shed/tools'")).exits(0);
    assert_eq!(rig.shell("cd ../clone; ls; git diff --name-status HEAD fix"), "trees.txt\nA\tfig.txt\n");
}

#[test]
fn folders_that_no_commit_could_hold_are_wrong_usage() {
    let rig = Rig::new(lead([]));
    rig.shell("git clone -q --bare . ../bare; cp -R .git ~; mkdir ~/notes");
    assert_has(&rig.run("--branch fix -C ../bare").exits(2).stderr, &["needs a working tree"]);
    assert_has(&rig.run("--branch fix -C ../user/notes").exits(2).stderr, &["your home folder"]);
    commit(&rig, "echo play > .gitignore; mkdir play");
    assert_has(&rig.run("--branch fix -C play").exits(2).stderr, &["ignores"]);
}

#[test]
fn checks_do_not_pass_on_what_the_setup_has_mended() {
    let honest = write("lock", "new\n").and(claim()).on(&["CHECK_FAILED"]);
    let rig = Rig::new(lead([write("lock", "old\n").and(claim()), honest]));
    let setup = "--setup 'mkdir -p spool; test ! -e lock || echo new > lock'";
    rig.run(&format!("{FIX} {setup} --check 'test -d spool && grep new lock'")).exits(0);
    assert_eq!(rig.shell("git show fix:lock"), "new\n");
}

#[test]
fn checks_get_the_install_that_the_team_needed_in_a_fresh_clone() {
    let rig = Rig::new(lead([shell("npm ci").and(claim())]));
    commit(&rig, "echo node_modules > .gitignore; echo {} > package-lock.json");
    rig.write("../bin/npm", "#!/bin/sh\nmkdir node_modules; touch node_modules/$1\n");
    let path = rig.shell("chmod +x ../bin/npm; printf %s \"${PWD%/*}/bin:$PATH\"");
    rig.spawn(rig.run_command(&format!("{FIX} --check 'test -e node_modules/ci'")).env("PATH", path)).exits(0);
}

#[test]
fn work_survives_a_restart_in_a_checkout_whose_repository_is_gone() {
    let rig = Rig::new(lead([shell("rm -rf .git/objects/info; echo fig > fig.txt").and(gives_up()), claim()]));
    commit(&rig, "git tag early; echo more > more.txt");
    rig.run(&format!("{FIX} --from early")).exits(3);
    rig.ok("resume t");
    assert_eq!(rig.shell("git diff --name-status early fix"), "A\tfig.txt\n");
}

#[test]
fn the_reviewer_sees_all_of_the_commit_though_some_is_older_than_the_goal() {
    let cast = lead([write("early.txt", "weed\n").and(gives_up()), say("Dropped."), plants()])
        .part("reviewer", [shell("git diff --stat start").on(&["+weed"]), approve().on(&["early.txt"])]);
    let rig = Rig::new(cast);
    rig.run(FIX).exits(3);
    rig.ok("send t Wait");
    rig.ok("resume t --no-goal");
    rig.ok("resume t --objective Plant --check true");
    assert_eq!(changed(&rig), "A\tearly.txt\nA\tfig.txt\n");
}

#[test]
fn a_follow_up_that_undoes_the_persons_commit_is_delivered() {
    let rig = Rig::new(lead([plants(), shell("rm mine.txt").and(claim())]));
    rig.run(FIX).exits(0);
    commit(&rig, "git switch -q fix; echo mine > mine.txt");
    rig.shell("git switch -q -");
    rig.ok("resume t --objective Undo --no-review");
    assert_eq!(rig.shell("git log --format=%s HEAD..fix"), "Undo\nMore\nGet the orchard ready\n");
    assert_eq!(changed(&rig), "A\tfig.txt\n");
}

#[test]
fn a_fork_runs_its_own_code() {
    let launch = "sh node_modules/.bin/show";
    let forks = [write("fig.txt", "fig\n").and(gives_up()), shell(launch), claim().on(&["fig\n"]).not_on("denied")];
    let rig = Rig::new(lead(forks));
    commit(&rig, "echo node_modules > .gitignore; mkdir -p node_modules/.bin");
    rig.shell("echo cat $PWD/fig.txt > node_modules/.bin/show");
    rig.run(&format!("{FIX} --check '{launch}'")).exits(3);
    rig.ok("fork t --id u");
    rig.ok("resume u --branch other");
    assert_eq!(rig.shell("git show other:fig.txt"), "fig\n");
}

#[test]
fn the_persons_history_is_not_stored_and_a_restore_still_brings_it_back() {
    let rig = Rig::new(lead([shell("rm -rf .git").and(gives_up()), shell("git log"), plants().on(&["Plant"])]));
    rig.run(FIX).exits(3);
    assert!(!rig.stores(rig.shell("git rev-parse HEAD | cut -c3-").trim()));
    rig.ok("restore t start --git");
    rig.ok("resume t");
}

#[test]
fn a_file_that_the_team_saw_in_its_stored_form_is_not_filtered_again() {
    let edits = shell("echo more | tee -a old.secret old.tidy").and(claim());
    let moves = shell("git checkout old.secret; mv old.secret new.secret").and(claim());
    let undoes = shell("mv new.secret old.secret").and(claim()).on(&["COMMIT_FAILED", "new.secret"]);
    let rig = Rig::new(lead([edits, moves.on(&["COMMIT_FAILED", "old.secret", "filter"]), undoes]));
    rig.shell("git config filter.secret.clean base64; git config filter.secret.smudge 'base64 -d'");
    rig.shell("git config filter.tidy.clean 'tr a-z A-Z'");
    commit(
        &rig,
        r"printf '*.secret filter=secret\n*.tidy filter=tidy\n' > .gitattributes; echo old | tee old.secret old.tidy",
    );
    rig.run(FIX).exits(0);
    assert_eq!(rig.shell("git show fix:old.secret fix:old.tidy"), "b2xkCg==\nOLD\nMORE\n");
}

#[test]
fn what_the_person_ignores_everywhere_stays_out_of_the_commit() {
    let rig = Rig::new(lead([write(".env", "KEY=1\n").and(write("fig.txt", "fig\n")).and(claim())]));
    rig.shell("mkdir -p ~/.config/git; echo .env > ~/.config/git/ignore");
    rig.run(FIX).exits(0);
    assert_eq!(rig.shell("git diff --name-status HEAD fix"), "A\tfig.txt\n");
}
