//! Services during a verification. One that is older than the files would answer for code that is gone.
//!
//! ```text
//! older than the files ──► ended ──► started again ──its ports answer──► current ──the checks pass──► ended
//! ```

use std::collections::BTreeMap;

use crate::rules::jobs::NewJob;
use crate::state::{Batch, CheckOutput, Job, Phase};
use crate::{DialogId, Effect, Inspection, JobId, JobKind, Service, Task, wording};

impl Task {
    pub(super) fn live_services(&self) -> Vec<JobId> {
        self.jobs.iter().filter(|(_, job)| job.kind == JobKind::Service).map(|(handle, _)| *handle).collect()
    }

    pub(super) fn note_services(&mut self, ports: &BTreeMap<JobId, Vec<u16>>) {
        for (handle, ports) in ports {
            if let Some(job) = self.jobs.get_mut(handle) {
                job.service.ports.clone_from(ports);
            }
        }
    }

    /// A service writes its log at its own pace, and so may miss one of the checks' two passes. What changes for the
    /// second time beside it is output all the same. On a branch that file would be committed, so it must stand still.
    pub(super) fn note_services_output(&mut self, seen: &Inspection) {
        let ran_alone_or_with_checks = match &self.verifying().1.phase {
            Phase::LookAfterCommands(pass) => pass.batch == Batch::Checks && pass.altered_before.is_none(),
            phase => matches!(phase, Phase::LookAfterServices { .. }),
        };
        if !ran_alone_or_with_checks || self.is_on_branch() || self.live_services().is_empty() {
            return;
        }
        for path in seen.created.iter().chain(&seen.altered) {
            if !self.verification_mut().written_beside_services.insert(path.clone()) {
                self.check_outputs.insert(path.clone(), CheckOutput);
            }
        }
    }

    fn old_services(&self) -> Vec<JobId> {
        let tree = &self.verifying().1.tree;
        let is_old = |job: &Job| !job.service.is_ageless && job.service.tree.as_ref() != Some(tree);
        self.live_services().into_iter().filter(|handle| is_old(&self.jobs[handle])).collect()
    }

    pub(super) fn has_old_services(&self) -> bool {
        !self.old_services().is_empty()
    }

    pub(super) fn count_services_as_current(&mut self) {
        let tree = self.verifying().1.tree.clone();
        for handle in self.live_services() {
            self.jobs[&handle].service.tree = Some(tree.clone());
        }
    }

    pub(super) fn count_services_as_old(&mut self) {
        for handle in self.live_services() {
            self.jobs[&handle].service.tree = None;
        }
    }

    /// True if any service must be started before the next command.
    pub(super) fn retire_old_services(&mut self) -> bool {
        let displaced = std::mem::take(&mut self.dossier.displaced_services);
        self.verification_mut().services_to_start.extend(displaced.into_values());
        for handle in self.old_services() {
            self.retire_service(handle);
        }
        !self.verifying().1.services_to_start.is_empty()
    }

    /// They are started again if more commands have to run.
    pub(crate) fn end_services(&mut self) {
        for handle in self.live_services() {
            self.retire_service(handle);
        }
    }

    /// Ends a service, and remembers how to start it.
    fn retire_service(&mut self, handle: JobId) {
        let job = &self.jobs[&handle];
        let note = wording::service_ended(handle, &job.work);
        let service = job.as_service();
        self.verification_mut().services_to_start.push(service);
        self.cancel_job(handle, None);
        self.note(&DialogId::main(), note);
    }

    /// One at a time and in their old order, since one may need another.
    pub(super) fn start_next_service(&mut self, then: Batch) {
        let waiting = &mut self.verification_mut().services_to_start;
        if waiting.is_empty() {
            return self.enter(Phase::LookAfterServices { then });
        }
        let Service { command, timeout, restart, ports } = waiting.remove(0);
        let main = DialogId::main();
        let job = self.start_job(&main, NewJob { timeout, ..NewJob::new(JobKind::Service, command) });
        self.jobs[&job].service.is_ageless = !restart;
        self.note(&main, wording::service_started_again(job, &self.jobs[&job].work));
        let attempt = self.await_effect();
        self.emit(Effect::AwaitService { attempt, job, ports });
    }
}
