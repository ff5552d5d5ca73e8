//! The one view of a group that every interface shows. It is computed from the record and the tasks.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use baton_kernel::{Activity, BlockCode, Limit, Rest, Spend, TaskState, Time};
use baton_transcript::title;
use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Group, Member, task_id};
use crate::home::status::the_one;
use crate::{Home, Result, TaskStatus, phrases};

/// What an id means.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Task(String),
    Group(String),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GroupStatus {
    pub id: String,
    pub kind: GroupKind,
    pub state: GroupState,
    pub workspace: PathBuf,
    /// The commit that every task starts from.
    pub from: String,
    pub created: Time,
    /// A process is driving the group now.
    pub driven: bool,
    pub jobs: usize,
    pub budget_micros: Option<u64>,
    /// Of all its tasks. The cost also counts those that have been deleted.
    pub usage: Spend,
    /// How the checks failed on the starting commit, if that keeps the backlog from starting.
    pub red: Option<String>,
    /// The id of the attempt that has won.
    pub winner: Option<String>,
    pub members: Vec<MemberStatus>,
    /// What it needs of a person, each with the command that supplies it.
    pub needs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Backlog,
    Attempts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    /// Every task of a backlog, or the winner of attempts, is on its branch.
    Achieved,
    /// It has work for a driver.
    Running,
    /// Only answers are missing.
    Asking,
    Blocked,
    Stopped,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MemberStatus {
    /// The id that its task has, or will have.
    pub id: String,
    pub name: String,
    pub title: String,
    pub outcome: MemberOutcome,
    /// None until it first gets a place.
    pub task: Option<TaskStatus>,
    /// Why its task could not be made, or could not be given the branch.
    pub trouble: Option<String>,
    /// What it scored when the finalists were measured in turn.
    pub final_score: Option<f64>,
    /// Why it gave no score then.
    pub final_failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemberOutcome {
    /// It waits for its first place.
    Queued,
    /// It gets no place as things stand.
    #[serde(rename = "not started")]
    NotStarted,
    Won,
    /// It was verified, but another attempt has won.
    Lost,
    #[serde(untagged)]
    OfTask(TaskState),
}

impl GroupStatus {
    pub fn tasks(&self) -> impl Iterator<Item = &TaskStatus> {
        self.members.iter().filter_map(|member| member.task.as_ref())
    }

    /// Such as `2 achieved, 1 blocked`.
    pub fn tally(&self) -> String {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for member in &self.members {
            *counts.entry(member.outcome.to_string()).or_default() += 1;
        }
        counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect::<Vec<_>>().join(", ")
    }

    /// Such as `$12.50 of $40.00`.
    pub fn cost(&self) -> String {
        let budget = self.budget_micros.map(|budget| format!(" of {}", phrases::dollars(budget)));
        format!("{}{}", phrases::cost(&self.usage), budget.unwrap_or_default())
    }

    /// How many tasks cannot go on without a larger budget.
    pub fn unpaid(&self) -> usize {
        if !self.is_out_of_money() || self.winner.is_some() {
            return 0;
        }
        self.members.iter().filter(|member| member.task.as_ref().is_none_or(TaskStatus::lacks_money)).count()
    }

    /// The winner's id, if its task has been deleted.
    pub fn deleted_winner(&self) -> Option<&String> {
        self.winner.as_ref().filter(|id| self.members.iter().all(|member| member.id != **id))
    }

    fn is_out_of_money(&self) -> bool {
        self.budget_micros.is_some_and(|budget| self.usage.cost_micros >= budget)
    }
}

impl fmt::Display for GroupState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for MemberOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Home {
    /// As [`Self::resolve`]. Where all that could be meant are one group and its tasks, the group is meant.
    pub fn resolve_target(&self, given: Option<&str>) -> Result<Target> {
        if let Some(id) = given.filter(|id| self.has_group(id)) {
            return Ok(Target::Group(id.into()));
        }
        let tasks = self.candidates(given)?;
        let mut groups = self.group_ids();
        groups.retain(|id| id.starts_with(given.unwrap_or_default()));
        groups.retain(|id| tasks.iter().all(|task| self.group_of(task).as_ref() == Some(id)));
        match groups.as_slice() {
            [only] => Ok(Target::Group(only.clone())),
            _ => the_one(&tasks, given).map(Target::Task),
        }
    }

    pub fn group_status(&self, id: &str) -> Result<GroupStatus> {
        let driven = self.driver_of_group(id).is_some() || self.is_served();
        Ok(self.status_of_group(&self.load_group(id)?, driven))
    }

    /// Every group that can be read, the latest first.
    pub fn group_statuses(&self) -> Vec<GroupStatus> {
        self.list_groups(|id| self.group_status(id))
    }

    pub(crate) fn list_groups(&self, status: impl Fn(&str) -> Result<GroupStatus>) -> Vec<GroupStatus> {
        let mut groups: Vec<_> = self.group_ids().iter().filter_map(|id| status(id).ok()).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.created));
        groups
    }

    pub(super) fn status_of_group(&self, group: &Group, driven: bool) -> GroupStatus {
        self.status_among(group, driven, |id| self.status(id).ok())
    }

    /// `task` gives the status of a task that has begun.
    pub(super) fn status_among(
        &self,
        group: &Group,
        driven: bool,
        task: impl Fn(&str) -> Option<TaskStatus>,
    ) -> GroupStatus {
        let members: Vec<&Member> = group.members.iter().filter(|member| !member.is_deleted).collect();
        let mut status = GroupStatus {
            id: group.id.clone(),
            kind: if group.is_backlog() { GroupKind::Backlog } else { GroupKind::Attempts },
            state: GroupState::Running,
            workspace: group.workspace().into(),
            from: group.commit().into(),
            created: group.created,
            driven,
            jobs: group.jobs,
            budget_micros: group.budget_micros,
            usage: Spend { cost_micros: group.deleted_micros, ..Spend::default() },
            red: group.red().map(String::from),
            winner: group.winner().map(|name| task_id(&group.id, name)),
            members: members
                .iter()
                .map(|member| self.member_status(group, member, task(&group.task_id(member))))
                .collect(),
            needs: Vec::new(),
        };
        for spend in status.tasks().map(|task| task.status.usage).collect::<Vec<_>>() {
            status.usage += spend;
        }
        let counted = || members.iter().zip(&status.members).filter(|(member, _)| !group.has_lost(member));
        let states: Vec<_> = counted().map(|(member, shown)| state_of(member, shown, &status)).collect();
        let state = combined(group, &states);
        let needs = counted().flat_map(|(member, shown)| needs_of(member, shown)).collect();
        status.state = state;
        status.needs = [own_needs(&status), needs].concat();
        for member in status.members.iter_mut().filter(|member| member.task.is_none()) {
            let is_queued = state == GroupState::Running && status.winner.is_none();
            member.outcome = if is_queued { MemberOutcome::Queued } else { MemberOutcome::NotStarted };
        }
        status
    }

    fn member_status(&self, group: &Group, member: &Member, task: Option<TaskStatus>) -> MemberStatus {
        let id = group.task_id(member);
        let state = task.as_ref().map(|task| task.status.state).unwrap_or_default();
        let outcome = match state {
            TaskState::Achieved if group.has_lost(member) => MemberOutcome::Lost,
            TaskState::Achieved if group.winner().is_some() => MemberOutcome::Won,
            state => MemberOutcome::OfTask(state),
        };
        let unread = || title(&self.objective_of(&group.id, &member.name).unwrap_or_default());
        MemberStatus {
            id,
            name: member.name.clone(),
            title: task.as_ref().map_or_else(unread, |task| task.status.title.clone()),
            outcome,
            task,
            trouble: member.trouble.clone(),
            final_score: member.final_score.clone().and_then(Result::ok),
            final_failure: member.final_score.clone().and_then(Result::err),
        }
    }
}

