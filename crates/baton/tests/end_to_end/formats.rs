//! Tasks that released versions stored. A fixture is written once, when its format is released, and never again.

use crate::rig::Rig;
use crate::words::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// What `write_fixture` writes. It must not be a released format.
const NEWEST: &str = "format-3";
const OPTIONS: &str = "--check 'test -e hut.txt' --protect trees.txt";

fn item(status: &str) -> Reply {
    Reply::call("checklist", json!({"items": [{"id": "hut", "text": "build the hut", "status": status}]}))
}

/// The task is killed with a partial batch, an ended job that nobody has heard of, an open question, an open
/// checkout, and two generations streaming.
#[test]
#[ignore = "writes the fixture of a new format version"]
fn write_fixture() {
    let never = Gate::default();
    let team = delegate(&["quick: go", "curious: go"]).and(isolate("hermit: go"));
    let cast = lead([
        write("plan.txt", "early\n").and(item("open")).and(team).and(background(slow_command())),
        say("").behind(&never),
    ])
    .part("quick", [reply("Quick is done.")])
    .part("curious", [ask_human("Which wood?")])
    .part("hermit", [write("hut.txt", "logs\n"), say("").behind(&never)]);
    let rig = Rig::new(cast);
    let run = rig.run(OPTIONS);
    rig.until(|| rig.calls("hermit") == 2 && rig.has("started") && rig.in_flight().len() == 3);
    rig.until(|| rig.status()["state"] == "asking");
    run.crash();
    rig.write("finish", "");
    rig.until(|| rig.processes().is_empty());
    let (archive, tasks) = (format!("{FIXTURES}/{NEWEST}.tar.gz"), rig.home.join("tasks"));
    rig.shell(&format!("tar -czf {archive} --exclude '*.sock' --exclude '*-shm' -C {} t", tasks.display()));
}

#[test]
fn a_task_of_format_1_is_finished_from_the_middle_of_its_work() {
    finish_fixture("format-1");
}

#[test]
fn a_task_of_format_2_is_finished_from_the_middle_of_its_work() {
    finish_fixture("format-2");
}

fn finish_fixture(name: &str) {
    let finish = item("done").and(claim()).on(&["Quick is done.", "Oak it is.", "Built."]);
    let cast = Cast::default()
        .improvised(
            "main",
            move |request| if request.heard().contains("Built.") { finish.clone() } else { say("Waiting.") },
        )
        .part("curious", [say("unused"), reply("Oak it is.").on(&["Oak."])])
        .part("hermit", [say("unused"), reply("Built.")])
        .part("reviewer", [approve().on(&["+early", "+logs"])]);
    let rig = Rig::new(cast);
    rig.write("plan.txt", "early\n");
    rig.shell(&format!("mkdir {0}/tasks && tar -xzf {FIXTURES}/{name}.tar.gz -C {0}/tasks", rig.home.display()));

    assert_eq!(rig.in_flight(), ["call-2", "call-3", "job-1"]);
    rig.baton("resume t -C .").exits(4);
    rig.ok("answer t Oak.");
    rig.ok("resume t");
    assert_eq!(rig.status()["goal"]["receipt"]["proofs"][0]["command"], "test -e hut.txt");
    assert_eq!(rig.heard_by("main").matches(FINISHED).count(), 1);
    assert_eq!((rig.read("hut.txt").as_str(), rig.has("started"), rig.calls("quick")), ("logs\n", false, 0));
    assert_has(&rig.ok("log t"), &["Which wood?", "restarted"]);
}
