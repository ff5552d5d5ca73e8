//! `write`: a whole file, unless that would overwrite something the dialog has not seen.

use std::path::Path;

use baton_transcript::{Secrets, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{self, Replacement};
use super::encoding::{self, Encoding};
use super::version::Opened;
use super::{Refusal, Tool, ToolContext, elision, refuse};
use crate::disk::{self, if_present};

const WAY_OUT: &str = "Use `edit`, or remove the file first if none of it is to stay.";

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
        let mut old = if_present(Opened::open(path))?;
        let encoding = match &mut old {
            Some(old) => self.require_nothing_lost(old, context)?,
            None => Encoding::default(),
        };
        let content = encoding.encode(&self.content);
        let report = format!("Wrote {} bytes to {}{}.", content.len(), self.path, encoding.remark());
        if let Some(old) = old.as_ref().filter(|old| old.content.as_ref() == Some(&content)) {
            return Ok(ToolOutput { saw: Some(old.version.clone()), ..ToolOutput::ok(report) });
        }
        let before = old.as_ref().map(|old| &old.metadata);
        let unread = Some(Vec::new());
        Replacement { before, content: &content, report, unread, repeatable: false }.apply(path, context)
    }

    /// Returns the encoding to keep.
    fn require_nothing_lost(&self, old: &mut Opened, context: &ToolContext) -> Result<Encoding, Refusal> {
        let seen = require_seen(old, context);
        let bytes = old.load()?;
        let Some((text, encoding)) = encoding::decode(bytes) else {
            return refuse(format!("it has bytes that are not UTF-8 text, which `read` cannot show. {WAY_OUT}"));
        };
        if encoding.encode(&self.content) == bytes {
            return Ok(encoding);
        }
        seen?;
        let mask = Secrets::MASK;
        if self.content.matches(mask).count() > text.matches(mask).count() {
            return refuse(format!(
                "`{mask}` stands for a key, which this would destroy. Use `edit` on the other lines."
            ));
        }
        if let Some(line) = elision::find(&text, &self.content) {
            return refuse(format!(
                "`{line}` would replace the text that it stands for. Give all of it, or use `edit`."
            ));
        }
        Ok(encoding)
    }
}

fn require_seen(old: &Opened, context: &ToolContext) -> Result<(), Refusal> {
    let known_until = context.seen.known_until(&old.version.path, context.dialog_started);
    match context.seen.get(&old.version.path) {
        Some(seen) if seen.version != old.version.version => {
            refuse("it has changed since you last saw it. Read it again and keep that change, or use `edit`.")
        }
        Some(seen) if let Some(gap) = seen.unread.first() => refuse(format!(
            "you have read only part of it, and would lose the rest, from offset={}. {WAY_OUT}",
            gap.start
        )),
        None if disk::changed_at(&old.metadata) > known_until => {
            refuse("it has changed since you started, and you have not seen it. Read it first, or use `edit`.")
        }
        _ => Ok(()),
    }
}