impl TaskStatus {
    /// It is blocked until its group can pay.
    pub fn lacks_money(&self) -> bool {
        self.status.blocked.as_ref().is_some_and(|blocked| blocked.limit == Some(Limit::Group))
    }
}

/// The state that a group would have with this member alone.
fn state_of(member: &Member, shown: &MemberStatus, group: &GroupStatus) -> GroupState {
    let Some(task) = &shown.task else {
        let has_no_score = |task: &TaskStatus| task.status.blocked.iter().any(|it| it.code == BlockCode::Measure);
        let is_held = group.red.is_some() || group.is_out_of_money() || group.tasks().any(has_no_score);
        return if is_held || member.trouble.is_some() { GroupState::Blocked } else { GroupState::Running };
    };
    let asks = |task: &TaskStatus| task.status.activity == Activity::AtRest(Rest::Asking);
    let has_branch = task.status.branch.as_ref().is_some_and(|branch| branch.name.is_some());
    match task.status.activity {
        _ if task.trouble.is_some() => GroupState::Blocked,
        Activity::AtRest(Rest::Achieved) if has_branch => GroupState::Achieved,
        // The finalists wait for one that asks.
        Activity::AtRest(Rest::Achieved) if group.winner.is_none() && group.tasks().any(asks) => GroupState::Asking,
        // It has yet to be chosen, or to be given its branch.
        Activity::AtRest(Rest::Achieved) if member.trouble.is_none() => GroupState::Running,
        Activity::AtRest(Rest::Asking) => GroupState::Asking,
        Activity::AtRest(Rest::Blocked) if task.lacks_money() && !group.is_out_of_money() => GroupState::Running,
        Activity::AtRest(_) | Activity::Unknown => GroupState::Blocked,
        Activity::Working | Activity::Waiting => GroupState::Running,
    }
}

