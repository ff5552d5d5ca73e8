//! Questions to a person, and what a person says.

use super::steps::{Acted, Done, usable, within};
use crate::state::{Alarm, BlockCause, Question, Said};
use crate::tools::AskHuman;
use crate::{Cause, DialogId, Event, MESSAGE_BYTES, QuestionId, Role, Task, wording};

const QUESTION_BYTES: usize = 20_000;

impl Task {
    pub(crate) fn ask_human(&mut self, dialog: &DialogId, AskHuman { question: text, default }: AskHuman) -> Acted {
        usable("`question`", &text, QUESTION_BYTES)?;
        within("`default` is too long", default.as_deref().unwrap_or_default(), QUESTION_BYTES)?;
        let default = default.filter(|default| !default.trim().is_empty());
        self.head.last.question += 1;
        let id = QuestionId(self.head.last.question);
        if default.is_some() {
            self.alarms.insert(Alarm::Question(id), self.now + self.settings.limits.question);
        }
        self.record(dialog, Event::QuestionAsked { id, text: text.clone(), default: default.clone() });
        self.questions.insert(id, Question { dialog: dialog.clone(), text, default });
        Ok(Done::HandedOff(format!("Asked as {id}. You will be woken with the answer.")))
    }

    pub(crate) fn answer(&mut self, id: Option<QuestionId>, text: String) -> Result<(), String> {
        usable("the answer", &text, MESSAGE_BYTES)?;
        let id = match (id, self.questions.keys().as_slice()) {
            (_, []) => return Err("no question is open; `baton send` sends a message".into()),
            (None, [only]) => *only,
            (Some(id), open) if open.contains(&id) => id,
            (_, open) => return Err(format!("name one of the open questions: {}", wording::list(open))),
        };
        let question = self.close_question(id, Some(text.clone()), false);
        self.hear(&question.dialog, Said { question: Some(question.text), text });
        Ok(())
    }

    pub(crate) fn send(&mut self, to: &DialogId, text: String) -> Result<(), String> {
        usable("the message", &text, MESSAGE_BYTES)?;
        if !matches!(self.live_dialog(to)?, Role::Main | Role::Callee) {
            return Err(format!("{to} works with a fresh context and takes no messages; send it to main"));
        }
        self.record(to, Event::MessageSent { text: text.clone() });
        self.withdraw_questions(to);
        self.hear(to, Said { question: None, text });
        Ok(())
    }

    pub(crate) fn live_dialog(&self, id: &DialogId) -> Result<Role, String> {
        let dialog = self.dialogs.get(id);
        dialog.map(|dialog| dialog.role).ok_or_else(|| format!("no dialog {:?} is open in this task", id.as_str()))
    }

    fn hear(&mut self, id: &DialogId, said: Said) {
        self.void_verification("a person's message came first");
        self.trigger(id, Cause::Person, wording::person(id, &said, usize::MAX));
        if id.is_main() {
            let ticket = self.ticket();
            self.said.insert(ticket, said);
        }
        self.dialogs[id].interrupted = false;
        self.unblock(&BlockCause::Declared);
        self.unblock(&BlockCause::NoProgress);
        self.forgive(id);
        self.forgive(&DialogId::main());
    }

    /// A person has stepped in, so the counts of going nowhere start again.
    pub(crate) fn forgive(&mut self, id: &DialogId) {
        self.dialogs[id].repeats = (0, 0);
        self.head.pushes = 0;
        if let Some(goal) = self.goal.as_mut() {
            goal.stalled_rounds = 0;
        }
    }

    pub(crate) fn use_default_answer(&mut self, id: QuestionId) {
        let default = self.questions[&id].default.clone();
        let question = self.close_question(id, default, true);
        self.trigger(&question.dialog, Cause::DefaultAnswer { question: id }, wording::default_answer(id, &question));
    }

    pub(crate) fn withdraw_questions(&mut self, dialog: &DialogId) {
        for id in self.questions.keys_where(dialog, |_| true) {
            self.close_question(id, None, false);
        }
    }

    fn close_question(&mut self, id: QuestionId, text: Option<String>, by_default: bool) -> Question {
        let question = self.questions.remove(&id).expect("the question is open");
        self.alarms.remove(&Alarm::Question(id));
        self.record(&question.dialog, Event::QuestionClosed { id, text, by_default });
        question
    }
}
