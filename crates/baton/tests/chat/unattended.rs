//! The shell step of the CI job in the manual, as it is written there.

use std::path::Path;

use crate::rig::Rig;
use crate::words::*;

const MANUAL: &str = include_str!("../../../../docs/unattended.md");

/// Runs the step as GitHub does, and gives its output and its exit status.
fn work(rig: &Rig, time_limit: &str) -> String {
    let lines = MANUAL.split_once("run: |\n").unwrap().1.lines();
    rig.write("../step.sh", lines.take_while(|line| line.starts_with("          ")).collect::<Vec<_>>().join("\n"));
    let folder = Path::new(env!("CARGO_BIN_EXE_baton")).parent().unwrap().display();
    let environment = format!("PATH='{folder}':$PATH TIME_LIMIT={time_limit} GITHUB_STEP_SUMMARY=../summary");
    rig.shell(&format!("{environment} GOAL='Get it ready' CHECK=true bash -e ../step.sh 2>&1; echo \"exit $?\""))
}

#[test]
#[ignore = "needs GNU timeout"]
fn the_job_carries_a_task_on_from_a_restored_cache() {
    let lines = [background(slow_command()), ask_human("Again?").on(&["lost"]), claim().on(&["No need"])];
    let rig = Rig::new(lead(lines).part("reviewer", [approve()]));
    while !rig.has("started") {
        assert_has(&work(&rig, "3s"), &["Out of time", "exit 0"]);
    }
    // The command gives up once its folder is gone, as if its machine were.
    rig.shell("cd .. && tar cf cache.tar project user && rm -r project user");
    rig.until(|| rig.processes().is_empty());
    assert!(
        std::process::Command::new("tar").args(["xf", "cache.tar"]).current_dir(&rig.root).status().unwrap().success()
    );

    assert_has(&work(&rig, "50s"), &["exit 4"]);
    assert_has(&rig.read("../summary"), &["Again?"]);
    rig.ok("answer nightly 'No need'");
    for _ in 0..2 {
        assert_has(&work(&rig, "50s"), &["Achieved", "exit 0"]);
    }
    assert_eq!((rig.read("started").as_str(), rig.calls("main")), ("once\n", 3));
}
