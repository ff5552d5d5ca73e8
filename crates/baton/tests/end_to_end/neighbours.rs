//! Two tasks in one home, `t` and `u`, each with a process of its own unless a server drives them.

use std::time::Duration;

use crate::rig::{OBJECTIVE, Process, Rig};
use crate::words::*;

const SLOW: &str = "--check 'sh slow.sh' --no-review";
const SECOND_OBJECTIVE: &str = "Press the cider";

/// The project has a subfolder `shed`, and a linked worktree `../annex`.
fn two_tasks(first: Cast, second: impl Into<Vec<Reply>>) -> Rig {
    let second = lead(second);
    let script = move |request: &baton_scripted::Request| {
        if request.heard().contains(SECOND_OBJECTIVE) { &second } else { &first }.answer(request)
    };
    let rig = Rig::around(Api::Chat, baton_scripted::Server::recording(script).unwrap());
    rig.write(".gitignore", "started\nfinish\n");
    rig.write("slow.sh", slow_command());
    rig.write("shed/tools.txt", "spade\n");
    rig.shell(
        "git add . && git -c user.name=T -c user.email=t@example.invalid commit -m Dig && git worktree add ../annex",
    );
    rig
}

fn run_second<'a>(rig: &'a Rig, options: &str) -> Process<'a> {
    rig.baton(&format!("run '{SECOND_OBJECTIVE}' --id u {options}"))
}

/// `t` has claimed its goal, and its check runs until `finish` exists.
fn first_in_its_check(rig: &Rig) -> Process<'_> {
    let first = rig.run(SLOW);
    rig.until(|| rig.has("started"));
    first
}

fn until_second_waits(rig: &Rig, turn: &str) {
    rig.until(|| rig.status_of("u")["awaited_turn"] == json!({"turn": turn, "holder": "t"}));
}

#[test]
fn tasks_in_nested_folders_name_each_other_and_one_in_another_worktree_does_not() {
    let gate = Gate::default();
    let rig = two_tasks(lead([claim().behind(&gate)]), [claim()]);
    let first = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);

    let second = run_second(&rig, &format!("{EASY} -C shed")).exits(0);
    assert_has(&second.stderr, &["The task t is at work", "--branch"]);
    assert_has(&second.stdout, &["other tasks", "│ t\n"]);
    let apart = rig.baton(&format!("run '{SECOND_OBJECTIVE}' --id v {EASY} -C ../annex")).exits(0);
    assert_lacks(&(apart.stdout + &apart.stderr), &["--branch"]);

    gate.open();
    assert_has(&first.exits(0).stdout, &["other tasks", "│ u\n"]);
    assert_eq!(rig.status()["goal"]["receipt"]["neighbours"], json!(["u"]));
    assert_has(&rig.ok("report t"), &["other tasks", "--branch"]);
}

#[test]
fn a_task_that_has_ended_or_was_killed_is_no_neighbour() {
    for is_killed in [false, true] {
        let gate = Gate::default();
        let rig = two_tasks(lead([goal_verify("blocked", "No spade.").behind(&gate)]), [claim()]);
        let first = rig.run(EASY);
        rig.until(|| rig.calls("main") == 1);
        if is_killed {
            first.crash();
        } else {
            gate.open();
            first.exits(3);
        }
        assert_lacks(&run_second(&rig, EASY).exits(0).stderr, &["--branch"]);
    }
}

#[test]
fn a_verification_waits_for_the_one_before_it_and_says_so() {
    for folder in ["../annex", "shed"] {
        let rig = two_tasks(lead([claim()]), [claim()]);
        let first = first_in_its_check(&rig);
        let finish = rig.project.join("finish");
        let second = run_second(
            &rig,
            &format!("-C {folder} --no-review --check 'test -e {}' -c sandbox.enabled=false", finish.display()),
        );
        until_second_waits(&rig, "checks");
        assert_has(&rig.ok("status u"), &["its turn to run the checks, after the task t"]);
        rig.write("finish", "");
        first.exits(0);
        assert_has(&second.exits(0).stderr, &["waits for its turn", "the task t"]);
    }
}

