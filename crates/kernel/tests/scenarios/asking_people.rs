//! Questions to a person.

use crate::prelude::*;

#[test]
fn an_open_question_waits_with_no_push() {
    let mut run = Run::chat().with(|settings| settings.limits.diligence = 1);
    run.calls("main", [ask_human("which port?")]).gives_nothing();
    run.waits("7d").gives_nothing();
    run.is(TaskState::Asking, Some(Rest::Asking));
    assert_eq!(run.status().questions[0].text, "which port?");
    run.answer("8080").gives("main <- person").tells("main", &["8080"]);
    run.says("main", "done").gives("main <- diligence");
}

#[test]
fn triggers_collect_behind_a_question_while_other_dialogs_go_on() {
    let mut run = Run::chat();
    run.calls("main", [delegate(&["lex"]), job("build"), read("a"), ask_human("which port?")])
        .gives("worker-1 <- assignment; run job-1");
    run.exits("job-1", 0, "built").gives_nothing();
    run.calls("worker-1", [reply("lexed")]).gives("call-1 replied");
    assert_eq!(run.dialog("main").state, DialogState::Asking);
    run.answer("8080")
        .gives("main <- follow_up, job_settled, batch, person")
        .tells_in_order("main", &["built", "lexed", "8080"]);
}

#[test]
fn only_a_message_to_the_asking_dialog_ends_its_wait() {
    let mut run = Run::chat().delegating(&["lex"]);
    run.calls("worker-1", [ask_human("which port?")]).gives_nothing();
    run.send("main", "how is it going?").gives("main <- person");
    assert_eq!(run.status().questions[0].dialog.as_str(), "worker-1");
    run.send("worker-1", "any port").gives("worker-1 <- person");
    assert_eq!(run.status().questions, []);
}

#[test]
fn a_default_is_used_after_the_limit_and_marked_as_unanswered() {
    let mut run = Run::chat();
    run.calls("main", [call("ask_human", json!({"question": "which port?", "default": "8080"}))]);
    run.is(TaskState::Asking, None);
    run.waits("29m 59s").gives_nothing();
    run.restarts().gives_nothing();
    run.waits("1s")
        .gives("main <- default_answer")
        .tells("main", &["8080", "unanswered"])
        .hides("main", "baton:person");
}

#[test]
fn an_answer_in_time_replaces_the_default() {
    let mut run = Run::chat();
    run.calls("main", [call("ask_human", json!({"question": "which port?", "default": "8080"}))]);
    run.answer("9090").gives("main <- person");
    assert_eq!(run.task.deadline(), None);
}

#[test]
fn an_answer_must_name_its_question_when_several_are_open() {
    let answer = |question| Request::Answer { question, text: "this".into() };
    let mut run = Run::chat().delegating(&["lex", "parse"]);
    run.refuses(answer(None), "no question");
    run.calls("worker-1", [ask_human("first?")]);
    run.calls("worker-2", [ask_human("second?")]);
    run.refuses(answer(None), "q-1, q-2");
    run.refuses(answer(Some(QuestionId(3))), "q-1, q-2");
    run.command(answer(Some(QuestionId(2)))).gives("worker-2 <- person");
}
