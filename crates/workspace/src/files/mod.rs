//! The `read`, `search`, `write` and `edit` tools.

mod change;
mod edit;
mod elision;
mod encoding;
mod image;
mod invisible;
mod nearest;
mod read;
mod search;
mod seen;
mod version;
mod write;

pub use seen::Seen;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use baton_sandbox::{Denied, Policy};
use baton_transcript::{RESULT_BYTES, ToolOutput, ToolSpec, clip, parse_arguments};
use serde::de::DeserializeOwned;

use crate::guard::Protected;

/// The content in one result. The rest is room for a notice, and for masks longer than their keys.
const PAGE_BYTES: usize = RESULT_BYTES - 2_000;

#[derive(Clone)]
pub struct ToolContext {
    pub policy: Arc<Policy>,
    /// From the `saw` of this dialog's earlier outputs.
    pub seen: Arc<Seen>,
    pub protected: Arc<Protected>,
    /// `write` refuses an unseen file that changed after this. In a checkout, pass a time after it was opened.
    pub dialog_started: SystemTime,
    /// A file private to this call, the same when it is repeated. It may be deleted once the output is stored.
    pub journal: PathBuf,
    /// The call may have run before a crash.
    pub repeated: bool,
}

impl ToolContext {
    fn readable(&self, path: &str) -> Result<PathBuf, Refusal> {
        Ok(self.policy.check_read(Path::new(path))?)
    }

    fn writable(&self, path: &str) -> Result<PathBuf, Refusal> {
        if path.ends_with('/') {
            return Err(io::Error::other("a name that ends in `/` is a folder").into());
        }
        let (folder, real) = (self.policy.folder(), self.policy.check_write(Path::new(path))?);
        // A symlink may lead to a protected file, or be one.
        if self.protected.includes(folder, &real) || self.protected.includes(folder, &folder.join(path)) {
            return refuse("the person protects it. Leave it as it is; if the goal needs it changed, say so.");
        }
        Ok(real)
    }

    fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.policy.folder()).unwrap_or(path)
    }
}

/// Why a tool did nothing, as the end of a sentence for the model.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Because(String),
}

fn refuse<T>(reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal::Because(reason.into()))
}

trait Tool: DeserializeOwned {
    fn path(&self) -> &str;
    fn run(&self, context: &ToolContext) -> Result<ToolOutput, Refusal>;
}

/// The JSON schema of a file tool's arguments.
pub fn schema(tool: &str) -> Option<serde_json::Value> {
    match tool {
        "read" => Some(ToolSpec::schema_of::<read::Read>()),
        "search" => Some(ToolSpec::schema_of::<search::Search>()),
        "write" => Some(ToolSpec::schema_of::<write::Write>()),
        "edit" => Some(ToolSpec::schema_of::<edit::Edit>()),
        _ => None,
    }
}

pub fn run_tool(tool: &str, arguments: &str, context: &ToolContext) -> ToolOutput {
    let outcome = match tool {
        "read" => run::<read::Read>(tool, arguments, context),
        "search" => run::<search::Search>(tool, arguments, context),
        "write" => run::<write::Write>(tool, arguments, context),
        "edit" => run::<edit::Edit>(tool, arguments, context),
        _ => Err(format!("`{tool}` is not a file tool.")),
    };
    let mut output = outcome.unwrap_or_else(ToolOutput::error);
    if output.text.len() > RESULT_BYTES {
        output.text = clip(&output.text, RESULT_BYTES).into_owned();
    }
    output
}

fn run<T: Tool>(tool: &str, arguments: &str, context: &ToolContext) -> Result<ToolOutput, String> {
    let call: T = parse_arguments(tool, arguments)?;
    call.run(context).map_err(|refusal| format!("Could not {tool} {}: {refusal}", call.path()))
}

/// A short piece of one line, around the byte at `focus`.
fn excerpt(line: &[u8], focus: usize) -> String {
    const BYTES: usize = 400;
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let start = focus.saturating_sub(BYTES / 2).min(line.len().saturating_sub(BYTES));
    let end = line.len().min(start + BYTES);
    let text = String::from_utf8_lossy(&line[start..end]);
    if end - start == line.len() {
        return text.into();
    }
    format!("{} [bytes {}-{end} of {}]", text.trim_matches(char::REPLACEMENT_CHARACTER), start + 1, line.len())
}

fn count_line_ends(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
