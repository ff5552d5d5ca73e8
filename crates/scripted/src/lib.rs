//! A stand-in for a model service, for the demo, tests and benchmarks.
//!
//! A [`Server`] speaks all three wire formats on loopback, refuses the requests that the real services refuse, and
//! answers the rest from a script: any function from a [`Request`] to a [`Reply`]. A [`Cast`] is a script with one
//! part for each dialog, and [`tools`] has the words to write one in. This crate shares no code with Baton's
//! clients, so that a mistake in one cannot hide behind the same mistake in the other.

mod api;
mod cast;
mod history;
mod reply;
mod request;
mod server;
pub mod tools;
mod wire;

pub use api::Api;
pub use cast::Cast;
pub use reply::{Gate, Reply};
pub use request::{Call, Message, Request};
pub use server::Server;
