//! Generations that follow from nothing new, and the honest work that looks like them.

use baton_transcript::{Image, ToolCall, ToolOutput};

use crate::prelude::*;
use crate::trace::Outcomes;

const WARNING: &str = "Nothing new has come";

/// Takes turns until the task blocks for want of progress, and gives the model calls that this took.
#[track_caller]
fn calls_until_blocked(mut run: Run, mut turn: impl FnMut(&mut Run, u64) -> Outcomes) -> u64 {
    for count in 1..=20 {
        turn(&mut run, count);
        if let Some(blocked) = run.status().blocked {
            assert_eq!(blocked.code, BlockCode::NoProgress);
            return run.status().usage_by_agent[LEAD].calls;
        }
    }
    panic!("the loop goes on");
}

/// Takes thirty turns, with no warning and no block.
#[track_caller]
fn assert_left_alone(mut run: Run, mut turn: impl FnMut(&mut Run, u64) -> Outcomes) {
    for count in 1..=30 {
        let outcomes = turn(&mut run, count);
        let is_warned = |record: &Record| matches!(&record.event, Event::Told(told) if told.text.contains(WARNING));
        assert!(!outcomes.records.iter().any(is_warned), "a warning in turn {count}");
        assert_eq!(run.status().blocked, None);
    }
}

fn runs(run: &mut Run, command: &str, output: &str) -> Outcomes {
    run.calls("main", [shell(command)]);
    run.last_exits(1, output)
}

/// Main calls a tool that the runtime runs, and gets this from it.
fn gets(run: &mut Run, call: ToolCall, output: ToolOutput) -> Outcomes {
    run.slow = true;
    let mut effects = run.calls("main", [call]).effects;
    if let Some(checkpoint) = effects.iter().find(|effect| matches!(effect, Effect::Checkpoint { .. })) {
        let saved = run.machine.perform(checkpoint.clone());
        effects = run.input(saved).effects;
    }
    let Some(&Effect::RunTool { step, .. }) = effects.last() else { panic!("no tool runs: {effects:?}") };
    let outcomes = run.input(Input::ToolFinished { step, output });
    run.catches_up();
    outcomes
}

fn edit(path: &str, old: &str) -> ToolCall {
    call("edit", json!({"path": path, "old": old, "new": "x"}))
}

fn picture(base64: &str) -> ToolOutput {
    let image = Image { media_type: "image/png".into(), base64: base64.into() };
    ToolOutput { images: vec![image], ..ToolOutput::ok("[image/png, 8x8]") }
}

/// After one reading, the dialog reads the same file nine times more, and is warned at the fifth.
fn loop_nine_times(run: &mut Run, dialog: &str) {
    for stale in 0..=9 {
        let outcomes = run.calls(dialog, [read("a")]).gives(&format!("{dialog} <- follow_up"));
        assert_eq!(outcomes.text(dialog).contains(WARNING), stale == 5);
    }
}

#[test]
fn a_looping_main_is_warned_and_then_blocked_with_its_cycle() {
    let mut run = Run::chat();
    loop_nine_times(&mut run, "main");
    run.restarts().gives("main <- resume");
    run.calls("main", [read("a")]).gives("blocked no_progress");
    assert!(run.block().message.contains("read a"), "{}", run.block().message);
    run.resume().gives("unblocked no_progress; main <- follow_up");
    assert_eq!(calls_until_blocked(run, |run, _| run.calls("main", [read("a")])), 21);
}

#[test]
fn a_looping_callee_is_warned_and_then_fails_to_its_caller() {
    let mut run = Run::chat().delegating(&["lex"]);
    loop_nine_times(&mut run, "worker-1");
    run.calls("worker-1", [read("a")]).gives("call-1 failed; main <- batch").tells("main", &["read a"]);
}

#[test]
fn a_cycle_of_several_calls_is_a_loop() {
    let in_turn = |run: &mut Run, count| run.calls("main", [read(&format!("file {}", count % 3))]);
    assert_eq!(calls_until_blocked(Run::chat(), in_turn), 13);
    let do_and_undo = |run: &mut Run, count| run.calls("main", [write("a", &format!("{}", count % 2))]);
    assert_eq!(calls_until_blocked(Run::chat(), do_and_undo), 13);
}

#[test]
fn a_result_that_differs_only_in_its_time_is_no_news() {
    let failing = |run: &mut Run, count| runs(run, "test", &format!("1 failed in 0.{count}s"));
    assert_eq!(calls_until_blocked(Run::chat(), failing), 11);
}

#[test]
fn a_failure_that_differs_only_in_its_temporary_folder_is_no_news_but_another_file_in_it_is() {
    let same_file = |run: &mut Run, count| runs(run, "test", &format!("no /tmp/tmp.x{count}/out.txt"));
    assert_eq!(calls_until_blocked(Run::chat(), same_file), 11);
    assert_left_alone(Run::chat(), |run, count| runs(run, "test", &format!("no /tmp/project/{count}.txt")));
}

