//! The store stays small, and loses nothing that is needed.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use baton_transcript::Secrets;
use baton_workspace::{NotKeptReason, SkipReason, Snapshots};

use crate::crashes::survive;
use crate::rig::Rig;

const MB: u64 = 1 << 20;

fn pack_sizes(rig: &Rig) -> Vec<u64> {
    let entries = fs::read_dir(rig.root.join("home/tasks/t/snapshots/objects/pack")).unwrap().map(Result::unwrap);
    let packs = entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(".pack"));
    packs.map(|entry| entry.metadata().unwrap().len()).collect()
}

fn stored_bytes(rig: &Rig) -> u64 {
    pack_sizes(rig).iter().sum()
}

/// The content of a file in a snapshot, if the store has it.
fn show(rig: &Rig, tree: &str, path: &str) -> String {
    rig.sh(&format!("git --git-dir=../home/tasks/t/snapshots cat-file blob {tree}:{path} 2>/dev/null || true"))
}

fn noise(bytes: u64) -> Vec<u8> {
    let mut noise = vec![0; bytes as usize];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise
}

#[test]
fn few_versions_of_a_large_product_stay() {
    let rig = Rig::new("echo 0 > source");
    let policy = &rig.context.policy;
    rig.start();
    let mut product = noise(10 * MB);
    let mut trees = Vec::new();
    for round in 1..=12 {
        product[0] = round;
        fs::write(rig.work.join("product"), &product).unwrap();
        fs::write(rig.work.join("source"), round.to_string()).unwrap();
        let tree = rig.take();
        assert!(!trees.contains(&tree));
        assert_eq!(rig.checkpoint(&format!("round-{round}")).tree, tree);
        if round == 1 {
            rig.snapshots.keep_tree(policy, &tree, "receipt", "it passed").unwrap();
        }
        trees.push(tree);
        assert!(stored_bytes(&rig) < 65 * MB, "{round}: {}", stored_bytes(&rig));
    }
    let mut patch = Vec::new();
    assert_eq!(rig.snapshots.write_patch(policy, &trees[2], &trees[3], &mut patch).unwrap(), ["product"]);
    assert!(String::from_utf8(patch).unwrap().contains("+4"));
    let changes = rig.snapshots.changes(policy, &trees[2], &trees[3]).unwrap();
    assert_eq!(changes.iter().map(|change| change.added).collect::<Vec<_>>(), [0, 1]);
    let restored = rig.restore("round-3", &[]);
    assert_eq!(restored.written, ["source"]);
    assert_eq!(restored.skipped[0].reason, SkipReason::NotKept);

    let expected = rig.snapshots.gc_dry_run(policy).unwrap();
    let before = stored_bytes(&rig);
    let freed = rig.snapshots.gc(policy).unwrap();
    assert!(freed > 9 * MB && freed.abs_diff(expected) < MB && freed.abs_diff(before - stored_bytes(&rig)) < MB);
    assert_eq!(rig.checkpoint_names(), ["start", "receipt", "round-12", "restore"]);
    rig.restore("receipt", &[]);
    product[0] = 1;
    assert!(fs::read(rig.work.join("product")).unwrap() == product);
}

#[test]
fn a_file_too_large_to_keep_is_named_and_still_counts() {
    let rig = Rig::new("true");
    let policy = &rig.context.policy;
    let huge = File::create(rig.work.join("huge")).unwrap();
    huge.set_len(129 * MB).unwrap();
    let start = rig.start();
    assert_eq!(start.checkpoint.too_large, ["huge"]);
    assert!(start.not_kept.is_empty() && stored_bytes(&rig) < 2_000);
    assert_eq!(rig.callee("c", "wc -c < huge").trim(), (129 * MB).to_string());
    fs::remove_file(rig.work.join("huge")).unwrap();
    assert_eq!(rig.restore("start", &[]).written, ["huge"]);
    File::options().write(true).open(rig.work.join("huge")).unwrap().write_at(b"x", 100 * MB).unwrap();
    let file = rig.root.join("home/diff");
    rig.snapshots.write_diff(policy, &start.checkpoint.tree, &rig.take(), &file, &Secrets::default()).unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), "huge changed, and is too large to show\n");
}

#[test]
fn a_file_too_large_to_copy_is_linked_and_named() {
    let rig = Rig::new("echo data > .gitignore; mkdir data; truncate -s 3G data/huge; seq 300000 > data/large");
    let not_kept = rig.start().not_kept;
    assert_eq!(
        not_kept.iter().map(|it| (&*it.path, it.reason)).collect::<Vec<_>>(),
        [("data/huge", NotKeptReason::OnlyLinked)]
    );
    rig.sh("echo x > data/huge; echo x > data/large");
    let restored = rig.restore("start", &[]);
    assert_eq!(restored.written, ["data/large"]);
    assert_eq!(restored.skipped[0].reason, SkipReason::NotKept);
}

