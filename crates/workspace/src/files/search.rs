//! `search`: lines that match a pattern, or files that match a glob.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use baton_transcript::ToolOutput;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{PAGE_BYTES, Refusal, Tool, ToolContext, excerpt};
use crate::disk;
use crate::globs::Globs;
use crate::walk::{Entry, Walk};

/// A search that finds more than this needs narrowing, not reading.
const FOUND_BYTES: usize = PAGE_BYTES / 2;
const LINE_LIMIT_BYTES: usize = 128 << 20;
/// More could fill the result before its first match.
const MOST_CONTEXT_LINES: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pattern: Option<String>,
    glob: Option<String>,
    path: Option<String>,
    context: Option<usize>,
}

impl Tool for Search {
    fn path(&self) -> &str {
        given(&self.path).unwrap_or(".")
    }

    fn run(&self, context: &ToolContext) -> Result<ToolOutput, Refusal> {
        let start = context.readable(self.path())?;
        let metadata = start.metadata()?;
        let matcher = given(&self.pattern).map(matcher).transpose()?;
        let globs = given(&self.glob).map(globs).transpose()?;
        let context_lines = self.context.unwrap_or(0).min(MOST_CONTEXT_LINES);
        let query = Query { context, start: &start, matcher, globs, context_lines, found: RwLock::default() };
        if metadata.is_dir() {
            query.walk();
        } else {
            disk::require_file(&metadata)?;
            // A file that was asked for by name is searched even if it is binary.
            query.visit_file(&start, &mut query.worker(BinaryDetection::convert(0)));
        }
        let between_files = if context_lines > 0 && query.matcher.is_some() { "--\n" } else { "" };
        Ok(ToolOutput::ok(query.found.into_inner().unwrap_or_else(PoisonError::into_inner).render(between_files)))
    }
}

/// Models often send an empty string for an argument that they mean to leave out.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

fn matcher(pattern: &str) -> Result<RegexMatcher, Refusal> {
    let invalid = |error: &dyn std::error::Error| {
        Refusal::Because(format!(
            "`pattern` must be a regular expression for one line; escape literal symbols. {error}"
        ))
    };
    // The builder puts the pattern in a group, which would show in its errors and make `a)(b` valid.
    regex_syntax::ParserBuilder::new().utf8(false).build().parse(pattern).map_err(|error| invalid(&error))?;
    RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern).map_err(|error| invalid(&error))
}

/// `!*.md` alone means every file but those.
fn globs(glob: &str) -> Result<Globs, Refusal> {
    let globs = if glob.starts_with('!') { Globs::new(&["*", glob]) } else { Globs::new(&[glob]) };
    globs.map_err(|error| Refusal::Because(error.to_string()))
}

struct Query<'a> {
    context: &'a ToolContext,
    start: &'a Path,
    matcher: Option<RegexMatcher>,
    globs: Option<Globs>,
    context_lines: usize,
    found: RwLock<Found>,
}

/// Each thread has its own copy of the matcher, whose scratch space they would otherwise fight over.
type Worker = Option<(Searcher, RegexMatcher)>;