fn combined(group: &Group, states: &[GroupState]) -> GroupState {
    let has = |state| states.contains(&state);
    let is_backlog = group.is_backlog();
    if states.iter().all(|state| *state == GroupState::Achieved) && (is_backlog || !states.is_empty()) {
        GroupState::Achieved
    } else if group.is_stopped {
        GroupState::Stopped
    } else if has(GroupState::Running) {
        GroupState::Running
    } else if has(GroupState::Asking) && !(is_backlog && has(GroupState::Blocked)) {
        GroupState::Asking
    } else {
        GroupState::Blocked
    }
}

fn own_needs(group: &GroupStatus) -> Vec<String> {
    let id = &group.id;
    let mut needs = Vec::new();
    if let Some(failure) = &group.red {
        needs.push(format!(
            "Nothing was started, since the checks fail on {:.12} before any work: {failure}\nMend that and give the \
             command again, or add --allow-red if the tasks are to make them pass.",
            group.from
        ));
    }
    if let unpaid @ 1.. = group.unpaid() {
        let (cost, unpaid) = (group.cost(), phrases::plural(unpaid, "task"));
        needs.push(format!("It has spent {cost}, with {unpaid} to go. `baton resume {id} --budget USD` gives more."));
    }
    if let Some(winner) = group.deleted_winner() {
        needs.push(format!("Its winner, {winner}, has been deleted. `baton delete {id}` removes the rest."));
    }
    match group.state {
        GroupState::Stopped => needs.push(format!("It is stopped. `baton resume {id}` goes on.")),
        GroupState::Running if !group.driven => {
            needs.push(format!("No process is driving it. `baton resume {id}` goes on."));
        }
        _ => {}
    }
    needs
}

/// Leaves out what is said once for the whole group.
fn needs_of(member: &Member, shown: &MemberStatus) -> Vec<String> {
    let mut needs: Vec<String> = member.trouble.iter().map(|why| format!("It cannot go on: {why}")).collect();
    if let Some(mut task) = shown.task.clone() {
        task.driven = true;
        if task.lacks_money() {
            task.status.blocked = None;
        }
        needs.extend(phrases::needs(&task));
    }
    needs.iter().map(|need| format!("{}: {need}", shown.id)).collect()
}
