//! Making a group, and carrying one on with the same command. Bad input changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use baton_transcript::Secrets;
use baton_workspace::Origin;

use super::driver::GroupDriver;
use super::issues::Issue;
use super::record::{Base, Ending, Group, Member, task_id};
use crate::config::setup::real_folder;
use crate::driver::UnsavedTask;
use crate::error::as_bad;
use crate::{BranchOptions, Config, Error, Home, Result, TaskOptions, now};

const DEFAULT_JOBS: usize = 3;
/// It leaves room for the names of its tasks.
const ID_CHARS: usize = 32;
const MOST_ATTEMPTS: usize = 100;

#[derive(Clone, Debug)]
pub struct NewGroup {
    pub id: Option<String>,
    pub work: Work,
    /// What every task gets. Only attempts have an objective and a branch here.
    pub options: TaskOptions,
    pub group: GroupOptions,
}

#[derive(Clone, Debug)]
pub enum Work {
    Backlog(Vec<Issue>),
    /// They take the models in turn.
    Attempts {
        count: usize,
        models: Vec<String>,
    },
}

/// What is left out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GroupOptions {
    pub jobs: Option<usize>,
    pub budget_usd: Option<f64>,
    pub allow_red: bool,
}

impl GroupOptions {
    pub fn budget_micros(&self) -> Result<Option<u64>> {
        if self.budget_usd.is_some_and(|dollars| !dollars.is_finite() || dollars <= 0.0) {
            let problem = "the budget must be an amount of dollars above zero";
            return Err(Error::bad_option("budget_usd", problem, "; correct --budget"));
        }
        Ok(self.budget_usd.map(|dollars| (dollars * 1e6).round() as u64))
    }

    /// A person who comes back to a group has also had the chance to mend what failed.
    pub(super) fn apply_to(&self, group: &mut Group) -> Result<()> {
        if self.jobs == Some(0) {
            return Err(Error::bad_option("jobs", "at least 1 task must work at once", "; raise --jobs"));
        }
        group.jobs = self.jobs.unwrap_or(group.jobs);
        group.budget_micros = self.budget_micros()?.or(group.budget_micros);
        if let Ending::Backlog { base, allow_red } = &mut group.ending {
            *allow_red |= self.allow_red;
            if *base != Base::Green {
                *base = Base::Unchecked;
            }
        }
        for member in &mut group.members {
            member.trouble = None;
        }
        Ok(())
    }
}

/// The members that a command asks for, each with its objective.
type Wanted = Vec<(Member, String)>;

impl Home {
    /// Creates a group, or adds to the one that exists, and takes it up. [`Error::Driven`] means that another driver
    /// has been given the changes.
    pub async fn start_group(&self, new: NewGroup) -> Result<GroupDriver> {
        let workspace = real_folder(new.options.workspace.as_deref().unwrap_or(Path::new(".")))?;
        let id = new.id.clone().unwrap_or_else(|| self.id_for(&new, &workspace));
        self.require_group_id(&id)?;
        let secrets = self.group_secrets(&id, &new.options, &workspace)?;
        let mut wanted = members_of(&id, &new)?;
        for (_, objective) in &mut wanted {
            *objective = secrets.masked(objective.trim());
        }
        let asked = asked_group(&id, &new, &workspace, &secrets)?;
        self.try_out(&self.merged(&asked, &new, &wanted)?, &wanted).await?;

        self.create_group_folder(&id)?;
        let lock = self.lock_group(&id).await;
        let record_lock = self.lock_record(&id)?;
        // Another command may have come between.
        let group = self.merged(&asked, &new, &wanted)?;
        for (member, objective) in &wanted {
            self.save_objective(&id, &member.name, objective)?;
        }
        self.save_group(&group)?;
        drop(record_lock);
        self.wake_group(&id);
        self.wake_server(&id);
        GroupDriver::new(self, &id, lock?, &new.options.overrides).map(GroupDriver::retry_deliveries)
    }

    /// With no id, a backlog that has one of the files already is the one that is meant.
    fn id_for(&self, new: &NewGroup, workspace: &Path) -> String {
        let Work::Backlog(issues) = &new.work else { return self.fresh_group_id(&new.work) };
        let is_given = |member: &Member| issues.iter().any(|issue| member.source.as_ref() == Some(&issue.source));
        let groups = self.group_ids().into_iter().filter_map(|id| self.load_group(&id).ok());
        let known = groups.filter(|group| group.workspace() == workspace && group.members.iter().any(is_given));
        known.max_by_key(|group| group.created).map_or_else(|| self.fresh_group_id(&new.work), |group| group.id)
    }

    pub(super) fn fresh_group_id(&self, work: &Work) -> String {
        self.fresh_id(match work {
            Work::Backlog(_) => "backlog",
            Work::Attempts { .. } => "attempts",
        })
    }

