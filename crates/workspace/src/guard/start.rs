//! The facts about a start that its snapshot does not hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use baton_sandbox::Policy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::clock::Moment;
use crate::ignores::{git_dirs, global_rules, read_setting, repository_of};
use crate::question::Question;
use crate::snapshots::require_hash;
use crate::{At, Result, Snapshots, disk};

const NOTE: &str = "start.json";

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub time: SystemTime,
    /// The user's global rules.
    pub global: String,
    /// From the top of the repository down to the workspace, each folder's rules that no snapshot holds.
    pub outer: Vec<String>,
    /// The files that git tracks, which no rule ignores.
    pub tracked: BTreeSet<String>,
}

impl Note {
    /// As things are now, with every ignore file that is older than `time` taken to be a starting rule.
    pub fn of_today(folder: &Path, time: SystemTime) -> Result<Self> {
        let repository = repository_of(folder);
        let top = repository.unwrap_or(folder);
        // Both programs run at once, since the first tool call waits for them.
        let listing = repository.map(|_| Question::ask(folder, &["ls-files", "-z"])).transpose()?;
        let global = global_rules(top)?;
        let tracked = listing.map(Question::answer).transpose();
        let mut outer = Vec::new();
        for parent in folder.ancestors().take_while(|parent| parent.starts_with(top)) {
            let exclude = (Some(parent) == repository).then(|| git_dirs(top)[1].join("info/exclude"));
            let own = (parent != folder).then(|| parent.join(".gitignore"));
            let texts: Vec<_> = exclude.iter().chain(&own).filter_map(|file| read_setting(file)).collect();
            outer.insert(0, texts.join("\n"));
        }
        Ok(Self { time, global, outer, tracked: tracked?.into_iter().flatten().collect() })
    }
}

impl Snapshots {
    /// Saves the ignore rules and the time. Call it right after taking the snapshot whose tree is `start`.
    pub fn note_start(&self, policy: &Policy, start: &str) -> Result<()> {
        let records = self.guard_records(start)?;
        fs::create_dir_all(self.originals_dir()).at(&self.originals_dir())?;
        let moment = Moment::now(&records)?;
        let mut note = Note::of_today(&policy.folder().canonicalize().at(policy.folder())?, SystemTime::now())?;
        note.time = moment.next_tick()?;
        save_record(&records.join(NOTE), &note)
    }

    /// Holds the starting content of protected files that have changed. Agents should be allowed to read it.
    pub fn originals_dir(&self) -> PathBuf {
        self.task_dir.join("originals")
    }

    pub(super) fn note_of(&self, folder: &Path, start: &str) -> Result<Note> {
        if let Some(note) = load_record(&self.guard_records(start)?.join(NOTE))? {
            return Ok(note);
        }
        // A task of format 1 has no note. Its store was laid out for its first snapshot.
        let config = self.task_dir.join("snapshots/config");
        Note::of_today(folder, config.metadata().and_then(|metadata| metadata.modified()).at(&config)?)
    }

    /// The real path of the folder for what is kept about `start`.
    pub(super) fn guard_records(&self, start: &str) -> Result<PathBuf> {
        require_hash(start)?;
        let records = self.task_dir.canonicalize().at(&self.task_dir)?.join("guard").join(start);
        disk::make_folder(&records).at(&records)?;
        Ok(records)
    }
}

pub fn save_record(path: &Path, record: &impl Serialize) -> Result<()> {
    serde_json::to_vec(record).map_err(io::Error::from).and_then(|json| disk::save(path, &json)).at(path)
}

pub fn load_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let json = disk::if_present(fs::read(path)).at(path)?;
    json.map(|json| serde_json::from_slice(&json).map_err(io::Error::from)).transpose().at(path)
}
