//! Tells pnpm where its store is.
//!
//! Left alone, it tries a hard link into its home folder. That folder holds programs and is not writable, so pnpm would
//! start a second store inside the project, and then refuse the packages that came from the first.

use std::fs;
use std::path::PathBuf;

use crate::Policy;
use crate::places::expand;

/// Up to pnpm 10, and from pnpm 11.
const STORE_VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];
const USER_SETTINGS: [&str; 3] = ["$HOME/.npmrc", "$XDG_CONFIG_HOME/pnpm/rc", "$XDG_CONFIG_HOME/pnpm/config.yaml"];
const PROJECT_SETTINGS: [&str; 2] = [".npmrc", "pnpm-workspace.yaml"];

/// None where pnpm is not in use, since npm warns of a variable that it does not know.
pub fn variables(policy: &Policy, command: &str) -> Vec<(&'static str, PathBuf)> {
    let is_in_use = command.contains("pnpm") || project_has(policy, "pnpm-lock.yaml");
    if !is_in_use || has_own_store(policy) {
        return Vec::new();
    }
    let Some(store) = expand(policy, "$PNPM_HOME/store") else { return Vec::new() };
    // The person's own setting stands, however they spell it.
    let is_unset = |name: &&str| !std::env::vars_os().any(|(own, _)| own.eq_ignore_ascii_case(name));
    STORE_VARIABLES.into_iter().filter(is_unset).map(|name| (name, store.clone())).collect()
}

fn project_has(policy: &Policy, name: &str) -> bool {
    policy.folder().ancestors().any(|folder| folder.join(name).exists())
}

/// A project on another disk than the home folder has one without any setting.
fn has_own_store(policy: &Policy) -> bool {
    let of_user = USER_SETTINGS.iter().filter_map(|file| expand(policy, file));
    let of_project = policy.folder().ancestors().flat_map(|folder| PROJECT_SETTINGS.map(|name| folder.join(name)));
    // To read a pipe of such a name would wait for ever.
    let mut texts = of_user.chain(of_project).filter(|file| file.is_file()).flat_map(fs::read_to_string);
    let sets_store = |line: &str| line.starts_with("store-dir") || line.starts_with("storeDir");
    policy.folder().join(".pnpm-store").exists() || texts.any(|text| text.lines().map(str::trim_start).any(sets_store))
}
