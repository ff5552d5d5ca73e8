//! Sends a request and streams its answer. The caller owns retries and their backoff.

use std::convert::Infallible;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use baton_transcript::{Answer, Charge, Failure, FailureKind};
use futures_util::stream;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Response, redirect};
use tokio::time::{Instant, timeout};
use tracing::debug;

use crate::cache::KeepWarm;
use crate::failure::{self, ERROR_BYTES};
use crate::request::Request;
use crate::route::{Route, Transport};
use crate::tally::Tally;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than the minute after which load balancers tend to drop a connection unannounced.
const POOL_TIMEOUT: Duration = Duration::from_secs(50);
/// How long the end of a body is awaited after the terminal event: by the caller, then in the background.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(1);
const BACKGROUND_DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const REFRESH_LIMITS: StreamLimits = StreamLimits { idle: Duration::from_secs(60), total: Duration::from_secs(60) };

#[derive(Clone, Copy, Debug)]
pub struct StreamLimits {
    /// The longest time with no byte from the service. A keep-alive counts as much as a word.
    pub idle: Duration,
    /// The longest time for the whole attempt.
    pub total: Duration,
}

/// What one request has cost so far, for a caller that drops it before its end. Clones are the same meter.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<Mutex<Option<Charge>>>);

impl Meter {
    /// None while nothing can have been billed.
    pub fn charge(&self) -> Option<Charge> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, charge: Option<Charge>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = charge;
    }
}

