//! What times cannot show: a folder that was swapped and then written to, and a file that came and went.
//! Linux tells us of both, for as long as this process lives. Without it, the times are all that there is.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// Paths relative to the workspace.
#[derive(Clone, Default)]
pub struct Seen {
    pub moved: BTreeSet<PathBuf>,
    pub created: BTreeSet<PathBuf>,
}

#[cfg(target_os = "linux")]
pub use linux::{begin, seen};

#[cfg(not(target_os = "linux"))]
pub fn begin(_task: &std::path::Path, _workspace: &std::path::Path, _folders: Vec<PathBuf>) {}

#[cfg(not(target_os = "linux"))]
pub fn seen(_task: &std::path::Path) -> Seen {
    Seen::default()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::sync::{Mutex, PoisonError};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::{Errno, Result};

    use super::Seen;

    /// A user may have only 128 of these, in all programs together.
    const MOST_WATCHES: usize = 16;

    /// Each task's latest, oldest first. The kernel queues their events, so no thread waits on them.
    static WATCHES: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

    struct Watch {
        task: PathBuf,
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        seen: Seen,
    }

    /// Watches `folders` in place of whatever was watched for `task`.
    pub fn begin(task: &Path, workspace: &Path, folders: Vec<PathBuf>) {
        let mut watches = WATCHES.lock().unwrap_or_else(PoisonError::into_inner);
        watches.retain(|watch| watch.task != task);
        if watches.len() == MOST_WATCHES {
            watches.remove(0);
        }
        match Watch::new(task, workspace, folders) {
            Ok(watch) => watches.push(watch),
            Err(error) => tracing::warn!("could not watch the protected folders: {error}"),
        }
    }

    /// All that has happened since [`begin`].
    pub fn seen(task: &Path) -> Seen {
        let mut watches = WATCHES.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(watch) = watches.iter_mut().find(|watch| watch.task == task) else { return Seen::default() };
        if let Err(error) = watch.read_events() {
            tracing::warn!("could not read what happened in the protected folders: {error}");
        }
        watch.seen.clone()
    }

    impl Watch {
        fn new(task: &Path, workspace: &Path, folders: Vec<PathBuf>) -> Result<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            let flags = WatchFlags::MOVE_SELF | WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DONT_FOLLOW;
            let mut watched = HashMap::new();
            for folder in folders {
                watched.insert(inotify::add_watch(&queue, workspace.join(&folder), flags)?, folder);
            }
            Ok(Self { task: task.into(), queue, folders: watched, seen: Seen::default() })
        }

        fn read_events(&mut self) -> Result<()> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            loop {
                let event = match events.next() {
                    Err(Errno::AGAIN) => return Ok(()),
                    event => event?,
                };
                let Some(folder) = self.folders.get(&event.wd()) else { continue };
                if event.events().contains(ReadFlags::MOVE_SELF) {
                    self.seen.moved.insert(folder.clone());
                } else if let Some(name) = event.file_name() {
                    self.seen.created.insert(folder.join(OsStr::from_bytes(name.to_bytes())));
                }
            }
        }
    }
}
