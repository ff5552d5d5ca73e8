//! Taking a group up, and stopping, resuming and deleting one.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use baton_kernel::{Activity, BlockCode, Rest};
use futures_util::StreamExt;

use super::driver::GroupDriver;
use super::open::{GroupOptions, masked};
use super::record::{Ending, Group, LOCK, in_group};
use super::status::GroupStatus;
use crate::driver::UnsavedTask;
use crate::{BranchOptions, Error, Home, MeasureOptions, Request, Result, TaskOptions, TaskStatus};

/// A server takes the lock for a moment to see whether there is work.
const PATIENCE: Duration = Duration::from_secs(1);
/// Tasks that are stopped need a few seconds to end their commands.
const TRIES_TO_DELETE: u32 = 30;
/// Each holds a handful of open files.
const STOPPED_AT_ONCE: usize = 16;

impl Home {
    /// The right to drive a group, which lasts until it is dropped or its process dies.
    pub(super) async fn lock_group(&self, id: &str) -> Result<File> {
        let (path, began) = (self.group_folder(id).join(LOCK), Instant::now());
        let file = File::options().create(true).truncate(false).write(true).open(&path).map_err(in_group(id))?;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(in_group(id)(error)),
                Err(TryLockError::WouldBlock) if began.elapsed() < PATIENCE => {}
                Err(TryLockError::WouldBlock) => {
                    let pid = fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
                    return Err(Error::Driven { id: id.to_string(), pid: pid.unwrap_or_default() });
                }
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        file.write_all_at(format!("{:<10}", std::process::id()).as_bytes(), 0).map_err(in_group(id))?;
        Ok(file)
    }

    /// Stops each task that is not achieved, and starts no more.
    pub async fn stop_group(&self, id: &str) -> Result<()> {
        let group = self.change_group(id, |group| group.is_stopped = true)?;
        self.wake_group(id);
        let stop = |task: TaskStatus| async move { self.request(&task.id, Request::Stop).await };
        let stops = futures_util::stream::iter(self.unfinished(&group)).map(stop).buffer_unordered(STOPPED_AT_ONCE);
        let outcomes: Vec<Result<()>> = stops.collect().await;
        self.end_group_commands(id).await;
        self.wake_server(id);
        outcomes.into_iter().collect()
    }

    async fn end_group_commands(&self, id: &str) {
        let folder = self.group_folder(id);
        baton_commands::Commands::new(folder.join("jobs"), Default::default(), Vec::new(), Vec::new()).end_all().await;
    }

    /// The tasks that have begun, can be read, and still count.
    fn unfinished(&self, group: &Group) -> Vec<TaskStatus> {
        let members = group.members.iter().filter(|member| !member.is_retired);
        let tasks = members.filter_map(|member| self.status(&group.task_id(member)).ok());
        let is_open = |task: &TaskStatus| task.status.activity != Activity::AtRest(Rest::Achieved);
        tasks.filter(|task| is_open(task) && task.diagnostic.is_none() && !task.status.archived).collect()
    }

    /// Gives the options to the group and to each unfinished task, lifts their holds and blocks, and takes the group
    /// up. [`Error::Driven`] means that all this is stored, and another process drives it.
    pub async fn resume_group(&self, id: &str, options: TaskOptions, changes: GroupOptions) -> Result<GroupDriver> {
        let mut group = self.load_group(id)?;
        let options = masked(options.clone(), &self.group_secrets(id, &options, group.workspace())?);
        amend(&mut group, &options, changes)?;
        if let Some(member) = group.members.iter().find(|it| !it.is_deleted && !self.has(&group.task_id(it))) {
            let trial = group.options_of(member, self.objective_of(id, &member.name)?);
            let trial = TaskOptions { branch: BranchOptions { name: None, is_attempt: true, ..trial.branch }, ..trial };
            UnsavedTask::new(self, &group.task_id(member), &trial).await?;
        }
        let lock = self.lock_group(id).await;
        for task in self.unfinished(&group) {
            // An attempt gets its branch only by winning.
            let has_name = task.status.branch.is_some_and(|branch| branch.name.is_some());
            let branch = if has_name { options.branch.clone() } else { BranchOptions::default() };
            self.request(&task.id, Request::resume(TaskOptions { branch, ..options.clone() })).await?;
        }
        let record_lock = self.lock_record(id)?;
        let mut group = self.load_group(id)?;
        amend(&mut group, &options, changes)?;
        self.save_group(&group)?;
        drop(record_lock);
        self.wake_group(id);
        self.wake_server(id);
        GroupDriver::new(self, id, lock?, &options.overrides)
    }

