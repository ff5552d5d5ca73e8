//! A task that comes from another machine.

use crate::prelude::*;
use crate::trace::Outcomes;

const MOVED: &str = "moved to another machine";
const LOST: &str = "later steps than you remember";

impl Run {
    /// Gives what follows from the move itself, before the next driver begins.
    fn moves(&mut self, copy: TaskCopy) -> Outcomes {
        self.crashes();
        self.input(Input::Moved(copy))
    }
}

#[test]
fn a_callee_hears_of_a_move_from_the_runtime_and_main_when_it_next_runs() {
    let mut run = Run::goal().delegating(&["lex"]);
    run.moves(TaskCopy::Behind).gives_nothing();
    let resumed = run.drives("another machine").gives("worker-1 <- resume").tells("worker-1", &[MOVED, LOST]);
    assert!(resumed.sources("worker-1").iter().all(|source| *source == Source::Runtime));
    run.calls("worker-1", [reply("lexed")]).tells_in_order("main", &[MOVED, LOST, "lexed"]);
}

#[test]
fn moves_leave_a_question_open_and_are_told_once() {
    let mut run = Run::goal().delegating(&["lex"]);
    run.calls("worker-1", [ask_human("which lexer?")]);
    for _ in 0..3 {
        run.moves(TaskCopy::Whole);
        run.drives("another machine").gives_nothing();
    }
    run.answer("the old one").tells_in_order("worker-1", &[MOVED, "the old one"]).hides("worker-1", LOST);
}

#[test]
fn a_move_voids_a_verification_and_blames_no_person() {
    let mut run = Run::goal();
    run.calls("main", [verdict("achieved")]);
    run.moves(TaskCopy::Whole).gives("voided; kill job-1");
    run.drives("another machine").tells("main", &["not verified"]).hides("main", "person");
}
