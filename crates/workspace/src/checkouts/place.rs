//! Where one checkout and its records lie in the task's folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::snapshots::Snapshots;
use crate::{At, Error, Result, disk};

impl Snapshots {
    /// The top of a checkout. Work happens in [`crate::Opened::folder`], which may lie below it.
    pub fn checkout_path(&self, name: &str) -> PathBuf {
        self.task_dir.join("checkouts").join(name)
    }

    /// Where changes that were not merged are kept.
    pub fn unmerged_dir(&self) -> PathBuf {
        self.task_dir.join("unmerged")
    }
}

#[derive(Clone)]
pub struct Place {
    pub name: String,
    /// A real path, as all that follow from it are.
    pub task_dir: PathBuf,
}

impl Place {
    pub fn new(snapshots: &Snapshots, name: &str) -> Self {
        let task_dir = snapshots.task_dir.canonicalize().unwrap_or_else(|_| snapshots.task_dir.clone());
        Self { name: name.into(), task_dir }
    }

    /// Waits until nobody else is opening or closing this checkout, which stays so while the file is held.
    pub fn lock(snapshots: &Snapshots, name: &str) -> Result<(Self, File)> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
            return Err(Error::Invalid(format!("`{name}` cannot name a checkout: use letters, digits, `-` and `_`")));
        }
        for folder in [snapshots.task_dir.join("checkouts"), snapshots.unmerged_dir()] {
            fs::create_dir_all(&folder).at(&folder)?;
        }
        let place = Self::new(snapshots, name);
        disk::make_folder(&place.records()).at(&place.records())?;
        let path = place.records().join("checkout.lock");
        let lock = File::create(&path).at(&path)?;
        lock.lock().at(&path)?;
        Ok((place, lock))
    }

    /// Every checkout of the same task that has records.
    pub fn all(&self) -> Result<Vec<Self>> {
        let folder = self.task_dir.join("snapshots/checkouts");
        let mut places = Vec::new();
        for entry in disk::if_present(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten() {
            places.push(self.named(&entry.at(&folder)?.file_name().to_string_lossy()));
        }
        Ok(places)
    }

    /// The checkout of the same task that holds the real path `folder`; none for the workspace.
    pub fn holding(&self, folder: &Path) -> Option<Self> {
        let name = folder.strip_prefix(self.task_dir.join("checkouts")).ok()?.iter().next()?;
        Some(self.named(name.to_str()?))
    }

    fn named(&self, name: &str) -> Self {
        Self { name: name.into(), task_dir: self.task_dir.clone() }
    }

    pub fn top(&self) -> PathBuf {
        self.task_dir.join("checkouts").join(&self.name)
    }

    pub fn records(&self) -> PathBuf {
        self.task_dir.join("snapshots/checkouts").join(&self.name)
    }

    pub fn opened_file(&self) -> PathBuf {
        self.records().join("opened.json")
    }

    pub fn closed_file(&self) -> PathBuf {
        self.records().join("closed.json")
    }

    /// Room for the step at hand.
    pub fn stage(&self) -> PathBuf {
        self.records().join("step.stage")
    }

    /// What the checkout's `PYTHONPATH` starts with.
    pub fn python_hook(&self) -> PathBuf {
        self.records().join("python.hook")
    }

    /// Files that were not merged, laid out as under [`Self::top`].
    pub fn unmerged(&self) -> PathBuf {
        self.task_dir.join("unmerged").join(&self.name)
    }

    pub fn patch(&self) -> PathBuf {
        self.unmerged().with_extension("patch")
    }

    /// The caller's side of conflicts that were handed back without markers.
    pub fn callers_versions(&self) -> PathBuf {
        self.unmerged().with_extension("caller")
    }
}

/// `folder` and `path` joined, with no slash at the end if `path` is empty.
pub fn below(folder: &Path, path: &Path) -> PathBuf {
    folder.components().chain(path.components()).collect()
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let json = disk::if_present(fs::read(path)).at(path)?;
    json.map(|json| serde_json::from_slice(&json).map_err(io::Error::from).at(path)).transpose()
}

pub fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    serde_json::to_vec(record).map_err(io::Error::from).and_then(|json| disk::save(path, &json)).at(path)
}
