use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use baton_workspace::{Closed, Closing, Dependencies, KeptBecause, Leftovers, OnConflict, remove_tree};

use crate::checkout_rig::{MERGE, gist, merge};
use crate::rig::Rig;

fn merged(files: &[&str]) -> Closed {
    Closed::Merged { files: files.iter().map(|file| file.to_string()).collect(), leftovers: Leftovers::default() }
}

#[test]
fn a_checkout_has_the_callers_files_and_its_own_git() {
    let rig = Rig::new("git init -q -b main; echo 1 > a; commit first; git tag v1; echo 2 > a; echo 3 > b");
    let script = "cat a b; git status --short; git log -1 --format=%s main; git describe --tags --abbrev=0
                  git checkout -qb side; echo 4 > a; git stash -q; git stash pop -q; git commit -qam mine";
    assert_eq!(rig.callee("c", script), "2\n3\nfirst\nv1\n");
    assert_eq!(rig.callee("c", "cat a"), "4\n");
    assert_eq!(rig.close("c", MERGE), merged(&["a"]));
    assert_eq!(rig.sh("cat a; git branch; git stash list; git status --short"), "4\n* main\n M a\n?? b\n");
}

#[test]
fn a_checkouts_git_sees_a_change_made_in_the_second_that_it_opened() {
    let rig = Rig::new("git init -q; echo 1 | tee a b > c; commit first; echo 2 > b; rm c");
    let script = "echo 3 > a; git status --short; git diff --name-status HEAD~ HEAD; git show HEAD:b
                  touch now; test ! .git/index -nt now; rm now";
    assert_eq!(rig.callee("c", &format!("export GIT_OPTIONAL_LOCKS=0; {script}")), " M a\nM\tb\nD\tc\n2\n");
}

#[test]
fn a_merge_of_many_files_and_dependencies_loses_none() {
    let many = "for n in $(seq 300); do mkdir -p $n/in; echo $n > $n/in/file; done";
    let rig = Rig::new(&format!("echo vendor > .gitignore; mkdir vendor; cd vendor; {many}"));
    rig.callee("c", "cp -R vendor copy; cp -R vendor/1 vendor/2 .");
    assert_eq!(gist(&rig.close("c", MERGE)), "merged 302");
    assert_eq!(rig.sh("diff -r vendor copy; cat 2/in/file"), "2\n");
}

#[test]
fn both_sides_changes_are_merged() {
    let rig = Rig::new("seq 9 > both; mkdir d; touch d/x f gone; printf '\\0' > tool; chmod 640 both");
    rig.callee(
        "c",
        "seq 0 9 > both; rm -r d f gone; echo file > d; mkdir f; echo in > f/in; ln -s d l; chmod +x tool; touch same",
    );
    rig.sh("seq 10 > both; printf '\\0\\0' > tool; touch mine same");
    assert!(matches!(rig.close("c", MERGE), Closed::Merged { .. }));
    let state = rig.sh("test -x tool; ls -A | xargs; xargs < both; cat l f/in tool; ls -l both | cut -c1-10");
    assert_eq!(state, "both d f l mine same tool\n0 1 2 3 4 5 6 7 8 9 10\nfile\nin\n\0\0-rw-r-----\n");
}

#[test]
fn a_conflict_applies_nothing() {
    let cases = [
        ("echo theirs > a", "echo ours > a", "a"),
        ("rm a", "echo ours > a", "a"),
        ("echo theirs > n", "echo ours > n", "n"),
        ("echo theirs > n", "git init -q; echo n > .gitignore; echo ours > n; git add -f n", "n"),
        ("mkdir n; touch n/x", "touch n", "n/x"),
        ("touch n", "mkdir n; touch n/x", "n"),
        ("mkdir n; touch n/x", "mkdir m; ln -s m n", "n/x"),
    ];
    for (theirs, ours, path) in cases {
        let rig = Rig::new("echo base > a");
        rig.callee("c", &format!("touch extra; {theirs}"));
        rig.sh(ours);
        let before = rig.take();
        assert!(matches!(rig.close("c", MERGE), Closed::Kept { conflicts, .. } if conflicts == [path]), "{theirs}");
        assert_eq!(rig.take(), before);
    }
}

