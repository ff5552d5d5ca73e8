//! Having a task's verifier run its receipt's commands again, whoever drives the task.

use baton_kernel::{Event, Rechecked, Task};

use crate::{Error, Home, Request, Result, Update};

impl Home {
    /// Ctrl-C ends the commands.
    pub(crate) async fn run_recheck(&self, id: &str) -> Result<Rechecked> {
        let seq = self.status(id)?.seq;
        let driver = match self.take_up_with(id, Request::Recheck).await {
            Err(Error::Driven { .. }) => None,
            taken => Some(taken?),
        };
        if let Some(mut driver) = driver {
            let is_over = |task: &Task| task.rest().is_some();
            tokio::select! {
                driven = driver.drive(is_over) => driven?,
                _ = tokio::signal::ctrl_c() => driver.request(Request::Stop)?,
            }
            // Held up, as by a workspace that cannot be read.
            let status = driver.status().status;
            if let Some(blocked) = status.blocked.filter(|_| status.goal.is_some_and(|goal| goal.verifying)) {
                driver.request(Request::Stop)?;
                driver.release().await?;
                return Err(Error::Failed(blocked.message));
            }
            driver.release().await?;
        }
        self.outcome_of_recheck(id, seq).await
    }

    async fn outcome_of_recheck(&self, id: &str, seq: u64) -> Result<Rechecked> {
        let mut feed = self.follow(id, seq);
        while let Some(update) = feed.next().await? {
            let Update::Event(record) = update else { continue };
            match &record.event {
                Event::Rechecked { result } => return Ok(result.clone()),
                Event::VerificationVoided if !self.status(id)?.status.goal.is_some_and(|goal| goal.verifying) => break,
                _ => {}
            }
        }
        Err(Error::Failed("the recheck was interrupted".into()))
    }
}
