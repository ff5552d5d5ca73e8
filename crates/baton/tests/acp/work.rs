//! How the team's work shows: tool calls and the plan.

use crate::editor::Editor;
use crate::rig::Rig;
use crate::words::*;

#[test]
fn tools_show_their_kind_place_diff_and_outcome() {
    let tools = read("trees.txt").and(edit("trees.txt", "pear", "plum")).and(write("new.txt", "fig\n"));
    let failures = edit("none.txt", "a", "b").and(shell("echo $((6 * 7)); exit 3")).and(assign("gardener", "Dig"));
    let rig = Rig::new(lead([tools.and(search("plum")), failures, say("Done.")]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Replant");
    let path = rig.project.join("trees.txt");
    for (title, kind, status) in [
        ("read trees.txt", "read", "completed"),
        ("edit trees.txt", "edit", "completed"),
        ("search plum", "search", "completed"),
        ("edit none.txt", "edit", "failed"),
        ("shell echo", "execute", "failed"),
    ] {
        assert_eq!([&editor.card(title)["kind"], &editor.card(title)["status"]], [kind, status], "{title}");
    }
    assert_eq!(editor.card("read")["locations"], json!([{"path": path}]));
    let diff = json!({"type": "diff", "path": path, "oldText": "pear", "newText": "plum"});
    assert_eq!(editor.card("edit trees.txt")["content"], json!([diff]));
    assert_eq!(editor.card("write")["content"][0]["newText"], "fig\n");
    assert_has(&editor.card("shell")["content"].to_string(), &["42", "exit status 3"]);
    assert_has(&editor.card("delegate")["content"].to_string(), &["Nothing was started"]);
}

#[test]
fn a_delegation_and_its_job_stay_open_until_they_settle() {
    let cast = lead([delegate(&["east: build"]), say("Built.")])
        .part("east", [background(slow_command()), reply("It built.")]);
    let rig = Rig::new(cast);
    let mut editor = Editor::open(&rig);
    let request = editor.begin("Build");
    let statuses =
        |editor: &Editor| ["delegate to worker-1", "worker-1: shell"].map(|it| editor.card(it)["status"].clone());
    editor.until(|editor| rig.has("started") && statuses(editor) == ["in_progress"; 2]);
    rig.write("finish", "");
    assert_eq!(editor.finish(request), "Built.");
    assert_eq!(statuses(&editor), ["completed"; 2]);
    assert_has(&editor.card("worker-1: shell")["content"].to_string(), &[FINISHED]);
    assert_has(&editor.card("delegate")["content"].to_string(), &["It built."]);
    assert_eq!(editor.all("tool_call").len(), 2);
}

#[test]
fn the_checklist_is_the_plan() {
    let items = json!([
        {"id": "a", "status": "done", "text": "Dig"},
        {"id": "b", "status": "open", "text": "Plant"},
        {"id": "c", "status": "dropped", "text": "Water", "note": "it rains"},
    ]);
    let rig = Rig::new(lead([Reply::call("checklist", json!({"items": items})), say("Planned.")]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Plan");
    let entry = |content, status| json!({"content": content, "priority": "medium", "status": status});
    let expected =
        [entry("Dig", "completed"), entry("Plant", "pending"), entry("Water (dropped: it rains)", "completed")];
    assert_eq!(editor.all("plan")[0]["entries"], json!(expected));
}

#[test]
fn cards_of_a_goal_on_a_branch_name_the_files_of_its_checkout() {
    let rig = Rig::new(lead([read("trees.txt"), say("Seen."), write("fig.txt", "fig\n").and(claim())]));
    let mut editor = Editor::open(&rig);
    editor.prompt("Look");
    editor.prompt(&format!("/goal Plant --branch fix {EASY}"));
    let path = rig.home.join("tasks").join(editor.id()).join("checkouts/work/fig.txt");
    assert_eq!(editor.card("write")["locations"], json!([{"path": path}]));
}
