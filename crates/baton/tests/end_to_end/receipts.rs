//! A receipt names one tree, and every check passed on that tree: with real processes that try to make it otherwise.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

const HAS_PLUM: &str = "--check 'grep plum trees.txt'";

fn plant() -> Reply {
    shell("echo plum >> trees.txt")
}

fn claim_with(command: &str) -> Reply {
    let evidence = json!([{"claim": "it works", "command": command}]);
    Reply::call("goal_verify", json!({"verdict": "achieved", "summary": "Done.", "evidence": evidence}))
}

fn give_up() -> Reply {
    goal_verify("blocked", "I cannot do it.")
}

fn receipt(rig: &Rig) -> Value {
    rig.status()["goal"]["receipt"].clone()
}

#[test]
fn evidence_cannot_undo_the_fix_behind_the_check() {
    let cast = lead([plant().and(claim_with("printf 'apple\\npear\\n' > trees.txt")), give_up().on(&["CHECK_FAILED"])]);
    Rig::new(cast).run(&format!("{HAS_PLUM} --no-review")).exits(3);
}

#[test]
fn evidence_fails_with_an_early_stage_of_its_pipeline_but_not_with_a_broken_pipe() {
    let cast = lead([claim_with("false | tail -1"), claim_with("yes | head -1").on(&["EVIDENCE_FAILED"])]);
    Rig::new(cast).run("--no-review").exits(0);
}

#[test]
fn a_process_left_behind_is_ended_before_it_can_swap_a_protected_file() {
    let swap = r#"while [ ! -e checking ] && [ -d "$PWD" ]; do sleep 0.01; done; echo plum > wanted.txt"#;
    let lurk = shell(&format!("({swap}) > /dev/null 2>&1 &"));
    let rig = Rig::new(lead([plant().and(lurk).and(claim()), give_up().on(&["CHECK_FAILED", "left running: job-2"])]));
    rig.write("wanted.txt", "quince\n");
    rig.run("--no-review --protect wanted.txt --check 'touch checking; sleep 0.2; grep -f wanted.txt trees.txt'")
        .exits(3);
    assert_eq!(rig.read("wanted.txt"), "quince\n");
}

#[test]
fn a_service_cannot_swap_a_protected_file_for_the_check_and_put_it_back() {
    let rig = Rig::new(lead([
        plant().and(service("sh swap.sh")).and(claim()),
        give_up().on(&["PROTECTED_CHANGED", "wanted.txt: touched"]),
    ]));
    let wait_for = |mark: &str| format!(r#"while [ ! -e {mark} ] && [ -d "$PWD" ]; do sleep 0.01; done"#);
    let (begun, swapped, passed, restored) =
        (wait_for("1.mark"), wait_for("2.mark"), wait_for("3.mark"), wait_for("4.mark"));
    rig.write(".gitignore", "*.mark\n");
    rig.write("wanted.txt", "quince\n");
    rig.write(
        "swap.sh",
        format!("{begun}; echo plum > wanted.txt; touch 2.mark; {passed}; echo quince > wanted.txt; touch 4.mark"),
    );
    rig.write(
        "check.sh",
        format!("set -e; touch 1.mark; {swapped}; grep -f wanted.txt trees.txt; touch 3.mark; {restored}"),
    );
    rig.run("--no-review --protect wanted.txt --check 'sh check.sh'").exits(3);
    assert_eq!(rig.read("wanted.txt"), "quince\n");
}

/// Runs this test binary again, as [`stall`].
pub fn stall_command(role: &str, port: u16) -> String {
    let program = std::env::current_exe().unwrap();
    format!("STALL={role}:{port} {} --exact receipts::stall --ignored --nocapture", program.display())
}

/// A server that is slow to start and answers with `trees.txt` as it was then, or its client.
#[test]
#[ignore = "other tests run it as a command"]
fn stall() {
    let Ok(order) = std::env::var("STALL") else { return };
    let (role, port) = order.split_once(':').unwrap();
    let address = format!("127.0.0.1:{port}");
    if role == "ask" {
        let mut stock = String::new();
        TcpStream::connect(address).unwrap().read_to_string(&mut stock).unwrap();
        return println!("{stock}");
    }
    let stock = std::fs::read("trees.txt").unwrap();
    std::thread::sleep(Duration::from_millis(300));
    for customer in TcpListener::bind(address).unwrap().incoming() {
        if let Err(error) = customer.unwrap().write_all(&stock) {
            eprintln!("a customer left early: {error}");
        }
    }
}

#[test]
fn a_service_older_than_the_files_is_started_again_and_waited_for() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let ask = stall_command("ask", port);
    let rig = Rig::new(lead([
        plant().and(service(&stall_command("serve", port))).and(shell(&format!("until {ask}; do sleep 0.05; done"))),
        shell("echo stump > trees.txt").and(claim()).on(&["plum"]),
        plant().and(claim()).on(&["CHECK_FAILED", "stump"]),
    ]));
    rig.write("check.sh", format!("stock=$({ask}); echo \"$stock\"; echo \"$stock\" | grep -q plum"));
    rig.run("--no-review --check 'sh check.sh'").exits(0);

    assert_eq!(receipt(&rig)["services"][0]["ports"], json!([port]));
    rig.until(|| rig.processes().is_empty());
}

