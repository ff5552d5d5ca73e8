//! Reading the log.

use baton_kernel::{CallId, DialogId, Record, Task};
use rusqlite::{Params, Row, params};

use crate::{Error, Store, checked, format_1};

impl Store {
    pub fn last_seq(&self) -> Result<u64, Error> {
        let last: Option<i64> = self.connection.query_row("SELECT max(seq) FROM log", [], |row| row.get(0))?;
        Ok(last.unwrap_or(0).cast_unsigned())
    }

    /// The first `count` records after `seq`.
    pub fn records_after(&self, seq: u64, count: u32) -> Result<Vec<Record>, Error> {
        self.select("WHERE seq > ? ORDER BY seq LIMIT ?", params![i64::try_from(seq).unwrap_or(i64::MAX), count])
    }

    /// Everything that happened to a dialog in one course.
    pub fn course(&self, dialog: &DialogId, course: u32) -> Result<Vec<Record>, Error> {
        self.select("WHERE dialog = ? AND course = ? ORDER BY seq", params![dialog.as_str(), course])
    }

    /// As [`Self::load`], and it finds damage to the events that the task will need, without parsing them.
    pub fn load_checked(&self) -> Result<Task, Error> {
        let task = self.load()?;
        self.check_courses(&task).map(|()| task)
    }

    fn check_courses(&self, task: &Task) -> Result<(), Error> {
        let mut select = self.connection.prepare("SELECT record, checksum FROM log WHERE dialog = ? AND course = ?")?;
        task.courses().try_for_each(|(dialog, course)| {
            let check = |row: &Row<'_>| checked(row, &[], "an event of the log").map(drop);
            select.query_and_then(params![dialog.as_str(), course], check)?.collect()
        })
    }

    /// The record of how a call ended.
    pub fn settlement(&self, call: CallId) -> Result<Option<Record>, Error> {
        let filter = "WHERE record ->> 'type' = 'call_settled' AND record ->> 'handle' = ? ORDER BY seq DESC LIMIT 1";
        Ok(self.select(filter, [call.to_string()])?.pop())
    }

    pub(crate) fn goal_records(&self) -> Result<Vec<Record>, Error> {
        self.select("WHERE record ->> 'type' IN ('round_started', 'achieved') ORDER BY seq", [])
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<Record>, Error> {
        let mut select = self.connection.prepare_cached(&format!("SELECT record, checksum FROM log {filter}"))?;
        let read = |row: &Row<'_>| {
            let mut record = serde_json::from_str(checked(row, &[], "an event of the log")?)?;
            format_1::upgrade_record(&mut record);
            Ok(record)
        };
        select.query_and_then(values, read)?.collect()
    }
}
