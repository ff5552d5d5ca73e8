//! A verification's look at the workspace.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use baton_kernel::{
    Findings, FindingsQuery, INLINE_DIFF_BYTES, Input, Inspect, Inspection, ProtectedChange, Protection, REVIEWER,
    Ticket,
};
use baton_sandbox::Policy;
use baton_workspace::{ChangeKind, How, Result, open_file};

use super::{blocking, checkpoints};
use crate::Driver;
use crate::driver::resources::Resources;

const SCRIPT_BYTES: u64 = 16_000;
const MOST_SCRIPTS: usize = 10;

impl Driver {
    pub(super) fn inspect(&mut self, attempt: Ticket, inspect: Inspect) {
        let mut resources = self.resources.clone();
        resources.snapshots = resources.snapshots.with_cancel(self.begin_snapshot(attempt));
        // A byte for each token leaves a small reviewer about two thirds of its context.
        let room = usize::try_from(self.task.settings().agents[REVIEWER].context_tokens).unwrap_or(usize::MAX);
        let look =
            Look { policy: resources.policy(&inspect.folder), diff_bytes: room.min(INLINE_DIFF_BYTES), resources };
        let abort = self.work.spawn(async move {
            let services: Vec<String> = inspect.services.iter().map(ToString::to_string).collect();
            let ended = look.resources.commands.end_leftovers(&services).await;
            let ended = ended.iter().filter_map(|name| name.parse().ok()).collect();
            let result = blocking(move || look.take(&inspect)).await;
            let result = result.map(|seen| Inspection { ended, ..seen }).map_err(|error| error.to_string());
            Input::Inspected { attempt, result }
        });
        // A look that was called off must not go on to end the commands that come after it.
        self.revocable.insert(super::Revocable::Wait(attempt), abort);
    }
}

struct Look {
    resources: Resources,
    policy: Arc<Policy>,
    diff_bytes: usize,
}

impl Look {
    fn take(mut self, inspect: &Inspect) -> Result<Inspection> {
        let snapshots = &self.resources.snapshots;
        // Only checks build in a commit's checkout, so what is there can be trusted.
        let is_where_agents_work = inspect.folder.is_none();
        let has_lost_ignored_files = is_where_agents_work && !snapshots.vanished_ignored(&self.policy)?.is_empty();
        let mut has_outdated_builds = false;
        if let Some(start) = &inspect.outdate_builds_since {
            snapshots.remove_new_bytecode(&self.policy, start)?;
            // Once protected files are stamped, another time would count as a touch.
            let stamped = inspect.protection.as_ref().filter(|it| !it.is_first_look).map_or(&[][..], |it| &it.globs);
            has_outdated_builds = is_where_agents_work && snapshots.outdate_builds(&self.policy, start, stamped)?;
        }
        if let Some(Protection { globs, tree, is_first_look: true }) = &inspect.protection {
            snapshots.stamp_protected(&self.policy, tree, globs)?;
        }
        let tree = match &inspect.checkpoint {
            Some(occasion) => checkpoints::take(snapshots, &self.policy, occasion)?.tree,
            None => snapshots.take(&self.policy)?,
        };
        let mut seen = Inspection { tree, has_outdated_builds, has_lost_ignored_files, ..Inspection::default() };
        if let Some(since) = inspect.since.as_ref().filter(|since| **since != seen.tree) {
            for (path, kind) in snapshots.changed_paths(&self.policy, since, &seen.tree)? {
                if kind == ChangeKind::Added { &mut seen.created } else { &mut seen.altered }.push(path);
            }
        }
        if let Some(protection) = &inspect.protection {
            seen.protected = self.protected_changes(protection, &seen.tree)?;
        }
        for job in &inspect.services {
            seen.ports.insert(*job, self.resources.commands.ports(&job.to_string()));
        }
        if let Some(query) = &inspect.findings {
            self.find(query, &mut seen)?;
        }
        Ok(seen)
    }