    /// Removes all that Baton holds of a group and its tasks, even if its record cannot be read. The branches stay.
    pub async fn delete_group(&self, id: &str) -> Result<()> {
        if let Err(error) = self.stop_group(id).await {
            tracing::warn!(group = id, %error, "cannot stop a group before deleting it");
        }
        let mut tries = 0;
        let _lock = loop {
            match self.lock_group(id).await {
                Err(Error::Driven { .. }) if tries < TRIES_TO_DELETE => tries += 1,
                locked => break locked?,
            }
        };
        for task in self.task_ids().iter().filter(|task| self.group_of(task).as_deref() == Some(id)) {
            self.delete(task).await?;
        }
        self.end_group_commands(id).await;
        self.create_folders().and_then(|()| self.delete_folder(id, &self.group_folder(id))).map_err(in_group(id))?;
        self.wake_server(id);
        Ok(())
    }

    /// Comes before a task is deleted, so that its group neither makes it again nor forgets what it spent.
    pub(crate) fn note_deletion(&self, task: &str) -> Result<()> {
        let Some(id) = self.group_of(task) else { return Ok(()) };
        let spent = self.status(task).map_or(0, |task| task.status.usage.cost_micros);
        let noted = self.change_group(&id, |group| {
            let member = group.member_mut(&task[id.len() + 1..]);
            if member.is_some_and(|member| !std::mem::replace(&mut member.is_deleted, true)) {
                group.deleted_micros += spent;
            }
        });
        self.wake_group(&id);
        match noted {
            Ok(_) | Err(Error::Malformed { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// As [`Self::require_start_score`], for a group that has done nothing else.
    pub async fn require_start_scores(&self, group: &GroupStatus) -> Result<()> {
        let mut blocks = group.tasks().filter_map(|task| task.status.blocked.as_ref());
        let Some(blocked) = blocks.find(|it| it.code == BlockCode::Measure && group.usage.calls == 0) else {
            return Ok(());
        };
        self.delete_group(&group.id).await?;
        Err(Error::usage(&blocked.message))
    }
}

/// Makes the tasks that have yet to begin like those that are resumed with `given`.
fn amend(group: &mut Group, given: &TaskOptions, changes: GroupOptions) -> Result<()> {
    let refused = [
        (given.objective.is_some(), "objective", "an objective", "--objective"),
        (given.no_goal, "no_goal", "no goal", "--no-goal"),
        (given.plan, "plan", "a plan", "--plan"),
        (given.workspace.is_some(), "workspace", "a folder", "-C"),
        (given.branch.from.is_some(), "from", "a starting commit", "--from"),
        (given.branch.name.is_some() && group.is_backlog(), "branch", "a branch", "--branch"),
    ];
    if let Some((_, field, what, flag)) = refused.iter().find(|(is_given, ..)| *is_given) {
        let problem = format!("{} is a group, and cannot be resumed with {what}", group.id);
        return Err(Error::bad_option(field, problem, &format!("; leave {flag} out")));
    }
    changes.apply_to(group)?;
    group.is_stopped = false;
    if let (Ending::Attempts { branch, .. }, Some(name)) = (&mut group.ending, &given.branch.name) {
        branch.clone_from(name);
    }
    if !given.overrides.model().is_empty() {
        group.members.iter_mut().for_each(|member| member.model = None);
    }
    group.overrides.extend(given.overrides.clone());
    let options = &mut group.options;
    for (kept, given) in [(&mut options.checks, &given.checks), (&mut options.protect, &given.protect)] {
        if !given.is_empty() {
            kept.clone_from(given);
        }
    }
    options.no_review |= given.no_review;
    options.branch.pull_request = given.branch.pull_request.or(options.branch.pull_request);
    let MeasureOptions { target, samples, .. } = given.measure;
    if given.measure.has_command() {
        options.measure = given.measure.clone();
    }
    options.measure.target = target.or(options.measure.target);
    options.measure.samples = samples.or(options.measure.samples);
    Ok(())
}
