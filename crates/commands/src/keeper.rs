//! The process that watches one command: it stores the output, keeps the time and records the exit.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use baton_sandbox::Confinement;
use baton_transcript::Secrets;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, test_kill_process_group, wait};
use signal_hook::consts::{SIGCHLD, SIGTERM};

use crate::evidence::Stages;
use crate::mask::Masker;
use crate::output::{self, Writer};
use crate::request::Request;
use crate::shell;
use crate::spec::{Author, Exit};
use crate::state::{Claim, Record, StateFile};
use crate::tree::Tree;

/// Only Linux makes orphans the keeper's children. Elsewhere it looks in on the shell's process group.
const ORPHAN_POLL: Option<Duration> = if cfg!(target_os = "linux") { None } else { Some(Duration::from_secs(1)) };

/// Runs the command unless it is too late to, and returns when nothing is left of it. The runtime waits for `reply` to
/// close, which it does when the shell has exited.
pub fn keep(request: &Request, confinement: &Confinement, reply: UnixStream) -> io::Result<()> {
    let (mut keeper, claim) = match Keeper::start(request, confinement) {
        Ok(Some(started)) => started,
        Ok(None) => return Ok(()),
        Err(error) => return report(reply, &error),
    };
    let exit = keeper.wait_for_exit(request.spec.timeout);
    keeper.drain();
    let exit = keeper.judge(exit, request);

    let mut records = vec![Record::Exited { exit, total_bytes: keeper.writer.total_bytes() }];
    // In one write, so that a command that left nothing never looks as if it had.
    if !keeper.has_children {
        records.push(Record::Gone);
    }
    // A record that cannot be written leaves the command lost, which is then the truth.
    match claim.record(&records).err().or(keeper.error.take()) {
        Some(error) => report(reply, &error)?,
        None => drop(reply),
    }
    if keeper.has_children {
        keeper.wait_for_leftovers();
        claim.record(&[Record::Gone])?;
    }
    Ok(())
}

