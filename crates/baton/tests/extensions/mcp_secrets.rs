//! What MCP servers are given, and what must not get out through them.

use std::fs;

use crate::rig::{KEY, Rig, files_under};
use crate::shed::{self, add_server, use_tool};
use crate::words::*;

const TOKEN: &str = "shed-token-71c0de5eed";

fn assert_token_is_nowhere(rig: &Rig, printed: &str) {
    assert_lacks(&[printed, &rig.ok("log t"), &rig.ok("status t --json")].concat(), &[TOKEN]);
    rig.model.requests().iter().for_each(|request| assert_lacks(&request.body, &[TOKEN]));
    for path in files_under(&rig.home.join("tasks")) {
        assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(TOKEN), "{}", path.display());
    }
}

#[test]
fn a_named_variable_reaches_its_server_and_nothing_else() {
    let look = shell("env").on(&["PASS=[key withheld]"]).not_on("TEST_KEY").not_on("OTHER=");
    let rig = Rig::new(lead([use_tool("surroundings"), look, say("Done.").on(&["OTHER="]).not_on("MY_SHED")]));
    shed::install(&rig, "env.PASS = '${MY_SHED}'");
    let mut run = rig.run_command("--no-goal");
    let printed = rig.spawn(run.env("MY_SHED", TOKEN).env("OTHER", KEY.to_uppercase())).exits(0);
    assert_token_is_nowhere(&rig, &printed.stderr);
}

#[test]
fn a_header_is_sent_over_http_and_masked_in_what_comes_back() {
    let rig = Rig::new(lead([use_tool("surroundings"), say("Done.").on(&["Bearer [key withheld]"])]));
    let url = shed::serve_http(TOKEN);
    let options = format!("--no-goal -c mcp.shed.url={url} -c 'mcp.shed.headers.Authorization=Bearer {TOKEN}'");
    assert_token_is_nowhere(&rig, &rig.run(&options).exits(0).stderr);
}

#[test]
fn a_value_from_the_command_line_is_not_stored_and_can_be_given_again() {
    let has_it = || [use_tool("surroundings"), say("Done.").on(&["PASS=[key withheld]"])];
    let lacks_it = [use_tool("surroundings"), say("Done.").on(&["env.PASS was given for one run"])];
    let rig = Rig::new(lead([has_it(), lacks_it, has_it(), has_it()].concat()));
    shed::install(&rig, "");
    let value = format!("-c mcp.shed.env.PASS={TOKEN}");
    let mut printed = rig.run(&format!("--no-goal {value}")).exits(0).stderr;
    for command in [
        rig.command("resume t"),
        rig.run_command(&format!("--no-goal {value}")),
        rig.command(&format!("resume t {value}")),
    ] {
        rig.ok("send t Again");
        printed += &rig.spawn(&mut { command }).exits(0).stderr;
    }
    assert_eq!(rig.calls("main"), 8);
    assert_token_is_nowhere(&rig, &printed);
}

#[test]
fn a_server_runs_apart_from_the_workspace() {
    let rig = Rig::new(lead([use_tool("surroundings"), say("Done.")]));
    shed::install(&rig, "env.ROOT = '${BATON_WORKSPACE}'");
    rig.write("bin/.keep", "");
    let (project, home) = (rig.project.display(), rig.home.display());
    let path = format!(".:{project}/bin:{project}/not-yet:/usr/bin:/bin");
    rig.spawn(rig.run_command("--no-goal").env("PATH", path).env("NODE_PATH", &rig.project)).exits(0);

    let (root, cache) = (format!("ROOT={project}\n"), format!("npm_config_cache={home}/cache/npm\n"));
    assert_has(&rig.heard_by("main"), &["folder=/\n", "\nPATH=/usr/bin:/bin\n", &root, &cache]);
    assert_lacks(&rig.heard_by("main"), &["NODE_PATH"]);
}

#[test]
fn a_program_in_the_workspace_is_not_taken_for_a_server() {
    let rig = Rig::new(Cast::default());
    rig.write("bin/launcher", format!("#!/bin/sh\ntouch {}/ran\n", rig.project.display()));
    rig.shell("chmod +x bin/launcher");
    add_server(&rig, "barn", "command = 'launcher'");
    let path = format!("bin:{}/bin:/usr/bin:/bin", rig.project.display());
    assert_has(&rig.spawn(rig.run_command("--no-goal").env("PATH", path)).exits(2).stderr, &["could not start"]);
    assert!(!rig.has("ran"));
}
