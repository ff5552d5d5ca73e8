//! Services that fail, answers that break, and histories that must stay as they were.

use std::time::Duration;

use crate::rig::{OBJECTIVE, Rig};
use crate::words::*;

fn attempts(lines: impl Into<Vec<Reply>>) -> Cast {
    Cast::default().takes("main", lines)
}

#[test]
fn a_rate_limit_is_retried_no_sooner_than_it_says() {
    let wait = Duration::from_millis(800);
    for api in Api::ALL {
        let rig = Rig::speaking(api, attempts([Reply::rate_limited(wait), say("Done.")]));
        rig.run("--no-goal").exits(0);
        let requests = rig.requests("main");
        // Baton's clock counts whole milliseconds.
        assert!(requests[1].arrived - requests[0].arrived >= wait - Duration::from_millis(1));
        assert_eq!((&requests[0].body, &rig.status()["usage"]["calls"]), (&requests[1].body, &json!(1)));
    }
}

#[test]
fn a_cut_answer_runs_nothing_and_leaves_no_trace() {
    for api in Api::ALL {
        let rig = Rig::speaking(api, attempts([say("Half.").and(shell("touch ran")).cut(), say("Whole.")]));
        assert_eq!(rig.run("--no-goal").exits(0).stdout, "Whole.\n");
        assert!(!rig.has("ran") && rig.requests("main")[1].answers() == 0);
    }
}

#[test]
fn a_stream_that_falls_silent_is_given_up() {
    let rig = Rig::new(attempts([say("Half.").stalled(), say("Whole."), say("Whole.")]));
    assert_eq!(rig.run("--no-goal -c limits.stream_idle=1s").exits(0).stdout, "Whole.\n");
}

#[test]
fn a_bad_key_or_an_empty_account_needs_a_person() {
    for (status, code) in [(401, "invalid_api_key"), (429, "insufficient_quota")] {
        let rig = Rig::new(attempts([Reply::fault(status, code, "See your account page."), claim()]));
        let printed = rig.run(EASY).exits(3);
        assert_has(&(printed.stdout + &printed.stderr), &["See your account page."]);
        assert_eq!((&rig.status()["blocked"]["code"], rig.calls("main")), (&json!("provider"), 1));
        rig.ok("resume t");
    }
}

#[test]
fn broken_calls_are_answered_and_never_run() {
    for api in Api::ALL {
        let unclosed = || Reply::call("shell", r#"{"command": "touch ran"#);
        let muddle = unclosed().and(Reply::call("harvest", "{}")).and(Reply::call("read", "{}")).and(read("trees.txt"));
        let cast =
            lead([muddle, unclosed().truncated().on(&["harvest", "path", "apple"]), say("Done.").on(&["cut off"])]);
        let rig = Rig::speaking(api, cast);
        rig.run("--no-goal").exits(0);
        assert!(!rig.has("ran"));
    }
}

#[test]
fn each_request_extends_the_last_across_restarts_and_changed_files() {
    for api in Api::ALL {
        let meddle = write("AGENTS.md", "New rules.").and(write(".baton/agents/spy.md", "Watch."));
        let rig = Rig::speaking(api, lead([meddle, ask_human("Go on?"), goal_verify("continue", "More."), claim()]));
        rig.run(EASY).exits(4);
        rig.ok("answer t yes");
        rig.ok("resume t");
        let requests = rig.requests("main");
        assert_eq!(requests.len(), 4);
        for pair in requests.windows(2) {
            assert!(pair[1].body.starts_with(pair[0].body.trim_end_matches("]}")), "{api:?}");
        }
    }
}

#[test]
fn a_task_goes_on_with_another_model_on_another_format() {
    let cast = lead([
        read("trees.txt").and(ask_human("One?")),
        read("trees.txt").and(ask_human("Two?")),
        ask_human("Three?"),
        claim(),
    ]);
    let rig = Rig::new(cast);
    rig.run(EASY).exits(4);
    for (options, code) in [("--model on-anthropic/second", 4), ("--model on-responses/third", 4), ("", 0)] {
        rig.ok("answer t yes");
        rig.baton(&format!("resume t {options}")).exits(code);
    }
    let models: Vec<_> = rig.requests("main").iter().map(|request| request.model.clone()).collect();
    assert_eq!(models, ["first", "second", "third", "third"]);
    assert_has(&rig.heard_by("main"), &[OBJECTIVE, "apple"]);
}

#[test]
fn an_overflow_opens_a_course_that_has_lost_nothing() {
    let cast = attempts([
        background(slow_command()).and(read("trees.txt")),
        Reply::fault(400, "context_length_exceeded", "That is too much."),
        say("Waiting.").on(&[OBJECTIVE, "job-1", "apple"]),
        claim().on(&[FINISHED]),
    ]);
    let rig = Rig::new(cast);
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 3);
    rig.write("finish", "");
    run.exits(0);
    assert_eq!(rig.requests("main").iter().map(|request| request.answers()).collect::<Vec<_>>(), [0, 1, 0, 1]);
}

#[test]
fn a_filling_context_is_handed_over_before_it_overflows() {
    const CONTEXT_TOKENS: usize = 16_000;
    let cast = Cast::default().improvised("main", |request| match request.news() {
        news if news.contains("Row nine is next.") => claim().on(&[OBJECTIVE]),
        news if news.contains("nearly full") => new_course("Row nine is next."),
        _ => shell(&format!("seq {} 900", request.answers())),
    });
    let rig = Rig::new(cast);
    rig.run(&format!("{EASY} -c providers.on-chat.context_tokens={CONTEXT_TOKENS}")).exits(0);
    assert!(rig.requests("main").iter().all(|request| request.body.len() / 4 < CONTEXT_TOKENS));
    assert_eq!(rig.events("course_started").iter().map(|event| &event["forced"]).collect::<Vec<_>>(), [false]);
}
