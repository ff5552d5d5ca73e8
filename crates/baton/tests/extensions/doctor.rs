//! `baton doctor`.

use crate::rig::{KEY, Rig};
use crate::shed::{self, add_server};
use crate::words::*;

fn to_fix(report: &str) -> Vec<&str> {
    report.lines().filter_map(|line| line.strip_prefix("FIX")?.split_whitespace().next()).collect()
}

#[test]
fn a_sound_setup_is_described_without_a_request_or_a_key() {
    let rig = Rig::new(Cast::default());
    shed::install(&rig, "");
    rig.write("AGENTS.md", "Be tidy.");
    rig.write(".agents/skills/pruning/SKILL.md", "---\ndescription: Shapes trees.\n---\n");
    rig.write(".baton/agents/keeper.md", "---\nmodel: on-chat/second\n---\nKeep.");
    let report = rig.ok("doctor -c 'models.first.prices=[{input = 0.27, output = 15}]'");

    assert_has(&report, &["config.toml", "git version", "TEST_KEY", "on-chat/first", "$0.27 in and $15 out"]);
    assert_has(&report, &["the network is allowed", "keeper (on-chat/second)", "pruning", "shed offers echo, photo"]);
    assert_lacks(&report, &[KEY, "OPENAI_API_KEY", "\x1b"]);
    assert!(rig.model.requests().is_empty() && !rig.home.join("tasks").exists());
}

#[test]
fn every_problem_is_named_at_once() {
    let rig = Rig::new(Cast::default());
    add_server(&rig, "barn", "command = 'no-such-program'");
    rig.write(".agents/skills/pruning/SKILL.md", "No front matter.");
    rig.write(".baton/agents/keeper.md", "---\ntools: [chainsaw]\n---\nKeep.");
    rig.write(rig.home.join("tasks"), "a file");
    let report = rig.spawn(rig.command("doctor").env_remove("TEST_KEY").env("PATH", "/nowhere")).exits(2).stdout;
    assert_eq!(to_fix(&report), ["home", "git", "model", "agents", "MCP"]);
    assert_has(
        &report,
        &["set BATON_HOME", "install it", "set TEST_KEY", "keeper.md: line 2", "note  skills", "fix [mcp.barn]"],
    );
}

#[test]
fn a_broken_file_or_a_missing_workspace_is_a_problem_and_no_sandbox_is_a_note() {
    let rig = Rig::new(Cast::default());
    assert_has(&rig.ok("doctor -c sandbox.enabled=false"), &["note  sandbox    off", "$0 in and $0 out"]);
    let hosted = rig.ok("doctor -c providers.on-chat.base_url=https://models.example.com/v1");
    assert_has(&hosted, &["note  model", "The price of on-chat/first is unknown"]);
    rig.configure("modle = 'x'");
    let report = rig.baton("doctor -C nowhere").exits(2).stdout;
    assert_eq!(to_fix(&report), ["config", "workspace"]);
}
