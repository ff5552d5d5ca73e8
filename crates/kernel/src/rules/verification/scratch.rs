//! A verification's throwaway checkout: of the starting tree for the checks, or of the claimed one for the reviewer.
//!
//! ```text
//! none ──first needed──► opening ──► open, or failed ──its phase ends──► none
//! ```

use crate::state::{Phase, Scratch};
use crate::{Effect, Folder, Task};

impl Task {
    /// The name of the throwaway checkout that is in use. Any other may be removed.
    pub fn scratch_name(&self) -> Option<&str> {
        self.scratch().map(|scratch| scratch.name.as_str())
    }

    fn scratch(&self) -> Option<&Scratch> {
        self.verification()?.scratch.as_ref()
    }

    pub(crate) fn is_opening_scratch(&self) -> bool {
        self.scratch().is_some_and(|scratch| scratch.opened.is_none())
    }

    pub(crate) fn open_scratch_folder(&self) -> Folder {
        self.scratch().filter(|scratch| scratch.opened == Some(Ok(()))).map(|scratch| scratch.name.clone())
    }

    pub(crate) fn why_no_scratch(&self) -> String {
        let error = self.scratch().and_then(|scratch| scratch.opened.clone()?.err()).unwrap_or_default();
        format!("No copy of the files could be made to run this in: {error}")
    }

    /// Asks for the checkout if there is none. Gives nothing until it is open or has failed.
    pub(crate) fn need_scratch(&mut self) -> Option<Result<(), String>> {
        if self.scratch().is_none() {
            let name = format!("scratch-{}", self.ticket().0);
            self.verification_mut().scratch = Some(Scratch { name, opened: None });
            self.request_scratch();
        }
        self.scratch()?.opened.clone()
    }

    pub(crate) fn request_scratch(&mut self) {
        let Some(Scratch { name, opened: None }) = self.scratch() else { return };
        let (goal, verification) = self.verifying();
        let baseline = goal.baseline.clone().unwrap_or_default();
        self.emit(match verification.phase {
            Phase::Comparing { .. } => Effect::OpenScratch { name: name.clone(), tree: baseline, start: None },
            _ => Effect::OpenScratch { name: name.clone(), tree: verification.tree.clone(), start: Some(baseline) },
        });
    }

    pub(crate) fn scratch_opened(&mut self, name: String, result: Result<(), String>) {
        if self.scratch_name() != Some(&name) {
            return self.emit(Effect::DiscardScratch { name });
        }
        if let Some(scratch) = &mut self.verification_mut().scratch {
            scratch.opened.get_or_insert(result);
        }
        self.touch_running();
    }

    /// A fork has no copy of it, and opens its own when it needs one.
    pub(crate) fn forget_scratch(&mut self) {
        if self.scratch().is_some() {
            self.verification_mut().scratch = None;
        }
    }

    /// One that is still opening is discarded when it has opened.
    pub(crate) fn discard_scratch(&mut self) {
        if self.scratch().is_none() {
            return;
        }
        if let Some(Scratch { name, opened: Some(_) }) = self.verification_mut().scratch.take() {
            self.cancel_jobs_in(&name);
            self.emit(Effect::DiscardScratch { name });
        }
    }
}
