//! The MCP servers that an editor passes on.

use crate::editor::{Editor, complaint};
use crate::rig::{Rig, files_under};
use crate::shed::{has_processes, install, logged, serve_http, use_tool};
use crate::words::*;

const TOKEN: &str = "shed-token-5b1e77a0c4";

#[test]
fn a_stdio_server_gets_its_values_as_they_are() {
    const ODD: &str = "${HOME} \"it's\" $${x}\n\\";
    let rig = Rig::new(lead([Reply::call("mcp__My-shed__surroundings", json!({})), say("Done.").on(&[ODD])]));
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    let env = json!([{"name": "SHED_LOG", "value": rig.root.path().join("shed.log")}, {"name": "ODD", "value": ODD}]);
    let args = ["--exact", "shed::serve_stdio", "--ignored", "--nocapture"];
    editor.start(json!([{"name": "My shed", "command": std::env::current_exe().unwrap(), "args": args, "env": env}]));
    assert_eq!(editor.prompt("Look around"), "Done.");
    assert_eq!(editor.card("mcp__My-shed__surroundings")["status"], "completed");
    editor.quit();
    rig.until(|| !has_processes(&rig));
}

#[test]
fn a_header_is_not_stored_and_comes_back_with_a_loaded_conversation() {
    let echo = || [use_tool("echo"), say("Done.").on(&["echo got"])];
    let rig = Rig::new(lead([echo(), echo()].concat()));
    let headers = json!([{"name": "Authorization", "value": format!("Bearer {TOKEN}")}]);
    let servers = json!([{"type": "http", "name": "shed", "url": serve_http(TOKEN), "headers": headers}]);
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    editor.start(servers.clone());
    assert_eq!(editor.prompt("Echo"), "Done.");
    let id = editor.id();
    editor.quit();

    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    editor.load_with(&id, servers);
    assert_eq!(editor.prompt("Again"), "Done.");
    editor.quit();
    for path in files_under(&rig.home) {
        assert_lacks(&String::from_utf8_lossy(&std::fs::read(path).unwrap()), &[TOKEN]);
    }
}

#[test]
fn a_server_that_cannot_start_is_named() {
    let rig = Rig::new(lead([]));
    let mut editor = Editor::connect(&rig, &mut rig.command("acp"));
    let servers = json!([{"name": "barn", "command": rig.project.join("none"), "args": [], "env": []}]);
    assert_has(&complaint(&editor.start(servers)), &["barn"]);
}

#[test]
fn a_server_keeps_running_from_one_prompt_to_the_next() {
    let echo = || [use_tool("echo"), say("Done.").on(&["echo got"])];
    let rig = Rig::new(lead([echo(), echo()].concat()));
    install(&rig, "");
    let mut editor = Editor::open(&rig);
    editor.prompt("Echo");
    editor.prompt("Again");
    assert_eq!(logged(&rig, "process ").len(), 1);
}
