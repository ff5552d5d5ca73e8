//! The file system's clock, which moves in ticks and lags behind the system's.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use crate::{At, Result, disk};

/// The tick of a file system that keeps no fractions of a second.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A moment, read off a file that is written for the purpose.
pub struct Moment {
    probe: PathBuf,
    time: SystemTime,
}

impl Moment {
    pub fn now(folder: &Path) -> Result<Self> {
        let probe = folder.join("clock");
        fs::write(&probe, "tick").at(&probe)?;
        let time = disk::changed_at(&probe.metadata().at(&probe)?);
        Ok(Self { probe, time })
    }

    /// Waits for the next tick and returns it. Changes before this moment have an earlier time, and no later one has.
    pub fn next_tick(self) -> Result<SystemTime> {
        loop {
            fs::write(&self.probe, "tick").at(&self.probe)?;
            let time = disk::changed_at(&self.probe.metadata().at(&self.probe)?);
            if time != self.time {
                return Ok(time);
            }
            thread::sleep(Duration::from_micros(500));
        }
    }
}

/// Whether a file may have changed at `time` or later, by the change time, which `touch` cannot set.
pub fn changed_since(metadata: &Metadata, time: SystemTime) -> bool {
    latest_change(metadata) >= time
}

/// A new entry, such as a cache, gives a folder's two times one value. Moving the folder sets only the change time.
pub fn only_entries_changed(metadata: &Metadata) -> bool {
    metadata.is_dir() && (metadata.mtime(), metadata.mtime_nsec()) == (metadata.ctime(), metadata.ctime_nsec())
}

/// How long it takes until another change to a file would get another time, on a coarse file system.
pub fn time_to_settle(metadata: &Metadata) -> Duration {
    latest_change(metadata).duration_since(SystemTime::now()).unwrap_or_default().min(COARSE_TICK)
}

fn latest_change(metadata: &Metadata) -> SystemTime {
    disk::changed_at(metadata) + if metadata.ctime_nsec() == 0 { COARSE_TICK } else { Duration::ZERO }
}
