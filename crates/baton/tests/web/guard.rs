//! Who is let in.

use std::os::unix::fs::PermissionsExt;

use crate::rig::Rig;
use crate::served::http;
use crate::words::*;

#[test]
fn every_route_needs_the_token() {
    let rig = Rig::new(lead([]));
    let server = rig.serve();
    let document = server.get("openapi.json");
    let api = document["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
        operations.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.replace(['{', '}'], "")))
    });
    let pages = [
        ("GET", "/"),
        ("GET", "/tasks/t"),
        ("POST", "/tasks/t/recheck"),
        ("POST", "/tasks/t/restore"),
        ("GET", "/api/openapi.json"),
    ];
    for (method, path) in api.chain(pages.map(|(method, path)| (method.into(), path.into()))) {
        for headers in [&[][..], &[("authorization", "Bearer wrong")], &[("accept", "text/event-stream")]] {
            let response = http(&method, &format!("{}{path}", server.origin), headers, "").unwrap();
            assert_eq!(response.status(), 401, "{method} {path}");
        }
    }
    let opened = http("GET", &server.url, &[], "").unwrap();
    assert_eq!(opened.status(), 200);
    assert!(!opened.headers().contains_key("set-cookie"));
    let policy = opened.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"));
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let rig = Rig::new(lead([]));
    let server = rig.serve();
    let status = |name, value: &str| server.request("GET", "/api/tasks", &[(name, value)], "").status();
    assert_eq!(status("host", &format!("localhost:{}", server.port)), 200);
    assert_eq!(status("origin", &server.origin), 200);
    assert_eq!(status("host", &format!("other.invalid:{}", server.port)), 403);
    for origin in ["http://other.invalid", "http://127.0.0.1:1", "null"] {
        assert_eq!(status("origin", origin), 403, "{origin}");
    }
}

#[test]
fn the_token_is_private_and_survives_a_restart() {
    let rig = Rig::new(lead([shell("cat ../user/.baton/serve.token"), claim()]));
    let token = rig.serve().token;
    let server = rig.serve();
    assert_eq!(server.token, token);
    assert_eq!(rig.home.join("serve.token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    server.start("t");
    server.until_state("t", "achieved");
    assert_lacks(&rig.heard_by("main"), &[&token]);
}

#[test]
fn a_request_cannot_configure_what_only_the_users_file_may() {
    let rig = Rig::new(lead([]));
    let server = rig.serve();
    for key in ["sandbox", "notify", "providers", "mcp", "overrides"] {
        let refusal = server.expect(400, "POST", "/api/tasks", &json!({"objective": "Go", key: {}}).to_string());
        assert_has(&refusal["error"].to_string(), &[key]);
    }
    let body = json!({"objective": "Go", "limits": {"calls=1\nsandbox.enabled": false}});
    server.expect(400, "POST", "/api/tasks", &body.to_string());
    assert!(rig.task_names().is_empty());
}

#[test]
fn text_from_models_and_commands_is_inert() {
    const MARKUP: &str = "<img src=x onerror=run()> [link](javascript:run())";
    let work = delegate(&[format!("helper: {MARKUP}")]).and(write("a.html", MARKUP));
    let cast = lead([say(MARKUP).and(work).and(background("cat a.html; sleep 600")), ask_human(MARKUP)]);
    let rig = Rig::new(cast.part("helper", [reply(MARKUP)]));
    let server = rig.serve();
    server.post("tasks", json!({"id": "t", "objective": MARKUP}));
    server.until_state("t", "asking");
    for path in ["/", "/inbox", "/tasks/t", "/tasks/t?job=job-1", "/tasks/t?dialog=worker-1", "/tasks/t/report"] {
        let page = server.page(path);
        assert_has(&page, &["&lt;img src=x"]);
        assert_lacks(&page, &["<img src=x", "href=\"javascript"]);
    }
    server.post("tasks/t/stop", json!({}));
}
