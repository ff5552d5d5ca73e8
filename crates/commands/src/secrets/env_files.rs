//! Where a workspace's `.env` files are. Walking the whole tree would slow every start, so the search has a budget.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const DEEPEST: usize = 3;
const MOST_LISTINGS: usize = 40;
const MOST_ENTRIES: usize = 1000;
/// Listed or not.
const MOST_FOLDERS: usize = 200;
/// Dependencies and what builds leave.
const NOT_LISTED: &str = ".cache .env .git .gradle .next .terraform .tox .venv __pycache__ build coverage dist \
                          node_modules out target third_party vendor venv";

/// Nearest folders first. One that is not listed is still tried for the two usual names, which may not exist.
pub fn env_files(workspace: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([(workspace.to_path_buf(), 0)]);
    let mut listings = 0;
    let mut entries = 0;
    for _ in 0..=MOST_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        let is_top = depth == 0;
        if !is_top && (listings >= MOST_LISTINGS || entries >= MOST_ENTRIES || is_not_listed(&folder)) {
            files.extend([folder.join(".env"), folder.join(".env.local")]);
            continue;
        }
        listings += 1;
        let most = if is_top { usize::MAX } else { MOST_ENTRIES };
        let mut inner = Vec::new();
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten().take(most) {
            entries += 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend(is_env_file(entry.file_name().as_encoded_bytes()).then(|| entry.path()));
            } else if depth < DEEPEST {
                inner.push((entry.path(), depth + 1));
            }
        }
        // So that every start finds the same files.
        inner.sort_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
        folders.extend(inner);
    }
    files
}

fn is_not_listed(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| NOT_LISTED.split(' ').any(|listed| name == listed))
}

fn is_env_file(name: &[u8]) -> bool {
    name.starts_with(b".env") || name.ends_with(b".env")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_among(files: &[&str]) -> Vec<String> {
        let workspace = tempfile::tempdir().unwrap();
        for file in files {
            let path = workspace.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let existing = env_files(workspace.path()).into_iter().filter(|path| path.is_file());
        existing.map(|path| path.strip_prefix(&workspace).unwrap().display().to_string()).collect()
    }

    #[test]
    fn a_monorepo_is_searched_but_not_its_dependencies() {
        let wanted = ["prod.env", "api/.env.production", "apps/web/.env", "apps/web/config/live.env"];
        let others = ["node_modules/a/.env", "apps/web/dist/a.env", "a/b/c/d/.env", "api/env.rs"];
        assert_eq!(found_among(&[wanted, others].concat()), wanted);
    }

    #[test]
    fn past_the_budget_only_the_usual_names_are_tried() {
        let fillers: Vec<_> = (0..MOST_LISTINGS).map(|number| format!("a{number}/file")).collect();
        let files: Vec<_> = fillers.iter().map(String::as_str).chain(["z/.env", "z/prod.env"]).collect();
        assert_eq!(found_among(&files), ["z/.env"]);
    }
}