#[test]
fn the_time_of_day_is_no_news_but_an_offset_of_its_length_is() {
    let clock = |run: &mut Run, count: u64| runs(run, "date +%s", &(run.now.0 / 1000 + count).to_string());
    assert_eq!(calls_until_blocked(Run::chat(), clock), 11);
    assert_left_alone(Run::chat(), |run, count| runs(run, "copy", &format!("offset {}", (1 << 30) + count)));
}

#[test]
fn a_call_that_never_ran_is_no_news_for_its_other_arguments() {
    let cut_off = |run: &mut Run, count| {
        let arguments = format!(r#"{{"command": "{}"#, "x".repeat(count as usize));
        run.calls("main", [ToolCall { arguments, ..shell("") }])
    };
    let unknown_tool = |run: &mut Run, count| run.calls("main", [call("apply_patch", json!({"input": count}))]);
    let unknown_argument = |run: &mut Run, count| run.calls("main", [call("shell", json!({"cmd": count}))]);
    let refused_edit =
        |run: &mut Run, count| gets(run, edit("a", &format!("guess {count}")), ToolOutput::error("not found"));
    assert_eq!(calls_until_blocked(Run::chat(), cut_off), 11);
    assert_eq!(calls_until_blocked(Run::chat(), unknown_tool), 11);
    assert_eq!(calls_until_blocked(Run::chat(), unknown_argument), 11);
    assert_eq!(calls_until_blocked(Run::chat(), refused_edit), 11);
}

#[test]
fn failing_in_one_place_after_another_is_left_alone() {
    let missing = || ToolOutput::error("not found");
    assert_left_alone(Run::chat(), |run, count| gets(run, read(&format!("file {count}")), missing()));
    assert_left_alone(Run::chat(), |run, count| gets(run, edit(&format!("file {count}"), "old"), missing()));
    assert_left_alone(Run::chat(), |run, count| runs(run, &format!("which tool{count}"), "not found"));
}

#[test]
fn a_longer_timeout_makes_no_other_call() {
    let patient = |run: &mut Run, count| {
        run.calls("main", [call("shell", json!({"command": "test", "timeout_s": 30 + count}))]);
        run.last_exits(1, "1 failed")
    };
    assert_eq!(calls_until_blocked(Run::chat(), patient), 11);
}

#[test]
fn an_image_is_news_if_its_bytes_are() {
    assert_eq!(calls_until_blocked(Run::chat(), |run, _| gets(run, read("shot.png"), picture("AAAA"))), 11);
    assert_left_alone(Run::chat(), |run, count| gets(run, read("shot.png"), picture(&format!("AA{count}"))));
}

#[test]
fn checking_everything_again_after_each_edit_or_reply_is_left_alone() {
    assert_left_alone(Run::chat(), |run, count| match count % 7 {
        0 => run.calls("main", [write("a", &format!("try {count}"))]),
        check => runs(run, &format!("check {check}"), ""),
    });
    assert_left_alone(Run::chat(), |run, count| match count % 13 {
        0 => {
            run.calls("main", [thread("porter", "port the next module")]);
            run.calls("worker-1", [reply(&format!("ported module {count}"))])
        }
        file => run.calls("main", [read(&format!("file {file}"))]),
    });
}

#[test]
fn only_an_edit_that_is_new_and_made_excuses_checking_again() {
    let edit_check_undo = |run: &mut Run, count: u64| match count % 2 {
        0 => runs(run, "test", "1 failed"),
        _ => run.calls("main", [write("a", &format!("{}", count % 4))]),
    };
    assert_eq!(calls_until_blocked(Run::chat(), edit_check_undo), 15);

    let mut run = Run::chat();
    run.calls("main", [read("a")]);
    gets(&mut run, edit("a", "guess"), ToolOutput::error("not found"));
    assert_eq!(calls_until_blocked(run, |run, _| run.calls("main", [read("a")])), 12);
}

#[test]
fn the_count_runs_across_turns_rounds_and_courses() {
    let short_timer = |run: &mut Run, _| {
        run.calls("main", [sleep(1)]);
        run.waits("1s")
    };
    let same_job = |run: &mut Run, _| {
        run.calls("main", [job("true")]);
        run.last_exits(0, "")
    };
    let stamp_each_round = |run: &mut Run, count: u64| {
        run.calls("main", [shell("date > stamp"), verdict("continue")]);
        run.machine.write("stamp", &count.to_string());
        run.last_exits(0, "")
    };
    let courses = |run: &mut Run, count| run.calls("main", [new_course(&format!("go on {count}"))]);
    assert_eq!(calls_until_blocked(Run::chat(), short_timer), 10);
    assert_eq!(calls_until_blocked(Run::chat(), same_job), 11);
    assert_eq!(calls_until_blocked(Run::goal(), stamp_each_round), 11);
    assert_eq!(calls_until_blocked(Run::chat(), courses), 10);
}

#[test]
fn bookkeeping_and_default_answers_are_no_news() {
    let books = |run: &mut Run, count| run.calls("main", [item(&format!("item {count}"), "done")]);
    assert_eq!(calls_until_blocked(Run::goal(), books), 10);
    let asks = |run: &mut Run, count| {
        run.calls("main", [call("ask_human", json!({"question": format!("question {count}"), "default": "yes"}))]);
        run.jumps_to_deadline()
    };
    assert_eq!(calls_until_blocked(Run::chat(), asks), 10);
}

#[test]
fn the_same_assignment_with_the_same_outcome_is_a_loop() {
    let gives_up = |run: &mut Run, count| {
        run.calls("main", [delegate(&["lex"])]);
        run.calls(&format!("worker-{count}"), [reply("I could not")])
    };
    assert_eq!(calls_until_blocked(Run::chat(), gives_up), 12);
}

#[test]
fn a_callee_that_asks_the_same_question_each_time_does_not_hide_the_loop() {
    let asks_and_gives_up = |run: &mut Run, count| {
        let worker = format!("worker-{count}");
        run.calls("main", [delegate(&["lex"])]);
        let asked = run.calls(&worker, [ask_back("which lexer?")]);
        if run.status().blocked.is_some() {
            return asked;
        }
        run.calls("main", [reply("any")]);
        run.calls(&worker, [reply("I could not")])
    };
    assert_eq!(calls_until_blocked(Run::chat(), asks_and_gives_up), 14);
}

#[test]
fn rereading_in_course_after_course_is_a_loop() {
    let rereads = |run: &mut Run, _| run.calls("main", [read("a"), new_course("go on")]);
    assert!(calls_until_blocked(Run::chat(), rereads) <= 13);
}

#[test]
fn a_countdown_edits_between_tests_and_many_like_files_are_left_alone() {
    assert_left_alone(Run::chat(), |run, count| runs(run, "migrate", &format!("{} rows left", 60 - count)));
    assert_left_alone(Run::chat(), |run, count| run.calls("main", [read(&format!("file {count}"))]));
    assert_left_alone(Run::chat(), |run, count| {
        run.calls("main", [write("a", &format!("try {count}"))]);
        runs(run, "test", "1 failed")
    });
}

#[test]
fn a_thread_that_gets_the_same_assignment_again_is_left_alone() {
    assert_left_alone(Run::chat(), |run, count| {
        run.calls("main", [thread("tester", "run the tests")]);
        run.calls("worker-1", [read("a")]);
        run.calls("worker-1", [reply(&format!("{count} pass"))])
    });
}

#[test]
fn one_question_from_many_assignments_is_left_alone() {
    let parts: Vec<String> = (1..=30).map(|number| format!("part {number}")).collect();
    let run = Run::chat().with(|settings| settings.limits.parallel = 40);
    assert_left_alone(run.delegating(&Vec::from_iter(parts.iter().map(String::as_str))), |run, count| {
        let asked = run.calls(&format!("worker-{count}"), [ask_back("which port?")]);
        run.calls("main", [reply("8080")]);
        asked
    });
}

#[test]
fn a_person_who_repeats_themselves_is_left_alone() {
    assert_left_alone(Run::chat(), |run, _| {
        run.says("main", "not yet");
        run.send("main", "and now?")
    });
}

#[test]
fn rereading_what_a_new_course_has_lost_is_left_alone() {
    let mut run = Run::chat();
    for number in 1..=30 {
        run.calls("main", [read(&format!("file {number}"))]);
    }
    run.calls("main", [new_course("go on")]);
    assert_left_alone(run, |run, count| run.calls("main", [read(&format!("file {count}"))]));
}

#[test]
fn watching_with_a_timer_is_left_alone_and_looks_less_and_less_often() {
    let mut lengths = Vec::new();
    assert_left_alone(Run::chat(), |run, _| {
        runs(run, "ci status", "pending");
        runs(run, "ci log", "nothing yet");
        let says_so = run.calls("main", [sleep(60)]).result().contains("longer than you asked");
        assert_eq!(says_so, !lengths.is_empty());
        lengths.push(run.task.deadline().expect("a timer") - run.now);
        run.jumps_to_deadline()
    });
    assert_eq!(lengths[..3], [60, 90, 135].map(Span::seconds));
    assert!(lengths.is_sorted() && lengths[29] == Span::minutes(60));
}

#[test]
fn news_gives_a_watcher_the_timer_that_it_asks_for() {
    let mut run = Run::chat();
    for count in 1..=3 {
        runs(&mut run, "ci status", &format!("{count} jobs done"));
        run.calls("main", [sleep(60)]);
        run.waits("1m").gives("main <- timer");
    }
}

#[test]
fn an_answer_that_stutters_starts_each_piece_of_work_once() {
    let stutter = [delegate(&["lex"]), job("build"), delegate(&["lex"]), job("build"), job("lint")];
    Run::chat().calls("main", stutter).gives("worker-1 <- assignment; run job-1; run job-2");

    let mut run = Run::chat();
    run.calls("main", [shell("step"), shell("step")]).gives("run job-1");
    run.exits("job-1", 0, "").gives("run job-2");
}
