//! The variables that a command gets.

use std::ffi::OsString;

use baton_sandbox::Policy;
use baton_transcript::Secrets;

/// Nobody is there to page, edit or answer.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // Takes the prepared message, so that `git rebase --continue` goes through.
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PIP_NO_INPUT", "1"),
    // A job that holds back its output looks overdue.
    ("PYTHONUNBUFFERED", "1"),
];

pub struct Environment {
    pub secrets: Secrets,
    pub withheld: Vec<String>,
    pub extra: Vec<(String, OsString)>,
}

impl Environment {
    /// A later entry replaces an earlier one of the same name.
    pub fn variables(&self, policy: &Policy) -> Vec<(OsString, OsString)> {
        let allowed = |(name, value): &(OsString, OsString)| {
            let among = |names: &[String]| names.iter().any(|listed| name == listed.as_str());
            let holds_secret = || self.secrets.values().iter().any(|secret| value.to_string_lossy().contains(secret));
            among(&policy.settings().env) || !(among(&self.withheld) || holds_secret())
        };
        std::env::vars_os()
            .filter(allowed)
            .chain(UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())))
            .chain([("PWD".into(), policy.folder().into())])
            .chain(self.extra.iter().map(|(name, value)| (name.into(), value.clone())))
            .collect()
    }
}
