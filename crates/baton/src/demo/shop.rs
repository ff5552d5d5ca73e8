//! The broken sample project: a shop's till, in shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const FILES: [(&str, &str); 6] = [
    (".gitignore", "build/\n"),
    ("build.sh", include_str!("shop/build.sh")),
    ("discount.sh", include_str!("shop/discount.sh")),
    ("money.sh", include_str!("shop/money.sh")),
    ("tax.sh", include_str!("shop/tax.sh")),
    ("test.sh", include_str!("shop/test.sh")),
];

/// It is left in place, to be looked at afterwards.
pub fn new_folder() -> Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix("baton-demo-").tempdir().context("no temp folder for the demo")?.keep())
}

pub fn create(folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    git(folder, &["init"])?;
    git(folder, &["add", "."])?;
    git(
        folder,
        &["-c", "user.name=Baton demo", "-c", "user.email=demo@example.invalid", "commit", "-m", "Open the shop"],
    )
}

/// How often `build.sh` has been started.
pub fn builds_started(folder: &Path) -> usize {
    fs::read_to_string(folder.join("build/starts.log")).unwrap_or_default().lines().count()
}

/// Runs with none of the user's settings, which may ask for a signature or run hooks.
fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(folder).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
    git.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let output = git.output().context("the demo needs git; install it and try again")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
