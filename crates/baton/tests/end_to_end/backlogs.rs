//! A backlog: places, one budget, the check of the base, and what a person can do to it.

use baton_scripted::Request;
use rustix::process::Signal;

use crate::branches::commit;
use crate::rig::{Process, Rig, files_under};
use crate::words::*;

/// Each file says `ISSUE-NAME`, and `script` is given that name with each request of main.
fn with_issues(names: &[&str], script: impl Fn(&str, &Request) -> Reply + Send + Sync + 'static) -> Rig {
    let rig = Rig::new(Cast::default().improvised("main", move |request| script(&issue(request), request)));
    for name in names {
        rig.write(format!("../issues/{name}.md"), format!("Plant ISSUE-{name} now.\n"));
    }
    rig
}

fn issue(request: &Request) -> String {
    request.heard().split("ISSUE-").nth(1).unwrap().split(' ').next().unwrap().into()
}

fn plants(name: &str) -> Reply {
    write(name, "planted\n").and(claim())
}

/// It never ends, and never repeats itself.
fn digs(request: &Request) -> Reply {
    write("hole", &request.answers().to_string()).costing(1.0)
}

fn command(names: &str, options: &str) -> String {
    let files: Vec<String> = names.split(' ').map(|name| format!("../issues/{name}.md")).collect();
    format!("backlog {} --id g --no-review {options}", files.join(" "))
}

fn backlog<'a>(rig: &'a Rig, names: &str, options: &str) -> Process<'a> {
    rig.baton(&command(names, &format!("--check true {options}")))
}

/// The issue of each request so far.
fn asked(rig: &Rig) -> String {
    rig.requests("main").iter().map(|request| issue(request)).collect::<Vec<_>>().join(" ")
}

fn branches(rig: &Rig) -> String {
    rig.shell("git for-each-ref --format='%(refname:lstrip=4)' refs/heads/baton").replace('\n', " ").trim().into()
}

pub fn has_checkouts(rig: &Rig) -> bool {
    files_under(&rig.home).iter().any(|path| path.ends_with("trees.txt"))
}

#[test]
fn each_file_gives_a_branch_from_one_commit_and_the_report_names_the_conflicts() {
    let rig = with_issues(&["a", "b", "c", "d", "e"], |name, _| match name {
        "a" | "b" => write("trees.txt", &format!("{name}\n{}last\n", "-\n".repeat(8))).and(claim()),
        "c" => write("trees.txt", &format!("first\n{}c\n", "-\n".repeat(8))).and(claim()),
        "d" => goal_verify("blocked", "The ground is frozen."),
        _ => plants(name),
    });
    rig.write("trees.txt", format!("first\n{}last\n", "-\n".repeat(8)));
    commit(&rig, "true");
    let start = rig.shell("git rev-parse HEAD");
    assert_has(&backlog(&rig, "a b c d", "").exits(3).stderr, &["g.d: Blocked", "The ground is frozen"]);
    commit(&rig, "touch later");
    backlog(&rig, "a b c d e", "").exits(3);
    assert_eq!((branches(&rig).as_str(), rig.calls("main")), ("a b c e", 5));
    assert_eq!(rig.shell("git rev-parse baton/g/e^"), start);

    let objects = rig.shell("git count-objects");
    let report = rig.ok("report g");
    assert_has(&report, &["frozen", "baton/g/e at", "1 file, +1 -0", "1 check", "`trees.txt`: baton/g/a, baton/g/b\n"]);
    assert_eq!(rig.shell("git count-objects"), objects);
    let json: Value = serde_json::from_str(&rig.ok("report g --json")).unwrap();
    assert_eq!(json["conflicts"], json!([{"branches": ["baton/g/a", "baton/g/b"], "files": ["trees.txt"]}]));
    assert_has(&rig.ok("status"), &["project", "g is blocked: 4 achieved, 1 blocked", "Total: 5 tasks"]);

    rig.ok("delete g");
    assert_eq!((rig.task_names().len(), branches(&rig).as_str()), (0, "a b c e"));
    rig.baton("status g").exits(2);
}

