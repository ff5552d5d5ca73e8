//! What is done for a task on a branch while nothing drives it.

use baton_kernel::BlockCode;

use crate::{Error, Home, Result, TaskStatus};

impl Home {
    /// A measure that gives no score at the start is wrong usage. A task that has done nothing else is deleted.
    pub async fn require_start_score(&self, task: &TaskStatus) -> Result<()> {
        let Some(blocked) = task.status.blocked.as_ref().filter(|blocked| blocked.code == BlockCode::Measure) else {
            return Ok(());
        };
        if task.status.usage.calls == 0 {
            self.delete(&task.id).await?;
        }
        Err(Error::usage(&blocked.message))
    }
}
