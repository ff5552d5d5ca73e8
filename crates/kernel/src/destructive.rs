//! Which command lines look as if they could destroy files.
//!
//! This reads words, not shell syntax, so it also sees into `sh -c "..."` and `xargs`. A false alarm costs one
//! checkpoint, which is cheap. What a script does inside is left to the checkpoints that are taken anyway.

const PROGRAMS: &[&str] = &["rm", "rmdir", "unlink", "mv", "shred", "truncate", "dd", "rimraf"];
const GIT_VERBS: &[&str] = &[
    "checkout",
    "switch",
    "restore",
    "reset",
    "clean",
    "stash",
    "rebase",
    "merge",
    "pull",
    "revert",
    "cherry-pick",
    "am",
    "worktree",
    "submodule",
    "read-tree",
    "checkout-index",
    "sparse-checkout",
    "filter-branch",
    "filter-repo",
];
/// These make `find`, `rsync` and `make` delete, and so do these functions of Python and Node.
const OTHER_WORDS: &[&str] = &["-delete", "--delete", "distclean", "shutil.rmtree", "os.remove", "fs.rmSync"];

pub(crate) fn looks_destructive(line: &str) -> bool {
    line.split([';', '&', '|', '\n']).any(|command| {
        let mut is_git = false;
        command.split(|char: char| char.is_whitespace() || "\"'`(){}\\".contains(char)).any(|word| {
            let program = word.rsplit('/').next().unwrap_or(word);
            is_git |= program == "git";
            PROGRAMS.contains(&program) || OTHER_WORDS.contains(&word) || (is_git && GIT_VERBS.contains(&word))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_that_can_destroy_work_are_seen_wherever_they_stand() {
        for line in [
            "git checkout .",
            "cd sub && git -C .. -c a=b reset -q --hard",
            "ls; /bin/rm -rf src",
            "find . -name '*.py' -delete",
            "sh -c \"git stash -u\"",
            "ls | xargs rm",
            "python -c 'import shutil; shutil.rmtree(\"src\")'",
        ] {
            assert!(looks_destructive(line), "{line}");
        }
    }

    #[test]
    fn everyday_commands_are_not() {
        for line in ["cat notes.txt", "git status && cargo clean", "git diff | grep reset", "npm run format"] {
            assert!(!looks_destructive(line), "{line}");
        }
    }
}
