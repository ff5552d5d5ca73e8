//! Questions to a person, and what a person says.
//!
//! ```text
//! asked ──► answered, defaulted after `limits.question`, or withdrawn by a message
//! ```
//!
//! A dialog does not run while a question of its own is open.

use super::steps::{Acted, Done};
use crate::sizes::{usable, within};
use crate::state::{Alarm, Question, Said};
use crate::tools::AskHuman;
use crate::wording::why;
use crate::{Cause, ClosedQuestion, DialogId, Event, MESSAGE_BYTES, QuestionId, Role, Task, Words, wording};

const QUESTION_BYTES: usize = 20_000;

enum Closing {
    Answered(String),
    Defaulted,
    Withdrawn,
}

impl Words {
    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        within("the message", &self.text, MESSAGE_BYTES)
    }
}

impl Task {
    pub(crate) fn ask_human(&mut self, dialog: &DialogId, AskHuman { question: text, default }: AskHuman) -> Acted {
        usable("`question`", &text, QUESTION_BYTES)?;
        within("`default`", default.as_deref().unwrap_or_default(), QUESTION_BYTES)?;
        let is_plan = dialog.is_main() && self.is_planning();
        if is_plan {
            self.require_nothing_in_flight()?;
        }
        let default = default.filter(|default| !default.trim().is_empty() && !is_plan);
        self.head.last.question += 1;
        let id = QuestionId(self.head.last.question);
        if default.is_some() {
            self.alarms.insert(Alarm::Question(id), self.now + self.settings.limits.question);
        }
        self.record(dialog, Event::QuestionAsked { id, text: text.clone(), default: default.clone(), is_plan });
        self.questions.insert(id, Question { dialog: dialog.clone(), text, default });
        Ok(Done::HandedOff(wording::asked_person(id)))
    }

    pub(crate) fn answer(&mut self, id: Option<QuestionId>, text: String) -> Result<(), String> {
        usable("the answer", &text, MESSAGE_BYTES)?;
        let id = match (id, self.questions.keys().as_slice()) {
            (_, []) => return Err("no question is open; `baton send` sends a message".into()),
            (None, [only]) => *only,
            (Some(id), open) if open.contains(&id) => id,
            (_, open) => return Err(format!("name one of the open questions: {}", wording::list(open))),
        };
        self.deliver_answer(id, text);
        Ok(())
    }

    pub(crate) fn deliver_answer(&mut self, id: QuestionId, text: String) {
        let question = self.close_question(id, Closing::Answered(text.clone()));
        self.hear(&question.dialog, Said { question: Some(question.text), text });
    }

    pub(crate) fn say(&mut self, words: Words) {
        let is_blank = words.is_blank();
        let Words { text, seen } = words;
        match self.questions.keys().into_iter().find(|id| Some(*id) <= seen) {
            Some(id) if is_blank => {
                if let Some(default) = self.questions[&id].default.clone() {
                    self.deliver_answer(id, default);
                }
            }
            Some(id) => self.deliver_answer(id, text),
            None if is_blank => {}
            None => {
                if self.is_achieved() {
                    self.set_goal(None);
                }
                self.deliver_message(&DialogId::main(), text);
            }
        }
    }

    pub(crate) fn send(&mut self, to: &DialogId, text: String) -> Result<(), String> {
        usable("the message", &text, MESSAGE_BYTES)?;
        if !matches!(self.live_dialog(to)?, Role::Main | Role::Callee) {
            return Err(format!("{to} works with a fresh context and takes no messages; send it to main"));
        }
        self.deliver_message(to, text);
        Ok(())
    }

    pub(crate) fn deliver_message(&mut self, to: &DialogId, text: String) {
        self.record(to, Event::MessageSent { text: text.clone() });
        self.withdraw_questions(to);
        self.hear(to, Said { question: None, text });
    }

    pub(crate) fn live_dialog(&self, id: &DialogId) -> Result<Role, String> {
        let dialog = self.dialogs.get(id);
        dialog.map(|dialog| dialog.role).ok_or_else(|| format!("no dialog {:?} is open in this task", id.as_str()))
    }

    fn hear(&mut self, id: &DialogId, said: Said) {
        self.void_verification(why::MESSAGE_CAME_FIRST);
        self.trigger(id, Cause::Person, wording::person(id, &said));
        if id.is_main() {
            let ticket = self.ticket();
            self.said.insert(ticket, said);
        }
        self.dialogs[id].interrupted = false;
        self.unblock_main();
        self.reset_stall_counts(id);
        self.reset_stall_counts(&DialogId::main());
    }

    /// A person has stepped in, so the counts of going nowhere start again.
    pub(crate) fn reset_stall_counts(&mut self, id: &DialogId) {
        self.note_news(id);
        self.head.diligence_pushes = 0;
        if let Some(goal) = self.goal.as_mut() {
            goal.stalled_rounds = 0;
            goal.patient_since = goal.round;
        }
    }

    pub(crate) fn use_default_answer(&mut self, id: QuestionId) {
        let question = self.close_question(id, Closing::Defaulted);
        self.trigger(&question.dialog, Cause::DefaultAnswer { question: id }, [wording::default_answer(id, &question)]);
    }

    pub(crate) fn withdraw_questions(&mut self, dialog: &DialogId) {
        for id in self.questions.keys_where(dialog, |_| true) {
            self.close_question(id, Closing::Withdrawn);
        }
    }

    fn close_question(&mut self, id: QuestionId, closing: Closing) -> Question {
        let question = self.questions.remove(&id).expect("the question is open");
        self.alarms.remove(&Alarm::Question(id));
        let by_default = matches!(closing, Closing::Defaulted);
        let text = match closing {
            Closing::Answered(text) => Some(text),
            Closing::Defaulted => question.default.clone(),
            Closing::Withdrawn => None,
        };
        if let Some(answer) = text.clone() {
            let closed = ClosedQuestion { dialog: question.dialog.clone(), question: question.text.clone(), answer };
            if by_default {
                self.dossier.defaults.push(closed);
            } else if !closed.dialog.is_main() {
                self.dossier.answers.push(closed);
            }
        }
        self.record(&question.dialog, Event::QuestionClosed { id, text, by_default });
        question
    }
}
