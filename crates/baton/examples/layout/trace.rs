//! Finds out which functions run: each begins with a breakpoint, which is taken out when a process first meets it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::symbols::Function;

const BREAKPOINT: u8 = 0xcc;

/// The addresses of functions.
#[derive(Default)]
pub struct Called {
    pub by_runtime: Vec<u64>,
    pub by_keepers: Vec<u64>,
}

pub struct Tracer {
    folder: TempDir,
    /// By a function's address, the byte that its breakpoint replaced.
    replaced: HashMap<u64, u8>,
}

impl Tracer {
    pub fn new(binary: &Path, functions: &[Function]) -> Result<Self> {
        let mut image = fs::read(binary)?;
        let distance = code_distance(binary)?;
        let mut replaced = HashMap::new();
        for &Function { address, .. } in functions {
            let first_byte = &mut image[(address - distance) as usize];
            replaced.entry(address).or_insert_with(|| std::mem::replace(first_byte, BREAKPOINT));
        }
        let tracer = Self { folder: tempfile::tempdir()?, replaced };
        fs::write(tracer.program(), image)?;
        fs::set_permissions(tracer.program(), fs::Permissions::from_mode(0o700))?;
        Ok(tracer)
    }

    /// The copy that has the breakpoints.
    pub fn program(&self) -> PathBuf {
        self.folder.path().join("baton")
    }

    /// Follows a command, and all that it starts, to their end.
    #[allow(unsafe_code)]
    pub fn trace(&self, command: &mut Command) -> Result<Called> {
        // SAFETY: `traceme` is one system call.
        unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
        let first = Pid::from_raw(command.spawn()?.id().cast_signed());
        waitpid(first, None)?;
        let children = Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK;
        ptrace::setoptions(first, children | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL)?;
        ptrace::cont(first, None)?;

        let mut called = Called::default();
        loop {
            let resumed = match waitpid(None, Some(WaitPidFlag::__WALL)) {
                Ok(WaitStatus::Stopped(thread, Signal::SIGTRAP)) => self.take_breakpoint(thread, &mut called),
                Ok(WaitStatus::Stopped(thread, Signal::SIGSTOP) | WaitStatus::PtraceEvent(thread, ..)) => {
                    ptrace::cont(thread, None).map_err(Into::into)
                }
                Ok(WaitStatus::Stopped(thread, signal)) => ptrace::cont(thread, signal).map_err(Into::into),
                Ok(ended) => {
                    ensure!(ended.pid() != Some(first) || ended == WaitStatus::Exited(first, 0), "{ended:?}");
                    Ok(())
                }
                Err(Errno::ECHILD) => return Ok(called),
                Err(error) => return Err(error.into()),
            };
            // A thread can be killed while it is stopped.
            resumed.or_else(|error| if error.downcast_ref() == Some(&Errno::ESRCH) { Ok(()) } else { Err(error) })?;
        }
    }

    fn take_breakpoint(&self, thread: Pid, called: &mut Called) -> Result<()> {
        let mut registers = ptrace::getregs(thread)?;
        registers.rip -= 1;
        let maps = fs::read_to_string(format!("/proc/{thread}/maps")).context("only root can follow a keeper")?;
        let (loaded_at, _) = maps.split_once('-').ok_or(Errno::ESRCH)?;
        let address = registers.rip - u64::from_str_radix(loaded_at, 16)?;
        let memory = fs::File::options().write(true).open(format!("/proc/{thread}/mem"))?;
        memory.write_at(&[self.replaced[&address]], registers.rip)?;
        let is_keeper = fs::read(format!("/proc/{thread}/cmdline"))?.starts_with(b"command-keeper");
        if is_keeper { &mut called.by_keepers } else { &mut called.by_runtime }.push(address);
        ptrace::setregs(thread, registers)?;
        Ok(ptrace::cont(thread, None)?)
    }
}

/// How much higher the code's addresses are than its places in the file.
fn code_distance(binary: &Path) -> Result<u64> {
    let listing =
        String::from_utf8(Command::new("readelf").args(["--segments", "--wide"]).arg(binary).output()?.stdout)?;
    let segment = listing.lines().find(|line| line.contains(" R E ")).context("the binary has no code")?;
    let columns: Vec<_> = segment.split_whitespace().collect();
    let number = |column: &str| u64::from_str_radix(column.trim_start_matches("0x"), 16);
    Ok(number(columns[2])? - number(columns[1])?)
}
