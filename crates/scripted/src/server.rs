//! The HTTP side: takes a request, has it judged and answered, and delivers the reply as scripted.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::HeaderMap;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};

use crate::api::Api;
use crate::history;
use crate::reply::{Ending, Fault, Reply};
use crate::request::Request;
use crate::wire::{self, Answer, Events, Prompt};

const BACKLOG: u32 = 4096;
const BYTES_PER_TOKEN: usize = 4;

type Chunks = BoxStream<'static, io::Result<Frame<Bytes>>>;
type Response = io::Result<hyper::Response<StreamBody<Chunks>>>;

/// Serves on a free loopback port, on threads of its own, until it is dropped.
pub struct Server {
    address: SocketAddr,
    service: Arc<Service>,
    runtime: Option<Runtime>,
}

struct Service {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    count: AtomicU64,
    refreshes: AtomicU64,
    requests: Option<Mutex<Vec<Arc<Request>>>>,
    complaints: Mutex<Vec<String>>,
}

impl Server {
    /// Keeps no requests, so its memory stays flat. A script must not block: a [`Reply`] can wait instead.
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> io::Result<Self> {
        Self::serve(Box::new(script), None)
    }

    /// Like [`Self::start`], and keeps every valid request for [`Self::requests`].
    pub fn recording(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> io::Result<Self> {
        Self::serve(Box::new(script), Some(Mutex::default()))
    }

    fn serve(
        script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
        requests: Option<Mutex<Vec<Arc<Request>>>>,
    ) -> io::Result<Self> {
        let service = Arc::new(Service {
            script,
            count: AtomicU64::new(0),
            refreshes: AtomicU64::new(0),
            requests,
            complaints: Mutex::default(),
        });
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_io().enable_time().build()?;
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = socket.local_addr()?;
        let listener = {
            let _context = runtime.enter();
            socket.listen(BACKLOG)?
        };
        runtime.spawn(accept(listener, service.clone()));
        Ok(Self { address, service, runtime: Some(runtime) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// As `base_url` in a provider's configuration.
    pub fn base_url(&self, api: Api) -> String {
        format!("http://{}{}", self.address, if api == Api::Anthropic { "" } else { "/v1" })
    }

    /// How many valid requests have come.
    pub fn count(&self) -> u64 {
        self.service.count.load(Ordering::SeqCst)
    }

    /// How many valid refreshes of the cache have come. The server answers them itself, and counts them only here.
    pub fn refreshes(&self) -> u64 {
        self.service.refreshes.load(Ordering::SeqCst)
    }

    /// In order of arrival.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.service.requests.as_ref().map(|requests| lock(requests).clone()).unwrap_or_default()
    }

    /// One for each request that a real service would have refused, or that was off script.
    pub fn complaints(&self) -> Vec<String> {
        lock(&self.service.complaints).clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Unlike a plain drop, this is allowed inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn accept(listener: TcpListener, service: Arc<Service>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                if let Err(error) = socket.set_nodelay(true) {
                    tracing::debug!(%error, "a connection will send with delays");
                }
                let service = service.clone();
                let respond = service_fn(move |request| service.clone().respond(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), respond));
            }
            // Out of file descriptors, most likely, until a client leaves.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

impl Service {
    async fn respond(self: Arc<Self>, request: hyper::Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let Some(api) = Api::ALL.into_iter().find(|api| head.method == "POST" && head.uri.path() == api.path()) else {
            return self.complain(Api::Chat, 404, format!("there is no {} {}", head.method, head.uri));
        };
        let Admitted { request, seal, is_refresh } = match admit(api, &head.headers, &body) {
            Ok(admitted) => admitted,
            Err(why) => return self.complain(api, 400, why),
        };
        if is_refresh {
            self.refreshes.fetch_add(1, Ordering::SeqCst);
            return document(200, None, &wire::refreshed(&request.model, body.len() / BYTES_PER_TOKEN));
        }
        if let Some(requests) = &self.requests {
            lock(requests).push(request.clone());
        }
        let id = self.count.fetch_add(1, Ordering::SeqCst);
        let mut reply = (self.script)(&request);
        if let Some(why) = reply.objection_to(&request) {
            let place = format!("{} after {} answers", request.speaker(), request.answers());
            return self.complain(api, 400, format!("{place}: the script {why}. News: {}", request.news()));
        }
        let events = encode(&request, id, &seal, &mut reply);
        if let Some(gate) = &reply.gate {
            gate.opened().await;
        }
        pause(reply.delay).await;
        match &reply.fault {
            Some(fault) => refuse(api, fault),
            None => response(200, "text/event-stream", None, deliver(events, &reply)),
        }
    }

    fn complain(&self, api: Api, status: u16, why: String) -> Response {
        let fault = Fault::new(status, "invalid_request_error", &why);
        lock(&self.complaints).push(why);
        refuse(api, &fault)
    }
}

/// A request that a real service would take.
struct Admitted {
    request: Arc<Request>,
    /// For its answer.
    seal: String,
    is_refresh: bool,
}

fn admit(api: Api, headers: &HeaderMap, body: &[u8]) -> Result<Admitted, String> {
    let arrived = Instant::now();
    let header = |name: &str| headers.get(name)?.to_str().ok();
    if api == Api::Anthropic && header("anthropic-version").is_none() {
        return Err("the header anthropic-version is required".into());
    }
    let key = header("x-api-key").or_else(|| header("authorization")?.strip_prefix("Bearer ")).map(String::from);
    let json: Value = serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))?;
    let model = json["model"].as_str().ok_or("model is required")?.into();
    let Prompt { system, tools, messages } = api.read(&json)?;
    let body = String::from_utf8_lossy(body).into_owned();
    let host = header("host").unwrap_or_default().into();
    let images = wire::count_images(&json["messages"]) + wire::count_images(&json["input"]);
    let request = Request { api, host, model, key, system, tools, messages, images, body, arrived };
    let seal = history::check(&request, &json["tools"])?;
    Ok(Admitted { request: Arc::new(request), seal, is_refresh: wire::is_refresh(api, &json) })
}

fn encode(request: &Request, id: u64, seal: &str, reply: &mut Reply) -> Events {
    let prefix = history::call_prefix(request);
    for (index, call) in reply.calls.iter_mut().enumerate() {
        call.id = format!("{prefix}{id}_{index}");
    }
    let output_bytes = reply.text.len() + reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
    request.api.events(&Answer {
        id,
        model: &request.model,
        seal,
        text: &reply.text,
        calls: &reply.calls,
        is_truncated: reply.ending == Ending::Truncated,
        input_tokens: request.body.len() / BYTES_PER_TOKEN,
        output_tokens: output_bytes / BYTES_PER_TOKEN + 1,
        report: &reply.report,
    })
}

fn deliver(Events { mut content, closing }: Events, reply: &Reply) -> Chunks {
    let tail = match reply.ending {
        Ending::Whole | Ending::Truncated => {
            content.extend(closing);
            stream::empty().boxed()
        }
        Ending::Stalled => stream::pending().boxed(),
        Ending::Cut => stream::once(async {
            // What came before is flushed only while the stream waits.
            tokio::task::yield_now().await;
            Err(io::ErrorKind::ConnectionAborted.into())
        })
        .boxed(),
    };
    let writes = if reply.streaming_time.is_zero() { vec![content.concat()] } else { content };
    let gap = reply.streaming_time / writes.len() as u32;
    let paced = stream::iter(writes).then(move |text| async move {
        pause(gap).await;
        Ok(Frame::data(text.into()))
    });
    paced.chain(tail).boxed()
}

/// Even a sleep of no length would wait for the timer's next tick.
async fn pause(length: Duration) {
    if !length.is_zero() {
        tokio::time::sleep(length).await;
    }
}

fn refuse(api: Api, fault: &Fault) -> Response {
    document(fault.status, fault.retry_after, &api.error(fault))
}

fn document(status: u16, retry_after: Option<Duration>, json: &Value) -> Response {
    let body = stream::iter([Ok(Frame::data(json.to_string().into()))]);
    response(status, "application/json", retry_after, body.boxed())
}

fn response(status: u16, content_type: &str, retry_after: Option<Duration>, body: Chunks) -> Response {
    let mut response = hyper::Response::builder().status(status).header("content-type", content_type);
    if let Some(wait) = retry_after {
        response = response.header("retry-after", wait.as_secs_f64().to_string());
    }
    response.body(StreamBody::new(body)).map_err(io::Error::other)
}
