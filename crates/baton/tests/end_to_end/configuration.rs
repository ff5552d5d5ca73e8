//! Arguments and files as people give them.

use std::fs::File;
use std::process::Command;

use crate::rig::Rig;
use crate::words::*;

/// One line that names the cause, exit status 2, and nothing begun.
#[track_caller]
fn assert_refused(rig: &Rig, command: &mut Command, causes: &[&str]) {
    let printed = rig.spawn(command).exits(2);
    assert_has(&printed.stderr, causes);
    assert_eq!((printed.stderr.lines().count(), printed.stdout.as_str()), (1, ""), "{}", printed.stderr);
    assert_eq!((rig.task_names(), rig.model.count()), (vec![], 0));
}

#[test]
fn bad_arguments_are_refused_in_one_line() {
    let rig = Rig::new(Cast::default());
    rig.write("blank.txt", "\u{feff}\r\n \r\n");
    rig.write("huge.txt", "words ".repeat(50_000));
    for (arguments, cause) in [
        ("run Prune --chekc true", "--chekc"),
        ("run Prune -c limits.cals=3", "cals"),
        ("run Prune -c limits.calls=many", "limits.calls"),
        ("run Prune -c limits.parallel=0", "limits.parallel"),
        ("run Prune -c limits.wait=soon", "limits.wait"),
        ("run Prune -c calls", "KEY=VALUE"),
        ("run Prune --model nowhere/first", "nowhere"),
        ("run ''", "objective"),
        ("run ' '", "objective"),
        ("run -f blank.txt", "objective"),
        ("run -f huge.txt", "limit"),
        ("run -f missing.txt", "missing.txt"),
        ("run Prune --check ''", "check"),
        ("run Prune --protect [", "["),
        ("run Prune -C missing", "missing"),
        ("run Prune -C trees.txt", "trees.txt"),
        ("run Prune --id ../escape", "../escape"),
        ("run Prune --id 'two words'", "two words"),
        ("run Prune --id ''", "id"),
        ("delete ..", ".."),
        ("harvest", "harvest"),
    ] {
        assert_refused(&rig, &mut rig.command(arguments), &[cause]);
    }
}

#[test]
fn a_task_that_does_not_exist_is_named_and_not_made() {
    let rig = Rig::new(Cast::default());
    for verb in ["status", "log", "report", "resume", "pause", "stop", "interrupt", "fork", "archive", "delete"] {
        assert_refused(&rig, &mut rig.command(&format!("{verb} ghost")), &["ghost"]);
    }
    assert_eq!(rig.ok("status --json").trim(), "[]");
}

#[test]
fn a_missing_key_is_named() {
    let rig = Rig::new(Cast::default());
    assert_refused(&rig, rig.run_command("").env_remove("TEST_KEY"), &["TEST_KEY"]);
    std::fs::remove_file(rig.home.join("config.toml")).unwrap();
    assert_refused(&rig, &mut rig.run_command(""), &["ANTHROPIC_API_KEY", "baton demo"]);
}

#[test]
fn a_fault_in_the_configuration_is_named_with_its_line() {
    for (text, cause) in [("\nlimits.cals = 3", "cals"), ("\nlimits.calls = = 3", "config.toml")] {
        let rig = Rig::new(Cast::default());
        rig.configure(text);
        assert_refused(&rig, &mut rig.run_command(""), &["config.toml", "line 2", cause]);
    }
}

#[test]
fn a_broken_agent_file_is_named_with_its_line() {
    let rig = Rig::new(Cast::default());
    for (line, causes) in [
        ("tools: [read, chainsaw]", ["line 3", "chainsaw"]),
        ("colour: green", ["line 3", "colour"]),
        ("model: nowhere/first", ["pruner", "nowhere"]),
    ] {
        rig.write(".baton/agents/pruner.md", format!("---\ndescription: Prunes.\n{line}\n---\nPrune.\n"));
        assert_refused(&rig, &mut rig.run_command(""), &[&causes[..], &["pruner"]].concat());
    }
}

#[test]
fn an_unknown_agent_is_the_models_mistake_to_mend() {
    let rig = Rig::new(lead([assign("beekeeper", "Go"), say("Done.").on(&["beekeeper", "worker"])]));
    rig.run("--no-goal").exits(0);
}

#[test]
fn files_saved_on_windows_give_the_same_requests() {
    let requests = |save: fn(&str) -> String| {
        let rig = Rig::new(lead([assign("pruner", "pruner: go"), claim()]).part("pruner", [reply("Pruned.")]));
        let config = rig.home.join("config.toml");
        rig.write(&config, save(&rig.read(&config)));
        rig.write("AGENTS.md", save("# Rules\n\nMind the crème brûlée.\n"));
        rig.write(".baton/agents/pruner.md", save("---\ndescription: Prunes.\ntools: [read]\n---\nCut\nwith care.\n"));
        rig.write("objective.md", save("Prune the pêcher.\nThen rest.\n"));
        // Agents are told of git's state only if git answers in time.
        rig.shell("rm -rf .git");
        rig.ok(&format!("run -f objective.md --id t {EASY}"));
        ["main", "pruner"].map(|speaker| rig.requests(speaker)[0].body.replace(rig.project.to_str().unwrap(), "."))
    };
    let clean = requests(str::to_string);
    assert_has(&clean[0], &["crème brûlée", r"Prune the pêcher.\nThen rest."]);
    assert_has(&clean[1], &["crème brûlée", r"Cut\nwith care."]);
    assert_eq!(requests(|text| format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n")), clean);
}

#[test]
fn the_objective_can_come_on_stdin_and_the_folder_from_an_option() {
    let rig = Rig::new(lead([shell("touch here").on(&["Prune the vines"]), say("Done.")]));
    rig.write("vineyard/objective.md", "Prune the vines\n");
    let objective = File::open(rig.project.join("vineyard/objective.md")).unwrap();
    rig.spawn(rig.command("run - --no-goal -C vineyard").stdin(objective)).exits(0);
    assert!(rig.has("vineyard/here"));
}