#[test]
fn a_task_that_asks_gives_up_its_place_and_an_answer_puts_it_back_in_line() {
    let gate = Gate::default();
    let slow = gate.clone();
    let rig = with_issues(&["a", "b", "c", "d"], move |name, request| match (name, request.answers()) {
        ("a" | "d", 0) => ask_human("Which way?"),
        ("b", _) => plants(name).behind(&slow),
        _ => plants(name),
    });
    let run = backlog(&rig, "a b c d", "--jobs 1");
    rig.until(|| asked(&rig) == "a b");
    rig.ok("answer g.a North");
    assert_eq!(rig.status_of("g")["members"][2]["outcome"], "queued");
    gate.open();
    assert_has(&run.exits(4).stderr, &["baton answer g.d"]);
    assert_eq!(asked(&rig), "a b a c d");
    rig.ok("answer g.d South");
    backlog(&rig, "a b c d", "").exits(0);
    rig.until(|| !has_checkouts(&rig));
}

#[test]
fn a_question_with_a_default_gives_up_its_place_until_its_deadline() {
    let rig = with_issues(&["a", "b"], |name, request| match (name, request.answers()) {
        ("a", 0) => Reply::call("ask_human", json!({"question": "Which way?", "default": "North"})),
        _ => plants(name),
    });
    let mut run = backlog(&rig, "a b", "--jobs 1 -c limits.question=1h");
    rig.until(|| branches(&rig) == "b");
    assert!(!run.has_ended());
    rig.ok("answer g.a South");
    run.exits(0);

    rig.ok("delete g");
    rig.shell("git branch -D baton/g/a");
    backlog(&rig, "a", "-c limits.question=3s").exits(0);
}

#[test]
fn a_second_process_hands_over_its_files_and_its_resume_and_drives_nothing() {
    let gate = Gate::default();
    let slow = gate.clone();
    let rig = with_issues(&["a", "b", "c"], move |name, request| match (name, request.answers()) {
        ("a", 0) => goal_verify("blocked", "Too dry."),
        ("b", _) => plants(name).behind(&slow),
        _ => plants(name),
    });
    let run = backlog(&rig, "a b", "--jobs 1");
    rig.until(|| asked(&rig) == "a b");
    assert_has(&backlog(&rig, "a b c", "").exits(1).stderr, &[&format!("process {}", run.id())]);
    assert_has(&rig.baton("resume g.a").exits(1).stderr, &["resumed"]);
    assert_eq!(asked(&rig), "a b");
    gate.open();
    run.exits(0);
    assert_eq!(asked(&rig), "a b a c");
}

#[test]
fn a_greedy_task_lets_the_others_go_first_and_the_budget_holds_across_restarts() {
    let rig = with_issues(&["a", "b", "c", "d"], |name, request| match name {
        "a" if request.answers() < 9 => digs(request),
        _ => plants(name).costing(1.0),
    });
    assert_has(&backlog(&rig, "a b c d", "--jobs 1 --budget 8").exits(3).stderr, &["$8.00 of $8.00", "--budget"]);
    assert_eq!(asked(&rig), "a a a a b c d a");
    backlog(&rig, "a b c d", "").exits(3);
    rig.baton("resume g.a").exits(3);
    // What a deleted task has spent still counts.
    rig.ok("delete g.b");
    backlog(&rig, "a", "--budget 9").exits(3);
    assert_eq!(rig.calls("main"), 9);
    rig.ok("resume g --budget 20");
    assert_eq!(branches(&rig), "a b c d");
}

#[test]
fn two_tasks_that_are_resumed_apart_from_their_backlog_share_its_budget() {
    let gate = Gate::default();
    let slow = gate.clone();
    let rig = with_issues(&["a", "b"], move |name, request| match (name, request.answers()) {
        (_, 0) => goal_verify("blocked", "Too dry.").costing(1.0),
        ("a", 1) => digs(request).behind(&slow),
        _ => digs(request),
    });
    backlog(&rig, "a b", "--jobs 1 --budget 5").exits(3);
    let first = rig.baton("resume g.a");
    rig.until(|| rig.calls("main") == 3);
    rig.baton("resume g.b").exits(3);
    gate.open();
    first.exits(3);
    assert_eq!(asked(&rig), "a b a b b b");
}

#[test]
fn a_blocked_task_keeps_its_checkout_until_it_is_stopped_and_its_work_outlasts_that() {
    let rig = with_issues(&["a"], |name, request| match request.answers() {
        0 => write(name, "planted\n").and(goal_verify("blocked", "The ground is frozen.")),
        _ => claim(),
    });
    backlog(&rig, "a", "").exits(3);
    rig.ok("gc --older-than 0s");
    assert!(has_checkouts(&rig));
    rig.ok("stop g");
    rig.ok("gc --older-than 0s");
    assert!(!has_checkouts(&rig));
    rig.ok("resume g");
    assert_eq!(rig.shell("git show baton/g/a:a"), "planted\n");
}

