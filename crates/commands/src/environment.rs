//! The variables that a command gets.

use std::ffi::{OsStr, OsString};

use baton_transcript::Secrets;

use crate::spec::{Author, Spec};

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

/// Where `git -c` keeps its settings, which win over every file.
const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
/// The sandbox hides signing keys, so git would fail for a person who signs.
const UNSIGNED: &str = "'commit.gpgSign=false' 'tag.gpgSign=false' 'tag.forceSignAnnotated=false' 'push.gpgSign=false'";

#[derive(Clone)]
pub struct Environment {
    /// The providers' keys. A variable that holds one reaches no command.
    pub keys: Secrets,
    pub key_variables: Vec<String>,
    /// These reach only the person's commands.
    pub secret_variables: Vec<String>,
    pub extra: Vec<(String, OsString)>,
}

impl Environment {
    /// A later entry replaces an earlier one of the same name.
    pub fn variables(&self, spec: &Spec) -> Vec<(OsString, OsString)> {
        let allowed = |(name, value): &(OsString, OsString)| {
            let among = |names: &[String]| names.iter().any(|listed| name == listed.as_str());
            let is_key = among(&self.key_variables) || self.keys.find(value.as_encoded_bytes()).is_some();
            let is_withheld = is_key || (spec.author != Author::Person && among(&self.secret_variables));
            !is_withheld || among(&spec.policy.settings().env)
        };
        let caches = spec.policy.cache_variables(&spec.command);
        let inherited: Vec<_> = std::env::vars_os().filter(allowed).collect();
        let unsigned = spec.policy.settings().enabled.then(|| without_signing(&inherited));
        inherited
            .into_iter()
            .chain(unsigned)
            .chain(caches.into_iter().map(|(name, path)| (name.into(), path.into())))
            .chain(UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())))
            .chain([("PWD".into(), spec.policy.folder().into())])
            .chain(self.extra.iter().chain(&spec.variables).map(|(name, value)| (name.into(), value.clone())))
            .collect()
    }
}

fn without_signing(inherited: &[(OsString, OsString)]) -> (OsString, OsString) {
    let own = inherited.iter().filter(|(name, value)| name == GIT_SETTINGS && !value.is_empty());
    let settings: Vec<&OsStr> = own.map(|(_, value)| value.as_os_str()).chain([UNSIGNED.as_ref()]).collect();
    (GIT_SETTINGS.into(), settings.join(" ".as_ref()))
}
