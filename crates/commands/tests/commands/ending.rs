use std::time::Duration;

use baton_commands::{Exit, Spec};
use rustix::process::{Signal, kill_process};

use crate::rig::{GATE, Rig, is_alive};

/// Leaves three processes that are hard to find or to end.
const STUBBORN: &str = "setsid sh -c 'trap \"\" TERM; echo $$ >> pids; exec sleep 100' &
    (setsid env -i /bin/sh -c 'echo $$ >> pids; exec sleep 100' &)
    sh -c 'echo $$ >> pids; kill -STOP $$' &
    echo $PPID > keeper; echo started";

tests! {
    async fn ending_takes_the_whole_tree() {
        let rig = Rig::new();
        rig.start("job", &format!("trap 'echo tidied; exit 9' TERM; {STUBBORN}; wait")).await;
        let pids = rig.pids("pids", 3).await;
        tokio::join!(rig.commands.end("job"), rig.commands.end("job"));
        assert!(!pids.iter().any(is_alive));
        let ended = rig.run("job", "").await;
        assert!(ended.exit == Exit::Code(9) && ended.output.contains("tidied"), "{ended:?}");
    }

    async fn leftovers_stay_until_all_is_ended() {
        let rig = Rig::new();
        assert_eq!(rig.run("job", STUBBORN).await.output, "started\n");
        assert_eq!(rig.run("noisy", "yes & echo $! > noisy").await.exit, Exit::Code(0));
        rig.commands.end("noisy").await;
        let pids = rig.pids("pids", 3).await;
        assert!(pids.iter().filter(|pid| is_alive(pid)).count() >= 2);
        rig.commands.end_all().await;
        assert!(!pids.iter().chain(&rig.pids("noisy", 1).await).any(is_alive));
    }

    async fn leftovers_are_named_and_services_are_kept() {
        let rig = Rig::new();
        rig.run("clean", "true").await;
        rig.run("stubborn", STUBBORN).await;
        rig.commands.end("never").await;
        rig.start("running", "echo started; sleep 100").await;
        rig.start("service", &format!("echo started; {GATE}")).await;
        let pids = rig.pids("pids", 3).await;
        let keep = ["service".to_string()];
        assert_eq!(rig.commands.end_leftovers(&keep).await, ["running", "stubborn"]);
        assert!(!pids.iter().any(is_alive));
        assert!(rig.commands.end_leftovers(&keep).await.is_empty());
        rig.open_gate();
        assert_eq!(rig.run("service", "").await.exit, Exit::Code(0));
    }

    async fn a_timeout_ends_the_command() {
        let rig = Rig::new();
        let spec = Spec { timeout: Some(Duration::from_millis(50)), ..rig.spec("sleep 100") };
        assert_eq!(rig.commands.run("job", spec).await.exit, Exit::TimedOut);
    }

    async fn what_was_ended_first_never_starts() {
        let rig = Rig::new();
        rig.commands.end("job").await;
        assert!(matches!(rig.run("job", "echo ran > ledger").await.exit, Exit::NotStarted(_)));
        assert_eq!(rig.text("ledger"), "");
    }

    async fn ending_wins_any_race_with_a_start() {
        let rig = Rig::new();
        for round in 0..40 {
            let name = format!("job-{round}");
            let end = async {
                std::thread::sleep(Duration::from_micros(round * 100));
                rig.commands.end_all().await;
            };
            let (ended, ()) = tokio::join!(biased; rig.run(&name, "sleep 100"), end);
            assert!(matches!(ended.exit, Exit::NotStarted(_) | Exit::Signal(15)), "{ended:?}");
        }
    }

    async fn a_killed_keeper_loses_the_command_and_leaves_nothing() {
        let rig = Rig::new();
        rig.start("job", &format!("{STUBBORN}; wait")).await;
        let (pids, keeper) = (rig.pids("pids", 3).await, rig.pids("keeper", 1).await[0]);
        let (ended, _) = tokio::join!(biased; rig.run("job", ""), async { kill_process(keeper, Signal::KILL) });
        assert_eq!((ended.exit, &*ended.output), (Exit::Lost, "started\n"));
        assert!(!pids.iter().any(is_alive));
    }

    async fn leftovers_of_a_killed_keeper_are_found() {
        let rig = Rig::new();
        rig.run("job", STUBBORN).await;
        let pids = rig.pids("pids", 3).await;
        kill_process(rig.pids("keeper", 1).await[0], Signal::KILL).unwrap();
        rig.commands.end_all().await;
        assert!(!pids.iter().any(is_alive));
        assert_eq!(rig.run("job", "").await.exit, Exit::Code(0));
    }

    async fn a_copied_folder_has_no_hold_on_the_original() {
        let (rig, copy) = (Rig::new(), Rig::new());
        rig.start("job", &format!("echo started; {GATE}")).await;
        let copying = std::process::Command::new("cp").arg("-a").arg(rig.root.join("home")).arg(&copy.root).status();
        assert!(copying.unwrap().success());
        assert_eq!(copy.run("job", "echo again").await.exit, Exit::Lost);
        copy.commands.end_all().await;
        rig.open_gate();
        assert_eq!(rig.run("job", "").await.exit, Exit::Code(0));
    }
}
