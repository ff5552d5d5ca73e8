//! Kills a process that is using the crate, and starts it again until it gets through.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use baton_workspace::{Closed, OnConflict};
use serde_json::json;

use crate::checkout_rig::merge;
use crate::rig::Rig;

const ROOT: &str = "BATON_TEST_VICTIM_ROOT";
const READY: &str = "ready to be killed";

/// In the test, sets a rig up and kills copies of the test that run `work` on it. In a copy, runs `work`.
pub fn survive(test: &str, setup: &str, most_micros: u64, work: impl Fn(&mut Rig)) -> Option<Rig> {
    if let Some(root) = std::env::var_os(ROOT) {
        println!("{READY}");
        work(&mut Rig::at(root.into()));
        return None;
    }
    let (mut rig, mut random) = (Rig::new(setup), fastrand::Rng::with_seed(7));
    for _ in 0..80 {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut victim =
            command.args([test, "--nocapture"]).env(ROOT, &rig.root).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with(READY)));
        std::thread::sleep(Duration::from_micros(random.u64(..most_micros)));
        victim.kill().unwrap();
        if let Some(code) = victim.wait().unwrap().code() {
            assert_eq!(code, 0);
            break;
        }
    }
    work(&mut rig);
    Some(rig)
}

#[test]
fn edits_take_effect_once() {
    let work = |rig: &mut Rig| {
        rig.context.repeated = true;
        for call in 0..100 {
            rig.context.journal = rig.root.join(format!("home/journals/{call}"));
            rig.ok("edit", json!({"path": "f", "old": "end", "new": format!("{call}\nend")}));
        }
    };
    let Some(rig) = survive("edits_take_effect_once", "echo end > f", 12_000, work) else { return };
    assert_eq!(rig.sh("ls -A; cat f"), rig.sh("echo f; seq 0 99; echo end"));
}

#[test]
fn merges_take_effect_once() {
    let work = |rig: &mut Rig| {
        for round in 0..4 {
            let (name, edited) = (format!("c{round}"), rig.root.join(format!("edited-{round}")));
            if !edited.exists() {
                let checkout = rig.open(&name).folder;
                for file in 0..20 {
                    let before = fs::read_to_string(rig.work.join(format!("f{file}"))).unwrap();
                    fs::write(checkout.join(format!("f{file}")), format!("{before}{round}")).unwrap();
                }
                fs::write(edited, "").unwrap();
            }
            let closed = rig.close(&name, merge(1, OnConflict::Keep));
            assert!(matches!(closed, Closed::Merged { files, .. } if files.len() == 20));
        }
    };
    let setup = "git init -q; for n in $(seq 0 19); do : > f$n; done; commit first";
    let Some(rig) = survive("merges_take_effect_once", setup, 250_000, work) else { return };
    assert_eq!(rig.sh("ls -A | wc -l | xargs; cat f*"), format!("21\n{}", "0123".repeat(20)));
}

#[test]
fn a_conflict_is_handed_back_once() {
    let work = |rig: &mut Rig| {
        let edited = rig.root.join("edited");
        if !edited.exists() {
            fs::write(rig.open("c").folder.join("f0"), "theirs\n").unwrap();
            for file in 0..20 {
                fs::write(rig.work.join(format!("f{file}")), "ours\n").unwrap();
            }
            fs::write(edited, "").unwrap();
        }
        let closed = rig.close("c", merge(1, OnConflict::HandBack));
        assert!(matches!(closed, Closed::HandedBack { conflicts, .. } if conflicts == ["f0"]));
    };
    let setup = "for n in $(seq 0 19); do : > f$n; done";
    let Some(rig) = survive("a_conflict_is_handed_back_once", setup, 150_000, work) else { return };
    assert_eq!(rig.inside("c", "grep -c '^<<<' f0; cat f* | grep -c '^ours'; ls -A | wc -l | xargs"), "1\n20\n21\n");
}
