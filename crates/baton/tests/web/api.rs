//! The JSON API, and what pages show of its tasks.

use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

#[test]
fn a_task_goes_from_start_to_receipt() {
    let cast = lead([
        delegate(&["helper: graft"]).and(background(slow_command())),
        ask_human("Which rootstock?").on(&["Grafted."]),
        say("Noted.").on(&["Quince A"]),
        claim().on(&[FINISHED]),
    ]);
    let rig =
        Rig::speaking(Api::Anthropic, cast.part("helper", [edit("trees.txt", "pear", "quince"), reply("Grafted.")]));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "asking");
    server.post("tasks/t/answer", json!({"text": "Quince A"}));
    server.until_state("t", "waiting");
    assert_has(&server.page("/tasks/t"), &["Waiting on", "deferred", "Result from", "helper: graft"]);
    assert_has(&server.page("/tasks/t?dialog=worker-1"), &["Assignment from", "-pear", "+quince"]);
    rig.write("finish", "");
    server.until_state("t", "achieved");

    assert_eq!(server.get("tasks/t/jobs/job-1/output")["text"], format!("{FINISHED}\n"));
    assert_eq!(server.get("tasks/t/report")["receipt"]["proofs"][0]["command"], "true");
    assert_has(&server.get("tasks/t/diff")["diff"].to_string(), &["+quince"]);
    assert_eq!(server.post("tasks/t/recheck", json!({}))["holds"], true);
    assert_has(&server.page("/tasks/t/report"), &["Receipt", "+quince"]);
    let timeline = server.get("tasks/t/timeline");
    let lanes: Vec<_> = timeline["lanes"].as_array().unwrap().iter().map(|lane| &lane["id"]).collect();
    assert_eq!(lanes, ["main", "worker-1", "job-1", "job-2", "job-3"]);
    assert_has(&timeline["lanes"][0].to_string(), &["call-1, job-1", "the end of job-1", "asking"]);
    assert_lacks(&timeline.to_string(), &["\"to\":null"]);
    for path in ["tasks/t/log", "tasks/t/dialogs/main/courses/1"] {
        assert_has(&server.get(path).to_string(), &["Noted."]);
        assert_lacks(&server.get(path).to_string(), &["native"]);
    }
    assert_eq!(server.get("tasks/t/log?dialog=worker-1&limit=1")[0]["type"], "dialog_opened");
}

#[test]
fn each_command_reaches_the_task() {
    let rig = Rig::new(Cast::default().improvised("main", |_| Reply::call("sleep", json!({"seconds": 9000}))));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "waiting");
    assert_eq!(server.post("tasks/t/pause", json!({}))["state"], "paused");
    assert_eq!(server.post("tasks/t/cancel", json!({"handle": "timer-1"}))["in_flight"], json!([]));
    let resumed = server.post("tasks/t/resume", json!({"limits": {"calls": 2, "time": "8h"}}));
    assert_eq!([&resumed["limits"]["calls"], &resumed["limits"]["time"]], [&json!(2), &json!("8h")]);
    server.until_state("t", "waiting");
    assert_eq!(server.post("tasks/t/interrupt", json!({}))["dialogs"][0]["state"], "held");
    server.post("tasks/t/send", json!({"text": "Hurry"}));
    server.until_state("t", "blocked");
    assert_has(&server.page("/inbox"), &["a limit is spent", "limits.calls"]);
    assert_eq!(server.post("tasks/t/fork", json!({"id": "copy"}))["id"], "copy");
    assert_eq!(server.post("tasks/t/archive", json!({}))["archived"], true);
    assert_eq!(["tasks", "tasks?all=true"].map(|path| server.get(path).as_array().unwrap().len()), [1, 2]);
    server.expect(200, "DELETE", "/api/tasks/t", "");
    assert_eq!(rig.task_names(), ["copy"]);
}