    pub(super) fn require_group_id(&self, id: &str) -> Result<()> {
        self.folder(id)?;
        if id.len() > ID_CHARS {
            let problem = format!("the id {id} is too long for a group; use up to {ID_CHARS} characters");
            return Err(Error::bad_option("id", problem, ""));
        }
        if self.has(id) {
            return Err(self.id_in_use(id));
        }
        Ok(())
    }

    pub(super) fn group_secrets(&self, id: &str, options: &TaskOptions, workspace: &Path) -> Result<Secrets> {
        Ok(self.group_resources(id, &options.overrides, workspace)?.secrets)
    }

    /// The group as it is once the command is applied.
    fn merged(&self, asked: &Group, new: &NewGroup, wanted: &Wanted) -> Result<Group> {
        let stored = self.has_group(&asked.id).then(|| self.load_group(&asked.id)).transpose()?;
        let has_begun = |group: &Group| {
            self.driver_of_group(&group.id).is_some()
                || group.members.iter().any(|member| member.is_deleted || self.has(&group.task_id(member)))
        };
        let budget_micros = stored.as_ref().and_then(|stored| stored.budget_micros);
        let mut group = match stored.filter(has_begun) {
            Some(stored) => {
                require_same(&stored, asked, new)?;
                stored
            }
            // Nothing rests on the earlier command, so a mended check or commit takes its place.
            None => Group { budget_micros, ..asked.clone() },
        };
        new.group.apply_to(&mut group)?;
        for (member, objective) in wanted {
            self.add_member(&mut group, member, objective)?;
        }
        Ok(group)
    }

    fn add_member(&self, group: &mut Group, member: &Member, objective: &str) -> Result<()> {
        let id = group.task_id(member);
        let Some(at) = group.members.iter().position(|known| known.name.eq_ignore_ascii_case(&member.name)) else {
            if self.has(&id) || self.has_group(&id) || self.group_of(&id).is_some_and(|other| other != group.id) {
                return Err(self.id_in_use(&id));
            }
            group.members.push(member.clone());
            return Ok(());
        };
        let is_same = self.objective_of(&group.id, &group.members[at].name)? == objective;
        let is_decided = group.winner().is_some();
        let known = &mut group.members[at];
        if known.name != member.name || (known.source != member.source && !is_same && !known.is_deleted) {
            return Err(same_name(known, member, &id));
        }
        if !is_same && self.has(&id) && self.load(&id)?.0.objective() != objective {
            let file = member.source.as_ref().map_or("the objective".into(), |file| file.display().to_string());
            return Err(Error::Usage(format!(
                "{file} has changed since {id} began; `baton resume {id} --objective TEXT` gives it the new text, and \
                 `baton delete {id}` lets it start over, once any branch that it has delivered is deleted too"
            )));
        }
        known.source.clone_from(&member.source);
        known.is_deleted &= is_decided;
        Ok(())
    }

    /// Finds now what would otherwise fail when a task gets its place.
    async fn try_out(&self, group: &Group, wanted: &Wanted) -> Result<()> {
        let origin = Origin::new(group.workspace());
        let (mut branches, mut models) = (BTreeSet::new(), BTreeSet::new());
        let is_new = |(member, _): &&(Member, String)| !self.has(&group.task_id(member)) && group.winner().is_none();
        for (member, objective) in wanted.iter().filter(is_new) {
            if branches.insert(group.branch_of(member)) {
                // A backlog's branches are named after it.
                let field = if group.is_backlog() { "id" } else { "branch" };
                origin.require_free(&group.branch_of(member)).map_err(as_bad(field))?;
            }
            if models.insert(&member.model) {
                let mut options = group.options_of(member, objective.clone());
                options.branch.pull_request = group.options.branch.pull_request;
                UnsavedTask::new(self, &group.task_id(member), &options).await?;
            }
        }
        Config::load(self.path(), &group.overrides).map(drop)
    }
}

fn members_of(id: &str, new: &NewGroup) -> Result<Wanted> {
    match &new.work {
        Work::Backlog(issues) => members_of_backlog(id, issues),
        Work::Attempts { count, .. } if !(1..=MOST_ATTEMPTS).contains(count) => {
            let problem = format!("the number of attempts must be from 1 to {MOST_ATTEMPTS}");
            Err(Error::bad_option("attempts", problem, "; correct --attempts"))
        }
        Work::Attempts { count, models } if models.len() > *count => {
            let problem = format!("{} models need as many attempts", models.len());
            Err(Error::bad_option("attempts", problem, "; raise --attempts"))
        }
        Work::Attempts { count, models } => {
            let mut models = models.iter().cycle().cloned();
            let objective = new.options.objective.clone().unwrap_or_default();
            let member = |number: usize| Member { name: number.to_string(), model: models.next(), ..Member::default() };
            Ok((1..=*count).map(member).map(|member| (member, objective.clone())).collect())
        }
    }
}

