//! AGENTS.md, or CLAUDE.md in its place. Those at and above the workspace go into the prompt. One below it joins a
//! tool's result when a dialog first works beneath it, so nothing walks the tree and no earlier request changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use baton_kernel::{Event, Record};
use baton_sandbox::Policy;
use baton_transcript::{RESULT_BYTES, Secrets, ToolOutput};
use baton_workspace::ToolContext;

use crate::Result;
use crate::team::workspace_file::{Found, folders_up, read_workspace_file};

const OWN_NAME: &str = "AGENTS.md";
/// In each folder, the first of these that exists counts.
const NAMES: [&str; 3] = [OWN_NAME, "CLAUDE.md", ".claude/CLAUDE.md"];

/// Each file's path and text, from the repository's root down to the workspace.
pub fn from_root(policy: &Policy, secrets: &Secrets) -> Result<Found<Vec<(PathBuf, String)>>> {
    let mut found = Found::<Vec<_>>::default();
    for path in folders_up(policy).iter().rev().filter_map(|folder| file_of(policy, folder)) {
        let read = read_workspace_file(policy, &path, secrets);
        let text = if path.ends_with(OWN_NAME) { read? } else { found.unless_broken(read).flatten() };
        found.usable.extend(text.filter(|text| !text.trim().is_empty()).map(|text| (path, text.trim().to_string())));
    }
    Ok(found)
}

fn file_of(policy: &Policy, folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|path| policy.folder().join(path).is_file())
}

pub fn for_prompt(files: &[(PathBuf, String)]) -> String {
    let sections = files.iter().map(|(path, text)| format!("The workspace's {} says:\n\n{text}", path.display()));
    let precedence = (files.len() > 1).then(|| "Where these files disagree, the later one wins.".to_string());
    sections.chain(precedence).collect::<Vec<_>>().join("\n\n")
}

/// The nested files that a dialog has been given in its current course. Clones share the set.
#[derive(Clone)]
pub struct Delivered(Arc<Mutex<HashSet<PathBuf>>>);

impl Delivered {
    pub fn in_course(records: &[Record]) -> Self {
        let mut paths = HashSet::new();
        for record in records {
            if let Event::ToolFinished { output, .. } = &record.event {
                paths.extend(output.instructions.iter().map(PathBuf::from));
            }
        }
        Self(Arc::new(Mutex::new(paths)))
    }

    /// Appends the files above `file` that are new to the dialog, outermost first. Costs three `stat`s a folder.
    pub fn add_new(&self, result: &mut ToolOutput, file: &Path, context: &ToolContext, secrets: &Secrets) {
        let root = context.policy.folder();
        let Some(folders) = file.strip_prefix(root).ok().and_then(Path::parent) else { return };
        let mut delivered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut folder = PathBuf::new();
        for name in folders {
            folder.push(name);
            let Some(path) = file_of(&context.policy, &folder).filter(|path| !delivered.contains(path)) else {
                continue;
            };
            let Some(text) = read_workspace_file(&context.policy, &path, secrets).transpose() else { continue };
            let real = root.join(&path);
            if real != file && context.seen.get(&real.to_string_lossy()).is_none() {
                append(result, &path, text);
            }
            delivered.insert(path);
        }
    }
}

fn append(result: &mut ToolOutput, path: &Path, text: Result<String>) {
    // Room for the headings of deeper files, since a result past the limit would lose its middle.
    const SPARE_BYTES: usize = 1_500;
    let body = match text {
        Ok(text) if text.trim().is_empty() => return,
        Ok(text) if result.text.len() + text.len() + SPARE_BYTES > RESULT_BYTES => {
            " `read` it before you go on.]".into()
        }
        Ok(text) => format!(" It says:]\n{}", text.trim()),
        Err(error) => format!(" It could not be read. {error}]"),
    };
    let path = path.to_string_lossy();
    result.text +=
        &format!("\n\n[End of the result. {path} applies to its folder, and wins over an AGENTS.md above it.{body}");
    result.instructions.push(path.into());
}