/// Clones share their connections. Nothing is set up until a request needs it.
#[derive(Clone, Default)]
pub struct Client {
    pools: Arc<Mutex<Vec<(Transport, reqwest::Client)>>>,
}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Dropping the future cancels the request, and leaves its charge on `meter`. Use a new meter for each request.
    pub async fn send(
        &self,
        request: Request,
        limits: StreamLimits,
        meter: &Meter,
        on_text: impl FnMut(&str) + Send,
    ) -> Result<(Answer, Charge), Failure> {
        let clock = Clock::start(limits);
        let response = self.post(&request, &clock, meter).await?;
        read_stream(response, &request, &clock, meter, on_text).await
    }

    /// Reads the cache, which keeps it for five more minutes. After a failure, leave it for the rest of the wait.
    pub async fn refresh(&self, keep_warm: &KeepWarm, meter: &Meter) -> Result<Charge, Failure> {
        let request = &keep_warm.request;
        let clock = Clock::start(REFRESH_LIMITS);
        let mut response = self.post(request, &clock, meter).await?;
        let body = read_document(&mut response, &clock).await;
        let mut tally = Tally::default();
        match serde_json::from_slice(&body) {
            Ok(document) => tally.read(request.model.api(), &document),
            Err(error) => {
                let message = format!("the reply to a refresh of the cache is not JSON: {error}");
                return Err(Failure { charge: meter.charge(), ..Failure::new(FailureKind::Broken, message) });
            }
        }
        let charge = tally.charge(&request.model, &request.size);
        meter.set(Some(charge));
        Ok(charge)
    }

    /// A response with a status of success.
    async fn post(&self, request: &Request, clock: &Clock, meter: &Meter) -> Result<Response, Failure> {
        let failure = match self.deliver(request, clock, meter).await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(mut response) => {
                meter.set(None);
                let body = read_document(&mut response, clock).await;
                failure::of_response(&response, &String::from_utf8_lossy(&body), &request.model, &request.size)
            }
            Err(failure) => Failure { charge: meter.charge(), ..failure },
        };
        Err(failure::presentable(failure, &request.model))
    }

    async fn deliver(&self, request: &Request, clock: &Clock, meter: &Meter) -> Result<Response, Failure> {
        let route = &request.model.route;
        let pool = self.pool(route)?;
        let post = || {
            let post = pool.post(route.url.clone()).headers(route.headers.clone());
            clock.wait(post.header(CONTENT_LENGTH, request.body_bytes()).body(metered_body(request, meter)).send())
        };
        let mut sent = post().await?;
        // llama.cpp closes a connection after each stream without saying so, and a quick step can get there first.
        // An attempt that may have cost money is not repeated here, so that the caller counts it.
        if let Err(error) = &sent
            && !error.is_connect()
            && meter.charge().is_none_or(|charge| charge.cost_micros == 0)
        {
            debug!(model = request.model.name(), "the connection closed before any reply; sending once more");
            sent = post().await?;
        }
        sent.map_err(|error| lost(error, route))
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

/// Holds one attempt to its limits.
struct Clock {
    limits: StreamLimits,
    started: Instant,
}

impl Clock {
    fn start(limits: StreamLimits) -> Self {
        Self { limits, started: Instant::now() }
    }

    /// Waits for the service's next sign of life.
    async fn wait<T>(&self, next: impl Future<Output = T>) -> Result<T, Failure> {
        let StreamLimits { idle, total } = self.limits;
        let left = total.saturating_sub(self.started.elapsed());
        // A timeout never fires on a stream that always has more.
        if !left.is_zero()
            && let Ok(value) = timeout(idle.min(left), next).await
        {
            return Ok(value);
        }
        let message = if idle < left {
            format!("the service was silent for {idle:?}")
        } else {
            format!("the answer did not end within {total:?}")
        };
        Err(Failure::new(FailureKind::Broken, message))
    }
}

/// Puts the prompt on the meter as its last piece leaves. From then on the service can bill it.
fn metered_body(request: &Request, meter: &Meter) -> Body {
    let charge = request.model.charge(request.size.estimate());
    let meter = meter.clone();
    let count = request.body.len();
    let pieces = request.body.clone().into_iter().enumerate().map(move |(index, piece)| {
        if index + 1 == count {
            meter.set(Some(charge));
        }
        Ok::<_, Infallible>(piece)
    });
    Body::wrap_stream(stream::iter(pieces))
}

async fn read_stream(
    mut response: Response,
    request: &Request,
    clock: &Clock,
    meter: &Meter,
    mut on_text: impl FnMut(&str) + Send,
) -> Result<(Answer, Charge), Failure> {
    let mut reader = request.reader();
    let mut interruption = None;
    while !reader.is_over() && interruption.is_none() {
        match clock.wait(response.chunk()).await {
            Ok(Ok(Some(bytes))) => reader.feed(&bytes, &mut on_text),
            Ok(Ok(None)) => break,
            Ok(Err(error)) => interruption = Some(lost(error, &request.model.route)),
            Err(failure) => interruption = Some(failure),
        }
        meter.set(Some(reader.charge()));
    }
    // After an interruption the answer may be whole even so, with only its usage still to come.
    match reader.finish() {
        Ok((answer, charge)) => {
            meter.set(Some(charge));
            if interruption.is_none() {
                release(response).await;
            }
            Ok((answer, charge))
        }
        Err(mut failure) => {
            meter.set(failure.charge);
            if let Some(cause) = interruption.filter(|_| failure.kind == FailureKind::Broken) {
                failure.message = failure::presentable(cause, &request.model).message;
            }
            Err(failure)
        }
    }
}

/// As much of a short body as comes in time. An error's status says enough without it.
async fn read_document(response: &mut Response, clock: &Clock) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < ERROR_BYTES
        && let Ok(Ok(Some(bytes))) = clock.wait(response.chunk()).await
    {
        body.extend_from_slice(&bytes);
    }
    body
}

/// A connection is reused only once its body has been read to the end.
async fn release(mut response: Response) {
    async fn drain(response: &mut Response) {
        while let Ok(Some(_)) = response.chunk().await {}
    }
    if timeout(DRAIN_TIMEOUT, drain(&mut response)).await.is_err() {
        tokio::spawn(async move { timeout(BACKGROUND_DRAIN_TIMEOUT, drain(&mut response)).await });
    }
}

fn new_pool(transport: &Transport) -> reqwest::Result<reqwest::Client> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and needs only a C compiler")]
    if rustls::crypto::ring::default_provider().install_default().is_err() {
        debug!("the process has its TLS provider already");
    }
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

/// Names the host and the root cause. The whole address could hold a key.
fn lost(error: reqwest::Error, route: &Route) -> Failure {
    let host = route.url.origin().ascii_serialization();
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last().unwrap_or(&error);
    Failure::new(FailureKind::Broken, format!("the connection to {host} failed: {cause}"))
}
