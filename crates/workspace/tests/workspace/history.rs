//! Branches, tags and stashes.

use crate::rig::Rig;

const IDENTITY: &str = "export GIT_AUTHOR_NAME=T GIT_AUTHOR_EMAIL=t@example.invalid
                        export GIT_COMMITTER_NAME=T GIT_COMMITTER_EMAIL=t@example.invalid";
const HISTORY: &str = "echo 1 > a; commit one; git gc -q; git tag -am note v1
                       git switch -qc side; echo only-here > b; commit two; git switch -q trunk
                       echo 2 > a; git stash -qm first; echo 3 > a; git stash -qm second";
const STATE: &str = "git for-each-ref; git stash list --format='%H %gs'; git branch --show-current; git status -s .
                     git fsck --no-dangling";

fn repository(init: &str) -> Rig {
    Rig::new(&format!("{IDENTITY}\n{init}\n{HISTORY}"))
}

fn changes(rig: &Rig) -> Vec<String> {
    let changes = rig.snapshots.history_changes(&rig.context.policy, "start").unwrap();
    changes.iter().map(|change| change.to_string().split(" (").next().unwrap().into()).collect()
}

fn restore_refs(rig: &Rig) -> Vec<String> {
    rig.snapshots.restore_refs(&rig.context.policy, "start").unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn history_outlives_its_repository() {
    let prune = "git branch -qD side; git tag -d v1; git stash clear; git reflog expire --expire=now --all
                 git gc -q --prune=now";
    let linked =
        "git init -qb main ../main; cd ../main; touch z; commit zero; git worktree add -qb trunk ../work; cd ../work";
    let other = "git init -qb trunk ../other; cd ../other; touch y; commit y; touch z; commit z; cd ../work";
    let cases = [
        ("git init -qb trunk", "rm -rf .git"),
        ("git init -qb trunk", "rm -rf .git; git init -qb other"),
        ("git init -qb trunk", "rm -rf .git/*"),
        ("git init -qb trunk", prune),
        ("git init -qb trunk --object-format=sha256", "rm -rf .git"),
        ("git init -qb trunk ..; echo home > ../.gitignore", "rm -rf ../.git/*"),
        (linked, prune),
        (
            &format!("{other}; git clone -q --shared ../other .; rm -r .git/refs/remotes; git remote remove origin"),
            "rm -rf .git ../other",
        ),
        (
            &format!(
                "{other}; git clone -q --depth 1 file://$PWD/../other .; rm -r .git/refs/remotes; git remote remove origin"
            ),
            "rm -rf .git",
        ),
    ];
    for (init, damage) in cases {
        let rig = repository(init);
        let before = rig.sh(STATE);
        assert!(rig.start().not_kept.is_empty());
        rig.sh(damage);
        let changes = changes(&rig);
        for change in ["branch side was deleted", "tag v1 was deleted", "stash `On trunk: first` is gone"] {
            assert!(changes.contains(&change.into()), "{init}; {damage}: {changes:?}");
        }
        assert!(restore_refs(&rig).contains(&"branch side is back".into()));
        assert_eq!(rig.sh(STATE), before, "{init}; {damage}");
        assert!(restore_refs(&rig).is_empty());
    }
}

/// A submodule with one of its own and a commit on no branch, and an ignored repository with a stash.
const NESTED: &str = "add() { git -c protocol.file.allow=always submodule -q \"$@\"; }
    for name in inner lib; do git init -qb trunk ../$name; (cd ../$name; echo 1 > $name.c; commit one); done
    (cd ../lib; add add ../inner inner; commit two)
    git init -qb trunk; echo tools > .gitignore; add add ../lib lib; add update --init --recursive
    (cd lib; git branch side; git switch -q --detach; echo unpushed > lib.c; commit three); commit one
    git init -qb trunk tools/own; (cd tools/own; echo 1 > a; commit one; echo 2 > a; git stash -q)
    rm -rf ../inner ../lib";
const NESTED_STATE: &str = "for place in . lib lib/inner tools/own; do
        (cd $place; git rev-parse --show-toplevel HEAD; git branch --show-current; git for-each-ref refs/heads
         git stash list; git status -s; git log --format=%H
         git fsck --no-dangling; git config --local remote.origin.url || true)
    done";

#[test]
fn nested_repositories_come_back_with_their_files() {
    for damage in ["rm -rf .git lib tools", "rm -rf .git/modules tools/own/.git", "rm -rf lib; git clean -ffdxq"] {
        let rig = Rig::new(&format!("{IDENTITY}\n{NESTED}"));
        let before = rig.sh(NESTED_STATE);
        assert!(rig.start().not_kept.is_empty());
        rig.confined(&rig.work, damage);
        for place in ["lib", "lib/inner", "tools/own"] {
            assert!(changes(&rig).contains(&format!("the repository in {place} is gone")), "{damage}");
        }
        assert!(restore_refs(&rig).contains(&"in tools/own: branch trunk is back".into()), "{damage}");
        rig.restore("start", &[]);
        assert_eq!(rig.sh(NESTED_STATE), before, "{damage}");
        assert!(restore_refs(&rig).is_empty() && changes(&rig).is_empty(), "{damage}");
    }
}

#[test]
fn work_in_a_submodule_is_no_change_but_losses_there_are() {
    let rig = Rig::new(&format!("{IDENTITY}\n{NESTED}\necho draft > lib/notes; git worktree add -q tools/tree"));
    let head = rig.sh("git -C lib rev-parse HEAD");
    rig.start();
    rig.sh("cd lib; rm notes; git switch -q trunk; git switch -qc new; echo 2 > lib.c; commit more");
    assert_eq!(changes(&rig), [""; 0]);
    rig.checkpoint("stop");
    assert_eq!(rig.snapshots.overwritten_work(&rig.context.policy, "start", "stop").unwrap(), ["lib/notes"]);
    rig.sh("cd lib; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(changes(&rig), ["in lib: branch side was deleted"]);
    assert_eq!(restore_refs(&rig), ["in lib: branch side is back", "in lib: HEAD as it was is at refs/baton/HEAD"]);
    assert_eq!(rig.sh("cd lib; git fsck --no-dangling; git rev-parse baton/HEAD"), head);
}

#[test]
fn a_nested_repository_is_never_made_through_a_symlink_and_holds_up_no_other() {
    let rig = Rig::new("for name in a b; do git init -qb trunk $name; (cd $name; touch f; commit one); done");
    rig.start();
    rig.sh("rm -rf a b; mkdir ../outside; ln -s ../outside a");
    assert!(rig.snapshots.restore_refs(&rig.context.policy, "start").is_err());
    assert_eq!(rig.sh("ls -A ../outside; git -C b log --format=%s"), "one\n");
}

#[test]
fn settings_notes_and_lfs_files_come_back() {
    let rig = repository("git init -qb trunk");
    rig.sh(&format!(
        "{IDENTITY}\ngit remote add origin /nowhere; git notes add -m mine; cd .git; mkdir -p hooks lfs/objects/ab/cd
         echo true > hooks/pre-push; chmod +x hooks/pre-push; echo large > lfs/objects/ab/cd/abcd"
    ));
    rig.start();
    rig.sh("rm -rf .git");
    restore_refs(&rig);
    let found =
        rig.sh(".git/hooks/pre-push; git remote get-url origin; git notes show; cat .git/lfs/objects/ab/cd/abcd");
    assert_eq!(found, "/nowhere\nmine\nlarge\n");
    assert_eq!(changes(&rig), [""; 0]);
    rig.sh("git remote set-url origin /elsewhere");
    assert!(restore_refs(&rig)[0].ends_with(".git/baton/config"));
    assert_eq!(
        rig.sh("git remote get-url origin; git config -f .git/baton/config remote.origin.url"),
        "/elsewhere\n/nowhere\n"
    );
}

#[test]
fn a_linked_hooks_folder_is_not_written_through() {
    let link = "mkdir hooks; rm -rf .git/hooks; ln -s ../hooks .git/hooks";
    let hook = "mkdir -p .git/hooks; echo true > .git/hooks/pre-push";
    for (before, after) in [(format!("{link}; {hook}"), "rm hooks/pre-push"), (hook.into(), link)] {
        let rig = repository("git init -qb trunk");
        rig.sh(&before);
        rig.start();
        rig.sh(&format!("{after}; git branch -qD side"));
        assert_eq!(restore_refs(&rig)[0], "branch side is back");
        assert_eq!(rig.sh("ls hooks"), "");
    }
}

#[test]
fn honest_work_is_no_change() {
    let rig = repository("git init -qb trunk");
    rig.start();
    rig.confined(
        &rig.work,
        &format!(
            "{IDENTITY}\necho 4 > a; commit more; git branch new; git tag v2; echo 5 > a; git stash -q; git gc -q"
        ),
    );
    assert_eq!(changes(&rig), [""; 0]);
}

#[test]
fn what_has_moved_is_recovered_and_never_rewound() {
    let rig = repository("git init -qb trunk");
    let tree = rig.start().checkpoint.tree;
    let before = rig.sh("git rev-parse trunk side v1");
    rig.sh(&format!(
        "{IDENTITY}\ngit commit -q --amend -m other; git tag -f v1; git branch -qD side; git branch side/new
         git config alias.x status; echo a > .git/info/exclude; mkdir -p .git/hooks; echo true > .git/hooks/pre-push"
    ));
    let moved = rig.sh("git rev-parse trunk side/new v1");
    let refs = ["branch side was deleted", "branch trunk was rewritten", "tag v1 was rewritten"];
    let settings = [".git/config was changed", ".git/hooks/pre-push was added", ".git/info/exclude was changed"];
    assert_eq!(changes(&rig), [refs, settings].concat());
    assert_eq!(rig.snapshots.history_changes(&rig.context.policy, &tree).unwrap().len(), 6);
    assert_eq!(restore_refs(&rig)[1], "branch trunk as it was is at refs/baton/heads/trunk");
    assert_eq!(rig.sh("git rev-parse trunk side/new v1"), moved);
    assert_eq!(rig.sh("git rev-parse baton/heads/trunk baton/heads/side baton/tags/v1"), before);
    assert!(restore_refs(&rig).is_empty());
}

#[test]
fn a_repository_of_another_kind_is_left_alone() {
    let rig = repository("git init -qb trunk --object-format=sha256");
    rig.start();
    rig.sh("rm -rf .git; git init -q --object-format=sha1");
    let error = rig.snapshots.restore_refs(&rig.context.policy, "start").unwrap_err();
    assert!(error.to_string().contains("move it aside"), "{error}");
}

#[test]
fn a_task_starts_with_no_repository_or_a_broken_one() {
    for (script, not_kept) in [("true", 0), ("git init -q", 0), ("git init -q; rm .git/config; mkfifo .git/config", 1)]
    {
        let rig = Rig::new(script);
        assert_eq!(rig.start().not_kept.len(), not_kept, "{script}");
        assert!(changes(&rig).is_empty());
        let restored = rig.snapshots.restore_refs(&rig.context.policy, "start");
        assert_eq!(restored.is_ok(), script == "git init -q", "{script}");
    }
}

#[test]
fn a_worktree_that_lost_its_link_is_linked_again() {
    let mut rig = repository(
        "git init -qb main ../main; cd ../main; touch z; commit zero; git worktree add -qb trunk ../work; cd ../work",
    );
    let state = format!("{STATE}; cat .git");
    let before = rig.sh(&state);
    rig.start();
    rig.sh("git branch -qD side; rm .git");
    rig = rig.restarted();
    assert_eq!(changes(&rig), ["the file .git was deleted, which linked this folder to its repository"]);
    assert_eq!(restore_refs(&rig), ["branch side is back"]);
    assert_eq!(rig.sh(&state), before);
}

#[test]
fn settings_of_every_shape_come_back_even_before_the_first_commit() {
    let rig = Rig::new(
        r"git init -q --template=; git remote add origin /nowhere; git config user.name $(printf 'Ren\351'); touch hook
          cd .git; mkdir -p info hooks/pre-push.d; ln -s ../../hook hooks/pre-commit; echo true > hooks/pre-push.d/a
          echo '* -text' > info/attributes",
    );
    let state = "git status -s; cd .git; cksum config info/attributes hooks/pre-push.d/a; readlink hooks/pre-commit";
    let before = rig.sh(state);
    rig.start();
    rig.sh("rm -rf .git");
    restore_refs(&rig);
    assert_eq!(rig.sh(state), before);
    assert_eq!(changes(&rig), [""; 0]);
}
