//! Putting files back.

use baton_workspace::{Restored, SkipReason};

use crate::crashes::survive;
use crate::rig::Rig;

fn skipped(restored: &Restored) -> Vec<(&str, SkipReason)> {
    restored.skipped.iter().map(|skipped| (skipped.path.as_str(), skipped.reason.clone())).collect()
}

#[test]
fn every_kind_of_change_is_restored_and_undone() {
    let setup = "git init -q; mkdir -p d/e data; echo 1 > a; echo 1 > d/e/b; echo 1 > run; chmod +x run; ln -s a link
                 printf '.env\\ndata\\n' > .gitignore; commit one; echo 2 >> a; echo draft > 'new 灯'
                 echo key > .env; chmod 600 .env; ln -s ../a data/link; seq 300000 > data/large";
    let damages = [
        "git reset -q --hard; git clean -fdxq",
        "rm -r d; echo file > d; rm a; mkdir -p a/b a/empty; echo inner > a/b/c",
        "chmod -x run; chmod +x a; rm link; echo file > link; rm 'new 灯'; ln -s run 'new 灯'",
        "mkdir ../outside; rm -r d; ln -s ../outside d; rm a; ln -s ../outside/a a",
        "echo other > .env; chmod 644 .env; rm data/large; seq 400000 > data/large; mkdir n; touch n/new",
        "rm .gitignore; echo other > .env",
        "echo more >> data/large",
        "touch -r data/large ../time; printf x | dd of=data/large conv=notrunc; touch -r ../time data/large",
    ];
    for damage in damages {
        let rig = Rig::new(setup);
        let before = rig.state();
        assert!(rig.start().not_kept.is_empty());
        rig.sh(damage);
        let damaged = rig.state();
        let restored = rig.restore("start", &[]);
        assert_eq!(skipped(&restored), [], "{damage}");
        assert_eq!(rig.state(), before, "{damage}");
        assert_eq!(rig.sh("ls ../outside 2>/dev/null || true; test ! -e n"), "");
        let again = rig.restore("start", &[]);
        assert!(again.written.is_empty() && again.deleted.is_empty(), "{damage}");
        rig.restore(&restored.saved_as.name, &[]);
        if !damage.contains("git clean") {
            assert_eq!(rig.state(), damaged, "{damage}");
        }
    }
}

#[test]
fn ignored_files_are_never_deleted() {
    let rig = Rig::new("printf 'node_modules\\n*.log\\n' > .gitignore; mkdir node_modules; touch node_modules/dep a");
    rig.start();
    rig.sh("rm .gitignore; touch new new.log");
    let restored = rig.restore("start", &[]);
    assert_eq!(restored.written, [".gitignore"]);
    assert_eq!(restored.deleted, ["new"]);
    rig.sh("test -e new.log; rm node_modules/dep");
    assert!(rig.restore("start", &[]).written.is_empty(), "dependencies are not kept");
}

#[test]
fn an_ignored_file_is_saved_before_it_is_replaced() {
    let rig = Rig::new("true");
    rig.start();
    rig.sh("echo theirs > a");
    rig.checkpoint("round-1");
    rig.sh("echo a > .gitignore; echo mine > a");
    rig.restore("round-1", &["a"]);
    rig.sh("grep -q theirs a; echo 'mine again' > a");
    rig.restore("round-1", &["a"]);
    for (name, content) in [("restore", "mine\n"), ("restore.2", "mine again\n")] {
        rig.restore(name, &[]);
        assert_eq!(rig.sh("cat a"), content);
    }
}

