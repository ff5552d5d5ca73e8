//! The commands that a group runs itself: the checks on a backlog's starting commit, and the measuring of finalists.
//!
//! Each runs in a fresh checkout, which is then removed. One that is cut starts again from its beginning.

use std::path::Path;

use baton_commands::{Commands, Spec};
use baton_kernel::{Author, Comparison, Exit, Measure, Next, Noise, Receipt, Side, Span, Turn, mean, score_in};
use baton_transcript::{digest, headline};

use super::driver::{GroupNews, Teller};
use super::record::{Base, Ending, Group, task_id};
use crate::driver::UnsavedTask;
use crate::driver::effects::commands::exit;
use crate::driver::resources::Resources;
use crate::{Config, Error, HeldTurn, Home, Overrides, Result};

const BASE: &str = "base";
const TIMEOUT: Span = Span::minutes(120);
const OUTPUT_BYTES: usize = 2000;

/// What a finalist scored, or why it gave no score.
type Score = Result<f64, String>;

impl Home {
    pub(super) fn group_resources(&self, id: &str, overrides: &Overrides, workspace: &Path) -> Result<Resources> {
        Ok(Resources::new(Config::load(self.path(), overrides)?, self.path(), &self.group_folder(id), workspace))
    }

    /// The turns that a task would need for the same commands.
    async fn take_turns(&self, group: &Group, wanted: &[Turn], tell: &Teller) -> Result<Vec<HeldTurn>> {
        let is_parallel = Config::load(self.path(), &group.overrides)?.goal.parallel_checks;
        let mut held = Vec::new();
        for turn in wanted.iter().filter(|turn| !is_parallel || **turn == Turn::Measurement) {
            let waits_for = |holder: &str| tell(GroupNews::WaitingFor(holder.into()));
            held.push(self.take_turn(*turn, group.workspace(), &group.id, waits_for).await?);
        }
        Ok(held)
    }

    pub(super) async fn check_base(&self, group: &Group, tell: &Teller) -> Result<()> {
        let Some(member) = group.members.first() else { return Err(Error::usage("a backlog needs a file")) };
        // The repository may add checks and a setup, as it will for each task.
        let mut options = group.options_of(member, self.objective_of(&group.id, &member.name)?);
        options.branch.name = None;
        options.branch.is_attempt = true;
        let (goal, setup) = UnsavedTask::new(self, &group.task_id(member), &options).await?.into_parts();
        let mut outcome = Ok(());
        if !goal.checks.is_empty() {
            tell(GroupNews::CheckingBase);
            let mut resources = self.group_resources(&group.id, &setup.overrides, group.workspace())?;
            resources.commands.end_all().await;
            outcome = check_out_base(&mut resources, group.commit().into()).await;
            let _turns = self.take_turns(group, &[Turn::Checks], tell).await?;
            if outcome.is_ok() {
                outcome = run_checks(&mut resources, goal.checks).await;
            }
            resources.commands.end_all().await;
            resources.discard_unused(BASE).await.map_err(Error::Failed)?;
        }
        let note = |group: &mut Group| {
            // A stop ends the checks, which is no failure of theirs.
            if let (Ending::Backlog { base, .. }, false) = (&mut group.ending, group.is_stopped) {
                *base = outcome.map_or_else(Base::Red, |()| Base::Green);
            }
        };
        self.change_group(&group.id, note).map(drop)
    }

    /// The best so far meets each of the others in turn, and gives way only to a gain that is beyond the noise.
    pub(super) async fn hold_final(
        &self,
        group: &Group,
        verified: Vec<(String, Receipt)>,
        tell: &Teller,
    ) -> Result<()> {
        let commands = self.group_resources(&group.id, &group.overrides, group.workspace())?.commands;
        let mut finalists = Vec::new();
        for (name, receipt) in verified {
            let id = task_id(&group.id, &name);
            finalists.push(Finalist::new(name, receipt, self.resources(&id, &self.load(&id)?.1)?, &commands));
        }
        finalists.sort_by(|one, other| one.rank().total_cmp(&other.rank()));
        let mut best = 0;
        if finalists.len() > 1 {
            tell(GroupNews::Measuring(finalists.len()));
            commands.end_all().await;
            let _turns = self.take_turns(group, &[Turn::Checks, Turn::Measurement], tell).await?;
            for next in 1..finalists.len() {
                let Ok([holder, rival]) = finalists.get_disjoint_mut([best, next]) else { continue };
                let loser = if rival.beats(holder).await { std::mem::replace(&mut best, next) } else { next };
                finalists[loser].put_away().await?;
            }
            commands.end_all().await;
            finalists[best].put_away().await?;
        }
        // If none gives a score now, their own scores stand.
        let winner = if finalists[best].failure.is_some() { 0 } else { best };
        let scores = finalists.iter().filter_map(|it| Some((it.name.clone(), it.score()?))).collect();
        self.declare_winner(&group.id, &finalists[winner].name, scores)
    }

