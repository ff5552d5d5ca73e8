//! Branches, pull requests, plans and numbers, through the API and as pages show them.

use crate::rig::Rig;
use crate::scenes::{self, NOISY, easy};
use crate::words::*;

fn prepared() -> Rig {
    let rig = Rig::new(scenes::cast());
    scenes::prepare(&rig);
    rig
}

#[test]
fn a_pull_request_is_a_link_only_if_it_is_a_web_address() {
    let rig = prepared();
    let server = rig.serve();
    for (id, printed, shown) in [
        ("web", "https://forge.invalid/pulls/7", "<a href=\"https://forge.invalid/pulls/7\""),
        ("odd", "javascript:<b>7</b>", "Pull request: javascript:&lt;b&gt;7"),
    ] {
        rig.write("../address", printed);
        server.post("tasks", easy(json!({"id": id, "objective": "Sow", "branch": id, "pull_request": true})));
        server.until_state(id, "achieved");
        let commit = rig.shell(&format!("git -C ../remote rev-parse {id}"));
        for path in [format!("/tasks/{id}"), format!("/tasks/{id}/report")] {
            let page = server.page(&path);
            assert_has(&page, &[shown, &format!("</i>{id}</code>"), &format!(">{commit:.12}<")]);
            assert_lacks(&page, &["href=\"javascript"]);
        }
    }
    assert_eq!(rig.read("trees.txt"), "apple\npear\n");
}

#[test]
fn an_approved_plan_is_on_the_goal_and_in_the_report() {
    let rig = prepared();
    let server = rig.serve();
    server.post("tasks", easy(json!({"id": "t", "objective": "Espalier", "plan": true})));
    server.until_state("t", "asking");
    assert_has(&server.page("/tasks/t"), &["proposes a plan", "Approve the plan", "· planning"]);
    server.post("tasks/t/approve", json!({}));
    server.until_state("t", "achieved");
    assert_has(&server.page("/tasks/t"), &["<b>Plan</b>"]);
    assert_has(&server.page("/tasks/t/report"), &["The approved plan", "<strong>three wires</strong>"]);
}

#[test]
fn the_chart_has_each_candidate_in_its_place_and_the_noise() {
    let rig = prepared();
    let server = rig.serve();
    server.post("tasks", easy(json!({"id": "t", "objective": "Quicken", "minimize": NOISY, "samples": 4})));
    server.until_state("t", "achieved");
    for path in ["/tasks/t", "/tasks/t/report"] {
        let page = server.page(path);
        assert_has(&page, &["<rect class=\"noise\"", "class=\"sign refused\"", ">-50</text>", "4 candidates, 2 kept"]);
        assert_lacks(&page, &["<b>40</b>", "NaN"]);
        let heights = |look: &str| -> Vec<u32> {
            let height = |circle: &str| circle.split("cy=\"").nth(1)?.split('"').next()?.parse().ok();
            page.split(&format!("<circle class=\"{look}\"")).skip(1).filter_map(height).collect()
        };
        // 100, 70, 40 and -55, from the top down.
        let all = [heights("start"), heights("discarded"), heights("kept")].concat();
        assert!(all.len() == 4 && all.is_sorted_by(|upper, lower| upper < lower), "{all:?}");
    }
}

#[test]
fn a_refusal_names_its_field_and_no_flag() {
    let rig = prepared();
    rig.shell("git branch taken");
    let server = rig.serve();
    server.post("groups", json!({"id": "used", "issues": [{"text": "Sow"}], "checks": ["false"]}));
    let (one, twins) =
        (json!([{"text": "Sow"}]), json!([{"name": "a.md", "text": "Sow"}, {"name": "a.md", "text": "Mow"}]));
    let cases = [
        ("tasks", "branch", json!({"objective": "Go", "branch": "taken"})),
        ("tasks", "branch", json!({"objective": "Go", "pull_request": true})),
        ("tasks", "from", json!({"objective": "Go", "branch": "fix", "from": "nowhere"})),
        ("tasks", "minimize", json!({"objective": "Go", "target": 5})),
        ("tasks", "maximize", json!({"objective": "Go", "minimize": "true", "maximize": "true"})),
        ("tasks", "target", json!({"objective": "Go", "minimize": "true", "target": "low"})),
        ("tasks", "samples", json!({"objective": "Go", "minimize": "true", "samples": 0})),
        ("tasks", "id", json!({"objective": "Go", "id": "used"})),
        ("groups", "id", json!({"issues": one, "id": "used"})),
        ("groups", "issues", json!({})),
        ("groups", "issues", json!({"issues": [{"name": "trees.txt", "text": " "}]})),
        ("groups", "issues", json!({"issues": twins})),
        ("groups", "objective", json!({"issues": one, "objective": "Go"})),
        ("groups", "jobs", json!({"issues": one, "jobs": 0})),
        ("groups", "budget_usd", json!({"issues": one, "budget_usd": "$5"})),
        ("groups", "budget_usd", json!({"issues": one, "budget_usd": -1})),
        ("groups", "limits.time", json!({"issues": one, "limits": {"time": "soon"}})),
        ("groups", "branch", json!({"objective": "Go", "attempts": 2})),
        ("groups", "attempts", json!({"objective": "Go", "attempts": 0, "branch": "fix"})),
        ("groups/used/resume", "objective", json!({"objective": "Go"})),
    ];
    for (path, field, body) in cases {
        let refusal = server.expect(400, "POST", &format!("/api/{path}"), &body.to_string());
        assert_eq!(refusal["field"], field, "{body}: {refusal}");
        assert_lacks(refusal["error"].as_str().unwrap(), &["--", "expected"]);
    }
    assert_has(&server.expect(400, "POST", "/api/groups", r#"{"budget": 5}"#).to_string(), &["budget"]);
    server.expect(400, "POST", "/api/groups/used/resume", r#"{"budget": 5}"#);
    assert_eq!(server.get("groups").as_array().unwrap().len(), 1);
    assert_eq!(server.get("tasks"), json!([]));
}
