//! Words with no address: the kernel decides whether they are an answer or a message.

use crate::prelude::*;

fn open_questions(run: &Run) -> Vec<u64> {
    run.status().questions.iter().map(|question| question.id.0).collect()
}

#[test]
fn words_go_to_main_when_nothing_is_asked() {
    let said = Run::new().say("hello", Some(3)).gives("main <- person");
    assert_eq!(said.words_from("main", &Source::Person), ["hello"]);
}

#[test]
fn words_answer_the_oldest_question_that_was_seen() {
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.calls("worker-2", [ask_human("first?")]);
    run.calls("worker-1", [ask_human("second?")]);
    run.say("one", Some(2)).gives("worker-2 <- person").tells("worker-2", &["first?", "one"]);
    run.say("two", Some(2)).gives("worker-1 <- person").tells("worker-1", &["second?", "two"]);
    run.say("three", Some(2)).gives("main <- person");
}

#[test]
fn words_typed_before_a_question_was_shown_do_not_answer_it() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [ask_human("delete it all?")]);
    run.say("yes", None).gives("main <- person");
    assert_eq!(open_questions(&run), [1]);

    run.calls("main", [ask_human("really?")]);
    run.command(Request::Answer { question: Some(QuestionId(1)), text: "no".into() });
    assert_eq!(run.say("yes", Some(1)).sources("main")[0], Source::Person, "it is not shown as the answer");
    assert!(open_questions(&run).is_empty());
}

#[test]
fn blank_words_take_the_default() {
    let mut run = Run::chat();
    run.calls("main", [call("ask_human", json!({"question": "which port?", "default": "8080"}))]);
    run.say(" ", None).gives_nothing();
    assert_eq!(run.say(" ", Some(1)).gives("main <- person").words_from("main", &Source::Person), ["8080"]);
    assert_eq!(run.task.deadline(), None);
}

#[test]
fn blank_words_with_no_default_change_nothing() {
    let mut asking = Run::chat();
    asking.calls("main", [ask_human("which port?")]);
    let mut achieved = Run::goal();
    achieved.claims();
    for mut run in [Run::new(), asking, achieved] {
        assert!(run.say("\n", Some(1)).changed_rows.is_empty());
    }
}

#[test]
fn words_under_an_unfinished_goal_keep_it_and_void_its_verification() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.say("wait", None).gives("kill job-1; voided; main <- prompt, person");
    assert_eq!(run.goal_status().spec, spec());
}
