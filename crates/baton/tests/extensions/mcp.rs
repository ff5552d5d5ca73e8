//! What a task does with MCP servers, sound and unsound.

use crate::rig::Rig;
use crate::shed::{self, PIXEL, add_server, has_processes, logged, use_tool};
use crate::words::*;

const ECHOED: &str = "echo got \"rake\"";

fn with_shed(cast: Cast, lines: &str) -> Rig {
    let rig = Rig::new(cast);
    shed::install(&rig, lines);
    rig
}

fn external_tools(rig: &Rig, speaker: &str) -> Vec<String> {
    rig.requests(speaker)[0].tools.iter().filter(|tool| tool.starts_with("mcp__")).cloned().collect()
}

#[test]
fn every_page_of_tools_is_offered_and_every_kind_of_result_comes_back() {
    let calls = ["photo", "count", "fail", "odd_name"].into_iter().map(use_tool).fold(use_tool("echo"), Reply::and);
    let heard = [ECHOED, "[image/png, 1x1]", "{\"rakes\":3}", "the door is stuck", "odd.name got"];
    let rig = with_shed(lead([calls, say("Done.").on(&heard)]), "");
    rig.run("--no-goal -c providers.on-chat.images=true").exits(0);

    assert_eq!(external_tools(&rig, "main").len(), 9);
    assert_has(&rig.requests("main")[1].body, &[PIXEL]);
    let failed: Vec<Value> =
        rig.events("tool_finished").into_iter().filter(|event| event["output"]["is_error"] == true).collect();
    assert_eq!((failed.len(), &failed[0]["tool"]), (1, &json!("mcp__shed__fail")));
    assert_eq!(logged(&rig, "process ").len(), 1);
}

#[test]
fn servers_with_and_without_a_handshake_work() {
    for mood in ["modern", "brittle"] {
        let rig = with_shed(lead([use_tool("echo"), say("Done.").on(&[ECHOED])]), &format!("env.SHED_MOOD = '{mood}'"));
        rig.run("--no-goal").exits(0);
        assert_eq!(logged(&rig, "initialize").len(), usize::from(mood == "brittle"));
    }
}

#[test]
fn an_agent_has_only_the_tools_that_its_file_lists() {
    let agents = ["worker", "explorer", "keeper", "counter"];
    let tasks = agents.map(|agent| json!({"agent": agent, "task": format!("{agent}: look")}));
    let main = move |request: &baton_scripted::Request| match request.answers() {
        0 => Reply::call("delegate", json!({"tasks": tasks})),
        _ if request.heard().matches("Looked.").count() == agents.len() => claim(),
        _ => say("Waiting."),
    };
    let refused = |tool| [use_tool(tool), reply("Looked.").on(&["You have no tool"])];
    let cast = Cast::default()
        .improvised("main", main)
        .part("worker", refused("invented"))
        .part("explorer", refused("echo"))
        .part("counter", refused("echo"))
        .part("keeper", [use_tool("count"), reply("Looked.").on(&["rakes"])])
        .part("reviewer", [use_tool("echo"), approve().on(&["You have no tool"])]);
    let rig = with_shed(cast, "");
    rig.write(".baton/agents/keeper.md", "---\ntools: [read, mcp__shed]\n---\nKeep.");
    rig.write(".baton/agents/counter.md", "---\ntools: [mcp__shed__count]\n---\nCount.");
    rig.run("--check true").exits(0);

    let speakers = ["main", "worker", "keeper", "counter", "explorer", "reviewer"];
    assert_eq!(speakers.map(|speaker| external_tools(&rig, speaker).len()), [9, 9, 9, 1, 0, 0]);
    assert_eq!(logged(&rig, "tools/call "), ["count"]);
}

#[test]
fn a_call_that_takes_too_long_is_cancelled_and_a_stuck_server_is_replaced() {
    let timed_out = || use_tool("hang").on(&["no answer came within 500ms"]);
    let rig = with_shed(lead([use_tool("hang"), timed_out(), timed_out(), say("Done.")]), "timeout = '500ms'");
    rig.run("--no-goal").exits(0);
    assert!(!logged(&rig, "notifications/cancelled").is_empty());
    assert_eq!(logged(&rig, "process ").len(), 2);
}

