//! What the real `gh` needs and prints.

use crate::github::{GitHub, HOST};
use crate::rig::{OBJECTIVE, Printed, Rig};
use crate::words::*;

const RUN: &str = "run 'Get the orchard ready' --id t --branch fix --pr --check true --no-review";

struct Person {
    rig: Rig,
    github: GitHub,
    is_logged_in: bool,
}

impl Person {
    /// Each remote is a name and an owner. Git pushes to a folder in the place of its address.
    fn with_remotes(remotes: &[(&str, &str)]) -> Self {
        let rig = Rig::new(lead(
            ["fig", "plum", "lime"].map(|tree| shell(&format!("echo {tree} >> trees.txt")).and(claim())),
        ));
        let folder = rig.root.path().join("github");
        rig.shell(&format!("git branch -M trunk; git config url.{}/.pushInsteadOf http://{HOST}/", folder.display()));
        for (name, owner) in remotes {
            rig.shell(&format!("git clone -q --bare . ../github/{owner}/trees.git"));
            rig.shell(&format!("git remote add {name} http://{HOST}/{owner}/trees.git"));
        }
        Self { rig, github: GitHub::serve(folder), is_logged_in: true }
    }

    #[track_caller]
    fn runs(&self, arguments: &str, code: i32) -> Printed {
        let mut command = self.rig.command(arguments);
        if self.is_logged_in {
            command.envs([("GH_HOST", HOST), ("GH_TOKEN", "made-up-token-4f1c9a7e")]);
        }
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, &self.github.address)));
        command.envs([("GH_NO_UPDATE_NOTIFIER", "1"), ("GH_TELEMETRY", "false"), ("DO_NOT_TRACK", "1")]);
        self.rig.spawn(&mut command).exits(code)
    }

    #[track_caller]
    fn only_pull(&self) -> Value {
        let [pull] = self.github.pulls().try_into().unwrap();
        pull
    }

    /// A second task carries on the pushed branch, from a clone that has no such branch of its own.
    #[track_caller]
    fn finds_the_pull_again(&self) {
        self.rig.shell("git branch -D fix");
        let printed = self.runs(&format!("{} --from origin/fix", RUN.replace("--id t", "--id u")), 0);
        assert_has(&printed.stdout, &[&format!("pull request {}\n", self.only_pull()["url"].as_str().unwrap())]);
    }
}

#[test]
#[ignore = "needs gh"]
fn the_base_is_the_branch_of_the_start_once_that_is_pushed() {
    let person = Person::with_remotes(&[("origin", "grower")]);
    person.rig.shell("git switch -qc spring");
    assert_has(&person.runs(RUN, 3).stderr, &["on the branch fix, but", "Base ref must be a branch"]);
    person.rig.shell("git push -q origin spring");
    assert_has(&person.runs("resume t", 0).stdout, &["pull request http://github.localhost/grower/trees/pull/1\n"]);
    let pull = person.only_pull();
    assert_eq!([&pull["baseRefName"], &pull["headRefName"], &pull["title"]], ["spring", "fix", OBJECTIVE]);
    assert_has(pull["body"].as_str().unwrap(), &["## Proved", "trees.txt"]);
}

#[test]
#[ignore = "needs gh"]
fn a_start_on_no_branch_asks_for_the_default_one_and_an_open_request_is_kept() {
    let person = Person::with_remotes(&[("origin", "grower"), ("mirror", "keeper")]);
    person.rig.shell("git switch -q --detach");
    person.runs(RUN, 0);
    assert_eq!(person.only_pull()["baseRefName"], "trunk");
    person.finds_the_pull_again();
}

#[test]
#[ignore = "needs gh"]
fn a_forks_branch_is_offered_to_the_upstream() {
    let person = Person::with_remotes(&[("origin", "grower"), ("upstream", "orchard")]);
    person.runs(RUN, 0);
    let pull = person.only_pull();
    assert_eq!([&pull["repositoryId"], &pull["headRepositoryOwner"]["login"]], ["orchard", "grower"]);
    person.finds_the_pull_again();
}

#[test]
#[ignore = "needs gh"]
fn without_a_login_no_work_begins_and_a_late_request_keeps_the_branch() {
    let mut person = Person::with_remotes(&[("origin", "grower")]);
    person.is_logged_in = false;
    assert_has(&person.runs(RUN, 2).stderr, &["gh auth login"]);
    assert_eq!(person.rig.calls("main"), 0);
    person.runs(&RUN.replace("--pr", ""), 0);
    assert_has(&person.runs("resume t --pr", 3).stderr, &["on the branch fix, but", "gh auth login"]);
    person.is_logged_in = true;
    person.runs("resume t", 0);
    person.only_pull();
}

#[test]
#[ignore = "needs gh"]
fn a_remote_that_is_not_on_github_is_named_as_the_trouble() {
    let person = Person::with_remotes(&[("origin", "grower")]);
    person.rig.shell("git remote set-url origin ../github/grower/trees.git");
    assert_has(&person.runs(RUN, 2).stderr, &["none of the git remotes", "`pull_request`"]);
    person.runs(&RUN.replace("--pr", ""), 0);
    assert_has(&person.runs("resume t --pr", 3).stderr, &["none of the git remotes", "`pull_request`", "--no-pr"]);
    assert_eq!(person.rig.shell("git rev-parse origin/fix"), person.rig.shell("git rev-parse fix"));
    person.runs("resume t --no-pr", 0);
    assert!(person.github.pulls().is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_follow_up_joins_an_open_request_and_gets_its_own_after_a_merge() {
    let person = Person::with_remotes(&[("origin", "grower")]);
    person.runs(RUN, 0);
    assert_has(&person.runs("resume t --objective Plums --no-review", 0).stdout, &["pull/1\n"]);
    person.only_pull();
    person.github.merge_all();
    assert_has(&person.runs("resume t --objective Limes --no-review", 0).stdout, &["pull/2\n"]);
    assert_eq!(person.github.pulls()[1]["title"], "Limes");
}
