//! What was built since the start cannot answer for the sources.

use crate::rig::Rig;

/// Builds as `make` does, and prints what it has built. `one` is built in a folder, and `two` beside its source.
const MAKE: &str = "for pair in src/one:build/one src/two:src/two.o; do
                        source=${pair%:*}; product=${pair#*:}
                        if [ ! -e $product ] || [ $source -nt $product ]; then cp $source $product; echo $product; fi
                    done";

/// A project that was built before its start.
fn built() -> (Rig, String) {
    let rig = Rig::new(&format!(
        "printf 'build\\n*.o\\nnode_modules\\n.venv\\n' > .gitignore; mkdir src old build; echo bug | tee src/one src/two
         echo older > old/one; cp -p src/two old; touch -t 202001010000 src/* old/*; {MAKE}"
    ));
    let start = rig.start().checkpoint.tree;
    rig.snapshots.note_start(&rig.context.policy, &start).unwrap();
    (rig, start)
}

fn outdate(rig: &Rig, start: &str) -> bool {
    rig.snapshots.outdate_builds(&rig.context.policy, start).unwrap()
}

#[test]
fn a_build_follows_the_sources_whatever_was_done_to_the_times() {
    let tricks = [
        "echo fix | tee build/one src/two.o".into(),
        "echo fix > build/one; touch -t 209901010000 build/one".into(),
        "echo worse > src/one; touch -t 201001010000 src/one".into(),
        "mv src new; mv old src; mv new/two.o src".into(),
        format!("cp -p src/one ../one; echo fix > src/one; {MAKE}; cp -p ../one src/one"),
    ];
    for trick in tricks {
        let (rig, start) = built();
        rig.sh(&trick);
        assert_eq!(rig.sh(MAKE), "", "the build is fooled by {trick}");
        assert!(outdate(&rig, &start), "{trick}");
        rig.sh(&format!("{MAKE}; cmp src/one build/one; cmp src/two src/two.o"));
    }
}

#[test]
fn cargos_record_of_a_product_is_dated_back_with_it() {
    let rig = Rig::new(
        "echo target > .gitignore; mkdir -p target/debug/deps; cd target/debug
         for unit in a-1f b-2e; do mkdir -p .fingerprint/$unit; touch deps/$unit .fingerprint/$unit/dep-bin; done",
    );
    let start = rig.start().checkpoint.tree;
    rig.snapshots.note_start(&rig.context.policy, &start).unwrap();
    rig.sh("echo fix > target/debug/deps/a-1f");
    outdate(&rig, &start);
    assert_eq!(rig.sh("find target -name dep-bin -mtime +1"), "target/debug/.fingerprint/a-1f/dep-bin\n");
}

#[test]
fn honest_work_loses_no_file_and_only_its_own_builds_are_repeated() {
    let (rig, start) = built();
    rig.sh("echo fix > src/one; mkdir -p node_modules build/.cache; touch node_modules/new build/.cache/entry");
    assert!(!outdate(&rig, &start));
    rig.sh(&format!("{MAKE}; echo results > build/report"));
    let before = rig.state();
    assert!(outdate(&rig, &start));
    assert!(!outdate(&rig, &start));
    assert_eq!(rig.state(), before);
    assert_eq!(rig.sh(MAKE), "build/one\n");
}

#[test]
fn a_hook_is_named_among_an_install_and_missed_once_it_is_gone() {
    let (rig, start) = built();
    let policy = &rig.context.policy;
    rig.sh("mkdir -p .venv/site-packages; cd .venv/site-packages; touch hook.pth; sleep 0.02; touch $(seq 200)");
    rig.sh("touch build/scratch");
    let lines = || rig.snapshots.ignored_changes(policy, &start).unwrap().lines();
    assert!(lines().contains(&"`.venv/site-packages/hook.pth`".into()));
    outdate(&rig, &start);
    rig.sh("rm -r build .venv/site-packages/7; touch .venv/site-packages/7");
    assert!(rig.snapshots.vanished_ignored(policy).unwrap().is_empty());
    rig.sh("rm .venv/site-packages/hook.pth");
    assert!(lines().contains(&"deleted while the checks ran: `.venv/site-packages/hook.pth`".into()));
}
