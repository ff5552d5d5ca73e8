//! The throwaway checkout: of the starting tree for a plan or the checks, or of the claimed one for the reviewer.
//!
//! ```text
//! none ──first needed──► opening ──► open, or failed ──its phase ends──► none
//! ```

use crate::state::{Phase, Scratch};
use crate::{Effect, Folder, Task, wording};

impl Task {
    /// The name of the throwaway checkout that is in use. Any other may be removed.
    pub fn scratch_name(&self) -> Option<&str> {
        self.scratch().map(|scratch| scratch.name.as_str())
    }

    fn scratch(&self) -> Option<&Scratch> {
        if self.is_planning() { &self.goal.as_ref()?.plans_checkout } else { &self.verification()?.scratch }.as_ref()
    }

    fn scratch_mut(&mut self) -> &mut Option<Scratch> {
        if self.is_planning() { &mut self.goal_mut().plans_checkout } else { &mut self.verification_mut().scratch }
    }

    /// The lines that tell its folder.
    pub(crate) fn opened_scratch(&self) -> Option<&str> {
        self.scratch()?.opened.as_ref()?.as_deref().ok()
    }

    pub(crate) fn is_opening_scratch(&self) -> bool {
        self.scratch().is_some_and(|scratch| scratch.opened.is_none())
    }

    pub(crate) fn open_scratch_folder(&self) -> Folder {
        self.opened_scratch().and(self.scratch_name()).map(String::from)
    }

    pub(crate) fn why_no_scratch(&self) -> String {
        let error = self.scratch().and_then(|scratch| scratch.opened.clone()?.err()).unwrap_or_default();
        wording::no_copy_to_run_in(&error)
    }

    /// Asks for the checkout if there is none. Gives nothing until it is open or has failed.
    pub(crate) fn need_scratch(&mut self) -> Option<Result<String, String>> {
        if self.scratch().is_none() {
            let name = format!("scratch-{}", self.ticket().0);
            *self.scratch_mut() = Some(Scratch { name, opened: None });
            self.request_scratch();
        }
        self.scratch()?.opened.clone()
    }

    pub(crate) fn request_scratch(&mut self) {
        let Some(Scratch { name, opened: None }) = self.scratch() else { return };
        let (name, baseline) = (name.clone(), self.baseline().unwrap_or_default().to_string());
        self.emit(
            match self.verification().filter(|verification| matches!(verification.phase, Phase::Review { .. })) {
                Some(reviewed) => Effect::OpenScratch { name, tree: reviewed.tree.clone(), start: Some(baseline) },
                None => Effect::OpenScratch { name, tree: baseline, start: None },
            },
        );
    }

    pub(crate) fn scratch_opened(&mut self, name: String, result: Result<String, String>) {
        if self.scratch_name() != Some(&name) {
            return self.emit(Effect::DiscardScratch { name });
        }
        if let Some(scratch) = self.scratch_mut() {
            scratch.opened.get_or_insert(result);
        }
        if self.is_planning() {
            self.note_files_are_new();
        }
        self.touch_all();
    }

    /// A fork has no copy of it, and opens its own when it needs one.
    pub(crate) fn forget_scratch(&mut self) {
        if self.scratch().is_some() {
            *self.scratch_mut() = None;
        }
    }

    /// One that is still opening is discarded when it has opened.
    pub(crate) fn discard_scratch(&mut self) {
        if self.scratch().is_none() {
            return;
        }
        if let Some(Scratch { name, opened: Some(_) }) = self.scratch_mut().take() {
            self.cancel_jobs_in(&name);
            self.emit(Effect::DiscardScratch { name });
        }
    }
}
