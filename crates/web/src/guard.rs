//! Who is let in.
//!
//! Confined commands can reach loopback, so every fact and action needs a token, kept where they cannot read it. It
//! is never a cookie: a browser would send that to every port of this host, an agent's development server included.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use axum::extract::{self, Query, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use baton_runtime::{Error, Home, Result};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::failure::Failure;
use crate::live;

const TOKEN_FILE: &str = "serve.token";
const TOKEN_BYTES: usize = 24;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    token: String,
    port: u16,
}

impl Guard {
    pub fn new(home: &Home, port: u16) -> Result<Self> {
        let path = home.path().join(TOKEN_FILE);
        let token = kept_token(&path).map_err(|error| Error::Failed(format!("{}: {error}", path.display())))?;
        Ok(Self { token, port })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    fn is_own_host(&self, host: &str) -> bool {
        let (name, port) = host.rsplit_once(':').unwrap_or((host, "80"));
        ["127.0.0.1", "localhost"].contains(&name) && port.parse() == Ok(self.port)
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The same token serves every start, so that an open page comes back by itself.
fn kept_token(path: &Path) -> io::Result<String> {
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut kept = String::new();
    file.read_to_string(&mut kept)?;
    let kept = kept.trim();
    if kept.len() == 2 * TOKEN_BYTES && kept.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(kept.into());
    }
    let mut secret = [0; TOKEN_BYTES];
    SystemRandom::new().fill(&mut secret).map_err(|_| io::Error::other("the system gives no random bytes"))?;
    let token = hex(&secret);
    file.set_len(0)?;
    file.write_all(token.as_bytes()).map(|()| token)
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Refuses other sites, whether they call from their own origin or point a name of theirs at this machine.
pub async fn keep_local(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let host = header(&request, HOST).unwrap_or_default();
    let is_own_origin = header(&request, ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    let mut response = if guard.is_own_host(host) && is_own_origin {
        next.run(request).await
    } else {
        let why = format!("the Host or Origin is foreign; use http://127.0.0.1:{}", guard.port);
        Failure::new(StatusCode::FORBIDDEN, why).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn need_token(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    #[derive(Deserialize)]
    struct InUrl {
        token: String,
    }
    let in_url = Query::<InUrl>::try_from_uri(request.uri()).ok();
    let in_header = header(&request, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let offered = in_header.or(in_url.as_ref().map(|query| query.token.as_str())).unwrap_or_default();
    if offered.as_bytes().ct_eq(guard.token.as_bytes()).into() {
        return next.run(request).await;
    }
    // A reload comes with no token. The frame holds no facts, and its script has the token.
    let refusal = if live::accepts(request.headers(), "text/html") {
        live::frame()
    } else {
        let why = "the token is missing or wrong; send the one that `baton serve` prints as `Authorization: Bearer`";
        Failure::usage(why).into_response()
    };
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

/// While the server is down, any program can take its port. So a page asks for this before it shows its token.
pub async fn prove(State(guard): State<Arc<Guard>>, extract::Path(challenge): extract::Path<String>) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, guard.token.as_bytes());
    hex(hmac::sign(&key, format!("{} {challenge}", guard.port).as_bytes()).as_ref())
}