pub(super) fn members_of_backlog(id: &str, issues: &[Issue]) -> Result<Wanted> {
    let mut wanted = Wanted::new();
    let mut places = BTreeMap::new();
    for issue in issues {
        let member = Member { name: issue.name(id), source: Some(issue.source.clone()), ..Member::default() };
        // Where file names ignore case, so do the names of tasks and branches.
        let place = *places.entry(member.name.to_lowercase()).or_insert(wanted.len());
        match wanted.get(place) {
            None => wanted.push((member, issue.text.clone())),
            Some((first, text)) if first.source == member.source && *text == issue.text => {}
            Some((first, _)) => return Err(same_name(first, &member, &task_id(id, &first.name))),
        }
    }
    Ok(wanted)
}

fn same_name(first: &Member, second: &Member, id: &str) -> Error {
    let [first, second] = [first, second].map(|member| member.source.clone().unwrap_or_default());
    let problem = format!("{} and {} would both be the task {id}; rename one", first.display(), second.display());
    Error::bad_option("issues", problem, "")
}

/// The group that the command describes, as yet with no members.
fn asked_group(id: &str, new: &NewGroup, workspace: &Path, secrets: &Secrets) -> Result<Group> {
    let BranchOptions { name, from, pull_request, .. } = new.options.branch.clone();
    let (ending, jobs) = match (&new.work, name) {
        _ if new.options.no_goal => return Err(Error::usage("the tasks of a group need a goal")),
        (Work::Backlog(_), None) => (Ending::Backlog { base: Base::Unchecked, allow_red: false }, DEFAULT_JOBS),
        (Work::Backlog(_), Some(_)) => {
            let problem = format!("a backlog names its own branches, baton/{id}/NAME");
            return Err(Error::bad_option("branch", problem, "; leave --branch out"));
        }
        (Work::Attempts { count, .. }, name) => {
            let branch = name.or_else(|| new.options.measure.has_command().then(|| format!("baton/{id}")));
            let problem = "attempts need a branch for the winner";
            let branch = branch.ok_or_else(|| Error::bad_option("branch", problem, "; name one with --branch"))?;
            (Ending::Attempts { branch, winner: None }, *count)
        }
    };
    let (origin, from) = (Origin::new(workspace), from.unwrap_or("HEAD".into()));
    let commit = origin.commit_of(&from).map_err(as_bad(new.options.branch.field_of_start()))?;
    let base = origin.branch_of(&from)?;
    let mut options = TaskOptions {
        objective: None,
        workspace: Some(workspace.into()),
        branch: BranchOptions { from: Some(commit), base, pull_request, ..BranchOptions::default() },
        ..masked(new.options.clone(), secrets)
    };
    Ok(Group {
        id: id.into(),
        created: now(),
        ending,
        overrides: std::mem::take(&mut options.overrides),
        options,
        jobs,
        budget_micros: None,
        deleted_micros: 0,
        is_stopped: false,
        members: Vec::new(),
    })
}

pub fn masked(mut options: TaskOptions, secrets: &Secrets) -> TaskOptions {
    let TaskOptions { checks, protect, measure, .. } = &mut options;
    for text in checks.iter_mut().chain(protect).chain(&mut measure.minimize).chain(&mut measure.maximize) {
        secrets.mask(text);
    }
    options
}

/// A different command must not quietly get the old group. What it leaves out stays as it is.
fn require_same(stored: &Group, asked: &Group, new: &NewGroup) -> Result<()> {
    let (old, given) = (&stored.options, &asked.options);
    let differ = |old: &[String], given: &[String]| !given.is_empty() && given != old;
    let is_same_work = match (&stored.ending, &asked.ending, &new.work) {
        (Ending::Backlog { .. }, Ending::Backlog { .. }, _) => true,
        (Ending::Attempts { branch, .. }, Ending::Attempts { branch: wanted, .. }, Work::Attempts { count, .. }) => {
            branch == wanted && *count == stored.members.len()
        }
        _ => false,
    };
    // The branch that it started from may have moved on since.
    let is_same_start =
        given.branch.from == old.branch.from || (given.branch.base.is_some() && given.branch.base == old.branch.base);
    let is_same_request = given.branch.pull_request.is_none_or(|it| it == old.branch.pull_request.unwrap_or(false));
    let differences = [
        (!is_same_work, "kind of work, branch or number of attempts"),
        (old.workspace != given.workspace, "workspace"),
        (new.options.branch.from.is_some() && !is_same_start, "starting commit"),
        (!is_same_request, "choice of --pr"),
        (differ(&old.checks, &given.checks) || differ(&old.protect, &given.protect), "check or protected file"),
        ((given.no_review && !old.no_review) || (given.plan && !old.plan), "review or plan"),
        (given.measure != Default::default() && given.measure != old.measure, "measure"),
    ];
    let advice = "choose a new --id, or change it with `baton resume`";
    match differences.iter().find(|(differs, _)| *differs) {
        Some((_, what)) => Err(Error::Usage(format!("the group {} has another {what}; {advice}", stored.id))),
        None => Ok(()),
    }
}