#[test]
fn the_note_tells_how_to_get_kept_changes() {
    for setup in ["", "git init -q", "git init -q .."] {
        let rig = Rig::new(&format!("echo base > a; printf 'x\\r\\n' > crlf; {setup}"));
        rig.callee("c", "echo theirs > a; printf '\\0\\1' > bin; printf 'y\\r\\n' >> crlf");
        rig.sh("echo ours > a");
        let closed = rig.close("c", MERGE);
        let Closed::Kept { versions, .. } = &closed else { panic!("{closed}") };
        let note = closed.to_string();
        let command = note.split('`').nth(1).unwrap();
        let script = format!("{command} || true; cat a {}/a bin crlf; ls *.rej", versions.display());
        assert_eq!(rig.confined(&rig.work, &script), "ours\ntheirs\n\0\u{1}x\r\ny\r\na.rej\n");
    }
}

#[test]
fn a_cancelled_callee_keeps_its_work() {
    let rig = Rig::new("");
    rig.callee("c", "echo work > a");
    assert_eq!(gist(&rig.close("c", Closing::Keep)), "kept 1, 0 in conflict");
    assert_eq!(rig.sh("ls; cat ../home/tasks/t/checkouts/c/a"), "work\n");
    assert_eq!(rig.close("never-opened", Closing::Keep).to_string(), "It changed no files.");
}

#[test]
fn a_callee_can_isolate_its_own_callees() {
    for setup in ["git init -q", "git init -q ..; echo /home > ../.gitignore; unset GIT_CEILING_DIRECTORIES"] {
        let rig = Rig::new(&format!("{setup}; echo data > .gitignore; echo 1 > a; commit first; truncate -s 17M data"));
        rig.callee("outer", "echo 2 >> a; git commit -qam second");
        let outer = rig.snapshots.checkout_policy("outer", &rig.context.policy);
        let carried = rig.snapshots.open_checkout("inner", &outer, Dependencies::Copy).unwrap().carried;
        assert!(carried.copied.is_empty() && carried.linked[0].ends_with("data"));
        rig.inside("inner", "git log; head -c1 data; echo 3 >> a; git commit -qam third");
        assert_eq!(rig.snapshots.close_checkout("inner", &outer, MERGE).unwrap(), merged(&["a"]));
        assert_eq!(rig.sh("cat a"), "1\n");
        assert_eq!(rig.close("outer", MERGE), merged(&["a"]));
        assert_eq!(rig.sh("cat a"), "1\n2\n3\n");
    }
}

#[test]
fn merges_into_one_folder_take_turns() {
    let rig = &Rig::new("seq 9 > a");
    let lines = ["1", "5", "9"];
    for line in lines {
        rig.callee(line, &format!("seq 9 | tr {line} x > a"));
    }
    std::thread::scope(|scope| {
        for line in lines {
            scope.spawn(move || rig.close(line, MERGE));
        }
    });
    assert_eq!(rig.sh("xargs < a"), "x 2 3 4 x 6 7 8 x\n");
}

#[test]
fn a_change_that_keeps_size_and_time_is_merged() {
    let rig = Rig::new("echo 1 > a; echo 1 > b");
    rig.callee("c", "cp -p a old; echo 2 > a; touch -r old a; rm old");
    assert_eq!(rig.close("c", MERGE), merged(&["a"]));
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
    rig.close("c", MERGE);
    let is_stored = "git --git-dir=../home/tasks/t/snapshots cat-file -e $(git hash-object b) && echo yes || echo no";
    assert_eq!(rig.sh(is_stored), "no\n");
    rig.take();
    assert_eq!(rig.sh(is_stored), "yes\n");
}