    pub(super) fn declare_winner(&self, id: &str, name: &str, scores: Vec<(String, Score)>) -> Result<()> {
        let declare = |group: &mut Group| {
            let (Ending::Attempts { winner, .. }, false) = (&mut group.ending, group.is_stopped) else { return };
            winner.get_or_insert_with(|| name.into());
            for (name, score) in scores {
                if let Some(member) = group.member_mut(&name) {
                    member.final_score = Some(score);
                }
            }
        };
        self.change_group(id, declare).map(drop)
    }
}

/// Commands are known by their names for good, and these are never picked up again.
fn fresh_name() -> String {
    format!("trial-{:016x}", fastrand::u64(..))
}

async fn check_out_base(resources: &mut Resources, commit: String) -> Result<(), String> {
    let (origin, dependencies) = (resources.origin.clone(), resources.dependencies());
    resources.open_and_set_up(BASE, move |it| it.check_out_commit(BASE, &origin, &commit, dependencies)).await.map(drop)
}

async fn run_checks(resources: &mut Resources, checks: Vec<String>) -> Result<(), String> {
    for check in checks {
        let spec = resources.spec(check.clone(), Author::Person, &Some(BASE.into()), Some(TIMEOUT));
        let ended = resources.commands.run(&fresh_name(), spec).await;
        let exit = exit(ended.exit);
        if exit != Exit::Code(0) {
            let failure = format!("`{check}` failed ({exit})\n{}", digest(&ended.output, OUTPUT_BYTES));
            return Err(failure.trim_end().into());
        }
    }
    Ok(())
}

struct Finalist {
    name: String,
    receipt: Receipt,
    resources: Resources,
    /// The measure in its checkout, once that is made.
    spec: Option<Spec>,
    runs: Vec<f64>,
    failure: Option<String>,
}

impl Finalist {
    /// Its commands are the group's, so that a stop finds them.
    fn new(name: String, receipt: Receipt, mut resources: Resources, commands: &Commands) -> Self {
        resources.commands = commands.clone();
        Self { name, receipt, resources, spec: None, runs: Vec::new(), failure: None }
    }

    fn checkout(&self) -> String {
        format!("finalist-{}", self.name)
    }

    fn measure(&self) -> Option<&Measure> {
        self.receipt.scores.as_ref().map(|scores| &scores.measure)
    }

    /// Lower for a better score of its own.
    fn rank(&self) -> f64 {
        self.receipt.scores.as_ref().map_or(f64::MAX, |scores| scores.measure.gain(scores.best.score, 0.0))
    }

    fn score(&self) -> Option<Score> {
        self.failure.clone().map(Err).or_else(|| mean(&self.runs).map(Ok))
    }

    async fn beats(&mut self, holder: &mut Self) -> bool {
        let Some(measure) = holder.measure().cloned() else { return true };
        if holder.runs.is_empty() {
            holder.run(&measure).await;
        }
        let own_noise = holder.receipt.scores.as_ref().map_or(Noise::default(), |scores| scores.noise);
        let (score, noise) = (mean(&holder.runs).unwrap_or_default(), own_noise.with(Noise::of(&holder.runs)));
        let mut comparison = Comparison::default();
        while holder.failure.is_none() && self.failure.is_none() {
            let side = match comparison.next(&measure, score, noise) {
                Next::Run(side) => side,
                end => return end == Next::Keep,
            };
            if let Some(score) = if side == Side::Best { &mut *holder } else { &mut *self }.run(&measure).await {
                comparison.add(side, score);
            }
        }
        self.failure.is_none() && self.run(&measure).await.is_some()
    }

    async fn run(&mut self, measure: &Measure) -> Option<f64> {
        let score = self.try_run(measure).await.map_err(|failure| self.failure = Some(failure)).ok()?;
        self.runs.push(score);
        Some(score)
    }

    async fn try_run(&mut self, measure: &Measure) -> Score {
        let spec = match self.spec.take() {
            Some(spec) => spec,
            None => {
                let checkout = self.checkout();
                self.resources.check_out_snapshot(&checkout, self.receipt.workspace.clone()).await?;
                self.resources.spec(measure.command.clone(), Author::Measure, &Some(checkout), Some(TIMEOUT))
            }
        };
        self.spec = Some(spec.clone());
        let ended = self.resources.commands.run_for_stdout(&fresh_name(), spec).await;
        match exit(ended.exit) {
            Exit::Code(0) => score_in(&ended.output).map_err(|line| format!("it printed {:?}", headline(line))),
            exit => Err(format!("the measure failed ({exit})")),
        }
    }

    async fn put_away(&self) -> Result<()> {
        self.resources.discard_unused(&self.checkout()).await.map_err(Error::Failed)
    }
}
