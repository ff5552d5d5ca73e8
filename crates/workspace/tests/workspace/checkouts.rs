use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use baton_workspace::{Closed, remove_tree};

use crate::rig::Rig;

fn close(rig: &Rig, name: &str, merge: bool) -> Closed {
    let closed = rig.snapshots.close_checkout(name, &rig.context.policy, merge).unwrap();
    assert_eq!(rig.snapshots.close_checkout(name, &rig.context.policy, merge).unwrap(), closed);
    closed
}

#[test]
fn a_checkout_has_the_callers_files_and_its_own_git() {
    let rig = Rig::new("git init -q -b main; echo 1 > a; commit first; git tag v1; echo 2 > a; echo 3 > b");
    let script = "cat a b; git status --short; git log -1 --format=%s main; git describe --tags --abbrev=0
                  git checkout -qb side; echo 4 > a; git stash -q; git stash pop -q; git commit -qam mine";
    assert_eq!(rig.callee("c", script), "2\n3\nfirst\nv1\n");
    assert_eq!(rig.callee("c", "cat a"), "4\n");
    assert_eq!(close(&rig, "c", true), Closed::Merged { files: vec!["a".into()] });
    assert_eq!(rig.sh("cat a; git branch; git stash list; git status --short"), "4\n* main\n M a\n?? b\n");
}

#[test]
fn both_sides_changes_are_merged() {
    let rig = Rig::new("seq 9 > both; mkdir d; touch d/x f gone; printf '\\0' > tool; chmod 640 both");
    rig.callee(
        "c",
        "seq 0 9 > both; rm -r d f gone; echo file > d; mkdir f; echo in > f/in; ln -s d l; chmod +x tool; touch same",
    );
    rig.sh("seq 10 > both; printf '\\0\\0' > tool; touch mine same");
    assert!(matches!(close(&rig, "c", true), Closed::Merged { .. }));
    let state = rig.sh("test -x tool; ls -A | xargs; xargs < both; cat l f/in tool; ls -l both | cut -c1-10");
    assert_eq!(state, "both d f l mine same tool\n0 1 2 3 4 5 6 7 8 9 10\nfile\nin\n\0\0-rw-r-----\n");
}

#[test]
fn a_conflict_applies_nothing() {
    let cases = [
        ("echo theirs > a", "echo ours > a", "a"),
        ("rm a", "echo ours > a", "a"),
        ("echo theirs > n", "echo n > .gitignore; echo ours > n", "n"),
        ("mkdir n; touch n/x", "touch n", "n/x"),
        ("touch n", "mkdir n; touch n/x", "n"),
        ("mkdir n; touch n/x", "mkdir m; ln -s m n", "n/x"),
    ];
    for (theirs, ours, path) in cases {
        let rig = Rig::new("echo base > a");
        rig.callee("c", &format!("touch extra; {theirs}"));
        rig.sh(ours);
        let before = rig.take();
        assert!(matches!(close(&rig, "c", true), Closed::Kept { conflicts, .. } if conflicts == [path]), "{theirs}");
        assert_eq!(rig.take(), before);
    }
}

#[test]
fn the_note_tells_how_to_get_kept_changes() {
    for setup in ["", "git init -q", "git init -q .."] {
        let rig = Rig::new(&format!("echo base > a; printf 'x\\r\\n' > crlf; {setup}"));
        rig.callee("c", "echo theirs > a; printf '\\0\\1' > bin; printf 'y\\r\\n' >> crlf");
        rig.sh("echo ours > a");
        let note = close(&rig, "c", true).to_string();
        let script =
            format!("{} || true; cat a $BATON_UNMERGED/c/a bin crlf; ls *.rej", note.split('`').nth(1).unwrap());
        assert_eq!(rig.confined(&rig.work, &script), "ours\ntheirs\n\0\u{1}x\r\ny\r\na.rej\n");
    }
}

#[test]
fn a_cancelled_callee_keeps_its_work() {
    let rig = Rig::new("");
    rig.callee("c", "echo work > a");
    assert_eq!(close(&rig, "c", false), Closed::Kept { name: "c".into(), files: vec!["a".into()], conflicts: vec![] });
    assert_eq!(rig.sh("ls; cat ../home/tasks/t/checkouts/c/a"), "work\n");
    assert_eq!(close(&rig, "never-opened", false).to_string(), "It changed no files.");
}

#[test]
fn a_callee_can_isolate_its_own_callees() {
    let rig = Rig::new("git init -q; echo 1 > a; commit first");
    rig.callee("outer", "echo 2 >> a; git commit -qam second");
    let outer = rig.policy(&rig.snapshots.checkout_path("outer"));
    rig.snapshots.open_checkout("inner", &outer).unwrap();
    rig.confined(&rig.snapshots.checkout_path("inner"), "git log; echo 3 >> a; git commit -qam third");
    rig.snapshots.close_checkout("inner", &outer, true).unwrap();
    assert_eq!(rig.sh("cat a"), "1\n");
    close(&rig, "outer", true);
    assert_eq!(rig.sh("cat a"), "1\n2\n3\n");
}

#[test]
fn merges_into_one_folder_take_turns() {
    let (rig, lines) = (&Rig::new("seq 9 > a"), ["1", "5", "9"]);
    lines.iter().for_each(|line| _ = rig.callee(line, &format!("seq 9 | tr {line} x > a")));
    std::thread::scope(|scope| lines.iter().for_each(|line| _ = scope.spawn(move || close(rig, line, true))));
    assert_eq!(rig.sh("xargs < a"), "x 2 3 4 x 6 7 8 x\n");
}

#[test]
fn a_change_that_keeps_size_and_time_is_merged() {
    let rig = Rig::new("echo 1 > a; echo 1 > b");
    rig.callee("c", "cp -p a old; echo 2 > a; touch -r old a; rm old");
    assert_eq!(close(&rig, "c", true), Closed::Merged { files: vec!["a".into()] });
    assert_eq!(rig.sh("cat a b"), "2\n1\n");
}

#[test]
#[allow(unsafe_code)]
fn locked_folders_are_removed() {
    let as_a_user = || {
        // SAFETY: it takes a number. It makes this thread heed modes under root, and does nothing for others.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::setfsuid(65_534)
        };
        let root = tempfile::tempdir_in("/tmp").unwrap();
        let path = |name| root.path().join(name);
        ["tree/a/b/c", "outside"].iter().for_each(|name| fs::create_dir_all(path(*name)).unwrap());
        symlink(path("outside"), path("tree/a/link")).unwrap();
        for (name, mode) in [("tree/a/b", 0), ("tree/a", 0o555), ("tree", 0o555), ("outside", 0o555)] {
            fs::set_permissions(path(name), Permissions::from_mode(mode)).unwrap();
        }
        assert!(fs::remove_dir_all(path("tree")).is_err());
        (0..2).for_each(|_| remove_tree(&path("tree")).unwrap());
        assert!(!path("tree").exists() && path("outside").metadata().unwrap().permissions().readonly());
    };
    std::thread::spawn(as_a_user).join().unwrap();
}

#[test]
fn a_merge_reads_none_of_the_callers_other_files() {
    let rig = Rig::new("echo 1 > a");
    rig.callee("c", "echo 2 > a");
    rig.sh("echo unrelated > b");
    close(&rig, "c", true);
    let is_stored = "git --git-dir=../home/tasks/t/snapshots cat-file -e $(git hash-object b) && echo yes || echo no";
    assert_eq!(rig.sh(is_stored), "no\n");
    rig.take();
    assert_eq!(rig.sh(is_stored), "yes\n");
}
