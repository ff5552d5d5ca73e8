//! Bad input that is found at once.

use std::process::Command;

use baton_scripted::Server;

use crate::rig::Rig;
use crate::words::*;

#[test]
#[ignore = "needs weed"]
fn a_missing_bucket_is_one_line() {
    let rig = Rig::bare(Server::start(|_| claim()).unwrap()).with_s3();
    for verb in ["worker", "status"] {
        assert_refused(rig.command(verb).env("BATON_STORE", "s3://missing"), "NoSuchBucket");
    }
}

#[test]
fn each_mistake_is_one_line() {
    let rig = Rig::bare(Server::start(|_| claim()).unwrap());
    let missing = format!("file://{}", rig.path("missing").display());
    let submit = rig.submission(&["wick"], EASY);
    for (arguments, store, said) in [
        ("worker", None, "cannot reach Temporal at 127.0.0.1"),
        (&submit, None, "cannot reach Temporal at 127.0.0.1"),
        ("fetch night.wick", None, "has no task"),
        ("submit wick.md", None, "--repo"),
        ("status night", None, "has no task"),
        ("status", Some(""), "set BATON_STORE"),
        ("status", Some("store"), "must start with s3://"),
        ("worker", Some(&missing), "no such folder"),
    ] {
        assert_refused(rig.command(arguments).envs(store.map(|store| ("BATON_STORE", store))), said);
    }
}

#[track_caller]
fn assert_refused(command: &mut Command, said: &str) {
    let ran = command.output().unwrap();
    let printed = String::from_utf8_lossy(&ran.stderr);
    assert!(!ran.status.success() && printed.lines().count() == 1, "{printed}");
    assert_has(&printed, &[said]);
}
