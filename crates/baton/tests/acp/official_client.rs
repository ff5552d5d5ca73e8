//! The protocol's own TypeScript client, which checks each message against the schema.

use std::process::{Command, Stdio};

use crate::rig::Rig;
use crate::words::*;

#[test]
#[ignore = "needs Node.js and the ACP SDK; .ci/outside/acp runs it"]
fn the_typescript_client_holds_a_whole_conversation() {
    let plan = Reply::call("checklist", json!({"items": [{"id": "a", "status": "done", "text": "Graft"}]}));
    let main = [
        say("Grafting.").and(edit("trees.txt", "pear", "plum")).and(plan).on(&["pears are sour"]),
        ask_human("Cider or juice?"),
        shell(slow_command()).on(&["Cider"]),
        delegate(&["east: count the trees"]).on(&["Count instead"]),
        say("Two trees."),
        claim(),
    ];
    let rig = Rig::new(lead(main).part("east", [reply("Two.")]).part("reviewer", [approve()]));
    let sdk_folder = std::env::var("ACP_SDK_FOLDER").expect("names the folder that the SDK is installed in");
    let baton = rig.command("acp");
    let mut node = Command::new("node");
    node.args(["--input-type=module", "--eval", include_str!("official_client.mjs")]);
    node.arg(baton.get_program()).arg(&rig.project).current_dir(sdk_folder).stdin(Stdio::null());
    node.env_clear().envs(baton.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // The SDK only logs a notification that does not fit the schema.
    assert_eq!(rig.spawn(&mut node).exits(0).stderr, "");
    assert_eq!((rig.read("trees.txt").as_str(), rig.model.count()), ("apple\nplum\n", 8));
}
