//! The server as the driver of tasks that have no other.

use rustix::process::Signal;

use crate::rig::Rig;
use crate::words::*;

fn one_slow_job() -> Cast {
    lead([background(slow_command()), claim().on(&[FINISHED])])
}

#[test]
fn a_signal_ends_the_server_and_leaves_commands_running() {
    for signal in [Signal::INT, Signal::TERM] {
        let rig = Rig::new(one_slow_job());
        let server = rig.serve();
        server.start("t");
        rig.until(|| rig.has("started"));
        let _open_page = server.stream("/tasks/t", &[]);
        server.process.signal(signal);
        server.process.exits(0);
        let server = rig.serve();
        rig.write("finish", "");
        server.until_state("t", "achieved");
        assert_eq!(rig.read("started"), "once\n");
    }
}

#[test]
fn another_drivers_task_is_shown_controlled_and_taken_over() {
    let rig = Rig::new(lead([background(slow_command()), say("Yes.").on(&["Still there?"]), claim().on(&[FINISHED])]));
    let server = rig.serve();
    let mut page = server.stream("/tasks/t", &[]);
    let run = rig.run(EASY);
    page.find(|sent| sent.data.to_string().contains("Waiting on")).unwrap();
    server.post("tasks/t/send", json!({"text": "Still there?"}));
    page.find(|sent| sent.data.to_string().contains("<p>Yes.</p>")).unwrap();
    rig.until(|| server.get("tasks/t")["answer"] == "Yes.");
    run.crash();
    rig.write("finish", "");
    server.until_state("t", "achieved");
}

#[test]
fn a_task_that_was_let_go_wakes_for_a_timer_and_for_the_command_line() {
    let rig = Rig::new(lead([Reply::call("sleep", json!({"seconds": 3})), ask_human("Now?"), claim().on(&["Go"])]));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "asking");
    rig.until(|| !rig.has(rig.home.join("tasks/t/driver.sock")));
    rig.ok("answer t Go");
    server.until_state("t", "achieved");
    assert!(rig.events("restarted").is_empty());
}

#[test]
fn a_malformed_task_shows_its_diagnostic_and_can_be_archived() {
    let rig = Rig::new(lead([claim()]));
    rig.run(EASY).exits(0);
    rig.write(rig.home.join("tasks/t/task.db"), "not a database, but long enough to be read as one");
    let server = rig.serve();
    let status = server.get("tasks/t");
    assert_eq!(status["state"], "malformed");
    assert_has(&server.page("/tasks/t"), &["This task is malformed", status["diagnostic"].as_str().unwrap()]);
    server.start("other");
    server.until_state("other", "achieved");
    server.post("tasks/t/archive", json!({}));
    assert_has(&server.page("/archive"), &["href=\"/tasks/t\""]);
}

#[test]
fn a_task_that_cannot_be_driven_says_why_until_it_can() {
    let rig = Rig::new(lead([ask_human("Now?"), claim()]));
    rig.run(EASY).exits(4);
    let moved = rig.root.path().join("moved");
    let mut command = rig.command("serve --port 0");
    std::fs::rename(&rig.project, &moved).unwrap();
    let server = rig.served(rig.spawn(command.current_dir(&moved)));
    rig.until(|| server.get("tasks/t")["diagnostic"].to_string().contains("no folder"));
    server.post("tasks/t/resume", json!({"workspace": moved}));
    server.post("tasks/t/answer", json!({"text": "Go"}));
    server.until_state("t", "achieved");
    assert_eq!(server.get("tasks/t")["diagnostic"], Value::Null);
}

#[test]
fn a_task_starts_where_git_is_slow() {
    let rig = Rig::new(lead([claim()]));
    let git = rig.shell("command -v git");
    rig.write("../bin/git", format!("#!/bin/sh\ncase $* in *' status '*) sleep 1 ;; esac\nexec {} \"$@\"", git.trim()));
    rig.shell("chmod +x ../bin/git");
    let path = format!("{}/bin:{}", rig.root.path().display(), std::env::var("PATH").unwrap());
    let server = rig.served(rig.spawn(rig.command("serve --port 0").env("PATH", path)));
    server.start("t");
    server.until_state("t", "achieved");
}

#[test]
fn a_home_has_one_server() {
    let rig = Rig::new(lead([]));
    let _first = rig.serve();
    assert_has(&rig.baton("serve --port 0").exits(1).stderr, &["served already"]);
}

#[test]
fn an_mcp_server_keeps_its_state_while_the_task_waits() {
    const COUNTER: &str = r#"while read -r line; do
        id=$(echo "$line" | grep -o '"id":[0-9]*' | head -n 1)
        case $line in
            *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
                "serverInfo":{"name":"counter","version":"1"}}' ;;
            *tools/list*) answer='"result":{"tools":[{"name":"next","inputSchema":{"type":"object"}}]}' ;;
            *tools/call*) count=$((count + 1)); answer='"result":{"content":[{"type":"text","text":"n='$count'"}]}' ;;
            *) answer='"error":{"code":-32601,"message":"unknown"}' ;;
        esac
        [ -z "$id" ] || echo '{"jsonrpc":"2.0",'$id,$answer}
    done"#;
    let (next, nap) = (Reply::call("mcp__counter__next", "{}"), Reply::call("sleep", json!({"seconds": 3})));
    let rig = Rig::new(lead([next.clone(), nap.on(&["n=1"]), next, claim().on(&["n=2"])]));
    rig.configure(&format!("mcp.counter = {{ command = 'sh', args = ['-c', {}] }}", json!(COUNTER)));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "achieved");
}
