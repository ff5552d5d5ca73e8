//! How a driver lets go of its task.

use baton_commands::Spec;
use baton_kernel::{self as kernel, Author, Input};
use tokio::task::JoinSet;

use super::Driver;
use super::clock::sleep_until;
use crate::Result;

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
        // Until then the task is not idle.
        self.drop_requests();
        self.tidy_up().await?;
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

    /// Leaves at once, as a crash would, but counts what the requests under way have cost.
    pub fn abandon(mut self) -> Result<()> {
        self.drop_requests();
        self.commit()
    }

    fn drop_requests(&mut self) {
        for attempt in self.open_requests.keys().copied().collect::<Vec<_>>() {
            self.drop_request(attempt);
        }
    }

    pub(crate) fn needs(&mut self) -> Needs {
        let mut needs = JoinSet::new();
        for (job, silent_at) in self.task.commands() {
            let commands = self.resources.commands.clone();
            let picked_up = Spec { may_start: false, ..self.resources.spec(String::new(), Author::Agent, &None, None) };
            needs.spawn(async move { drop(commands.run(&job.to_string(), picked_up).await) });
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

    /// Waits until cancelled commands are gone, the files are saved and a notification is sent.
    async fn tidy_up(&mut self) -> Result<()> {
        while self.task.is_tidying_up()
            && let Some(finished) = self.work.join_next().await
        {
            self.take_finished(finished);
            self.commit()?;
        }
        Ok(())
    }

    /// Lets go in good order.
    pub(crate) async fn release(mut self) -> Result<()> {
        self.drop_requests();
        self.tidy_up().await?;
        self.background.finish().await;
        while let Some(finished) = self.side_work.join_next().await {
            self.take_side_work(finished);
        }
        if self.task.receipt().is_some() && self.task.rest().is_some() {
            self.resources.put_away();
        }
        // Work that is cut here makes the next start a restart.
        if self.has_begun && !self.task.is_busy() {
            self.apply(Input::Release);
        }
        self.commit()?;
        tracing::info!(task = self.id, activity = ?self.task.activity(), "driver ends");
        let Self { home, store, id, listener, requests, updates, lock, work, .. } = self;
        drop((requests, updates, work));
        listener.close().await;
        let closed = home.close_store(&id, store);
        drop(lock);
        closed
    }
}