#[test]
fn a_server_that_dies_is_started_again_for_the_next_call() {
    let told = ["exit status: 7", "the roof fell in", "may have run"];
    // The child holds the server's pipes open.
    let lines = [use_tool("spawn").and(use_tool("die")), use_tool("echo").on(&told), say("Done.").on(&[ECHOED])];
    let rig = with_shed(lead(lines), "");
    rig.run("--no-goal").exits(0);
    assert_eq!(logged(&rig, "tools/call "), ["spawn", "die", "echo"]);
}

#[test]
fn a_server_that_never_starts_is_named_and_no_task_is_made() {
    for (lines, problem) in [
        ("command = 'no-such-program'", "could not start \"no-such-program\""),
        (
            "command = 'sh'\nargs = ['-c', 'echo no licence >&2; exit 3']",
            "it ended (exit status: 3); it printed: no licence",
        ),
        ("command = 'sleep'\nargs = [60]\nstart_timeout = '200ms'", "not ready within 200ms"),
        ("command = 'sh'\nenv.A = '${NEVER_SET}'", "env.A needs the environment variable NEVER_SET"),
        ("url = 'ftp://127.0.0.1'", "starts with http://"),
        (&format!("url = '{}'", shed::serve_http("wanted")), "it refused access"),
        ("args = ['x']", "give either `command` or `url`"),
    ] {
        let rig = Rig::new(Cast::default());
        add_server(&rig, "barn", lines);
        assert_has(&rig.run("--no-goal").exits(2).stderr, &["mcp.barn", problem]);
        assert!(rig.task_names().is_empty());
    }
}

#[test]
fn a_list_without_end_is_refused_and_a_server_can_be_left_out() {
    let rig = with_shed(lead([say("Done.")]), "env.SHED_MOOD = 'endless'");
    assert_has(&rig.run("--no-goal").exits(2).stderr, &["100 pages", "-c mcp.shed.enabled=false"]);
    rig.run("--no-goal -c mcp.shed.enabled=false").exits(0);
    assert_eq!((logged(&rig, "process ").len(), external_tools(&rig, "main").len()), (1, 0));
}

#[test]
fn an_agent_that_lists_an_unknown_tool_is_named() {
    let rig = with_shed(Cast::default(), "");
    rig.write(".baton/agents/keeper.md", "---\ntools: [mcp__shed__mow]\n---\nKeep.");
    assert_has(&rig.run("--no-goal").exits(2).stderr, &["agent keeper", "mcp__shed__mow"]);
}

#[test]
fn a_stubborn_server_and_its_children_end_with_the_run() {
    let rig = with_shed(lead([use_tool("spawn"), say("Done.").on(&["spawned"])]), "env.SHED_MOOD = 'stubborn'");
    rig.run("--no-goal").exits(0);
    assert_eq!(logged(&rig, "process ").len(), 2);
    rig.until(|| !has_processes(&rig));
}

#[test]
fn a_crash_ends_the_server_repeats_no_call_and_keeps_the_list_of_tools() {
    let lines =
        [use_tool("spawn").and(use_tool("hang")), say("Paused.").on(&["may have run"]), use_tool("echo"), say("Done.")];
    let rig = with_shed(lead(lines), "env.SHED_MOOD = 'stubborn'");
    let run = rig.run("--no-goal");
    rig.until(|| !logged(&rig, "tools/call hang").is_empty());
    run.crash();
    rig.until(|| !has_processes(&rig));

    rig.run("--no-goal").exits(0);
    assert_eq!(logged(&rig, "initialize").len(), 1, "no call, so no server");
    rig.ok("send t Again");
    rig.run("--no-goal -c mcp.shed.env.SHED_MOOD=changed").exits(0);
    assert_eq!(logged(&rig, "tools/call "), ["spawn", "hang", "echo"]);
    assert_has(&rig.requests("main")[3].body, &["The stubborn shed's echo."]);
}

#[test]
fn stopping_does_not_wait_for_a_call() {
    let rig = with_shed(lead([use_tool("hang")]), "");
    let run = rig.run("--no-goal");
    rig.until(|| !logged(&rig, "tools/call hang").is_empty());
    rig.ok("stop t");
    run.exits(5);
    rig.until(|| !has_processes(&rig));
}
