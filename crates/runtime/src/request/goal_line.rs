//! The text after `/goal`, in a chat or an editor.

use crate::{Error, Result, TaskOptions};

pub const USAGE: &str = "OBJECTIVE [--check 'COMMAND']... [--protect GLOB]... [--no-review]";
const OPTIONS: [&str; 3] = ["--check", "--protect", "--no-review"];

/// The objective is prose, in which an apostrophe opens nothing. It needs quotes only if it names an option.
pub fn read(line: &str) -> Result<TaskOptions> {
    let line = line.trim();
    let quoted = || {
        let mut words = shlex::split(line).filter(|_| line.starts_with(['"', '\'']))?.into_iter();
        with_options(&words.next()?, words)
    };
    let prose = || {
        let first_option = OPTIONS.iter().filter_map(|option| line.find(option)).min();
        let (objective, options) = line.split_at(first_option.unwrap_or(line.len()));
        with_options(objective.trim(), shlex::split(options)?.into_iter())
    };
    quoted().or_else(prose).ok_or_else(|| Error::Usage(format!("write /goal {USAGE}, with quotes around each command")))
}

fn with_options(objective: &str, mut words: impl Iterator<Item = String>) -> Option<TaskOptions> {
    let mut goal = TaskOptions { objective: Some(objective.into()), ..TaskOptions::default() };
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some(("--check", command)) => goal.checks.push(command.into()),
            Some(("--protect", glob)) => goal.protect.push(glob.into()),
            None if word == "--check" => goal.checks.push(words.next()?),
            None if word == "--protect" => goal.protect.push(words.next()?),
            None if word == "--no-review" => goal.no_review = true,
            _ => return None,
        }
    }
    (!objective.is_empty()).then_some(goal)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Option<(String, Vec<String>)> {
        read(text).ok().and_then(|options| Some((options.objective?, options.checks)))
    }

    #[test]
    fn a_goal_is_prose_and_then_options() {
        let checks = vec!["cargo fmt --check".to_string(), "true".to_string()];
        let line = "Don't \"break\" it --check 'cargo fmt --check' --check=true";
        assert_eq!(terms(line), Some(("Don't \"break\" it".into(), checks)));
        assert_eq!(terms("\"Add a --check flag\""), Some(("Add a --check flag".into(), vec![])));
        assert_eq!(terms("\"ls\" must work"), Some(("\"ls\" must work".into(), vec![])));
        assert_eq!(terms("- one\n- two"), Some(("- one\n- two".into(), vec![])));
    }

    #[test]
    fn a_goal_that_could_be_misread_is_refused() {
        for line in ["", "--check true", "Fix it --check cargo test", "Fix it --check 'open", "Fix it --check"] {
            assert_eq!(terms(line), None, "{line}");
        }
    }
}
