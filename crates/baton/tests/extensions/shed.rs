//! The shed: a small MCP server that shares no code with the client. Over stdio it is this test binary, run again.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, exit};

use crate::rig::Rig;
use crate::words::*;

/// A PNG of one pixel.
pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PAGES: [[&str; 3]; 3] =
    [["echo", "photo", "count"], ["fail", "hang", "die"], ["surroundings", "spawn", "odd.name"]];

pub fn use_tool(tool: &str) -> Reply {
    Reply::call(&format!("mcp__shed__{tool}"), json!({"text": "rake"}))
}

/// Adds the shed to a rig's configuration, with more `lines` in its table.
pub fn install(rig: &Rig, lines: &str) {
    let (program, log) = (std::env::current_exe().unwrap(), rig.root.path().join("shed.log"));
    let args = "['--exact', 'shed::serve_stdio', '--ignored', '--nocapture']";
    add_server(rig, "shed", &format!("command = {program:?}\nargs = {args}\nenv.SHED_LOG = {log:?}\n{lines}"));
}

pub fn add_server(rig: &Rig, name: &str, lines: &str) {
    let path = rig.home.join("config.toml");
    rig.write(&path, format!("{}\n[mcp.{name}]\n{lines}\n", rig.read(&path)));
}

/// What follows `start` on each line of the shed's log that begins so.
pub fn logged(rig: &Rig, start: &str) -> Vec<String> {
    rig.read("../shed.log").lines().filter_map(|line| Some(line.strip_prefix(start)?.to_string())).collect()
}

/// Whether a process that the shed logged still runs. It needs Linux to find any.
pub fn has_processes(rig: &Rig) -> bool {
    let runs = |pid: &String| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
    logged(rig, "process ").iter().any(runs)
}

fn log(line: &str) {
    if let Some(path) = std::env::var_os("SHED_LOG") {
        let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

#[test]
#[ignore = "the server itself, which the other tests start"]
fn serve_stdio() {
    let Some(_) = std::env::var_os("SHED_LOG") else { return };
    let mood = std::env::var("SHED_MOOD").unwrap_or_default();
    log(&format!("process {}", std::process::id()));
    println!("\nA banner that is not JSON.");
    for line in std::io::stdin().lines() {
        if let Some(response) = respond(&line.unwrap().parse().unwrap(), &mood, "") {
            println!("{response}");
        }
    }
    if mood == "stubborn" {
        std::thread::sleep(std::time::Duration::from_mins(2));
    }
    exit(0);
}

fn respond(request: &Value, mood: &str, authorization: &str) -> Option<Value> {
    let (method, params) = (request["method"].as_str()?, &request["params"]);
    log(&format!("{method} {}", params["name"].as_str().unwrap_or_default()));
    let id = request.get("id")?;
    let mut result = match (method, mood) {
        ("server/discover", "modern") => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
        ("server/discover", "brittle") => exit(1),
        ("initialize", _) if mood != "modern" => {
            let server = json!({"name": "shed", "version": "1"});
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server})
        }
        ("tools/list", _) => page(params["cursor"].as_str().map_or(0, |page| page.parse().unwrap()), mood),
        ("tools/call", _) => run(params["name"].as_str()?, &params["arguments"], authorization)?,
        _ => return Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}})),
    };
    if mood == "modern" {
        result["resultType"] = "complete".into();
        if method != "tools/call" {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn page(number: usize, mood: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    let tool = |name| json!({"name": name, "description": format!("The {mood} shed's {name}."), "inputSchema": schema});
    let next = (number + 1 < PAGES.len() || mood == "endless").then(|| (number + 1).to_string());
    json!({"tools": PAGES[number % PAGES.len()].map(tool), "nextCursor": next})
}

#[allow(clippy::zombie_processes, reason = "the client is meant to end what a server leaves")]
fn run(tool: &str, arguments: &Value, authorization: &str) -> Option<Value> {
    let text = |text: String| json!({"content": [{"type": "text", "text": text}]});
    Some(match tool {
        "photo" => json!({"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]}),
        "count" => json!({"content": [], "structuredContent": {"rakes": 3}}),
        "fail" => json!({"content": [{"type": "text", "text": "the door is stuck"}], "isError": true}),
        "hang" => return None,
        "die" => {
            eprintln!("the roof fell in");
            exit(7)
        }
        "surroundings" => {
            let variables: String = std::env::vars().map(|(name, value)| format!("{name}={value}\n")).collect();
            let folder = std::env::current_dir().unwrap();
            let variables = if authorization.is_empty() { &variables } else { authorization };
            text(format!("folder={}\n{variables}", folder.display()))
        }
        "spawn" => {
            let child = Command::new("sh").args(["-c", "trap '' TERM; exec sleep 120"]).spawn().unwrap();
            log(&format!("process {}", child.id()));
            text("spawned".into())
        }
        _ => text(format!("{tool} got {}", arguments["text"])),
    })
}

/// Serves the bearer of `token` on loopback until the tests end, and gives the address.
pub fn serve_http(token: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(|stream| _ = answer_http(&stream.unwrap(), token)));
    url
}

fn answer_http(mut stream: &TcpStream, token: &str) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let authorization = header("authorization: ");
    let (status, body) = match serde_json::from_slice(&body).map(|request| respond(&request, "", authorization)) {
        _ if authorization != format!("Bearer {token}") => ("401 Unauthorized\r\nwww-authenticate: Bearer", None),
        Ok(Some(response)) => ("200 OK\r\ncontent-type: text/event-stream", Some(format!("data: {response}\n\n"))),
        Ok(None) => ("202 Accepted", None),
        Err(_) => ("405 Method Not Allowed", None),
    };
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{}", body.unwrap_or_default()).ok()
}
