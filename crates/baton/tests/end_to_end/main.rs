//! The real binary, real commands and real kills, against a scripted model on loopback.
//!
//! The rules of the kernel have their own scenarios. These tests are for what needs a process, a disk or a socket.
//! A model call that a script has no line for fails its test, so every test also shows that nothing spins.
#![cfg(test)]

mod attempts;
mod backlogs;
mod branches;
mod checkouts;
mod configuration;
mod control;
mod crashes;
mod demo;
mod formats;
mod goal;
mod guards;
mod keeping;
mod kills;
mod main_job;
mod mistakes;
mod neighbours;
mod numbers;
mod plain_output;
mod plans;
mod providers;
mod pull_requests;
mod receipts;
mod reports;
mod repositories;
mod rig;
mod safety;
mod setup;
mod soak;
mod tasks;
mod team;
mod words;
