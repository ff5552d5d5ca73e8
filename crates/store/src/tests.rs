mod format_1;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use baton_kernel::{Agent, CallId, DialogId, Effect, Event, Input, LEAD, Record, Request, Settings, Task, Time};
use baton_transcript::{Answer, ToolCall};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{Error, FORMAT_VERSION, Store, exists, setup_row};

/// A task in mid-flight: one call has settled, and another is open.
struct Fixture {
    folder: TempDir,
    task: Task,
    log: Vec<Record>,
}

impl Fixture {
    fn open() -> (Self, Store) {
        let agent = Agent {
            provider: "local".into(),
            context_tokens: 100_000,
            tools: vec!["delegate".into()],
            keep_warm: None,
        };
        let agents = [LEAD, "coder"].map(|name| (name.to_string(), agent.clone())).into();
        let mut task = Task::new(Settings { agents, ..Settings::default() }, Time(0));
        let (folder, mut first) = (TempDir::new().unwrap(), task.take_transition());
        first.rows.push(setup_row("workspace", &"/project"));
        let mut store = Store::create(folder.path(), &first).unwrap();
        let mut fixture = Self { folder, task, log: first.records };
        fixture.apply(&mut store, Input::Drive { boot: "boot".into(), surroundings: Default::default() }).unwrap();
        let asked = fixture.apply(&mut store, send("mend the lamp")).unwrap();
        let arguments = r#"{"tasks":[{"agent":"coder","task":"wick"},{"agent":"coder","task":"glass"}]}"#.into();
        let calls = vec![ToolCall { id: "1".into(), name: "delegate".into(), arguments }];
        let asked = fixture.apply(&mut store, answer(&asked[0], calls)).unwrap();
        fixture.apply(&mut store, answer(&asked[0], Vec::new())).unwrap();
        (fixture, store)
    }

    fn closed() -> Self {
        let (fixture, store) = Self::open();
        store.close().unwrap();
        fixture
    }

    fn apply(&mut self, store: &mut Store, input: Input) -> Result<Vec<Effect>, Error> {
        self.task.apply(input, Time(1000)).unwrap();
        let transition = self.task.take_transition();
        store.commit(&transition)?;
        self.log.extend(transition.records);
        Ok(transition.effects)
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("task.db")
    }

    fn execute(&self, sql: &str) {
        Connection::open(self.file()).unwrap().execute_batch(sql).unwrap();
    }

    fn assert_is_in(&mut self, store: &Store) {
        assert_eq!(store.load().unwrap().rows(), self.task.rows());
        assert_eq!(store.records_after(0, u32::MAX).unwrap(), self.log);
    }

    /// Both ways of opening fail, and neither changes a byte.
    #[track_caller]
    fn refusal(&self) -> Error {
        let before = contents(self.folder.path());
        let [read, write] = [Store::open_to_read, Store::open].map(|open| open(self.folder.path())?.load().map(drop));
        assert!(contents(self.folder.path()) == before, "the files were changed");
        assert_eq!(read.unwrap_err().to_string(), write.as_ref().unwrap_err().to_string());
        write.unwrap_err()
    }

    #[track_caller]
    fn assert_malformed(&self, diagnostic: &str) {
        let error = self.refusal();
        assert!(matches!(&error, Error::Malformed(why) if why.contains(diagnostic)), "{error}");
    }
}

fn send(text: &str) -> Input {
    Input::Request(Request::Send { to: DialogId::main(), text: text.into() })
}

fn answer(request: &Effect, calls: Vec<ToolCall>) -> Input {
    let Effect::Generate { dialog, attempt } = request.clone() else { panic!("{request:?} is no request") };
    Input::Answered {
        dialog,
        attempt,
        answer: Answer { text: "灯".into(), calls, ..Answer::default() },
        mended: BTreeMap::new(),
        charge: Default::default(),
    }
}

/// The files that hold data. SQLite's `-shm` is an index that every reader rebuilds.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| !path.ends_with("task.db-shm")).map(|path| (path.clone(), fs::read(path).unwrap()));
    files.filter(|(_, bytes)| !bytes.is_empty()).collect()
}

