//! One budget for the tasks of a group.
//!
//! A task may spend what the others have left. While another that is short of twice its equal share still wants to
//! work, it may spend no more than that either.
//!
//! A task may be driven apart from its group, so each process writes what its tasks spend to one file, and reads the
//! others' lines there. The tasks' own stores are the record, which a new purse starts from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use baton_kernel::Allowance;

use super::record::{Group, in_group};
use crate::{Home, Result, phrases};

/// The default one hears of other processes only through [`Self::merge`].
#[derive(Clone, Default)]
pub struct Purse(Arc<Mutex<Accounts>>);

#[derive(Default)]
struct Accounts {
    group: String,
    budget_micros: Option<u64>,
    deleted_micros: u64,
    /// For every task that has not been deleted, begun or not.
    spent_micros: BTreeMap<String, u64>,
    /// The tasks that are at work or in line.
    wanting: BTreeSet<String>,
    /// Lines of a task's id and all that it has spent: a file to add to, and the same one to read on in.
    news: Option<(File, BufReader<File>)>,
}

impl Accounts {
    fn read_news(&mut self) {
        let Some((_, reader)) = &mut self.news else { return };
        for line in reader.lines().map_while(Result::ok) {
            if let Some((task, micros)) = line.split_once(' ')
                && let Some(spent) = self.spent_micros.get_mut(task)
            {
                *spent = micros.parse().unwrap_or(0).max(*spent);
            }
        }
    }
}

impl Purse {
    /// Comes before the tasks are read, so that nothing is spent unheard in between.
    pub(super) fn open(group_folder: &Path) -> io::Result<Self> {
        let path = group_folder.join("spent");
        let writer = File::options().create(true).append(true).open(&path)?;
        let mut reader = BufReader::new(File::open(path)?);
        reader.seek(SeekFrom::End(0))?;
        Ok(Self(Arc::new(Mutex::new(Accounts { news: Some((writer, reader)), ..Accounts::default() }))))
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn follow(&self, group: &Group) {
        let mut accounts = self.accounts();
        accounts.read_news();
        let ids = group.members.iter().filter(|member| !member.is_deleted).map(|member| group.task_id(member));
        let known = std::mem::take(&mut accounts.spent_micros);
        accounts.spent_micros = ids.map(|id| (id.clone(), known.get(&id).copied().unwrap_or(0))).collect();
        accounts.group.clone_from(&group.id);
        accounts.budget_micros = group.budget_micros;
        accounts.deleted_micros = group.deleted_micros;
    }

    /// For a group whose accounts are kept elsewhere. A task that is known to have spent more keeps that.
    pub fn merge(&self, group: &str, budget_micros: Option<u64>, spent: impl IntoIterator<Item = (String, u64)>) {
        let mut accounts = self.accounts();
        accounts.group = group.into();
        accounts.budget_micros = budget_micros;
        for (task, micros) in spent {
            let known = accounts.spent_micros.entry(task).or_default();
            *known = micros.max(*known);
        }
    }

    pub fn note_wanting(&self, tasks: BTreeSet<String>) {
        self.accounts().wanting = tasks;
    }

    /// For the task's driver, which has news for other processes too.
    pub fn report_spent(&self, task: &str, micros: u64) {
        let accounts = &mut *self.accounts();
        let Some(spent) = accounts.spent_micros.get_mut(task).filter(|spent| **spent != micros) else { return };
        *spent = micros;
        if let Some((writer, _)) = &mut accounts.news
            && let Err(error) = writer.write_all(format!("{task} {micros}\n").as_bytes())
        {
            tracing::warn!(task, %error, "cannot tell other processes what the task has spent");
        }
    }

    pub(super) fn note_spent(&self, task: &str, micros: u64) {
        if let Some(spent) = self.accounts().spent_micros.get_mut(task) {
            *spent = micros;
        }
    }

    /// The whole budget is spent.
    pub(super) fn is_empty(&self) -> bool {
        let mut accounts = self.accounts();
        accounts.read_news();
        let spent = accounts.deleted_micros + accounts.spent_micros.values().sum::<u64>();
        accounts.budget_micros.is_some_and(|budget| spent >= budget)
    }

    pub fn allowance(&self, task: &str) -> Allowance {
        let mut accounts = self.accounts();
        accounts.read_news();
        let Accounts { group, spent_micros, .. } = &*accounts;
        let Some(budget) = accounts.budget_micros else { return Allowance::default() };
        let others = || spent_micros.iter().filter(|(id, _)| *id != task);
        let left = budget.saturating_sub(accounts.deleted_micros + others().map(|(_, spent)| spent).sum::<u64>());
        let share = budget.saturating_mul(2) / spent_micros.len().max(1) as u64;
        let own = spent_micros.get(task).copied().unwrap_or(0);
        let is_wanted = others().any(|(id, spent)| *spent < share && accounts.wanting.contains(id));
        let budget = phrases::dollars(budget);
        if is_wanted && share < left && own < left {
            let reason = format!("it has had twice its share of the {budget} of {group}, so the other tasks go first");
            return Allowance { cost_micros: Some(share), reason };
        }
        Allowance { cost_micros: Some(left), reason: format!("the budget of {group}, {budget}, is spent") }
    }
}

impl Home {
    /// The purse of a task's group as it stands now.
    pub(crate) fn purse_of(&self, task: &str) -> Result<Option<Purse>> {
        let Some(id) = self.group_of(task) else { return Ok(None) };
        let (group, purse) = (self.load_group(&id)?, Purse::open(&self.group_folder(&id)).map_err(in_group(&id))?);
        purse.follow(&group);
        for member in group.members.iter().filter(|_| group.budget_micros.is_some()) {
            if let Ok(other) = self.status(&group.task_id(member)) {
                purse.note_spent(&other.id, other.status.usage.cost_micros);
            }
        }
        Ok(Some(purse))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `a` may spend of 100, among five tasks.
    fn allowance(spent: [u64; 5], wanting: &[&str]) -> Option<u64> {
        let spent_micros = ["a", "b", "c", "d", "e"].map(String::from).into_iter().zip(spent).collect();
        let wanting = wanting.iter().map(|id| id.to_string()).collect();
        let accounts = Accounts { budget_micros: Some(100), spent_micros, wanting, ..Accounts::default() };
        Purse(Arc::new(Mutex::new(accounts))).allowance("a").cost_micros
    }

    #[test]
    fn a_task_has_twice_its_share_while_others_wait_and_then_all_that_is_left() {
        assert_eq!(allowance([10, 5, 0, 0, 0], &["a", "c"]), Some(40));
        assert_eq!(allowance([10, 5, 0, 0, 0], &["a"]), Some(95));
        assert_eq!(allowance([10, 35, 35, 0, 0], &["a", "d"]), Some(30));
    }

    #[test]
    fn two_that_have_had_their_share_do_not_wait_for_each_other() {
        assert_eq!(allowance([40, 40, 1, 1, 1], &["a", "b"]), Some(57));
    }
}
