use std::time::Duration;

use baton_commands::{PortWait, Query, Spec};
use baton_sandbox::Settings;

use crate::rig::{LISTENER, Rig};

const LONG: Duration = Duration::from_secs(100);

/// Starts a daemon that listens on any port, and gives that port.
async fn serve(rig: &Rig, name: &str) -> u16 {
    let program = std::env::current_exe().unwrap();
    let settings = Settings { read: vec![program.clone()], ..Settings::default() };
    let spec = rig.spec_with(&settings, &format!("setsid \"$PROGRAM\" {LISTENER} 0 &"));
    rig.commands.run(name, Spec { variables: vec![("PROGRAM".into(), program.into())], ..spec }).await;
    rig.commands.prints_after(name, 0).await;
    rig.commands.read(name, &Query::default()).unwrap().text.trim().parse().unwrap()
}

tests! {
    async fn a_daemons_ports_are_found_and_waited_for() {
        let rig = Rig::new();
        let (old, new) = (serve(&rig, "old").await, serve(&rig, "new").await);
        assert_eq!(rig.commands.ports("old"), [old]);
        assert_eq!(rig.commands.wait_for_ports("old", &[old], LONG).await, PortWait::Listening);
        assert_eq!(rig.commands.wait_for_ports("new", &[old], LONG).await, PortWait::Moved(vec![new]));
        assert_eq!(rig.commands.wait_for_ports("new", &[old, new], LONG / 1000).await, PortWait::TimedOut);
        rig.commands.end_all().await;
        assert!(rig.commands.ports("old").is_empty());
    }

    async fn a_wait_for_ports_ends_with_the_command() {
        let rig = Rig::new();
        let (waited, _) = tokio::join!(biased; rig.commands.wait_for_ports("job", &[80], LONG), rig.run("job", "false"));
        assert_eq!(waited, PortWait::Ended);
    }
}