#[test]
fn what_was_committed_is_read_back() {
    let (mut fixture, store) = Fixture::open();
    let folder = fixture.folder.path().to_owned();
    fixture.assert_is_in(&Store::open_to_read(&folder).unwrap());
    drop(store);
    let store = Store::open(&folder).unwrap();
    fixture.assert_is_in(&store);
    store.close().unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a task at rest is one file");

    let store = Store::open_to_read(&folder).unwrap();
    fixture.assert_is_in(&store);
    assert_eq!(store.setup::<String>("workspace").unwrap().as_deref(), Some("/project"));
    assert_eq!(store.setup::<String>("other").unwrap(), None);
    assert_eq!(store.records_after(2, 3).unwrap(), fixture.log[2..5]);
    assert_eq!(store.records_after(u64::MAX, 3).unwrap(), []);
    let of_main: Vec<_> = fixture.log.iter().filter(|record| record.dialog.is_main()).cloned().collect();
    assert_eq!(store.course(&DialogId::main(), 1).unwrap(), of_main);
    assert_eq!(store.course(&DialogId::main(), 2).unwrap(), []);
    let settled = store.settlement(CallId(1)).unwrap().unwrap();
    assert!(matches!(settled.event, Event::CallSettled { text, .. } if text == "灯"));
    assert_eq!(store.settlement(CallId(2)).unwrap(), None);
}

#[test]
fn a_truncated_or_scrambled_file_is_malformed() {
    let fixture = Fixture::closed();
    let whole = fs::read(fixture.file()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut scramble_from = |start: usize| {
        let mut bytes = whole.clone();
        random.fill(&mut bytes[start..]);
        bytes
    };
    let truncated = [0, 1, 50, 100, 4096, whole.len() / 2, whole.len() - 4096].map(|length| whole[..length].to_vec());
    for damaged in truncated.into_iter().chain([0, 100, 4096].map(&mut scramble_from)) {
        fs::write(fixture.file(), damaged).unwrap();
        fixture.assert_malformed("");
    }
}

#[test]
fn damage_after_a_crash_leaves_the_write_ahead_log_alone() {
    for damaged in [Vec::new(), b"S".to_vec(), b"rubbish".repeat(999)] {
        // A write-ahead log that held every page would make up for any damage.
        let mut fixture = Fixture::closed();
        let mut store = Store::open(fixture.folder.path()).unwrap();
        fixture.apply(&mut store, Input::Release).unwrap();
        drop(store);
        assert!(contents(fixture.folder.path()).keys().any(|path| path.ends_with("task.db-wal")));
        fs::write(fixture.file(), damaged).unwrap();
        fixture.assert_malformed("");
    }
}

#[test]
fn a_lost_or_damaged_write_ahead_log_is_noticed_until_a_person_accepts_the_loss() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |log| log.truncate(log.len() - 1), |log| *log.last_mut().unwrap() ^= 1];
    for damage in damages {
        let (fixture, store) = Fixture::open();
        drop(store);
        let path = fixture.folder.path().join("task.db-wal");
        let mut log = fs::read(&path).unwrap();
        damage(&mut log);
        fs::write(path, log).unwrap();
        fs::remove_file(fixture.folder.path().join("task.db-shm")).unwrap();
        fixture.assert_malformed("task.db-wal");

        fs::remove_file(fixture.folder.path().join("last-commit")).unwrap();
        assert!(Store::open(fixture.folder.path()).unwrap().load().unwrap().last_seq() < fixture.task.last_seq());
    }
}

#[test]
fn a_torn_mark_of_the_last_commit_is_no_damage() {
    for torn in [Vec::new(), vec![0xff; 9], vec![0xff; 16]] {
        let (mut fixture, store) = Fixture::open();
        drop(store);
        fs::write(fixture.folder.path().join("last-commit"), torn).unwrap();
        fixture.assert_is_in(&Store::open(fixture.folder.path()).unwrap());
    }
}

#[test]
fn a_flipped_byte_never_becomes_a_fact() {
    let mut fixture = Fixture::closed();
    // Otherwise most flips land in what deleted rows have left.
    fixture.execute("VACUUM");
    let (whole, rows) = (fs::read(fixture.file()).unwrap(), fixture.task.rows());
    let (mut random, mut noticed) = (fastrand::Rng::with_seed(1), 0);
    let used: Vec<usize> = (0..whole.len()).filter(|at| whole[*at] != 0).collect();
    for _ in 0..500 {
        let (mut bytes, at) = (whole.clone(), used[random.usize(..used.len())]);
        bytes[at] ^= 1 << random.u8(..8);
        fs::write(fixture.file(), &bytes).unwrap();
        let read = Store::open(fixture.folder.path())
            .and_then(|store| Ok((store.load()?.rows(), store.records_after(0, u32::MAX)?)));
        match read {
            Ok((state, log)) => assert!(state == rows && log == fixture.log, "byte {at} changed a fact"),
            Err(Error::Malformed(_) | Error::Newer(_)) => noticed += 1,
            Err(error) => panic!("byte {at}: {error}"),
        }
        assert!(fs::read(fixture.file()).unwrap() == bytes, "byte {at}: the file was changed");
    }
    assert!(noticed > 200, "only {noticed} flips were noticed");
}

