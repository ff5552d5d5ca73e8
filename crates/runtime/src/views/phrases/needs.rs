//! What a task needs of a person, each with the command that supplies it.

use baton_kernel::{Blocked, QuestionStatus, TaskState};

use super::plural;
use crate::views::advice::Advice;
use crate::{TaskStatus, now};

/// For a place in which a person types.
pub const APPROVE_HINT: &str = "Type /approve to start the work, or say what should change.";

pub fn needs(task: &TaskStatus) -> Vec<String> {
    let (id, status) = (&task.id, &task.status);
    let mut needs = Vec::new();
    if let Some(why) = task.diagnostic.as_ref().or(task.trouble.as_ref()) {
        needs.push(format!("It cannot run: {why}"));
    }
    if let Some(blocked) = &status.blocked {
        needs.push(block(task, blocked));
    }
    for asked in &status.questions {
        needs.push(question(task, asked));
    }
    if let Some(last) = status.undelivered.last() {
        let count = plural(status.undelivered.len(), "notification");
        needs.push(format!("{count} could not be sent, and will be tried again at each start: {}", last.error));
    }
    match status.state {
        TaskState::Paused | TaskState::Stopped => {
            needs.push(format!("It is {}. `baton resume {id}` goes on.", status.state))
        }
        _ if task.lacks_driver() => {
            needs.push(format!("No process is driving it. `baton resume {id}` goes on."));
        }
        _ => {}
    }
    needs
}

fn block(task: &TaskStatus, blocked: &Blocked) -> String {
    let way_out = Advice::of(blocked, &task.status, now()).with_commands(&task.id);
    format!("Blocked ({}): {}. {way_out}", blocked.code, blocked.message.trim_end_matches('.'))
}

fn question(task: &TaskStatus, question: &QuestionStatus) -> String {
    let which = if task.status.questions.len() > 1 { format!(" --question {}", question.id) } else { String::new() };
    if question.is_plan {
        let (id, plan) = (&task.id, &question.text);
        return format!(
            "Main proposes a plan:\n{plan}\n`baton approve {id}` starts the work; `baton answer {id} TEXT{which}` asks for changes."
        );
    }
    let mut text =
        format!("{} asks: {} Answer with `baton answer {} TEXT{which}`.", question.dialog, question.text, task.id);
    if let Some(default) = &question.default {
        text += &format!(" (Unanswered, it takes: {default})");
    }
    text
}
