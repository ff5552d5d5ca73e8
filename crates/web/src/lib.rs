//! The web page and the HTTP API.
//!
//! The page shows what `pages` renders and `live` streams to it, and acts only through the API.

mod api;
mod failure;
mod guard;
mod live;
mod outline;
mod pages;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::serve::ListenerExt;
use baton_runtime::{Error, Home, NewTask, Result, Supervisor};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use self::guard::Guard;
use self::outline::Outlines;

const DEFAULT_PORT: u16 = 4747;
const SCRIPT: &str = concat!(
    include_str!("../assets/in_use.js"),
    include_str!("../assets/morph.js"),
    include_str!("../assets/steady.js"),
    include_str!("../assets/parts.js"),
    include_str!("../assets/issues.js"),
    include_str!("../assets/forms.js"),
    include_str!("../assets/page.js"),
);
const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/task.css"),
    include_str!("../assets/report.css"),
    include_str!("../assets/groups.css"),
    include_str!("../assets/scores.css"),
);

/// Prepares a task that needs no key. It may block.
pub type Demo = fn() -> Result<NewTask>;

#[derive(Clone)]
struct App {
    supervisor: Supervisor,
    outlines: Arc<Outlines>,
    demo: Demo,
}

impl App {
    fn home(&self) -> &Home {
        self.supervisor.home()
    }
}

/// Serves until the process is told to end. `announce` gets the page's URL, token included.
pub async fn serve(home: Home, port: Option<u16>, demo: Demo, announce: impl FnOnce(&str)) -> Result<()> {
    let port = port.unwrap_or(DEFAULT_PORT);
    let failed = |error| Error::Failed(format!("cannot serve on port {port}: {error}; --port chooses another"));
    let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
    let app = App { supervisor: Supervisor::start(home)?, outlines: Arc::default(), demo };
    let guard = Arc::new(Guard::new(app.home(), listener.local_addr().map_err(failed)?.port())?);
    announce(&guard.url());
    let listener = listener.tap_io(|stream| {
        if let Err(error) = stream.set_nodelay(true) {
            tracing::debug!(%error, "cannot switch off the delay of small packets");
        }
    });
    tokio::select! {
        ended = axum::serve(listener, router(app, guard)) => ended.map_err(failed),
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

fn router(app: App, guard: Arc<Guard>) -> Router {
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    let private = api::router().merge(live::router()).with_state(app);
    let public = Router::new()
        .route("/page.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/page.css", asset("text/css; charset=utf-8", STYLE))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .route("/proof/{challenge}", get(guard::prove).with_state(guard.clone()));
    private
        .layer(from_fn_with_state(guard.clone(), guard::need_token))
        .merge(public)
        .layer(from_fn_with_state(guard, guard::keep_local))
}

/// Stores and workspaces are read with blocking calls, which must not hold up the threads that drive tasks.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_shutting_down)) => std::future::pending().await,
    }
}

/// Finishes a call of the runtime's from within [`blocking`].
fn finish<T>(call: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(call)
}