#[test]
fn any_missing_row_is_malformed() {
    let mut fixture = Fixture::closed();
    let whole = fs::read(fixture.file()).unwrap();
    for (name, key, _) in fixture.task.rows() {
        fixture.execute(&format!("DELETE FROM state WHERE name = '{name}' AND key = '{key}'"));
        fixture.assert_malformed("");
        Store::open(fixture.folder.path()).unwrap().close().unwrap();
        fs::write(fixture.file(), &whole).unwrap();
    }
}

#[test]
fn rows_that_disagree_are_named() {
    for (sql, diagnostic) in [
        ("DELETE FROM state WHERE name = 'goal'", "the goal row is missing"),
        ("DELETE FROM state WHERE name = 'calls'", "the result of call-1 would never reach main"),
        ("DELETE FROM log WHERE seq = (SELECT max(seq) FROM log)", "the log ends at"),
        ("UPDATE state SET key = '99' WHERE name = 'said'", "does not match its checksum"),
        ("DROP TABLE state", "no such table"),
    ] {
        let fixture = Fixture::closed();
        fixture.execute(sql);
        fixture.assert_malformed(diagnostic);
    }
}

#[test]
fn a_newer_format_is_not_damage() {
    let fixture = Fixture::closed();
    fixture.execute(&format!("PRAGMA user_version = {}", FORMAT_VERSION + 1));
    assert!(matches!(fixture.refusal(), Error::Newer(version) if version == FORMAT_VERSION + 1));
}

#[test]
fn a_creation_cut_short_is_no_task_and_can_be_repeated() {
    let (mut fixture, store) = Fixture::open();
    let folder = TempDir::new().unwrap();
    assert!(matches!(store.copy_to(folder.path(), |_| Err(Error::DiskFull)), Err(Error::DiskFull)));
    assert!(!exists(folder.path()));
    for leftover in ["task.db.new", "task.db.new-journal", "task.db.new-wal"] {
        fs::write(folder.path().join(leftover), "half a page").unwrap();
    }
    assert!(!exists(folder.path()));
    fixture.assert_is_in(&store.copy_to(folder.path(), |_| Ok(())).unwrap());
    assert!(exists(folder.path()));
}

#[test]
fn a_task_at_rest_is_read_where_no_side_file_can_be_made() {
    let mut fixture = Fixture::closed();
    let folder = fixture.folder.path().join("50% of 灯?#");
    fs::create_dir(&folder).unwrap();
    fs::copy(fixture.file(), folder.join("task.db")).unwrap();
    // Modes do not stop root, but SQLite follows no link.
    std::os::unix::fs::symlink("nowhere", folder.join("task.db-shm")).unwrap();
    assert!(matches!(Store::open(&folder), Err(Error::Unavailable(_))));
    fixture.assert_is_in(&Store::open_to_read(&folder).unwrap());
}

#[test]
fn a_task_is_never_created_over_another() {
    let mut fixture = Fixture::closed();
    assert!(Store::create(fixture.folder.path(), &Default::default()).is_err());
    fixture.assert_is_in(&Store::open(fixture.folder.path()).unwrap());
}

#[test]
fn a_copy_is_amended_and_the_original_is_not() {
    let (mut fixture, store) = Fixture::open();
    let (rows, folder) = (fixture.task.rows(), TempDir::new().unwrap());
    let copy = store.copy_to(folder.path(), |copy| fixture.apply(copy, Input::Request(Request::Fork)).map(drop));
    fixture.assert_is_in(&copy.unwrap());
    assert_ne!(fixture.task.rows(), rows);
    assert_eq!(store.load().unwrap().rows(), rows);
}

#[test]
fn a_full_disk_loses_nothing_that_was_committed() {
    let (mut fixture, mut store) = Fixture::open();
    let (rows, message) = (fixture.task.rows(), send(&"long ".repeat(20_000)));
    store.connection.pragma_update(None, "max_page_count", 1).unwrap();
    assert!(matches!(fixture.apply(&mut store, message.clone()), Err(Error::DiskFull)));

    let mut store = Store::open(fixture.folder.path()).unwrap();
    fixture.task = store.load().unwrap();
    assert_eq!(fixture.task.rows(), rows);
    fixture.apply(&mut store, message).unwrap();
    fixture.assert_is_in(&store);
}
