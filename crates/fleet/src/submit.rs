//! Queueing a backlog. All of it is checked before any of it is stored.

use anyhow::{Result, bail};
use baton_runtime::phrases::plural;
use baton_runtime::{BranchOptions, Config, Error, GroupOptions, Home, Issue, NamedIssue, Request, TaskOptions};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::args::Submit;
use crate::bucket::{Bucket, REQUESTS_AT_ONCE};
use crate::budget::{Mark, budget_key};
use crate::records::{Order, Wake, order_key};
use crate::repository::Remote;
use crate::tell;
use crate::workflow::Temporal;

#[derive(PartialEq)]
enum Standing {
    New,
    /// No worker could make it, so nothing rests on the earlier order.
    Failed,
    Stored,
}

/// Refuses what no worker could take, as far as that can be known without its configuration.
pub fn require_portable(options: &TaskOptions) -> Result<()> {
    if options.workspace.is_some() || options.no_goal {
        bail!(Error::Usage("a task of the fleet has a goal and a clone of its own; leave -C and --no-goal out".into()));
    }
    Ok(Config::load(tempfile::tempdir()?.path(), &options.overrides).map(drop)?)
}

pub async fn run(home: &Home, bucket: &Bucket, temporal: &Temporal, submit: Submit) -> Result<()> {
    let Submit { files, id: backlog, repo, budget, goal } = submit;
    let budget = GroupOptions { budget_usd: budget, ..GroupOptions::default() }.budget_micros()?;
    let options = goal.into_options(None)?;
    require_portable(&options)?;
    if options.branch.name.is_some() {
        bail!(Error::Usage(format!("a backlog names its own branches, baton/{backlog}/NAME; leave --branch out")));
    }
    let issues = files.iter().map(|file| Issue::read(file)).collect::<Result<Vec<_>, _>>()?;
    let named = home.name_issues(&backlog, &issues)?;
    let remote = Remote::list(&repo).await?;
    let (commit, base) = remote.start(options.branch.from.as_deref().unwrap_or("HEAD"))?;
    let order_of = |NamedIssue { id, branch, objective }| {
        let (name, from, base) = (Some(branch), Some(commit.clone()), base.clone());
        let branch = BranchOptions { name, from, base, ..options.branch.clone() };
        let options = TaskOptions { objective: Some(objective), branch, ..options.clone() };
        (id, Order { backlog: backlog.clone(), repository: remote.address.clone(), options })
    };
    let orders: Vec<(String, Order)> = named.into_iter().map(order_of).collect();
    let looks = stream::iter(&orders).map(|(id, order)| standing(bucket, &remote, id, order));
    let standings: Vec<Standing> = looks.buffered(REQUESTS_AT_ONCE).try_collect().await?;

    if let Some(micros) = budget {
        bucket.write(&budget_key(&backlog), &micros).await?;
    }
    // All are stored before any starts, since a task's share of the budget follows from their number.
    let stores =
        stream::iter(orders.iter().zip(&standings)).map(|((id, order), standing)| store(bucket, id, order, standing));
    stores.buffer_unordered(REQUESTS_AT_ONCE).try_collect::<()>().await?;
    let wakes = stream::iter(&orders).map(|(id, _)| temporal.wake(id));
    let woken = wakes.buffered(REQUESTS_AT_ONCE).try_collect::<()>().await;
    woken.map_err(|error| anyhow::anyhow!("{error}; the same command again queues the rest"))?;
    let new = standings.iter().filter(|standing| **standing == Standing::New).count();
    tell(&format!(
        "{backlog}: {}, of which {new} new. `baton-fleet status` follows them.",
        plural(orders.len(), "task")
    ));
    Ok(())
}

async fn standing(bucket: &Bucket, remote: &Remote, id: &str, order: &Order) -> Result<Standing> {
    let Some(stored) = bucket.read::<Order>(&order_key(id)).await? else {
        let branch = order.options.branch.name.as_deref().unwrap_or_default();
        if remote.has_branch(branch) {
            bail!(Error::Usage(format!("{} has a branch {branch} already; choose another --id", remote.address)));
        }
        return Ok(Standing::New);
    };
    let (_, entry) = bucket.last_entry(id, 0).await?;
    if entry.uploads == 0 && entry.wake == Wake::Person {
        return Ok(Standing::Failed);
    }
    require_same(id, &stored, order)?;
    Ok(Standing::Stored)
}

/// A different command must not quietly get the old task.
fn require_same(id: &str, stored: &Order, asked: &Order) -> Result<()> {
    let mut asked = asked.clone();
    // The branch that it started from may have moved on since.
    if asked.options.branch.base.is_some() {
        asked.options.branch.from.clone_from(&stored.options.branch.from);
    }
    if serde_json::to_value(asked)? != serde_json::to_value(stored)? {
        let advice = "choose another --id, or change it with `baton-fleet resume`";
        bail!(Error::Usage(format!("{id} has another objective, repository or options; {advice}")));
    }
    Ok(())
}

async fn store(bucket: &Bucket, id: &str, order: &Order, standing: &Standing) -> Result<()> {
    let key = order_key(id);
    match standing {
        Standing::New => {
            bucket.write(&Mark::QUEUED.key(&order.backlog, id), &()).await?;
            if !bucket.create(&key, serde_json::to_vec(order)?.into()).await?
                && let Some(stored) = bucket.read(&key).await?
            {
                require_same(id, &stored, order)?;
            }
            Ok(())
        }
        Standing::Failed => {
            bucket.write(&key, order).await?;
            bucket.add_request(id, &Request::resume(TaskOptions::default())).await
        }
        Standing::Stored => Ok(()),
    }
}
