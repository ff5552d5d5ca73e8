//! Reaching a server over streamable HTTP.

use std::error::Error;
use std::net::IpAddr;
use std::path::Path;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};

use crate::settings::{Settings, Template};

pub fn transport(
    url: &Template,
    settings: &Settings,
    workspace: &Path,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let url = Url::parse(&url.fill("url", workspace)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("url must be an address that starts with http:// or https://")?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    for (name, value) in &settings.headers {
        let value = value.fill(&format!("headers.{name}"), workspace)?;
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(format!("headers.{name} holds characters that HTTP does not allow"));
        };
        value.set_sensitive(true);
        config.custom_headers.insert(name, value);
    }
    Ok(StreamableHttpClientTransport::with_client(client(&url).map_err(|error| root_cause(&error))?, config))
}

fn client(url: &Url) -> reqwest::Result<Client> {
    #[allow(deprecated, reason = "the model clients use ring, and a process has one provider")]
    if rustls::crypto::ring::default_provider().install_default().is_err() {
        tracing::debug!("the process has its TLS provider already");
    }
    // A redirect would take the headers to a host that the user did not name.
    let builder = Client::builder().redirect(redirect::Policy::none());
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    if is_local { builder.no_proxy() } else { builder }.build()
}

/// Leaves out the address, which could hold a key.
pub fn describe(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            let cause = error.source().map(root_cause).or_else(|| error.status().map(|status| status.to_string()));
            format!("the connection failed: {}", cause.unwrap_or_default())
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it refused access; give a valid token in `headers`".into()
        }
        _ => error.error.to_string(),
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