#[test]
fn an_ignored_file_from_after_the_start_is_kept_before_a_destructive_command() {
    let rig = Rig::new("git init -q; printf '.env\\n*.log\\n' > .gitignore; commit one; echo KEY= > .env");
    let before_command = || rig.snapshots.checkpoint_before_command(&rig.context.policy, "a test").unwrap().name;
    let tree = rig.start().checkpoint.tree;
    rig.sh("echo KEY=first > .env; seq 300000 > large.log");
    assert_eq!([before_command(), before_command()], ["before-command", "before-command"]);
    rig.sh("echo KEY=later > .env");
    assert_eq!(before_command(), "before-command.2");
    rig.sh("git clean -fdxq");
    assert!(rig.restore(&tree, &[]).written.is_empty(), "a hash means the tree alone");
    for (name, content) in [("before-command", "KEY=first\n"), ("before-command.2", "KEY=later\n"), ("start", "KEY=\n")]
    {
        assert_eq!(rig.restore(name, &[]).written, [".env"]);
        assert_eq!(rig.sh("cat .env"), content);
    }
}

#[test]
fn what_cannot_be_saved_stays() {
    let rig = Rig::new("echo '*.o' > .gitignore; echo 1 > pipe; echo 1 > folder; echo 1 > fine");
    rig.start();
    rig.sh("rm pipe folder fine; mkfifo pipe; mkdir folder; echo built > folder/a.o");
    let restored = rig.restore("start", &[]);
    use SkipReason::*;
    assert_eq!(skipped(&restored), [("folder", InTheWay), ("pipe", NotSaved)]);
    assert_eq!(restored.written, ["fine"]);
    assert_eq!(rig.sh("test -p pipe; cat folder/a.o"), "built\n");
}

#[test]
fn nothing_is_written_through_an_ignored_symlink() {
    let rig = Rig::new("echo data > .gitignore; mkdir data ../outside; echo 1 > data/a; echo theirs > ../outside/a");
    rig.start();
    rig.sh("rm -r data; ln -s ../outside data");
    assert_eq!(skipped(&rig.restore("start", &[])), [("data/a", SkipReason::InTheWay)]);
    assert_eq!(rig.sh("cat ../outside/a"), "theirs\n");
}

#[test]
fn paths_narrow_a_restore() {
    let rig = Rig::new("mkdir d e; for name in a ab d/b e/c; do echo 1 > $name; done");
    rig.start();
    rig.sh("for name in a ab d/b d/new; do echo 2 > $name; done; rm -r e; echo 2 > e");
    for path in ["none", "../work2", "/etc", "", "d/b/c"] {
        let refusal = rig.snapshots.restore(&rig.context.policy, "start", &["a".into(), path.into()]).unwrap_err();
        assert!(refusal.to_string().contains("matches no file"), "{refusal}");
    }
    assert_eq!(rig.checkpoint_names(), ["start"]);
    let restored = rig.restore("start", &[rig.work.join("a").to_str().unwrap(), "./d/", "d/../e/c"]);
    assert_eq!(restored.written, ["a", "d/b", "e/c"]);
    assert_eq!(restored.deleted, ["d/new", "e"]);
    assert_eq!(rig.sh("cat ab"), "2\n");
}

#[test]
fn a_killed_restore_is_finished_by_the_next() {
    let work = |rig: &mut Rig| {
        let damaged = rig.root.join("damaged");
        if !damaged.exists() {
            if rig.checkpoint_names().is_empty() {
                rig.start();
            }
            for file in 0..20 {
                std::fs::write(rig.work.join(format!("f{file}.txt")), "later").unwrap();
                std::fs::write(rig.work.join(format!("f{file}.env")), "later").unwrap();
                std::fs::write(rig.work.join(format!("new{file}")), "later").unwrap();
            }
            std::fs::write(damaged, "").unwrap();
        }
        assert!(rig.restore("start", &[]).skipped.is_empty());
    };
    let setup = "git init -q; echo '*.env' > .gitignore; for n in $(seq 0 19); do echo $n | tee f$n.txt > f$n.env; done
                 commit one";
    let Some(rig) = survive("a_killed_restore_is_finished_by_the_next", setup, 60_000, work) else { return };
    assert_eq!(rig.state(), Rig::new(setup).state());
    rig.restore("restore", &[]);
    assert_eq!(rig.sh("cat f* new*"), "later".repeat(60));
}

