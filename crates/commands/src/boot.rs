//! Telling one run of the machine from the next.

/// Changes when the machine restarts, which can lose a start mark that had not reached the disk.
pub fn boot_id() -> String {
    let id = if cfg!(target_os = "linux") {
        std::fs::read("/proc/sys/kernel/random/boot_id")
    } else {
        std::process::Command::new("/usr/sbin/sysctl")
            .args(["-n", "kern.bootsessionuuid"])
            .output()
            .map(|ran| ran.stdout)
    };
    match id {
        Ok(id) => String::from_utf8_lossy(&id).trim().into(),
        Err(error) => {
            tracing::warn!(%error, "the machine's boot id is unknown");
            String::new()
        }
    }
}
