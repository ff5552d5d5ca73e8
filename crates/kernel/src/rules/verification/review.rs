//! The review of a claim whose commands have passed.
//!
//! ```text
//! briefed ──► reviewing ──`review`──► approved, or refused
//!    ▲──no verdict──┘ └──no verdict again──► blocked
//! ```

use baton_transcript::{RESULT_BYTES, clip};

use crate::rules::steps::{Acted, Done};
use crate::state::{Approval, BlockCause, Phase, ProtectedAs};
use crate::tools::Review;
use crate::wording::{self, Brief, fit, why};
use crate::{Cause, DialogId, Inspection, Piece, REVIEWER, RefusalCode, Role, Task};

const REVIEW_TRIES: u32 = 2;

impl Task {
    pub(crate) fn reviewer(&self) -> Option<&DialogId> {
        if let Phase::Review { reviewer, .. } = &self.verification()?.phase { reviewer.as_ref() } else { None }
    }

    pub(crate) fn review_brief(&self) -> &[Piece] {
        match self.verification().map(|verification| &verification.phase) {
            Some(Phase::Review { brief, .. }) => brief,
            _ => &[],
        }
    }

    pub(super) fn brief_reviewer(&mut self, seen: &Inspection) {
        let (goal, verification) = self.verifying();
        let reviewer = &self.settings.agents[REVIEWER];
        let brief = Brief {
            spec: &goal.spec,
            scores: goal.scores.as_ref(),
            said: self.said_of_this_goal().collect(),
            dossier: &self.dossier,
            verification,
            proofs: &self.proofs(),
            items: self.items().collect(),
            outputs: &self.listed_outputs(),
            seen,
            has_shell: reviewer.tools.iter().any(|tool| tool == "shell"),
            protected_were_accepted: goal.protected != ProtectedAs::AtStart,
        };
        let brief = fit(brief.pieces(), reviewer.context_bytes() / 3 * 2);
        self.enter(Phase::Review { brief, reviewer: None, failures: 0 });
    }

    pub(super) fn open_review(&mut self) {
        if self.reviewer().is_some() || self.blocks.has(&BlockCause::Review) {
            return;
        }
        let id = self.open_dialog(Role::Reviewer, REVIEWER, None, Some(&DialogId::main()), wording::REVIEW_TITLE);
        self.trigger(&id, Cause::Prompt, self.review_brief().to_vec());
        if let Phase::Review { reviewer, .. } = &mut self.verification_mut().phase {
            *reviewer = Some(id);
        }
    }

    pub(crate) fn review(&mut self, id: &DialogId, Review { approved, reason, caveats }: Review) -> Acted {
        if self.reviewer() != Some(id) {
            return Err(wording::REVIEW_IS_OVER.into());
        }
        self.discard_scratch();
        // The reviewer is done, and must not be woken for a job of its own.
        self.triggers.take_all(id);
        let reason = clip(&reason, RESULT_BYTES).into_owned();
        if approved {
            let caveats = caveats.map(|text| clip(&text, RESULT_BYTES).into_owned());
            self.enter(Phase::LastLook { approval: Some(Approval { reason, caveats }) });
        } else {
            self.refuse_claim(RefusalCode::ReviewRejected, &reason);
        }
        self.acting_mut(id).skip = Some(why::REVIEW_ENDED.into());
        Ok(Done::EndsTurn(wording::REVIEW_RECEIVED.into()))
    }

    pub(crate) fn review_failed(&mut self, why: &str) {
        self.dismiss_reviewer();
        self.discard_scratch();
        let Phase::Review { failures, .. } = &mut self.verification_mut().phase else { return };
        *failures += 1;
        if *failures == REVIEW_TRIES {
            // A person who resumes gets as many tries again.
            *failures = 0;
            self.block(BlockCause::Review, wording::no_review(REVIEW_TRIES, why));
        }
    }

    pub(super) fn dismiss_reviewer(&mut self) {
        if let Phase::Review { reviewer, .. } = &mut self.verification_mut().phase
            && let Some(id) = reviewer.take()
        {
            self.abort(&id);
        }
    }
}
