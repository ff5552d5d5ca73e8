//! Talks to model services: a [`Catalog`] resolves a name to a [`Model`], a [`Conversation`] encodes
//! its history once, and a [`Client`] streams the answer or says, by kind, why there is none.

mod catalog;
mod client;
mod config;
mod conversation;
mod failure;
mod history;
mod model;
mod reader;
mod route;
mod sse;
mod tools;
mod wire;

pub use catalog::{Catalog, ModelError};
pub use client::Client;
pub use config::{Api, Auth, Effort, ModelConfig, Price, ProviderConfig, Thinking};
pub use conversation::{Conversation, Request};
pub use model::Model;
pub use reader::{Reader, STREAM_BYTES};
