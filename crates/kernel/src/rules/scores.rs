//! A goal that is a number: what becomes of a candidate, and when the best goes to review.
//!
//! ```text
//! the start is measured ─► working ──a verdict──► trial ──kept, or not──► settling: the files become the best's
//!                             ▲───────────────────the next round───────────────┤
//!                                       the target, a claim or spent patience  └──► verifying
//! ```

use baton_transcript::headline;

use crate::state::{BlockCause, Claim, JudgedOn, Purpose, Settling, Stage, Submission};
use crate::{
    Candidate, Cause, Comparison, DialogId, Event, Handle, Judgement, Measure, Next, Noise, Piece, RefusalCode,
    RoundEnd, Scores, Task, Version, mean, wording,
};

impl Task {
    pub(crate) fn measure(&self) -> Option<&Measure> {
        self.goal.as_ref()?.spec.measure.as_ref()
    }

    pub(crate) fn scores(&self) -> Option<&Scores> {
        self.goal.as_ref()?.scores.as_ref()
    }

    fn scores_mut(&mut self) -> &mut Scores {
        self.goal_mut().scores.as_mut().expect("the start has been measured")
    }

    pub(crate) fn candidates(&self) -> &[Candidate] {
        self.scores().map_or(&[], |scores| &scores.candidates)
    }

    /// The last `listed` of `candidates` are listed.
    pub(crate) fn standing_of_scores(&self, candidates: &[Candidate], listed: usize) -> Option<Piece> {
        let goal = self.goal.as_ref()?;
        let left = self.settings.limits.patience.saturating_add(goal.patient_since + 1).saturating_sub(goal.round);
        Some(wording::standing_of_scores(goal.scores.as_ref()?, Some(left), candidates, listed))
    }

    /// Main's first word waits for it, so that a measure that cannot work costs no model call.
    ///
    /// A measure that comes later waits for main's calls and jobs, which may need main and would disturb it.
    pub(crate) fn must_measure_start(&self) -> bool {
        self.measure().is_some()
            && self.scores().is_none()
            && !self.is_planning()
            && self.unsettled(&DialogId::main()).all(|(handle, _)| matches!(handle, Handle::Timer(_)))
    }

    pub(crate) fn is_out_of_patience(&self) -> bool {
        let goal = self.goal.as_ref().filter(|goal| goal.scores.is_some());
        goal.is_some_and(|goal| goal.round.saturating_sub(goal.patient_since) >= self.settings.limits.patience)
    }

