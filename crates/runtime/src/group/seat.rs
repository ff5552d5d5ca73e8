//! What a group's driver knows of one of its tasks.

use baton_kernel::{Activity, Blocked, Limit, Rest};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::member::Order;
use crate::TaskStatus;

#[derive(Default)]
pub struct Seat {
    pub id: String,
    /// None until it is made. It is out of date while the task is at work.
    pub task: Option<TaskStatus>,
    pub is_in_line: bool,
    /// Something is being done for it.
    pub is_busy: bool,
    /// For as long as it has a place.
    pub orders: Option<watch::Sender<Order>>,
    /// Ends when it can go on.
    pub wait: Option<AbortHandle>,
    /// Somebody has taken its lock, and may have changed it.
    pub needs_look: bool,
    /// It is achieved, and a crash has left its checkout.
    pub needs_tidying: bool,
    /// The `seq` at which it last left its place.
    pub left_at: Option<u64>,
    /// It gets no place until somebody changes it.
    pub has_failed: bool,
}

impl Seat {
    pub fn rest(&self) -> Option<Rest> {
        match self.task.as_ref()?.status.activity {
            Activity::AtRest(rest) => Some(rest),
            Activity::Working | Activity::Waiting | Activity::Unknown => None,
        }
    }

    pub fn block(&self) -> Option<&Blocked> {
        self.task.as_ref()?.status.blocked.as_ref()
    }

    pub fn lacks_only_money(&self) -> bool {
        let limit = self.block().and_then(|blocked| blocked.limit);
        limit == Some(Limit::Group) && self.rest() == Some(Rest::Blocked)
    }

    pub fn has_branch(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.status.branch.as_ref().is_some_and(|branch| branch.name.is_some()))
    }

    pub fn call_off_wait(&mut self) {
        if let Some(wait) = self.wait.take() {
            wait.abort();
        }
    }
}
