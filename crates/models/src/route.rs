//! How a request reaches a service: address, headers and proxy.

use std::net::IpAddr;

use baton_transcript::Secrets;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::config::{Api, Auth, ProviderConfig};
use crate::env::{Env, variable};

#[derive(Clone)]
pub(crate) struct Route {
    pub api: Api,
    pub url: Url,
    pub headers: HeaderMap,
    pub transport: Transport,
    pub secrets: Secrets,
}

/// Routes with equal transports share a pool of connections.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Transport {
    pub tls: bool,
    proxy: Option<String>,
    no_proxy: String,
}

impl Route {
    pub fn new(provider: &ProviderConfig, key: Option<String>, env: Env<'_>) -> Result<Self, String> {
        let api = provider.api.unwrap_or(Api::Chat);
        let url = endpoint(api, provider, env)?;
        let headers = headers(api, provider, key.as_deref())?;
        let transport = Transport::new(&url, env)?;
        let own_headers = provider.headers.iter().flatten().filter_map(|(_, value)| value.rsplit(' ').next());
        let secrets = Secrets::new(key.into_iter().chain(own_headers.chain(url.password()).map(String::from)));
        Ok(Self { api, url, headers, transport, secrets })
    }

    /// With no user, password or query.
    pub fn address(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }
}

fn endpoint(api: Api, provider: &ProviderConfig, env: Env<'_>) -> Result<Url, String> {
    let from_variable = provider.base_url_env.as_deref().and_then(|name| Some((name, variable(env, name)?)));
    let (source, base_url) = match from_variable {
        Some(found) => found,
        None => ("base_url", provider.base_url.clone().ok_or("its provider has no base_url")?),
    };
    let mut url = Url::parse(&base_url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| format!("{source} must be an address that starts with http:// or https://"))?;
    url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), api.path()));
    Ok(url)
}

fn headers(api: Api, provider: &ProviderConfig, key: Option<&str>) -> Result<HeaderMap, String> {
    let anthropic = api == Api::Anthropic;
    let mut headers = HeaderMap::new();
    let mut set = |name: &str, value: &str| {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(format!("the header {name:?} would hold characters that HTTP does not allow"));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(())
    };
    set("content-type", "application/json")?;
    set("accept", "application/json, text/event-stream")?;
    set("user-agent", concat!("baton/", env!("CARGO_PKG_VERSION")))?;
    if anthropic {
        // The older version is the one that compatible servers know.
        set("anthropic-version", provider.anthropic_version.as_deref().unwrap_or("2023-06-01"))?;
    }
    match (key, provider.auth.unwrap_or(if anthropic { Auth::XApiKey } else { Auth::Bearer })) {
        (None, _) => {}
        (Some(key), Auth::Bearer) => set("authorization", &format!("Bearer {key}"))?,
        (Some(key), Auth::XApiKey) => set("x-api-key", key)?,
        (Some(key), Auth::ApiKey) => set("api-key", key)?,
    }
    for (name, value) in provider.headers.iter().flatten() {
        set(name, value)?;
    }
    if anthropic && provider.drop_stale_thinking == Some(true) {
        headers.append("anthropic-beta", HeaderValue::from_static("thinking-binding-controls-2026-08-01"));
    }
    Ok(headers)
}

impl Transport {
    fn new(url: &Url, env: Env<'_>) -> Result<Self, String> {
        let setting = |name: &str| variable(env, name).or_else(|| variable(env, &name.to_uppercase()));
        let proxy = setting(&format!("{}_proxy", url.scheme())).or_else(|| setting("all_proxy"));
        let proxy = proxy.filter(|_| !is_loopback(url));
        let tls = url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        let transport = Self { tls, proxy, no_proxy: setting("no_proxy").unwrap_or_default() };
        match transport.proxy() {
            Ok(_) => Ok(transport),
            Err(_) => Err(format!("{}_PROXY or ALL_PROXY is not an address", url.scheme().to_uppercase())),
        }
    }

    pub fn proxy(&self) -> reqwest::Result<Option<reqwest::Proxy>> {
        let proxy = self.proxy.as_ref().map(reqwest::Proxy::all).transpose()?;
        Ok(proxy.map(|proxy| proxy.no_proxy(reqwest::NoProxy::from_string(&self.no_proxy))))
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}
