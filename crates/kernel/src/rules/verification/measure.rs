//! Running the measure: on the start, or on a candidate in turn with the best. `noise.rs` says how often.
//!
//! ```text
//! running ──a score──► another run, or with enough: the start is measured, or the candidate is judged
//!    └──no score──► the start blocks, or the candidate is refused
//! ```

use crate::noise::settled_start;
use crate::rules::jobs::{DEFAULT_TIMEOUT, NewJob};
use crate::state::{Phase, Purpose};
use crate::{Author, CommandRun, Comparison, DialogId, JobKind, Next, RefusalCode, Side, Task, score_in, wording};

impl Task {
    /// Nothing else should be measured on this machine now.
    pub fn is_measuring(&self) -> bool {
        self.may_verify() && self.verification().is_some_and(|it| matches!(it.phase, Phase::Measuring { .. }))
    }

    /// While the start is measured, that is the start's.
    pub(crate) fn best_tree(&self) -> String {
        self.scores().map_or_else(|| &self.verifying().1.tree, |scores| &scores.best.tree).clone()
    }

    pub(super) fn begin_measuring(&mut self) {
        self.enter(Phase::Measuring { comparison: Comparison::default(), running: None, side: Side::Best });
    }

    pub(super) fn measure_next(&mut self) {
        let Phase::Measuring { comparison, running: None, .. } = &self.verifying().1.phase else { return };
        let (comparison, Some(measure)) = (comparison.clone(), self.measure().cloned()) else { return };
        let side = match self.scores().map(|scores| comparison.next(&measure, scores.best.score, scores.noise)) {
            Some(Next::Run(side)) => side,
            Some(end) => return self.judge_measured(&comparison, end),
            None => match settled_start(&measure, &comparison.best) {
                Some(runs) => return self.start_measured(measure, self.best_tree(), runs),
                None => Side::Best,
            },
        };
        let job = NewJob {
            author: Author::Measure,
            folder: Some(self.checkout_of(side)),
            timeout: Some(DEFAULT_TIMEOUT),
            ..NewJob::new(JobKind::Check, measure.command)
        };
        let running = Some(self.start_job(&DialogId::main(), job));
        self.enter(Phase::Measuring { comparison, running, side });
    }

    pub(super) fn measure_ended(&mut self, command: &str, run: &CommandRun) {
        let verification = self.verification_mut();
        let is_start = matches!(verification.purpose, Purpose::Start);
        let Phase::Measuring { comparison, side, .. } = &mut verification.phase else { return };
        match score_in(&run.output) {
            Ok(score) if run.passed() => comparison.add(*side, score),
            score => {
                let is_on_best = *side == Side::Best && !is_start;
                self.refuse_claim(RefusalCode::MeasureFailed, &wording::no_score(command, run, score, is_on_best));
            }
        }
    }
}
