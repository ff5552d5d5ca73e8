//! One dialog, job or timer, and what it did when.

use std::collections::BTreeSet;

use baton_kernel::{Record, Time};
use baton_transcript::headline;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Lane {
    /// A dialog's id, or the handle of a job or timer.
    pub id: String,
    pub kind: LaneKind,
    /// A dialog's agent.
    pub agent: String,
    /// The assignment, the command or the reason.
    pub title: String,
    pub parent: Option<usize>,
    pub courses: u32,
    pub bars: Vec<Bar>,
    /// How its latest assignment, its command or its timer ended.
    pub ending: Option<Ending>,
    /// The last event about it.
    pub seq: u64,
    #[serde(skip)]
    pub(super) awaited: BTreeSet<String>,
    #[serde(skip)]
    pub(super) is_asking: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    #[default]
    Dialog,
    Job,
    Service,
    Check,
    /// A check on the files that the goal began with, where it may well fail.
    CheckBefore,
    Timer,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Ending {
    pub text: String,
    pub is_good: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Bar {
    pub activity: Activity,
    pub from: Time,
    /// None while it goes on.
    pub to: Option<Time>,
    /// Why the model was called, which tools ran, or what was waited for.
    pub note: String,
    /// The event that began it, and that event's course.
    pub seq: u64,
    pub course: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Thinking,
    Tools,
    Waiting,
    Asking,
    Retrying,
    Running,
}

impl Lane {
    pub(super) fn activity(&self) -> Option<Activity> {
        self.bars.last().filter(|bar| bar.to.is_none()).map(|bar| bar.activity)
    }

    pub(super) fn end_bar(&mut self, record: &Record) {
        if let Some(bar) = self.bars.last_mut() {
            bar.to.get_or_insert(record.at);
        }
    }

    pub(super) fn begin_bar(&mut self, record: &Record, activity: Activity, note: String) {
        self.end_bar(record);
        // A wait between one generation and its follow-up takes no time.
        self.bars.pop_if(|bar| bar.activity == Activity::Waiting && bar.from == record.at);
        self.bars.push(Bar { activity, from: record.at, to: None, note, seq: record.seq, course: record.course });
    }

    /// Shows what a dialog with no open generation is waiting for.
    pub(super) fn rest(&mut self, record: &Record) {
        if self.is_asking {
            self.begin_bar(record, Activity::Asking, "a person".into());
        } else if self.awaited.is_empty() {
            self.end_bar(record);
        } else {
            let handles: Vec<&str> = self.awaited.iter().take(20).map(String::as_str).collect();
            self.begin_bar(record, Activity::Waiting, headline(&handles.join(", ")));
        }
    }

    pub(super) fn stop_awaiting(&mut self, record: &Record, handle: &str) {
        if self.awaited.remove(handle) && self.awaited.is_empty() && self.activity() == Some(Activity::Waiting) {
            self.end_bar(record);
        }
    }
}
