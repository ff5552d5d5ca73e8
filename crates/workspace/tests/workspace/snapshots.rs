use std::fs;

use baton_sandbox::{Policy, Settings};
use baton_transcript::Secrets;
use baton_workspace::{ChangeKind, Snapshots, require_covered_file};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn a_snapshot_holds_tracked_and_unignored_files() {
    let cases = [
        ("", ""),
        ("echo '*.o' > .gitignore; touch a a.o 'b \"灯'; mkfifo pipe; ln -s /nowhere l", ".gitignore a b \"灯 l"),
        ("git init -q; touch a b.o c.o; echo '*.o' > .gitignore; git add -f b.o", ".gitignore a b.o"),
        ("git init -q in; cd in; touch a.o; commit one; echo '*.o' > .gitignore; touch b.o", "in/.gitignore in/a.o"),
        ("touch a.o; cd ..; git init -q; commit one; echo '*.o' > .gitignore; touch work/b work/b.o", "a.o b"),
        ("touch a; cd ..; git init -q; echo '*' > .gitignore", "a"),
        ("git init -q ../main; cd ../main; touch a; commit one; git worktree add -q ../work; touch ../work/b", "a b"),
        ("git init -q; touch a; echo broken > .git/config; echo broken > .git/index", "a"),
    ];
    for (script, names) in cases {
        let rig = Rig::new(script);
        assert_eq!(rig.names(&rig.take()), names, "{script}");
    }
}

#[test]
fn the_hash_follows_content_alone() {
    let rig = Rig::new("mkdir d; echo 1 > d/a; echo 2 > b");
    let first = rig.take();
    rig.sh("echo 3 > b");
    assert_ne!(rig.take(), first);
    rig.sh("rm -r d b; echo 1 > d; mkdir b; touch b/c");
    assert_eq!(rig.names(&rig.take()), "b/c d");
    rig.sh("rm -r d b");
    assert_eq!(rig.names(&rig.take()), "");
    rig.sh("mkdir d; echo 1 > d/a; echo 2 > b");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(rig.take(), first));
        }
    });
}

#[test]
fn a_crowded_folder_gives_the_tree_that_git_would() {
    let rig = Rig::new("git init -q; mkdir -p d/sub d/gone; touch top d/sub/a d/gone/a d/file");
    let changes = [
        "true",
        "cd d; seq 3100 | xargs touch; echo 1 > 7; echo 2 > 3000; chmod +x 8; ln -s 7 link; echo 3 > 'a\tb \"灯'
         rm -r gone file; touch gone; mkdir file; touch file/a",
        "cd d; seq 2 3100 | xargs rm",
    ];
    for script in changes {
        rig.sh(script);
        let tree = rig.take();
        assert_eq!(tree, rig.sh("git add -A; git write-tree").trim(), "{script}");
        let store = "cd ../home/tasks/t/snapshots; ls objects | xargs";
        assert_eq!(rig.sh(&format!("{store}; git --git-dir=. rev-list --objects --quiet {tree}")), "info pack\n");
    }
}

#[test]
fn a_hidden_file_is_in_no_snapshot() {
    let rig = Rig::new("mkdir d; touch d/open d/secret");
    let policy = rig.policy(&rig.work).with_hidden(rig.work.join("d/secret"));
    assert_eq!(rig.names(&rig.snapshots.take(&policy).unwrap()), "d/open");
}

#[test]
fn the_repository_is_neither_obeyed_nor_touched() {
    let rig = Rig::new(
        "git init -q; echo a > a; commit one; echo b >> a; echo '* filter=f' > .gitattributes
         for key in core.fsmonitor filter.f.clean filter.f.smudge; do git config $key \"touch $PWD/ran\"; done",
    );
    let state = || rig.sh("find .git -type f | sort | xargs cksum; ls");
    let before = state();
    rig.take();
    rig.callee("c", "true");
    rig.close("c", crate::checkout_rig::MERGE);
    assert_eq!(state(), before);
}