impl Query<'_> {
    fn worker(&self, binary: BinaryDetection) -> Worker {
        let mut builder = SearcherBuilder::new();
        builder.line_terminator(LineTerminator::crlf()).binary_detection(binary).heap_limit(Some(LINE_LIMIT_BYTES));
        builder.before_context(self.context_lines).after_context(self.context_lines);
        self.matcher.clone().map(|matcher| (builder.build(), matcher))
    }

    fn walk(&self) {
        let walk = Walk::new(self.start, self.context.policy.folder(), &[".gitignore", ".ignore"]);
        walk.run(|| self.worker(BinaryDetection::quit(0)), |worker, entry| self.visit(entry, worker));
    }

    /// Says whether to enter a folder.
    fn visit(&self, Entry { path, kind, .. }: &Entry, worker: &mut Worker) -> bool {
        if self.found.read().unwrap_or_else(PoisonError::into_inner).has_no_room_for(path) {
            return false;
        }
        if (kind.is_file() || (kind.is_symlink() && worker.is_none())) && self.is_picked(path) {
            self.visit_file(path, worker);
        }
        kind.is_dir() && self.context.policy.check_read(path).is_ok()
    }

    /// A glob may be written from the folder that is searched, or from the workspace.
    fn is_picked(&self, path: &Path) -> bool {
        let Some(globs) = &self.globs else { return true };
        let bases = [self.start, self.context.policy.folder()];
        bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|relative| globs.cover(relative)))
    }

    fn visit_file(&self, path: &Path, worker: &mut Worker) {
        let shown = self.context.shown(path).to_string_lossy();
        let mut lines = String::new();
        match worker {
            None => lines = format!("{shown}\n"),
            Some((searcher, matcher)) => {
                let sink = Printer { shown: &shown, matcher, lines: &mut lines };
                match open(path).and_then(|content| searcher.search_reader(&*matcher, content, sink)) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        lines += &format!("[{shown} was not searched to its end: {error}]\n");
                    }
                    _ => {}
                }
            }
        }
        if !lines.is_empty() && self.context.policy.check_read(path).is_ok() {
            self.found.write().unwrap_or_else(PoisonError::into_inner).add(path, lines);
        }
    }
}

/// A small file then costs one read, and not one more for its BOM and another to find its end.
fn open(path: &Path) -> io::Result<impl Read> {
    const BUFFER_BYTES: u64 = 64 << 10;
    let (file, metadata) = disk::open_file(path)?;
    // The files in /proc claim to be empty.
    let bytes = if metadata.len() == 0 { u64::MAX } else { metadata.len() };
    Ok(BufReader::with_capacity(bytes.min(BUFFER_BYTES) as usize, file.take(bytes)))
}

/// Writes one file's results. Lines of context leave out the path, which the match among them gives.
struct Printer<'a> {
    shown: &'a str,
    matcher: &'a RegexMatcher,
    lines: &'a mut String,
}

impl Printer<'_> {
    /// Says whether there is room for more.
    fn print(&mut self, line: fmt::Arguments) -> io::Result<bool> {
        writeln!(self.lines, "{line}").map_err(io::Error::other)?;
        Ok(self.lines.len() <= FOUND_BYTES)
    }
}

impl Sink for Printer<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        let focus = self.matcher.find(line.bytes()).map_err(io::Error::other)?.map_or(0, |found| found.start());
        let (shown, number) = (self.shown, line.line_number().unwrap_or(0));
        self.print(format_args!("{shown}:{number}:{}", excerpt(line.bytes(), focus)))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.print(format_args!("{}-{}", line.line_number().unwrap_or(0), excerpt(line.bytes(), 0)))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.print(format_args!("--"))
    }
}

/// The first results in path order, whichever order the threads find them in.
#[derive(Default)]
struct Found {
    files: BTreeMap<PathBuf, String>,
    bytes: usize,
}

impl Found {
    fn has_no_room_for(&self, path: &Path) -> bool {
        self.bytes > FOUND_BYTES && self.files.last_key_value().is_some_and(|(last, _)| last.as_path() < path)
    }

    fn add(&mut self, path: &Path, lines: String) {
        self.bytes += lines.len();
        self.files.insert(path.into(), lines);
        while let Some(last) = self.files.last_entry().filter(|last| self.bytes - last.get().len() > FOUND_BYTES) {
            self.bytes -= last.remove().len();
        }
    }

    fn render(self, between_files: &str) -> String {
        let mut text = self.files.into_values().collect::<Vec<_>>().join(between_files);
        if text.is_empty() {
            return "No matches. Ignored files are searched only when `path` names them.".into();
        }
        if text.len() > FOUND_BYTES {
            let end = memchr::memrchr(b'\n', &text.as_bytes()[..FOUND_BYTES]).map_or(0, |end| end + 1);
            text.replace_range(end.., "\n[There is more. Narrow the search with `pattern`, `glob` or `path`.]");
        }
        text
    }
}
