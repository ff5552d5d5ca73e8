//! The addresses of the page.

use axum::http::Uri;
use baton_kernel::{DialogId, JobId};
use serde::{Deserialize, Serialize};

pub enum Place {
    Tasks {
        is_archive: bool,
        search: String,
    },
    Inbox,
    Start(Kind),
    Group {
        id: String,
        is_report: bool,
    },
    Task {
        id: String,
        focus: Focus,
    },
    /// With no goal, the report chooses.
    Report {
        id: String,
        goal: Option<u32>,
    },
    Checkpoints {
        id: String,
        pair: Pair,
    },
    Nowhere,
}

/// What is to be started.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Task,
    Attempts,
    Backlog,
}

/// The names of two checkpoints to compare.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pair {
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Pair {
    pub fn href(&self, task: &str) -> String {
        format!("/tasks/{task}/checkpoints?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

/// What a task's page is looking at.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Focus {
    pub dialog: Option<DialogId>,
    /// The latest, if none.
    pub course: Option<u32>,
    /// The event to show in full and scroll to, instead of following the end.
    pub at: Option<u64>,
    /// The first event to show, for a reader who has scrolled back.
    pub first: Option<u64>,
    pub job: Option<JobId>,
    /// Where a job's output starts, instead of following the end.
    pub offset: Option<u64>,
    pub zoom: Option<u32>,
}

impl Place {
    pub fn parse(uri: &Uri) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Choices {
            search: String,
            goal: Option<u32>,
        }
        let query = uri.query().unwrap_or_default();
        let Choices { search, goal } = serde_urlencoded::from_str(query).unwrap_or_default();
        match uri.path().split_terminator('/').skip(1).collect::<Vec<_>>()[..] {
            [] => Self::Tasks { is_archive: false, search },
            ["archive"] => Self::Tasks { is_archive: true, search },
            ["inbox"] => Self::Inbox,
            ["new"] => Self::Start(Kind::Task),
            ["new", "attempts"] => Self::Start(Kind::Attempts),
            ["new", "backlog"] => Self::Start(Kind::Backlog),
            ["groups", id] => Self::Group { id: id.into(), is_report: false },
            ["groups", id, "report"] => Self::Group { id: id.into(), is_report: true },
            ["tasks", id] => Self::Task { id: id.into(), focus: serde_urlencoded::from_str(query).unwrap_or_default() },
            ["tasks", id, "report"] => Self::Report { id: id.into(), goal },
            ["tasks", id, "checkpoints"] => {
                Self::Checkpoints { id: id.into(), pair: serde_urlencoded::from_str(query).unwrap_or_default() }
            }
            _ => Self::Nowhere,
        }
    }

    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Task { id, .. } | Self::Report { id, .. } | Self::Checkpoints { id, .. } => Some(id),
            Self::Tasks { .. } | Self::Inbox | Self::Start(_) | Self::Group { .. } | Self::Nowhere => None,
        }
    }
}

impl Focus {
    pub fn dialog(&self) -> DialogId {
        self.dialog.clone().unwrap_or_else(DialogId::main)
    }

    /// Looks at a dialog, or at a job by its handle.
    pub fn on(&self, lane: &str) -> Self {
        let job = lane.parse().ok();
        Self { dialog: job.is_none().then(|| lane.into()), job, zoom: self.zoom, ..Self::default() }
    }

    pub fn href(&self, task: &str) -> String {
        format!("/tasks/{task}?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}
