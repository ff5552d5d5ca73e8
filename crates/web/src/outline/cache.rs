//! Keeping outlines between two looks at a task.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use baton_kernel::Time;
use baton_runtime::{Home, Result, TaskStatus};

use super::Outline;

const MOST_KEPT: usize = 8;

/// The outlines of the tasks that were looked at last, so that each event is read once.
#[derive(Default)]
pub struct Outlines(Mutex<VecDeque<(Identity, Arc<Mutex<Outline>>)>>);

/// An id can be used again after its task is deleted.
type Identity = (String, Time);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Outlines {
    pub fn with<T>(&self, home: &Home, task: &TaskStatus, read: impl FnOnce(&Outline) -> Result<T>) -> Result<T> {
        let shared = self.find((task.id.clone(), task.status.created));
        let mut outline = locked(&shared);
        if outline.seq != task.seq || task.seq == 0 {
            let mut history = home.history(&task.id, outline.seq);
            while let Some(record) = history.next_stored()? {
                outline.note(&record);
            }
        }
        read(&outline)
    }

    fn find(&self, identity: Identity) -> Arc<Mutex<Outline>> {
        let mut kept = locked(&self.0);
        let known = kept.iter().position(|(other, _)| *other == identity).and_then(|place| kept.remove(place));
        let outline = known.map(|(_, outline)| outline).unwrap_or_default();
        kept.push_front((identity, outline.clone()));
        kept.truncate(MOST_KEPT);
        outline
    }
}
