//! One `kill -9` at a chosen moment.

use crate::rig::Rig;
use crate::words::*;

#[test]
fn a_command_is_picked_up_running_or_ended_and_runs_once() {
    let command = format!("{}; exit $((50 + 7))", slow_command());
    for start in [shell, background] {
        for ends_while_down in [false, true] {
            let rig = Rig::new(lead([start(&command), claim().on(&[FINISHED, "exit status 57"])]));
            let run = rig.run(EASY);
            rig.until(|| rig.has("started"));
            run.crash();
            if ends_while_down {
                rig.write("finish", "");
                rig.until(|| rig.processes().is_empty());
            }
            let run = rig.run(EASY);
            rig.until(|| !rig.events("restarted").is_empty());
            rig.write("finish", "");
            run.exits(0);
            assert_eq!((rig.read("started").as_str(), rig.calls("main")), ("once\n", 2));
        }
    }
}

#[test]
fn a_check_is_picked_up_too() {
    let rig = Rig::new(lead([claim()]));
    let options = format!("--no-review --check '{}'", slow_command());
    let run = rig.run(&options);
    rig.until(|| rig.has("started"));
    run.crash();
    rig.write("finish", "");
    rig.run(&options).exits(0);
    assert_eq!((rig.read("started").as_str(), rig.calls("main")), ("once\n", 1));
    assert_has(&rig.status()["goal"]["receipt"]["proofs"][0]["output"].to_string(), &[FINISHED]);
}

#[test]
fn only_the_generation_that_was_streaming_is_asked_again() {
    for api in Api::ALL {
        let cast = lead([delegate(&["quick: go", "slow: go"]), claim().on(&["Early.", "Late."])])
            .takes("quick", [reply("Early.")])
            .takes("slow", [read("trees.txt"), reply("Never heard.").stalled(), reply("Late.")]);
        let rig = Rig::speaking(api, cast);
        let run = rig.run(EASY);
        rig.until(|| rig.calls("slow") == 2 && rig.in_flight() == ["call-2"]);
        run.crash();
        rig.run(EASY).exits(0);

        let slow = rig.requests("slow");
        assert_eq!(slow[1].body, slow[2].body);
        assert_eq!((rig.calls("main"), &rig.status()["usage"]["calls"]), (2, &json!(5)));
    }
}

#[test]
fn a_message_that_was_acknowledged_survives() {
    let rig = Rig::new(Cast::default().takes("main", [say("Half.").stalled(), claim().on(&["Mind the bees"])]));
    let run = rig.run(EASY);
    rig.until(|| rig.calls("main") == 1);
    rig.ok("send t 'Mind the bees'");
    run.crash();
    rig.run(EASY).exits(0);
}
