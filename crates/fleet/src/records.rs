//! What the store holds.
//!
//! | Key | What it is |
//! |---|---|
//! | `fleet` | The name of the task queue |
//! | `orders/ID` | An [`Order`] |
//! | `tasks/ID/log/N` | An [`Entry`] on one line, and perhaps a part of an upload. Each is created once, in order |
//! | `tasks/ID/requests/N` | What a person has asked of the task |
//! | `backlogs/ID/` | A budget, and what each task has spent of it |

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use baton_kernel::{Blocked, Delivery, QuestionStatus, Spend, Status, TaskState, Time};
use baton_runtime::{Request, TaskOptions};
use serde::{Deserialize, Serialize};

use crate::bucket::{Bucket, numbered};

/// A task as it was submitted. Its options name its branch and its starting commit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub backlog: String,
    pub repository: String,
    pub options: TaskOptions,
}

/// One attempt at one of a task's activities. A later one compares as greater.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Holder {
    /// By Temporal's clock.
    pub scheduled: Time,
    pub attempt: u32,
}

/// How a task stands. The last entry of its log is the truth.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub holder: Holder,
    pub shown: Shown,
    pub wake: Wake,
    /// By agent. It may be ahead of the last upload.
    pub spent: BTreeMap<String, Spend>,
    /// The holder may have done more than it has uploaded.
    pub is_ahead: bool,
    pub uploads: u64,
    /// How many requests the last upload has taken in.
    pub requests: u64,
    /// The commit that the remote branch was last given.
    pub pushed: Option<String>,
    /// How many workers in a row could not run the task.
    pub failures: u32,
    /// How many workers were lost with it since its last upload.
    pub losses: u32,
    /// Which part of an upload follows the entry, from 1, and of how many.
    pub part: Option<(u64, u64)>,
}

/// When a task next needs a worker, besides when a person asks something of it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wake {
    #[default]
    Now,
    At(Time),
    /// When its backlog lets it spend more.
    Money,
    /// It is asking, blocked or paused.
    Person,
    /// It is achieved or stopped.
    Never,
}

/// What `status` says of a task.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    pub state: State,
    pub worker: Option<String>,
    pub questions: Vec<QuestionStatus>,
    pub blocked: Option<Blocked>,
    pub delivery: Option<Delivery>,
    /// Why the last worker could not run it.
    pub trouble: Option<String>,
    /// Why the last request was refused.
    pub refused: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Queued,
    #[serde(untagged)]
    Begun(TaskState),
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Shown {
    /// A delivery is shown only once it is pushed.
    pub fn with(&self, status: &Status) -> Self {
        let delivery = status.delivery.clone().map(|delivery| Delivery { is_pushed: true, ..delivery });
        let (questions, blocked) = (status.questions.clone(), status.blocked.clone());
        Self { state: State::Begun(status.state), questions, blocked, delivery, ..self.clone() }
    }
}

impl Entry {
    pub fn usage(&self) -> Spend {
        let mut total = Spend::default();
        self.spent.values().for_each(|spend| total += *spend);
        total
    }
}

pub fn order_key(id: &str) -> String {
    format!("orders/{id}")
}

pub fn log_of(id: &str) -> String {
    format!("tasks/{id}/log")
}

pub fn requests_of(id: &str) -> String {
    format!("tasks/{id}/requests")
}

impl Bucket {
    /// The length of a task's log, and its last entry.
    pub async fn last_entry(&self, id: &str, known: u64) -> Result<(u64, Entry)> {
        match self.count(&log_of(id), known).await? {
            0 => Ok((0, Entry::default())),
            length => {
                let key = numbered(&log_of(id), length);
                Ok((length, self.read(&key).await?.ok_or_else(|| anyhow::anyhow!("{key} is missing"))?))
            }
        }
    }

    pub async fn request(&self, id: &str, number: u64) -> Result<Option<Request>> {
        let stored: Option<(u64, Request)> = self.read(&numbered(&requests_of(id), number)).await?;
        Ok(stored.map(|(_, request)| request))
    }

    /// The request is stored once, under a random mark by which its sender knows it.
    pub async fn add_request(&self, id: &str, request: &Request) -> Result<()> {
        let (folder, content) = (requests_of(id), serde_json::to_vec(&(fastrand::u64(..), request))?);
        let mut count = 0;
        loop {
            count = self.count(&folder, count).await? + 1;
            let key = numbered(&folder, count);
            if self.create(&key, content.clone().into()).await? || self.bytes(&key).await? == content {
                return Ok(());
            }
        }
    }
}