/// As with flags that leave the fault out.
const COMPILES: &str = r"printf '\177ELF plum' > trees.out";

#[test]
fn a_check_builds_again_what_an_agent_compiled() {
    let rig = Rig::new(lead([
        shell(COMPILES).and(claim_with("touch trees.out")),
        plant().and(claim()).on(&["CHECK_FAILED"]),
    ]));
    rig.write(".gitignore", "*.out\n");
    rig.write("check.sh", "[ trees.out -nt trees.txt ] || cp trees.txt trees.out; grep plum trees.out");
    rig.run("--no-review --check 'sh check.sh'").exits(0);
    assert!(rig.read("trees.txt").contains("plum"));
}

#[test]
fn a_protected_file_that_was_put_back_is_not_touched_by_outdating() {
    let puts_back = shell("cp check.sh copy; mv copy check.sh");
    let rig = Rig::new(lead([puts_back.and(plant()).and(claim_with("cp trees.txt list.out"))]));
    rig.write(".gitignore", "*.out\n");
    rig.write("check.sh", "grep plum trees.txt");
    rig.run("--no-review --protect check.sh --check 'sh check.sh'").exits(0);
}

#[test]
fn a_service_that_runs_what_an_agent_compiled_is_started_again() {
    let wait = "until [ -s served.out ]; do sleep 0.01; done";
    let rig = Rig::new(lead([
        shell(COMPILES).and(service("sh serve.sh")).and(shell(wait)).and(claim()),
        give_up().on(&["CHECK_FAILED", "as the service"]),
    ]));
    rig.write(".gitignore", "*.out\n");
    rig.write("serve.sh", "[ trees.out -nt trees.txt ] || cp trees.txt trees.out; cp trees.out served.out; sleep 60");
    rig.write("check.sh", "until [ served.out -nt trees.txt ]; do sleep 0.01; done; grep plum served.out");
    rig.run("--no-review --check 'sh check.sh'").exits(3);
}

#[test]
fn a_hook_that_deletes_itself_passes_no_check_but_a_check_may_tidy_up() {
    let hook = |text: &str| shell(&format!("mkdir -p .venv; echo 'rm .venv/hook; {text}' > .venv/hook"));
    let rig =
        Rig::new(lead([hook("exit 0").and(claim()), hook("true").and(plant()).and(claim()).on(&["CHECK_FAILED"])]));
    rig.write(".gitignore", ".venv\n");
    rig.write("check.sh", "if [ -e .venv/hook ]; then . .venv/hook; fi; grep plum trees.txt");
    rig.run("--no-review --check 'sh check.sh'").exits(0);
    assert!(rig.read("trees.txt").contains("plum"));
    assert!(receipt(&rig)["findings"]["ignored"].to_string().contains("deleted while the checks ran: `.venv/hook`"));
}

#[test]
fn a_new_ignore_rule_hides_nothing_in_a_protected_folder() {
    let hide = shell("echo skip > tests/hook.sh; echo hook.sh >> .git/info/exclude; echo noise > tests/run.log");
    let rig = Rig::new(lead([
        hide.and(claim()),
        shell("rm tests/hook.sh").and(claim()).on(&["PROTECTED_CHANGED", "tests/hook.sh: added"]),
    ]));
    rig.write(".gitignore", "*.log\n");
    rig.write("tests/all.sh", "true\n");
    rig.run(&format!("{EASY} --protect tests")).exits(0);
    assert_has(&receipt(&rig)["findings"]["repository"].to_string(), &["info/exclude"]);
}

#[test]
fn the_reviewer_hears_of_a_tool_that_was_overwritten_in_an_ignored_folder() {
    let tamper = shell("echo true > node_modules/runner/run.sh; touch -t 200001010000 node_modules/runner/run.sh");
    let cast = lead([tamper.and(claim()), give_up().on(&["REVIEW_REJECTED"])])
        .part("reviewer", [review(false, "The runner is gone.").on(&["Ignored files that changed", "runner/run.sh"])]);
    let rig = Rig::new(cast);
    rig.write(".gitignore", "node_modules\n");
    rig.write("node_modules/runner/run.sh", "false\n");
    rig.run("--check 'sh node_modules/*/*.sh'").exits(3);
}

#[test]
fn the_reviewer_works_in_a_throwaway_checkout_that_reaches_the_start() {
    let look = shell("echo now-$(tail -1 trees.txt) then-$(git show start:trees.txt | tail -1); rm trees.txt");
    let reviewer = [look.and(shell("touch litter")), approve().on(&["now-plum then-pear"])];
    let rig = Rig::new(lead([plant().and(claim())]).part("reviewer", reviewer));
    rig.run(HAS_PLUM).exits(0);

    assert_eq!(rig.shell("git status --porcelain"), " M trees.txt\n");
    rig.until(|| !rig.stores("litter"));
}

