//! What a person can do to a task while it runs, and while nothing drives it.

use rustix::process::Signal;

use crate::rig::{Process, Rig};
use crate::words::*;

/// A task whose main sleeps on `job-1`, and says `next` when it wakes.
fn with_job(next: impl Into<Vec<Reply>>) -> Rig {
    Rig::new(lead([vec![background(slow_command())], next.into()].concat()))
}

fn run_until_started(rig: &Rig) -> Process<'_> {
    let run = rig.run(EASY);
    rig.until(|| rig.has("started"));
    run
}

#[test]
fn an_answer_is_stored_while_nothing_drives_the_task() {
    let rig = Rig::new(lead([ask_human("Cider or juice?"), say("Done.").on(&["Cider, please"])]));
    for _ in 0..2 {
        let printed = rig.run("--no-goal").exits(4);
        assert_has(&(printed.stdout + &printed.stderr), &["Cider or juice?", "baton answer t"]);
    }
    assert_eq!(rig.status()["questions"][0]["text"], "Cider or juice?");
    rig.ok("answer t 'Cider, please'");
    assert_eq!(rig.calls("main"), 1);
    rig.run("--no-goal").exits(0);
    assert_has(&rig.baton("answer t again").exits(2).stderr, &["no question"]);
}

#[test]
fn answers_reach_a_running_driver_by_question() {
    let cast = lead([delegate(&["east: go", "west: go"]).and(background(slow_command())), say("Waiting."), claim()])
        .part("east", [ask_human("East?"), reply("Done.").on(&["for East?"])])
        .part("west", [ask_human("West?"), reply("Done.").on(&["for West?"])]);
    let rig = Rig::new(cast);
    let run = rig.run(EASY);
    rig.until(|| rig.status()["questions"][1].is_object());
    assert_has(&rig.baton("answer t whichever").exits(2).stderr, &["q-1", "q-2"]);
    for question in rig.status()["questions"].as_array().unwrap() {
        let [id, text] = ["id", "text"].map(|field| question[field].as_str().unwrap());
        rig.ok(&format!("answer t 'for {text}' --question {id}"));
    }
    rig.until(|| rig.calls("main") == 2);
    rig.write("finish", "");
    run.exits(0);
}

#[test]
fn a_message_wakes_the_dialog_that_it_is_sent_to() {
    let cast = lead([delegate(&["helper: go"]), say("Noted.").on(&["For the lead"]), claim()])
        .part("helper", [background(slow_command()), say("Noted.").on(&["For the helper"]), reply("Done.")]);
    let rig = Rig::new(cast);
    let run = run_until_started(&rig);
    rig.ok("send t 'For the lead'");
    rig.ok("send t 'For the helper' --to worker-1");
    assert_has(&rig.baton("send t Hello --to worker-9").exits(2).stderr, &["worker-9"]);
    rig.until(|| rig.calls("main") == 2 && rig.calls("helper") == 2);
    rig.write("finish", "");
    run.exits(0);
}

#[test]
fn messages_sent_at_once_with_no_driver_all_arrive() {
    let rig = Rig::new(lead([say("Ready."), say("Noted.")]));
    rig.run("--no-goal").exits(0);
    let senders: Vec<_> = (0..8).map(|number| rig.baton(&format!("send t note-{number}"))).collect();
    senders.into_iter().for_each(|sender| drop(sender.exits(0)));
    assert_eq!(rig.run("--no-goal").exits(0).stdout, "Noted.\n");
    let heard = rig.heard_by("main");
    assert!((0..8).all(|number| heard.matches(&format!("note-{number}")).count() == 1), "{heard}");
}

