//! How a round ended, and why.

use baton_kernel::{JobId, RefusalCode, RoundEnd};
use schemars::JsonSchema;
use serde::Serialize;

use super::remarks::{Body, Remark};
use crate::views::phrases::{output_command, round_end};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Round {
    pub round: u32,
    pub end: RoundEnd,
    /// The rule that refused the claim.
    pub code: Option<RefusalCode>,
    /// The failing command with its digest, or the words of the reviewer or the lead.
    pub detail: String,
    /// Holds the whole output of the command that failed.
    pub job: Option<JobId>,
}

impl Round {
    pub(super) fn remark(&self, id: &str) -> Remark {
        let code = self.code.map(|code| format!(" ({code})")).unwrap_or_default();
        let body = match (self.end, self.code) {
            _ if self.detail.trim().is_empty() => Body::Nothing,
            (RoundEnd::Refused, code) if code != Some(RefusalCode::ReviewRejected) => {
                Body::Verbatim(self.detail.clone())
            }
            _ => Body::Words(self.detail.clone()),
        };
        let remark = Remark::new(format!("Round {} {}{code}", self.round, round_end(self.end)), body);
        match self.job {
            Some(job) => remark.with_step("Its whole output", output_command(id, job)),
            None => remark,
        }
    }
}
