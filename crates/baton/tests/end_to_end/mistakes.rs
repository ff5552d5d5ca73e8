//! Slips that would otherwise pass in silence, or leave a task out of reach.

use crate::rig::Rig;
use crate::words::*;

#[test]
fn a_protected_name_must_cover_a_file() {
    let rig = Rig::new(lead([claim()]));
    rig.write(".gitignore", "secret.txt\n");
    rig.write("secret.txt", "");
    for name in ["tree.txt", "secret.txt"] {
        assert_has(&rig.run(&format!("{EASY} --protect {name}")).exits(2).stderr, &[name, "protect nothing"]);
    }
    rig.run(&format!("{EASY} --protect *.new")).exits(0);
}

#[test]
fn a_file_can_be_protected_by_its_whole_path() {
    let give_up = goal_verify("blocked", "It must change.").on(&["PROTECTED_CHANGED", "trees.txt"]);
    let rig = Rig::new(lead([shell("rm trees.txt").and(claim()), give_up]));
    let options = format!("{EASY} --protect {}/trees.txt", rig.project.canonicalize().unwrap().display());
    rig.run(&options).exits(3);
    rig.run(&options).exits(3);
}

#[test]
fn the_same_id_from_another_folder_is_refused() {
    let rig = Rig::new(lead([claim()]));
    rig.run(EASY).exits(0);
    assert_has(&rig.spawn(rig.run_command(EASY).current_dir(rig.root.path())).exits(2).stderr, &["workspace"]);
    assert_has(&rig.run(&format!("{EASY} -c limits.nope=1")).exits(2).stderr, &["nope"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_broken_configuration_does_not_keep_a_task_from_stopping() {
    let rig = Rig::new(lead([background(slow_command())]));
    let run = rig.run(EASY);
    rig.until(|| rig.has("started"));
    run.crash();
    rig.configure("[oops");
    rig.baton("send t hello").exits(2);
    rig.ok("stop t");
    rig.until(|| rig.processes().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let rig = Rig::new(lead([claim()]));
    rig.run(EASY).exits(0);
    for command in ["status t", "log t", "report t"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        assert_eq!(rig.command(command).stdout(full).output().unwrap().status.code(), Some(1), "{command}");
    }
}
