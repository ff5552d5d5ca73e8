use std::io::ErrorKind;
use std::path::Path;

use baton_kernel::Refusal;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each is one line for a person. They cross from a task's driver to whoever sent it a request.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The arguments or the configuration are wrong, and nothing was changed.
    #[error("{0}")]
    Usage(String),
    /// As `Usage`, where one option is at fault. `field` is its name in the API, and `hint` is for the command line.
    #[error("{problem}{hint}")]
    BadOption { field: String, problem: String, hint: String },
    #[error("there is no task {0:?}; `baton status` lists them")]
    NoSuchTask(String),
    #[error("task {id} is being driven by process {pid}; `baton log {id} --follow` watches it")]
    Driven { id: String, pid: u32 },
    #[error("task {id} is malformed, and was left untouched: {diagnostic}")]
    Malformed { id: String, diagnostic: String },
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn usage(error: impl ToString) -> Self {
        Self::Usage(error.to_string())
    }

    pub fn bad_option(field: &str, problem: impl ToString, hint: &str) -> Self {
        Self::BadOption { field: field.into(), problem: problem.to_string(), hint: hint.into() }
    }

    /// Lays wrong usage at the door of one option.
    pub fn of_option(self, field: &str) -> Self {
        match self {
            Self::Usage(problem) => Self::bad_option(field, problem, ""),
            other => other,
        }
    }

    /// What is wrong, for a place that has no flags.
    pub fn problem(&self) -> String {
        match self {
            Self::BadOption { problem, .. } => problem.clone(),
            other => other.to_string(),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Usage(refusal.0)
    }
}

impl From<baton_workspace::Error> for Error {
    fn from(error: baton_workspace::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// For a call whose arguments a person typed.
pub(crate) fn as_usage(error: baton_workspace::Error) -> Error {
    match error {
        baton_workspace::Error::Invalid(problem) => Error::Usage(problem),
        other => other.into(),
    }
}

/// As [`as_usage`], where the arguments are one option.
pub(crate) fn as_bad(field: &str) -> impl Fn(baton_workspace::Error) -> Error {
    move |error| as_usage(error).of_option(field)
}

/// Names the task that a storage error is about.
pub(crate) trait InTask<T> {
    fn in_task(self, id: &str) -> Result<T>;
}

impl<T, E: Into<baton_store::Error>> InTask<T> for Result<T, E> {
    fn in_task(self, id: &str) -> Result<T> {
        self.map_err(|error| match error.into() {
            baton_store::Error::Malformed(diagnostic) => Error::Malformed { id: id.to_string(), diagnostic },
            other => Error::Failed(format!("task {id}: {other}")),
        })
    }
}

/// For a file whose staying is no reason to fail.
pub(crate) fn remove_if_present(file: &Path) {
    if let Err(error) = std::fs::remove_file(file)
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!(file = %file.display(), %error, "cannot remove a file");
    }
}
