//! `baton run` from the objective to the receipt.

use crate::rig::{KEY, OBJECTIVE, Rig};
use crate::words::*;

#[test]
fn a_team_reaches_a_checked_goal_on_each_format() {
    for api in Api::ALL {
        let cast = lead([
            say("A thought for nobody else.")
                .and(delegate(&["plums: plant them", "pears: graft them"]))
                .on(&[OBJECTIVE]),
            background("wc -l trees.txt plums.txt").on(&["Plums planted.", "Pears grafted."]),
            claim().on(&["3 total"]),
        ])
        .part("plums", [write("plums.txt", "damson\n"), reply("Plums planted.")])
        .part(
            "pears",
            [
                search("pe.r"),
                read("trees.txt").on(&["trees.txt"]),
                edit("trees.txt", "pear", "quince").on(&["apple"]),
                reply("Pears grafted."),
            ],
        )
        .part("reviewer", [approve().on(&[OBJECTIVE, "+quince", "+damson"]).not_on("nobody else")]);
        let rig = Rig::speaking(api, cast);

        let printed = rig.run("--check 'grep quince trees.txt'").exits(0);

        assert_has(&printed.stdout, &["grep quince trees.txt", "The diff meets the objective."]);
        assert_lacks(&(printed.stdout + &printed.stderr), &["\x1b"]);
        assert_eq!(["main", "plums", "pears", "reviewer"].map(|speaker| rig.calls(speaker)), [3, 2, 4, 1]);
        assert!(rig.model.requests().iter().all(|request| request.api == api && request.key.as_deref() == Some(KEY)));
        let status = rig.status();
        assert_eq!(
            [&status["state"], &status["goal"]["round"], &status["usage"]["calls"]],
            [&json!("achieved"), &json!(1), &json!(10)]
        );
        assert_eq!(rig.shell("git status --porcelain"), " M trees.txt\n?? plums.txt\n");
    }
}

#[test]
fn the_first_request_is_small_and_has_every_tool() {
    for api in Api::ALL {
        let rig = Rig::speaking(api, lead([claim()]));
        rig.run(EASY).exits(0);
        let first = &rig.requests("main")[0];
        assert!(first.body.len() < 10_000, "{api:?}: {} bytes", first.body.len());
        let tools = "read search write edit shell output cancel sleep delegate fresh_look reply ask_human new_course \
                     taskdoc checklist goal_verify";
        assert!(tools.split(' ').all(|tool| first.offers(tool)), "{:?}", first.tools);
        assert_eq!(first.body.contains("cache_control"), api == Api::Anthropic);
    }
}

#[test]
fn without_a_goal_stdout_is_the_answer_alone() {
    let answer = "Die Äpfel sind reif, 梨 too 🍐 and \"quoted\"\nover two lines.";
    for api in Api::ALL {
        let rig = Rig::speaking(api, lead([say("Let me look.").and(read("trees.txt")), say(answer)]));
        assert_eq!(rig.run("--no-goal").exits(0).stdout, format!("{answer}\n"));
        assert_eq!(rig.status()["state"], "idle");
    }
}

#[test]
fn json_output_is_the_log_and_every_call_has_a_cause() {
    let rig = Rig::new(lead([delegate(&["helper: look"]), claim()]).part("helper", [reply("Seen.")]));
    let events = json_lines(&rig.run(&format!("{EASY} --json")).exits(0).stdout);

    assert_eq!(events, json_lines(&rig.ok("log t --json")));
    assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq && event["at"].is_string()));
    let starts = rig.events("generation_started");
    let causes: Vec<_> = starts.iter().map(|event| &event["causes"][0]["kind"]).collect();
    assert_eq!(causes, ["person", "assignment", "batch"]);
    let helper = starts[1]["dialog"].as_str().unwrap();
    let own = json_lines(&rig.ok(&format!("log t --json --dialog {helper}")));
    assert!(own.contains(&starts[1]) && !own.contains(&starts[0]));
}

#[test]
fn the_log_can_be_followed_from_another_process() {
    let gate = Gate::default();
    let rig = Rig::new(lead([claim().behind(&gate)]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    let follower = rig.baton("log t --json --follow");
    rig.until(|| follower.printed().stdout.contains("generation_started"));
    gate.open();
    run.exits(0);
    let whole = rig.ok("log t --json");
    rig.until(|| follower.printed().stdout == whole);
}

#[test]
fn an_achieved_task_costs_nothing_to_run_again() {
    let rig = Rig::new(lead([claim()]));
    let [first, again] = [(); 2].map(|()| rig.run(EASY).exits(0).stdout);
    assert_eq!((first, rig.model.count()), (again, 1));
    assert_has(&rig.baton(&format!("run 'Fell the trees' --id t {EASY}")).exits(2).stderr, &["objective"]);
}

#[test]
fn a_goal_needs_no_git_repository_and_no_id() {
    let cast = lead([write("plums.txt", "damson\n").and(claim())]).part("reviewer", [approve().on(&["+damson"])]);
    let rig = Rig::new(cast);
    rig.shell("rm -r -f .git");
    rig.ok("run 'Plant plums' --check 'test -s plums.txt'");
    assert_eq!(rig.status_of(&rig.task_names()[0])["state"], "achieved");
    assert_eq!(rig.shell("ls -A"), "plums.txt\ntrees.txt\n");
}
