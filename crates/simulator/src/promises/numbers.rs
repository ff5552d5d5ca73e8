//! The best has passed the checks and measured better. The files go back to it, and only it gets a receipt.

use std::collections::BTreeSet;

use baton_kernel::{
    Candidate, Event, Exit, GoalSpec, Input, JobId, JobKind, Judgement, Limits, Measure, Receipt, Record, RefusalCode,
    RoundEnd,
};

use crate::Checked;
use crate::world::World;

#[derive(Default)]
pub struct Numbers {
    goal: GoalSpec,
    /// The commands of the latest verification.
    jobs: BTreeSet<JobId>,
    /// The start's tree, and then that of each gain that stands.
    kept: Vec<String>,
    /// The tree that the files must become before anybody works on them.
    owed: Option<String>,
    round: u32,
    /// The round of the last gain, or of the person's last word.
    patient_since: u32,
    /// The last round ended with nothing in flight, and with no claim that a check or a reviewer refused.
    could_have_ended: bool,
    /// How many commands of the latest verification were lost in a reboot.
    losses: u32,
}

impl Numbers {
    pub fn input(&mut self, input: &Input) {
        match input {
            Input::Request(_) => self.patient_since = self.round,
            Input::Checkpointed { result: Ok(taken), .. } => drop(self.owed.take_if(|tree| *tree == taken.tree)),
            _ => {}
        }
    }

    /// `is_quiet` says that nothing is in flight.
    pub fn record(
        &mut self,
        input: &Input,
        record: &Record,
        is_quiet: bool,
        limits: &Limits,
        world: &World,
    ) -> Checked {
        match &record.event {
            Event::GoalSet { goal } => self.change_goal(goal.clone().unwrap_or_default()),
            Event::RoundStarted { round } => self.start_round(*round, limits)?,
            Event::RoundEnded { end, code, .. } => {
                let is_refused = code.is_some_and(|code| code != RefusalCode::TargetMissed);
                self.could_have_ended = is_quiet && !is_refused && *end != RoundEnd::Declared && !self.kept.is_empty();
                // What was wrong with the best may only be mended at the cost of some of its gain.
                if let Some(RefusalCode::ReviewRejected | RefusalCode::CheckFailed | RefusalCode::ProtectedChanged) =
                    code
                {
                    self.kept.truncate(1);
                }
            }
            Event::VerificationStarted => {
                self.jobs.clear();
                self.losses = 0;
            }
            Event::JobStarted { handle, kind: JobKind::Check, .. } => drop(self.jobs.insert(*handle)),
            Event::JobEnded { kind: JobKind::Check, exit: Exit::Lost, .. } => self.losses += 1,
            Event::StartMeasured { .. } => {
                let run = self.jobs.last().and_then(|job| world.passed.get(job));
                self.kept = vec![run.and_then(|run| run.commit.clone()).ok_or("the start was never run")?];
                self.patient_since = self.round;
            }
            Event::CandidateJudged { candidate } => {
                let is_lost = matches!(input, Input::CommandEnded { exit: Exit::Lost, .. });
                require!(!is_lost || self.losses > 1, "one reboot has cost a candidate");
                if candidate.judgement == Judgement::Kept {
                    self.keep(candidate, world)?;
                }
                self.owed = self.kept.last().cloned();
            }
            Event::GenerationStarted { .. } => require!(self.owed.is_none(), "an agent finds a discarded candidate"),
            Event::Achieved { receipt } => self.check_receipt(receipt, world)?,
            _ => {}
        }
        Ok(())
    }

    fn change_goal(&mut self, goal: GoalSpec) {
        let scale = |goal: &GoalSpec| goal.measure.as_ref().map(|it| (it.command.clone(), it.direction));
        if scale(&goal) != scale(&self.goal) {
            self.kept.clear();
        }
        if goal.measure.is_none() {
            self.owed = None;
        }
        self.goal = goal;
    }

    fn start_round(&mut self, round: u32, limits: &Limits) -> Checked {
        if round == 1 {
            self.kept.clear();
            self.patient_since = 0;
        } else if self.could_have_ended {
            let barren = self.round - self.patient_since;
            require!(barren < limits.patience, "another round follows {barren} with no gain");
        }
        self.round = round;
        self.could_have_ended = false;
        Ok(())
    }

    fn keep(&mut self, Candidate { tree, .. }: &Candidate, world: &World) -> Checked {
        let (measure, best) = self.goal.measure.as_ref().zip(self.kept.last()).ok_or("a gain with no start")?;
        for check in &self.goal.checks {
            let mut runs = self.jobs.iter().filter_map(|job| world.passed.get(job));
            let has_passed = runs.any(|run| run.command == *check && run.commit.as_ref() == Some(tree));
            require!(has_passed, "the best has not passed {check}");
        }
        let before = scores_of(best, measure, world);
        let beats_a_run = |score: &f64| before.iter().any(|before| measure.gain(*before, *score) > 0.0);
        require!(scores_of(tree, measure, world).iter().any(beats_a_run), "the best has never measured better");
        self.kept.push(tree.clone());
        self.patient_since = self.round;
        Ok(())
    }

    fn check_receipt(&self, receipt: &Receipt, world: &World) -> Checked {
        let Some(measure) = &self.goal.measure else { return Ok(()) };
        require!(self.kept.last() == Some(&receipt.workspace), "the receipt's files are not the best's");
        let scores = receipt.scores.as_ref().ok_or("the receipt has no scores")?;
        require!(scores.gains().map(|gain| &gain.tree).eq(&self.kept[1..]), "the receipt lists other gains");
        let has_reached = |score: &f64| measure.is_on_target(*score).unwrap_or(self.kept.len() > 1);
        let runs = scores_of(&receipt.workspace, measure, world);
        require!(runs.iter().any(has_reached), "achieved short of the target, or with no gain");
        Ok(())
    }
}

/// All that the measure has ever printed on a tree.
fn scores_of(tree: &String, measure: &Measure, world: &World) -> Vec<f64> {
    let runs = world.passed.values().filter(|run| run.command == measure.command && run.commit.as_ref() == Some(tree));
    runs.filter_map(|run| run.output.parse().ok()).collect()
}
