//! Temporal, an S3 store and a network that can be cut, all on loopback.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{sleep, spawn};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::rig::until;

pub const S3_KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "orchard"), ("AWS_SECRET_ACCESS_KEY", "plain-words-for-a-test")];

/// Is killed when it is dropped.
pub struct Process {
    command: Command,
    pub child: Child,
}

impl Process {
    pub fn start(mut command: Command, output: &Path) -> Self {
        let output = File::options().create(true).append(true).open(output).unwrap();
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        Self { child: command.spawn().expect("the program must be on PATH"), command }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }

    pub fn start_again(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// With nothing of the environment but `PATH`.
pub fn program(name: &str, root: &Path) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", root.join("user")).current_dir(root);
    command
}

/// Below the range that the system hands out, so that no connection takes one while its server is down.
pub fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| fastrand::u16(10_000..30_000));
    ports.into_iter().find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub fn temporal(root: &Path, port: u16) -> Process {
    let mut command = program("temporal", root);
    command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--db-filename", "temporal.db"]);
    command.args(["--port", &port.to_string()]);
    Process::start(command, &root.join("temporal.log"))
}

/// With the bucket `fleet`.
pub fn s3(root: &Path, port: u16) -> Process {
    let (folder, master, filer) = (root.join("weed"), free_port(), free_port());
    fs::create_dir(&folder).unwrap();
    let mut command = program("weed", root);
    command.args(["server", "-s3", "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]);
    command.args(["-s3.port.iceberg=0", "-volume.max=32", "-master.electionTimeout=1s"]).envs(S3_KEYS);
    command.arg(format!("-dir={}", folder.display()));
    for (part, port) in [("master", master), ("volume", free_port()), ("filer", filer), ("s3", port)] {
        command.args([format!("-{part}.port={port}"), format!("-{part}.port.grpc={}", free_port())]);
    }
    command.args(["filer", "s3"].map(|part| format!("-{part}.localSocket={}/{part}.sock", folder.display())));
    let server = Process::start(command, &root.join("weed.log"));
    // For its first quarter of a minute it makes no volumes, and writes fail at random.
    until("the volumes", || post(master, "/vol/grow?collection=fleet&count=4").unwrap_or(false));
    until("the bucket", || post(filer, "/buckets/fleet/").unwrap_or(false));
    server
}

/// Whether the answer was a success.
fn post(port: u16, path: &str) -> io::Result<bool> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
    stream.write_all(format!("POST {path} HTTP/1.0\r\nContent-Length: 0\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    Ok(answer.starts_with("HTTP/1.0 20"))
}

/// One machine's network. While it is cut, nothing arrives and nothing is refused.
#[derive(Clone, Default)]
pub struct Network(Arc<AtomicBool>);

impl Network {
    pub fn set_cut(&self, is_cut: bool) {
        self.0.store(is_cut, Ordering::SeqCst);
    }

    /// A port that leads to `port`.
    pub fn route_to(&self, port: u16) -> u16 {
        let (listener, network) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.clone());
        let own_port = listener.local_addr().unwrap().port();
        spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                network.relay(near.try_clone().unwrap(), far.try_clone().unwrap());
                network.relay(far, near);
            }
        });
        own_port
    }

    fn relay(&self, mut from: TcpStream, mut to: TcpStream) {
        let is_cut = self.0.clone();
        spawn(move || {
            let mut buffer = [0; 1 << 14];
            _ = to.set_nodelay(true);
            while let Ok(bytes @ 1..) = from.read(&mut buffer) {
                while is_cut.load(Ordering::SeqCst) {
                    sleep(Duration::from_millis(50));
                }
                if to.write_all(&buffer[..bytes]).is_err() {
                    break;
                }
            }
            _ = to.shutdown(Shutdown::Both);
        });
    }
}
