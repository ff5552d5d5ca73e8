//! A backlog's budget, across machines. The rule is the runtime's [`Purse`]; this only brings it the others' figures.
//!
//! What a task has spent is the name of an empty object, so that one listing gives the accounts of a whole backlog.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use baton_runtime::Purse;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::bucket::Bucket;
use crate::hold::Hold;
use crate::records::{Order, Wake};
use crate::turn::Turn;

/// A worker spends at most a tenth of its time on listing a backlog.
const REST_FACTOR: u32 = 9;
const LOOK_FOR_BUDGET: Duration = Duration::from_secs(5);

/// How one task stands. Of two, the one that is further on in the task's log counts.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Mark {
    entry: u64,
    spent_micros: u64,
    wants_to_work: bool,
}

impl Mark {
    pub const QUEUED: Self = Self { entry: 0, spent_micros: 0, wants_to_work: true };

    pub fn of(hold: &Hold) -> Self {
        let entry = hold.entry();
        Self { entry: hold.length(), spent_micros: entry.usage().cost_micros, wants_to_work: entry.wake == Wake::Now }
    }

    pub fn key(self, backlog: &str, id: &str) -> String {
        format!("{}/{id}@{}@{}@{}", marks_of(backlog), self.entry, self.spent_micros, self.wants_to_work)
    }

    fn parse(name: &str) -> Option<(String, Self)> {
        let [id, entry, spent, wants] = name.split('@').collect::<Vec<_>>()[..] else { return None };
        let mark =
            Self { entry: entry.parse().ok()?, spent_micros: spent.parse().ok()?, wants_to_work: wants == "true" };
        Some((id.into(), mark))
    }
}

pub fn budget_key(backlog: &str) -> String {
    format!("backlogs/{backlog}/budget")
}

fn marks_of(backlog: &str) -> String {
    format!("backlogs/{backlog}/spent")
}

pub enum Prospects {
    MaySpend,
    OthersFirst,
    AllSpent,
}

/// What one worker knows of each backlog.
pub struct Budgets {
    bucket: Bucket,
    accounts: std::sync::Mutex<HashMap<String, Arc<Mutex<Account>>>>,
}

#[derive(Default)]
struct Account {
    purse: Purse,
    budget_micros: Option<u64>,
    marks: BTreeMap<String, Mark>,
    good_until: Option<Instant>,
}

impl Budgets {
    pub fn new(bucket: Bucket) -> Self {
        Self { bucket, accounts: Default::default() }
    }

    async fn account(&self, order: &Order) -> OwnedMutexGuard<Account> {
        let backlog = order.backlog.clone();
        let account = self.accounts.lock().unwrap_or_else(PoisonError::into_inner).entry(backlog).or_default().clone();
        account.lock_owned().await
    }

    pub async fn purse(&self, order: &Order) -> Purse {
        self.account(order).await.purse.clone()
    }

    /// Tells the others what the task has spent, and hears what they have. False if there is no budget to do that for.
    pub async fn update(&self, turn: &Turn) -> Result<bool> {
        let mark = Mark::of(&*turn.hold.lock().await);
        let mut account = self.account(&turn.order).await;
        let is_stale = account.good_until.is_none_or(|until| until <= Instant::now());
        if is_stale {
            self.refresh(&mut account, &turn.order.backlog).await?;
        }
        let has_budget = account.budget_micros.is_some();
        drop(account);
        if has_budget {
            self.mark(&turn.id, &turn.order, mark).await?;
        }
        Ok(has_budget || is_stale)
    }

    pub async fn mark(&self, id: &str, order: &Order, mark: Mark) -> Result<()> {
        let earlier = self.account(order).await.marks.get(id).copied();
        if earlier.is_some_and(|earlier| Mark { entry: mark.entry, ..earlier } == mark) {
            return Ok(());
        }
        self.bucket.write(&mark.key(&order.backlog, id), &()).await?;
        self.account(order).await.marks.insert(id.into(), mark);
        match earlier.filter(|earlier| *earlier < mark) {
            Some(earlier) => self.bucket.delete(&earlier.key(&order.backlog, id)).await,
            None => Ok(()),
        }
    }

    /// For a task that its backlog's budget has blocked.
    pub async fn prospects(&self, id: &str, order: &Order, spent_micros: u64) -> Result<Prospects> {
        let mut account = self.account(order).await;
        self.refresh(&mut account, &order.backlog).await?;
        let total: u64 = account.marks.values().map(|mark| mark.spent_micros).sum();
        Ok(if account.purse.allowance(id).cost_micros.is_none_or(|allowed| spent_micros < allowed) {
            Prospects::MaySpend
        } else if account.budget_micros.is_some_and(|budget| total < budget) {
            Prospects::OthersFirst
        } else {
            Prospects::AllSpent
        })
    }

    async fn refresh(&self, account: &mut Account, backlog: &str) -> Result<()> {
        let began = Instant::now();
        account.budget_micros = self.bucket.read(&budget_key(backlog)).await?;
        if account.budget_micros.is_none() {
            account.good_until = Some(began + LOOK_FOR_BUDGET);
            return Ok(());
        }
        for (id, mark) in self.bucket.names(&marks_of(backlog)).await?.iter().filter_map(|name| Mark::parse(name)) {
            if account.marks.get(&id).is_none_or(|known| *known < mark) {
                account.marks.insert(id, mark);
            }
        }
        let marks = || account.marks.iter();
        account.purse.merge(backlog, account.budget_micros, marks().map(|(id, mark)| (id.clone(), mark.spent_micros)));
        account.purse.note_wanting(marks().filter(|(_, mark)| mark.wants_to_work).map(|(id, _)| id.clone()).collect());
        account.good_until = Some(Instant::now() + began.elapsed() * REST_FACTOR);
        Ok(())
    }
}
