//! Real commands, keepers and kills. This binary is also the keeper, and the runtime that gets killed.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

/// Defines async tests, and lists them as the module's `TESTS`.
macro_rules! tests {
    ($(async fn $name:ident() $body:block)*) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($name), || crate::block_on(async $body))),*];
    };
}

#[cfg(target_os = "linux")]
mod ending;
mod evidence;
mod output;
#[cfg(target_os = "linux")]
mod ports;
#[cfg(target_os = "linux")]
mod recovery;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "some of it serves only the tests for Linux"))]
mod rig;
mod running;

fn block_on(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(std::time::Duration::from_secs(120), test).await.expect("it hung") });
}

fn main() {
    baton_commands::keeper_entry();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [mode, root, name, command] = arguments.as_slice()
        && mode == rig::STARTER
    {
        return block_on(rig::act_as_starter(root.as_ref(), name, command));
    }
    if let [mode, port] = arguments.as_slice()
        && mode == rig::LISTENER
    {
        return rig::act_as_listener(port.parse().unwrap());
    }
    let filter = arguments.iter().find(|argument| !argument.starts_with('-')).cloned().unwrap_or_default();
    let all = [running::TESTS, output::TESTS, evidence::TESTS].concat();
    #[cfg(target_os = "linux")]
    let all = [&all, ending::TESTS, ports::TESTS, recovery::TESTS].concat();
    let chosen = all.into_iter().filter(|(name, _)| name.contains(&filter));
    let threads: Vec<_> = chosen.map(|(name, test)| (name, std::thread::spawn(test))).collect();
    let results: Vec<_> = threads.into_iter().map(|(name, thread)| (name, thread.join().is_ok())).collect();
    for (name, passed) in &results {
        println!("test {name} ... {}", if *passed { "ok" } else { "FAILED" });
    }
    assert!(results.iter().all(|(_, passed)| *passed));
}
