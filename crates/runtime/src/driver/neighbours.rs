//! A driver's dealings with the other tasks of its home.

use std::collections::HashMap;
use std::path::PathBuf;

use baton_kernel::{Activity, Input, JobId, Ticket, Time, Turn};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Driver;
use crate::error::InTask;
use crate::home::neighbours::CoolDown;
use crate::team::models::Models;
use crate::{HeldTurn, Result, now};

#[derive(Default)]
pub struct Neighbours {
    held: HashMap<Ticket, HeldTurn>,
    asked: Option<AskedTurn>,
    mark: Mark,
    /// Those that were at work in the folder when the task came.
    found: Vec<String>,
}

#[derive(Default, PartialEq)]
enum Mark {
    /// An earlier driver may have left one.
    #[default]
    Unknown,
    AtWorkIn(PathBuf),
    Away,
}

struct AskedTurn {
    attempt: Ticket,
    /// One future, which ends when this is dropped.
    taking: JoinSet<Result<HeldTurn>>,
    holder: watch::Receiver<String>,
}

impl Neighbours {
    /// The next news of the turn that was asked for. Dropping the future loses nothing.
    pub async fn turn_news(&mut self) -> Input {
        let Some(asked) = &mut self.asked else { return std::future::pending().await };
        let attempt = asked.attempt;
        tokio::select! {
            // A task that has had to wait must hear so, however short the wait was.
            biased;
            Ok(()) = asked.holder.changed() => {
                Input::TurnRefused { attempt, holder: asked.holder.borrow_and_update().clone() }
            }
            Some(taken) = asked.taking.join_next() => {
                self.asked = None;
                let taken = taken.map_err(|error| error.to_string()).and_then(|it| it.map_err(|error| error.to_string()));
                Input::TurnTaken { attempt, result: taken.map(|held| drop(self.held.insert(attempt, held))) }
            }
        }
    }

    pub fn drop_turn(&mut self, attempt: Ticket) {
        self.held.remove(&attempt);
        self.asked.take_if(|asked| asked.attempt == attempt);
    }

    pub fn warning(&self) -> Option<String> {
        let who = match self.found.as_slice() {
            [] => return None,
            [only] => format!("The task {only} is"),
            several => format!("The tasks {} are", several.join(", ")),
        };
        Some(format!(
            "{who} at work in this folder too, so the changes will be mixed. `--branch NAME` gives a task a checkout of \
             its own."
        ))
    }
}

impl Driver {
    pub(super) fn take_turn(&mut self, attempt: Ticket, turn: Turn) {
        let (home, id, workspace) = (self.home.clone(), self.id.clone(), self.setup.workspace.clone());
        let (sender, holder) = watch::channel(String::new());
        let mut taking = JoinSet::new();
        taking.spawn(async move {
            home.take_turn(turn, &workspace, &id, |holder| drop(sender.send_replace(holder.into()))).await
        });
        self.neighbours.asked = Some(AskedTurn { attempt, taking, holder });
    }

    /// Lets other tasks end a command that would be in the way of their turn.
    pub(super) fn list_as_yielding(&self, job: JobId) -> Result<()> {
        let list = |turn| self.home.yield_to(turn, &self.setup.workspace, &self.id, job);
        self.task.yields_to(job).into_iter().try_for_each(list).in_task(&self.id)
    }

    /// The end of a command that another task has ended is no result.
    pub(super) fn unless_displaced(&self, input: Input) -> Input {
        match input {
            Input::CommandEnded { job, .. } if !self.task.yields_to(job).is_empty() => {
                self.home.displacement(&self.id, job).map_or(input, |why| Input::CommandDisplaced { job, why })
            }
            _ => input,
        }
    }

    /// Keeps the task's mark true. Only a warning depends on it, so a failure stops nothing.
    pub(super) fn mark_folder(&mut self) {
        let is_in_folder = self.setup.branch.is_none() && self.task.receipt().is_none();
        let is_at_work = is_in_folder && !matches!(self.task.activity(), Activity::AtRest(_));
        let mark = if is_at_work { Mark::AtWorkIn(self.setup.workspace.clone()) } else { Mark::Away };
        if mark == self.neighbours.mark {
            return;
        }
        match &mark {
            Mark::AtWorkIn(folder) => match self.home.arrive(&self.id, folder) {
                Ok(found) => self.neighbours.found = found,
                Err(error) => tracing::warn!(task = self.id, %error, "cannot look for other tasks in the folder"),
            },
            Mark::Away | Mark::Unknown => self.home.depart(&self.id),
        }
        self.neighbours.mark = mark;
    }

    /// Takes in what other tasks have left for this one. It comes before any input that could open a request.
    pub(super) fn heed_neighbours(&mut self) {
        let mut news = Vec::new();
        for (task, file) in self.home.newly_met(&self.id) {
            news.push(Input::NeighbourMet { task });
            self.spent_files.push(file);
        }
        for model in self.models.iter().flat_map(Models::one_per_provider) {
            let own = self.task.cool_down_of(model.provider());
            if let Some(CoolDown { task, until, .. }) = self.home.cool_down(model).filter(|it| Some(it.until) > own) {
                news.push(Input::CoolDownShared { provider: model.provider().into(), until, task });
            }
        }
        for input in news {
            self.apply(input);
        }
    }

    pub(super) fn share_cool_down(&self, provider: &str, until: Time) {
        let cool_down = CoolDown { task: self.id.clone(), since: now(), until };
        for model in self.models.iter().flat_map(Models::one_per_provider).filter(|it| it.provider() == provider) {
            if let Err(error) = self.home.share_cool_down(model, &cool_down) {
                tracing::warn!(task = self.id, %error, "cannot tell other tasks of a cool-down");
            }
        }
    }
}
