//! A group's one page: what needs a person, what each task gave, which branches conflict, and the total.

use std::path::Path;

use baton_kernel::{Delivery, Receipt, Scores, Span};
use baton_workspace::FileChange;
use schemars::JsonSchema;
use serde::Serialize;

use super::conflicts::{Conflict, Delivered, conflicts};
use super::record::in_group;
use super::status::{GroupStatus, MemberStatus};

use crate::{Home, Remark, Result};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GroupReport {
    #[serde(flatten)]
    pub group: GroupStatus,
    /// One for each of the group's members, in their order.
    pub results: Vec<MemberReport>,
    pub conflicts: Vec<Conflict>,
    /// False where so many branches change one file that not every pair was tried.
    pub has_all_conflicts: bool,
    /// Why the branches could not be compared.
    pub conflicts_error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct MemberReport {
    pub id: String,
    pub receipt: Option<Receipt>,
    pub delivered: Option<Delivery>,
    pub scores: Option<Scores>,
    /// None if it has not begun, or they cannot be listed.
    pub changes: Option<Vec<FileChange>>,
    /// What is not proved, in a line each. The task's own report has the rest.
    pub doubts: Vec<String>,
    /// Less the time in which it waited for a person or had no driver.
    pub time: Span,
}

impl Home {
    /// Reads each task's whole log. Blocks.
    pub fn group_report(&self, id: &str) -> Result<GroupReport> {
        let group = self.group_status(id)?;
        let results: Vec<MemberReport> = group.members.iter().map(|member| self.member_report(member)).collect();
        let delivered: Vec<Delivered<'_>> = results.iter().filter_map(delivered).collect();
        let scratch = tempfile::tempdir_in(self.group_folder(id)).map_err(in_group(id));
        let found = match delivered.len() {
            0 | 1 => Ok((Vec::new(), true)),
            _ => scratch.and_then(|scratch| conflicts(&group.workspace, scratch.path(), &delivered)),
        };
        let conflicts_error = found.as_ref().err().map(ToString::to_string);
        let (conflicts, has_all_conflicts) = found.unwrap_or_default();
        Ok(GroupReport { group, results, conflicts, has_all_conflicts, conflicts_error })
    }

    /// The status says why a task cannot be read.
    fn member_report(&self, member: &MemberStatus) -> MemberReport {
        let id = member.id.clone();
        let Ok(report) = self.report_of(&id, None) else { return MemberReport { id, ..MemberReport::default() } };
        let time = &report.effort.time;
        MemberReport {
            id,
            doubts: report.doubts().iter().map(Remark::in_brief).collect(),
            time: Span(time.total.0.saturating_sub(time.person.0 + time.idle.0)),
            receipt: report.receipt,
            delivered: report.delivered,
            scores: report.scores,
            changes: report.changes,
        }
    }
}

fn delivered(result: &MemberReport) -> Option<Delivered<'_>> {
    let Delivery { branch, commit, .. } = result.delivered.as_ref()?;
    let paths = result.changes.iter().flatten().map(|change| Path::new(&change.path)).collect();
    Some(Delivered { branch, commit, paths })
}
