//! No silence, no uncounted spend and no leaked secret, when nobody is watching.

use std::fs;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::rig::{KEY, Rig, files_under};
use crate::words::*;

const TOKEN: &str = "q7Zr2LxV9bKd4TnW8sHc3MfY";
const DOTENV_SECRET: &str = "Jw5Ue1PgA6yNo0RiB4tXk8Dz";
/// A dollar for each 1,000 tokens of input.
const PRICED: &str = "-c 'models.first.prices=[{input = 1000, output = 1}]'";

#[test]
fn a_notification_that_fails_is_shown_and_sent_at_the_next_start() {
    let rig = Rig::new(lead([claim()]));
    rig.configure("notify = 'test -e online || { echo no signal >&2; exit 1; }; cat >> notified'");
    assert_has(&rig.run(EASY).exits(0).stderr, &["no signal"]);
    assert_has(&rig.status()["undelivered"].to_string(), &["no signal"]);

    rig.write(rig.home.join("online"), "");
    for _ in 0..2 {
        rig.run(EASY).exits(0);
        let heard = json_lines(&rig.read(rig.home.join("notified")));
        assert_eq!(heard.iter().map(|event| &event["seq"]).collect::<Vec<_>>(), [&rig.events("achieved")[0]["seq"]]);
    }
    assert_eq!(rig.status()["undelivered"], json!([]));
}

