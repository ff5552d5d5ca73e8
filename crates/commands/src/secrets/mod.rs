//! Finding the secrets that a person has lying about, in variables and in `.env` files.

mod env_files;
mod recognise;
mod tracked;

use std::ffi::OsString;
use std::path::Path;

use baton_transcript::Secrets;

use env_files::env_files;
use recognise::secrets_in;

/// These hold no secret, but lead to something that acts with the person's rights.
const CONNECTIONS: [&str; 2] = ["SSH_AUTH_SOCK", "TMUX"];

#[derive(Clone, Default)]
pub struct FoundSecrets {
    /// All that is to be masked, the keys included.
    pub secrets: Secrets,
    /// To withhold from agents, unless `sandbox.env` passes them on. In order.
    pub variables: Vec<String>,
}

/// Reads only the `.env` files. A value that a tracked file holds is no secret, but git is asked about that only when
/// it [first matters](Secrets::with_candidates).
pub fn find_secrets(
    variables: impl IntoIterator<Item = (OsString, OsString)>,
    workspace: &Path,
    keys: &Secrets,
) -> FoundSecrets {
    let as_text = |text: OsString| text.to_string_lossy().into_owned();
    let variables: Vec<_> = variables.into_iter().map(|(name, value)| (as_text(name), as_text(value))).collect();
    let mut candidates: Vec<String> =
        variables.iter().flat_map(|(name, value)| secrets_in(name, value)).map(String::from).collect();

    // A secret is as much one under another name, as part of a header say.
    let in_variables = Secrets::new(candidates.iter().cloned());
    let mut withheld = Vec::new();
    for (name, value) in &variables {
        if CONNECTIONS.contains(&name.as_str()) || in_variables.find(value.as_bytes()).is_some() {
            withheld.push(name.clone());
        }
    }
    withheld.sort();

    for text in env_files(workspace).iter().filter_map(|path| read_small_file(path)) {
        for (name, value) in assignments(&text) {
            candidates.extend(secrets_in(name, value).into_iter().map(String::from));
        }
    }
    candidates.retain(|candidate| !keys.values().contains(candidate));
    if candidates.is_empty() {
        return FoundSecrets { secrets: keys.clone(), variables: withheld };
    }
    let path = variables.into_iter().find(|(name, _)| name == "PATH").map(|(_, path)| path).unwrap_or_default();
    let workspace = workspace.to_path_buf();
    let secrets = keys.with_candidates(candidates, move |values| tracked::without_tracked(values, &workspace, &path));
    FoundSecrets { secrets, variables: withheld }
}

/// Not a pipe or a device, which could keep its reader for ever.
fn read_small_file(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 1024 * 1024;
    if !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES) {
        return None;
    }
    match std::fs::read(path) {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) => {
            tracing::debug!(path = %path.display(), %error, "an env file is unreadable");
            None
        }
    }
}

/// Values are taken as they are written, since that is how they would be shown. Lines that are commented out count too.
fn assignments(text: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        offset += line.len();
        let Some((before, value)) = line.split_once('=') else { continue };
        let Some(name) = before.split_whitespace().next_back() else { continue };
        let value = value.trim_start();
        let value = match value.chars().next() {
            // Between quotes it may go on for several lines.
            Some(quote @ ('"' | '\'')) => text[offset - value.len() + 1..].split(quote).next(),
            _ => value.split(" #").next(),
        };
        found.extend(value.map(|value| (name, value)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "h3Jq8vTz1Wm5Kd9X";

    fn find(workspace: &Path, variables: &[(&str, &str)]) -> FoundSecrets {
        let path = std::env::var("PATH").unwrap();
        let path = format!("{}:{path}", workspace.display());
        let all = variables.iter().copied().chain([("PATH", path.as_str())]);
        find_secrets(all.map(|(name, value)| (name.into(), value.into())), workspace, &Secrets::default())
    }

    #[test]
    fn secrets_are_withheld_under_any_name() {
        let workspace = tempfile::tempdir().unwrap();
        let header = format!("Bearer {TOKEN}");
        let variables = [("A_TOKEN", TOKEN), ("HEADER", &header), ("TMUX", "/a,1,0"), ("LAMP", "x1y2z3x1y2z3")];
        let found = find(workspace.path(), &variables);
        assert_eq!(found.variables, ["A_TOKEN", "HEADER", "TMUX"]);
        assert_eq!(found.secrets.values(), [TOKEN]);
    }

    #[test]
    fn values_of_env_files_are_masked_unless_tracked() {
        let workspace = tempfile::tempdir().unwrap();
        let script = r#"git init -q; mkdir api; mkfifo .env.pipe
            printf 'export A_KEY="a1b2c3d4e5f6g7"\nB_KEY=h1i2j3k4l5m6n7 # test\nPORT=8080\n' > .env
            echo 'C_SECRET = o1p2q3r4s5t6u7' > api/.env
            echo 'key = "h1i2j3k4l5m6n7"' > settings.py; git add settings.py
            printf '#!/bin/sh\ntouch ran\n' > git; chmod +x git; git config core.fsmonitor "$PWD/git""#;
        assert!(
            std::process::Command::new("sh").args(["-ec", script]).current_dir(&workspace).status().unwrap().success()
        );
        let found = find(workspace.path(), &[]);
        assert!(found.secrets.has_candidates());
        assert_eq!(found.secrets.values(), ["a1b2c3d4e5f6g7", "o1p2q3r4s5t6u7"]);
        assert!(!workspace.path().join("ran").exists());
    }

    #[test]
    fn without_a_candidate_there_is_nothing_to_ask_git() {
        let workspace = tempfile::tempdir().unwrap();
        assert!(!find(workspace.path(), &[("POSTGRES_PASSWORD", "postgres")]).secrets.has_candidates());
    }
}
