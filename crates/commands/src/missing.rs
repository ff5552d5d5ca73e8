//! Telling, without running it, that a line names a program which does not exist.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use baton_sandbox::Reach;

use crate::syntax::{self, Operator, is_built_in};

/// The program that `line` would run first in `folder`, if it is certain that there is none and that no work in that
/// folder could supply it.
pub fn missing_program(line: &str, folder: &Path) -> Option<String> {
    missing_with(line, folder, |name| std::env::var_os(name))
}

fn missing_with(line: &str, folder: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Option<String> {
    let program = first_program(line)?;
    let may_be_function = variable("BASH_ENV").is_some() || variable(&format!("BASH_FUNC_{program}%%")).is_some();
    (!may_be_function && !may_be_on_path(&program, &variable("PATH")?, folder)).then_some(program)
}

/// Only a bare name, which the line needs and before which it does nothing that could matter.
fn first_program(line: &str) -> Option<String> {
    if line.contains('`') {
        return None;
    }
    let pipelines = syntax::pipelines(line)?;
    for (index, pipeline) in pipelines.iter().enumerate() {
        let stage = &pipeline.stages[0];
        // A pipeline is listed before one that holds it, and whether an inner one runs is not known.
        if pipelines[index + 1..].iter().any(|later| later.stages[0].span.start < stage.span.start) {
            return None;
        }
        let program = stage.call().first()?;
        if stage.words.iter().any(|word| word.starts_with("PATH=") || word.starts_with("PATH+=")) {
            return None;
        }
        if matches!(program.as_str(), "cd" | "pushd" | "set") && pipeline.stages.len() == 1 {
            match pipeline.followed_by {
                Operator::And | Operator::Sequence => continue,
                Operator::Or | Operator::Background => return None,
            }
        }
        let has_fallback = pipelines[index..].iter().any(|later| later.followed_by == Operator::Or);
        let is_bare = program.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte));
        return (is_bare && !is_built_in(program) && !pipeline.is_negated && !has_fallback).then(|| program.clone());
    }
    None
}

fn may_be_on_path(program: &str, path: &OsStr, folder: &Path) -> bool {
    let mut reach = Reach::of(folder);
    std::env::split_paths(path).any(|entry| reach.includes(&entry) || entry.join(program).symlink_metadata().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missing(line: &str, path: &str) -> Option<String> {
        missing_with(line, Path::new("/no/such/workspace"), |name| (name == "PATH").then(|| path.into()))
    }

    #[test]
    fn a_misspelt_program_is_named() {
        for line in ["pytets -q", "FOO='a b' pytets", "set -e\ncd sub && pytets | tail", "2>&1 pytets && ls # why"] {
            assert_eq!(missing(line, "/bin:/usr/bin").as_deref(), Some("pytets"), "{line}");
        }
    }

    #[test]
    fn what_could_come_to_exist_is_not() {
        let lines = [
            "",
            "sh x",
            "./check.sh",
            ".venv/bin/pytets",
            "source env.sh && pytets",
            "ls && pytets",
            "PATH=bin pytets",
            "PATH=bin; pytets",
            "A=$(sh install) pytets",
            "$RUNNER -q",
            "pytets || ls",
            "! pytets",
            "if pytets; then :; fi",
            "f() { pytets; }; ls",
            "[[ -f x ]]",
            "pytets 'unclosed",
        ];
        for line in lines {
            assert_eq!(missing(line, "/bin:/usr/bin"), None, "{line}");
        }
        for path in ["/bin:/no/such/workspace/.venv/bin", "node_modules/.bin:/bin", "/bin:"] {
            assert_eq!(missing("pytets", path), None, "{path}");
        }
    }
}
