//! Stored events, as the API gives them.

use baton_kernel::{Event, Record};
use baton_runtime::Result;

use super::inputs::{Course, LogPage, Nothing, Task};
use crate::App;

pub const MOST_EVENTS: usize = 1000;

pub fn log(app: &App, Task { id }: Task, LogPage { after, dialog, limit }: LogPage) -> Result<Vec<Record>> {
    let mut history = app.home().history(&id, after.unwrap_or(0));
    let records = std::iter::from_fn(|| history.next_stored().transpose());
    let is_wanted = |record: &Record| dialog.as_ref().is_none_or(|dialog| *dialog == record.dialog);
    let wanted = records.filter(|record| record.as_ref().map_or(true, is_wanted));
    wanted.take(limit.unwrap_or(MOST_EVENTS).min(MOST_EVENTS)).map(|record| record.map(public)).collect()
}

pub fn course(app: &App, Course { id, dialog, course }: Course, _: Nothing) -> Result<Vec<Record>> {
    Ok(app.home().course(&id, &dialog, course)?.into_iter().map(public).collect())
}

/// Drops what only the model's service can use, such as signed reasoning.
fn public(mut record: Record) -> Record {
    if let Event::Answered { answer, .. } = &mut record.event {
        answer.native = None;
    }
    record
}
