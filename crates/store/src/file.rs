//! Creating, opening, migrating and copying the database file.

use std::fs::{self, File};
use std::path::Path;

use baton_kernel::{Task, Transition};
use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use crate::mark::Mark;
use crate::{Error, SETUP, Store, format_1, put};

pub const FORMAT_VERSION: i64 = 2;

const TEAM: &str = "team";
pub(crate) const FILE: &str = "task.db";
const DRAFT: &str = "task.db.new";
pub(crate) const WAL: &str = "task.db-wal";
const HEADER_BYTES: u64 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Write,
    Read,
    ReadFileAlone,
}

/// Whether the folder holds a task. One whose creation was cut short does not.
pub fn exists(folder: &Path) -> bool {
    folder.join(FILE).exists()
}

impl Store {
    /// Makes a task's store, whole or not at all.
    pub fn create(folder: &Path, first: &Transition) -> Result<Self, Error> {
        Self::publish(folder, |draft| {
            let connection = Connection::open(draft)?;
            connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")?;
            connection.execute_batch(include_str!("schema.sql"))?;
            connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
            let mut store = Self { connection, mark: None };
            store.commit(first)?;
            Ok(store)
        })
    }

    /// Copies this store as it stands into another folder, where `amend` changes it before it becomes a task.
    pub fn copy_to(&self, folder: &Path, amend: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<Self, Error> {
        Self::publish(folder, |draft| {
            self.connection.execute("VACUUM INTO ?", [draft.to_string_lossy()])?;
            let mut copy = Self { connection: Connection::open(draft)?, mark: None };
            copy.migrate()?;
            amend(&mut copy)?;
            Ok(copy)
        })
    }

    fn publish(folder: &Path, fill: impl FnOnce(&Path) -> Result<Self, Error>) -> Result<Self, Error> {
        if exists(folder) {
            return Err(Error::Unavailable("the folder already holds a task".into()));
        }
        let draft = folder.join(DRAFT);
        File::create(&draft)?;
        fill(&draft)?.connection.pragma_update(None, "journal_mode", "WAL")?;
        File::open(&draft)?.sync_all()?;
        fs::rename(draft, folder.join(FILE))?;
        for named_in in folder.ancestors().take(2) {
            File::open(named_in)?.sync_all()?;
        }
        Self::open(folder)
    }

    /// Opens a store for the one process that holds the task's lock, and brings its format up to date.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut store = Self::connect(folder, Access::Write)?;
        store.connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        store.migrate()?;
        Ok(store)
    }

    /// Opens a store beside its writer, if it has one. It changes nothing, whatever the format.
    pub fn open_to_read(folder: &Path) -> Result<Self, Error> {
        let is_whole = || !fs::metadata(folder.join(WAL)).is_ok_and(|log| log.len() > 0);
        match Self::connect(folder, Access::Read) {
            // Even a reader makes side files, which a full or read-only disk refuses.
            Err(Error::DiskFull | Error::ReadOnly | Error::Unavailable(_)) if is_whole() => {
                Self::connect(folder, Access::ReadFileAlone)
            }
            connected => connected,
        }
    }

    fn connect(folder: &Path, access: Access) -> Result<Self, Error> {
        let file = folder.join(FILE);
        // SQLite would take it for a new database, and delete the write-ahead log beside it.
        if fs::metadata(&file)?.len() < HEADER_BYTES {
            return Err(Error::Malformed("the file is empty or cut short".into()));
        }
        let escaped: String = file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let options = match access {
            Access::Write => "mode=rw",
            Access::Read => "mode=ro",
            Access::ReadFileAlone => "mode=ro&immutable=1",
        };
        let connection = Connection::open(format!("file:{escaped}?{options}"))?;
        if access == Access::Write && connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Error::ReadOnly);
        }
        // Closing must not write to a store that turns out to be damaged.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.pragma_update(None, "cache_size", -512)?;
        let store = Self { connection, mark: Some(Mark::in_folder(folder)) };
        store.version().map(|_| store)
    }

    pub(crate) fn version(&self) -> Result<i64, Error> {
        match self.connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            ..=0 => Err(Error::Malformed("the file has no format version".into())),
            version @ 1..=FORMAT_VERSION => Ok(version),
            version => Err(Error::Newer(version)),
        }
    }

    /// Stores the state in today's format, whole or not at all.
    fn migrate(&mut self) -> Result<(), Error> {
        if self.version()? == FORMAT_VERSION {
            return Ok(());
        }
        let rows = self.state_rows()?;
        // A damaged store is left as it is.
        Task::load(rows.clone()).map_err(Error::Malformed)?;
        let team = self.setup::<serde_json::Value>(TEAM)?.map(format_1::upgrade_team);
        let transaction = self.connection.transaction()?;
        if let Some(team) = team {
            put(&transaction, SETUP, TEAM, &team.to_string())?;
        }
        transaction.execute("DELETE FROM state WHERE name != ?", [SETUP])?;
        for (table, key, value) in &rows {
            put(&transaction, table, key, value)?;
        }
        transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        Ok(transaction.commit()?)
    }

    /// Folds the write-ahead log into the file, so that a task at rest is small and quick to open.
    pub fn close(self) -> Result<(), Error> {
        // Closing alone would skip this if a reader had the file open.
        let is_held_up: bool = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if let Some(mark) = self.mark.filter(|_| !is_held_up) {
            mark.remove()?;
        }
        self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        self.connection.close().map_err(|(_, error)| error.into())
    }
}
