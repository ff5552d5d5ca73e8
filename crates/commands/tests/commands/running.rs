use baton_commands::{Exit, Spec, boot_id};
use baton_sandbox::Settings;

use crate::rig::{KEY, Rig, TOKEN};

tests! {
    async fn exits_and_output_are_reported() {
        let rig = Rig::new();
        let cases = [
            ("a=(x y); [[ ${a[1]} == y ]] && echo out; echo err >&2; exit 3", Exit::Code(3), "out\nerr\n"),
            ("printf dying; kill -9 $$", Exit::Signal(9), "dying"),
            ("kill 0", Exit::Signal(15), ""),
            ("cat", Exit::Code(0), ""),
            ("", Exit::Code(0), ""),
            ("yes | head -1", Exit::Code(0), "y\n"),
            ("{ read line </dev/tty; } 2>/dev/null || echo $PAGER $EXTRA", Exit::Code(0), "cat given\n"),
            ("echo a >/dev/stderr; cat <(echo b)", Exit::Code(0), "a\nb\n"),
        ];
        for (index, (command, exit, output)) in cases.into_iter().enumerate() {
            let ended = rig.run(&format!("job-{index}"), command).await;
            assert_eq!((ended.exit, &*ended.output, ended.total_bytes), (exit, output, output.len() as u64), "{command}");
        }
        let missing = rig.run("missing", "no-such-program now").await;
        assert!(missing.exit == Exit::Code(127) && missing.output.contains("not found"), "{missing:?}");
    }

    async fn a_command_runs_once_however_many_ask() {
        let rig = Rig::new();
        let run = || rig.run("job", "echo ran | tee -a ledger");
        let (first, second, third) = tokio::join!(run(), run(), run());
        assert_eq!((&first.exit, &*first.output), (&Exit::Code(0), "ran\n"));
        assert_eq!([second, third, run().await], [first.clone(), first.clone(), first]);
        assert_eq!(rig.text("ledger"), "ran\n");
    }

    async fn a_command_that_cannot_start_says_why() {
        let rig = Rig::new();
        let says = |exit, words| matches!(exit, Exit::NotStarted(reason) if reason.contains(words));
        assert!(says(rig.run("long", &format!("echo '{}'", "x".repeat(3_000_000))).await.exit, "too long"));
        assert!(says(rig.run("nul", "echo \0").await.exit, "nul"));
        std::fs::remove_dir(rig.work("")).unwrap();
        assert!(says(rig.run("homeless", "ls").await.exit, "is gone"));
    }

    async fn keys_reach_a_command_only_when_passed_on() {
        let rig = Rig::new();
        rig.starter("job", "env > variables").wait().unwrap();
        let variables = rig.text("variables");
        assert_eq!(variables.lines().filter(|line| line.contains(KEY)).collect::<Vec<_>>(), [format!("PASSED={KEY}")]);
        assert!(variables.contains("PATH=") && !variables.contains("WITHHELD"));
    }

    async fn other_secrets_reach_only_the_persons_commands_and_are_masked() {
        let rig = Rig::new();
        for name in ["job", "check"] {
            rig.starter(name, &format!("echo $A_TOKEN$ALIAS$WITHHELD | tee {name}")).wait().unwrap();
        }
        assert_eq!((rig.text("job").trim(), rig.text("check").trim()), ("", TOKEN));
        assert_eq!(rig.run("check", "").await.output, "[key withheld]\n");
    }

    async fn a_commands_own_variables_come_last() {
        let rig = Rig::new();
        let variables = vec![("EXTRA".into(), "own".into()), ("PAGER".into(), "more".into())];
        let spec = Spec { variables, ..rig.spec("printenv EXTRA; printenv PAGER") };
        assert_eq!(rig.commands.run("job", spec).await.output, "own\nmore\n");
    }

    async fn a_denial_names_its_setting() {
        let rig = Rig::new();
        let denied = rig.run("write", "echo x > ../outside; true").await;
        assert!(denied.output.lines().last().unwrap().contains("sandbox.write"), "{denied:?}");
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let connect = format!(": > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
        let offline = rig.spec_with(&Settings { network: false, ..Settings::default() }, &connect);
        assert!(rig.commands.run("offline", offline).await.output.contains("sandbox.network"));
        assert_eq!(rig.run("online", &connect).await.exit, Exit::Code(0));
    }

    async fn the_boot_id_is_steady() {
        assert!(!boot_id().is_empty() && boot_id() == boot_id());
    }
}