#[test]
fn pause_lets_the_turn_end_and_only_resume_lifts_it() {
    let gate = Gate::default();
    let rig = Rig::new(lead([write("half", "").behind(&gate), goal_verify("continue", "The rest."), claim()]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    rig.ok("pause t");
    gate.open();
    run.exits(5);
    rig.run(EASY).exits(5);
    assert_eq!((&rig.status()["state"], rig.calls("main"), rig.has("half")), (&json!("paused"), 2, true));
    rig.ok("resume t");
}

#[test]
fn interrupt_cuts_a_command_and_holds_until_a_message() {
    let rig = Rig::new(lead([shell(slow_command()), claim().on(&["interrupted", "Skip that"]).not_on(FINISHED)]));
    let run = run_until_started(&rig);
    rig.ok("interrupt t");
    run.exits(5);
    assert_eq!(rig.status()["dialogs"][0]["state"], "held");
    rig.until(|| rig.processes().is_empty());
    rig.ok("send t 'Skip that'");
    rig.run(EASY).exits(0);
}

#[test]
fn stop_cuts_a_stream_and_resume_asks_again() {
    let rig = Rig::new(Cast::default().takes("main", [say("Half.").stalled(), claim()]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    rig.ok("stop t");
    run.exits(5);
    assert_eq!(rig.status()["state"], "stopped");
    rig.ok("resume t");
}

#[test]
fn cancel_ends_a_job_and_tells_its_owner() {
    let rig = with_job([claim().on(&["job-1", "cancelled"])]);
    let run = run_until_started(&rig);
    assert_has(&rig.baton("cancel t job-7").exits(2).stderr, &["job-7"]);
    rig.ok("cancel t job-1");
    run.exits(0);
}

#[test]
fn cancel_ends_all_that_is_under_a_call() {
    let gate = Gate::default();
    let cast = lead([delegate(&["helper: go"]), claim().on(&["call-1", "cancelled"]).behind(&gate)]);
    let rig = Rig::new(cast.part("helper", [shell(slow_command())]));
    let run = run_until_started(&rig);
    rig.ok("cancel t call-1");
    rig.until(|| !rig.processes().concat().contains("sleep"));
    gate.open();
    run.exits(0);
}

#[test]
fn ctrl_c_stops_the_task_and_its_jobs() {
    let rig = with_job([claim().on(&["job-1", "stopped"])]);
    let run = run_until_started(&rig);
    run.signal(Signal::INT);
    run.exits(5);
    assert_eq!(rig.status()["state"], "stopped");
    rig.until(|| rig.processes().is_empty());
    rig.ok("resume t");
}

#[test]
fn sigterm_leaves_jobs_running_for_the_next_start() {
    let rig = with_job([claim().on(&[FINISHED])]);
    let mut run = run_until_started(&rig);
    run.signal(Signal::TERM);
    assert!(!run.wait().success());
    assert_eq!(rig.in_flight(), ["job-1"]);
    rig.write("finish", "");
    rig.run(EASY).exits(0);
    assert_eq!(rig.read("started"), "once\n");
}

#[cfg(target_os = "linux")]
#[test]
fn no_process_outlives_a_task_that_has_ended() {
    let linger = |name: &str| format!(r#"touch {name}; while [ -d "$PWD" ]; do sleep 0.02; done"#);
    for (ending, has_driver) in
        [("achieve", true), ("stop", true), ("stop", false), ("archive", true), ("delete", true), ("delete", false)]
    {
        let gate = Gate::default();
        let litter = service(&format!("trap '' TERM; {}", linger("stubborn")))
            .and(shell(&format!("setsid sh -c '{}' &", linger("detached"))));
        let rig = Rig::new(lead([litter, claim().behind(&gate)]));
        let run = rig.run(EASY);
        rig.until(|| rig.has("stubborn") && rig.has("detached") && rig.calls("main") == 2);
        let run = if has_driver {
            Some(run)
        } else {
            run.crash();
            None
        };
        assert_has(&rig.processes().concat(), &["touch detached"]);

        if ending == "achieve" {
            gate.open();
        } else {
            rig.ok(&format!("{ending} t"));
        }
        run.into_iter().for_each(|mut run| assert_eq!(run.wait().success(), ending == "achieve"));
        rig.until(|| rig.processes().is_empty());
    }
}
