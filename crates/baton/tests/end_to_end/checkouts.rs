//! An isolated callee's checkout: what it starts with, and how its work comes back.

use crate::rig::Rig;
use crate::words::*;

/// The person changes `trees.txt` after the callee's checkout is open, and before the callee replies.
fn conflict(resolution: Reply, verdict: Reply) -> Rig {
    let gate = Gate::default();
    let hermit = [
        shell("echo fig >> trees.txt; touch hut.txt").behind(&gate),
        reply("Planted a fig."),
        shell("cat trees.txt").on(&["conflict", "trees.txt"]),
        resolution.and(reply("Settled it.")).on(&["<<<<<<<", "plum", "fig"]),
    ];
    let rig = Rig::new(lead([isolate("hermit: go"), verdict]).part("hermit", hermit));
    let run = rig.run("--no-goal");
    rig.until(|| rig.calls("hermit") == 1);
    rig.write("trees.txt", "apple\npear\nplum\n");
    gate.open();
    run.exits(0);
    rig
}

fn endings(rig: &Rig) -> Vec<Value> {
    rig.events("checkout_closed").iter().map(|event| event["end"].clone()).collect()
}

#[test]
fn a_conflict_goes_back_to_the_callee() {
    let resolve = shell("printf 'apple\\npear\\nplum\\nfig\\n' > trees.txt");
    let rig = conflict(resolve, say("Done.").on(&["Planted a fig.", "Settled it.", "merged"]));
    assert_eq!((rig.read("trees.txt").as_str(), rig.has("hut.txt")), ("apple\npear\nplum\nfig\n", true));
    assert_eq!(endings(&rig), ["handed_back", "merged"]);
    rig.until(|| !rig.stores("hut.txt"));
}

#[test]
fn markers_that_are_left_in_go_to_the_caller_and_into_no_file() {
    let rig = conflict(shell("true"), say("Done.").on(&["left conflict markers in trees.txt"]));
    assert_eq!((rig.read("trees.txt").as_str(), rig.has("hut.txt")), ("apple\npear\nplum\n", false));
    assert_eq!(endings(&rig), ["handed_back", "kept"]);
}

fn with_dependencies(cast: Cast) -> Rig {
    let rig = Rig::new(cast);
    rig.write(".gitignore", "node_modules\n.env\n");
    rig.write("node_modules/rake/index.js", "original\n");
    rig.write(".env", "SEASON=spring\n");
    rig
}

#[test]
fn a_checkout_has_its_own_copy_of_the_dependencies() {
    let hermit = [
        shell("cat .env node_modules/rake/index.js; echo bent > node_modules/rake/index.js").on(&["node_modules"]),
        reply("Raked.").on(&["SEASON=spring", "original"]),
    ];
    let rig = with_dependencies(lead([isolate("hermit: go"), say("Done.").on(&["Raked."])]).part("hermit", hermit));
    rig.run("--no-goal").exits(0);
    assert_eq!(rig.read("node_modules/rake/index.js"), "original\n");
}

#[test]
fn setup_runs_in_the_checkout_in_place_of_the_copying() {
    let hermit = [shell("echo has: $(ls node_modules)."), reply("Hoed.").on(&["has: hoe."])];
    let cast = lead([isolate("hermit: go"), say("Done.").on(&["Hoed.", "It changed no files."])]);
    let rig = with_dependencies(cast.part("hermit", hermit));
    rig.run("--no-goal --setup 'mkdir node_modules && touch node_modules/hoe'").exits(0);
    assert!(!rig.has("node_modules/hoe"));
}

#[test]
fn a_setup_that_fails_is_told_to_the_caller() {
    let rig = Rig::new(lead([isolate("hermit: go"), say("Done.").on(&["No checkout could be made", "shed-2"])]));
    rig.run("--no-goal --setup 'echo shed-$((1 + 1)); false'").exits(0);
}