/// Passes an error to the runtime, which has the log. If that has gone, there is nobody to tell.
pub fn report(mut reply: UnixStream, error: &io::Error) -> io::Result<()> {
    match write!(reply, "{error}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

struct Keeper {
    tree: Tree,
    shell: Option<Pid>,
    group: Option<Pid>,
    exit: Option<Exit>,
    has_children: bool,
    signals: Signals,
    /// Until every process has closed its end.
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    masker: Masker,
    writer: Writer,
    /// Only for evidence that has a pipeline.
    stages: Option<Stages>,
    /// The latest one that the command could go on after.
    error: Option<io::Error>,
}

impl Keeper {
    /// `None` if it is too late to.
    fn start(request: &Request, confinement: &Confinement) -> io::Result<Option<(Self, Claim)>> {
        rustix::process::setsid()?;
        // Before the claim, which is what lets others find this process and signal it.
        let signals = Signals::listen()?;
        let (pipe, printing_end) = io::pipe()?;
        let Some(claim) = StateFile(request.state.clone()).claim()? else { return Ok(None) };
        let mut keeper = Self {
            tree: claim.tree.with_this_process_as_root(),
            shell: None,
            group: None,
            exit: None,
            has_children: true,
            signals,
            pipe: Some(pipe),
            buffer: Vec::with_capacity(output::WRITE_BYTES),
            masker: Masker::new(Secrets::new(request.secrets.iter().cloned())),
            writer: Writer::default(),
            stages: None,
            error: None,
        };
        keeper.error = keeper.tree.mark_this_process().err();
        match keeper.spawn(request, confinement, printing_end) {
            Ok(shell) => {
                keeper.shell = Some(shell);
                keeper.group = Some(shell);
            }
            Err(error) => keeper.exit = Some(Exit::NotStarted(error.to_string())),
        }
        match Writer::create(&request.state.with_extension(output::EXTENSION)) {
            Ok(writer) => keeper.writer = writer,
            Err(error) => keeper.error = Some(error),
        }
        keeper.reap();
        Ok(Some((keeper, claim)))
    }

    fn spawn(&mut self, request: &Request, confinement: &Confinement, printing_end: PipeWriter) -> io::Result<Pid> {
        if request.spec.author == Author::Evidence {
            self.stages = Stages::watch(&request.spec.command, &request.state)?;
        }
        match &self.stages {
            Some(stages) => shell::spawn(request, &stages.line, Some(&stages.exits), confinement, printing_end),
            None => shell::spawn(request, &request.spec.command, None, confinement, printing_end),
        }
    }

    fn wait_for_exit(&mut self, timeout: Option<Duration>) -> Exit {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if let Some(exit) = self.exit.take() {
                return exit;
            } else if left == Some(Duration::ZERO) {
                self.end();
                return Exit::TimedOut;
            } else if self.signals.asked_to_end() {
                self.end();
            } else {
                self.handle_next(left);
            }
        }
    }

    fn wait_for_leftovers(&mut self) {
        while self.has_children {
            if self.signals.asked_to_end() {
                self.end();
            } else {
                self.handle_next(None);
            }
        }
        self.drain();
    }

    /// Evidence that passed only because a pipe hid a failure does not pass.
    fn judge(&mut self, exit: Exit, request: &Request) -> Exit {
        let Some(stages) = self.stages.take().filter(|_| exit == Exit::Code(0)) else { return exit };
        let (code, reason) = match stages.hidden_failure(&request.state.with_extension(output::EXTENSION)) {
            Ok(None) => return exit,
            Ok(Some(failure)) => (failure.code, failure.to_string()),
            Err(error) => (1, format!("The exits of its pipelines could not be read: {error}.")),
        };
        let note = self.masker.push(format!("\n[{reason}]\n").as_bytes());
        self.store(&note);
        Exit::Code(code)
    }

    /// Output that a full disk cannot take is dropped, so that the command goes on.
    fn store(&mut self, bytes: &[u8]) {
        if let Err(error) = self.writer.write(bytes) {
            self.error = Some(error);
        }
    }

    /// Sleeps until there is output or a signal, and deals with it.
    fn handle_next(&mut self, timeout: Option<Duration>) {
        let timeout = timeout.into_iter().chain(ORPHAN_POLL).min();
        let mut sources = vec![PollFd::new(&self.signals.wakeups, PollFlags::IN)];
        sources.extend(self.pipe.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        match poll(&mut sources, timeout.and_then(|timeout| timeout.try_into().ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => self.error = Some(error.into()),
        }
        let ready = |index: usize| sources.get(index).is_some_and(|source| !source.revents().is_empty());
        let (signalled, printed) = (ready(0), ready(1));
        if printed {
            self.copy();
        }
        if signalled && let Err(error) = self.signals.wakeups.read(&mut [0; 64]) {
            self.error = Some(error);
        }
        if signalled || ORPHAN_POLL.is_some() {
            self.reap();
        }
    }

    /// Goes on storing output meanwhile, since a process that is stuck on a full pipe cannot tidy up.
    fn end(&mut self) {
        const REAPING: Duration = Duration::from_millis(50);
        let tree = self.tree;
        tree.end(|pause| self.handle_for(pause));
        self.handle_for(REAPING);
    }

    fn handle_for(&mut self, pause: Duration) {
        let began = Instant::now();
        while let Some(left) = pause.checked_sub(began.elapsed()).filter(|_| self.has_children) {
            self.handle_next(Some(left));
        }
    }

    fn reap(&mut self) {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.shell => {
                    self.exit = status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal));
                    self.shell = None;
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return,
                Err(_) => break,
            }
        }
        self.has_children = ORPHAN_POLL.and(self.group).is_some_and(|group| test_kill_process_group(group).is_ok());
    }

    /// Moves one read's worth from the pipe to the disk, and says how much that was.
    fn copy(&mut self) -> u64 {
        let Some(pipe) = &self.pipe else { return 0 };
        self.buffer.clear();
        let masked = match rustix::io::retry_on_intr(|| rustix::io::read(pipe, spare_capacity(&mut self.buffer))) {
            Ok(1..) => self.masker.push(&self.buffer),
            Ok(0) | Err(_) => {
                self.pipe = None;
                self.masker.finish()
            }
        };
        self.store(&masked);
        self.buffer.len() as u64
    }

    /// Stores what is in the pipe now, and no more: a child that lives on may never stop printing.
    fn drain(&mut self) {
        let mut left = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0);
        while left > 0 && self.pipe.is_some() {
            left = left.saturating_sub(self.copy());
        }
        if !self.has_children {
            let held_back = self.masker.finish();
            self.store(&held_back);
        }
    }
}

struct Signals {
    wakeups: UnixStream,
    terminated: Arc<AtomicBool>,
}

impl Signals {
    fn listen() -> io::Result<Self> {
        let (wakeups, waker) = UnixStream::pair()?;
        let terminated = Arc::default();
        signal_hook::flag::register(SIGTERM, Arc::clone(&terminated))?;
        signal_hook::low_level::pipe::register(SIGTERM, waker.try_clone()?)?;
        signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
        Ok(Self { wakeups, terminated })
    }

    fn asked_to_end(&self) -> bool {
        self.terminated.load(Ordering::Relaxed)
    }
}
