//! A task in Temporal: drive it, sleep as long as it says, and drive it again.
//!
//! The history holds the task's id, lengths of time and empty signals. All else is in the store.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, RetryPolicy, WorkflowStartOptions};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult};

use crate::worker::Activities;

/// A takeover can take two of these, since a frozen worker's open poll may swallow the next attempt.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
const DECISION_TIMEOUT: Duration = Duration::from_secs(5);
/// Temporal wants a limit. At this one, the task only changes hands.
const LONGEST_TURN: Duration = Duration::from_secs(365 * 24 * 3600);
const PATIENCE: Duration = Duration::from_secs(15);

/// What a task does after a turn on a worker. A signal ends any sleep.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sleep {
    For(Duration),
    UntilWoken,
    /// The workflow completes, and a signal starts another.
    Over,
}

#[workflow]
#[derive(Default)]
pub struct BatonTask {
    is_woken: bool,
}

#[workflow_methods]
impl BatonTask {
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, id: String) -> WorkflowResult<()> {
        loop {
            context.state_mut(|task| task.is_woken = false);
            let options = ActivityOptions::with_start_to_close_timeout(LONGEST_TURN)
                .heartbeat_timeout(HEARTBEAT_TIMEOUT)
                .retry_policy(RetryPolicy::builder().backoff_coefficient(1.0).build())
                .do_not_eagerly_execute(true);
            let sleep = context.execute_activity(Activities::drive, id.clone(), options.build()).await?;
            match sleep {
                _ if context.state(|task| task.is_woken) => {}
                Sleep::Over => return Ok(()),
                Sleep::UntilWoken => context.wait_condition(|task| task.is_woken).await?,
                Sleep::For(Duration::ZERO) => {}
                Sleep::For(time) => temporalio_sdk::workflows::select! {
                    _ = context.timer(time) => {}
                    woken = context.wait_condition(|task: &Self| task.is_woken) => woken?,
                },
            }
            if context.continue_as_new_suggested() {
                context.continue_as_new(id.clone(), ContinueAsNewOptions::default())?;
            }
        }
    }

    #[signal]
    pub fn wake(&mut self, _context: &mut SyncWorkflowContext<Self>) {
        self.is_woken = true;
    }
}

pub struct Temporal {
    pub client: Client,
    pub queue: String,
}

impl Temporal {
    pub async fn connect((connection, options): (ConnectionOptions, ClientOptions), queue: String) -> Result<Self> {
        let address = connection.target.authority().to_string();
        let unreachable =
            |why: String| anyhow!("cannot reach Temporal at {address}, which TEMPORAL_ADDRESS sets: {why}");
        match tokio::time::timeout(PATIENCE, Connection::connect(connection)).await {
            Ok(Ok(connection)) => Ok(Self { client: Client::new(connection, options)?, queue }),
            Ok(Err(error)) => Err(unreachable(anyhow!(error).root_cause().to_string())),
            Err(_) => Err(unreachable("it gave no answer".into())),
        }
    }

    /// Has a worker look at the task, and starts its workflow if none is running.
    pub async fn wake(&self, id: &str) -> Result<()> {
        let options = WorkflowStartOptions::new(&self.queue, format!("{}/{id}", self.queue));
        let options = options.task_timeout(DECISION_TIMEOUT).build();
        let started = self.client.signal_with_start_workflow(BatonTask::run, id.into(), BatonTask::wake, (), options);
        started.await.map(drop).map_err(|error| anyhow!("Temporal did not take {id}: {error}"))
    }
}