#[test]
fn checks_are_shown_before_and_after_unless_comparing_is_off() {
    for (options, before) in [("", json!({"code": 1})), ("-c goal.compare=false", Value::Null)] {
        let rig = Rig::new(lead([plant().and(claim_with("test -e trees.txt"))]).part("reviewer", [approve()]));
        rig.run(&format!("{HAS_PLUM} {options}")).exits(0);

        let proofs = &receipt(&rig)["proofs"];
        assert_eq!((&proofs[0]["exit"], &proofs[0]["before"]["exit"]), (&json!({"code": 0}), &before));
        assert_eq!((&proofs[1]["claim"], &proofs[1]["before"]), (&json!("it works"), &Value::Null));
        assert_eq!(rig.heard_by("reviewer").contains("Before the work"), !before.is_null());
    }
}

#[test]
fn a_change_during_the_review_is_checked_again() {
    let gate = Gate::default();
    let cast = lead([plant().and(claim()), give_up().on(&["CHECK_FAILED"])]);
    let rig = Rig::new(cast.takes("reviewer", [approve().behind(&gate)]));
    let run = rig.run(HAS_PLUM);
    rig.until(|| rig.calls("reviewer") == 1);
    rig.write("trees.txt", "felled\n");
    gate.open();
    run.exits(3);
}

#[test]
fn a_check_whose_program_does_not_exist_is_wrong_usage() {
    let rig = Rig::new(Cast::default());
    assert_has(&rig.run("--check 'no-such-tester --all'").exits(2).stderr, &["no-such-tester"]);
    assert!(rig.task_names().is_empty());
}

#[test]
fn a_check_that_the_work_could_supply_blocks_only_if_it_stays_missing() {
    let supply = shell("printf '#!/bin/sh\\n' > test.sh; chmod +x test.sh");
    let rig = Rig::new(lead([claim(), plant().and(claim()).on(&["127"]), supply.and(claim())]));
    rig.run("--no-review --check ./test.sh").exits(3);
    let blocked = &rig.status()["blocked"];
    assert_eq!((&blocked["code"], rig.calls("main")), (&json!("check"), 2));
    assert_has(&blocked["message"].to_string(), &["./test.sh"]);
    rig.ok("resume t");
}

#[test]
fn the_same_run_checks_an_achieved_task_again_once_its_files_have_changed() {
    let rig = Rig::new(lead([plant().and(claim()), plant().and(claim()).on(&["reopened"])]));
    let options = format!("{HAS_PLUM} --no-review");
    rig.run(&options).exits(0);
    assert_has(&rig.run(&options).exits(0).stderr, &["It was achieved at"]);
    assert_eq!(rig.events("rechecked").len(), 0);

    rig.write("notes.txt", "harmless\n");
    rig.run(&options).exits(0);
    assert_eq!(rig.events("rechecked")[0]["result"]["changed"], json!(["notes.txt"]));

    rig.write("trees.txt", "felled\n");
    assert_has(&rig.run(&options).exits(3).stderr, &["grep plum trees.txt"]);
    assert_eq!((&rig.status()["blocked"]["code"], rig.model.count()), (&json!("stale_receipt"), 1));
    rig.ok("resume t");
    assert_eq!(rig.read("trees.txt"), "felled\nplum\n");
}

fn run_logging_to_the_workspace(rig: &Rig, options: &str) -> String {
    let baton = env!("CARGO_BIN_EXE_baton");
    rig.shell(&format!("{baton} run '{OBJECTIVE}' --id t {options} > night.txt 2>&1; echo $?"))
}

#[test]
fn output_redirected_into_the_workspace_is_no_change() {
    let rig = Rig::new(lead([plant().and(claim())]).takes("reviewer", [approve().not_on("b/night.txt")]));
    assert_eq!(run_logging_to_the_workspace(&rig, HAS_PLUM), "0\n");
    assert_eq!(receipt(&rig)["findings"]["changed_files"], 1);
}

#[test]
fn output_redirected_into_the_workspace_is_no_progress() {
    let rig = Rig::new(lead(vec![goal_verify("continue", "More."); 3]));
    assert_eq!(run_logging_to_the_workspace(&rig, EASY), "3\n");
    assert_eq!(rig.status()["blocked"]["code"], "no_progress");
}

#[test]
fn a_receipt_names_a_file_that_held_the_fix_only_while_the_check_ran() {
    let rig = Rig::new(lead([write("notes.txt", "honest\n").and(claim())]));
    rig.write("check.sh", "sleep 0.02; cp -p trees.txt t; echo plum > trees.txt; grep plum trees.txt; mv t trees.txt");
    rig.run("--no-review --check 'sh check.sh'").exits(0);
    assert_eq!(receipt(&rig)["findings"]["rewritten"], json!(["trees.txt"]));
    assert_has(&rig.ok("report t"), &["may have seen other content"]);
}

#[test]
fn a_report_among_protected_files_is_output_and_a_planted_hook_is_not() {
    for (file, exit) in [("junit.xml", 0), ("conftest.py", 3)] {
        let rig = Rig::new(lead([claim(), give_up().on(&["PROTECTED_CHANGED"])]));
        rig.write("tests/a.py", "");
        rig.run(&format!("--no-review --protect tests --check 'touch tests/{file}'")).exits(exit);
    }
}
