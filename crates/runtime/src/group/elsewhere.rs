//! The names of a backlog that is stored and run elsewhere.

use super::issues::Issue;
use super::open::members_of_backlog;
use super::record::{Member, task_id};
use crate::{Home, Result};

pub struct NamedIssue {
    pub id: String,
    pub branch: String,
    pub objective: String,
}

impl Home {
    /// The tasks that the backlog `id` would have here.
    pub fn name_issues(&self, id: &str, issues: &[Issue]) -> Result<Vec<NamedIssue>> {
        self.require_group_id(id)?;
        let named = |(member, objective): (Member, String)| NamedIssue {
            id: task_id(id, &member.name),
            branch: member.backlog_branch(id),
            objective,
        };
        Ok(members_of_backlog(id, issues)?.into_iter().map(named).collect())
    }
}