#[test]
fn what_was_private_comes_back_so_and_so_does_what_a_restore_deleted() {
    let rig = Rig::new("chmod 755 .; umask 022; touch open; umask 077; mkdir safe; echo k | tee key safe/key");
    let modes = || rig.sh("find . -mindepth 1 | sort | xargs ls -ld | cut -c1-10");
    let before = modes();
    rig.start();
    rig.sh("rm -r key safe; umask 077; echo k > later");
    let damaged = modes();
    let undo = rig.restore("start", &[]).saved_as.name;
    assert_eq!(modes(), before);
    rig.restore(&undo, &[]);
    assert_eq!(modes(), damaged);
}

#[test]
fn what_a_task_made_private_comes_back_so() {
    let rig = Rig::new("chmod 755 .; touch old");
    let modes = || rig.sh("find . -mindepth 1 | sort | xargs ls -ld | cut -c1-10");
    rig.start();
    rig.sh("mkdir -m 700 safe; echo k | tee open key safe/key; chmod 600 key");
    let before = modes();
    rig.checkpoint("round-1");
    assert_eq!(rig.checkpoint("auto").name, "round-1");
    rig.sh("rm -r open key safe");
    rig.restore("round-1", &[]);
    assert_eq!(modes(), before);
}

#[test]
fn a_database_is_restored_without_the_journal_of_a_later_time() {
    let journal = r"printf '\067\177\006\202' >";
    let rig = Rig::new(&format!("echo '*.db*' > .gitignore; echo rows | tee a.db b.db c.db; {journal} b.db-wal"));
    rig.start();
    rig.sh(&format!("{journal} a.db-wal; echo later >> b.db-wal; echo words > c.db-journal; {journal} new.db-wal"));
    let damaged = rig.state();
    let restored = rig.restore("start", &["a.db", "b.db", "c.db"]);
    assert_eq!((restored.deleted, restored.written), (vec!["a.db-wal".into()], vec!["b.db-wal".into()]));
    rig.restore(&restored.saved_as.name, &[]);
    assert_eq!(rig.state(), damaged);
}

#[test]
fn an_ignored_file_that_replaces_another_is_newer_than_what_was_built_from_that() {
    let rig = Rig::new("echo '*.h' > .gitignore; echo 1 | tee config.h gone.h; touch -t 202001010000 *.h");
    rig.start();
    rig.sh("echo 2 > config.h; rm gone.h");
    rig.restore("start", &[]);
    assert_eq!(rig.sh("find . -name '*.h' -mtime +1"), "./gone.h\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_no_text_is_restored_as_it_is_shown() {
    let rig = Rig::new(r"echo mine > $(printf 'caf\351')");
    rig.start();
    rig.sh("rm caf*");
    assert_eq!(rig.restore("start", &["caf\u{fffd}"]).written.len(), 1);
    assert_eq!(rig.sh(r"cat $(printf 'caf\351')"), "mine\n");
}

#[test]
fn a_database_and_its_journal_are_never_parted() {
    let journal = r"printf '\067\177\006\202' > a.db-wal";
    let rig = Rig::new(&format!("echo '*.db*' > .gitignore; echo rows > a.db; {journal}"));
    rig.start();
    rig.sh("echo more >> a.db; seq 300000 >> a.db-wal");
    rig.snapshots.checkpoint_before_command(&rig.context.policy, "rm").unwrap();
    let later = rig.state();
    rig.restore("before-command", &[]);
    assert_eq!(rig.state(), later);
    rig.restore("start", &[]);
    rig.sh("chmod 600 a.db");
    let before = rig.state();
    let undo = rig.restore("start", &[]).saved_as.name;
    rig.restore(&undo, &[]);
    assert_eq!(rig.state(), before);
}

#[test]
fn what_is_only_named_like_a_journal_is_not_restored_with_its_neighbour() {
    let rig = Rig::new("mkdir trade-journal; echo 1 | tee trade trade-wal trade-journal/jan");
    rig.start();
    rig.sh("echo 2 | tee trade trade-wal trade-journal/jan");
    assert_eq!(rig.restore("start", &["trade"]).written, ["trade"]);
}
