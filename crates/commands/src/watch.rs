//! Sleeping until a file is written or its writer dies.

use std::path::Path;
use std::time::Duration;

pub use system::Watch;

/// Only where no watch can be had: the file is not there yet, the user's watches are used up, or this is not Linux.
const POLL: Duration = Duration::from_millis(50);

impl Watch {
    /// Calls `look` now and after each change, until it finds something.
    pub async fn until<T>(path: &Path, mut look: impl FnMut() -> Option<T>) -> T {
        let mut watch: Option<Self> = None;
        loop {
            if let Some(found) = look() {
                return found;
            }
            if let Some(watch) = &mut watch {
                watch.changed().await;
                continue;
            }
            watch = Self::new(path);
            if watch.is_none() {
                tokio::time::sleep(POLL).await;
            }
        }
    }
}

/// One inotify instance serves the whole process, since a user may have few.
#[cfg(target_os = "linux")]
mod system {
    use std::collections::BTreeMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use tokio::sync::watch::{Receiver, Sender};

    static INOTIFY: LazyLock<Option<OwnedFd>> = LazyLock::new(|| {
        let inotify = inotify::init(CreateFlags::CLOEXEC).ok()?;
        std::thread::Builder::new().name("command-watch".into()).spawn(relay).ok().map(|_| inotify)
    });

    fn watchers() -> MutexGuard<'static, BTreeMap<i32, Sender<()>>> {
        static WATCHERS: Mutex<BTreeMap<i32, Sender<()>>> = Mutex::new(BTreeMap::new());
        WATCHERS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn relay() {
        let Some(inotify) = &*INOTIFY else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        while let Ok((id, flags)) =
            rustix::io::retry_on_intr(|| events.next().map(|event| (event.wd(), event.events())))
        {
            let concerned = if flags.contains(ReadFlags::QUEUE_OVERFLOW) { 0..=i32::MAX } else { id..=id };
            for (_, sender) in watchers().range(concerned) {
                sender.send_replace(());
            }
        }
    }

    pub struct Watch {
        id: i32,
        changes: Option<Receiver<()>>,
    }

    impl Watch {
        pub(super) fn new(path: &Path) -> Option<Self> {
            let inotify = INOTIFY.as_ref()?;
            let mut watchers = watchers();
            let id = inotify::add_watch(inotify, path, WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE).ok()?;
            Some(Self { id, changes: Some(watchers.entry(id).or_default().subscribe()) })
        }

        pub(super) async fn changed(&mut self) {
            if let Some(changes) = &mut self.changes
                && let Err(error) = changes.changed().await
            {
                tracing::debug!(%error, "a watch lost its sender");
                tokio::time::sleep(super::POLL).await;
            }
        }
    }

    impl Drop for Watch {
        fn drop(&mut self) {
            let mut watchers = watchers();
            // Under the lock, so that the last of two watches on one file knows that it is the last.
            self.changes = None;
            if watchers.get(&self.id).is_some_and(Sender::is_closed) {
                watchers.remove(&self.id);
                if let Some(inotify) = &*INOTIFY
                    && let Err(error) = inotify::remove_watch(inotify, self.id)
                {
                    tracing::debug!(%error, "a watch had gone with its file");
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub struct Watch;

    impl Watch {
        pub(super) fn new(_: &std::path::Path) -> Option<Self> {
            None
        }

        pub(super) async fn changed(&mut self) {}
    }
}
