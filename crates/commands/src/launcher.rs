//! A small single-threaded process that forks a keeper for each request.
//!
//! Forking the runtime would be slow and unsafe, and starting the binary anew would cost more than most commands do.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio, exit};
use std::sync::{Arc, Mutex, PoisonError};

use baton_sandbox::{Confinement, Policy};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

use crate::keeper;
use crate::request::Request;

/// Without "baton" in it, so that `pkill baton` leaves commands running as a crash does.
const PROCESS_NAME: &str = "command-keeper";

/// Hands over a request. The stream ends when the shell has exited, after an error's text if the keeper met one.
pub fn submit(request: &Request) -> io::Result<tokio::net::UnixStream> {
    static LAUNCHER: Mutex<Option<Launcher>> = Mutex::new(None);
    let body = postcard::to_stdvec(request).map_err(io::Error::other)?;
    let (ours, theirs) = UnixStream::pair()?;
    let mut launcher = LAUNCHER.lock().unwrap_or_else(PoisonError::into_inner);
    if launcher.as_ref().is_none_or(|launcher| launcher.send(&body, &theirs).is_err()) {
        launcher.insert(Launcher::start()?).send(&body, &theirs)?;
    }
    ours.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(ours)
}

struct Launcher {
    process: Child,
    channel: UnixStream,
}

impl Launcher {
    fn start() -> io::Result<Self> {
        // This link still works after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let (channel, theirs) = UnixStream::pair()?;
        let mut command = Command::new(program);
        command.arg0(PROCESS_NAME).env_clear().current_dir("/");
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, channel })
    }

    fn send(&self, body: &[u8], reply: &UnixStream) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut control, descriptors) = (SendAncillaryBuffer::new(&mut space), [reply.as_fd()]);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let message = [&body.len().to_ne_bytes(), body].concat();
        let sent = sendmsg(&self.channel, &[IoSlice::new(&message)], &mut control, SendFlags::empty())?;
        (&self.channel).write_all(&message[sent..])
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if let Err(error) = self.process.kill().and_then(|()| self.process.wait()) {
            tracing::warn!(%error, "a broken launcher could not be ended");
        }
    }
}

/// Call this first in `main`, before any thread starts. It returns unless this process is here to keep commands.
pub fn keeper_entry() {
    if std::env::args_os().next().is_some_and(|name| name == PROCESS_NAME) {
        exit(i32::from(detach().and_then(|()| serve()).is_err()));
    }
}

/// Sheds all that came from the runtime: its terminal, its descriptors and the signals that it ignored.
#[allow(unsafe_code)]
fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: nothing in this process owns a descriptor or has set a handler yet.
    unsafe {
        for descriptor in descriptors.into_iter().filter(|descriptor| *descriptor > libc::STDERR_FILENO) {
            libc::close(descriptor);
        }
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            libc::signal(signal, libc::SIG_DFL);
        }
        // The kernel then reaps the keepers.
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
    }
    #[cfg(target_os = "linux")]
    {
        rustix::thread::set_name(&std::ffi::CString::new(PROCESS_NAME)?)?;
        // A core dump would put secrets on disk.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    Ok(())
}

/// Serves until the runtime's end of the channel closes.
#[allow(unsafe_code)]
fn serve() -> io::Result<()> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let mut latest = None;
    while let Some((request, reply)) = receive(&channel)? {
        let forked = confinement(&mut latest, &request.spec.policy).and_then(|confinement| {
            // SAFETY: this process has one thread, so its copy can do anything that it can.
            let child = unsafe { libc::fork() };
            if child < 0 { Err(io::Error::last_os_error()) } else { Ok((child == 0).then_some(confinement)) }
        });
        match forked {
            Ok(None) => {}
            Ok(Some(confinement)) => {
                drop(channel);
                return keeper::keep(&request, confinement, reply);
            }
            Err(error) => keeper::report(reply, &error)?,
        }
    }
    Ok(())
}

/// Building one takes longer than a small command does, and most commands have the policy of the one before.
fn confinement<'a>(
    latest: &'a mut Option<(Arc<Policy>, Confinement)>,
    policy: &Arc<Policy>,
) -> io::Result<&'a Confinement> {
    let entry = match latest.take() {
        Some(entry) if entry.0 == *policy && entry.1.is_current() => entry,
        _ => (Arc::clone(policy), Confinement::new(policy)?),
    };
    Ok(&latest.insert(entry).1)
}

fn receive(mut channel: &UnixStream) -> io::Result<Option<(Request, UnixStream)>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, mut length) = (RecvAncillaryBuffer::new(&mut space), [0; size_of::<usize>()]);
    recvmsg(channel, &mut [IoSliceMut::new(&mut length)], &mut control, RecvFlags::WAITALL)?;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next() else { return Ok(None) };
    let Some(reply) = descriptors.next() else { return Ok(None) };
    rustix::io::fcntl_setfd(&reply, rustix::io::FdFlags::CLOEXEC)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    channel.read_exact(&mut body)?;
    Ok(Some((postcard::from_bytes(&body).map_err(io::Error::other)?, reply.into())))
}
