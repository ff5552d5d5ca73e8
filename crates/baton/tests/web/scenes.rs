//! Tasks that tests of the page share.

use crate::rig::Rig;
use crate::served::Served;
use crate::words::*;

/// Every view of [`stage_all`], by name.
pub const VIEWS: [(&str, &str); 23] = [
    ("tasks", "/"),
    ("inbox", "/inbox"),
    ("archive", "/archive"),
    ("new", "/new"),
    ("team", "/tasks/busy"),
    ("job", "/tasks/busy?job=job-1&offset=0"),
    ("blocked", "/tasks/spent"),
    ("achieved", "/tasks/done"),
    ("report", "/tasks/done/report"),
    ("unfinished", "/tasks/busy/report"),
    ("checkpoints", "/tasks/done/checkpoints"),
    ("new-attempts", "/new/attempts"),
    ("new-backlog", "/new/backlog"),
    ("board", "/groups/friday"),
    ("board-report", "/groups/friday/report"),
    ("red", "/groups/red"),
    ("attempts", "/groups/race"),
    ("attempts-report", "/groups/race/report"),
    ("plan", "/tasks/plan"),
    ("scores", "/tasks/race.1"),
    ("scores-report", "/tasks/race.1/report"),
    ("undelivered", "/tasks/undelivered"),
    ("nowhere", "/nowhere"),
];

/// The lead of each task has the lines that go with a word of its objective. Past them, it notes what it is told.
pub fn leads<const N: usize>(parts: [(&'static str, Vec<Reply>); N]) -> Cast {
    Cast::default().improvised("main", move |request| {
        let (_, lines) = parts.iter().find(|(word, _)| request.heard().contains(word)).unwrap();
        lines.get(request.answers()).cloned().unwrap_or_else(|| say(&format!("Note {}.", request.answers())))
    })
}

/// Keeps its dialog waiting, and its task unfinished.
pub fn nap() -> Reply {
    Reply::call("sleep", json!({"seconds": 9000}))
}

pub fn cast() -> Cast {
    let item = |(id, text, status)| json!({"id": id, "text": text, "status": status});
    let items = [("a", "Count the trees", "done"), ("b", "Prune the long rows behind the old barn", "open")].map(item);
    let busy = Reply::call("checklist", json!({"items": items}))
        .and(write("rows.txt", "north\n"))
        .and(background(&format!("seq 40; {}", slow_command())))
        .and(delegate(&["asker: find out which rootstock suits the wet corner of the orchard"]));
    let caveats = json!({"verdict": "achieved", "summary": "Grafted and moved.", "caveats": "Frost is untried."});
    let done = vec![
        shell("mkdir -p rows/of/the/southern/slope && mv trees.txt rows/of/the/southern/slope/fruit_trees.txt"),
        write("quince.txt", "grafted\n").and(claim()),
        write("labels.txt", "quince\n").and(Reply::call("goal_verify", caveats)),
    ];
    leads([
        ("Prune", vec![busy]),
        ("Graft", done),
        ("Water", vec![read("rows.txt"), nap()]),
        ("Sow", vec![write("trees.txt", "rye\n").and(claim()).costing(0.4)]),
        ("Mow", vec![write("trees.txt", "hay\n").and(claim()).costing(0.3)]),
        ("Drain", vec![ask_human("Into the pond, or the ditch?")]),
        ("Fence", vec![read("trees.txt").costing(5.0), claim()]),
        ("Quicken", vec![tries(40), tries(70), tries("soon"), tries(-55), claim()]),
        ("Espalier", vec![ask_human("1. Fix **three wires** to the wall.\n2. Tie in the side shoots."), claim()]),
    ])
    .part("asker", [ask_human("Which rootstock, **Quince A** or Quince C?")])
    .takes("reviewer", [review(false, "The graft has no label."), approve()])
}

/// A task that is achieved after a refusal, one that works and asks, and one whose budget is spent.
pub fn stage(rig: &Rig) -> Served<'_> {
    let server = rig.serve();
    server.post("tasks", json!({"id": "done", "objective": "Graft a quince", "checks": ["test -e quince.txt"]}));
    server.until_state("done", "achieved");
    server.start_on("busy", "Prune every row of the orchard before the first frost comes\n\nLeave __init__.py alone.");
    server.until_state("busy", "asking");
    server.post("tasks", json!({"id": "spent", "objective": "Water the saplings", "limits": {"calls": 1}}));
    server.until_state("spent", "blocked");
    server
}

/// Prints what is in `ms`, give or take one.
pub const NOISY: &str = "echo >> runs; expr $(cat ms) + $(wc -l < runs) % 3 - 1 || test $? = 1";

pub fn tries(score: impl std::fmt::Display) -> Reply {
    write("ms", &format!("{score}\n")).and(goal_verify("continue", &format!("Try <b>{score}</b>")))
}

/// A commit that scores 100, and a remote. Opening a pull request prints `../address`, and fails without it.
pub fn prepare(rig: &Rig) {
    rig.shell("echo 100 > ms; echo runs > .gitignore; git add -A");
    rig.shell("git -c user.name=Test -c user.email=test@example.invalid commit -qm Score");
    rig.shell("git init -q --bare ../remote; git remote add origin ../remote");
    rig.configure("pull_request = 'cat ../address'");
}

/// With these, any claim achieves the goal.
pub fn easy(mut body: Value) -> Value {
    body["checks"] = json!(["true"]);
    body["no_review"] = json!(true);
    body
}

pub fn issues(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!({"text": text})).collect()
}

/// As [`stage`], with two backlogs, attempts at a number, a plan and a pull request that failed.
pub fn stage_all(rig: &Rig) -> Served<'_> {
    prepare(rig);
    let server = stage(rig);
    let body = json!({"id": "undelivered", "objective": "Sow rye", "branch": "sow/rye", "pull_request": true});
    server.post("tasks", easy(body));
    server.until_state("undelivered", "blocked");
    rig.write("../address", "https://forge.invalid/pulls/7");
    let texts = ["Sow rye in the lower field", "Mow the meadow", "Drain the wet corner", "Fence it all", "Sow oats"];
    let body = json!({"id": "friday", "issues": issues(&texts), "jobs": 1, "budget_usd": 5, "pull_request": true});
    server.post("groups", easy(body));
    server.post("groups", json!({"id": "red", "issues": issues(&["Sow"]), "checks": ["ls barn"]}));
    let body = json!({"id": "race", "objective": "Quicken the press", "attempts": 2, "minimize": NOISY, "samples": 4});
    server.post("groups", easy(body));
    server.post("tasks", easy(json!({"id": "plan", "objective": "Espalier the pears", "plan": true})));
    server.until_state("plan", "asking");
    for (id, state) in [("red", "blocked"), ("friday", "blocked"), ("race", "achieved")] {
        server.until_group(id, state);
    }
    server
}
