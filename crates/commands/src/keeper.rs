//! The process that watches one command: it stores the output, keeps the time and records the exit.

use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use baton_sandbox::Confinement;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, test_kill_process_group, wait};
use signal_hook::consts::{SIGCHLD, SIGTERM};

use crate::launcher::Request;
use crate::mask::Masker;
use crate::output::{self, Writer};
use crate::state::{Record, StateFile};
use crate::tree::Tree;
use crate::{Exit, shell};

/// Only Linux makes orphans the keeper's children. Elsewhere it looks in on the shell's process group.
const ORPHAN_POLL: Option<Duration> = if cfg!(target_os = "linux") { None } else { Some(Duration::from_secs(1)) };

/// Runs the command unless it is too late to, and returns when nothing is left of it. An error means that it never ran.
pub fn keep(request: &Request, confinement: &Confinement, reply: &UnixStream) -> io::Result<()> {
    rustix::process::setsid()?;
    // Before the claim, which is what lets others find this process and signal it.
    let signals = Signals::listen()?;
    let (pipe, printing_end) = io::pipe()?;
    let Some(claim) = StateFile(request.state.clone()).claim()? else { return Ok(()) };
    let tree = claim.tree.adopt();
    let spawned = shell::spawn(request, confinement, printing_end);
    let mut keeper = Keeper {
        shell: spawned.as_ref().ok().copied(),
        group: spawned.as_ref().ok().copied(),
        exit: spawned.err().map(|error| Exit::NotStarted(error.to_string())),
        has_children: true,
        signals,
        pipe: Some(pipe),
        buffer: Vec::with_capacity(output::WRITE_BYTES),
        masker: Masker::new(&request.secrets),
        writer: Writer::create(&request.state.with_extension(output::EXTENSION)),
    };
    keeper.reap();

    let deadline = request.spec.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let exit = loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if let Some(exit) = keeper.exit.take() {
            break exit;
        } else if left == Some(Duration::ZERO) {
            keeper.end(tree);
            break Exit::TimedOut;
        } else if keeper.signals.asked_to_end() {
            keeper.end(tree);
        } else {
            keeper.attend(left);
        }
    };
    keeper.drain();
    claim.record(&Record::Exited { exit, total_bytes: keeper.writer.total_bytes() });
    _ = reply.shutdown(Shutdown::Both);

    while keeper.has_children {
        if keeper.signals.asked_to_end() {
            keeper.end(tree);
        } else {
            keeper.attend(None);
        }
    }
    keeper.drain();
    claim.record(&Record::Gone);
    Ok(())
}

struct Keeper<'a> {
    shell: Option<Pid>,
    group: Option<Pid>,
    exit: Option<Exit>,
    has_children: bool,
    signals: Signals,
    /// Until every process has closed its end.
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    masker: Masker<'a>,
    writer: Writer,
}

impl Keeper<'_> {
    /// Sleeps until there is output or a signal, and deals with it.
    fn attend(&mut self, timeout: Option<Duration>) {
        let timeout = timeout.into_iter().chain(ORPHAN_POLL).min();
        let mut sources = vec![PollFd::new(&self.signals.wakeups, PollFlags::IN)];
        sources.extend(self.pipe.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        _ = poll(&mut sources, timeout.and_then(|timeout| timeout.try_into().ok()).as_ref());
        let ready = |index: usize| sources.get(index).is_some_and(|source| !source.revents().is_empty());
        let (signalled, printed) = (ready(0), ready(1));
        if printed {
            self.copy();
        }
        if signalled {
            _ = self.signals.wakeups.read(&mut [0; 64]);
        }
        if signalled || ORPHAN_POLL.is_some() {
            self.reap();
        }
    }

    /// Goes on storing output meanwhile, since a process that is stuck on a full pipe cannot tidy up.
    fn end(&mut self, tree: Tree) {
        const REAPING: Duration = Duration::from_millis(50);
        tree.end(|pause| self.attend_for(pause));
        self.attend_for(REAPING);
    }

    fn attend_for(&mut self, pause: Duration) {
        let began = Instant::now();
        while let Some(left) = pause.checked_sub(began.elapsed()).filter(|_| self.has_children) {
            self.attend(Some(left));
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
        match rustix::io::retry_on_intr(|| rustix::io::read(pipe, spare_capacity(&mut self.buffer))) {
            Ok(1..) => self.writer.write(&self.masker.push(&self.buffer)),
            Ok(0) | Err(_) => {
                self.pipe = None;
                self.writer.write(&self.masker.finish());
            }
        }
        self.buffer.len() as u64
    }

    /// Stores what is in the pipe now, and no more: a child that lives on may never stop printing.
    fn drain(&mut self) {
        let mut left = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0);
        while left > 0 && self.pipe.is_some() {
            left = left.saturating_sub(self.copy());
        }
        if !self.has_children {
            self.writer.write(&self.masker.finish());
        }
    }
}

struct Signals {
    wakeups: UnixStream,
    terminated: Arc<AtomicBool>,
}

impl Signals {
    fn listen() -> io::Result<Self> {
        let ((wakeups, waker), terminated) = (UnixStream::pair()?, Arc::default());
        signal_hook::flag::register(SIGTERM, Arc::clone(&terminated))?;
        signal_hook::low_level::pipe::register(SIGTERM, waker.try_clone()?)?;
        signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
        Ok(Self { wakeups, terminated })
    }

    fn asked_to_end(&self) -> bool {
        self.terminated.load(Ordering::Relaxed)
    }
}
