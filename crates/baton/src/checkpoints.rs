//! `checkpoints`, `diff`, `restore` and `gc`: the saved states of a task's files.

use std::process::ExitCode;

use baton_kernel::Span;
use baton_runtime::phrases::{duration, plural};
use baton_runtime::{DiffQuery, Freed, GcMode, Home, Restore, RestoreOutcome, RestoredRef};
use indicatif::DecimalBytes;

use crate::screen::{one_line, say, say_json, to_stderr};
use crate::stream;

/// The length of each list of what a restore did.
const MOST_NAMED: usize = 20;

pub fn list(home: &Home, id: &str, json: bool) -> anyhow::Result<()> {
    let checkpoints = home.checkpoints(id)?;
    if json {
        return say_json(&checkpoints);
    }
    if checkpoints.is_empty() {
        to_stderr(&format!("Task {id} has no checkpoint yet. The first is taken before it changes a file."));
    }
    let width = checkpoints.iter().map(|checkpoint| checkpoint.name.len()).max().unwrap_or(0);
    for checkpoint in checkpoints {
        // The first 19 letters of the time end with its seconds.
        let mut line = format!("{:<width$}  {:.19}Z  {}", checkpoint.name, checkpoint.at, one_line(&checkpoint.reason));
        if !checkpoint.too_large.is_empty() {
            line += &format!(" (too large to keep: {})", one_line(&checkpoint.too_large.join(", ")));
        }
        say(&line);
    }
    Ok(())
}

pub fn diff(home: &Home, id: &str, query: &DiffQuery) -> anyhow::Result<()> {
    let Some(gaps) = stream::print(|output| home.write_diff(id, query, output))? else { return Ok(()) };
    for path in gaps.not_kept {
        to_stderr(&format!("Left out, since its content was not kept: {}", one_line(&path)));
    }
    if gaps.ends_early {
        to_stderr(&format!(
            "The task was cut off, and may have changed more after its last checkpoint. `baton stop {id}` takes one now."
        ));
    }
    Ok(())
}

/// Fails if any file is left as it was.
pub async fn restore(home: &Home, id: &str, restore: &Restore) -> anyhow::Result<ExitCode> {
    let RestoreOutcome { files, refs, notice_error } = home.restore(id, restore).await?;
    if restore.with_history {
        name_refs(&refs);
    }
    name_files("Put back", &files.written);
    name_files("Deleted", &files.deleted);
    if !files.skipped.is_empty() {
        say(&format!("Could not restore {}:", plural(files.skipped.len(), "file")));
    }
    for skipped in &files.skipped {
        say(&format!("  {}", one_line(&skipped.to_string())));
    }
    if !files.written.is_empty() || !files.deleted.is_empty() {
        say(&format!("To undo this: baton restore {id} {}", files.saved_as.name));
    } else if files.skipped.is_empty() {
        say(&format!("No file changed: they are as {} has them already.", restore.checkpoint));
    }
    say_losses(home, id, restore.with_history);
    if let Some(error) = notice_error {
        anyhow::bail!("main could not be told of the restore: {error}");
    }
    Ok(if files.skipped.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What is still missing of the person's own work.
pub fn say_losses(home: &Home, id: &str, is_history_restored: bool) {
    match home.closing_remarks(id, is_history_restored) {
        Ok(remarks) => remarks.iter().for_each(|remark| to_stderr(&remark.text())),
        Err(error) => tracing::warn!(%error, "cannot look for overwritten work"),
    }
}

fn name_refs(refs: &[RestoredRef]) {
    if refs.is_empty() {
        return say("No branch, tag or stash is missing.");
    }
    say("In git:");
    // One that is under another name now can be found only if it is named, so those are all shown.
    let mut back = Vec::new();
    for restored in refs {
        if restored.has_another_name() {
            say(&format!("  {}", one_line(&restored.to_string())));
        } else {
            back.push(restored.to_string());
        }
    }
    name_first(&back);
}

fn name_files(what_happened: &str, paths: &[String]) {
    if !paths.is_empty() {
        say(&format!("{what_happened} {}:", plural(paths.len(), "file")));
        name_first(paths);
    }
}

fn name_first(items: &[String]) {
    for item in items.iter().take(MOST_NAMED) {
        say(&format!("  {}", one_line(item)));
    }
    if items.len() > MOST_NAMED {
        say(&format!("  and {} more", items.len() - MOST_NAMED));
    }
}

/// Fails if any task could not be collected.
pub async fn gc(home: &Home, older_than: Span, mode: GcMode) -> ExitCode {
    let outcomes = home.gc(older_than, mode).await;
    if outcomes.is_empty() {
        say(&format!("No finished task is older than {}.", duration(older_than)));
        return ExitCode::SUCCESS;
    }
    let mut status = ExitCode::SUCCESS;
    let mut total = Freed::default();
    for (id, outcome) in outcomes {
        match outcome {
            Ok(freed) if freed == Freed::default() => {}
            Ok(freed) => {
                say(&format!("{id}: {}", amount(freed)));
                total.bytes += freed.bytes;
                total.checkouts += freed.checkouts;
            }
            Err(error) => {
                to_stderr(&format!("Could not collect {id}: {}", one_line(&error.to_string())));
                status = ExitCode::FAILURE;
            }
        }
    }
    match mode {
        GcMode::Free => say(&format!("Freed {}.", amount(total))),
        GcMode::DryRun => say(&format!("Would free about {}.", amount(total))),
    }
    status
}

fn amount(Freed { bytes, checkouts }: Freed) -> String {
    match checkouts {
        0 => DecimalBytes(bytes).to_string(),
        _ => format!("{} and {}", DecimalBytes(bytes), plural(checkouts, "throwaway checkout")),
    }
}
