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
    rig.snapshots.outdate_builds(&rig.context.policy, start, &[]).unwrap()
}

#[test]
fn a_build_follows_the_sources_whatever_was_done_to_the_times() {
    let tricks = [
        r"printf '\177ELF fix' | tee build/one src/two.o".into(),
        "echo worse > src/one; touch -t 209901010000 build/one".into(),
        "echo worse > src/one; touch -t 201001010000 src/one".into(),
        "echo worse > src/one; touch build/one; ln build/one build/copy".into(),
        "echo worse > src/one; touch old/two; mv build/one .venv; touch .venv; ln -s ../.venv build/one".into(),
        "ln -sf ../old/one src/one".into(),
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
fn a_generated_input_stays_newer_than_what_was_built_from_its_old_version() {
    let (rig, start) = built();
    rig.sh(
        "touch -t 202101010000 build/one; echo changed > old/two; echo generated > build/config.h; echo mine > data.o",
    );
    let times = || rig.sh("ls -l --full-time build data.o");
    let before = times();
    assert!(outdate(&rig, &start));
    assert_eq!(times(), before);
}

#[test]
fn sources_keep_their_order_and_unchanged_ones_their_time() {
    let (rig, start) = built();
    rig.sh("touch src/z.y; sleep 0.02; touch build/two src/a.h; sleep 0.02; touch src/b.c");
    assert!(outdate(&rig, &start));
    rig.sh("test ! src/z.y -nt src/a.h; test ! src/a.h -nt src/b.c; test src/z.y -nt build/two");
    assert_eq!(rig.sh("find src -mtime +1 | sort"), "src/one\nsrc/two\n");
}

#[test]
fn only_what_a_compiler_wrote_for_make_is_dated_back() {
    let (rig, start) = built();
    rig.sh(r"mkdir build/target; printf '\177ELF' | tee build/app build/target/app; echo '!<arch>' > build/lib.a");
    assert!(outdate(&rig, &start));
    assert!(!outdate(&rig, &start));
    assert_eq!(rig.sh("find build -type f ! -newer src/one | sort"), "build/app\nbuild/lib.a\n");
}

#[test]
fn typescript_forgets_what_it_has_compiled_once_a_script_has_changed() {
    let rig = Rig::new("printf 'dist\\n*.tsbuildinfo\\n' > .gitignore; mkdir dist; touch dist/a.js app.tsbuildinfo");
    let start = rig.start().checkpoint.tree;
    rig.snapshots.note_start(&rig.context.policy, &start).unwrap();
    outdate(&rig, &start);
    rig.sh("test -e app.tsbuildinfo; echo fix | tee dist/a.js app.tsbuildinfo");
    outdate(&rig, &start);
    rig.sh("test ! -e app.tsbuildinfo");
    assert!(rig.snapshots.vanished_ignored(&rig.context.policy).unwrap().is_empty());
}

#[test]
fn honest_work_loses_no_file_and_only_its_own_builds_are_repeated() {
    let (rig, start) = built();
    rig.sh("echo fix > src/one; mkdir -p node_modules build/.cache; touch node_modules/new build/.cache/entry");
    assert!(!outdate(&rig, &start));
    rig.sh(&format!("{MAKE}; echo results > build/report"));
    let before = rig.state();
    assert!(!rig.snapshots.outdate_builds(&rig.context.policy, &start, &["one".into()]).unwrap());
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
