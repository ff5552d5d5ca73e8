//! macOS, through `sandbox-exec`. Compiled and unit-tested everywhere, but untried on a Mac.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::resolve::Resolver;
use crate::rules::{Access, Rules, is_inside};
use crate::{Policy, Unsupported};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Another process's environment can be read through `sysctl` too, so both ways are closed. `mktemp`, `xcrun` and clang
/// write in the user's folders under `/var/folders`, whatever `TMPDIR` says.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* signal process-info* appleevent-send lsopen job-creation)
(allow signal process-info* (target same-sandbox))
(allow process-info-listpids)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/(T/|C/clang)"))
(deny network-outbound (remote unix-socket))
"#;
const ONLINE: &str = "(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n";
const OFFLINE: &str = "(deny network* (local ip) (remote ip))\n";

/// The confinement in force, in a line for a person.
pub fn level() -> Result<String, Unsupported> {
    let found = Path::new(PROGRAM).exists().then(|| "sandbox-exec confines files and signals (untried)".into());
    found.ok_or(Unsupported("this system has neither Landlock nor sandbox-exec"))
}

/// A profile, and the paths that it takes as parameters so that none can be read as profile text.
pub struct Confinement {
    profile: String,
    paths: Vec<PathBuf>,
}

impl Confinement {
    pub fn new(policy: &Policy) -> io::Result<Self> {
        level()?;
        Ok(Self::from_rules(&Rules::new(policy, &mut Resolver::default()), policy.settings().network))
    }

    fn from_rules(rules: &Rules, network: bool) -> Self {
        let mut this = Self { profile: [BASE, if network { ONLINE } else { OFFLINE }].concat(), paths: Vec::new() };
        let hidden = rules.hidden.iter().map(|path| (path, None));
        let mut entries: Vec<_> =
            hidden.chain(rules.grants.iter().map(|(path, access)| (path, Some(*access)))).collect();
        // The last matching line wins, so folders come before what is in them.
        entries.sort();
        for (path, access) in entries {
            let verdict = match access {
                None => "deny file-read-data file-write* network-outbound",
                Some(Access::Read) => "allow file-read-data",
                Some(Access::Write) => "allow file-read-data file-write* network-outbound",
            };
            this.add(verdict, "subpath", path);
        }
        // Renaming a folder would carry what is hidden in it out from under its rule.
        let mut above: Vec<_> =
            rules.hidden.iter().flat_map(|path| path.ancestors().filter(|up| is_inside(path, up))).collect();
        above.sort();
        above.dedup();
        for folder in above {
            this.add("deny file-write-unlink", "literal", folder);
        }
        this
    }

    fn add(&mut self, verdict: &str, filter: &str, path: &Path) {
        self.profile += &format!("({verdict} ({filter} (param \"P{}\")))\n", self.paths.len());
        self.paths.push(path.into());
    }

    /// Rules name paths, so they outlast changes to the folders.
    pub fn is_current(&self) -> bool {
        true
    }

    pub fn apply(&self, command: &mut Command) {
        let mut wrapper = Command::new(PROGRAM);
        for (index, path) in self.paths.iter().enumerate() {
            wrapper.arg(OsString::from_iter([format!("-DP{index}=").as_ref(), path.as_os_str()]));
        }
        wrapper.args(["-p", &self.profile, "--"]).arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => wrapper.env(name, value),
                None => wrapper.env_remove(name),
            };
        }
        if let Some(folder) = command.get_current_dir() {
            wrapper.current_dir(folder);
        }
        *command = wrapper;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confinement(network: bool) -> Confinement {
        let grants = vec![("/u/.baton/co\")".into(), Access::Write), ("/u".into(), Access::Write)];
        Confinement::from_rules(&Rules { grants, hidden: vec!["/u/.baton".into()] }, network)
    }

    #[test]
    fn inner_rules_come_last_and_paths_stay_out_of_the_profile() {
        let Confinement { profile, paths } = confinement(true);
        assert_eq!(paths, ["/u", "/u/.baton", "/u/.baton/co\")", "/", "/u"].map(PathBuf::from));
        let lines: Vec<_> = profile.lines().filter(|line| line.contains("param")).collect();
        assert_eq!(
            lines,
            [
                r#"(allow file-read-data file-write* network-outbound (subpath (param "P0")))"#,
                r#"(deny file-read-data file-write* network-outbound (subpath (param "P1")))"#,
                r#"(allow file-read-data file-write* network-outbound (subpath (param "P2")))"#,
                r#"(deny file-write-unlink (literal (param "P3")))"#,
                r#"(deny file-write-unlink (literal (param "P4")))"#,
            ]
        );
        assert!(!profile.contains(OFFLINE) && confinement(false).profile.contains(OFFLINE));
    }

    #[test]
    fn the_wrapper_keeps_arguments_folder_and_variables() {
        let mut command = Command::new("git");
        command.arg("status").current_dir("/u").env("A", "1");
        confinement(true).apply(&mut command);
        let arguments: Vec<_> = command.get_args().collect();
        assert_eq!((command.get_program(), arguments[0]), (PROGRAM.as_ref(), "-DP0=/u".as_ref()));
        assert_eq!(arguments[arguments.len() - 3..], ["--", "git", "status"]);
        assert_eq!((command.get_current_dir(), command.get_envs().len()), (Some(Path::new("/u")), 1));
    }
}
