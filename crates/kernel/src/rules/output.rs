//! The `output` tool.
//!
//! ```text
//! called ──► the runtime reads a page ──► shown
//!    │                  └──the dialog's own job has printed nothing new──► the turn may end
//!    └──the dialog's own call is in flight────────────────────────────────────▲
//! ```

use baton_transcript::parse_arguments;

use super::steps::{Acted, Done};
use crate::state::Waiting;
use crate::tools::Output;
use crate::{CallId, DialogId, Effect, Handle, JobKind, OutputQuery, Page, Task, Ticket, wording};

impl Task {
    pub(crate) fn output(
        &mut self,
        id: &DialogId,
        step: Ticket,
        Output { handle, offset, pattern, limit }: Output,
    ) -> Acted {
        let read_so_far = match handle {
            Handle::Job(job) if (1..=self.head.last.job).contains(&job.0) => {
                self.jobs.get(&job).map(|job| job.read_bytes)
            }
            Handle::Call(call) if self.calls.has(&call) || self.settled.has(&call) => return self.open_call(id, call),
            Handle::Call(call) if (1..=self.head.last.call).contains(&call.0) => None,
            _ => return Err(wording::unknown_handle(handle).into()),
        };
        // A search looks at all of it. Plain reading goes on where it left off.
        let offset = offset.or(read_so_far.filter(|_| pattern.is_none())).unwrap_or(0);
        self.emit(Effect::ReadOutput { step, handle, query: OutputQuery { offset, pattern, limit } });
        Ok(Done::Waiting(Waiting::Output))
    }

    /// Only its caller has anything to wait for.
    fn open_call(&self, id: &DialogId, handle: CallId) -> Acted {
        let call = self.calls.get(&handle).unwrap_or_else(|| &self.settled[&handle].call);
        if call.work.owner == *id {
            Ok(Done::HandedOff(wording::own_call_in_flight(handle)))
        } else if call.callee == *id {
            Ok(Done::Result(wording::call_is_your_request(handle, &call.request)))
        } else {
            Err(wording::others_call_in_flight(handle, &call.work.owner).into())
        }
    }

    pub(crate) fn output_read(&mut self, step: Ticket, page: Result<Page, String>) {
        let Some(id) = self.waiter(step, Waiting::Output) else { return };
        let arguments = parse_arguments::<Output>("output", &self.steps[&step].call.arguments);
        let acted = arguments.and_then(|asked| Ok(self.show_page(&id, asked, page?)));
        self.finish_act(&id, acted.map_err(Into::into));
    }

    fn show_page(&mut self, id: &DialogId, Output { handle, pattern, .. }: Output, page: Page) -> Done {
        let running = match handle {
            Handle::Job(job) => self.jobs.get_mut(&job),
            Handle::Call(_) | Handle::Timer(_) => None,
        };
        let is_running = running.is_some();
        if let Some(job) = running.filter(|job| job.work.owner == *id && pattern.is_none()) {
            job.read_bytes = job.read_bytes.max(page.next);
            if page.text.is_empty() && job.kind == JobKind::Background {
                return Done::HandedOff(wording::nothing_new_printed(handle));
            }
        }
        Done::Result(wording::page(handle, &page, is_running))
    }
}
