//! Uploading a task and downloading it. An upload is one delta, compressed in as many entries of the log as it needs.

use std::collections::HashSet;
use std::fs::{DirBuilder, File};
use std::io::{self, BufReader, BufWriter, Read, Seek};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use baton_runtime::Home;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use futures_util::{StreamExt, stream};
use tokio::task::block_in_place;

use crate::bucket::{Bucket, REQUESTS_AT_ONCE, numbered};
use crate::delta::{self, Sent};
use crate::hold::Hold;
use crate::records::{Entry, log_of};
use crate::repository::TaskClone;

const PART_BYTES: u64 = 4 << 20;
/// Marks a task's folder as a copy of what the store has, which may be thrown away.
const MARK: &str = "fleet-copy";

/// What the store has of one task.
#[derive(Default)]
pub struct Uploaded {
    files: Sent,
    objects: HashSet<String>,
}

fn travels(path: &Path) -> bool {
    let is_local =
        [MARK, "lock", "last-commit", "status-cache", "task.db-shm"].iter().any(|name| path == Path::new(name));
    !is_local && baton_workspace::travels(path)
}

impl Uploaded {
    /// For a folder that has just been downloaded. Blocks.
    pub fn as_in(home: &Home, id: &str) -> Result<Self> {
        let mut files = Sent::default();
        files.update(&home.folder(id)?, travels, &mut io::sink())?;
        Ok(Self { files, objects: home.objects(id)? })
    }

    /// The task's driver must stand still meanwhile. `entry` becomes true with the last part, or not at all.
    pub async fn upload(
        &mut self,
        home: &Home,
        id: &str,
        clone: &TaskClone,
        hold: &mut Hold,
        entry: Entry,
    ) -> Result<()> {
        let mut delta = block_in_place(|| self.delta(home, id, clone))?;
        let count = delta.metadata()?.len().div_ceil(PART_BYTES);
        if count == 0 {
            return hold.note(|last| *last = entry).await;
        }
        let whole = Entry { uploads: entry.uploads + 1, losses: 0, ..entry };
        for number in 1..=count {
            let mut part = Vec::new();
            let mut compressed = GzEncoder::new(Read::by_ref(&mut delta).take(PART_BYTES), Compression::fast());
            block_in_place(|| compressed.read_to_end(&mut part))?;
            let entry = if number == count { &whole } else { hold.entry() };
            hold.append(Entry { part: Some((number, count)), ..entry.clone() }, &part).await?;
        }
        Ok(())
    }

    /// Commands and file tools go on meanwhile, so the order of reading matters. The files must be no older than a
    /// command's exit, and a file tool's journal no older than the files.
    fn delta(&mut self, home: &Home, id: &str, clone: &TaskClone) -> Result<File> {
        let folder = home.folder(id)?;
        let mut delta = BufWriter::new(tempfile::tempfile_in(home.path())?);
        let is_of_command = |path: &Path| path.starts_with("jobs");
        self.files.update(&folder, is_of_command, &mut delta)?;
        let packed = home.pack(id)?;
        clone.save_commits(&folder)?;
        self.files.update(&folder, |path| travels(path) && !is_of_command(path), &mut delta)?;
        for (path, file) in packed.new_packs(&mut self.objects)? {
            delta::add_file(path, &file, &mut delta)?;
        }
        let mut file = delta.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.rewind()?;
        Ok(file)
    }
}

/// Ends the commands of this home's copy of a task, and removes it. A task of the person's own is refused.
pub async fn discard(home: &Home, id: &str) -> Result<()> {
    let folder = home.folder(id)?;
    if home.has(id) && !folder.join(MARK).exists() {
        bail!("{} has a task {id} of its own; use another BATON_HOME", home.path().display());
    }
    if home.has(id) { Ok(home.delete(id).await?) } else { Ok(baton_workspace::remove_tree(&folder)?) }
}

/// Makes a task's folder as the first `length` entries of its log have it. Without an upload, it holds no task.
pub async fn download(bucket: &Bucket, home: &Home, id: &str, length: u64) -> Result<()> {
    discard(home, id).await?;
    let (folder, log) = (home.folder(id)?, log_of(id));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    File::create(folder.join(MARK))?;
    let get = |number| {
        let key = numbered(&log, number);
        async move { bucket.bytes(&key).await }
    };
    let mut objects = stream::iter(1..=length).map(get).buffered(REQUESTS_AT_ONCE);
    let mut delta = tempfile::tempfile_in(home.path())?;
    while let Some(object) = objects.next().await.transpose()? {
        let end = object.iter().position(|byte| *byte == b'\n').context("an entry of its log is cut short")?;
        let Some((number, count)) = serde_json::from_slice::<Entry>(&object[..end])?.part else { continue };
        // An upload that its worker never finished is passed over.
        if number == 1 {
            delta.set_len(0).and_then(|()| delta.rewind())?;
        }
        io::copy(&mut GzDecoder::new(&object[end + 1..]), &mut delta)?;
        if number == count {
            delta.rewind()?;
            block_in_place(|| delta::apply(BufReader::new(&delta), &folder))?;
        }
    }
    Ok(())
}