#[test]
fn each_branch_gets_one_pull_request_into_the_branch_that_the_backlog_began_on() {
    let rig = with_issues(&["a", "b"], |name, _| plants(name));
    rig.configure(r#"pull_request = 'test -e ../open && echo "$BATON_BRANCH $BATON_BASE" >> ../opened'"#);
    rig.shell("git switch -qc trunk; git init -q --bare ../remote; git remote add origin ../remote");
    backlog(&rig, "a b", "--pr --jobs 1").exits(3);
    rig.shell("touch ../open; git switch -qc elsewhere");
    for _ in 0..2 {
        backlog(&rig, "a b", "--pr").exits(0);
    }
    assert_eq!(rig.read("../opened"), "baton/g/a trunk\nbaton/g/b trunk\n");
}

#[test]
fn a_budget_raises_no_limit_of_a_task() {
    let rig = with_issues(&["a"], |_, request| digs(request));
    assert_has(&backlog(&rig, "a", "--budget 9 -c limits.cost_usd=2").exits(3).stderr, &["limits.cost_usd = 2"]);
    backlog(&rig, "a", "--budget 90").exits(3);
    assert_eq!(rig.calls("main"), 2);
}

#[test]
fn checks_that_fail_on_the_base_stop_the_backlog_until_that_is_mended_or_allowed() {
    let rig = with_issues(&["a", "b"], |name, _| plants(name));
    let needs_soil = command("a", "--check 'cat soil' --detach");
    rig.write("soil", "uncommitted");
    let printed = rig.baton(&needs_soil).exits(3);
    assert_has(&printed.stderr, &["`cat soil` failed", "No such file", "--allow-red"]);
    assert_has(&rig.ok("report g"), &["`cat soil` failed"]);
    assert_eq!((printed.stdout.as_str(), rig.calls("main")), ("", 0));
    commit(&rig, "true");
    assert_eq!(rig.ok(&needs_soil), "g\n");
    rig.until(|| rig.status_of("g")["state"] == "achieved");

    rig.ok("delete g");
    rig.ok(&command("b", "--check 'cat b' --allow-red"));
    rig.until(|| !has_checkouts(&rig));
}

#[test]
fn the_base_is_checked_with_the_repositorys_own_setup_and_checks() {
    let rig = with_issues(&["a"], |name, _| plants(name));
    rig.write(".baton/config.toml", "setup = 'echo made-$((6 * 7)) > tool'\nchecks = ['cat tool; false']");
    assert_has(&rig.baton(&command("a", "")).exits(3).stderr, &["made-42"]);
}

#[test]
fn the_check_of_the_base_waits_for_its_turn_and_a_stop_is_no_failure_of_it() {
    let rig = with_issues(&["a"], |name, _| plants(name));
    let waits = format!("touch started; until [ -e {} ]; do sleep 0.02; done", rig.project.join("go").display());
    let other = rig.baton(&format!("run 'Plant ISSUE-x now' --id t --no-review --check '{waits}'"));
    rig.until(|| rig.has("started"));
    let run = backlog(&rig, "a", "");
    rig.until(|| run.printed().stderr.contains("after the task t"));
    rig.ok("stop t");
    other.exits(5);
    run.exits(0);

    rig.ok("delete g");
    rig.shell("git branch -D baton/g/a");
    let run = rig.baton(&command("a", &format!("--check '{waits}'")));
    rig.until(|| rig.stores("checkouts/base/started"));
    run.signal(Signal::INT);
    run.exits(5);
    rig.until(|| rig.processes().is_empty());
    rig.write("go", "");
    rig.ok("resume g");
}

#[test]
fn bad_files_and_options_start_nothing() {
    let rig = with_issues(&["a", "A", "more/a", "taken"], |name, _| plants(name));
    rig.write("../issues/empty.md", "\u{feff}\r\n");
    rig.shell("git branch baton/g/taken");
    for (names, options, part) in [
        ("a empty", "", "empty.md is empty"),
        ("a missing", "", "cannot read"),
        ("a more/a", "", "would both be the task g.a"),
        ("a A", "", "would both be the task g.a"),
        ("a taken", "", "baton/g/taken already"),
        ("a", "--jobs 0", "--jobs"),
        ("a", "--budget nan", "--budget"),
        ("a", "--branch fix", "--branch"),
        ("a", "--model nobody/none", "nobody"),
        ("a", "--check no-such-program", "no-such-program"),
        ("a", "--pr", "remote"),
    ] {
        assert_has(&backlog(&rig, names, options).exits(2).stderr, &[part]);
    }
    assert!(!rig.home.join("groups").exists() && rig.task_names().is_empty());
}

#[test]
fn files_as_people_name_and_edit_them() {
    let rig = with_issues(&[], |name, _| plants(name));
    rig.write("../issues/Fix the gate.md", "\u{feff}Plant ISSUE-a now.\r\nPlease.\r\n");
    rig.write("../issues/灯.md", "Plant ISSUE-b now.");
    let both = "backlog '../issues/Fix the gate.md' ../issues/灯.md ../issues/../issues/灯.md --check true --no-review";
    rig.ok(both);
    rig.ok(both);
    assert_has(&branches(&rig), &["Fix-the-gate"]);
    assert_eq!((rig.task_names().len(), rig.calls("main")), (2, 2));
    assert_has(&rig.ok("report"), &["2 achieved"]);
    assert_has(&rig.baton(&format!("{both} --check ls")).exits(2).stderr, &["another check"]);
    rig.write("../issues/灯.md", "Plant ISSUE-c now.");
    assert_has(&rig.baton(both).exits(2).stderr, &["灯.md has changed"]);
}

#[test]
fn a_signal_or_a_stop_ends_the_backlog_as_it_would_a_run() {
    let rig = with_issues(&["a", "b"], |name, request| match request.model.as_str() {
        "first" => say("Thinking.").stalled(),
        _ => plants(name),
    });
    let run = backlog(&rig, "a b", "--jobs 1");
    rig.until(|| rig.calls("main") == 1);
    run.signal(Signal::TERM);
    run.exits(143);
    assert_has(&rig.ok("status g"), &["No process is driving it"]);

    let run = backlog(&rig, "a b", "");
    rig.until(|| rig.calls("main") == 2);
    run.signal(Signal::INT);
    run.exits(5);
    backlog(&rig, "a b", "").exits(5);

    let run = rig.baton("resume g");
    rig.until(|| rig.calls("main") == 3);
    rig.ok("stop g");
    run.exits(5);
    assert_eq!(asked(&rig), "a a a");
    rig.ok("resume g --model on-chat/second");
    assert_eq!(branches(&rig), "a b");
}

#[test]
fn a_server_carries_a_killed_backlog_on_within_its_places_and_its_budget() {
    let gate = Gate::default();
    let slow = gate.clone();
    let rig = with_issues(&["a", "b", "c"], move |name, request| match (name, request.answers()) {
        ("a", 0) => ask_human("Which way?").costing(1.0),
        ("b", _) => plants(name).costing(1.0).behind(&slow),
        ("c", _) => digs(request),
        _ => plants(name).costing(1.0),
    });
    let run = backlog(&rig, "a b c", "--jobs 1 --budget 4.5");
    let server = rig.baton("serve --port 0");
    rig.until(|| asked(&rig) == "a b" && !server.printed().stdout.is_empty());
    run.crash();
    rig.until(|| asked(&rig) == "a b b");
    rig.ok("answer g.a North");
    gate.open();
    rig.until(|| rig.status_of("g")["state"] == "blocked");
    assert_eq!(asked(&rig), "a b b a c c");
}

/// Kills `command` at ever later commits until it ends well. Gives how often it was killed.
pub fn kill_until_done(rig: &Rig, command: &str) -> usize {
    let is_killed =
        |at: &usize| rig.spawn(rig.command(command).env("BATON_KILL_AT_COMMIT", at.to_string())).was_killed();
    (1..).take_while(is_killed).count()
}

#[test]
fn kills_double_nothing() {
    let rig = with_issues(&["a", "b", "c"], |name, _| plants(name));
    assert!(kill_until_done(&rig, &command("a b c", "--check true --jobs 2")) > 3);
    for name in ["a", "b", "c"] {
        assert_eq!(rig.shell(&format!("git log --format= --name-only HEAD..baton/g/{name}")), format!("{name}\n"));
        assert_eq!(rig.shell(&format!("git reflog baton/g/{name}")).lines().count(), 1);
    }
    rig.until(|| !has_checkouts(&rig));
}

#[test]
fn the_report_has_the_words_of_each_caveat() {
    let doubting = json!({"verdict": "achieved", "summary": "Planted.", "caveats": "The *frost* may come."});
    let rig = with_issues(&["fig"], move |name, _| write(name, "planted\n").and(Reply::call("goal_verify", &doubting)));
    backlog(&rig, "fig", "").exits(0);
    assert_has(&rig.ok("report g"), &[r"- g.fig: The lead's caveats: The \*frost\* may come."]);
}
