//! A file for each family of transitions.

mod blocks;
mod calls;
mod checkouts;
mod control;
mod courses;
mod dialogs;
mod generations;
mod goal;
mod in_flight;
mod jobs;
mod outages;
mod overdue;
mod questions;
mod recovery;
mod steps;
mod taskdoc;
mod verification;
