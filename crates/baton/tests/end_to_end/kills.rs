//! A team's run, killed all the way through. `BATON_KILLS=1000` makes at least that many kills.

use std::time::Instant;

use rustix::process::Signal;

use crate::rig::Rig;
use crate::words::*;

const DEFAULT_KILLS: usize = 48;
/// About twice the boundaries of a run, since each kill is followed by one during recovery.
const KILLS_FOR_EVERY_BOUNDARY: usize = 140;
const OPTIONS: &str = "--check 'echo check >> ledger' --protect .gitignore";
const GENERATIONS: usize = 17;
/// The check runs on the starting tree too.
const JOBS: usize = 8;
const RESULTS: [&str; 5] = ["Ran both.", "Edited it.", "Painted it.", "Worked apart.", "main-2"];

/// Each of the two tests makes half.
fn kills_wanted() -> usize {
    std::env::var("BATON_KILLS").map_or(DEFAULT_KILLS, |kills| kills.parse().unwrap()).div_ceil(2)
}

/// Nothing that this team does looks the same when it is done twice.
fn team(api: Api) -> Rig {
    let job = |name: &str| background(&format!("echo {name}-job >> ledger; sleep 0.03; echo {name}-$((1 + 1))"));
    let grow = |path, old: &str| edit(path, old, &format!("{old} and more"));
    let cast = lead([
        delegate(&["runner: go", "editor: go", "asker: go"]).and(isolate("hermit: go")),
        reply("Green.").on(&["Which colour?"]),
        job("main").on(&RESULTS[..4]),
        claim().on(&["main-2"]),
    ])
    .part(
        "runner",
        [
            shell("echo first >> ledger").and(shell("sleep 0.02; echo second >> ledger")),
            job("runner"),
            reply(RESULTS[0]).on(&["runner-2"]),
        ],
    )
    .part(
        "editor",
        [
            read("trees.txt"),
            grow("trees.txt", "apple").and(write("new.txt", "seed\n")).and(grow("new.txt", "seed")),
            reply(RESULTS[1]),
        ],
    )
    .part("asker", [ask_back("Which colour?"), shell("echo paint >> ledger").on(&["Green."]), reply(RESULTS[2])])
    .part("hermit", [shell("echo visit >> hut.txt"), reply(RESULTS[3])])
    .part("reviewer", [read("hut.txt").on(&["+apple and more\n", "+visit\n"]), approve()]);
    let rig = Rig::speaking(api, cast);
    rig.write(".gitignore", "ledger\n");
    rig.write("hut.txt", "built\n");
    rig
}

