use std::time::Duration;

use baton_commands::{Exit, Spec};
use rustix::process::{Pid, Signal, kill_process};

use crate::rig::{GATE, KEY, Rig, crash, is_alive, until};

const NOTE_LAUNCHER: &str = "cut -d' ' -f4 /proc/$PPID/stat > launcher";

tests! {
    async fn a_command_outlives_its_starter_and_the_launcher_does_not() {
        let rig = Rig::new();
        let command = format!("echo x >> ledger; {NOTE_LAUNCHER}; {GATE}; echo built; exit 73");
        let starter = rig.starter("job", &command);
        let launcher = rig.pids("launcher", 1).await[0];
        crash(starter);
        until(|| !is_alive(&launcher)).await;
        let (ended, ()) = tokio::join!(biased; rig.run("job", &command), async { rig.open_gate() });
        assert_eq!((ended.exit, &*ended.output, &*rig.text("ledger")), (Exit::Code(73), "built\n", "x\n"));
    }

    async fn a_kill_at_any_instant_runs_the_command_once() {
        let rig = Rig::new();
        for round in 0..100 {
            let (name, command) = (format!("job-{round}"), format!("echo {round} >> ledger; exit 7"));
            let starter = rig.starter(&name, &command);
            std::thread::sleep(Duration::from_micros(round * 150));
            crash(starter);
            assert_eq!(rig.run(&name, &command).await.exit, Exit::Code(7));
        }
        assert_eq!(rig.text("ledger"), (0..100).map(|round| format!("{round}\n")).collect::<String>());
    }

    async fn the_timeout_is_kept_with_no_runtime() {
        let rig = Rig::new();
        let starter = rig.starter("timed", "echo $$ > shell; sleep 100");
        let shell = rig.pids("shell", 1).await[0];
        crash(starter);
        until(|| !is_alive(&shell)).await;
        assert_eq!(rig.run("timed", "").await.exit, Exit::TimedOut);
    }

    async fn after_a_reboot_nothing_starts() {
        let rig = Rig::new();
        rig.run("finished", "exit 4").await;
        let pick_up = |name| rig.commands.run(name, Spec { may_start: false, ..rig.spec("echo ran > ledger") });
        assert_eq!((pick_up("finished").await.exit, pick_up("unmarked").await.exit), (Exit::Code(4), Exit::Lost));
        std::fs::write(rig.root.join("home/jobs/torn.state"), "{\"star").unwrap();
        assert_eq!(rig.run("torn", "echo ran > ledger").await.exit, Exit::Lost);
        assert_eq!(rig.text("ledger"), "");
    }

    async fn a_dead_launcher_is_replaced() {
        let rig = Rig::new();
        rig.run("first", NOTE_LAUNCHER).await;
        kill_process(rig.pids("launcher", 1).await[0], Signal::KILL).unwrap();
        assert_eq!(rig.run("second", "echo fine").await.output, "fine\n");
    }

    async fn a_command_gets_nothing_of_the_runtime() {
        let rig = Rig::new();
        let inheritable = std::fs::File::create(rig.root.join("lock")).unwrap();
        rustix::io::fcntl_setfd(&inheritable, rustix::io::FdFlags::empty()).unwrap();
        let mut starter = rig.starter("job", &format!("ls /proc/self/fd > open; echo $PPID > keeper; {GATE}"));
        let keeper = rig.pids("keeper", 1).await[0];
        // The fourth is the folder that `ls` is reading.
        assert_eq!(rig.text("open"), "0\n1\n2\n3\n");
        assert!(!std::fs::read_to_string(format!("/proc/{keeper}/environ")).unwrap_or_default().contains(KEY));
        let runtime = Pid::from_child(&starter);
        assert!(rig.run("read", &format!("cat /proc/{runtime}/environ")).await.output.contains("Permission denied"));
        if !baton_sandbox::level().unwrap().split(';').nth(1).is_some_and(|open| open.contains("signals")) {
            assert_eq!(rig.run("signal", &format!("kill -0 $PPID || kill -0 {runtime}")).await.exit, Exit::Code(1));
        }
        rig.open_gate();
        starter.wait().unwrap();
    }
}
