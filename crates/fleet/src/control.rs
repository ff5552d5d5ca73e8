//! Looking at tasks, asking things of them, and fetching one. None of it needs a worker.

use anyhow::{Result, bail};
use baton_kernel::{Limit, Spend, TaskState};
use baton_runtime::phrases::{cost, one_line, plural};
use baton_runtime::{Error, Home, Request};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::task::block_in_place;

use crate::bucket::{Bucket, REQUESTS_AT_ONCE};
use crate::records::{Entry, Order, Shown, State, Wake, order_key};
use crate::worker::Site;
use crate::workflow::Temporal;
use crate::{copy, say, tell};

const ACHIEVED: State = State::Begun(TaskState::Achieved);

#[derive(Serialize)]
struct Row {
    id: String,
    #[serde(flatten)]
    shown: Shown,
    usage: Spend,
}

fn no_such_task(id: &str) -> Error {
    Error::Usage(format!("the fleet has no task {id:?}; `baton-fleet status` lists them"))
}

/// The task `id`, or else the tasks of the backlog `id`. With no id, all.
async fn find(bucket: &Bucket, id: Option<&str>) -> Result<Vec<(String, Entry)>> {
    let ids = match id {
        Some(id) if bucket.has(&order_key(id)).await? => vec![id.to_string()],
        Some(id) => tasks_of_backlog(bucket, id).await?,
        None => bucket.names("orders").await?,
    };
    let look = |id: String| async { bucket.last_entry(&id, 0).await.map(|(_, entry)| (id, entry)) };
    stream::iter(ids).map(look).buffered(REQUESTS_AT_ONCE).try_collect().await
}

/// A task's id is not enough to tell its backlog: `v1.2.wick` may belong to `v1` or to `v1.2`.
async fn tasks_of_backlog(bucket: &Bucket, backlog: &str) -> Result<Vec<String>> {
    let prefix = format!("{backlog}.");
    let candidates = bucket.names("orders").await?.into_iter().filter(|id| id.starts_with(&prefix));
    let if_member = |id: String| async {
        let order = bucket.read::<Order>(&order_key(&id)).await?;
        anyhow::Ok(order.is_some_and(|order| order.backlog == backlog).then_some(id))
    };
    let looked: Vec<_> = stream::iter(candidates).map(if_member).buffered(REQUESTS_AT_ONCE).try_collect().await?;
    let ids: Vec<String> = looked.into_iter().flatten().collect();
    if ids.is_empty() {
        bail!(no_such_task(backlog));
    }
    Ok(ids)
}

pub async fn status(bucket: &Bucket, id: Option<&str>, as_json: bool) -> Result<()> {
    let row = |(id, entry): (String, Entry)| Row { id, usage: entry.usage(), shown: entry.shown };
    let rows: Vec<Row> = find(bucket, id).await?.into_iter().map(row).collect();
    if as_json {
        return say(&serde_json::to_string_pretty(&rows)?);
    }
    if rows.is_empty() {
        tell("The fleet has no task yet; `baton-fleet submit` queues some.");
    }
    let width = rows.iter().map(|row| row.id.len()).max().unwrap_or(0);
    for Row { id, shown, usage } in &rows {
        let place = shown.worker.as_ref().or(shown.delivery.as_ref().map(|delivery| &delivery.branch));
        let place = one_line(place.map_or("", String::as_str));
        say(format!("{id:width$}  {:8}  {}  {place}", shown.state.to_string(), cost(usage)).trim_end())?;
        needs(id, shown).iter().try_for_each(|need| say(&format!("  {}", one_line(need))))?;
    }
    Ok(())
}

fn needs(id: &str, shown: &Shown) -> Vec<String> {
    let mut needs = Vec::new();
    if let Some(why) = &shown.trouble {
        let who = if shown.state == State::Queued { "A worker".into() } else { format!("`baton-fleet resume {id}`") };
        needs.push(format!("It could not run: {}. {who} tries again.", why.trim_end_matches('.')));
    }
    needs.extend(shown.refused.iter().map(|why| format!("The last request was refused: {why}")));
    if let Some(blocked) = &shown.blocked {
        let way_out = match blocked.limit {
            Some(Limit::Group) => "`baton-fleet submit` with a higher --budget".into(),
            Some(limit) => format!("`baton-fleet resume {id} -c {limit}=MORE`"),
            None => format!("`baton-fleet resume {id}`"),
        };
        needs.push(format!(
            "Blocked ({}): {}. {way_out} goes on.",
            blocked.code,
            blocked.message.trim_end_matches('.')
        ));
    }
    for question in &shown.questions {
        let which = if shown.questions.len() > 1 { format!(" --question {}", question.id) } else { String::new() };
        let or_approve = if question.is_plan { format!(", or `baton-fleet approve {id}`") } else { String::new() };
        let (dialog, text) = (&question.dialog, &question.text);
        needs.push(format!("{dialog} asks: {text} Answer with `baton-fleet answer {id} TEXT{which}`{or_approve}."));
    }
    needs
}