    fn protected_changes(
        &self,
        Protection { globs, tree, .. }: &Protection,
        now: &str,
    ) -> Result<Vec<ProtectedChange>> {
        let snapshots = &self.resources.snapshots;
        let mut changes = snapshots.check_protected(&self.policy, tree, now, globs)?;
        let mut touched = snapshots.touched_protected(&self.policy, tree, globs)?;
        // An added file can be the checks' output, which does not excuse it from having been touched.
        let known: HashSet<_> = changes.iter().filter(|it| it.how != How::Added).map(|it| it.path.clone()).collect();
        touched.retain(|change| !known.contains(&change.path));
        changes.append(&mut touched);
        let describe = |change: baton_workspace::ProtectedChange| ProtectedChange {
            path: change.path,
            how: match change.how {
                How::Added => baton_kernel::How::Added,
                How::Modified => baton_kernel::How::Modified,
                How::Deleted => baton_kernel::How::Deleted,
                How::Touched => baton_kernel::How::Touched,
            },
            original: change.original.map(|path| path.display().to_string()),
        };
        Ok(changes.into_iter().map(describe).collect())
    }

    fn find(&mut self, query: &FindingsQuery, seen: &mut Inspection) -> Result<()> {
        let FindingsQuery { start, checks_began, checked_in, evidence_for_review } = query;
        let checked_in = self.resources.policy(checked_in);
        let snapshots = &self.resources.snapshots;
        // The repository of a task on a branch is its own, to do with as it likes.
        let repository =
            if self.resources.is_on_branch { Vec::new() } else { snapshots.history_changes(&self.policy, start)? };
        seen.findings = Findings {
            changed_files: snapshots.changed_paths(&self.policy, start, &seen.tree)?.len(),
            ignored: snapshots.ignored_changes(&self.policy, start)?.lines(),
            // A commit's checkout is gone if the task was put away since its checks.
            rewritten: match checks_began.filter(|_| checked_in.folder().is_dir()) {
                Some(time) => {
                    snapshots.written_since(&checked_in, start, UNIX_EPOCH + Duration::from_millis(time.0))?
                }
                None => Vec::new(),
            },
            repository: repository.iter().map(ToString::to_string).collect(),
        };
        if let Some(commands) = evidence_for_review {
            let file = self.resources.diff_file();
            let start = self.resources.start_of_review(start)?;
            (seen.diff, seen.diff_is_whole) = self.resources.diff(&start, &seen.tree, &file, self.diff_bytes)?;
            seen.scripts = self.scripts_outside(commands);
        }
        Ok(())
    }

    /// Evidence such as `sh /tmp/verify.sh` proves only what that file does, and no diff shows it.
    fn scripts_outside(&self, commands: &[String]) -> BTreeMap<String, String> {
        let is_break = |char: char| char.is_whitespace() || "\"'`;|&()<>=".contains(char);
        let words = commands.iter().flat_map(|command| command.split(is_break));
        let script = |word: &str| Some((word.to_string(), self.small_text_outside(word)?));
        words.filter(|word| word.contains('/')).filter_map(script).take(MOST_SCRIPTS).collect()
    }

    fn small_text_outside(&self, word: &str) -> Option<String> {
        let path = self.policy.check_read(Path::new(&with_variable_expanded(word))).ok()?;
        let is_script = |file: std::fs::Metadata| file.is_file() && (1..=SCRIPT_BYTES).contains(&file.len());
        // Git's own folder is in no snapshot either.
        let is_in_diff = path.starts_with(self.policy.folder()) && !path.iter().any(|part| part == ".git");
        if is_in_diff || !path.metadata().is_ok_and(is_script) {
            return None;
        }
        let mut text = String::new();
        open_file(&path).ok()?.0.take(SCRIPT_BYTES).read_to_string(&mut text).ok()?;
        Some(self.resources.secrets.masked(&text))
    }
}

/// Reads `$TMPDIR/x` and `${HOME}/x` as a shell would.
fn with_variable_expanded(word: &str) -> String {
    let expanded = word
        .strip_prefix('$')
        .and_then(|rest| rest.split_once('/'))
        .and_then(|(name, rest)| Some(format!("{}/{rest}", std::env::var(name.trim_matches(['{', '}'])).ok()?)));
    expanded.unwrap_or_else(|| word.into())
}
