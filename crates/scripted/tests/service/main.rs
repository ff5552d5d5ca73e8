//! The scripted model as a client meets it. That it streams what real clients accept is shown by Baton's
//! end-to-end tests; these show that it can say no.
#![cfg(test)]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use baton_scripted::{Api, Cast, Gate, Reply, Server, tools};
use serde_json::{Value, json};

fn send(server: &Server, api: Api, body: &Value) -> TcpStream {
    let (mut socket, body) = (TcpStream::connect(server.address()).unwrap(), body.to_string());
    let head = "host: localhost\r\nanthropic-version: 2023-06-01\r\nconnection: close";
    let request = format!("POST {} HTTP/1.1\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}", api.path(), body.len());
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

fn receive(mut socket: TcpStream) -> String {
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

fn post(server: &Server, api: Api, body: &Value) -> String {
    receive(send(server, api, body))
}

fn list_name(api: Api) -> &'static str {
    if api == Api::Responses { "input" } else { "messages" }
}

fn opening(api: Api) -> Value {
    json!({"model": "one", "stream": true, "max_tokens": 99, list_name(api): [{"role": "user", "content": "Hello"}]})
}

/// The last value of `field` in a stream that begins with `start`.
fn last_value<'a>(stream: &'a str, field: &str, start: &str) -> &'a str {
    let at = stream.rfind(&format!("\"{field}\":\"{start}")).unwrap() + field.len() + 4;
    stream[at..].split('"').next().unwrap()
}

/// The request that rightly follows one answer with one call.
fn sequel(server: &Server, api: Api) -> Value {
    let (mut body, thought) = (opening(api), "Following the script. ");
    let stream = post(server, api, &body);
    let id = last_value(&stream, if api == Api::Responses { "call_id" } else { "id" }, "call_");
    let more = match api {
        Api::Chat => json!([
            {"role": "assistant", "reasoning_content": thought.to_owned() + last_value(&stream, "reasoning_content", ""),
                "tool_calls": [{"id": id, "function": {"name": "read", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": id, "content": "Found"},
        ]),
        Api::Responses => json!([
            {"type": "reasoning", "summary": [{"text": thought}],
                "encrypted_content": last_value(&stream, "encrypted_content", "")},
            {"type": "function_call", "call_id": id, "name": "read", "arguments": "{}"},
            {"type": "function_call_output", "call_id": id, "output": "Found"},
        ]),
        Api::Anthropic => json!([
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": thought, "signature": last_value(&stream, "signature", "")},
                {"type": "tool_use", "id": id, "name": "read", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "Found"}]},
        ]),
    };
    items(&mut body, api).extend(more.as_array().unwrap().clone());
    body
}

fn items(body: &mut Value, api: Api) -> &mut Vec<Value> {
    body[list_name(api)].as_array_mut().unwrap()
}

#[test]
fn a_faithful_history_is_accepted_and_recorded() {
    for api in Api::ALL {
        let server = Server::recording(|_| tools::read("notes")).unwrap();
        assert!(post(&server, api, &sequel(&server, api)).starts_with("HTTP/1.1 200"), "{:?}", server.complaints());
        let requests = server.requests();
        assert_eq!((requests[1].answers(), requests[1].news().as_str()), (1, "Found"));
        assert_eq!(requests[1].heard(), "Hello\nFound");
        assert!(requests[0].arrived < requests[1].arrived);
    }
}

#[test]
fn what_the_real_services_refuse_is_refused() {
    type Damage = fn(&mut Value, Api);
    let cases: [(&str, Damage); 10] = [
        ("another history", |body, api| items(body, api)[0]["content"] = json!("Goodbye")),
        ("another model", |body, _| body["model"] = json!("two")),
        ("another history", |body, _| {
            let schema = json!({"type": "object"});
            let function = json!({"name": "new", "parameters": schema});
            body["tools"] =
                json!([{"name": "new", "parameters": schema, "input_schema": schema, "function": function}]);
        }),
        ("was edited", |body, _| *body = body.to_string().replace("Following", "Ignoring").parse().unwrap()),
        ("must come back", |body, api| match api {
            Api::Chat => body["messages"][1]["reasoning_content"] = Value::Null,
            Api::Responses => drop(items(body, api).remove(1)),
            Api::Anthropic => drop(body["messages"][1]["content"].as_array_mut().unwrap().remove(0)),
        }),
        ("must end with", |body, api| drop(items(body, api).pop())),
        ("no result right after", |body, api| {
            let items = items(body, api);
            items.insert(items.len() - 1, items[0].clone());
        }),
        ("answers no call", |body, api| {
            let items = items(body, api);
            items.push(items[items.len() - 1].clone());
        }),
        ("is empty", |body, api| items(body, api).push(json!({"role": "user", "content": " "}))),
        ("sampling", |body, _| body["temperature"] = json!(1)),
    ];
    let server = Server::start(|_| tools::read("notes")).unwrap();
    for api in Api::ALL {
        for (reason, damage) in cases {
            let mut body = sequel(&server, api);
            damage(&mut body, api);
            let response = post(&server, api, &body);
            assert!(response.starts_with("HTTP/1.1 400") && response.contains(reason), "{api:?}, {reason}: {response}");
        }
    }
    assert_eq!(server.complaints().len(), cases.len() * Api::ALL.len());
}

#[test]
fn faults_cuts_and_truncation_look_like_the_real_ones() {
    let endings =
        [("[DONE]", "\"length\""), ("response.completed", "max_output_tokens"), ("message_stop", "max_tokens")];
    for (api, (closing, at_limit)) in Api::ALL.into_iter().zip(endings) {
        let half = || Reply::say("Half");
        let slow = half().streamed_over(Duration::from_millis(10));
        let lines = [slow, half().cut(), half().truncated(), Reply::rate_limited(Duration::from_millis(1500))];
        let cast = Cast::default().takes("", lines);
        let server = Server::start(move |request| cast.answer(request)).unwrap();
        let [whole, cut, truncated, limited, surplus] = [(); 5].map(|()| post(&server, api, &opening(api)));
        assert!(whole.contains(closing) && cut.contains("Half") && !cut.contains(closing), "{cut}");
        assert!(truncated.contains(at_limit) && !whole.contains(at_limit));
        assert!(limited.starts_with("HTTP/1.1 429") && limited.contains("retry-after: 1.5"));
        assert!(surplus.contains("no more lines"));
    }
}

#[test]
fn a_request_that_lacks_the_expected_news_is_off_script() {
    let lines = [Reply::say("Hi").on(&["Hello"]), Reply::say("Hi").on(&["Bye"]), Reply::say("Hi").not_on("Hello")];
    let cast = Cast::default().takes("", lines);
    let server = Server::start(move |request| cast.answer(request)).unwrap();
    let accepted = [(); 3].map(|()| post(&server, Api::Chat, &opening(Api::Chat)).starts_with("HTTP/1.1 200"));
    assert_eq!((accepted, server.complaints().len()), ([true, false, false], 2));
}

#[test]
fn hundreds_of_requests_wait_at_once() {
    // Both ends of each connection are in this process, and 1,024 open files is a common limit.
    const CLIENTS: u64 = 400;
    let gate = Gate::default();
    let reply = Reply::say("Released").behind(&gate);
    let server = Server::start(move |_| reply.clone()).unwrap();
    let sockets: Vec<_> = (0..CLIENTS).map(|_| send(&server, Api::Chat, &opening(Api::Chat))).collect();
    while server.count() < CLIENTS {
        std::thread::yield_now();
    }
    gate.open();
    assert!(sockets.into_iter().all(|socket| receive(socket).contains("Released")));
}
