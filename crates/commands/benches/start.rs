//! The time from `run` to its return, sandbox on: `cargo bench -p baton-commands`.
#![allow(clippy::print_stdout)]

use std::sync::Arc;
use std::time::Instant;

use baton_commands::{Commands, Exit, Spec};
use baton_sandbox::{Policy, Settings};
use baton_transcript::Secrets;

const RUNS: usize = 500;

fn main() -> std::io::Result<()> {
    baton_commands::keeper_entry();
    let root = tempfile::tempdir_in("/var/tmp")?;
    let (home, work) = (root.path().join("home"), root.path().join("work"));
    [&home, &work].into_iter().try_for_each(std::fs::create_dir)?;
    std::fs::write(work.join("small.txt"), "a line of an ordinary length\n".repeat(70))?;
    let policy = Arc::new(Policy::new(&Settings::default(), &home, &work));
    let commands = Commands::new(home.join("jobs"), Secrets::new(["sk-0123456789abcdef".into()]), vec![], vec![]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (index, command) in ["cat small.txt", "cat 'small.txt'"].into_iter().enumerate() {
        let time = |run| {
            let spec = Spec { command: command.into(), policy: Arc::clone(&policy), timeout: None, may_start: true };
            let began = Instant::now();
            assert_eq!(runtime.block_on(commands.run(&format!("job-{index}-{run}"), spec)).exit, Exit::Code(0));
            began.elapsed()
        };
        let mut times: Vec<_> = (0..RUNS).map(time).collect();
        let first = times[0];
        times.sort();
        println!("{command:16} first {first:.2?}, fastest {:.2?}, median {:.2?}", times[0], times[RUNS / 2]);
    }
    let children = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    for child in children.split_whitespace() {
        let status = std::fs::read_to_string(format!("/proc/{child}/status"))?;
        status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|line| println!("launcher {line}"));
    }
    Ok(())
}
