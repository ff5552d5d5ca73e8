//! The text after `/goal`, in a chat or an editor.

use crate::{Error, Result, TaskOptions};

pub const USAGE: &str = "OBJECTIVE [--check 'COMMAND']... [--protect GLOB]... [--no-review] [--plan] \
    [--branch NAME [--from REF] [--pr]] [--minimize|--maximize 'COMMAND' [--target N] [--samples N]]";
const OPTIONS: [&str; 11] = [
    "--check",
    "--protect",
    "--no-review",
    "--plan",
    "--branch",
    "--from",
    "--pr",
    "--minimize",
    "--maximize",
    "--target",
    "--samples",
];

/// The objective is prose, in which an apostrophe opens nothing. It needs quotes only if it names an option.
pub fn read(line: &str) -> Result<TaskOptions> {
    let line = line.trim();
    let quoted = || {
        let mut words = shlex::split(line).filter(|_| line.starts_with(['"', '\'']))?.into_iter();
        with_options(&words.next()?, words)
    };
    let prose = || {
        let name_at = |at: usize| line[at..].split(|char: char| char == '=' || char.is_whitespace()).next();
        let mut dashes = line.match_indices("--").map(|(at, _)| at);
        let first_option = dashes.find(|at| name_at(*at).is_some_and(|name| OPTIONS.contains(&name)));
        let (objective, options) = line.split_at(first_option.unwrap_or(line.len()));
        with_options(objective.trim(), shlex::split(options)?.into_iter())
    };
    quoted().or_else(prose).ok_or_else(|| Error::Usage(format!("write /goal {USAGE}, with quotes around each command")))
}

fn with_options(objective: &str, mut words: impl Iterator<Item = String>) -> Option<TaskOptions> {
    let mut goal = TaskOptions { objective: Some(objective.into()), ..TaskOptions::default() };
    while let Some(word) = words.next() {
        let (name, mut attached) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
        let is_bare = attached.is_none();
        let mut value = || attached.take().map(String::from).or_else(|| words.next());
        match name {
            "--check" => goal.checks.push(value()?),
            "--protect" => goal.protect.push(value()?),
            "--branch" => goal.branch.name = Some(value()?),
            "--from" => goal.branch.from = Some(value()?),
            "--minimize" => goal.measure.minimize = Some(value()?),
            "--maximize" => goal.measure.maximize = Some(value()?),
            "--target" => goal.measure.target = Some(value()?.parse().ok()?),
            "--samples" => goal.measure.samples = Some(value()?.parse().ok()?),
            "--no-review" if is_bare => goal.no_review = true,
            "--plan" if is_bare => goal.plan = true,
            "--pr" if is_bare => goal.branch.pull_request = Some(true),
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
    fn a_goal_takes_a_branch_a_plan_and_a_number() {
        let goal = read("Drop --pretty --plan --branch=fast --pr --minimize './bench -q' --target -1e3").unwrap();
        assert_eq!((goal.objective.as_deref(), goal.plan), (Some("Drop --pretty"), true));
        assert_eq!((goal.branch.name.as_deref(), goal.branch.pull_request), (Some("fast"), Some(true)));
        assert_eq!((goal.measure.minimize.as_deref(), goal.measure.target), (Some("./bench -q"), Some(-1000.0)));
    }

    #[test]
    fn a_goal_that_could_be_misread_is_refused() {
        for line in ["", "--check true", "Fix it --check cargo test", "Fix it --check 'open", "Fix it --check"] {
            assert_eq!(terms(line), None, "{line}");
        }
    }
}
