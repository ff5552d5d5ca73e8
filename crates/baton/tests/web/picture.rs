//! Stages a task with the scripted model, and takes the picture for the README. Also takes every view, to look at.

use std::time::{Duration, Instant};

use crate::chromium::Chromium;
use crate::rig::Rig;
use crate::scenes;
use crate::words::*;

const UPLOAD: &str =
    "def upload(store, chunks):\n    for chunk in chunks:\n        store.put(chunk)\n    return store.seal()\n";
const ITEMS: [&str; 4] = [
    "Find why large uploads fail",
    "Retry a chunk with backoff",
    "Keep upload sessions across restarts",
    "Pass the load test",
];

fn paced(seconds: f64, words: &str, calls: Reply) -> Reply {
    say(words).and(calls).streamed_over(Duration::from_secs_f64(seconds))
}

fn checklist(done: usize) -> Reply {
    let status = |index| if index < done { "done" } else { "open" };
    let item = |(index, text)| json!({"id": format!("{index}"), "text": text, "status": status(index)});
    Reply::call("checklist", json!({"items": Vec::from_iter(ITEMS.iter().enumerate().map(item))}))
}

fn cast() -> Cast {
    let team = delegate(&["Retries: back off on failure", "Sessions: survive a restart", "Docs: describe resuming"]);
    let question = "Abandoned uploads now stay on disk. Should they expire after **24 hours** or **7 days**?";
    let question = json!({"question": question, "default": "24 hours"});
    let findings = "All three are back. A failed chunk is retried **five times**, and sessions live in \
                    `sessions.db`. One gap is left: the seal must wait for the last chunk.";
    let flush = edit("upload.py", "    return store.seal()", "    store.flush()\n    return store.seal()");
    let last = background("sh load-test.sh --clients 200").and(delegate(&["Expiry: clean up old uploads"]));
    let main = [
        paced(0.6, "", checklist(0)),
        paced(1.0, "First, where does it fail?", assign("explorer", "Survey: trace a failing upload")),
        paced(1.5, "One lost chunk fails the whole upload. Three parts can go in parallel.", team),
        paced(1.5, findings, flush.and(checklist(3))),
        paced(0.8, "", goal_verify("continue", "The load test is next.")),
        paced(1.2, "", last),
    ];
    let survey = [
        paced(1.0, "", search("store.put")),
        paced(1.0, "", read("upload.py")),
        paced(1.0, "", reply("`upload` gives up at the first failed `put`.")),
    ];
    let retries = [
        paced(1.5, "", read("upload.py")),
        paced(2.0, "", edit("upload.py", "store.put(chunk)", "retry(store.put, chunk, tries=5)")),
        paced(0.7, "", shell("sleep 2.5")),
        paced(1.0, "", reply("A failed chunk is retried five times, with backoff.")),
    ];
    let sessions = [
        paced(2.5, "", write("sessions.py", "import sqlite3\n\nsessions = sqlite3.connect('sessions.db')\n")),
        paced(1.0, "", Reply::call("fresh_look", json!({"question": "Schema: one row a chunk?"}))),
        paced(1.0, "", background("sh migrate.sh")),
        paced(1.2, "", reply("Sessions are in SQLite, and survive a restart.")),
    ];
    let docs = [
        paced(1.2, "", read("upload.py")),
        paced(2.5, "", write("resuming.md", "# Resuming\n")),
        paced(0.8, "", reply("Added `resuming.md`.")),
    ];
    Cast::default()
        .improvised("main", move |request| match request.heard() {
            heard if heard.contains("Make large uploads") => main.get(request.answers()).cloned().unwrap_or_default(),
            heard if heard.contains("Port the") => background("sh load-test.sh"),
            _ => paced(0.2, "", write("CHANGES.md", "# Changes\n\n- Faster search\n").and(claim())),
        })
        .part("reviewer", [approve()])
        .part("Survey", survey)
        .part("Retries", retries)
        .part("Sessions", sessions)
        .part("Schema", [paced(2.0, "Yes, with the offset as its key.", Reply::default())])
        .part("Docs", docs)
        .part("Expiry", [paced(1.5, "", read("sessions.py")), paced(1.5, "", Reply::call("ask_human", question))])
}

