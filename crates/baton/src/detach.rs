//! `--detach`: the same command again, in a session of its own, which lets go of the terminal once the task is running.
//!
//! Until then its errors and its exit status are this command's, so wrong usage is not lost in the background.

use std::fs::File;
use std::io::{self, Read};
use std::process::{Command, ExitCode, Stdio};

use baton_runtime::Home;

use crate::exit;
use crate::screen::{say, to_stderr};

pub fn start_again(home: &Home) -> anyhow::Result<ExitCode> {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    arguments.insert(1, "--detached".into());
    let mut child = Command::new(std::env::current_exe()?).args(arguments).stdout(Stdio::piped()).spawn()?;
    let mut id = String::new();
    if let Some(mut stdout) = child.stdout.take() {
        stdout.read_to_string(&mut id)?;
    }
    let id = id.trim_end();
    if id.is_empty() {
        return Ok(child.wait()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(exit::ERROR).into());
    }
    let watch = if home.has_group(id) { format!("status {id}") } else { format!("log {id} --follow") };
    to_stderr(&format!("Running in the background, as process {}. `baton {watch}` watches it.", child.id()));
    say(id);
    Ok(ExitCode::SUCCESS)
}

/// Hands the task's id to the command that is waiting, and closes the streams that came from it.
pub fn leave_terminal(id: &str) -> io::Result<()> {
    rustix::process::setsid()?;
    say(id);
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stderr(&nothing)?;
    Ok(rustix::stdio::dup2_stdout(&nothing)?)
}
