//! Prints the figures in docs/workspace.md. Usage: `measure EMPTY_FOLDER`.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use baton_sandbox::{Policy, Settings};
use baton_workspace::{Snapshots, ToolContext, run_tool};

/// User and system time so far, of this process and the children that it has waited for.
#[allow(unsafe_code)]
fn cpu() -> [Duration; 2] {
    // SAFETY: zero is valid for every field, and the call only fills them in.
    let times = unsafe {
        let mut times = std::mem::zeroed();
        libc::times(&raw mut times);
        times
    };
    [times.tms_utime + times.tms_cutime, times.tms_stime + times.tms_cstime]
        .map(|ticks| Duration::from_millis(10) * ticks as u32)
}

fn time<T>(label: &str, runs: u32, mut work: impl FnMut() -> T) -> T {
    let (start, before) = (Instant::now(), cpu());
    (1..runs).for_each(|_| drop(work()));
    let last = work();
    let [user, system] = [0, 1].map(|kind| (cpu()[kind] - before[kind]) / runs);
    println!("{label}: {:.1?} (user {user:.1?}, system {system:.1?})", start.elapsed() / runs);
    last
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = fs::canonicalize(std::env::args().nth(1).ok_or("name an empty folder")?)?;
    let (work, home) = (root.join("work"), root.join("home"));
    for file in 0..100_000 {
        let folder = work.join(format!("{}/{}", file / 2_500, file / 50 % 50));
        fs::create_dir_all(&folder)?;
        let text: String = (0..64).map(|line| format!("let value_{line:02} = compute({file:06});\n")).collect();
        fs::write(folder.join(format!("{file}.rs")), text)?;
    }
    // The threshold sends the files straight into a pack.
    let commit = "git init -q; git -c core.bigFileThreshold=1 add .; git -c user.name=T -c user.email=t@example.invalid -c gc.auto=0 commit -qm All";
    let script = format!("{commit}; sync");
    assert!(std::process::Command::new("sh").args(["-ec", &script]).current_dir(&work).status()?.success());
    let policy = Arc::new(Policy::new(&Settings::default(), &home, &work));
    let (seen, dialog_started, journal) = (Arc::default(), SystemTime::now(), home.join("journal"));
    let context = ToolContext { policy: policy.clone(), seen, dialog_started, journal, repeated: false };
    let tool = |tool, arguments| assert!(!run_tool(tool, arguments, &context).is_error);
    time("read", 10_000, || tool("read", r#"{"path": "0/0/0.rs"}"#));
    time("search", 5, || tool("search", r#"{"pattern": "compute.099999"}"#));
    let mut ripgrep = std::process::Command::new("rg");
    ripgrep.args(["--hidden", "-n", "compute.099999"]).arg(&work);
    time("ripgrep", 5, || ripgrep.output())?;
    let snapshots = Snapshots::new(home.join("tasks/t"), home);
    time("first snapshot", 1, || snapshots.take(&policy))?;
    time("snapshot, nothing changed", 5, || snapshots.take(&policy))?;
    time("edit", 100, || tool("edit", r#"{"path": "0/0/0.rs", "old": "value_00", "new": "value_000"}"#));
    time("snapshot, one file changed", 1, || snapshots.take(&policy))?;
    time("open a checkout", 1, || snapshots.open_checkout("c", &policy))?;
    fs::write(snapshots.checkout_path("c").join("new"), "new")?;
    time("merge one file back", 1, || snapshots.close_checkout("c", &policy, true))?;
    Ok(())
}
