#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod catalog;
mod chat;
mod client;
mod failures;
mod history;
mod native_formats;
mod properties;
mod server;
mod support;
