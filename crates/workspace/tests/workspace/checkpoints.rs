//! Taking, naming and comparing checkpoints.

use std::fs::{self, File};
use std::path::Path;

use baton_transcript::Secrets;
use baton_workspace::{Cancel, ChangeKind, Error, Keep, NewCheckpoint, NotKeptReason};

use crate::rig::Rig;

#[test]
fn labels_are_numbered_and_repeats_add_nothing() {
    let rig = Rig::new("echo 1 > a");
    assert!(rig.checkpoint_names().is_empty());
    let start = rig.start();
    assert_eq!(rig.start(), start);
    assert_eq!(rig.checkpoint("auto"), start.checkpoint);
    assert_eq!(rig.checkpoint("claim"), rig.checkpoint("claim"));
    rig.sh("echo 2 > a");
    rig.checkpoint("auto");
    let claim = rig.checkpoint("claim");
    rig.start();
    assert_eq!(rig.checkpoint_names(), ["start", "claim", "auto", "claim.2", "start.2"]);
    assert_eq!(rig.snapshots.find("claim.2").unwrap(), claim);
    assert_eq!(rig.snapshots.find(&claim.tree).unwrap().name, "start.2");
    assert!(humantime::parse_rfc3339(&claim.at).is_ok());
    assert!(rig.snapshots.find("claim.3").unwrap_err().to_string().contains("no checkpoint `claim.3`"));
    for label in ["", "a.2", "../a"] {
        let new = NewCheckpoint { label, reason: "", keep: Keep::Always };
        assert!(matches!(rig.snapshots.checkpoint(&rig.context.policy, &new), Err(Error::Invalid(_))));
    }
    assert!(rig.snapshots.keep_tree(&rig.context.policy, &"1".repeat(40), "receipt", "").is_err());
}

