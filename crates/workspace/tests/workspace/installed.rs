//! What installers and setup commands write is not the project's work, whether git ignores it or not.

use baton_workspace::{Closed, Closing, Dependencies};
use serde_json::json;

use crate::checkout_rig::{MERGE, gist};
use crate::rig::Rig;

const ENVIRONMENT: &str = "environment() { mkdir -p $1/bin $1/lib; touch $1/pyvenv.cfg $1/bin/python; }";

#[test]
fn unignored_dependencies_are_in_no_snapshot_or_search_but_their_changes_show() {
    let mut rig = Rig::new(&format!(
        "{ENVIRONMENT}; git init -q; mkdir -p cases/node_modules; echo wick > cases/node_modules/a; commit first
         environment env; mkdir node_modules .pnpm-store
         echo wick | tee env/lib/x node_modules/x .pnpm-store/x cases/node_modules/b"
    ));
    let start = rig.take();
    assert_eq!(rig.names(&start), "cases/node_modules/a cases/node_modules/b");
    let found = rig.ok("search", json!({"pattern": "wick"}));
    assert!(found.contains("cases/node_modules/b") && !found.contains("/x"), "{found}");
    assert!(rig.ok("search", json!({"pattern": "wick", "path": "env"})).contains("lib/x"));

    rig.snapshots.note_start(&rig.context.policy, &start).unwrap();
    rig.sh("echo patched > env/lib/x");
    assert_eq!(rig.take(), start);
    let changes = rig.snapshots.ignored_changes(&rig.context.policy, &start).unwrap();
    assert!(changes.lines().concat().contains("env/lib/x"));
}

#[test]
fn a_folder_of_sources_is_not_hidden_by_looking_like_an_environment() {
    let rig = Rig::new("mkdir src; touch src/old");
    rig.take();
    rig.sh(&format!("{ENVIRONMENT}; environment src; mkdir fresh; touch src/new fresh/new fresh/pyvenv.cfg"));
    assert_eq!(rig.names(&rig.take()), "fresh/new fresh/pyvenv.cfg src/bin/python src/new src/old src/pyvenv.cfg");
}

#[test]
fn an_unignored_environment_is_pointed_at_the_checkout_and_never_merged() {
    let rig = Rig::new(&format!(
        r#"{ENVIRONMENT}; git init -q; echo 1 > a; commit first; environment .venv; echo "cat $PWD/a" > .venv/bin/tool"#
    ));
    let script = "echo 2 > a; sh .venv/bin/tool; git status --short; cd .venv/lib; touch a b c d";
    assert_eq!(rig.callee("c", script), "2\n M a\n");
    let closed = rig.close("c", MERGE);
    assert_eq!(gist(&closed), "merged 1");
    assert!(closed.to_string().contains(".venv/. No merge carries those: install again"), "{closed}");
    assert_eq!(rig.sh("ls .venv/lib"), "");
}

#[test]
fn what_a_test_run_writes_among_dependencies_goes_unmentioned() {
    let rig = Rig::new(&format!("{ENVIRONMENT}; touch a; environment .venv; mkdir node_modules"));
    rig.callee(
        "c",
        "mkdir node_modules/.vite .venv/lib/lamp-1.dist-info; touch node_modules/.vite/results
         cd .venv; touch .lock bin/lamp lib/lamp.pth lib/lamp-1.dist-info/RECORD",
    );
    assert_eq!(rig.close("c", MERGE).to_string(), "It changed no files.");
}

#[test]
fn what_the_setup_wrote_comes_back_only_if_the_callee_changed_it() {
    let rig = Rig::new("echo old | tee lock stale a");
    for name in ["kept", "merged"] {
        rig.snapshots.open_checkout(name, &rig.context.policy, Dependencies::LeaveToSetup).unwrap();
        rig.inside(name, "echo setup | tee lock generated edited; rm stale");
        rig.snapshots.finish_setup(name, &rig.context.policy).unwrap();
        rig.inside(name, "echo callee | tee a edited");
    }
    let Closed::Kept { patch, .. } = rig.close("kept", Closing::Keep) else { panic!() };
    assert_eq!(rig.sh(&format!("grep '^+++' {}", patch.display())), "+++ b/a\n+++ b/edited\n");
    assert_eq!(gist(&rig.close("merged", MERGE)), "merged 2");
    assert_eq!(rig.sh("grep . *"), "a:callee\nedited:callee\nlock:old\nstale:old\n");
}
