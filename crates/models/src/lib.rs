//! Talks to model services: a [`Catalog`] resolves a name to a [`Model`], a [`Conversation`] encodes
//! its history once, and a [`Client`] streams the answer or says, by kind, why there is none. Either way it says
//! what the attempt cost.

mod cache;
mod catalog;
mod chant;
mod client;
mod config;
mod conversation;
mod encoder;
mod env;
mod failure;
mod history;
mod images;
mod json;
mod live;
mod model;
mod price;
mod prompt;
mod reader;
mod request;
mod route;
mod sibling;
mod sse;
mod table;
mod tally;
mod tools;
mod waits;
mod wire;

pub use cache::KeepWarm;
pub use catalog::{Catalog, ModelError};
pub use client::{Client, Meter, StreamLimits};
pub use config::{Api, Auth, CacheLifetime, Effort, ModelConfig, ProviderConfig, Thinking};
pub use conversation::Conversation;
pub use live::LiveCheck;
pub use model::Model;
pub use price::{ASSUMED_PRICE, Price, Pricing};
pub use reader::{Reader, STREAM_BYTES};
pub use request::Request;