    /// Nobody may work on files that are about to be put back.
    pub(crate) fn is_settling(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| matches!(goal.stage, Stage::Settling(_)))
    }

    pub(crate) fn measure_start(&mut self) {
        if self.may_verify() && !self.blocks.has(&BlockCause::Measure) {
            self.start_verification(Claim::default(), Purpose::Start);
        }
    }

    pub(crate) fn start_measured(&mut self, measure: Measure, tree: String, runs: &[f64]) {
        let start = Version { tree, score: mean(runs).unwrap_or_default() };
        let scores = Scores { measure, best: start.clone(), start, noise: Noise::of(runs), candidates: Vec::new() };
        self.announce(Event::StartMeasured { score: scores.start.score, spread: scores.noise.spread() });
        self.note(&DialogId::main(), wording::standing_of_scores(&scores, None, &[], 0));
        let goal = self.goal_mut();
        goal.scores = Some(scores);
        goal.patient_since = goal.round - 1;
        goal.stage = Stage::Working;
        self.touch(&DialogId::main());
    }

    pub(crate) fn start_failed(&mut self, why: &str) {
        self.goal_mut().stage = Stage::Working;
        self.block(BlockCause::Measure, wording::start_not_measured(why));
    }

    pub(crate) fn judge_measured(&mut self, comparison: &Comparison, end: Next) {
        let scores = self.scores_mut();
        let score = mean(&comparison.candidate).unwrap_or_default();
        let against = mean(&comparison.best).unwrap_or(scores.best.score);
        let judgement = match end {
            Next::Keep => Judgement::Kept,
            _ if comparison.is_inconclusive(&scores.measure, scores.best.score, scores.noise) => Judgement::WithinNoise,
            _ => Judgement::NoGain,
        };
        // The latest runs know the machine and the score best. Yet a few may agree by chance.
        if !comparison.noise().is_none() {
            scores.noise = comparison.noise();
        }
        let runs = comparison.candidate.len();
        self.end_trial(Candidate { score: Some(score), against: Some(against), runs, ..self.candidate(judgement) }, "");
    }

    /// The one on trial, as yet unmeasured.
    pub(crate) fn candidate(&self, judgement: Judgement) -> Candidate {
        let (goal, verification) = self.verifying();
        let (idea, tree) = (headline(&verification.claim.summary), verification.tree.clone());
        Candidate { round: goal.round, idea, tree, score: None, against: None, runs: 0, judgement }
    }

    /// `detail` is what main should know of a failure.
    pub(crate) fn end_trial(&mut self, candidate: Candidate, detail: &str) {
        let news = wording::candidate_judged(&candidate, detail);
        // Another name for the same files with the same result is no news.
        let result = format!("{} {} {detail}", candidate.tree, candidate.result());
        self.note_result(&DialogId::main(), "the candidate", &result);
        self.announce(Event::CandidateJudged { candidate: candidate.clone() });
        if let (Judgement::Kept, Some(score)) = (candidate.judgement, candidate.score) {
            self.scores_mut().best = Version { tree: candidate.tree.clone(), score };
            let goal = self.goal_mut();
            goal.patient_since = goal.round;
            goal.best_slot = goal.best_slot.other();
        }
        self.scores_mut().candidates.push(candidate);
        self.settle(news);
    }

    pub(crate) fn settle(&mut self, news: String) {
        let verification = self.verification_mut();
        let Purpose::Trial(submission) = std::mem::take(&mut verification.purpose) else {
            unreachable!("only a trial is settled")
        };
        let claim = std::mem::take(&mut verification.claim);
        let tree = self.best_tree();
        self.goal_mut().stage = Stage::Settling(Box::new(Settling { tree, claim, submission, news }));
        self.touch(&DialogId::main());
    }

    /// The files are the best's. `moved` are those that had to be put back.
    pub(crate) fn settled(&mut self, moved: &[String]) {
        let main = DialogId::main();
        let is_out_of_patience = self.is_out_of_patience();
        let goal = self.goal_mut();
        let Stage::Settling(settling) = std::mem::replace(&mut goal.stage, Stage::Working) else { return };
        let Settling { claim, submission: Submission { is_claim, next_step }, news, .. } = *settling;
        let rounds_without_gain = goal.round.saturating_sub(goal.patient_since);
        if !moved.is_empty() {
            self.announce(Event::PutBack { paths: moved.to_vec() });
        }
        self.note(&main, wording::files_settled(&news, moved));
        // A person may have spoken to any dialog meanwhile.
        self.touch_all();
        let Some(scores) = self.scores().cloned() else { return };
        let has_gain = scores.gains().next().is_some();
        let is_on_target = scores.measure.is_on_target(scores.best.score);
        let is_finished = match is_on_target {
            Some(is_on_target) => is_on_target && (has_gain || is_claim),
            None => has_gain && (is_claim || is_out_of_patience),
        };
        // What a person has said meanwhile comes first.
        let has_message = self.triggers.iter().any(|(_, trigger)| trigger.cause == Cause::Person);
        if is_finished && !has_message {
            // Main's last words may be about files that have just been put back, or about one gain of many.
            let summary = if is_claim && moved.is_empty() { claim.summary } else { wording::gains(&scores) };
            return self.start_verification(Claim { summary, ..claim }, Purpose::Receipt);
        }
        if is_claim && is_on_target == Some(false) {
            let code = Some(RefusalCode::TargetMissed);
            self.end_round(RoundEnd::Refused, code, &wording::target_missed(&scores), JudgedOn::Nothing);
        } else {
            self.end_round(RoundEnd::Continued, None, &next_step, JudgedOn::Nothing);
        }
        if !has_message && (is_out_of_patience || (is_claim && is_on_target.is_none())) {
            self.block(BlockCause::NoProgress, wording::no_gain(&scores, rounds_without_gain));
        }
    }

    /// The best may be gamed, or break terms that are newer than it. The version that mends it would score no better.
    pub(crate) fn disown_gains(&mut self, code: RefusalCode) {
        let Some(scores) = &mut self.goal_mut().scores else { return };
        scores.best = scores.start.clone();
        for candidate in scores.candidates.iter_mut().filter(|candidate| candidate.judgement == Judgement::Kept) {
            candidate.judgement = Judgement::Refused(code);
        }
        self.note(&DialogId::main(), wording::notice(wording::GAINS_DISOWNED));
    }
}
