//! The API's event streams. Each reads only when its client does, so a slow client holds nothing up.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::request::Parts;
use axum::response::Response;
use axum::response::sse::Event;
use baton_runtime::{Error, News, Result};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::broadcast::Receiver;

use super::events::{MOST_EVENTS, log};
use super::inputs::{After, LogPage, Nothing, Task};
use crate::live::{carrying, event_stream};
use crate::{App, blocking};

pub const EVENTS: &str = "A task's events, stored and then live, from `Last-Event-ID` or `after`. A stored event \
                          has its `seq` as its id, and comes once and in order. Events named `text` carry pieces of \
                          an answer that is streaming, as `dialog`, `text` and `started`, which is the `seq` of its \
                          `generation_started`. They have no id and are not stored, so a slow reader may miss some, \
                          or get some after the whole answer";
pub const STATUSES: &str = "Every task's status, then each as it changes. An event named `deleted` has only the id";
const BETWEEN_STATUSES: Duration = Duration::from_millis(200);

struct Follower {
    app: App,
    id: String,
    seq: u64,
    is_behind: bool,
    news: Receiver<News>,
}

impl Follower {
    /// None once the task cannot be read.
    async fn next(&mut self) -> Option<Vec<Event>> {
        while !self.is_behind {
            match self.news.recv().await {
                Ok(News::Streamed { task, dialog, started, text }) if task == self.id => {
                    let piece = json!({"dialog": dialog, "started": started, "text": text});
                    return Some(vec![carrying(piece).event("text")]);
                }
                Ok(News::Streamed { .. } | News::Groups) => {}
                Ok(News::Changed(task)) => self.is_behind = task == self.id,
                Err(_lagged) => self.is_behind = true,
            }
        }
        let app = self.app.clone();
        let task = Task { id: self.id.clone() };
        let page = LogPage { after: Some(self.seq), dialog: None, limit: None };
        let records = match blocking(move || log(&app, task, page)).await {
            Ok(records) => records,
            Err(error) => {
                tracing::debug!(task = self.id, %error, "a stream of events ends");
                return None;
            }
        };
        self.seq = records.last().map_or(self.seq, |record| record.seq);
        self.is_behind = records.len() == MOST_EVENTS;
        Some(records.iter().map(|record| carrying(record).id(record.seq.to_string())).collect())
    }
}

pub(super) fn events(app: App, Task { id }: Task, After { after }: After, request: &Parts) -> Result<Response> {
    let last = request.headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default().parse()).transpose();
    let last = last.map_err(|_| Error::Usage("Last-Event-ID must be the `seq` of an event".into()))?;
    let seq = last.or(after).unwrap_or(0);
    app.home().history(&id, seq).next_stored()?;
    let follower = Follower { news: app.supervisor.news(), app, id, seq, is_behind: true };
    let batches = stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower)));
    Ok(event_stream(batches.flat_map(stream::iter)))
}

pub(super) fn statuses(app: App, _: Nothing, _: Nothing, _: &Parts) -> Result<Response> {
    let start = (app.supervisor.news(), app, None::<BTreeMap<_, _>>);
    let batches = stream::unfold(start, async |(mut news, app, sent)| {
        if sent.is_some() {
            while matches!(news.recv().await, Ok(News::Streamed { .. })) {}
            tokio::time::sleep(BETWEEN_STATUSES).await;
            news = news.resubscribe();
        }
        let supervisor = app.supervisor.clone();
        let mut sent = sent.unwrap_or_default();
        let mut events = Vec::new();
        let mut versions = BTreeMap::new();
        for task in blocking(move || supervisor.statuses()).await {
            // These can change with no event.
            let standing = (task.status.state, task.status.archived, task.diagnostic.clone(), task.trouble.clone());
            let version = (task.seq, standing);
            if sent.remove(&task.id).as_ref() != Some(&version) {
                events.push(carrying(&task));
            }
            versions.insert(task.id, version);
        }
        events.extend(sent.into_keys().map(|id| carrying(json!({"id": id})).event("deleted")));
        Some((events, (news, app, Some(versions))))
    });
    Ok(event_stream(batches.flat_map(stream::iter)))
}
