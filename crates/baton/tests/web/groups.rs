//! Backlogs and attempts, through the API and as pages show them.

use crate::rig::Rig;
use crate::scenes::{self, easy, issues};
use crate::words::*;

#[test]
fn a_backlog_is_one_entry_whose_budget_is_asked_for_once() {
    let rig = Rig::new(scenes::cast());
    let server = rig.serve();
    let given = json!([{"text": "Sow <i>rye</i>"}, {"name": "hay.md", "text": "\u{feff}Mow\r\n"}, {"text": "Fence"}, {"text": "Fence"}]);
    server.post("groups", easy(json!({"id": "g", "issues": given, "jobs": 1, "budget_usd": 5})));
    server.until_group("g", "blocked");
    rig.until(|| server.page("/inbox").contains("with 2 tasks to go"));
    assert_eq!(server.page("/inbox").matches("class=\"need\"").count(), 1);
    let board = server.page("/groups/g");
    assert_has(
        &board,
        &["<b>$5.70</b> of $5.00", "Sow &lt;i&gt;rye", "baton/g/1-sow-i-rye", "baton/g/hay", "not started"],
    );
    assert_lacks(&server.page("/"), &["/tasks/g."]);
    assert_has(&server.page("/?search=mow"), &["/tasks/g.hay", "class=\"row\" href=\"/groups/g\""]);
    assert_has(&server.page("/tasks/g.3-fence"), &["/api/groups/g/resume", ">Board<"]);
    assert_lacks(&board, &["--budget"]);

    server.post("groups/g/resume", json!({"budget_usd": 50}));
    server.until_group("g", "achieved");
    assert_has(&server.page("/groups/g/report"), &["In trees.txt", "1 file, +1 -2", "Not proved", "Total"]);
    assert_eq!(server.get("groups/g/report")["conflicts"][0]["files"], json!(["trees.txt"]));

    server.expect(200, "DELETE", "/api/groups/g", "");
    assert_eq!(rig.shell("git show baton/g/hay:trees.txt"), "hay\n");
    for (method, path) in [("GET", ""), ("DELETE", ""), ("POST", "/stop"), ("POST", "/resume"), ("GET", "/report")] {
        server.expect(404, method, &format!("/api/groups/g{path}"), "");
    }
    assert_eq!(server.request("GET", "/groups/g", &[], "").status(), 404);
}

#[test]
fn an_open_page_hears_of_a_backlog_that_never_starts_a_task() {
    let rig = Rig::new(scenes::cast());
    let server = rig.serve();
    let mut updates = server.stream("/inbox", &[]).map(|sent| sent.data.to_string());
    assert_has(&updates.next().unwrap(), &["Nothing needs you"]);
    rig.write("../a.md", "Sow");
    rig.baton("backlog ../a.md --id g --check false").exits(3);
    assert!(updates.any(|parts| parts.contains("the checks fail")));
    rig.ok("delete g");
    assert!(updates.any(|parts| parts.contains("Nothing needs you")));
}

#[test]
fn attempts_stand_side_by_side_and_one_that_lost_needs_nothing() {
    let gate = Gate::default();
    let wins = write("fig", "fig\n").and(claim()).behind(&gate);
    let rig = Rig::new(Cast::default().improvised("main", move |request| {
        if request.model == "one" { goal_verify("blocked", "Too dry.") } else { wins.clone() }
    }));
    let server = rig.serve();
    let models = ["on-chat/one", "on-chat/two"];
    server
        .post("groups", easy(json!({"id": "g", "objective": "Go", "attempts": 2, "models": models, "branch": "fix"})));
    rig.until(|| server.page("/inbox").contains("Too dry."));
    gate.open();
    server.until_group("g", "achieved");
    assert_has(&server.page("/groups/g"), &["Attempt 1", "on-chat/one", "on-chat/two", ">won<", "</i>fix</code>"]);
    assert_has(&server.page("/groups/g/report"), &["1 file, +1 -0", "1 check, no review"]);
    assert_has(&server.page("/inbox"), &["Nothing needs you"]);
}

#[test]
fn a_stopped_backlog_starts_no_more_until_it_is_resumed() {
    let rig = Rig::new(scenes::cast());
    let server = rig.serve();
    server.post("groups", easy(json!({"id": "g", "issues": issues(&["Water", "Sow"]), "jobs": 1})));
    rig.until(|| server.get("groups/g")["members"][0]["outcome"] == "waiting");
    assert_eq!(server.post("groups/g/stop", json!({}))["state"], "stopped");
    assert_has(&server.page("/groups/g"), &["1 not started, 1 stopped"]);
    server.post("groups/g/resume", json!({"jobs": 2}));
    rig.until(|| server.get("groups/g")["members"][1]["outcome"] == "achieved");
}

#[test]
fn the_openapi_document_has_every_option_of_a_group() {
    let rig = Rig::new(lead([]));
    let document = rig.serve().get("openapi.json");
    for option in ["issues", "attempts", "budget_usd", "branch", "pull_request", "plan", "minimize", "target"] {
        assert!(document["components"]["schemas"]["NewGroupBody"]["properties"][option].is_object(), "{option}");
    }
}

#[test]
fn a_task_of_a_group_that_cannot_be_driven_is_in_the_inbox() {
    let rig = Rig::new(scenes::cast());
    rig.write("../a.md", "Water");
    let backlog = rig.baton(&format!("backlog ../a.md --id g {EASY}"));
    rig.until(|| rig.status_of("g.a")["in_flight"][0]["kind"] == "timer");
    backlog.crash();
    rig.ok("send g.a Hurry");
    let server = rig.served(rig.spawn(rig.command("serve --port 0").env_remove("TEST_KEY")));
    rig.until(|| server.get("groups/g")["state"] == "blocked");
    assert_has(&server.page("/inbox"), &["cannot drive this task", "TEST_KEY"]);
}
