//! The person's `--setup` command, and what an isolated callee is told.

use crate::rig::{Process, Rig};
use crate::words::*;

/// It fails in a checkout that an earlier run has begun to set up, and waits for ever unless the checkout has `go`.
const SLOW: &str = "--no-goal --setup 'mkdir begun || exit; touch begun/x; until [ -e go ]; do sleep 0.02; done'";

fn run_until_setting_up(rig: &Rig) -> Process<'_> {
    rig.write("a", "");
    let run = rig.run(SLOW);
    rig.until(|| rig.has(rig.home.join("tasks/t/checkouts/call-1/begun/x")));
    run
}

#[test]
fn stop_ends_a_setup_and_resume_sets_up_afresh() {
    for has_driver in [true, false] {
        let cast = lead([isolate("picker: go"), say("Done.").on(&["Picked.", "changed no files"])]);
        let rig = Rig::new(cast.part("picker", [reply("Picked.").on(&["has been run there"])]));
        let run = run_until_setting_up(&rig);
        if has_driver {
            rig.ok("stop t");
            run.exits(5);
        } else {
            run.crash();
            rig.ok("stop t");
        }
        rig.until(|| rig.processes().is_empty());
        rig.write("go", "");
        rig.ok("resume t");
        assert_eq!(rig.calls("picker"), 1);
    }
}

#[test]
fn cancelling_the_call_ends_its_setup() {
    let rig = Rig::new(lead([isolate("picker: go"), say("Done.").on(&["cancelled"])]));
    let run = run_until_setting_up(&rig);
    rig.ok("cancel t call-1");
    run.exits(0);
    assert!(!rig.has(rig.home.join("tasks/t/checkouts/call-1")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_denied_read_of_the_source_points_at_the_checkout() {
    let picker = [shell("cat $BATON_SOURCE/a"), reply("Denied.").on(&["cannot use the original files"])];
    let rig = Rig::new(lead([isolate("picker: go"), say("Done.")]).part("picker", picker));
    rig.write("a", "");
    rig.run("--no-goal").exits(0);
    assert_lacks(&rig.heard_by("picker"), &["sandbox.read"]);
}
