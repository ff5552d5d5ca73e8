//! Finding the failures that pipes hide in evidence.
//!
//! `pipefail` would not do: it takes a broken pipe and a search that finds nothing for failures, and it forgets all but
//! the last pipeline. So each stage is wrapped to note its exit, the line runs as it otherwise would, and the notes are
//! judged afterwards.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek};
use std::ops::ControlFlow;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use baton_transcript::headline;

use crate::output::{Part, Source};
use crate::syntax::{self, Operator, Pipeline, Stage};

/// Clear of those that scripts choose by hand.
const NOTES_DESCRIPTOR: u8 = 47;
const KILLED_BY_BROKEN_PIPE: i32 = 128 + libc::SIGPIPE;

pub struct Stages {
    /// The line to run, with `exits` as its input.
    pub line: String,
    /// Has no name. Gets a line for each stage that ends: the pipeline, the stage and its exit code.
    pub exits: File,
    typed: String,
    pipelines: Vec<Pipeline>,
}

pub struct HiddenFailure {
    pub code: i32,
    stage: String,
}

impl fmt::Display for HiddenFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { code, stage } = self;
        write!(
            formatter,
            "This does not pass as evidence: `{stage}` exited with {code} inside a pipeline. Run it without the pipe to \
             see why. If it is meant to fail, test its exit code."
        )
    }
}

/// The exit codes of one run of a pipeline, by stage.
type Run = BTreeMap<usize, i32>;

impl Stages {
    /// `None` if the line has no pipe. The file of exits is made beside `state`.
    pub fn watch(typed: &str, state: &Path) -> io::Result<Option<Self>> {
        if !typed.contains('|') {
            return Ok(None);
        }
        let (line, pipelines) = match syntax::pipelines(typed) {
            Some(mut pipelines) => {
                // A wrapper would stand between `kill $!` and a program in the background.
                pipelines.retain(|pipeline| pipeline.stages.len() > 1 && !pipeline.is_in_background);
                (wrap_stages(typed, &pipelines), pipelines)
            }
            // Most likely bash will refuse it too. If not, too strict is better than too lax.
            None => (format!("set -o pipefail; {typed}"), Vec::new()),
        };
        let path = state.with_extension("stages");
        let exits = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&path)?;
        std::fs::remove_file(&path)?;
        let line = format!("exec {NOTES_DESCRIPTOR}>&0 </dev/null; {line}");
        Ok(Some(Self { line, exits, typed: typed.into(), pipelines }))
    }

    /// The first one, once the line has run and printed `output`.
    pub fn hidden_failure(&self, output: &Path) -> io::Result<Option<HiddenFailure>> {
        let mut broken_pipes = 0;
        let mut reported = None;
        for (pipeline, runs) in self.pipelines.iter().zip(self.runs()?) {
            for (run, index) in failed_stages(pipeline, &runs) {
                if may_be_broken_pipe(pipeline, run, index) {
                    broken_pipes += 1;
                    if reported.is_none() {
                        reported = Some(count_broken_pipes(output)?);
                    }
                    if Some(broken_pipes) <= reported {
                        continue;
                    }
                }
                let stage = headline(&self.typed[pipeline.stages[index].span.clone()]);
                return Ok(Some(HiddenFailure { code: run[&index], stage }));
            }
        }
        Ok(None)
    }

    /// For each pipeline, its runs in order.
    fn runs(&self) -> io::Result<Vec<Vec<Run>>> {
        let mut runs = vec![Vec::<Run>::new(); self.pipelines.len()];
        (&self.exits).rewind()?;
        for note in BufReader::new(&self.exits).lines() {
            let numbers: Vec<usize> = note?.split(' ').map_while(|number| number.parse().ok()).collect();
            let &[pipeline, stage, code] = numbers.as_slice() else { continue };
            let Some(runs) = runs.get_mut(pipeline) else { continue };
            match runs.last_mut() {
                Some(run) if !run.contains_key(&stage) => run.extend([(stage, code as i32)]),
                _ => runs.push(Run::from([(stage, code as i32)])),
            }
        }
        Ok(runs)
    }
}