#[test]
fn parallel_checks_and_other_repositories_wait_for_nobody() {
    for options in ["-C ../annex -c goal.parallel_checks=true", "-C ../elsewhere"] {
        let rig = two_tasks(lead([claim()]), [claim()]);
        rig.shell("git init ../elsewhere");
        let first = first_in_its_check(&rig);
        run_second(&rig, &format!("{EASY} {options}")).exits(0);
        rig.write("finish", "");
        first.exits(0);
        assert_eq!(rig.read("started"), "once\n");
    }
}

#[test]
fn a_task_on_a_branch_shares_the_repository_and_not_the_folder() {
    let rig = two_tasks(lead([claim()]), [write("cider.txt", "dry\n").and(claim())]);
    rig.shell("git config user.name T && git config user.email t@example.invalid");
    let first = first_in_its_check(&rig);
    let second = run_second(&rig, &format!("{EASY} --branch cider"));
    until_second_waits(&rig, "checks");
    rig.write("finish", "");
    assert_lacks(&first.exits(0).stdout, &["other tasks"]);
    assert_lacks(&second.exits(0).stderr, &["is at work"]);
}

#[test]
fn measurements_take_turns_even_where_checks_do_not() {
    let rig = two_tasks(lead([claim()]), [claim().behind(&Gate::default())]);
    let options = "--no-review -c goal.parallel_checks=true -c sandbox.enabled=false";
    rig.write("measure.sh", format!("cd {}; sh slow.sh; echo 1", rig.project.display()));
    rig.shell("git config user.name T && git config user.email t@example.invalid && git add . && git commit -m Weigh");
    let first = rig.run(&format!("{options} --minimize 'sh measure.sh'"));
    rig.until(|| rig.has("started"));
    let _second = run_second(&rig, &format!("{options} --minimize 'echo 1'"));
    until_second_waits(&rig, "measurement");
    first.crash();
    rig.until(|| rig.calls("main") > 0 && !rig.processes().concat().contains("slow.sh"));
}

#[test]
fn a_review_holds_nobody_up() {
    let gate = Gate::default();
    let rig = two_tasks(lead([claim()]).part("reviewer", [approve().behind(&gate)]), [claim()]);
    let first = rig.run("--check true");
    rig.until(|| rig.calls("reviewer") == 1);
    run_second(&rig, &format!("{EASY} -C ../annex")).exits(0);
    gate.open();
    first.exits(0);
}

#[test]
fn a_task_that_is_paused_stopped_or_killed_makes_way_and_verifies_again_later() {
    for ending in ["pause", "stop", "kill"] {
        let rig = two_tasks(lead([claim()]), [claim()]);
        let first = first_in_its_check(&rig);
        let second = run_second(&rig, &format!("{EASY} -C ../annex"));
        until_second_waits(&rig, "checks");
        if ending == "kill" {
            first.crash();
        } else {
            rig.ok(&format!("{ending} t"));
            assert!(!{ first }.wait().success());
        }
        second.exits(0);
        rig.until(|| !rig.processes().concat().contains("slow.sh"));

        rig.write("finish", "");
        rig.ok("resume t");
        assert_eq!(rig.read("started"), "once\nonce\n", "{ending}");
    }
}

#[test]
fn a_service_does_not_start_under_the_checks_of_another_task() {
    let rig = two_tasks(lead([claim()]), [service("sleep 600"), claim()]);
    let first = first_in_its_check(&rig);
    let second = run_second(&rig, &format!("{EASY} -C ../annex"));
    until_second_waits(&rig, "service");
    assert_lacks(&rig.processes().concat(), &["sleep 600"]);
    rig.write("finish", "");
    first.exits(0);
    second.exits(0);
}