#[test]
fn the_tasks_of_a_folder_share_the_copy_of_an_unchanged_large_file() {
    let rig = Rig::new("echo '*.db' > .gitignore; seq 300000 | tee same.db > changing.db");
    rig.start();
    rig.sh("echo more >> changing.db");
    let before = rig.state();
    let next = Snapshots::new(rig.root.join("home/tasks/u"), rig.root.join("home"));
    next.start(&rig.context.policy, "the task began").unwrap();
    assert_eq!(rig.sh("find ../home/tasks/u -name 'large-*' -links 2 | wc -l").trim(), "1");
    rig.sh("rm -r ../home/tasks/t; echo x | tee same.db changing.db");
    next.restore(&rig.context.policy, "start", &[]).unwrap();
    assert_eq!(rig.state(), before);
}

#[test]
fn kept_files_go_with_their_checkpoints() {
    let rig = Rig::new("echo '*.log' > .gitignore; echo first > a.log");
    let policy = &rig.context.policy;
    rig.start();
    for content in ["second", "the third"] {
        fs::write(rig.work.join("a.log"), content).unwrap();
        rig.snapshots.checkpoint_before_command(policy, "a test").unwrap();
    }
    rig.snapshots.gc(policy).unwrap();
    assert_eq!(rig.sh("grep -rhoE 'first|second|third' ../home/tasks/t/snapshots/kept | sort"), "first\nthird\n");
    assert_eq!(rig.snapshots.overwritten_work(policy, "start", "before-command.2").unwrap(), ["a.log"]);
}

#[test]
fn old_checkpoints_are_thinned_and_held_trees_stay() {
    let rig = Rig::new("echo legacy > a");
    let policy = &rig.context.policy;
    let legacy = rig.take();
    rig.sh("rm ../home/tasks/t/snapshots/taken; echo start > a");
    assert_eq!(rig.snapshots.gc(policy).unwrap(), 0);
    rig.start();
    rig.sh("echo taken > a");
    let taken = rig.take();
    rig.sh("echo base > a");
    rig.callee("c", "echo theirs > b");
    rig.sh("echo once > a");
    let merge = rig.checkpoint("merge");
    let mut trees = Vec::new();
    for number in 1..=110 {
        fs::write(rig.work.join("a"), number.to_string()).unwrap();
        trees.push(rig.checkpoint("auto").tree);
    }
    let checkpoints = rig.snapshots.checkpoints().unwrap();
    assert!(checkpoints.len() < 90 && checkpoints.contains(&merge) && pack_sizes(&rig).len() < 52);
    for (number, tree) in (1..).zip(&trees) {
        let is_listed = checkpoints.iter().any(|checkpoint| checkpoint.tree == *tree);
        assert_eq!(show(&rig, tree, "a"), if is_listed { number.to_string() } else { String::new() });
    }
    assert_eq!(checkpoints.last().unwrap().name, "auto.110");
    assert_eq!(show(&rig, &legacy, "a") + &show(&rig, &taken, "a"), "legacy\ntaken\n");

    rig.snapshots.keep_tree(policy, &legacy, "receipt", "it passed").unwrap();
    rig.snapshots.gc(policy).unwrap();
    assert_eq!(show(&rig, &legacy, "a") + &show(&rig, &taken, "a"), "legacy\n");
    assert_eq!(rig.take(), trees[109]);
    rig.close("c", crate::checkout_rig::MERGE);
    assert_eq!(rig.sh("cat a b"), "110theirs\n");
}

#[test]
fn killed_checkpoints_and_collections_lose_nothing() {
    let work = |rig: &mut Rig| {
        let policy = &rig.context.policy;
        if rig.checkpoint_names().is_empty() {
            rig.start();
        }
        for number in 0..6 {
            let label = format!("best-{number}");
            if rig.snapshots.find(&label).is_err() {
                fs::write(rig.work.join("a"), &label).unwrap();
                let tree = rig.checkpoint("claim").tree;
                rig.snapshots.keep_tree(policy, &tree, &label, "").unwrap();
                rig.snapshots.gc(policy).unwrap();
            }
        }
    };
    let Some(rig) = survive("killed_checkpoints_and_collections", "seq 99 > b", 60_000, work) else { return };
    for number in 0..6 {
        let label = format!("best-{number}");
        let tree = rig.snapshots.find(&label).unwrap().tree;
        assert_eq!(show(&rig, &tree, "a"), label);
        assert_eq!(show(&rig, &tree, "b"), rig.sh("seq 99"));
    }
}