fn assert_all_happened_once(rig: &Rig) {
    assert_eq!(rig.shell("sort ledger"), "check\nfirst\nmain-job\npaint\nrunner-job\nsecond\n");
    let files = ["trees.txt", "new.txt", "hut.txt"].map(|path| rig.read(path));
    assert_eq!(files, ["apple and more\npear\n", "seed and more\n", "built\nvisit\n"]);
    assert_eq!(rig.shell("git status --porcelain"), " M trees.txt\n?? .gitignore\n?? hut.txt\n?? new.txt\n");
    let heard = rig.heard_by("main");
    assert_eq!(RESULTS.map(|result| heard.matches(result).count()), [1; 5], "{heard}");

    let log = json_lines(&rig.ok("log t --json"));
    let of = |kind: &'static str| log.iter().filter(move |event| event["type"] == kind);
    assert!(log.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert_eq!(
        ["answered", "call_settled", "job_ended", "achieved"].map(|kind| of(kind).count()),
        [GENERATIONS, 5, JOBS, 1]
    );
    of("job_ended").for_each(|event| assert_eq!(event["exit"]["code"], 0, "{event}"));
    of("tool_finished").for_each(|event| assert_ne!(event["output"]["is_error"], true, "{event}"));
    assert_eq!(of("achieved").next().unwrap()["receipt"]["spend"]["calls"], GENERATIONS);
    // A request is sent again only for a generation whose answer was never stored.
    assert!(rig.model.count() as usize <= GENERATIONS + of("generation_failed").count());
    rig.until(|| rig.processes().is_empty());
}

/// False if the run ended before it came to that boundary.
fn is_killed_at(rig: &Rig, boundary: usize) -> bool {
    rig.spawn(rig.run_command(OPTIONS).env("BATON_KILL_AT_COMMIT", boundary.to_string())).was_killed()
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can kill itself at a commit")]
fn a_kill_at_any_commit_loses_and_doubles_nothing() {
    // Odd, so that kills fall both before and after commits.
    let stride = (KILLS_FOR_EVERY_BOUNDARY / kills_wanted()) | 1;
    let (mut dice, mut kills) = (fastrand::Rng::with_seed(1), 0);
    for pass in 0.. {
        for boundary in (1 + pass % stride..).step_by(stride) {
            let (rig, in_recovery) = (team(Api::ALL[dice.usize(..3)]), dice.usize(1..=8));
            let _context = OnFailure(format!("killed at boundary {boundary}, and in recovery at {in_recovery}"));
            let is_reached = is_killed_at(&rig, boundary);
            kills += usize::from(is_reached) + usize::from(is_killed_at(&rig, in_recovery));
            rig.run(OPTIONS).exits(0);
            assert_all_happened_once(&rig);
            if !is_reached {
                assert!(boundary > GENERATIONS, "the run did not kill itself");
                println!("pass {pass}: {kills} kills so far, in steps of {stride} up to boundary {boundary}");
                break;
            }
        }
        if kills >= kills_wanted() {
            return;
        }
    }
}

#[test]
fn kills_at_random_times_lose_and_double_nothing() {
    const MOST_KILLS_A_RUN: usize = 10;
    let (unharmed, began) = (team(Api::Chat), Instant::now());
    unharmed.run(OPTIONS).exits(0);
    let whole_run = began.elapsed();
    assert_all_happened_once(&unharmed);

    let (mut dice, mut kills) = (fastrand::Rng::with_seed(2), 0);
    while kills < kills_wanted() {
        let rig = team(Api::ALL[dice.usize(..3)]);
        for _ in 0..MOST_KILLS_A_RUN {
            let run = rig.run(OPTIONS);
            // This picks a moment. No outcome depends on it.
            std::thread::sleep(whole_run.mul_f64(dice.f64() / 3.0));
            run.signal(Signal::KILL);
            if !run.was_killed() {
                break;
            }
            kills += 1;
        }
        rig.run(OPTIONS).exits(0);
        assert_all_happened_once(&rig);
    }
    println!("{kills} kills at random times");
}

const MERGED_FILES: usize = 40;

/// The callee adds to many files, and to one that its caller has changed since the checkout opened.
fn merging_pair() -> Rig {
    let resolve = "grep -v '^[<=>|]' trees.txt | sort -u -o trees.txt";
    let cast = lead([
        isolate("hermit: go"),
        shell("echo plum >> trees.txt").on(&["Shall I?"]),
        reply("Go on."),
        say("Done.").on(&["Sown.", "Settled.", "merged"]),
    ])
    .part(
        "hermit",
        [
            shell("for row in rows/*; do echo seed >> $row; done; rm weed.txt; echo fig >> trees.txt"),
            ask_back("Shall I?"),
            reply("Sown.").on(&["Go on."]),
            shell(resolve).on(&["conflict"]),
            reply("Settled."),
        ],
    );
    let rig = Rig::new(cast);
    rig.write("weed.txt", "thistle\n");
    for row in 0..MERGED_FILES {
        rig.write(format!("rows/{row}"), "soil\n");
    }
    rig
}

fn assert_merged_once(rig: &Rig) {
    assert_eq!(rig.read("trees.txt"), "apple\nfig\npear\nplum\n");
    assert_eq!(rig.shell("cat rows/*"), "soil\nseed\n".repeat(MERGED_FILES));
    assert_eq!(rig.shell("git status --porcelain"), " M trees.txt\n?? rows/\n");
    let endings: Vec<Value> = rig.events("checkout_closed").iter().map(|event| event["end"].clone()).collect();
    assert_eq!(endings, ["handed_back", "merged"]);
    rig.until(|| !rig.stores("rows/0"));
}

/// Every run is killed within its first four commits, until the work is done.
#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can kill itself at a commit")]
fn a_merge_and_its_conflict_survive_kills_all_the_way_through() {
    let rig = merging_pair();
    let mut kills = 0;
    while rig.status()["state"] != "idle" {
        let boundary = 1 + kills % 8;
        rig.spawn(rig.run_command("--no-goal").env("BATON_KILL_AT_COMMIT", boundary.to_string())).was_killed();
        kills += 1;
        assert!(kills < 200, "the runs get no further");
    }
    assert!(kills > 8, "the runs did not kill themselves");
    rig.run("--no-goal").exits(0);
    assert_merged_once(&rig);
}

#[test]
fn a_merge_that_is_killed_among_its_files_ends_whole() {
    let rig = merging_pair();
    let mut run = rig.run("--no-goal");
    // A poll would sleep through the whole merge.
    while !rig.read("rows/0").contains("seed") && !run.has_ended() {
        std::thread::yield_now();
    }
    drop(run);
    rig.run("--no-goal").exits(0);
    assert_merged_once(&rig);
}

/// Says where a failing test was.
struct OnFailure(String);

impl Drop for OnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
