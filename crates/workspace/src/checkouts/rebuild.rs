//! Making a checkout again, on a machine that has only its record and its snapshots.

use baton_sandbox::Policy;

use super::open::fill;
use super::place::{self, Place};
use super::record::Record;
use super::{Dependencies, Opened};
use crate::snapshots::{BASELINE, LATEST, Snapshots, blobs, differences};
use crate::{At, Error, Result, disk};

impl Snapshots {
    /// Makes a callee's or a throwaway checkout hold `tree`. Its changes are counted from the same base as before.
    pub fn rebuild_checkout(
        &self,
        name: &str,
        from: &Policy,
        tree: &str,
        dependencies: Dependencies,
    ) -> Result<Opened> {
        let (place, _lock) = Place::lock(self, name)?;
        let missing = || Error::Invalid(format!("the checkout `{name}` has no record"));
        let old = Record::load(&place)?.ok_or_else(missing)?;
        let (baseline, latest) = (old.listings(&place).join(BASELINE), old.listings(&place).join(LATEST));
        let Record { base, scratch, slot, set_up, handed_back, .. } = old;
        let first_listing = disk::read_or_empty(&baseline).at(&baseline)?;
        fill(self.open(from)?, &place, from, Record { base, scratch, ..Record::default() }, dependencies)?;
        // A new checkout is handed the listing of its source as that is today.
        disk::save(&baseline, &first_listing).at(&baseline)?;
        disk::if_present(disk::remove(&latest)).at(&latest)?;
        let record = Record { slot, set_up, handed_back, ..Record::load(&place)?.ok_or_else(missing)? };
        place::save(&place.opened_file(), &record)?;

        let (store, folder) = (self.open(from)?, record.folder(&place));
        let mut changes = differences(&store, &record.base, tree)?;
        let not_kept = blobs::not_kept(&store, changes.iter().filter_map(|it| Some(it.after.as_ref()?.blob.as_str())))?;
        changes.retain(|change| change.after.as_ref().is_none_or(|after| !not_kept.contains(&after.blob)));
        for path in changes.iter().filter(|change| change.before.is_some()).map(|change| folder.join(&change.path)) {
            disk::remove(&path).at(&path)?;
        }
        let files: Vec<_> = changes.iter().filter_map(|change| Some((&change.path, change.after.as_ref()?))).collect();
        for path in files.iter().map(|(path, _)| folder.join(path)).filter(|path| path.is_dir()) {
            disk::remove_tree(&path).at(&path)?;
        }
        blobs::extract(&store, &files, &folder)?;
        Ok(record.opened(&place))
    }
}
