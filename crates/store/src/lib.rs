//! A task's state and log in one SQLite file. One transition is one transaction.

mod error;
mod file;
mod format_1;
mod log;
mod mark;
mod stamp;
#[cfg(test)]
mod tests;

pub use error::Error;
pub use file::{FORMAT_VERSION, exists};
pub use stamp::Stamp;

use baton_kernel::{RowUpdate, Task, Transition};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::mark::Mark;

/// Rows that the runtime keeps beside the kernel's.
const SETUP: &str = "setup";

/// A table, a key and a value.
type StateRow = (String, String, String);

pub struct Store {
    connection: Connection,
    /// A store that is still being made has none.
    mark: Option<Mark>,
}

/// A setup row, to be committed with a transition's own.
pub fn setup_row(key: &str, value: &impl Serialize) -> RowUpdate {
    let value = serde_json::to_string(value).expect("setup has only text keys");
    RowUpdate { table: SETUP, key: key.to_string(), value: Some(value) }
}

/// SQLite checks its structure but not its content, and a flipped byte must not become a fact.
fn checksum(place: &[&str], text: &str) -> i64 {
    place.iter().chain([&text]).fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)).cast_signed()
}

/// The text in the first column, checked against the second together with its place in the state.
fn checked<'a>(row: &'a Row<'_>, place: &[&str], what: &str) -> Result<&'a str, Error> {
    let text = row.get_ref(0)?.as_str().map_err(|error| Error::Malformed(format!("{what}: {error}")))?;
    if row.get::<_, i64>(1)? != checksum(place, text) {
        return Err(Error::Malformed(format!("{what} does not match its checksum")));
    }
    Ok(text)
}

fn put(connection: &Connection, table: &str, key: &str, value: &str) -> Result<(), Error> {
    let mut put = connection.prepare_cached(
        "INSERT INTO state VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET value = ?3, checksum = ?4",
    )?;
    put.execute(params![table, key, value, checksum(&[table, key], value)])?;
    Ok(())
}

impl Store {
    /// Returns once the transition is on disk.
    pub fn commit(&mut self, transition: &Transition) -> Result<(), Error> {
        if transition.rows.is_empty() && transition.records.is_empty() {
            return Ok(());
        }
        let transaction = self.connection.transaction()?;
        {
            let mut delete = transaction.prepare_cached("DELETE FROM state WHERE name = ? AND key = ?")?;
            for RowUpdate { table, key, value } in &transition.rows {
                match value {
                    Some(value) => put(&transaction, table, key, value)?,
                    None => drop(delete.execute(params![table, key])?),
                }
            }
            let mut append = transaction.prepare_cached("INSERT INTO log VALUES (?, ?, ?, ?, ?)")?;
            for record in &transition.records {
                let json = serde_json::to_string(record).expect("records have only text keys");
                let (seq, dialog) = (record.seq.cast_signed(), record.dialog.as_str());
                append.execute(params![seq, dialog, record.course, json, checksum(&[], &json)])?;
            }
        }
        transaction.commit()?;
        if let Some((mark, last)) = self.mark.as_mut().zip(transition.records.last()) {
            mark.write(last.seq)?;
        }
        Ok(())
    }

    /// Reads the live facts, and of the log only its length.
    pub fn load(&self) -> Result<Task, Error> {
        // Read first, since a writer may be moving both on.
        let marked = self.mark.as_ref().map_or(0, Mark::read);
        let _one_view = self.connection.unchecked_transaction()?;
        mark::check(marked, self.last_seq()?)?;
        let task = Task::load(self.state_rows()?).map_err(Error::Malformed)?;
        let (logged, expected) = (self.last_seq()?, task.last_seq());
        if logged != expected {
            return Err(Error::Malformed(format!("the log ends at event {logged}, but the state is at {expected}")));
        }
        Ok(task)
    }

    /// The kernel's rows, in today's format.
    fn state_rows(&self) -> Result<Vec<StateRow>, Error> {
        let mut select = self.connection.prepare("SELECT value, checksum, name, key FROM state WHERE name != ?")?;
        let rows = select.query_and_then([SETUP], |row| {
            let (name, key): (String, String) = (row.get(2)?, row.get(3)?);
            let value = checked(row, &[&name, &key], "a row of the state")?.to_string();
            Ok::<_, Error>((name, key, value))
        })?;
        let rows = rows.collect::<Result<_, _>>()?;
        if self.version()? == 1 { format_1::upgrade_state(rows, self.goal_records()?) } else { Ok(rows) }
    }

    pub fn setup<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let mut select =
            self.connection.prepare_cached("SELECT value, checksum FROM state WHERE name = ? AND key = ?")?;
        let read =
            |row: &Row<'_>| Ok(checked(row, &[SETUP, key], key).and_then(|json| Ok(serde_json::from_str(json)?)));
        select.query_row([SETUP, key], read).optional()?.transpose()
    }
}
