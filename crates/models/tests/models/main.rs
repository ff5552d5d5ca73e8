#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod cache;
mod catalog;
mod chants;
mod chat;
mod client;
mod failures;
mod history;
mod images;
mod local;
mod native_formats;
mod properties;
mod server;
mod spend;
mod support;
