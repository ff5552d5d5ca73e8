//! One request, one transition: a request is checked whole, and is then one input of the kernel.

use baton_kernel::{self as kernel, Input, Recheck, Resume, Task, TaskState, Words};
use baton_transcript::Secrets;

use super::loaded::{Loaded, require_programs};
use crate::config::setup::{Setup, real_folder};
use crate::team::Team;
use crate::team::models::Models;
use crate::{Config, Home, Request, Result, TaskOptions, now};

/// The task that a request is for, whether or not it is being driven.
pub struct Recipient<'a> {
    pub home: &'a Home,
    pub id: &'a str,
    pub task: &'a mut Task,
    pub setup: &'a Setup,
    pub team: &'a Team,
}

impl Recipient<'_> {
    /// An error means that nothing has changed. A resume gives what it has loaded, for the caller to keep.
    ///
    /// `secrets` is called only for text, so that a broken configuration does not keep a task from stopping.
    pub fn apply(self, request: Request, secrets: impl Fn() -> Result<Secrets>) -> Result<Option<Loaded>> {
        let kind = request.kind();
        let is_plain_resume = matches!(request, Request::Resume { words: None, .. });
        let outcome = self.check(request, secrets).and_then(|(checked, loaded)| {
            self.task.apply(Input::Request(checked), now())?;
            // The person wants the provider tried now, and may know why that will work.
            let resumed = loaded.iter().filter(|_| is_plain_resume).flat_map(|loaded| &loaded.models);
            for model in resumed.flat_map(Models::one_per_provider) {
                self.home.end_cool_down(model);
            }
            Ok(loaded)
        });
        tracing::info!(task = self.id, kind, refused = outcome.is_err(), "request");
        outcome
    }

    fn check(
        &self,
        request: Request,
        secrets: impl Fn() -> Result<Secrets>,
    ) -> Result<(kernel::Request, Option<Loaded>)> {
        let checked = match request {
            Request::Resume { options, words } => {
                let (checked, loaded) = self.check_resume(&options, words)?;
                return Ok((checked, Some(loaded)));
            }
            Request::Say(words) => kernel::Request::Say(masked(words, &secrets()?)),
            Request::Send { to, text } => kernel::Request::Send { to, text: secrets()?.masked(&text) },
            Request::Answer { question, text } => kernel::Request::Answer { question, text: secrets()?.masked(&text) },
            Request::Approve => kernel::Request::Approve,
            Request::Pause => kernel::Request::Pause,
            Request::Interrupt { dialog } => kernel::Request::Interrupt { dialog },
            Request::Stop => kernel::Request::Stop,
            Request::Cancel { handle } => kernel::Request::Cancel { handle },
            Request::Recheck => kernel::Request::Recheck(Recheck::Report),
            Request::Restored { checkpoint, paths } => kernel::Request::Restored { checkpoint, paths },
            Request::Archive => kernel::Request::Archive,
            Request::Unarchive => kernel::Request::Unarchive,
        };
        Ok((checked, None))
    }

    fn check_resume(&self, options: &TaskOptions, words: Option<Words>) -> Result<(kernel::Request, Loaded)> {
        let mut setup = self.setup.clone();
        setup.workspace = real_folder(options.workspace.as_ref().unwrap_or(&setup.workspace))?;
        setup.overrides.extend(options.overrides.clone());
        setup.branch = options.branch(self.id, &setup, &Config::load(self.home.path(), &setup.overrides)?)?;
        let resources = self.home.resources(self.id, &setup)?;
        let loaded = Loaded::new(setup, resources, self.team);
        let secrets = &loaded.resources.secrets;
        let goal =
            options.goal(self.task.goal_spec(), &loaded.setup.workspace, &loaded.resources.config.terms, secrets)?;
        require_programs(&goal, &loaded)?;
        // With no usable model an achieved goal cannot be reopened, but its receipt can still be checked.
        let is_same_goal = self.task.goal_after(&goal).is_ok_and(|after| after.as_ref() == self.task.goal_spec());
        let is_nothing_new =
            is_same_goal && loaded.setup.branch == self.setup.branch && goal.objective.is_none() && words.is_none();
        if loaded.models.is_err() && is_nothing_new && self.task.status().state == TaskState::Achieved {
            return Ok((kernel::Request::Recheck(Recheck::Block), loaded));
        }
        let settings = Some(loaded.models()?.settings.clone());
        let words = words.map(|words| masked(words, secrets));
        Ok((kernel::Request::Resume(Resume { settings, goal, words }), loaded))
    }
}

fn masked(words: Words, secrets: &Secrets) -> Words {
    Words { text: secrets.masked(&words.text), ..words }
}
