//! What a person asks for is what happens, and nobody else's words are shown as theirs.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{DialogId, Event, GoalChange, GoalSpec, Input, QuestionId, Record, Request, Source, Words};

use crate::Checked;

/// Where a person's words went.
#[derive(Debug, PartialEq)]
enum Heard {
    Message(DialogId, String),
    Answer(QuestionId, String),
}

struct Question {
    asker: DialogId,
    default: Option<String>,
}

#[derive(Default)]
pub struct Requests {
    questions: BTreeMap<QuestionId, Question>,
    said: BTreeSet<String>,
    objectives: BTreeSet<String>,
    goal: Option<GoalSpec>,
    is_achieved: bool,
    /// The last achieved goal that was put behind.
    guards: Option<GoalSpec>,
    /// What has been charged since the goal began.
    cost_micros: u64,
}

impl Requests {
    pub fn input(&mut self, input: &Input, records: &[Record]) -> Checked {
        let heard: Vec<Heard> = records.iter().filter_map(heard).collect();
        let expected = match (input, heard.first()) {
            // An approval has no words of its own, and answers main's latest question.
            (Input::Request(Request::Approve), Some(Heard::Answer(_, words))) => {
                let plan = self.questions.iter().rfind(|(_, question)| question.asker.is_main());
                plan.map(|(id, _)| Heard::Answer(*id, words.clone())).into_iter().collect()
            }
            (Input::Request(request), _) => self.addressees(request, records),
            _ => Vec::new(),
        };
        require!(heard == expected, "the person's words went to {heard:?}, not to {expected:?}");
        match input {
            Input::Request(Request::SetGoal(change)) => self.check_goal(change, records),
            Input::Request(Request::Resume(resume)) => self.check_goal(&resume.goal, records),
            _ => Ok(()),
        }
    }

    fn addressees(&self, request: &Request, records: &[Record]) -> Vec<Heard> {
        let message = |change: &GoalChange| {
            let text = change.objective.clone().filter(|_| change.no_goal)?;
            Some(Heard::Message(DialogId::main(), text))
        };
        match request {
            Request::Send { to, text } => vec![Heard::Message(to.clone(), text.clone())],
            Request::Answer { question, text } => {
                let question = question.or(self.questions.keys().next().copied());
                question.map(|question| Heard::Answer(question, text.clone())).into_iter().collect()
            }
            Request::Say(words) => addressee(words, self.questions.iter().next()).into_iter().collect(),
            Request::SetGoal(change) => message(change).into_iter().collect(),
            Request::Resume(resume) => {
                let message = message(&resume.goal);
                // A message to main withdraws main's own questions, and so do new terms that want a plan.
                let wants_plan =
                    |record: &Record| matches!(&record.event, Event::GoalSet { goal: Some(it) } if it.plan);
                let is_withdrawn = |id: QuestionId| {
                    let withdrawal = Event::QuestionClosed { id, text: None, by_default: false };
                    records.iter().any(wants_plan) && records.iter().any(|record| record.event == withdrawal)
                };
                let mut open = self.questions.iter();
                let oldest = open.find(|(id, it)| !it.asker.is_main() || (message.is_none() && !is_withdrawn(**id)));
                message.into_iter().chain(resume.words.as_ref().and_then(|words| addressee(words, oldest))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn check_goal(&self, change: &GoalChange, records: &[Record]) -> Checked {
        let set = records.iter().find_map(|record| match &record.event {
            Event::GoalSet { goal: Some(goal) } => Some(goal),
            _ => None,
        });
        let Some(objective) = change.objective.as_ref().filter(|_| !change.no_goal) else { return Ok(()) };
        let goal = set.or(self.goal.as_ref()).ok_or("no goal was set")?;
        require!(goal.objective == *objective, "the objective is {}", goal.objective);
        require!(
            holds_all(&goal.checks, &change.checks) && holds_all(&goal.protect, &change.protect),
            "terms were lost"
        );
        if records.iter().any(|record| record.event == Event::RoundStarted { round: 1 }) {
            require!(goal.review != change.no_review, "a new goal's review is not the one asked for");
            if let Some(last) = self.goal.as_ref().or(self.guards.as_ref()) {
                let is_guarded = holds_all(&goal.checks, &last.checks) && holds_all(&goal.protect, &last.protect);
                require!(is_guarded, "the guards of the last achieved goal were lost");
            }
        }
        Ok(())
    }

    pub fn record(&mut self, record: &Record) -> Checked {
        if let Some(Heard::Message(_, text) | Heard::Answer(_, text)) = heard(record) {
            self.said.insert(text);
        }
        match &record.event {
            Event::QuestionAsked { id, default, .. } => {
                self.questions.insert(*id, Question { asker: record.dialog.clone(), default: default.clone() });
            }
            Event::QuestionClosed { id, .. } => {
                self.questions.remove(id);
            }
            Event::GoalSet { goal } => {
                let objective = goal.as_ref().map(|goal| &goal.objective);
                self.objectives.extend(objective.cloned());
                let last = std::mem::replace(&mut self.goal, goal.clone());
                if std::mem::take(&mut self.is_achieved) && last.as_ref().map(|last| &last.objective) != objective {
                    self.guards = last;
                }
            }
            Event::RoundStarted { round: 1 } => self.cost_micros = 0,
            Event::Answered { cost_micros, .. } => self.cost_micros += cost_micros.unwrap_or(0),
            Event::Charged { charge, .. } => self.cost_micros += charge.cost_micros,
            Event::GoalReopened => self.is_achieved = false,
            Event::Achieved { receipt } => {
                self.is_achieved = true;
                require!(receipt.spend.cost_micros == self.cost_micros, "the receipt's cost is not its own goal's");
            }
            Event::Told(told) => {
                for (source, words) in told.pieces() {
                    require!(*source != Source::Person || self.said.contains(words), "the person never said {words}");
                    require!(*source != Source::Goal || self.objectives.contains(words), "{words} was never a goal");
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn addressee(Words { text, seen }: &Words, oldest: Option<(&QuestionId, &Question)>) -> Option<Heard> {
    let typed = Some(text.clone()).filter(|text| !text.trim().is_empty());
    match oldest {
        Some((id, question)) if Some(*id) <= *seen => Some(Heard::Answer(*id, typed.or(question.default.clone())?)),
        _ => Some(Heard::Message(DialogId::main(), typed?)),
    }
}

fn heard(Record { dialog, event, .. }: &Record) -> Option<Heard> {
    match event {
        Event::MessageSent { text } => Some(Heard::Message(dialog.clone(), text.clone())),
        Event::QuestionClosed { id, text: Some(text), by_default: false } => Some(Heard::Answer(*id, text.clone())),
        _ => None,
    }
}

fn holds_all(list: &[String], wanted: &[String]) -> bool {
    wanted.iter().all(|one| list.contains(one))
}