/// Returns once the store has the request and Temporal the signal. The task's next driver may still refuse it.
pub async fn request(bucket: &Bucket, temporal: &Temporal, id: &str, mut request: Request) -> Result<()> {
    let mut tasks = find(bucket, Some(id)).await?;
    match &tasks[..] {
        [(task, entry)] if task == id => require_fitting(id, &entry.shown, &mut request)?,
        _ if suits_a_backlog(&request) => tasks.retain(|(_, entry)| entry.shown.state != ACHIEVED),
        _ => bail!(Error::Usage(format!("{id} is a backlog; name one of its tasks"))),
    }
    let request = &request;
    let send = |id| async move {
        bucket.add_request(id, request).await?;
        let woken = temporal.wake(id).await;
        woken.map_err(|error| anyhow::anyhow!("stored, but {error}; the same `submit` as before wakes it"))
    };
    let sends = stream::iter(&tasks).map(|(id, _)| send(id.as_str()));
    sends.buffer_unordered(REQUESTS_AT_ONCE).try_collect::<()>().await?;
    tell(&format!("Stored for {}.", if let [(id, _)] = &tasks[..] { id.clone() } else { plural(tasks.len(), "task") }));
    Ok(())
}

fn suits_a_backlog(request: &Request) -> bool {
    match request {
        Request::Resume { options, .. } => options.objective.is_none() && options.branch.name.is_none(),
        other => matches!(other, Request::Pause | Request::Stop),
    }
}

/// Spares a person the wait for a refusal that can be seen from here.
fn require_fitting(id: &str, shown: &Shown, request: &mut Request) -> Result<(), Error> {
    // An answer that is sent twice must not reach the next question.
    if let (Request::Answer { question: which @ None, .. }, [only]) = (&mut *request, &shown.questions[..]) {
        *which = Some(only.id);
    }
    let is_open = |wanted| shown.questions.iter().any(|question| question.id == wanted);
    let problem = match request {
        Request::Answer { .. } if shown.questions.is_empty() => "has no open question",
        Request::Answer { question: Some(wanted), .. } if !is_open(*wanted) => "has no such question open",
        Request::Answer { question: None, .. } => "has several questions; give --question",
        Request::Approve if !shown.questions.iter().any(|question| question.is_plan) => "has proposed no plan",
        Request::Send { .. } if shown.state == ACHIEVED => {
            "is achieved; `baton-fleet resume --objective` sets the next goal"
        }
        _ => return Ok(()),
    };
    Err(Error::Usage(format!("{id} {problem}")))
}

pub async fn fetch(home: Home, bucket: &Bucket, id: &str) -> Result<()> {
    home.folder(id)?;
    let order: Order = bucket.read(&order_key(id)).await?.ok_or_else(|| no_such_task(id))?;
    let (length, entry) = bucket.last_entry(id, 0).await?;
    let site = Site::new(home.clone());
    if entry.uploads == 0 {
        bail!(Error::Usage(format!("nothing of {id} has been uploaded yet")));
    } else if site.clone_of(id).exists() {
        bail!(Error::Usage(format!("a worker has {id} in this very home, so `baton` can show it as it is")));
    }
    let clone = site.make_clone(&order, home.path().join("fleet/fetched").join(id)).await?;
    copy::download(bucket, &home, id, length).await?;
    block_in_place(|| home.unpack(id, &clone.folder))?;
    clone.restore_commits(&home.folder(id)?).await?;
    // Otherwise `baton serve` would work on it too.
    let mut note = "";
    if entry.wake != Wake::Never {
        home.request(id, Request::Stop).await?;
        note = " It is a stopped copy: to steer the task itself, type `baton-fleet` where a report says `baton`.";
    }
    tell(&format!("Fetched {id}, for `baton report {id}` and `baton diff {id}`.{note}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_out_of_a_spent_limit_raises_it() {
        let (code, limit) = (baton_kernel::BlockCode::Budget, Some(Limit::Calls));
        let blocked = baton_kernel::Blocked { code, message: "spent".into(), lifts_itself: false, job: None, limit };
        let needs = needs("t", &Shown { blocked: Some(blocked), ..Shown::default() });
        assert!(needs[0].contains("`baton-fleet resume t -c limits.calls=MORE`"), "{needs:?}");
    }

    #[tokio::test]
    async fn a_backlog_does_not_take_in_one_whose_name_begins_with_its_own() {
        let bucket = Bucket::in_memory();
        for (backlog, id) in [("v1", "v1.wick"), ("v1", "v1.2.oil"), ("v1.2", "v1.2.wick")] {
            let order = Order { backlog: backlog.into(), repository: String::new(), options: Default::default() };
            bucket.write(&order_key(id), &order).await.unwrap();
        }
        assert_eq!(tasks_of_backlog(&bucket, "v1").await.unwrap(), ["v1.2.oil", "v1.wick"]);
        assert_eq!(tasks_of_backlog(&bucket, "v1.2").await.unwrap(), ["v1.2.wick"]);
    }
}
