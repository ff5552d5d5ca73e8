//! Sends a request and streams its answer. The caller owns retries and their backoff.

use std::convert::Infallible;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use baton_transcript::{Answer, Failure, FailureKind};
use futures_util::stream;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Response, redirect};
use tokio::time::{Instant, timeout};

use crate::Request;
use crate::failure::{self, ERROR_BYTES};
use crate::route::{Route, Transport};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than the minute after which load balancers tend to drop a connection unannounced.
const POOL_TIMEOUT: Duration = Duration::from_secs(50);
/// How long the end of a body is awaited after the terminal event: by the caller, then in the background.
const DRAIN_TIMEOUTS: [Duration; 2] = [Duration::from_millis(1), Duration::from_secs(2)];

/// Clones share their connections. Nothing is set up until a request needs it.
#[derive(Clone, Default)]
pub struct Client {
    pools: Arc<Mutex<Vec<(Transport, reqwest::Client)>>>,
}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails once `idle` passes with nothing but keep-alives and whitespace. Dropping the future cancels.
    pub async fn send(
        &self,
        request: Request,
        idle: Duration,
        mut on_text: impl FnMut(&str) + Send,
    ) -> Result<Answer, Failure> {
        let (model, mut reader) = (request.model.clone(), request.reader());
        let present = |failure| failure::presentable(failure, &model);
        let mut response = self.post(request, idle).await.map_err(present)?;
        let mut progress_at = Instant::now();
        while !reader.is_over() {
            let left = idle.saturating_sub(progress_at.elapsed());
            let failure = match timeout(left, response.chunk()).await {
                Ok(Ok(None)) => return reader.finish(),
                Ok(Ok(Some(bytes))) if reader.feed(&bytes, &mut on_text) => {
                    progress_at = Instant::now();
                    continue;
                }
                // A flood of keep-alives never lets the timeout fire.
                Ok(Ok(Some(_))) if !left.is_zero() => continue,
                Ok(Ok(Some(_))) | Err(_) => silent(idle),
                Ok(Err(error)) => lost(error, &model.route),
            };
            // The answer may be whole even so, with only its usage still to come.
            return reader.finish().map_err(|own| if own.kind == FailureKind::Broken { present(failure) } else { own });
        }
        let answer = reader.finish()?;
        if timeout(DRAIN_TIMEOUTS[0], drain(&mut response)).await.is_err() {
            tokio::spawn(async move { timeout(DRAIN_TIMEOUTS[1], drain(&mut response)).await });
        }
        Ok(answer)
    }

    async fn post(&self, request: Request, idle: Duration) -> Result<Response, Failure> {
        let (route, length) = (&request.model.route, request.body_bytes());
        let pool = self.pool(route)?;
        let post = || {
            let body = Body::wrap_stream(stream::iter(request.body.clone().into_iter().map(Ok::<_, Infallible>)));
            let post = pool.post(route.url.clone()).headers(route.headers.clone());
            timeout(idle, post.header(CONTENT_LENGTH, length).body(body).send())
        };
        let mut sent = post().await;
        // llama.cpp closes a connection after each stream without saying so, and a quick step can get there first.
        if matches!(&sent, Ok(Err(error)) if !error.is_connect()) {
            sent = post().await;
        }
        let mut response = sent.map_err(|_| silent(idle))?.map_err(|error| lost(error, route))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        let read = async {
            while let (true, Ok(Some(bytes))) = (body.len() < ERROR_BYTES, response.chunk().await) {
                body.extend_from_slice(&bytes);
            }
        };
        // The status says enough if the body never ends.
        timeout(idle, read).await.ok();
        Err(failure::of_response(response.status().as_u16(), response.headers(), &String::from_utf8_lossy(&body)))
    }

    fn pool(&self, route: &Route) -> Result<reqwest::Client, Failure> {
        let transport = &route.transport;
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, pool)) = pools.iter().find(|(known, _)| known == transport) {
            return Ok(pool.clone());
        }
        let pool =
            new_pool(transport).map_err(|error| Failure { kind: FailureKind::NeedsPerson, ..lost(error, route) })?;
        pools.push((transport.clone(), pool.clone()));
        Ok(pool)
    }
}

fn new_pool(transport: &Transport) -> reqwest::Result<reqwest::Client> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and needs only a C compiler")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut builder = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(POOL_TIMEOUT)
        .tcp_nodelay(true)
        .no_proxy();
    if !transport.tls {
        // Loading the system's root certificates takes longer than the whole of a start.
        builder = builder.tls_certs_only([]);
    }
    if let Some(proxy) = transport.proxy()? {
        builder = builder.proxy(proxy);
    }
    builder.build()
}

/// A connection is reused only once its body has been read to the end.
async fn drain(response: &mut Response) {
    while let Ok(Some(_)) = response.chunk().await {}
}

fn silent(idle: Duration) -> Failure {
    Failure::new(FailureKind::Broken, format!("the service was silent for {idle:?}"))
}

/// Names the host and the root cause. The whole address could hold a key.
fn lost(error: reqwest::Error, route: &Route) -> Failure {
    let host = route.url.origin().ascii_serialization();
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last().unwrap_or(&error);
    Failure::new(FailureKind::Broken, format!("the connection to {host} failed: {cause}"))
}
