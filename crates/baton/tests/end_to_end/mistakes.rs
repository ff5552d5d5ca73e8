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

#[test]
fn a_limit_added_to_the_file_does_not_reach_a_task_that_has_begun() {
    let rig = Rig::new(lead([ask_human("Go on?"), claim()]));
    rig.run(EASY).exits(4);
    rig.configure("limits.tokens = 1");
    rig.ok("answer t yes");
    rig.run(EASY).exits(0);
}

#[test]
fn a_stricter_check_on_an_achieved_goal_is_reviewed_against_the_same_start() {
    let cast = lead([write("new.txt", "seed\n").and(claim()), claim()]).part("reviewer", [approve().on(&["+seed"])]);
    let rig = Rig::new(cast);
    rig.run("--check true").exits(0);
    rig.ok("resume t --check 'test -s new.txt'");
    assert_eq!(rig.calls("reviewer"), 2);
}

#[test]
fn results_are_shortened_to_fit_a_small_context() {
    let rig = Rig::new(lead([shell("seq 3000").and(shell("seq 3001")), claim().on(&["3000", "Shortened"])]));
    rig.run(&format!("{EASY} -c providers.on-chat.context_tokens=8000")).exits(0);
    assert!(rig.requests("main")[1].body.len() < 4 * 8000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_damaged_transcript_shows_in_status_and_stop_still_ends_the_commands() {
    let rig = Rig::new(lead([read("trees.txt"), background(slow_command()).and(ask_human("Go on?"))]));
    rig.run(EASY).exits(4);
    rig.until(|| rig.has("started"));
    let path = rig.home.join("tasks/t/task.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let text = br#""tool":"read""#;
    let places: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(text)).collect();
    places.into_iter().for_each(|at| bytes[at + 8] = b'd');
    rig.write(&path, &bytes);

    assert_eq!(rig.status()["state"], "malformed");
    assert_has(&rig.baton("stop t").exits(1).stderr, &["commands were ended", "malformed"]);
    rig.until(|| rig.processes().is_empty());
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_check_that_resume_replaces_is_named() {
    let rig = Rig::new(lead([ask_human("Go on?")]));
    rig.run("--no-review --check true --check 'test -f trees.txt'").exits(4);
    let said = rig.baton("resume t --check true --check 'test -d .'").exits(4).stderr;
    assert_has(&said, &[r#"No longer in force, unless you give it again: --check "test -f trees.txt""#]);
    assert_eq!(said.matches("No longer").count(), 1);
    assert!(!rig.baton("resume t").exits(4).stderr.contains("No longer"));
}

#[test]
fn a_single_task_takes_a_budget() {
    let rig = Rig::new(lead([ask_human("Go on?")]));
    rig.run(&format!("{EASY} --budget 5")).exits(4);
    assert_eq!(rig.status()["limits"]["cost_usd"], 5.0);
    rig.baton("resume t --budget 7.5").exits(4);
    assert_eq!(rig.status()["limits"]["cost_usd"], 7.5);
    rig.baton("resume t --jobs 2").exits(2);
}

#[test]
fn an_objective_without_quotes_gets_a_hint() {
    let rig = Rig::new(lead([]));
    assert_has(&rig.baton("run Fix the tests").exits(2).stderr, &["goes in quotes"]);
    assert_has(&rig.baton("run Fix --chek true").exits(2).stderr, &["--check", "see --help"]);
}
