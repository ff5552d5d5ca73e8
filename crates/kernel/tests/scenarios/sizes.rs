//! Limits on size, and costs that must not grow.

use baton_transcript::RESULT_BYTES;

use crate::prelude::*;

fn long_text(filler: &str, bytes: usize) -> String {
    format!("the head{}the tail", filler.repeat(bytes / filler.len()))
}

#[test]
fn a_result_is_capped_and_keeps_its_head_and_tail() {
    for filler in ["x", "灯", "<baton:"] {
        let mut run = Run::chat();
        run.calls("main", [shell("cat log")]);
        let result = run.exits("job-1", 0, &long_text(filler, 200_000)).result();
        assert!(result.contains("the head") && result.contains("the tail"), "{filler}");
        assert!(result.len() <= RESULT_BYTES, "{filler}");
    }
}

#[test]
fn a_reply_is_capped_and_says_how_to_read_the_rest() {
    let outcomes = Run::chat().delegating(&["lex"]).calls("worker-1", [reply(&long_text("x", 200_000))]);
    let text = outcomes.tells("main", &["the head", "the tail", "`output`"]).text("main");
    assert!((RESULT_BYTES - 1000..=RESULT_BYTES).contains(&text.matches('x').count()));
}

#[test]
fn a_wide_batch_of_long_replies_fits_its_callers_context() {
    let mut run = Run::chat().with(|settings| settings.agents.values_mut().for_each(|one| one.context_tokens = 8000));
    run.calls("main", [delegate(&["a part"; 8])]);
    let replies = (1..=8).map(|number| run.says(&format!("worker-{number}"), &long_text("x", 10_000)));
    let text: String = replies.map(|outcomes| outcomes.text("main")).collect();
    assert!(text.len() < 16_000 && text.matches("the tail").count() == 8);
}

#[test]
fn a_persons_text_is_taken_up_to_the_limit_and_refused_past_it() {
    let mut run = Run::new();
    for (text, refusal) in [("x".repeat(MESSAGE_BYTES + 1), "limit"), (" \r\n".into(), "empty")] {
        run.refuses(Request::Send { to: DialogId::main(), text: text.clone() }, refusal);
        run.refuses(Request::SetGoal(GoalSpec { objective: text, ..spec() }.into()), refusal);
    }
    let longest = "x".repeat(MESSAGE_BYTES);
    run.send("main", &longest).gives("main <- person").tells("main", &[&longest]);
}

#[test]
fn an_oversized_argument_is_refused_and_starts_nothing() {
    let text = "x".repeat(MESSAGE_BYTES + 1);
    let oversized = [delegate(&[&text]), job(&text), ask_human(&text), constraints(&text), new_course(&text)];
    for call in oversized.into_iter().chain([achieved_by(&text), write("a", &text.repeat(16))]) {
        let trace = format!("{} error; main <- follow_up", call.name);
        Run::goal().calls("main", [call]).gives(&trace).tells("main", &["limit"]);
    }
}

#[test]
fn an_absurd_number_is_refused() {
    for absurd in [sleep(u64::MAX), call("fresh_look", json!({"question": "why?", "count": 1_000_000}))] {
        let trace = format!("{} error; main <- follow_up", absurd.name);
        Run::chat().calls("main", [absurd]).gives(&trace);
    }
}

#[test]
fn a_steps_changed_rows_do_not_grow_with_the_number_of_other_dialogs() {
    let changed_rows = |callees: usize| {
        let mut run = Run::goal().with(|settings| settings.limits.parallel = 101).delegating(&vec!["a part"; callees]);
        let steps = [
            run.calls("worker-1", [write("a", "x"), job("build")]),
            run.exits("job-1", 0, ""),
            run.send("main", "how is it going?"),
            run.fails("worker-1", FailureKind::Broken),
            run.jumps_to_deadline(),
            run.calls("worker-1", [reply("done")]),
            run.cancel("call-2"),
        ];
        steps.map(|step| step.changed_rows.len())
    };
    assert_eq!(changed_rows(3), changed_rows(100));
}

#[test]
fn finished_work_leaves_no_rows_behind() {
    let mut run = Run::chat();
    let mut counts = (1..=5).map(|number| {
        let worker = format!("worker-{number}");
        run.calls("main", [delegate(&["a part"])]);
        run.calls(&worker, [job("build"), sleep(1)]);
        run.waits("1s");
        run.exits(&format!("job-{number}"), 0, "");
        run.says(&worker, "waiting");
        run.says(&worker, "done");
        run.rows.len()
    });
    let first = counts.next();
    assert!(counts.all(|count| Some(count) == first));
}