#[test]
fn a_change_cannot_be_hidden_from_the_diff() {
    let rig = Rig::new("mkdir tests; echo 'exit 1' > tests/t.sh; echo old > gone");
    let (policy, from) = (&rig.context.policy, rig.take());
    rig.sh("rm gone; echo '* -diff' > .gitattributes; echo '*.sh' > .gitignore; echo 'exit 0' > tests/t.sh
            echo sk-0123456789abcdef > key");
    let to = rig.take();
    let changes = rig.snapshots.changes(policy, &from, &to).unwrap();
    let summary: Vec<_> = changes.iter().map(|c| (c.path.as_str(), c.kind, c.added, c.removed)).skip(2).collect();
    use ChangeKind::*;
    assert_eq!(summary, [("gone", Deleted, 0, 1), ("key", Added, 1, 0), ("tests/t.sh", Modified, 1, 1)]);
    let file = rig.root.join("home/diff");
    rig.snapshots.write_diff(policy, &from, &to, &file, &Secrets::new(["sk-0123456789abcdef".into()])).unwrap();
    let diff = fs::read_to_string(file).unwrap();
    assert!(diff.contains("-exit 1\n+exit 0\n") && diff.contains("+[key withheld]\n"), "{diff}");
    for (glob, found) in [("*.sh", "tests/t.sh"), ("tests", "tests/t.sh"), ("./tests/", "tests/t.sh"), ("g*", "gone")] {
        let changes = rig.snapshots.check_protected(policy, &from, &to, &[glob.into()]).unwrap();
        assert_eq!(changes.iter().map(|change| &change.path).collect::<Vec<_>>(), [found]);
    }
    rig.sh("echo '*' > tests/.gitignore");
    assert!(rig.names(&rig.take()).ends_with("tests/.gitignore tests/t.sh"));
    assert!(["[a", "", "../*"].iter().all(|glob| require_covered_file(glob, ".".as_ref()).is_err()));
}

#[test]
fn small_changes_lead_the_diff_and_a_binary_source_is_named() {
    let rig = Rig::new("echo 1 > z.py; echo 1 > y.py");
    let from = rig.take();
    rig.sh("seq 5000 > a.xml; seq 5000 > b.xml; printf '#\\0' > y.py; echo 2 > z.py");
    let file = rig.root.join("home/diff");
    rig.snapshots.write_diff(&rig.context.policy, &from, &rig.take(), &file, &Secrets::default()).unwrap();
    let diff = fs::read_to_string(file).unwrap();
    let order: Vec<_> = diff.lines().filter_map(|line| line.strip_prefix("diff --git a/")?.split(' ').next()).collect();
    assert_eq!(order, ["y.py", "z.py", "a.xml", "b.xml"]);
    assert!(diff.contains("Binary files a/y.py and b/y.py differ") && diff.ends_with("+4999\n+5000\n"));
}

#[test]
fn a_home_inside_the_workspace_is_left_out() {
    for enabled in [true, false] {
        let rig = Rig::new("touch a ../home/config.toml");
        let policy = Policy::new(&Settings { enabled, ..Settings::default() }, &rig.root.join("home"), &rig.root);
        assert_eq!(rig.names(&rig.snapshots.take(&policy).unwrap()), "work/a");
    }
}

#[test]
fn a_copied_task_works_with_another_workspace() {
    let rig = Rig::new("echo 1 > a; echo 2 > b");
    let from = rig.take();
    rig.sh("cd ..; mv home home2; mv work work2; echo 3 > work2/b");
    let policy = Policy::new(&Settings::default(), &rig.root.join("home2"), &rig.root.join("work2"));
    let snapshots = Snapshots::new(rig.root.join("home2/tasks/t"), rig.root.join("home2"));
    let changes = snapshots.changes(&policy, &from, &snapshots.take(&policy).unwrap()).unwrap();
    assert_eq!(changes.iter().map(|change| &change.path).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn pipes_and_devices_hold_nothing_up() {
    let cases = [
        "mkfifo .gitignore .ignore d/.gitignore d/.ignore ../.gitignore ../.ignore",
        "git init -q ..; mkfifo ../.gitignore d/.git",
        "mkfifo ../pipe; mkdir -p .git/info; ln -s ../../../pipe .git/info/exclude",
        "git init -q; ln -sf /dev/zero .git/info/exclude",
        "git init -q; commit one; rm .git/index .git/info/exclude; mkfifo .git/index .git/info/exclude",
        "git init -q d; rm d/.git/HEAD; mkfifo d/.git/HEAD",
        "git init -q; rm .git/config; mkfifo .git/config",
        "mkdir ../g; mkfifo ../g/commondir; echo gitdir: $PWD/../g > .git",
    ];
    for script in cases {
        let mut rig = Rig::new(&format!("mkdir d; echo hit > d/a; {script}"));
        for path in [".", "d"] {
            assert_eq!(rig.ok("search", json!({"pattern": "hit", "path": path})), "d/a:1:hit\n", "{script}");
        }
        require_covered_file("d/a", &rig.work).unwrap();
        assert!(require_covered_file("d/b", &rig.work).is_err());
        assert_eq!(rig.names(&rig.take()), "d/a", "{script}");
        rig.callee("c", "echo more >> d/a; mkfifo .gitignore; cd $BATON_CHECKOUT; rm .git/index; mkfifo .git/index");
        rig.close("c", crate::checkout_rig::MERGE);
        assert_eq!(rig.sh("cat d/a"), "hit\nmore\n");
    }
}
