//! State that knows which of its rows have changed, so that a commit writes only those.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// One row of stored state, as JSON. No value means that the row is gone.
#[derive(Clone, Debug, PartialEq)]
pub struct RowUpdate {
    pub table: &'static str,
    pub key: String,
    pub value: Option<String>,
}

pub(crate) trait Stored {
    fn load(&mut self, key: &str, value: &str) -> serde_json::Result<()>;
    fn drain_updates(&mut self, table: &'static str, updates: &mut Vec<RowUpdate>);
    fn rows(&self) -> Vec<(String, String)>;
    fn count(&self) -> usize;
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("state has only text keys")
}

pub(crate) trait Row: Serialize + DeserializeOwned {
    type Key: Ord + Clone + Debug + Serialize + DeserializeOwned;
    type Group: Ord + Clone;

    /// What the row is looked up by, besides its key. It must not change while the row is in a table.
    fn group(&self) -> Self::Group;
}

pub(crate) struct Table<R: Row> {
    rows: BTreeMap<R::Key, R>,
    groups: BTreeMap<R::Group, BTreeSet<R::Key>>,
    /// Each changed key, and whether the store holds a row under it.
    changed: BTreeMap<R::Key, bool>,
}

impl<R: Row> Default for Table<R> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), groups: BTreeMap::new(), changed: BTreeMap::new() }
    }
}

impl<R: Row> Table<R> {
    pub fn get(&self, key: &R::Key) -> Option<&R> {
        self.rows.get(key)
    }

    pub fn get_mut(&mut self, key: &R::Key) -> Option<&mut R> {
        let row = self.rows.get_mut(key)?;
        self.changed.entry(key.clone()).or_insert(true);
        Some(row)
    }

    pub fn has(&self, key: &R::Key) -> bool {
        self.rows.contains_key(key)
    }

    pub fn insert(&mut self, key: R::Key, row: R) {
        self.remove(&key);
        self.changed.entry(key.clone()).or_insert(false);
        self.groups.entry(row.group()).or_default().insert(key.clone());
        self.rows.insert(key, row);
    }

    pub fn remove(&mut self, key: &R::Key) -> Option<R> {
        let row = self.rows.remove(key)?;
        let group = row.group();
        if self.groups.get_mut(&group).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
            self.groups.remove(&group);
        }
        self.changed.entry(key.clone()).or_insert(true);
        Some(row)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&R::Key, &R)> {
        self.rows.iter()
    }

    pub fn keys(&self) -> Vec<R::Key> {
        self.rows.keys().cloned().collect()
    }

    /// The rows of one group, in key order.
    pub fn of(&self, group: &R::Group) -> impl Iterator<Item = (&R::Key, &R)> + use<'_, R> {
        self.groups.get(group).into_iter().flatten().map(|key| (key, &self.rows[key]))
    }

    pub fn has_any_of(&self, group: &R::Group) -> bool {
        self.groups.contains_key(group)
    }

    /// The first row of the lowest group.
    pub fn first(&self) -> Option<(&R::Key, &R)> {
        self.of(self.groups.first_key_value()?.0).next()
    }

    pub fn keys_where(&self, group: &R::Group, wanted: impl Fn(&R) -> bool) -> Vec<R::Key> {
        self.of(group).filter(|(_, row)| wanted(row)).map(|(key, _)| key.clone()).collect()
    }

    pub fn take_where(&mut self, group: &R::Group, wanted: impl Fn(&R) -> bool) -> Vec<(R::Key, R)> {
        let keys = self.keys_where(group, wanted);
        keys.into_iter().filter_map(|key| self.remove(&key).map(|row| (key, row))).collect()
    }

    pub fn take_first(&mut self, group: &R::Group) -> Option<R> {
        let key = self.groups.get(group)?.first()?.clone();
        self.remove(&key)
    }

    pub fn take_all(&mut self, group: &R::Group) -> Vec<(R::Key, R)> {
        self.take_where(group, |_| true)
    }
}

impl<R: Row> Index<&R::Key> for Table<R> {
    type Output = R;
    #[track_caller]
    fn index(&self, key: &R::Key) -> &R {
        let Some(row) = self.get(key) else { panic!("no row {key:?}") };
        row
    }
}

impl<R: Row> IndexMut<&R::Key> for Table<R> {
    #[track_caller]
    fn index_mut(&mut self, key: &R::Key) -> &mut R {
        let Some(row) = self.get_mut(key) else { panic!("no row {key:?}") };
        row
    }
}

impl<R: Row> Stored for Table<R> {
    fn load(&mut self, key: &str, value: &str) -> serde_json::Result<()> {
        self.insert(serde_json::from_str(key)?, serde_json::from_str(value)?);
        self.changed.clear();
        Ok(())
    }

    fn drain_updates(&mut self, table: &'static str, updates: &mut Vec<RowUpdate>) {
        for (key, was_stored) in std::mem::take(&mut self.changed) {
            let value = self.rows.get(&key).map(json);
            if was_stored || value.is_some() {
                updates.push(RowUpdate { table, key: json(&key), value });
            }
        }
    }

    fn rows(&self) -> Vec<(String, String)> {
        self.rows.iter().map(|(key, row)| (json(key), json(row))).collect()
    }

    fn count(&self) -> usize {
        self.len()
    }
}

/// A table of exactly one row. It counts as changed until it has been loaded or written.
#[derive(Default)]
pub(crate) struct Single<T> {
    value: T,
    stored: bool,
}

impl<T> Deref for Single<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Single<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.stored = false;
        &mut self.value
    }
}

impl<T: Serialize + DeserializeOwned> Stored for Single<T> {
    fn load(&mut self, _key: &str, value: &str) -> serde_json::Result<()> {
        *self = Self { value: serde_json::from_str(value)?, stored: true };
        Ok(())
    }

    fn drain_updates(&mut self, table: &'static str, updates: &mut Vec<RowUpdate>) {
        if !std::mem::replace(&mut self.stored, true) {
            updates.push(RowUpdate { table, key: String::new(), value: Some(json(&self.value)) });
        }
    }

    fn rows(&self) -> Vec<(String, String)> {
        vec![(String::new(), json(&self.value))]
    }

    fn count(&self) -> usize {
        1
    }
}