/// The stages before the last that failed, each with its run, unless the line itself dealt with that.
fn failed_stages<'a>(pipeline: &Pipeline, runs: &'a [Run]) -> Vec<(&'a Run, usize)> {
    let last_stage = pipeline.stages.len() - 1;
    let mut failed = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        let failed_openly = run.get(&last_stage).is_some_and(|code| *code != 0);
        // As when a loop asks a server until it answers.
        let was_handled = number + 1 < runs.len() || pipeline.followed_by == Operator::Or;
        if failed_openly && was_handled && !pipeline.is_negated {
            continue;
        }
        for (&index, &code) in run.range(..last_stage) {
            let found_nothing = code == 1 && is_search(&pipeline.stages[index]);
            let is_an_answer = found_nothing && (failed_openly || expects_nothing(pipeline, index));
            if code != 0 && code != KILLED_BY_BROKEN_PIPE && !is_an_answer {
                failed.push((run, index));
            }
        }
    }
    failed
}

/// A stage runs in a subshell anyway, so two more change nothing for it. The outer one sees how the inner one ended.
fn wrap_stages(typed: &str, pipelines: &[Pipeline]) -> String {
    let mut insertions = Vec::new();
    for (number, pipeline) in pipelines.iter().enumerate() {
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let note = format!("builtin echo {number} {index} $? >&{NOTES_DESCRIPTOR}");
            insertions.push((stage.span.start, format!("( trap '{note}' EXIT; ( ")));
            insertions.push((stage.span.end, " ) )".into()));
        }
    }
    insertions.sort_by_key(|(offset, _)| *offset);
    let mut line = String::new();
    let mut copied = 0;
    for (offset, text) in insertions {
        line += &typed[copied..offset];
        line += &text;
        copied = offset;
    }
    line + &typed[copied..]
}

fn program(stage: &Stage) -> &str {
    stage.call().first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// These exit with 1 when they find nothing, and with more when they fail.
fn is_search(stage: &Stage) -> bool {
    let is_git_grep = program(stage) == "git" && stage.call().get(1).is_some_and(|word| word == "grep");
    is_git_grep || matches!(program(stage), "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "pgrep")
}

/// Whether finding nothing is a result that the line goes on to use: it is counted, or taken as a text.
fn expects_nothing(pipeline: &Pipeline, search: usize) -> bool {
    let counts = |stage: &Stage| program(stage) == "wc" || (is_search(stage) && has_option(stage, "c", &["--count"]));
    pipeline.is_substituted || pipeline.stages[search..].iter().any(counts)
}

fn has_option(stage: &Stage, letters: &str, long_names: &[&str]) -> bool {
    stage.call().iter().any(|word| match word.strip_prefix('-') {
        Some(rest) if rest.starts_with('-') => long_names.iter().any(|name| word.starts_with(name)),
        Some(rest) => rest.contains(|letter| letters.contains(letter)),
        None => false,
    })
}

/// Python, Node and Rust ignore the signal and exit as they do for any error. It can only have been a broken pipe if
/// the next stage may have left early.
fn may_be_broken_pipe(pipeline: &Pipeline, run: &Run, index: usize) -> bool {
    let reader = &pipeline.stages[index + 1];
    let reads_all = if is_search(reader) {
        !has_option(reader, "qmlL", &["--quiet", "--silent", "--max-count", "--files-with"])
    } else {
        matches!(program(reader), "tail" | "tee" | "cat" | "wc" | "sort" | "uniq" | "tr" | "cut")
    };
    let reader_died = run.get(&(index + 1)) == Some(&KILLED_BY_BROKEN_PIPE);
    matches!(run.get(&index), Some(1 | 101 | 120)) && (!reads_all || reader_died)
}

/// How many programs said that they died of one.
fn count_broken_pipes(output: &Path) -> io::Result<usize> {
    const SIGNS: [&str; 3] = ["Broken pipe", "broken pipe", "write EPIPE"];
    let source = Source::open(output)?;
    let mut count = 0;
    source.scan(source.total_bytes()?, |_, part| {
        if let Part::Line(line) = part {
            let line = String::from_utf8_lossy(line);
            count += usize::from(SIGNS.iter().any(|sign| line.contains(sign)));
        }
        ControlFlow::Continue(())
    })?;
    Ok(count)
}