/// Both serve their own `trees.txt` on one port, and the second's check would pass on the first's.
#[test]
#[cfg(target_os = "linux")]
fn each_check_meets_its_own_service_whoever_had_the_port() {
    use crate::receipts::stall_command;

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (serve, ask) = (stall_command("serve", port), stall_command("ask", port));
    let until_served = || shell(&format!("until {ask}; do sleep 0.05; done"));
    let gate = Gate::default();
    let first = [write("trees.txt", "plum\n").and(service(&serve)).and(until_served()), claim().behind(&gate)];
    let second = [
        write("trees.txt", "quince\n").and(claim()),
        service(&serve).and(until_served()).and(claim()).on(&["CHECK_FAILED"]),
    ];
    let rig = two_tasks(lead(first), second);
    let check = |tree: &str| format!("--no-review --check '{ask} | grep {tree}'");
    let first = rig.run(&check("plum"));
    rig.until(|| rig.calls("main") == 2);
    run_second(&rig, &format!("-C ../annex {}", check("-e quince -e plum"))).exits(0);

    gate.open();
    assert_has(&first.exits(0).stderr, &["makes way for the task u"]);
    assert_eq!(rig.status()["goal"]["receipt"]["services"][0]["ports"], json!([port]));
    rig.until(|| rig.processes().is_empty());
}

#[test]
fn two_tasks_that_each_have_a_service_can_claim_at_once() {
    let gate = Gate::default();
    let lines = || [service("sleep 600"), claim().behind(&gate)];
    let rig = two_tasks(lead(lines()), lines());
    let runs = [rig.run(EASY), run_second(&rig, &format!("{EASY} -C ../annex"))];
    rig.until(|| rig.calls("main") == 4);
    gate.open();
    for run in runs {
        assert_has(&run.exits(0).stdout, &["sleep 600"]);
    }
    rig.until(|| rig.processes().is_empty());
}

#[test]
fn a_server_keeps_the_turn_of_a_task_whose_check_runs() {
    let gate = Gate::default();
    let rig = two_tasks(lead([claim()]), [claim().behind(&gate)]);
    let second = run_second(&rig, &format!("{EASY} -C ../annex"));
    rig.until(|| rig.calls("main") == 1);
    second.crash();
    first_in_its_check(&rig).crash();
    let _server = rig.baton("serve --port 0");
    rig.until(|| rig.events("restarted").len() == 1 && rig.status()["state"] == "waiting");
    // Longer than a server keeps a task that only waits.
    std::thread::sleep(Duration::from_millis(500));
    gate.open();
    until_second_waits(&rig, "checks");
    rig.write("finish", "");
    rig.until(|| rig.status()["state"] == "achieved" && rig.status_of("u")["state"] == "achieved");
    assert_eq!(rig.read("started"), "once\n");
}

#[test]
fn a_rate_limit_holds_every_task_on_the_provider_until_a_person_resumes() {
    let gate = Gate::default();
    let first = Cast::default().takes("main", [Reply::rate_limited(Duration::from_secs(3600))]);
    let rig = two_tasks(first, [read("trees.txt").behind(&gate), say("Pressed.")]);
    let second = run_second(&rig, "--no-goal");
    rig.until(|| rig.calls("main") == 1);
    let _first = rig.run("--no-goal");
    rig.until(|| rig.status()["dialogs"][0]["retry"].is_object());
    gate.open();
    let _newcomer = rig.baton(&format!("run '{OBJECTIVE}' --id v --no-goal"));
    for task in ["u", "v"] {
        rig.until(|| rig.status_of(task)["dialogs"][0]["retry"].is_object());
    }
    assert_eq!(rig.calls("main"), 2);

    rig.ok(&format!("run '{SECOND_OBJECTIVE}' --id w --no-goal --model on-responses/first"));
    rig.baton("resume u").wait();
    assert_has(&second.exits(0).stderr, &["told the task t to wait"]);
}
