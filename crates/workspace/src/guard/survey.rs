//! A start, read back from the store, beside the folder as it is now.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::FileType;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use baton_sandbox::Policy;

use super::exempt::Exemptions;
use crate::git::{fields, read_all};
use crate::globs::Globs;
use crate::snapshots::{Entry, Store, blobs};
use crate::walk::{self, Standing, Walk};
use crate::{At, Result, Snapshots};

pub struct Survey<'a> {
    policy: &'a Policy,
    /// The workspace's real path.
    pub folder: PathBuf,
    /// Baton's home, should it lie inside the workspace.
    left_out: Option<PathBuf>,
    /// The files that Baton's output is redirected to.
    own_output: HashSet<PathBuf>,
    pub exemptions: Exemptions,
}

impl Snapshots {
    pub(super) fn survey<'a>(&self, policy: &'a Policy, start: &str) -> Result<Survey<'a>> {
        let folder = policy.folder().canonicalize().at(policy.folder())?;
        let note = self.note_of(&folder, start)?;
        let store = self.open(policy)?;
        let files = files_of(&store, start)?;
        let wanted = files.iter().filter(|(path, _)| path.ends_with(".gitignore"));
        let (paths, contents): (Vec<_>, Vec<_>) = wanted.map(|(path, entry)| (path, entry.blob.as_str())).unzip();
        let mut ignore_files = HashMap::new();
        blobs::read_each(store.git.command("cat-file", blobs::BATCH), &contents, |index, content| {
            ignore_files.insert(paths[index].clone(), String::from_utf8_lossy(&read_all(content)?).into_owned());
            Ok(())
        })?;
        let own_output = store.left_out()?.into_iter().collect();
        let left_out = store.own_folder(&folder).map(PathBuf::from);
        Ok(Survey {
            policy,
            exemptions: Exemptions::new(&folder, note, files, ignore_files),
            folder,
            left_out,
            own_output,
        })
    }
}

impl Survey<'_> {
    /// The files of the start that `globs` protect.
    pub fn protected_files(&self, globs: &Globs) -> Vec<&Path> {
        let files = self.exemptions.files.keys().map(PathBuf::as_path);
        files
            .filter(|file| globs.cover(file) && !self.exemptions.include(file) && !self.own_output.contains(*file))
            .collect()
    }

    /// What `picks` takes, ignored or not, in the folders that `enters` allows. Paths are relative.
    pub fn find(
        &self,
        enters: impl Fn(&Path) -> bool + Sync,
        picks: impl Fn(&Path, &walk::Entry, Standing) -> bool + Sync,
    ) -> Vec<(PathBuf, FileType)> {
        let visit = |found: &mut Vec<_>, entry: &walk::Entry, standing| {
            let Ok(relative) = entry.path.strip_prefix(&self.folder) else { return false };
            if entry.kind.is_dir() && !(self.is_open(&entry.path) && enters(relative)) {
                return false;
            }
            if picks(relative, entry, standing) && !self.own_output.contains(relative) {
                found.push((relative.into(), entry.kind));
            }
            true
        };
        let had_files =
            |folder: &Path| folder.strip_prefix(&self.folder).is_ok_and(|inner| self.exemptions.had_files_in(inner));
        let walk = Walk::new(&self.folder, &self.folder, &[".gitignore"]).with_project_files(&had_files);
        walk.run_with_ignored(Vec::new, visit).into_iter().flatten().collect()
    }

    fn is_open(&self, folder: &Path) -> bool {
        self.left_out.as_deref() != Some(folder) && self.policy.check_read(folder).is_ok()
    }
}

fn files_of(store: &Store, tree: &str) -> Result<BTreeMap<PathBuf, Entry>> {
    let listing = store.git.command("ls-tree", &["-r", "-z", tree]).bytes()?;
    // Each is `MODE TYPE BLOB`, a tab and the path.
    let files = fields(&listing).filter_map(|line| {
        let (header, path) = line.split_at(memchr::memchr(b'\t', line)?);
        let mut parts = str::from_utf8(header).ok()?.split(' ');
        let mode = u32::from_str_radix(parts.next()?, 8).ok()?;
        Some((OsStr::from_bytes(&path[1..]).into(), Entry { mode, blob: parts.nth(1)?.into() }))
    });
    Ok(files.collect())
}