#[test]
fn the_message_of_a_notification_is_one_line_of_plain_text() {
    let rig = Rig::new(lead([ask_human("May I prune\n$(touch ran) \"the\" pear?")]));
    rig.configure(r#"notify = 'printf %s "$BATON_MESSAGE" > message'"#);
    rig.run(EASY).exits(4);
    assert_eq!(rig.read(rig.home.join("message")), r#"Baton task t asks: May I prune $(touch ran) "the" pear?"#);
}

#[test]
fn a_detached_run_goes_on_after_its_command_has_ended() {
    let gate = Gate::default();
    let rig = Rig::new(lead([claim().behind(&gate)]));
    assert_eq!(rig.run(&format!("{EASY} --detach")).exits(0).stdout, "t\n");
    rig.until(|| rig.calls("main") == 1);
    assert_eq!(rig.status()["driven"], true);
    gate.open();
    rig.until(|| rig.status()["state"] == "achieved" && rig.processes().is_empty());
}

#[test]
fn wrong_usage_is_not_lost_in_the_background() {
    let rig = Rig::new(Cast::default());
    assert_has(&rig.run("--detach --model nowhere/first").exits(2).stderr, &["nowhere"]);
}

#[test]
fn a_run_and_its_commands_outlive_the_terminal() {
    let rig = Rig::new(lead([shell(slow_command()), claim().on(&[FINISHED])]));
    let run = rig.run(EASY);
    rig.until(|| rig.has("started"));
    kill_process_group(Pid::from_raw(run.id() as i32).unwrap(), Signal::HUP).unwrap();
    rig.write("finish", "");
    run.exits(0);
}

#[test]
fn a_task_that_the_server_cannot_drive_says_why_and_notifies() {
    let rig = Rig::new(lead([ask_human("Go on?"), claim()]));
    rig.run(EASY).exits(4);
    rig.ok("answer t yes");
    rig.configure("notify = 'cat >> notified'");
    let server = rig.spawn(rig.command("serve --port 0").env_remove("TEST_KEY"));
    rig.until(|| rig.read(rig.home.join("notified")).ends_with('\n'));

    assert_has(&rig.read(rig.home.join("notified")), &["cannot_run", "TEST_KEY"]);
    assert_has(&rig.ok("status t"), &["cannot run", "TEST_KEY"]);
    drop(server);
    rig.ok("resume t");
    assert_eq!(rig.status()["trouble"], Value::Null);
}

#[test]
fn a_secret_is_withheld_from_agents_kept_for_the_check_and_masked_everywhere() {
    let look = shell("echo token=$ORCHARD_TOKEN. password=$DB_PASSWORD; cat .env").and(read(".env"));
    let cast = lead([look.on(&["ORCHARD_TOKEN"]), claim().on(&["token=. password=postgres", "GATE_SECRET="])]);
    let rig = Rig::new(cast.part("reviewer", [approve().on(&["has 24 letters"])]));
    rig.write(".gitignore", ".env\n");
    rig.write(".env", format!("GATE_SECRET={DOTENV_SECRET}\n"));
    let mut run = rig.run_command("--check 'echo $ORCHARD_TOKEN has ${#ORCHARD_TOKEN} letters'");
    let printed = rig.spawn(run.env("ORCHARD_TOKEN", TOKEN).env("DB_PASSWORD", "postgres")).exits(0);

    assert_has(&printed.stderr, &["Withheld", "ORCHARD_TOKEN"]);
    assert_lacks(&[printed.stdout, printed.stderr, rig.ok("log t --json")].concat(), &[TOKEN, DOTENV_SECRET]);
    for request in rig.model.requests() {
        assert_lacks(&request.body, &[TOKEN, DOTENV_SECRET]);
    }
    for path in files_under(&rig.home) {
        assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(TOKEN), "{}", path.display());
    }
}

#[test]
fn a_secret_can_be_passed_on_and_is_still_masked() {
    let look = shell("echo $ORCHARD_TOKEN has ${#ORCHARD_TOKEN} letters");
    let rig = Rig::new(lead([look, say("Done.").on(&["has 24 letters"]).not_on(TOKEN)]));
    rig.configure("sandbox.env = ['ORCHARD_TOKEN']");
    rig.spawn(rig.run_command("--no-goal").env("ORCHARD_TOKEN", TOKEN)).exits(0);
}

#[test]
fn a_stream_that_is_cut_counts_against_the_budget_before_its_retry() {
    for api in Api::ALL {
        let rig = Rig::speaking(api, Cast::default().takes("main", [say("Half.").cut()]));
        rig.run(&format!("{EASY} {PRICED} -c limits.cost_usd=0.5")).exits(3);

        let status = rig.status();
        assert_eq!((&status["blocked"]["code"], rig.model.count()), (&json!("budget"), 1), "{api:?}");
        assert!(status["usage"]["cost_micros"].as_u64().unwrap() > 500_000, "{api:?}");
    }
}

#[test]
fn a_lost_write_ahead_log_is_noticed_and_no_step_repeats() {
    let gate = Gate::default();
    let rig = Rig::new(lead([shell("echo once >> ledger"), claim().behind(&gate)]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 2);
    run.crash();
    gate.open();
    let (log, aside) = (rig.home.join("tasks/t/task.db-wal"), rig.root.path().join("aside"));
    fs::rename(&log, &aside).unwrap();

    assert_has(&rig.baton("resume t").exits(1).stderr, &["task.db-wal"]);
    assert_eq!((&rig.status()["state"], rig.calls("main")), (&json!("malformed"), 2));
    fs::rename(&aside, &log).unwrap();
    rig.ok("resume t");
    assert_eq!(rig.read("ledger"), "once\n");
}

#[test]
fn the_live_doctor_makes_one_round_trip_with_a_tool() {
    for api in Api::ALL {
        let lines = [Reply::call("ping", "{}"), say("It said pong.").cached().on(&["pong"])];
        let rig = Rig::speaking(api, Cast::default().part("", lines));
        let report = rig.ok(&format!("doctor --live {PRICED}"));
        assert_has(&report, &["called a tool", "came from the cache", "that cost $"]);
        assert_lacks(&report, &["; 0 of", "cost $0.00"]);
        assert_eq!((rig.model.count(), rig.task_names().len()), (2, 0));
    }
}

#[test]
fn the_live_doctor_names_a_bad_key_without_showing_it() {
    let refusal = Reply::fault(401, "invalid_api_key", &format!("The key {KEY} is revoked."));
    let report = Rig::new(Cast::default().part("", [refusal])).baton("doctor --live").exits(2).stdout;
    assert_has(&report, &["FIX", "is revoked"]);
    assert_lacks(&report, &[KEY]);
}

#[test]
fn a_run_stays_to_send_its_last_notification_again() {
    let rig = Rig::new(lead([claim()]));
    rig.configure("notify = 'test -e tried || { touch tried; exit 1; }; cat >> notified'");
    rig.run(EASY).exits(0);
    assert_eq!(json_lines(&rig.read(rig.home.join("notified"))).len(), 1);
}
