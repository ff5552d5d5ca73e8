//! How a driver lets go of its task.

use baton_kernel::{self as kernel, Input};
use tokio::task::JoinSet;

use super::Driver;
use super::clock::sleep_until;
use crate::Result;
use crate::error::InTask;

/// What a task that nobody drives is waiting for. It holds no file open, so a server can keep thousands.
#[derive(Default)]
pub struct Needs(JoinSet<()>);

impl Needs {
    /// Resolves when the task next needs a driver, which may be never.
    pub async fn first(mut self) {
        if self.0.join_next().await.is_none() {
            std::future::pending().await
        }
    }
}

impl Driver {
    /// The person leaves. Jobs go on, an idle task's services end, and work under way is cut as by a crash.
    pub async fn leave(mut self) -> Result<()> {
        self.apply(Input::Request(kernel::Request::Leave));
        self.commit()?;
        // Chats and editors make a task before anybody has typed.
        let is_unused = self.created_task && self.task.is_unused();
        let home = self.home.clone();
        let id = self.id.clone();
        self.release().await?;
        if is_unused {
            home.delete(&id).await?;
        }
        Ok(())
    }

    pub(crate) fn needs(&mut self) -> Needs {
        let mut needs = JoinSet::new();
        for (job, silent_at) in self.task.commands() {
            let ended = self.resources.run(job.to_string(), String::new(), &None, None, false);
            needs.spawn(async move { drop(ended.await) });
            if let Some(bytes) = silent_at {
                let commands = self.resources.commands.clone();
                needs.spawn(async move { commands.prints_after(&job.to_string(), bytes).await });
            }
        }
        if let Some(due) = self.task.deadline() {
            needs.spawn(sleep_until(due));
        }
        Needs(needs)
    }

    /// Lets go in good order, once the commands that were cancelled are gone.
    pub(crate) async fn release(mut self) -> Result<()> {
        while self.task.is_ending_commands()
            && let Some(finished) = self.work.join_next().await
        {
            self.take_finished(finished);
            self.commit()?;
        }
        // Work that is cut here makes the next start a restart.
        if self.has_begun && !self.task.is_busy() {
            self.apply(Input::Release);
        }
        self.commit()?;
        tracing::info!(task = self.id, activity = ?self.task.activity(), "driver ends");
        let Self { store, id, listener, requests, updates, notifications, lock, work, .. } = self;
        drop((requests, updates, work));
        listener.close().await;
        let closed = store.close().in_task(&id);
        drop(lock);
        notifications.join_all().await;
        closed
    }
}