#[test]
fn a_torn_entry_spoils_no_other() {
    let rig = Rig::new("touch a");
    rig.start();
    rig.sh(r#"printf '\n{"checkpoint":{"na' >> ../home/tasks/t/snapshots/checkpoints.jsonl"#);
    rig.checkpoint("stop");
    assert_eq!(rig.checkpoint_names(), ["start", "stop"]);
}

#[test]
fn a_patch_applies_with_renames_and_binary_files() {
    for repository in ["git init -q", "git init -q ..", "true"] {
        let rig = Rig::new(&format!("{repository}; seq 99 > old; printf 'a\\0b' > binary; echo x > gone; touch run"));
        let from = rig.start().checkpoint.tree;
        rig.sh(
            "mv old 'new 灯'; printf 'a\\0c' > binary; rm gone; chmod +x run; ln -s run link; printf 'caf\\351' > l1",
        );
        let to = rig.checkpoint("stop").tree;
        let wanted = rig.state();
        let mut patch = Vec::new();
        assert!(rig.snapshots.write_patch(&rig.context.policy, &from, &to, &mut patch).unwrap().is_empty());
        assert!(String::from_utf8_lossy(&patch).contains("rename from"));
        fs::write(rig.root.join("home/patch"), patch).unwrap();
        rig.restore("start", &[]);
        rig.sh("git apply $PWD/../home/patch");
        assert_eq!(rig.state(), wanted, "{repository}");
        let mut stat = Vec::new();
        rig.snapshots.write_stat(&rig.context.policy, &from, &to, &mut stat).unwrap();
        assert!(String::from_utf8(stat).unwrap().contains("6 files changed"));
    }
}

#[test]
fn changed_paths_are_listed_with_their_kind() {
    let rig = Rig::new("mkdir d; echo 1 > a; echo 1 > d/log");
    let policy = &rig.context.policy;
    let first = rig.take();
    rig.sh("echo 2 > d/log; touch new");
    let second = rig.take();
    let changed = rig.snapshots.changed_paths(policy, &first, &second).unwrap();
    assert_eq!(changed, [("d/log".into(), ChangeKind::Modified), ("new".into(), ChangeKind::Added)]);
}

#[test]
fn our_own_output_changes_no_snapshot() {
    let rig = Rig::new("echo 1 > a; echo 1 > old.log");
    let policy = &rig.context.policy;
    let start = rig.start().checkpoint.tree;
    for path in [&rig.work.join("old.log"), Path::new("new.log"), Path::new("/dev/null")] {
        rig.snapshots.leave_out(policy, path).unwrap();
    }
    rig.sh("echo 2 >> old.log; echo 2 > new.log");
    assert_eq!(Rig::at(rig.root.clone()).take(), start);
    rig.sh("rm ../home/tasks/t/snapshots/workspace/latest; echo 2 > a");
    let now = rig.take();
    assert_eq!(rig.snapshots.changes(policy, &start, &now).unwrap().len(), 1);
    let mut patch = Vec::new();
    rig.snapshots.write_patch(policy, &start, &now, &mut patch).unwrap();
    assert!(!String::from_utf8(patch).unwrap().contains(".log"));
    assert_eq!(rig.restore("start", &[]).written, ["a"]);
    assert_eq!(rig.sh("cat old.log new.log"), "1\n2\n2\n");
}

#[test]
fn a_file_that_becomes_tracked_is_noticed() {
    let rig = Rig::new("git init -q; echo '*.o' > .gitignore; touch a.o b.o; git add -f a.o; sleep 0.05");
    assert_eq!(rig.names(&rig.take()), ".gitignore a.o");
    rig.sh("git add -f b.o");
    assert_eq!(rig.names(&rig.take()), ".gitignore a.o b.o");
}

#[test]
fn cancelling_ends_a_snapshot_and_leaves_the_store_sound() {
    let rig = Rig::new("echo 1 > a");
    let start = rig.start().checkpoint;
    for number in 0..200 {
        File::create(rig.work.join(format!("big{number}"))).unwrap().set_len(100 << 20).unwrap();
    }
    let cancel = Cancel::default();
    let snapshots = rig.snapshots.with_cancel(cancel.clone());
    let new = NewCheckpoint { label: "auto", reason: "", keep: Keep::WhileRecent };
    std::thread::scope(|scope| {
        let takers = [(); 2].map(|()| scope.spawn(|| snapshots.checkpoint(&rig.context.policy, &new)));
        rig.sh("until ls ../home/tasks/t/snapshots/objects/pack | grep -q tmp_; do sleep 0.01; done");
        cancel.cancel();
        for taker in takers {
            assert!(matches!(taker.join().unwrap(), Err(Error::Cancelled)));
        }
    });
    rig.sh("rm big*");
    assert_eq!(rig.checkpoint("auto"), start);
    rig.sh("echo 2 > a");
    assert_eq!(rig.names(&rig.checkpoint("stop").tree), "a");
    assert_eq!(rig.sh("ls ../home/tasks/t/snapshots/objects/pack | grep -c tmp_ || true"), "0\n");
}

#[test]
fn ignored_files_show_in_no_diff() {
    let rig = Rig::new("echo .env > .gitignore; echo PASSWORD=old > .env");
    let from = rig.start().checkpoint.tree;
    rig.sh("echo PASSWORD=new > .env; echo 1 > a");
    let file = rig.root.join("home/diff");
    rig.snapshots.write_diff(&rig.context.policy, &from, &rig.take(), &file, &Secrets::default()).unwrap();
    let diff = fs::read_to_string(file).unwrap();
    assert!(diff.contains("+1") && !diff.contains("PASSWORD"), "{diff}");
}

#[test]
fn a_crowded_ignored_folder_is_named_and_costs_the_others_nothing() {
    let rig = Rig::new(
        "printf 'crowd\\nz\\n' > .gitignore; mkdir crowd z; echo mine > z/a; cd crowd; seq 10001 | xargs touch",
    );
    let not_kept = rig.start().not_kept;
    assert_eq!((not_kept[0].path.as_str(), not_kept[0].reason), ("crowd", NotKeptReason::TooManyFiles));
    assert_eq!(not_kept.len(), 1);
    rig.sh("rm -r z");
    assert_eq!(rig.restore("start", &[]).written, ["z/a"]);
}

#[test]
fn overwritten_work_is_what_no_commit_held() {
    for init in ["git init -q", "git init -q --object-format=sha256", "git init -q .."] {
        let rig = Rig::new(&format!(
            "{init}; echo '*.env' > .gitignore; echo 'crlf text eol=crlf' > .gitattributes; printf 'a\\r\\n' > crlf
             for name in clean dirty spared; do echo 1 > $name; done; commit one
             for name in dirty spared untracked a.env b.env c.env; do echo 2 > $name; done"
        ));
        rig.start();
        rig.sh("echo 3 > clean; echo 3 > crlf; git checkout -q dirty; rm untracked a.env; touch new b.env; chmod +x spared");
        rig.checkpoint("stop");
        rig.sh("echo afterwards > c.env; echo afterwards > spared");
        let paths = rig.snapshots.overwritten_work(&rig.context.policy, "start", "stop").unwrap();
        assert_eq!(paths, ["a.env", "dirty", "untracked"], "{init}");
    }
}
