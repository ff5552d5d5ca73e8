//! Commands, services and timers.

use baton_transcript::Digest;

use super::{join, list, notice};
use crate::state::Work;
use crate::{Handle, JobId, Page, Piece, Source, Span, Time, TimerId};

pub fn job_started(handle: JobId) -> String {
    format!("Started {handle}. You will be woken when it ends.")
}

pub fn service_started(handle: JobId) -> String {
    format!("Started the service {handle}. You will be told if it ends.")
}

/// In place of an exit status.
pub fn job_cancelled(why: &str) -> String {
    format!("cancelled before it finished, because {why}")
}

pub fn nothing_new_printed(handle: Handle) -> String {
    format!("{handle} has printed nothing new. You will be woken when it ends.")
}

/// `can_page` says that the dialog has the `output` tool.
pub fn command_result(handle: JobId, ending: &str, output: &Digest, can_page: bool) -> String {
    let hint = if !output.is_whole && can_page { format!("; `output` has all of {handle}") } else { String::new() };
    join([output.text.trim_end().to_string(), format!("[{ending}{hint}]")])
}

pub fn job_ended(handle: JobId, work: &Work, result: String, now: Time) -> Piece {
    let heading = format!("`{}`, started {} ago, has ended.", work.label, (now - work.since).rounded());
    Source::Job { handle }.says(join([heading, result]))
}

pub fn became_job(handle: JobId, limit: Span) -> String {
    format!("Still running after {limit}, so it goes on as {handle}. You will be woken when it ends.")
}

pub fn page(handle: Handle, Page { text, next, total }: &Page, is_running: bool) -> String {
    let more = if next < total { format!("; `offset` {next} reads on") } else { String::new() };
    let state = if is_running { "still running" } else { "ended" };
    join([text.clone(), format!("[{handle}, {state}, {total} bytes{more}]")])
}

pub fn overdue(handle: JobId, work: &Work, silent_since: Time, cpu: Option<Span>, now: Time) -> Piece {
    let (silence, age) = ((now - silent_since).rounded(), (now - work.since).rounded());
    let cpu = cpu.map_or("an unknown amount".into(), |cpu| cpu.to_string());
    notice(&format!(
        "{handle} ({}) has printed nothing for {silence}. It is {age} old and has used {cpu} of CPU time. \
         If it is stuck, cancel it. If you leave it, a person is alerted and you sleep until it ends.",
        work.label
    ))
}

pub fn long_running(handle: JobId, work: &Work, now: Time) -> Piece {
    notice(&format!(
        "{handle} ({}) has run for {} and is still printing. Look at its output if that is longer than you expect. \
         Otherwise end your turn; you will be woken when it ends.",
        work.label,
        (now - work.since).rounded()
    ))
}

pub fn timer_label(length: Span) -> String {
    format!("sleep for {length}")
}

pub fn timer_fired(handle: TimerId, work: &Work) -> Piece {
    notice(&format!("{handle} ({}) has fired.", work.label))
}

pub fn timer_cancelled(handle: TimerId, work: &Work, why: &str) -> Piece {
    notice(&format!("{handle} ({}) ended early, because {why}.", work.label))
}

pub fn timer_set(handle: TimerId, asked: Span, length: Span) -> String {
    let longer =
        if length > asked { " That is longer than you asked, since your last wait brought nothing new." } else { "" };
    format!("Set {handle}. You will be woken in {length}.{longer}")
}

pub fn leftovers_ended(jobs: &[JobId]) -> Piece {
    notice(&format!("To verify your claim, Baton ended what these commands had left running: {}.", list(jobs)))
}

pub fn service_ended(handle: JobId, work: &Work) -> Piece {
    notice(&format!("To verify your claim, Baton ended the service {handle} ({}).", work.label))
}

pub fn service_started_again(handle: JobId, work: &Work) -> Piece {
    notice(&format!("Baton started `{}` again on the claimed files, as the service {handle}.", work.label))
}

pub fn service_displaced(handle: JobId, work: &Work, by: &str) -> Piece {
    notice(&format!(
        "Baton ended the service {handle} ({}) while another task, {by}, ran its checks in this repository. \
         Nothing was wrong with it. Start it again if you need it.",
        work.label
    ))
}
