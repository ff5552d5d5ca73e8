//! Starting a command line, and explaining what the sandbox did to it.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::process::Command;

use baton_sandbox::{Confinement, Policy};
use rustix::process::Pid;

use crate::request::Request;
use crate::spec::Exit;
use crate::syntax::is_built_in;

pub fn spawn(
    request: &Request,
    line: &str,
    input: Option<&File>,
    confinement: &Confinement,
    printing_end: PipeWriter,
) -> io::Result<Pid> {
    let folder = request.spec.policy.folder();
    let start = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).envs(request.variables.iter().map(|(name, value)| (name, value))).current_dir(folder);
        confinement.apply(&mut command);
        if let Some(input) = input {
            command.stdin(input.try_clone()?);
        }
        // In a group of its own, `kill 0` spares the keeper.
        command.process_group(0).stdout(printing_end.try_clone()?).stderr(printing_end.try_clone()?);
        command.spawn().map(|child| Pid::from_child(&child))
    };
    // Starting bash takes longer than most small programs do. If the program will not start, bash says why. On macOS
    // that failure would not show here, since what starts is `sandbox-exec`.
    let needs_bash = cfg!(target_os = "macos") || request.variables.iter().any(|(name, _)| name == "BASH_ENV");
    if let Some(Ok(pid)) = plain_words(line).filter(|_| !needs_bash).map(|words| start(&words)) {
        return Ok(pid);
    }
    start(&["bash", "--norc", "-c", "--", line]).map_err(|error| {
        io::Error::other(match error.kind() {
            io::ErrorKind::ArgumentListTooLong => "The command is too long. Write it to a file, and run that.".into(),
            _ if !folder.is_dir() => format!("The folder {} is gone.", folder.display()),
            _ => format!("bash would not start: {error}."),
        })
    })
}

/// A line that holds back the standard output of `line` until it has ended. A mark stands in for an empty one.
pub fn with_stdout_last(line: &str) -> String {
    let line = line.replace('\'', r"'\''");
    format!(
        r#"out=$(mktemp) || exit; bash --norc -c -- '{line}' >"$out"; code=$?; echo
        if grep -q '[^[:space:]]' "$out"; then cat "$out"; else echo '(no standard output)'; fi; rm "$out"; exit $code"#
    )
}

/// The words of a line in which bash would find nothing to do but look up a program.
fn plain_words(line: &str) -> Option<Vec<&str>> {
    let is_plain = line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_./,:=+@".contains(&byte));
    let words: Vec<_> = is_plain.then(|| line.split_whitespace().collect())?;
    let program = *words.first()?;
    (!program.contains(['=', '/']) && !is_built_in(program)).then_some(words)
}

/// The kernel does not say that the sandbox was the cause, so this goes by how the output looks.
pub fn explain_denial(output: &mut String, exit: &Exit, policy: &Policy) {
    const NETWORK: &[&str] = &["etwork is unreachable", "ENETUNREACH", "ot resolve", "name resolution", "EAI_AGAIN"];
    const FILES: &[&str] = &["ermission denied", "EACCES"];
    const PROCESSES: &[&str] = &["peration not permitted", "EPERM"];
    // A command that succeeded may only be quoting such words, unless they end a line as an error's do.
    let shows = |signs: &[&str]| match exit {
        Exit::Code(0) => output.lines().any(|line| line.ends_with(signs[0])),
        _ => signs.iter().any(|sign| output.contains(sign)),
    };
    let settings = policy.settings();
    let is_file_denied = shows(FILES) || (cfg!(target_os = "macos") && shows(PROCESSES));
    let advice = if !settings.enabled {
        return;
    } else if !settings.network && shows(NETWORK) {
        "The sandbox denies the network. The user can allow it with `sandbox.network = true` in config.toml."
    } else if is_file_denied && policy.names_originals(output) {
        "An isolated checkout cannot use the original files. Use their copies in your folder, and build or install \
         again whatever still names the originals."
    } else if is_file_denied {
        "If the sandbox denied this, the user can allow the path with `sandbox.write` or `sandbox.read` in config.toml."
    } else if shows(PROCESSES) {
        "In the sandbox a command has no special powers and signals only its own processes: cancel a job to end it. \
         The user can lift this with `sandbox.enabled = false` in config.toml."
    } else {
        return;
    };
    let gap = if output.ends_with('\n') { "" } else { "\n" };
    *output += &format!("{gap}[{advice}]\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_programs_skip_the_shell() {
        assert_eq!(plain_words(" git  log --format=oneline "), Some(vec!["git", "log", "--format=oneline"]));
        for line in
            ["", "A=1 make", "ls *", "ls ~", "cat 'a b'", "ls\nls", "time ls", "type ls", "./run", "ls #", "a $b"]
        {
            assert_eq!(plain_words(line), None, "{line}");
        }
    }
}