#[test]
fn a_conflict_goes_back_to_the_callee_and_then_merges() {
    let rig = Rig::new("git init -q; echo base > log; printf '\\0' > image; echo '*.out' > .gitignore; commit first");
    rig.callee("c", "echo theirs > log; printf '\\0t' > image; echo theirs > new; touch extra");
    rig.sh("echo ours > log; printf '\\0o' > image; echo ours > new; touch other kept.out; git add -f kept.out");
    let before = rig.take();
    let closed = rig.close("c", merge(1, OnConflict::HandBack));
    let Closed::HandedBack { conflicts, unmarked, callers_versions } = &closed else { panic!("{closed}") };
    assert_eq!((conflicts.join(" "), unmarked.join(" ")), ("image log new".into(), "image".into()));
    assert_eq!(rig.take(), before);
    let script = format!("ls other kept.out; cut -c1-6 log; cat image {}/image", callers_versions.display());
    assert_eq!(rig.inside("c", &script), "kept.out\nother\n<<<<<<\ntheirs\n======\nours\n>>>>>>\n\0t\0o");

    rig.inside("c", "echo both | tee log > new");
    assert_eq!(rig.close("c", merge(1, OnConflict::HandBack)), closed);
    rig.sh("echo later > other");
    assert_eq!(rig.close("c", merge(2, OnConflict::Keep)), merged(&["extra", "image", "log", "new"]));
    assert_eq!(rig.sh("cat log new other kept.out extra"), "both\nboth\nlater\n");
}

#[test]
fn markers_left_in_or_a_second_conflict_go_to_the_caller() {
    let cases = [("", "", KeptBecause::MarkersLeft), ("echo both > a", "echo again > a", KeptBecause::Conflict)];
    for (callee, caller, expected) in cases {
        let rig = Rig::new("echo base > a");
        rig.callee("c", "echo theirs > a");
        rig.sh("echo ours > a");
        assert_eq!(gist(&rig.close("c", merge(1, OnConflict::HandBack))), "handed back 1");
        rig.inside("c", callee);
        rig.sh(caller);
        let before = rig.take();
        let closed = rig.close("c", merge(2, OnConflict::Keep));
        assert!(
            matches!(&closed, Closed::Kept { because, versions, .. } if *because == expected && versions.join("a").exists())
        );
        assert_eq!(rig.take(), before);
    }
}

#[test]
fn a_path_that_the_caller_ignores_never_conflicts() {
    let rig = Rig::new("echo 1 > a");
    rig.callee("c", "echo 2 > a; mkdir out; echo theirs > out/report; echo theirs > out/only");
    rig.sh("echo out/ > .gitignore; mkdir out; echo ours > out/report");
    let Closed::Merged { files, leftovers } = rig.close("c", MERGE) else { panic!() };
    assert_eq!((files.join(" "), leftovers.ignored.join(" ")), ("a out/only".into(), "out/report".into()));
    assert_eq!(rig.sh(&format!("cat a out/report {}/out/report", leftovers.folder.display())), "2\nours\ntheirs\n");
}

#[test]
fn what_no_merge_carries_is_named_and_kept() {
    let rig = Rig::new(
        "git init -q -b main; printf 'lib/\\n.env*\\nnode_modules\\ntarget\\n__pycache__\\n' > .gitignore; echo 1 > a
         commit first; git branch old; mkdir -p node_modules/dep; touch .env .env.same node_modules/dep/x node_modules/dep/y",
    );
    rig.callee(
        "c",
        "git switch -qc side; echo tried > a; git commit -qam try; git switch -q isolated; echo stashed > a; git stash -q
         mkdir lib target __pycache__; echo work > lib/sums; echo mine > .env; echo patched > node_modules/dep/x
         truncate -s 17M target/app; touch __pycache__/x; echo 2 > a",
    );
    let closed = rig.close("c", MERGE);
    let Closed::Merged { leftovers, .. } = &closed else { panic!("{closed}") };
    assert_eq!(leftovers.ignored, [".env", "lib/sums", "node_modules/dep/x"]);
    assert_eq!(leftovers.not_kept, ["target/"]);
    assert_eq!(leftovers.commits[0].1, ["side", "stash@{0}"]);
    assert!(!rig.snapshots.checkout_path("c").exists());
    let note = closed.to_string();
    let git = note.split('`').nth(1).unwrap();
    let script = format!("{git} show side:a stash:a; cd {}; cat lib/sums .env", leftovers.folder.display());
    assert_eq!(rig.confined(&rig.work, &script), "tried\nstashed\nwork\nmine\n");
}

