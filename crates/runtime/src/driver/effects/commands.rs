//! Running, watching, reading and ending commands.

use std::time::Duration;

use baton_commands::{Chunk, Query, Spec};
use baton_kernel::{Author, Event, Exit, Handle, Input, JobActivity, JobId, OutputQuery, Page, Ticket};
use baton_transcript::Digest;
use futures_util::FutureExt;
use futures_util::future::maybe_done;

use super::Revocable;
use crate::driver::resources::Resources;
use crate::error::InTask;
use crate::{Driver, Result};

/// How long a service that is started again may take to listen.
const SERVICE_START: Duration = Duration::from_secs(120);

impl Resources {
    pub fn end_command(&self, job: JobId) -> impl Future<Output = Input> + use<> {
        let commands = self.commands.clone();
        async move {
            commands.end(&job.to_string()).await;
            Input::CommandGone { job }
        }
    }

    pub fn end_all_commands(&self) -> impl Future<Output = Input> + use<> {
        let commands = self.commands.clone();
        async move {
            commands.end_all().await;
            Input::AllCommandsGone
        }
    }

    /// Blocks.
    pub fn page(&self, job: JobId, query: &Query) -> Result<Page, String> {
        self.commands.read(&job.to_string(), query).map(page).map_err(|error| format!("{job}: {error}"))
    }
}

impl Driver {
    pub(super) fn run_command(&mut self, job: JobId, author: Author, spec: Spec) {
        let commands = self.resources.commands.clone();
        let mut ended = Box::pin(maybe_done(async move {
            match author {
                Author::Measure => commands.run_for_stdout(&job.to_string(), spec).await,
                Author::Agent | Author::Evidence | Author::Person => commands.run(&job.to_string(), spec).await,
            }
        }));
        // The first poll hands the command over, so it starts even if this driver leaves at once.
        ended.as_mut().now_or_never();
        self.work.spawn(async move {
            ended.as_mut().await;
            let ended = ended.as_mut().take_output().expect("the command has ended");
            let output = Digest { text: ended.output, is_whole: ended.is_whole };
            Input::CommandEnded { job, exit: exit(ended.exit), output }
        });
    }

    pub(super) fn probe(&mut self, job: JobId) {
        let commands = self.resources.commands.clone();
        self.work.spawn_blocking(move || {
            let found = commands.probe(&job.to_string());
            let activity = JobActivity {
                printed_at: found.printed_at.map(Into::into),
                bytes: found.total_bytes,
                cpu: found.cpu.map(Into::into),
            };
            Input::Probed { job, activity }
        });
    }

    pub(super) fn watch(&mut self, job: JobId, bytes: u64) {
        let commands = self.resources.commands.clone();
        self.spawn_revocable(Revocable::Watch(job), async move {
            commands.prints_after(&job.to_string(), bytes).await;
            Input::Printed { job }
        });
    }

    pub(super) fn await_service(&mut self, attempt: Ticket, job: JobId, ports: Vec<u16>) {
        let commands = self.resources.commands.clone();
        self.spawn_revocable(Revocable::Wait(attempt), async move {
            let outcome = commands.wait_for_ports(&job.to_string(), &ports, SERVICE_START).await;
            tracing::info!(%job, ?ports, ?outcome, "waited for a service");
            Input::ServiceAwaited { attempt }
        });
    }

    pub(super) fn read_output(&mut self, step: Ticket, handle: Handle, query: OutputQuery) -> Result<()> {
        let query = Query { offset: query.offset, pattern: query.pattern, limit: query.limit };
        let reply = match handle {
            Handle::Call(call) => self.store.settlement(call).in_task(&self.id)?.map(|record| record.event),
            Handle::Job(_) | Handle::Timer(_) => None,
        };
        let resources = self.resources.clone();
        self.work.spawn_blocking(move || {
            let page = match (handle, reply) {
                (Handle::Job(job), _) => resources.page(job, &query),
                (_, Some(Event::CallSettled { text, .. })) => {
                    baton_commands::read_text(&text, &query).map(page).map_err(|error| error.to_string())
                }
                _ => Err(format!("{handle} has no output.")),
            };
            Input::OutputRead { step, page }
        });
        Ok(())
    }
}

fn page(Chunk { text, next, total }: Chunk) -> Page {
    Page { text, next, total }
}

pub(super) fn exit(exit: baton_commands::Exit) -> Exit {
    match exit {
        baton_commands::Exit::Code(code) => Exit::Code(code),
        baton_commands::Exit::Signal(signal) => Exit::Signal(signal),
        baton_commands::Exit::TimedOut => Exit::TimedOut,
        baton_commands::Exit::Lost => Exit::Lost,
        baton_commands::Exit::NotStarted(why) => Exit::NotStarted(why),
    }
}
