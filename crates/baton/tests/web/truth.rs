//! What pages and the API say is so.

use crate::rig::{OBJECTIVE, Rig};
use crate::scenes::{self, leads, nap};
use crate::words::*;

#[test]
fn an_id_in_use_is_refused() {
    let rig = Rig::new(lead([nap()]));
    let server = rig.serve();
    server.start("t");
    server.until_state("t", "waiting");
    let again =
        json!({"id": "t", "objective": OBJECTIVE, "checks": ["true"], "no_review": true, "limits": {"calls": 7}});
    assert_eq!(server.expect(400, "POST", "/api/tasks", &again.to_string())["field"], "id");
    assert_eq!(server.get("tasks/t")["limits"]["calls"], 2000);
}

#[test]
fn a_refusal_names_its_field_and_no_flag() {
    let rig = Rig::new(lead([]));
    let server = rig.serve();
    let cases = [
        ("workspace", json!({"workspace": "nowhere"}), "there is no folder"),
        ("id", json!({"id": "a b"}), "plain name"),
        ("model", json!({"model": "anthropic/any"}), "needs a key"),
        ("checks", json!({"checks": ["no-such-program"]}), "no program"),
        ("protect", json!({"protect": ["absent.txt"]}), "protect nothing"),
        ("limits.time", json!({"limits": {"time": "soon"}}), "such as 90m"),
        ("limits.calls", json!({"limits": {"calls": 1.5}}), "whole number"),
        ("limits.cost_usd", json!({"limits": {"cost_usd": 0}}), "above zero"),
    ];
    for (field, mut body, words) in cases {
        body["objective"] = OBJECTIVE.into();
        let refusal = server.expect(400, "POST", "/api/tasks", &body.to_string());
        assert_eq!(refusal["field"], field);
        assert_has(&refusal["error"].to_string(), &[words]);
        assert_lacks(&refusal["error"].to_string(), &["-C ", "--", "`baton", "expected"]);
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let rig = Rig::new(lead([nap()]));
    rig.write("../user/plot/a.txt", "");
    let task = rig.serve().post("tasks", json!({"objective": OBJECTIVE, "workspace": "~/plot"}));
    assert!(task["workspace"].as_str().unwrap().ends_with("/user/plot"));
}

#[test]
fn each_view_says_what_happened() {
    let rig = Rig::new(scenes::cast());
    let server = scenes::stage(&rig);
    let done = server.page("/tasks/done");
    assert_has(&done, &["aria-label=\"passed\"></i>test -e quince.txt", "failed before", "and its caveats"]);
    let dot_of = |words: &str| done.split(words).nth(1).unwrap().split("data-state=").nth(1).unwrap();
    assert!(dot_of(", refused: Review").starts_with("\"failed\""));
    assert!(dot_of(", approved: Review").starts_with("\"done\""));

    let report = server.page("/tasks/done/report");
    assert_has(&report, &["failed before the work", "Before the work", "Frost is untried."]);
    assert_lacks(&report, &["As of"]);
    let receipt = &server.get("tasks/done/report")["receipt"];
    assert_eq!(receipt["caveats"], "Frost is untried.");
    assert_eq!(receipt["proofs"][0]["before"]["exit"], json!({"code": 1}));
    assert_has(&server.page("/tasks/busy/report"), &["As of <time"]);
    assert_has(&rig.ok("report busy"), &["As of 2"]);

    server.post("tasks/busy/send", json!({"text": "Keep __init__.py and a/*.py b/*.py"}));
    assert_has(&server.page("/tasks/busy"), &["Leave __init__.py alone.", "Keep __init__.py and a/*.py b/*.py"]);
    assert_has(&server.page("/inbox"), &["<b>1</b> of 1<"]);
    for path in ["/", "/inbox"] {
        assert_has(&server.page(path), &["<span>busy</span>", "<span>spent</span>", ">project/</span>"]);
    }
}

#[test]
fn a_typo_in_the_configuration_is_told_once() {
    let asks = vec![ask_human("Now?")];
    let rig = Rig::new(leads([("orchard", vec![claim()]), ("Ask", asks)]));
    rig.run(EASY).exits(0);
    for id in ["a", "b"] {
        rig.baton(&format!("run Ask --id {id}")).exits(4);
    }
    rig.configure("notify = 'echo told >> told'");
    let sound = rig.read(rig.home.join("config.toml"));
    rig.configure("modle = 'x'");
    let server = rig.serve();
    rig.until(|| ["a", "b"].iter().all(|id| server.get(&format!("tasks/{id}"))["trouble"].is_string()));
    for path in ["/", "/inbox", "/tasks/a", "/tasks/t"] {
        let page = server.page(path);
        assert_eq!(page.matches("modle").count(), 1, "{path}");
        assert_lacks(&page, &["stuck"]);
    }
    rig.until(|| rig.has(rig.home.join("told")));

    let mut open_page = server.stream("/", &[]);
    rig.write(rig.home.join("config.toml"), sound);
    open_page.find(|sent| sent.data["main"].as_str().is_some_and(|main| !main.contains("modle"))).unwrap();
    rig.until(|| {
        server.page("/");
        ["a", "b"].iter().all(|id| server.get(&format!("tasks/{id}"))["driven"] == true)
    });
    assert_eq!(rig.read(rig.home.join("told")), "told\n");
}

#[test]
fn the_warnings_of_run_are_shown() {
    let rig = Rig::new(lead([nap()]));
    let server = rig.served(rig.spawn(rig.command("serve --port 0").env("DEPLOY_TOKEN", "made-up-4f1c9a7e02b6d835")));
    server.start("t");
    server.until_state("t", "waiting");
    for shown in [server.page("/tasks/t"), server.get("tasks/t/warnings").to_string()] {
        assert_has(&shown, &["Withheld", "DEPLOY_TOKEN"]);
    }
}

#[test]
fn all_work_in_flight_can_be_cancelled() {
    let workers: Vec<String> = (0..6).map(|row| format!("row: dig {row}")).collect();
    let rig = Rig::new(lead([service(slow_command()), delegate(&workers)]).part("row", [nap()]));
    let server = rig.serve();
    server.start("t");
    rig.until(|| server.get("tasks/t")["in_flight"].as_array().unwrap().len() == 12);
    assert_eq!(server.page("/tasks/t").matches("/api/tasks/t/cancel").count(), 13);
}

#[test]
fn an_unknown_address_is_a_page_with_404() {
    let rig = Rig::new(lead([]));
    let server = rig.serve();
    for path in ["/nowhere", "/tasks/nobody"] {
        let response = server.request("GET", path, &[("accept", "text/html")], "");
        assert_eq!(response.status(), 404);
        assert_has(response.headers()["content-type"].to_str().unwrap(), &["text/html"]);
        assert_has(&server.page(path), &["There is no such", "Inbox"]);
    }
}

/// The text of a page, with its tooltips and labels.
fn words_of(page: &str) -> String {
    let of_tag = |piece: &str| {
        let (tag, text) = piece.split_once('>').unwrap_or((piece, ""));
        let value = |name: &str| tag.split(name).nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default();
        [" title=\"", " aria-label=\"", " placeholder=\"", " data-confirm=\""].map(value).join(" ") + text
    };
    page.split('<').map(of_tag).collect()
}

#[test]
fn the_page_says_no_internal_word() {
    let items = json!({"items": [{"id": "a", "text": "Graft", "status": "done"}]});
    let lines = [Reply::call("checklist", items).and(delegate(&["helper: graft"])), new_course("Go on."), claim()];
    let rig = Rig::new(Cast::default().takes("main", lines).part("helper", [reply("Grafted.")]));
    rig.run(EASY).exits(0);
    let server = rig.serve();
    let first = words_of(&server.page("/tasks/t?course=1"));
    assert_has(&first, &["Context 1 of 2", "Next context", "the results of its calls", "handoff", "Go on."]);
    for path in ["/", "/inbox", "/new", "/tasks/t?course=1", "/tasks/t", "/tasks/t/report", "/tasks/t/checkpoints"] {
        assert_plain_words(&words_of(&server.page(path)));
    }
}

#[test]
fn a_task_has_the_title_that_the_terminal_gives_it() {
    let rig = Rig::new(lead([nap()]));
    let server = rig.serve();
    server.start_on("matter", "---\nlabels: bug\n---\n# Stake the pears\n");
    server.start_on("number", "#12 leans");
    assert_has(&server.page("/"), &["<strong>Stake the pears</strong>", "<strong>#12 leans</strong>"]);
}

#[test]
fn a_notification_that_fails_is_shown() {
    let rig = Rig::new(lead([ask_human("Now?")]));
    rig.configure("notify = 'false'");
    let server = rig.serve();
    server.start("t");
    rig.until(|| server.page("/tasks/t").contains("The notification failed"));
}