#[test]
fn a_merge_that_fails_is_never_finished_later() {
    let rig = Rig::new("echo 1 > a");
    rig.callee("c", "echo 2 > a");
    let obstacle = rig.root.join("home/tasks/t/snapshots/checkouts/c/step.stage");
    fs::write(&obstacle, "").unwrap();
    assert!(rig.snapshots.close_checkout("c", &rig.context.policy, MERGE).is_err());
    fs::remove_file(obstacle).unwrap();
    rig.sh("echo newer > a");
    rig.callee("d", "touch b");
    assert_eq!(rig.close("d", MERGE), merged(&["b"]));
    assert_eq!(rig.sh("cat a; ls -A"), "newer\na\nb\n");
}

#[test]
fn a_merged_checkout_that_a_crash_left_is_removed_at_the_next_start() {
    let rig = Rig::new("");
    for name in ["merged", "kept", "open"] {
        rig.callee(name, "touch a");
    }
    rig.close("merged", MERGE);
    rig.close("kept", Closing::Keep);
    fs::create_dir_all(rig.snapshots.checkout_path("merged").join("left")).unwrap();
    rig.snapshots.remove_merged_checkouts().unwrap();
    assert_eq!(rig.sh("ls ../home/tasks/t/checkouts"), "kept\nopen\n");
    rig.sh(
        "for _ in $(seq 1200); do ls -A ../home/tasks/t/checkouts | grep -q '^[.]' || exit 0; sleep 0.05; done; false",
    );
}

#[test]
fn what_format_1_left_still_works_and_merges() {
    let rig = Rig::new("git init -q; echo 1 | tee a > b; commit first");
    let base = rig.take();
    // An open checkout whose merge a crash cut short after `a`, and one that was kept.
    rig.sh(&format!(
        r#"task=../home/tasks/t; records=$task/snapshots/checkouts; mkdir -p $records/c $records/k
        git clone -qs . $task/checkouts/c; echo 2 | tee a $task/checkouts/c/a > $task/checkouts/c/b
        echo '{{"base":"{base}","history":{{"objects":"'$PWD/.git/objects'","head":"'$(git rev-parse HEAD)'","refs":"",
              "shallow":null,"exclude":null}}}}' > $records/c/opened.json
        echo '{{"into":null,"files":["a"],"steps":[{{"path":{{"Unix":[97]}},"before":1,"mode":33188}}]}}' > $records/c/plan.json
        echo '{{"kept":{{"name":"k","files":["a"],"conflicts":["a"]}}}}' > $records/k/closed.json"#
    ));
    assert_eq!(rig.callee("c", "git log --format=%s; touch c"), "first\n");
    assert_eq!(rig.close("c", MERGE), merged(&["a", "b", "c"]));
    assert_eq!(rig.sh("cat a b c"), "2\n2\n");
    let kept = rig.close("k", MERGE);
    assert!(
        matches!(kept, Closed::Kept { because: KeptBecause::Conflict, patch, .. } if patch.ends_with("unmerged/k.patch"))
    );
}

#[test]
fn a_new_file_is_merged_no_more_open_than_it_was_made() {
    let rig = Rig::new("touch old");
    rig.callee("c", "echo k | tee key run; chmod 600 key; chmod 750 run");
    rig.close("c", MERGE);
    assert_eq!(rig.sh("ls -l key run | cut -c1-10"), "-rw-------\n-rwxr-x---\n");
    rig.callee("d", "umask 022; mkdir -p open safe/deep; echo k | tee open/a safe/deep/a; chmod 700 safe");
    rig.close("d", MERGE);
    assert_eq!(rig.sh("ls -l open/a safe/deep/a | cut -c1-10"), "-rw-r--r--\n-rw-------\n");
}
