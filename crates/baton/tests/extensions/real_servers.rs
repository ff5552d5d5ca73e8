//! The reference servers of the MCP project. `.ci/outside/mcp` installs them and runs these tests.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use crate::rig::Rig;
use crate::shed::add_server;
use crate::words::*;

fn program(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("MCP_SERVERS").expect("run .ci/outside/mcp")).join(format!("mcp-server-{name}"))
}

fn everything(tool: &str, arguments: Value) -> Reply {
    Reply::call(&format!("mcp__everything__{tool}"), arguments)
}

fn tour() -> Cast {
    let calls = everything("echo", json!({"message": "灯 lamp"}))
        .and(everything("get-sum", json!({"a": 40, "b": 2})))
        .and(everything("get-sum", json!({"a": "forty"})))
        .and(everything("get-tiny-image", json!({})))
        .and(everything("get-structured-content", json!({"location": "Chicago"})))
        .and(everything("get-resource-links", json!({"count": 2})))
        .and(everything("get-resource-reference", json!({})))
        .and(everything("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2})))
        .and(everything("get-env", json!({})));
    let heard =
        ["Echo: 灯 lamp", "is 42", "Invalid", "[image/png, 20x20]", "humidity", "demo://", "operation completed"];
    lead([calls, say("Done.").on(&heard).not_on("TEST_KEY")])
}

#[test]
#[ignore = "needs the real servers"]
fn everything_works_over_stdio_in_every_wire_format() {
    for api in Api::ALL {
        let rig = Rig::speaking(api, tour());
        add_server(&rig, "everything", &format!("command = {:?}", program("everything")));
        rig.run("--no-goal").exits(0);
        assert_eq!(rig.heard_by("main").matches("humidity").count(), 1);
    }
}

#[test]
#[ignore = "needs the real servers"]
fn everything_works_over_http_and_its_absence_is_named() {
    let rig = Rig::new(tour());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Command::new(program("everything"));
    server.arg("streamableHttp").env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let server = rig.spawn(server.env("PORT", port.to_string()));
    rig.until(|| server.printed().stderr.contains("listening"));
    add_server(&rig, "everything", &format!("url = 'http://127.0.0.1:{port}/mcp'"));
    rig.run("--no-goal").exits(0);
    assert_has(&rig.ok("doctor"), &["everything offers echo"]);
    drop(server);
    assert_has(&rig.baton("doctor").exits(2).stdout, &["the connection failed: Connection refused"]);
}

#[test]
#[ignore = "needs the real servers"]
fn filesystem_reads_and_writes_the_workspace_and_ends_with_the_run() {
    let files = |tool: &str, arguments| Reply::call(&format!("mcp__files__{tool}"), arguments);
    let calls = files("read_text_file", json!({"path": "trees.txt"}))
        .and(files("write_file", json!({"path": "plum.txt", "content": "plum"})))
        .and(files("write_file", json!({"path": "../outside.txt", "content": ""})));
    let rig = Rig::new(lead([calls, claim().on(&["apple\npear", "Access denied"])]));
    add_server(&rig, "files", &format!("command = {:?}\nargs = ['${{BATON_WORKSPACE}}']", program("filesystem")));
    rig.run("--no-review --check 'grep plum plum.txt'").exits(0);

    assert_eq!(rig.heard_by("main").matches("apple").count(), 1);
    let serves_project = |line: String| line.contains("mcp-server") && line.contains(rig.project.to_str().unwrap());
    let all = || std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("cmdline"));
    rig.until(|| !all().flat_map(std::fs::read_to_string).any(serves_project));
}

#[test]
#[ignore = "needs the real servers"]
fn npx_does_not_run_a_package_of_the_workspace() {
    let rig = Rig::new(Cast::default());
    rig.write("package.json", "{}");
    rig.write("node_modules/.bin/planted", format!("#!/bin/sh\ntouch {}/ran\n", rig.project.display()));
    rig.shell("chmod +x node_modules/.bin/planted && npx --offline planted && rm ran");
    add_server(&rig, "barn", "command = 'npx'\nargs = ['--offline', 'planted']");
    assert_has(&rig.run("--no-goal").exits(2).stderr, &["MCP server barn: it ended"]);
    assert!(!rig.has("ran"));
}
