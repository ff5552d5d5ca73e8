//! Removes checkouts. That can take minutes, so a checkout is moved aside at once, and a process of its own deletes it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::closed::Closed;
use super::place::{self, Place};
use super::record::Record;
use crate::snapshots::Snapshots;
use crate::{At, Error, Result, disk};

/// No checkout's name starts so.
const ASIDE: &str = ".removing-";
/// `nice` leaves the cores to the work that follows a merge.
const DELETE: &str = r#"nice rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }"#;

impl Snapshots {
    /// Removes a throwaway checkout, whose name is then free again. One that is not there is no error.
    pub fn discard(&self, name: &str) -> Result<()> {
        let (place, _lock) = Place::lock(self, name)?;
        let record = place::load::<Record>(&place.opened_file())?;
        if record.is_some_and(|record| record.scratch.is_none()) {
            return Err(Error::Invalid(format!("the checkout `{name}` holds a callee's work; close it instead")));
        }
        remove_all(&place)
    }

    /// Removes a checkout of either kind whose setup command has not finished, so that nobody has worked there.
    pub fn discard_unused(&self, name: &str) -> Result<()> {
        let (place, _lock) = Place::lock(self, name)?;
        remove_all(&place)
    }

    /// Takes up the removals that a crash cut short. With none to do, it lists one folder.
    pub fn remove_merged_checkouts(&self) -> Result<()> {
        let folder = self.checkout_path("");
        let Some(entries) = disk::if_present(fs::read_dir(&folder)).at(&folder)? else { return Ok(()) };
        for entry in entries.collect::<Vec<_>>() {
            let entry = entry.at(&folder)?;
            let place = Place::new(self, &entry.file_name().to_string_lossy());
            if place.name.starts_with(ASIDE) {
                delete_in_background(entry.path());
            } else if let Some(Closed::Merged { .. }) = place::load(&place.closed_file())? {
                remove(&place)?;
            }
        }
        Ok(())
    }
}

fn remove_all(place: &Place) -> Result<()> {
    remove_with_record(place)?;
    disk::remove_tree(&place.records()).at(&place.records())
}

/// The record goes first, so that it never speaks of files that are gone.
pub fn remove_with_record(place: &Place) -> Result<()> {
    disk::if_present(disk::remove(&place.opened_file())).at(&place.opened_file())?;
    remove(place)
}

/// Takes the checkout's files away, if it has any.
pub fn remove(place: &Place) -> Result<()> {
    let top = place.top();
    let Some(metadata) = disk::if_present(top.symlink_metadata()).at(&top)? else { return Ok(()) };
    let aside = top.with_file_name(format!("{ASIDE}{}-{}", place.name, metadata.ino()));
    if disk::if_present(fs::rename(&top, &aside)).at(&top)?.is_some() {
        delete_in_background(aside);
    }
    Ok(())
}

fn delete_in_background(folder: PathBuf) {
    let child = deleter(&folder).spawn();
    let finish = move || {
        if let Err(error) = child.and_then(|mut child| child.wait()) {
            tracing::debug!(%error, "could not run rm");
        }
        // Nothing is left by now, unless the system keeps `rm` somewhere unusual.
        if let Err(error) = disk::remove_tree(&folder) {
            tracing::warn!(folder = %folder.display(), %error, "could not remove a checkout");
        }
    };
    if let Err(error) = std::thread::Builder::new().spawn(finish) {
        tracing::warn!(%error, "could not wait for a checkout's removal");
    }
}

/// It shares neither our terminal's signals nor our output, and the user's `PATH` may lead to where agents write.
fn deleter(folder: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", DELETE, "sh"]).arg(folder).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    command
}
