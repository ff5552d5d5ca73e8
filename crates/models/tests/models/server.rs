//! An HTTP server on loopback that gives every request the same reply.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_models::{Client, Conversation, Meter, Model, StreamLimits};
use baton_scripted::Api;
use baton_transcript::{Answer, Charge, Failure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use crate::support::*;

/// Long enough never to pass in a test that works.
pub const PATIENT: Duration = Duration::from_secs(600);
pub const LIMITS: StreamLimits = StreamLimits { idle: PATIENT, total: PATIENT };

/// Four dollars for a million tokens of input, and twenty for output.
pub const PRICED: &str = "[models.m]\nprices = [{ input = 4, output = 20 }]";

pub async fn send(conversation: &Conversation) -> Result<(Answer, Charge), Failure> {
    Client::new().send(conversation.request(), LIMITS, &Meter::default(), |_| {}).await
}

/// A model at a scripted server. `more` goes on from its provider's table.
pub fn scripted_model(server: &baton_scripted::Server, api: Api, id: &str, more: &str) -> Arc<Model> {
    resolve(&(provider(api.name(), &server.base_url(api)) + more), &format!("test/{id}"))
}

#[derive(Clone)]
pub enum Then {
    Serve,
    Close,
    /// Closes the connection when the next request comes.
    HangUp,
    /// Sends this every few milliseconds, until the client leaves.
    Repeat(String),
}

#[derive(Default)]
pub struct Server {
    pub url: String,
    /// The connection's number, the head and the body of each request.
    pub requests: Mutex<Vec<(usize, String, Vec<u8>)>>,
    pub client_left: Notify,
}

pub fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

/// The start of a streamed reply. `chunk("")` ends it.
pub fn streaming(text: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{}", chunk(text))
}

pub fn whole(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len())
}

impl Server {
    pub async fn start(reply: String, then: Then) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Arc::new(Self { url: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() });
        let shared = server.clone();
        tokio::spawn(async move {
            for number in 0.. {
                let socket = BufReader::new(listener.accept().await.unwrap().0);
                let (server, reply, then) = (shared.clone(), reply.clone(), then.clone());
                tokio::spawn(async move {
                    if let Err(error) = server.serve(number, socket, reply, then).await {
                        tracing::debug!(%error, "the client left");
                    }
                    server.client_left.notify_one();
                });
            }
        });
        server
    }

    async fn serve(
        &self,
        number: usize,
        mut socket: BufReader<TcpStream>,
        reply: String,
        then: Then,
    ) -> std::io::Result<()> {
        loop {
            let mut head = String::new();
            while socket.read_line(&mut head).await? > 2 {}
            if head.is_empty() {
                return Ok(());
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            socket.read_exact(&mut body).await?;
            self.requests.lock().unwrap().push((number, head, body));
            socket.write_all(reply.as_bytes()).await?;
            match &then {
                Then::Serve => {}
                Then::Close => return Ok(()),
                Then::HangUp => return socket.read_u8().await.map(drop),
                Then::Repeat(text) => loop {
                    socket.write_all(chunk(text).as_bytes()).await?;
                    tokio::time::sleep(Duration::from_millis(5)).await;
                },
            }
        }
    }

    pub async fn ask(&self, api: &str, idle: Duration) -> Result<Answer, Failure> {
        self.ask_within(api, StreamLimits { idle, total: Duration::MAX }).await
    }

    pub async fn ask_within(&self, api: &str, limits: StreamLimits) -> Result<Answer, Failure> {
        let request = opened(&resolve(&provider(api, &self.url), "test/m")).request();
        Client::new().send(request, limits, &Meter::default(), |_| {}).await.map(|(answer, _)| answer)
    }

    pub fn heads(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|(_, head, _)| head.clone()).collect()
    }
}