#[test]
fn bad_requests_say_what_is_wrong() {
    let rig = Rig::new(lead([claim()]));
    let server = rig.serve();
    server.start("t");
    let cases = [
        (404, "GET", "/api/tasks/nobody", "", "no task"),
        (404, "GET", "/api/tasks/nobody/events", "", "no task"),
        (404, "GET", "/api/nothing", "", "openapi.json"),
        (400, "GET", "/api/tasks/..%2Ft", "", "plain name"),
        (400, "GET", "/api/tasks/t/jobs/seven/output", "", "job-1"),
        (400, "POST", "/api/tasks", "{", "JSON"),
        (400, "POST", "/api/tasks", r#"{"objective": " "}"#, "objective"),
        (400, "POST", "/api/tasks", r#"{"objective": "Go", "workspace": "nowhere"}"#, "nowhere"),
        (400, "POST", "/api/tasks", r#"{"objective": "Go", "limits": {"rounds": 0}}"#, "rounds"),
        (400, "POST", "/api/tasks/t/send", r#"{"text": "Hello", "too": "main"}"#, "too"),
        (400, "POST", "/api/tasks/t/answer", r#"{"text": "Yes"}"#, "question"),
    ];
    for (status, method, path, body, clue) in cases {
        assert_has(server.expect(status, method, path, body)["error"].as_str().unwrap(), &[clue]);
    }
    assert_eq!(rig.task_names(), ["t"]);
}

#[test]
fn the_event_stream_resumes_with_no_gap_and_no_repeat() {
    let gate = Gate::default();
    let rig = Rig::new(lead([say("Ripe.").and(claim()).behind(&gate)]));
    let server = rig.serve();
    server.start("t");
    assert_eq!(server.stream("/api/tasks/t/events", &[]).nth(2).unwrap().id, Some(3));
    let resumed = server.stream("/api/tasks/t/events?after=1", &[("last-event-id", "3")]);
    gate.open();
    let seqs: Vec<_> = resumed.take_while(|sent| sent.data["type"] != "achieved").filter_map(|sent| sent.id).collect();
    assert_eq!(seqs, Vec::from_iter(4..rig.events("achieved")[0]["seq"].as_u64().unwrap()));
}

#[test]
fn statuses_stream_as_they_change() {
    let rig = Rig::new(lead([claim()]));
    let server = rig.serve();
    let mut statuses = server.stream("/api/events", &[]);
    server.start("t");
    assert_eq!(statuses.find(|sent| sent.data["state"] == "achieved").unwrap().data["title"], OBJECTIVE);
    server.expect(200, "DELETE", "/api/tasks/t", "");
    assert_eq!(statuses.find(|sent| sent.name == "deleted").unwrap().data, json!({"id": "t"}));
}

#[test]
fn an_answer_shows_while_it_streams() {
    let gate = Gate::default();
    let rig = Rig::new(lead([say("Half a **thought**, and").stalled().behind(&gate)]));
    let server = rig.serve();
    server.start("t");
    let (mut page, mut events) = (server.stream("/tasks/t", &[]), server.stream("/api/tasks/t/events", &[]));
    let started = events.find(|sent| sent.data["type"] == "generation_started").unwrap().id;
    gate.open();
    let piece = events.find(|sent| sent.name == "text").unwrap().data;
    assert!(piece["started"].as_u64() == started && piece["text"].as_str().unwrap().starts_with('H'));
    page.find(|sent| sent.data["draft"].to_string().contains("<strong>thought</strong>")).unwrap();
    assert_has(&server.page("/tasks/t"), &["<strong>thought</strong>", "Interrupt"]);
}

#[test]
fn earlier_courses_can_be_paged_to() {
    let rig = Rig::new(Cast::default().takes("main", [say("In spring.").and(new_course("Go on.")), claim()]));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "achieved");
    assert_has(&server.page("/tasks/t"), &["Context 2 of 2"]);
    assert_has(&server.page("/tasks/t?course=1"), &["Context 1 of 2", "In spring."]);
}

#[test]
fn the_openapi_document_is_whole() {
    let rig = Rig::new(lead([]));
    let document = rig.serve().get("openapi.json");
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    assert!(document["components"]["schemas"]["TaskStatus"]["properties"]["in_flight"].is_object());
    assert_has(&document["info"].to_string(), &["serve.token", "2 MB"]);
    assert_has(&document["paths"]["/api/tasks"]["post"]["responses"]["default"].to_string(), &["409"]);
    let output = &document["paths"]["/api/tasks/{id}/jobs/{job}/output"]["get"]["parameters"];
    let parameters: Vec<_> =
        output.as_array().unwrap().iter().map(|it| json!([it["name"], it["in"], it["required"]])).collect();
    assert_eq!(json!(parameters), json!([["id", "path", true], ["job", "path", true], ["offset", "query", false]]));
}

#[test]
fn the_report_page_says_what_is_not_proved_and_what_was_lost() {
    let verdict = json!({"verdict": "achieved", "summary": "Done.", "caveats": "**Frost** <img src=x>"});
    let rig = Rig::new(lead([shell("git checkout -q ."), Reply::call("goal_verify", verdict), say("Noted.")]));
    rig.write("trees.txt", "plum\n");
    rig.run(EASY).exits(0);
    let server = rig.serve();
    let page = server.page("/tasks/t/report");
    assert_has(&page, &["Not proved", "<strong>Frost</strong> &lt;img", "baton restore t start trees.txt"]);
    assert_has(&page, &["baton output t job-2", "Run them again"]);

    server.post("tasks/t/resume", json!({"no_goal": true}));
    let page = server.page("/tasks/t/report");
    assert_has(&page, &["Receipt"]);
    assert_lacks(&page, &["Run them again"]);
}

#[test]
fn protected_files_are_accepted_only_by_a_form_of_their_own() {
    let rig = Rig::new(lead([goal_verify("blocked", "No wood.")]));
    rig.run(&format!("{EASY} --protect trees.txt")).exits(3);
    let page = rig.serve().page("/tasks/t");
    let forms: Vec<_> = page.split("<form").filter(|form| form.contains("name=\"protect\"")).collect();
    assert_eq!(forms.len(), 1);
    assert_has(forms[0], &["data-confirm", ">trees.txt</textarea>"]);
    assert_lacks(forms[0], &["name=\"objective\""]);
}
