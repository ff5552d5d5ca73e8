//! `write`: a whole file, unless that would overwrite something the dialog has not seen.

use std::path::Path;

use baton_transcript::{Secrets, ToolOutput};
use memchr::memmem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{self, Replacement};
use super::version::Opened;
use super::{Refusal, Tool, ToolContext, refuse};
use crate::disk::{self, if_present};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    fn path(&self) -> &str {
        &self.path
    }

    fn run(&self, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        change::once(&self.path, context, |path| self.write(path, context))
    }
}

impl Write {
    fn write(&self, path: &Path, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        let content = self.content.as_bytes();
        let report = format!("Wrote {} bytes to {}.", content.len(), self.path);
        let mut old = if_present(Opened::open(path))?;
        if let Some(old) = &mut old {
            if old.content.as_deref() == Some(content) {
                return Ok(ToolOutput { saw: Some(old.version.clone()), ..ToolOutput::ok(report) });
            }
            require_seen(old, context)?;
            require_keys_kept(old, content)?;
        }
        let before = old.as_ref().map(|old| &old.metadata);
        Replacement { before, content, report, known: true, repeatable: false }.apply(path, context)
    }
}

fn require_seen(old: &Opened, context: &ToolContext) -> Result<(), Refusal> {
    match context.seen.get(&old.version.path) {
        Some(version) if *version != old.version.version => {
            refuse("it has changed since you last saw it. Read it again and keep that change, or use `edit`.")
        }
        None if disk::changed_at(&old.metadata) > context.dialog_started => {
            refuse("it has changed since you started, and you have not seen it. Read it first, or use `edit`.")
        }
        _ => Ok(()),
    }
}

fn require_keys_kept(old: &mut Opened, content: &[u8]) -> Result<(), Refusal> {
    let masks = |bytes: &[u8]| memmem::find_iter(bytes, Secrets::MASK).count();
    if masks(content) > 0 && masks(content) > masks(old.load()?) {
        let mask = Secrets::MASK;
        return refuse(format!("`{mask}` stands for a key, which this would destroy. Use `edit` on the other lines."));
    }
    Ok(())
}
