//! A file for each family of transitions. Each opens with its state machine.

mod blocks;
mod calls;
mod checkouts;
mod courses;
mod dialogs;
mod generations;
mod goal;
mod goal_changes;
mod in_flight;
mod jobs;
mod limits;
mod outages;
mod output;
mod overdue;
mod questions;
mod recovery;
mod requests;
mod steps;
mod taskdoc;
mod timers;
mod verification;
