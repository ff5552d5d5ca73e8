//! Keeping an open page up to date.
//!
//! A page's address gives an empty frame, or, asked for as an event stream, the parts that fill it. Parts are rendered
//! again when something changes, and sent if they differ. Nothing is rendered for a browser that is not reading.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{Html, IntoResponse, Response, Sse};
use axum::routing::post;
use axum::{Json, Router};
use baton_runtime::News;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, sleep_until};

use crate::api::{self, Restoration, Task};
use crate::failure::Failure;
use crate::pages::{self, Page, Parts, Place};
use crate::{App, blocking, finish};

const LEAST_REST: Duration = Duration::from_millis(80);
/// A page rests this many times as long as it took to render, which bounds its share of a processor.
const REST_FACTOR: u32 = 8;

pub fn router() -> Router<App> {
    Router::new().route("/tasks/{id}/recheck", post(recheck)).route("/tasks/{id}/restore", post(restore)).fallback(open)
}

pub fn accepts(headers: &HeaderMap, kind: &str) -> bool {
    headers.get(ACCEPT).and_then(|kinds| kinds.to_str().ok()).is_some_and(|kinds| kinds.contains(kind))
}

pub fn frame() -> Response {
    Html(pages::frame().into_string()).into_response()
}

pub fn carrying(data: impl Serialize) -> Event {
    Event::default().data(serde_json::to_string(&data).expect("what is sent has only text keys"))
}

pub fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}

async fn open(State(app): State<App>, method: Method, uri: Uri, headers: HeaderMap) -> Response {
    if method != Method::GET || uri.path().starts_with("/api/") {
        let why = format!("there is no {method} {}; /api/openapi.json lists the API", uri.path());
        return Failure::new(StatusCode::NOT_FOUND, why).into_response();
    }
    let place = Place::parse(&uri);
    if !accepts(&headers, "text/event-stream") {
        let exists = match &place {
            Place::Nowhere => false,
            Place::Group { id, .. } => app.home().has_group(id),
            place => place.task().is_none_or(|id| app.home().has(id)),
        };
        return (if exists { StatusCode::OK } else { StatusCode::NOT_FOUND }, frame()).into_response();
    }
    let news = app.supervisor.news();
    let page = Page::new(app, place);
    let viewer = Viewer { news, page, sent: HashMap::new(), rested: Instant::now(), due: Some(Instant::now()) };
    event_stream(stream::unfold(viewer, async |viewer| Some(viewer.next().await)))
}

async fn recheck(State(app): State<App>, Path(id): Path<String>) -> Result<Json<Parts>, Failure> {
    blocking(move || {
        let task = app.home().status(&id)?;
        Ok(Json(pages::rechecked(&task, &finish(app.home().recheck(&id))?)))
    })
    .await
}

async fn restore(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(wanted): Json<Restoration>,
) -> Result<Json<Parts>, Failure> {
    blocking(move || {
        let name = wanted.checkpoint.clone();
        let outcome = api::restore(&app, Task { id: id.clone() }, wanted)?;
        Ok(Json(pages::restored(&id, &name, &outcome)))
    })
    .await
}

/// What has to be rendered again.
#[derive(Clone, Copy, PartialEq)]
enum Stale {
    Draft,
    Page,
}

struct Viewer {
    page: Page,
    news: Receiver<News>,
    /// A hash of each part that the browser has.
    sent: HashMap<String, u64>,
    rested: Instant,
    /// When the page must be rendered even with no news.
    due: Option<Instant>,
}

impl Viewer {
    async fn next(mut self) -> (Event, Self) {
        loop {
            let stale = self.wait().await;
            let began = Instant::now();
            let parts;
            (parts, self) = blocking(move || (self.render(stale), self)).await;
            self.rested = Instant::now() + LEAST_REST.max(began.elapsed() * REST_FACTOR);
            if !parts.is_empty() {
                return (carrying(parts), self);
            }
        }
    }

    async fn wait(&mut self) -> Stale {
        let mut stale = None;
        loop {
            let until = if stale.is_some() { Some(self.rested) } else { self.due.map(|due| due.max(self.rested)) };
            tokio::select! {
                () = sleep_until(until.unwrap_or(self.rested)), if until.is_some() => break,
                news = self.news.recv() => match news {
                    Ok(News::Streamed { task, dialog, .. }) => {
                        if self.page.shows(&task, &dialog) {
                            stale.get_or_insert(Stale::Draft);
                        }
                    }
                    Ok(News::Changed(_) | News::Groups) | Err(_) => stale = Some(Stale::Page),
                },
            }
        }
        let is_due = self.due.is_some_and(|due| due <= Instant::now());
        if is_due { Stale::Page } else { stale.unwrap_or(Stale::Page) }
    }

    fn render(&mut self, stale: Stale) -> Parts {
        let mut parts = match stale {
            Stale::Draft => self.page.render_draft(),
            Stale::Page => self.page.render(),
        };
        if stale == Stale::Page {
            self.due = self.page.lifetime.map(|lifetime| Instant::now() + lifetime);
            self.sent.retain(|id, _| parts.contains_key(id));
        }
        parts.retain(|id, html| {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(html);
            self.sent.insert(id.clone(), hash) != Some(hash)
        });
        parts
    }
}
