//! The fence. A task belongs to whoever wrote the last entry of its log.
//!
//! An entry can be created only once. So a worker that takes a task over uses up the number that the last holder would
//! write next, and that one can never write again. No clock decides anything.

use anyhow::{Result, bail};
use baton_kernel::Span;
use baton_runtime::now;

use crate::bucket::{Bucket, numbered};
use crate::records::{Entry, log_of};

/// An answer that is older than this may have waited for a frozen process, and says nothing of the present.
const FRESH: Span = Span::seconds(2);
const MOST_LOOKS: usize = 5;

pub struct Hold {
    bucket: Bucket,
    log: String,
    length: u64,
    entry: Entry,
    /// Also while a write is under way, so that one whose outcome is unknown ends the hold.
    is_in_doubt: bool,
}

impl Hold {
    /// Writes `entry` after the `length` that were seen. None if somebody else has come between.
    pub async fn claim(bucket: &Bucket, id: &str, length: u64, entry: Entry) -> Result<Option<Self>> {
        let mut hold = Self { bucket: bucket.clone(), log: log_of(id), length, entry, is_in_doubt: false };
        Ok(hold.write(hold.entry.clone(), &[]).await?.then_some(hold))
    }

    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Succeeds only if the task was still ours a moment ago.
    pub async fn confirm(&mut self) -> Result<()> {
        self.require_held()?;
        for _ in 0..MOST_LOOKS {
            let asked = now();
            let is_taken = self.bucket.has(&numbered(&self.log, self.length + 1)).await;
            self.is_in_doubt = !matches!(is_taken, Ok(false));
            if is_taken? {
                bail!("another worker has the task");
            } else if now() - asked < FRESH {
                return Ok(());
            }
        }
        self.is_in_doubt = true;
        bail!("the store answers too slowly to confirm that this worker has the task")
    }

    /// As [`Self::confirm`], and it stores a changed entry with `content` after it.
    pub async fn append(&mut self, entry: Entry, content: &[u8]) -> Result<()> {
        self.require_held()?;
        let asked = now();
        if !self.write(entry, content).await? {
            bail!("another worker has the task");
        }
        if now() - asked < FRESH { Ok(()) } else { self.confirm().await }
    }

    /// Writes nothing if `change` changes nothing.
    pub async fn note(&mut self, change: impl FnOnce(&mut Entry)) -> Result<()> {
        let mut entry = self.entry.clone();
        change(&mut entry);
        if entry == self.entry { self.confirm().await } else { self.append(entry, &[]).await }
    }

    fn require_held(&self) -> Result<()> {
        if self.is_in_doubt {
            bail!("this worker no longer has the task");
        }
        Ok(())
    }

    async fn write(&mut self, entry: Entry, content: &[u8]) -> Result<bool> {
        let key = numbered(&self.log, self.length + 1);
        let object = [&serde_json::to_vec(&entry)?, &b"\n"[..], content].concat();
        self.is_in_doubt = true;
        let is_ours = self.bucket.create(&key, object.into()).await?
            || self.bucket.read::<Entry>(&key).await?.is_some_and(|found| found == entry);
        if is_ours {
            self.length += 1;
            self.entry = Entry { part: None, ..entry };
            self.is_in_doubt = false;
        }
        Ok(is_ours)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Holder;

    async fn claim(bucket: &Bucket, length: u64, attempt: u32) -> Option<Hold> {
        let entry = Entry { holder: Holder { attempt, ..Holder::default() }, ..Entry::default() };
        Hold::claim(bucket, "t", length, entry).await.unwrap()
    }

    #[tokio::test]
    async fn a_holder_that_was_overtaken_neither_confirms_nor_writes() {
        let bucket = Bucket::in_memory();
        let mut first = claim(&bucket, 0, 1).await.unwrap();
        first.note(|entry| entry.requests = 1).await.unwrap();
        assert!(claim(&bucket, 1, 2).await.is_none(), "it has not seen the last entry");
        let mut second = claim(&bucket, 2, 2).await.unwrap();
        assert!(first.note(|entry| entry.requests = 2).await.is_err());
        assert!(first.confirm().await.is_err());
        let mut third = claim(&bucket, 3, 3).await.unwrap();
        assert!(second.confirm().await.is_err());
        third.confirm().await.unwrap();
        assert_eq!(bucket.last_entry("t", 0).await.unwrap().0, 4);
    }

    #[tokio::test]
    async fn a_write_whose_answer_was_lost_is_known_as_our_own() {
        let bucket = Bucket::in_memory();
        claim(&bucket, 0, 1).await.unwrap();
        claim(&bucket, 0, 1).await.unwrap().confirm().await.unwrap();
    }
}
