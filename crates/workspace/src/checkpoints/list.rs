//! The list of checkpoints: a line of JSON for each, the oldest first.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::packs;
use crate::snapshots::{Snapshot, Store};
use crate::{At, Error, Result, disk};

const FILE: &str = "checkpoints.jsonl";

pub const START: &str = "start";
pub const AUTO: &str = "auto";
pub const BEFORE_COMMAND: &str = "before-command";
pub const RESTORE: &str = "restore";
pub const BEST: &str = "best";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    /// Its label, with a number if the label was taken: `claim`, `claim.2`.
    pub name: String,
    pub reason: String,
    /// When it was taken, in RFC 3339.
    pub at: String,
    /// The hash of its snapshot.
    pub tree: String,
    /// Files whose content it lacks, because they are too large.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub too_large: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct NewCheckpoint<'a> {
    /// Letters, digits, `-` and `_`. Labels that differ only in a last number, as `round-3` does, are of one kind.
    pub label: &'a str,
    pub reason: &'a str,
    pub keep: Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// Pinned: it stays, whole, for as long as the task does.
    Always,
    /// It may be thinned out once many newer ones of its kind exist.
    WhileRecent,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub checkpoint: Checkpoint,
    pub label: String,
    /// Counts the checkpoints of its kind, from 1.
    pub serial: u64,
    pub keep: Keep,
    /// Names the record of what it keeps beside its tree.
    pub kept: Option<String>,
}

impl Record {
    pub fn kind(&self) -> &str {
        kind_of(&self.label)
    }

    /// Which use of its label it is, from 1.
    fn number(&self) -> u64 {
        self.checkpoint.name.rsplit_once('.').and_then(|(_, number)| number.parse().ok()).unwrap_or(1)
    }
}

fn kind_of(label: &str) -> &str {
    label.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

impl NewCheckpoint<'_> {
    pub(super) fn validate(&self) -> Result<()> {
        let label = self.label;
        if label.is_empty() || !label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
            return Err(Error::Invalid(format!(
                "`{label}` cannot name a checkpoint: use letters, digits, `-` and `_`"
            )));
        }
        Ok(())
    }
}

pub struct List {
    path: PathBuf,
    pub records: Vec<Record>,
}

impl List {
    /// Needs no lock: the file only grows, or is replaced whole.
    pub fn read(store: &Path) -> Result<Self> {
        let path = store.join(FILE);
        let mut records = Vec::new();
        for line in disk::read_or_empty(&path).at(&path)?.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            match serde_json::from_slice(line) {
                Ok(record) => records.push(record),
                Err(error) => tracing::debug!(%error, "passed over a checkpoint that was never finished"),
            }
        }
        Ok(Self { path, records })
    }

    /// The checkpoint of that name, or the newest with that tree.
    pub fn find(&self, wanted: &str) -> Result<&Record> {
        let is_wanted = |record: &&Record| record.checkpoint.name == wanted || record.checkpoint.tree == wanted;
        self.records.iter().rfind(is_wanted).ok_or_else(|| {
            Error::Invalid(format!(
                "the task has no checkpoint `{wanted}`; `baton checkpoints` lists those that it has"
            ))
        })
    }

    /// As [`Self::find`], among starts. A task from before checkpoints has none.
    pub fn find_start(&self, wanted: &str) -> Option<&Record> {
        self.starts().rfind(|record| record.checkpoint.name == wanted || record.checkpoint.tree == wanted)
    }

    pub fn starts(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(|record| record.label == START)
    }

    /// Where the task left the files. A `restore` holds what a person had made of them.
    pub fn latest_of_task(&self) -> Option<&Record> {
        self.records.iter().rfind(|record| record.label != RESTORE)
    }

    /// The latest checkpoint, if `new` would only repeat it.
    pub fn repeated(&self, new: &NewCheckpoint, tree: &str) -> Option<&Record> {
        self.records.last().filter(|last| {
            let lasts_as_long = last.keep == Keep::Always || new.keep == Keep::WhileRecent;
            last.checkpoint.tree == tree && (last.label == new.label || new.label == AUTO) && lasts_as_long
        })
    }

    pub fn add(
        &mut self,
        store: &Store,
        new: &NewCheckpoint,
        snapshot: &Snapshot,
        kept: Option<String>,
    ) -> Result<Checkpoint> {
        if self.records.is_empty() {
            packs::spare_present(store)?;
        }
        let label = new.label;
        let name = match self.records.iter_mut().rfind(|record| record.label == label) {
            // Here the plain name means the newest.
            Some(last) if label == BEST => {
                last.checkpoint.name = format!("{BEST}.{}", last.serial);
                self.save()?;
                label.into()
            }
            Some(last) => format!("{label}.{}", last.number() + 1),
            None => label.into(),
        };
        let checkpoint = Checkpoint {
            name,
            reason: new.reason.into(),
            at: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            tree: snapshot.tree.clone(),
            too_large: snapshot.too_large.iter().map(|path| path.to_string_lossy().into()).collect(),
        };
        let serial = self.records.iter().rfind(|record| record.kind() == kind_of(label)).map_or(0, |last| last.serial);
        let record =
            Record { checkpoint: checkpoint.clone(), label: label.into(), serial: serial + 1, keep: new.keep, kept };
        disk::append(&self.path, &line(&record)?).at(&self.path)?;
        self.records.push(record);
        Ok(checkpoint)
    }

    /// Stores changes to `records`.
    pub fn save(&self) -> Result<()> {
        let lines = self.records.iter().map(line).collect::<io::Result<Vec<_>>>()?;
        disk::save(&self.path, &lines.concat()).at(&self.path)
    }
}

/// The line break comes first, so that a line that a crash cut short spoils no other.
fn line(record: &Record) -> io::Result<Vec<u8>> {
    Ok([b"\n".to_vec(), serde_json::to_vec(record)?].concat())
}