#[test]
#[ignore = "writes docs/images/page.png"]
fn picture() {
    let rig = Rig::new(cast());
    let url = rig.model.base_url(Api::Chat);
    let provider = format!("{{ api = 'chat', base_url = '{url}', api_key_env = 'TEST_KEY', context_tokens = 200000 }}");
    let model = "{ prices = [{ input = 5, output = 25 }] }";
    rig.write(
        rig.home.join("config.toml"),
        format!("model = 'scripted/demo'\nproviders.scripted = {provider}\nmodels.demo = {model}"),
    );
    rig.write("upload.py", UPLOAD);
    rig.write("test.sh", "echo 41 passed");
    rig.write("migrate.sh", "sleep 3");
    rig.write("load-test.sh", "while [ -d \"$PWD\" ]; do echo 200 clients, 0 failed; sleep 1; done");
    let server = rig.serve();
    let start = |id: &str, objective: &str| {
        let limits = json!({"cost_usd": 2, "calls": 100, "rounds": 10});
        let checks = ["sh test.sh"];
        server.post("tasks", json!({"id": id, "objective": objective, "checks": checks, "limits": limits}));
    };
    start("changelog", "Write the changelog for 2.4");
    server.until_state("changelog", "achieved");
    start("billing", "Port the billing export to Parquet");
    start("uploads", "Make large uploads survive a dropped connection");
    let page = Chromium::new(&rig);
    server.until_state("uploads", "asking");
    std::thread::sleep(Duration::from_secs(2));
    page.resize(1440, 980);
    page.open(&server.url.replace("/?", "/tasks/uploads?"));
    page.sees(".need", "24 hours");
    rig.write("../page.txt", page.screenshot());
    let target = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/images/page.png");
    rig.shell(&format!("base64 -d ../page.txt | pngquant - > '{target}'"));
}

/// Narrow and wide, light and dark.
fn take(rig: &Rig, page: &Chromium<'_>, name: &str) {
    for (width, height) in [(390, 1300), (1440, 900)] {
        page.resize(width, height);
        for theme in ["light", "dark"] {
            page.evaluate(&format!("document.documentElement.dataset.theme = '{theme}'"));
            rig.write("../page.txt", page.screenshot());
            let target = format!("{}/{name}-{width}-{theme}.png", env!("CARGO_TARGET_TMPDIR"));
            rig.shell(&format!("base64 -d ../page.txt > '{target}'"));
        }
    }
}

#[test]
#[ignore = "writes a picture to target/tmp"]
fn a_hundred_candidates() {
    let score = |round: i32| if round == 30 { 9000 } else { 100 - round * 3 / 2 + round * 37 % 41 };
    let rig = Rig::new(lead(Vec::from_iter((1..=100).map(score).map(scenes::tries).chain([scenes::nap()]))));
    scenes::prepare(&rig);
    let (server, limits) = (rig.serve(), json!({"rounds": 200, "patience": 200}));
    let body =
        json!({"id": "t", "objective": "Go", "minimize": scenes::NOISY, "samples": 2, "target": -60, "limits": limits});
    server.post("tasks", body);
    for calls in 1..=101 {
        rig.until(|| rig.calls("main") >= calls);
    }
    let page = Chromium::new(&rig);
    page.visit(&server, "/tasks/t/report");
    take(&rig, &page, "many-scores");
}

#[test]
#[ignore = "writes a picture to target/tmp, and measures"]
fn a_board_of_a_hundred() {
    let rig = Rig::new(scenes::cast());
    let server = rig.serve();
    server.post(
        "groups",
        json!({"id": "g", "issues": scenes::issues(&["Sow rye"; 100]), "no_review": true, "checks": ["true"]}),
    );
    for calls in 1..=100 {
        rig.until(|| rig.calls("main") >= calls);
    }
    server.until_group("g", "achieved");
    let page = Chromium::new(&rig);
    for _ in 0..5 {
        let began = Instant::now();
        let bytes = server.page("/groups/g").len();
        let served = began.elapsed();
        page.visit(&server, "/groups/g");
        println!("{bytes} bytes served in {served:.0?}; loaded and drawn in {:.0?}", began.elapsed() - served);
    }
    take(&rig, &page, "large-board");
}

#[test]
#[ignore = "writes a picture of every view to target/tmp"]
fn gallery() {
    let rig = Rig::new(scenes::cast());
    let (server, page) = (scenes::stage_all(&rig), Chromium::new(&rig));
    let take = |name: &str| take(&rig, &page, name);
    for (name, path) in scenes::VIEWS {
        page.visit(&server, path);
        take(name);
    }
    page.visit(&server, "/tasks/busy");
    page.write(".need textarea", "Quince C");
    server.post("tasks/busy/stop", json!({}));
    server.post("tasks/busy/answer", json!({"text": "Any"}));
    page.sees(".late", "closed");
    take("late");
    page.click("[popovertarget=more]");
    page.click("[popovertarget=change]");
    page.write("#change [name='limits.time']", "soon\u{E007}");
    page.sees(".problem", "time");
    take("change");
    for (name, config) in [("typo", "modle = 1"), ("welcome", "")] {
        rig.write(rig.home.join("config.toml"), config);
        page.visit(&server, "/");
        take(name);
    }
}
