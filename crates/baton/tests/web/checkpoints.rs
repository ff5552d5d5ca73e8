//! Checkpoints and diffs, through the API and as pages show them.

use crate::rig::Rig;
use crate::words::*;

#[test]
fn any_two_checkpoints_are_compared_and_one_is_restored() {
    let first = write("rows/plum.txt", "one\n").and(goal_verify("continue", "More."));
    let rig = Rig::new(lead([first, write("fig.txt", "two\n").and(edit("trees.txt", "pear", "quince")).and(claim())]));
    rig.run(EASY).exits(0);
    // A relative path starts at the top of the workspace, wherever the server was started.
    let server = rig.served(rig.spawn(rig.command("serve --port 0").current_dir(rig.project.join("rows"))));
    assert_has(&server.get("tasks/t/checkpoints").to_string(), &["\"start\"", "\"round-1\"", "\"round-2\""]);
    assert_has(&server.page("/tasks/t"), &["<circle class=\"checkpoint\"", "/tasks/t/checkpoints?to=round-1"]);
    let query = "from=round-1&to=round-2";
    let diff = server.get(&format!("tasks/t/diff?{query}")).to_string();
    for shown in [diff, server.page(&format!("/tasks/t/checkpoints?{query}"))] {
        assert_has(&shown, &["+two", "+quince"]);
        assert_lacks(&shown, &["+one"]);
    }
    server.expect(400, "GET", "/api/tasks/t/diff?from=never", "");
    assert_has(&server.page("/tasks/t/checkpoints?from=never"), &["There is no checkpoint never", "round-1"]);

    let outcome = server.post("tasks/t/restore", json!({"checkpoint": "start", "paths": ["trees.txt"]}));
    assert_eq!(outcome["files"]["written"], json!(["trees.txt"]));
    assert!(rig.read("trees.txt") == "apple\npear\n" && rig.has("fig.txt"));
    server.post("tasks/t/restore", json!({"checkpoint": outcome["files"]["saved_as"]["name"]}));
    assert_eq!(rig.read("trees.txt"), "apple\nquince\n");
}

#[test]
fn nothing_is_restored_under_a_team_at_work() {
    let rig = Rig::new(
        lead([write("fig.txt", "two\n"), background(slow_command()).and(delegate(&["helper: wait"]))])
            .part("helper", [reply("Never.").behind(&Gate::default())]),
    );
    let server = rig.serve();
    server.start("t");
    rig.until(|| rig.in_flight().len() == 2);
    assert_has(&server.page("/tasks/t/checkpoints"), &["stop the task first", "disabled>Restore"]);
    server.expect(400, "POST", "/api/tasks/t/restore", r#"{"checkpoint": "start"}"#);
    assert!(rig.has("fig.txt"));
    server.post("tasks/t/stop", json!({}));
    rig.until(|| !server.page("/tasks/t/checkpoints").contains("disabled>Restore"));
}

#[test]
fn a_moved_file_shows_its_diff_and_a_large_one_hides_no_other() {
    let work =
        "mv list.txt 'the list.txt'; echo grafted >> 'the list.txt'; seq 200000 > a.txt; seq -f z%g 3000 > z.txt";
    let rig = Rig::new(lead([shell(work), claim()]));
    rig.shell("seq -f row%g 50 > list.txt");
    rig.run(EASY).exits(0);
    let page = rig.serve().page("/tasks/t/report");
    assert_has(
        &page,
        &["4 files changed", "the list.txt", "moved from list.txt", "+grafted", "+200000</ins>", "+z3000"],
    );
    assert_eq!(page.matches("are cut short").count(), 1);
}
