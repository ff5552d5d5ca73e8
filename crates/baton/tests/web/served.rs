//! A running `baton serve`, and a client for it.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::rig::{OBJECTIVE, Process, Rig};
use crate::words::*;

pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Result<Response<Body>, ureq::Error> {
    let config = Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent: Agent = config.timeout_global(Some(Duration::from_secs(120))).build().into();
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    if body.is_empty() { agent.run(request.body(())?) } else { agent.run(request.body(body)?) }
}

pub fn json_of(response: Response<Body>) -> Value {
    serde_json::from_reader(BufReader::new(response.into_body().into_reader())).unwrap()
}

pub struct Served<'a> {
    pub rig: &'a Rig,
    pub process: Process<'a>,
    /// As it was printed.
    pub url: String,
    pub origin: String,
    pub port: u16,
    pub token: String,
}

/// One server-sent event.
#[derive(Default)]
pub struct Sent {
    pub id: Option<u64>,
    pub name: String,
    pub data: Value,
}

impl Rig {
    pub fn serve(&self) -> Served<'_> {
        self.serve_on(0)
    }

    pub fn serve_on(&self, port: u16) -> Served<'_> {
        self.served(self.baton(&format!("serve --port {port}")))
    }

    pub fn served<'a>(&'a self, mut process: Process<'a>) -> Served<'a> {
        self.until(|| process.printed().stdout.contains('\n') || process.has_ended());
        let url = process.printed().stdout.trim().to_string();
        let (origin, token) = url.split_once("/?token=").unwrap();
        let port = origin.rsplit(':').next().unwrap().parse().unwrap();
        Served { rig: self, process, origin: origin.into(), port, token: token.into(), url }
    }
}

impl Served<'_> {
    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response<Body> {
        let bearer = format!("Bearer {}", self.token);
        let headers = [headers, &[("authorization", &bearer)]].concat();
        http(method, &format!("{}{path}", self.origin), &headers, body).unwrap()
    }

    #[track_caller]
    pub fn expect(&self, status: u16, method: &str, path: &str, body: &str) -> Value {
        let response = self.request(method, path, &[], body);
        let (given, value) = (response.status(), json_of(response));
        assert_eq!(given, status, "{method} {path}: {value}");
        value
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.expect(200, "GET", &format!("/api/{path}"), "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.expect(200, "POST", &format!("/api/{path}"), &body.to_string())
    }

    /// Starts a task whose goal any claim achieves.
    #[track_caller]
    pub fn start(&self, id: &str) {
        self.start_on(id, OBJECTIVE);
    }

    #[track_caller]
    pub fn start_on(&self, id: &str, objective: &str) {
        self.post("tasks", json!({"id": id, "objective": objective, "checks": ["true"], "no_review": true}));
    }

    #[track_caller]
    pub fn until_state(&self, id: &str, state: &str) {
        self.rig.until(|| self.get(&format!("tasks/{id}"))["state"] == state);
    }

    #[track_caller]
    pub fn until_group(&self, id: &str, state: &str) {
        self.rig.until(|| self.get(&format!("groups/{id}"))["state"] == state);
    }

    pub fn stream(&self, path: &str, headers: &[(&str, &str)]) -> impl Iterator<Item = Sent> + use<> {
        let response = self.request("GET", path, &[headers, &[("accept", "text/event-stream")]].concat(), "");
        assert_eq!(response.status(), 200);
        let mut lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        let events = std::iter::repeat_with(move || {
            let mut sent = Sent::default();
            loop {
                match lines.next().unwrap().split_once(": ") {
                    Some(("id", id)) => sent.id = id.parse().ok(),
                    Some(("event", name)) => sent.name = name.into(),
                    Some(("data", data)) => sent.data = serde_json::from_str(data).unwrap(),
                    _ => return sent,
                }
            }
        });
        events.filter(|sent| !sent.data.is_null())
    }

    /// The HTML of all parts of a page.
    pub fn page(&self, path: &str) -> String {
        let parts = self.stream(path, &[]).next().unwrap().data;
        parts.as_object().unwrap().values().filter_map(Value::as_str).collect()
    }
}
