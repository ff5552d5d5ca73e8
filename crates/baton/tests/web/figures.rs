//! The figures in docs/performance.md. Each prints what it measures, and is meant for a release build on Linux.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use baton_scripted::Server;

use crate::chromium::Chromium;
use crate::rig::Rig;
use crate::served::Served;
use crate::words::*;

/// Main and each of its workers take `steps` steps, each an answer and a tool result.
fn busy_team(workers: usize, steps: usize) -> Rig {
    let model = Server::start(move |request| {
        let (step, is_main) = (request.answers(), request.speaker() == "main");
        let words = say(&format!("Step **{step}**: {}", "the rows look healthy, so I go on to the next. ".repeat(4)));
        match step {
            _ if step < steps => words.and(search(&format!("apple|{step}"))),
            _ if !is_main => reply("All rows are healthy."),
            _ if step == steps => delegate(&Vec::from_iter((0..workers).map(|row| format!("row {row}: inspect it")))),
            _ => claim(),
        }
    });
    Rig::around(Api::Chat, model.unwrap())
}

fn time_to_achieve(server: &Served<'_>, id: &str) -> Duration {
    let began = Instant::now();
    server.post(
        "tasks",
        json!({"id": id, "objective": "Inspect", "checks": ["true"], "no_review": true, "limits": {"calls": 9000}}),
    );
    while server.get(&format!("tasks/{id}"))["state"] != "achieved" {
        assert!(began.elapsed() < Duration::from_secs(600));
        sleep(Duration::from_millis(25));
    }
    began.elapsed()
}

#[test]
#[ignore = "a measurement"]
fn a_large_task_opens() {
    let rig = busy_team(199, 24);
    time_to_achieve(&rig.serve(), "t");
    let kinds = ["told", "answered", "tool_finished"];
    let messages: usize = kinds.map(|kind| rig.events(kind).len()).iter().sum();
    let page = Chromium::new(&rig);
    page.open(&rig.serve().url);
    let drawn = "new Promise(done => { const look = () => document.querySelectorAll('.lane').length > 200 \
                 ? requestAnimationFrame(() => setTimeout(() => done(Math.round(performance.now())))) \
                 : setTimeout(look, 5); look() })";
    let times_ms = [(); 5].map(|()| {
        // A new server each time, which has read nothing yet.
        let server = rig.serve();
        page.open(&server.url.replace("/?", "/tasks/t?"));
        page.evaluate(drawn).to_string()
    });
    println!("200 dialogs, {messages} messages: drawn after {} ms", times_ms.join(", "));
}

#[test]
#[ignore = "a measurement"]
fn a_stalled_browser_slows_no_task() {
    let rig = busy_team(40, 24);
    let server = rig.serve();
    let stall = |path: String| {
        let mut socket = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        let head = format!("Host: 127.0.0.1:{}\r\nAuthorization: Bearer {}", server.port, server.token);
        write!(socket, "GET {path} HTTP/1.1\r\n{head}\r\nAccept: text/event-stream\r\n\r\n").unwrap();
        socket
    };
    let (mut alone, mut watched) = (Vec::new(), Vec::new());
    for round in 0..7 {
        alone.push(time_to_achieve(&server, &format!("alone-{round}")));
        let _never_read = [stall(format!("/tasks/watched-{round}")), stall("/api/events".into())];
        watched.push(time_to_achieve(&server, &format!("watched-{round}")));
    }
    for (name, mut times) in [("no browser", alone), ("a browser that never reads", watched)] {
        times.sort();
        println!("1,026 generations with {name}: median {:.2?}, from {:.2?} to {:.2?}", times[3], times[0], times[6]);
    }
}

#[test]
#[ignore = "a measurement"]
fn a_thousand_tasks_wait() {
    const TASKS: usize = 1000;
    const IDLE: Duration = Duration::from_secs(30);
    let model = Server::start(|request| match request.answers() {
        0 if request.heard().contains("on a job") => background("flock -s ../gate true"),
        0 => Reply::call("sleep", json!({"seconds": 36_000})),
        _ => say("Done."),
    });
    let rig = Rig::around(Api::Chat, model.unwrap());
    let gate = std::fs::File::create(rig.root.path().join("gate")).unwrap();
    gate.lock().unwrap();
    let serve = || {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -n 1024 && exec \"$0\" serve --port 0", env!("CARGO_BIN_EXE_baton")]);
        let plain = rig.command("");
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        rig.served(rig.spawn(command.current_dir(&rig.project)))
    };
    let count = |server: &Served<'_>, state: &str| {
        sleep(Duration::from_millis(500));
        server
            .get("tasks")
            .as_array()
            .unwrap()
            .iter()
            .filter(|task| task["state"] == state && task["driven"] == true)
            .count()
    };
    let measure = |server: &Served<'_>, when: &str| {
        rig.until(|| count(server, "waiting") == TASKS);
        let process = format!("/proc/{}", server.process.id());
        let ticks =
            || rig.read(format!("{process}/stat")).split(' ').skip(13).take(2).flat_map(str::parse::<u64>).sum::<u64>();
        sleep(Duration::from_secs(15));
        let before = ticks();
        sleep(IDLE);
        let (cpu_ms, files) = ((ticks() - before) * 10, std::fs::read_dir(format!("{process}/fd")).unwrap().count());
        let status = rig.read(format!("{process}/status"));
        let mebibytes =
            |key| status.split(key).nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024;
        let (now, peak) = (mebibytes("VmRSS:"), mebibytes("VmHWM:"));
        println!(
            "{TASKS} waiting, {when}: {now} MiB (peak {peak}), {files} open files, {cpu_ms} ms of CPU in {IDLE:?}"
        );
    };
    let server = serve();
    for task in 0..TASKS {
        let objective = if task % 4 == 0 { "Wait on a job" } else { "Wait on a timer" };
        server.post("tasks", json!({"objective": objective, "no_goal": true, "id": format!("t{task}")}));
    }
    measure(&server, "as started");
    server.process.crash();
    let server = serve();
    measure(&server, "after a restart");
    let began = Instant::now();
    drop(gate);
    rig.until(|| count(&server, "idle") == TASKS / 4);
    println!("{} jobs ended at once, and their tasks were done in {:.1?}", TASKS / 4, began.elapsed());
}
