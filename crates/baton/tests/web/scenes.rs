//! Tasks that tests of the page share.

use crate::rig::Rig;
use crate::served::Served;
use crate::words::*;

/// Every view of [`stage`], by name.
pub const VIEWS: [(&str, &str); 12] = [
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
    leads([("Prune", vec![busy]), ("Graft", done), ("Water", vec![read("rows.txt"), nap()])])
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
