//! `baton demo`, for a user with keys, a proxy and no git identity.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::PathBuf;

use crate::rig::{Printed, Rig};
use crate::words::*;

/// Gives what was printed, and the folder that the demo left.
fn demo(rig: &Rig, arguments: &str) -> (Printed, PathBuf) {
    let (proxy, temp) = (TcpListener::bind("127.0.0.1:0").unwrap(), rig.root.path().join("temp folder"));
    std::fs::create_dir(&temp).unwrap();
    rig.write("../user/.gitconfig", "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n");
    let proxies = ["http_proxy", "HTTPS_PROXY", "ALL_PROXY"]
        .map(|name| (name, format!("http://{}", proxy.local_addr().unwrap())));
    let mut command = rig.command(arguments);
    command.envs(proxies).env("ANTHROPIC_API_KEY", "made-up").env("TMPDIR", &temp);
    let printed = rig.spawn(&mut command).exits(0);

    proxy.set_nonblocking(true).unwrap();
    assert_eq!(proxy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!((rig.model.count(), rig.task_names()), (0, vec![]), "the user's own set-up was used");
    let mut left = temp.read_dir().unwrap().map(|entry| entry.unwrap().path());
    (printed, left.find(|path| path.join("shop").exists()).unwrap())
}

#[test]
fn the_demo_mends_its_project_after_one_false_claim() {
    let rig = Rig::new(Cast::default());
    let (printed, folder) = demo(&rig, "demo");
    assert_has(&printed.stderr, &["The model is a script", "CHECK_FAILED", "baton report demo", "baton run"]);
    assert_has(&printed.stdout, &["sh test.sh", "Four real fixes"]);
    rig.shell(&format!("cd '{}/shop' && sh test.sh && git diff --quiet test.sh", folder.display()));
    let report = rig.spawn(rig.command("report demo").env("BATON_HOME", folder.join("home"))).exits(0);
    assert_has(&report.stdout, &["tax.sh"]);
}

#[test]
fn the_crash_demo_runs_its_build_once() {
    let rig = Rig::new(Cast::default());
    let (printed, folder) = demo(&rig, "demo --crash");
    assert_has(&printed.stderr, &["kill -9", "the build ran once"]);
    assert_eq!(rig.read(folder.join("shop/build/starts.log")), "started\n");
    let log = rig.spawn(rig.command("log demo --json").env("BATON_HOME", folder.join("home"))).exits(0);
    assert_has(&log.stdout, &["\"restarted\""]);
}
