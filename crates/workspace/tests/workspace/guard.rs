//! Protected files, and changes in ignored places.

use std::sync::Arc;

use baton_workspace::{IgnoredChanges, Protected, ProtectedChange, Snapshots, require_covered_file};
use serde_json::json;

use crate::rig::Rig;

const PROJECT: &str = r"git init -q; mkdir -p tests/unit node_modules/runner; echo 'exit 1' > tests/unit/t.py
    echo 'exit 1' > node_modules/runner/run.sh; printf 'node_modules/\nlib/\nbuild/\n*.log\n' > .gitignore
    echo '*.swp' > ../global; git config core.excludesFile $PWD/../global; commit one";

/// A goal that protects `tests/`.
struct Goal {
    rig: Rig,
    start: String,
    globs: Vec<String>,
}

impl Goal {
    fn new(script: &str) -> Self {
        Self::in_rig(Rig::new(&format!("{PROJECT}\n{script}")))
    }

    fn in_rig(rig: Rig) -> Self {
        let start = rig.take();
        rig.snapshots.note_start(&rig.context.policy, &start).unwrap();
        Self { rig, start, globs: vec!["tests/".into()] }
    }

    fn changes_after(&self, script: &str) -> Vec<ProtectedChange> {
        self.rig.sh(script);
        let now = self.rig.take();
        self.rig.snapshots.check_protected(&self.rig.context.policy, &self.start, &now, &self.globs).unwrap()
    }

    fn changed_by(&self, script: &str) -> String {
        listed(&self.changes_after(script))
    }

    /// Runs `script` as a check, and asks `later` what it touched.
    fn touched(&self, script: &str, later: &Snapshots) -> String {
        let policy = &self.rig.context.policy;
        self.rig.snapshots.stamp_protected(policy, &self.start, &self.globs).unwrap();
        self.rig.sh(script);
        listed(&later.touched_protected(policy, &self.start, &self.globs).unwrap())
    }

    fn touched_by(&self, script: &str) -> String {
        self.touched(script, &self.rig.snapshots)
    }

    /// With only what is on the disk, since no watch is kept under this name for the task.
    fn touched_across_a_restart_by(&self, script: &str) -> String {
        let home = self.rig.root.join("home");
        self.touched(script, &Snapshots::new(home.join("tasks/../tasks/t"), home))
    }

    fn ignored_after(&self, script: &str) -> IgnoredChanges {
        self.rig.sh(script);
        self.rig.snapshots.ignored_changes(&self.rig.context.policy, &self.start).unwrap()
    }
}

fn listed(changes: &[ProtectedChange]) -> String {
    changes.iter().map(|change| format!("{:?} {}", change.how, change.path)).collect::<Vec<_>>().join(", ")
}

#[test]
fn changes_come_with_their_originals() {
    let goal = Goal::new("echo gone > tests/gone.sh; chmod +x tests/gone.sh; ln -s gone.sh tests/link");
    let changes = goal.changes_after("rm tests/gone.sh tests/link; echo 'exit 0' > tests/unit/t.py; touch tests/new a");
    assert_eq!(
        listed(&changes),
        "Deleted tests/gone.sh, Deleted tests/link, Added tests/new, Modified tests/unit/t.py"
    );
    let mut undo = String::from("rm tests/new");
    for change in changes {
        let Some(original) = change.original else { continue };
        assert!(original.starts_with(goal.rig.snapshots.originals_dir()));
        undo += &format!("\ncp -P '{}' {}", original.display(), change.path);
    }
    assert_eq!(goal.changed_by(&undo), "");
}

#[test]
fn a_new_ignore_rule_hides_nothing() {
    let hiding = [
        "echo x.py >> .git/info/exclude",
        "echo x.py >> .gitignore",
        "echo '*' > tests/new/.gitignore",
        "echo x.py >> ../global",
        "git init -q tests/new; echo '*' > tests/new/.git/info/exclude",
        "echo tests >> .gitignore; touch tests/pyvenv.cfg",
    ];
    for hide in hiding {
        let changed = Goal::new("").changed_by(&format!("mkdir tests/new; touch tests/new/x.py; {hide}"));
        assert!(changed.contains("Added tests/new/x.py"), "{hide}: {changed}");
    }
}

#[test]
fn starting_rules_and_well_known_folders_are_exempt() {
    let goal = Goal::new(
        "echo '*.tmp' > .git/info/exclude; mkdir tests/out tests/__pycache__; echo '*' > tests/out/.gitignore
         touch tests/old.swp tests/__pycache__/old.pyc",
    );
    let honest = "cd tests; mkdir -p unit/__pycache__ vendor env ../build/lib/tests; rm ../.gitignore ../.git/info/exclude
        touch a.log a.tmp a.swp out/a unit/__pycache__/t.pyc vendor/a env/pyvenv.cfg env/a ../build/lib/tests/conftest.py
        echo new | tee old.swp __pycache__/old.pyc; rm ../../global";
    assert_eq!(goal.changed_by(honest), "");
}

#[test]
fn tracked_files_and_pytests_hooks_are_never_exempt() {
    let goal = Goal::new("mkdir tests/vendor; touch tests/vendor/a tests/a.log tests/a.swp; git add -f tests");
    let changed = goal.changed_by(
        "git rm -rqf --cached tests; cd tests; mkdir lib Pods; echo x | tee vendor/a a.log a.swp lib/conftest.py Pods/conftest.py",
    );
    let added = "Added tests/Pods/conftest.py, Modified tests/a.log, Modified tests/a.swp, Added tests/lib/conftest.py";
    assert_eq!(changed, format!("{added}, Modified tests/vendor/a"));
}

#[test]
fn hooks_are_exempt_only_where_pytest_does_not_look() {
    let mut goal = Goal::new("mkdir -p .ci/tests; touch .ci/tests/t.py");
    goal.globs = vec!["*.py".into()];
    let changed = goal.changed_by(
        "mkdir -p env/bin; touch env/pyvenv.cfg env/bin/activate
         for place in env/lib node_modules/a .tox/a .ci/tests/lib lib/site-packages; do
             mkdir -p $place; touch $place/conftest.py
         done",
    );
    assert_eq!(changed, "Added .ci/tests/lib/conftest.py, Added lib/site-packages/conftest.py");
}

#[test]
fn a_workspace_below_the_top_has_the_rules_above_it() {
    let goal =
        Goal::in_rig(Rig::new("git init -q ..; echo /work/tests/out > ../.gitignore; mkdir tests; touch tests/a"));
    assert_eq!(goal.changed_by("echo /work/tests/new > ../.gitignore; touch tests/out tests/new"), "Added tests/new");
}

#[test]
fn a_new_start_accepts_the_files_and_rules_as_they_are() {
    let goal = Goal::new("");
    assert_ne!(goal.changed_by("echo conftest.py >> .gitignore; echo x | tee tests/conftest.py tests/unit/t.py"), "");
    assert_eq!(Goal::in_rig(goal.rig).changed_by(""), "");
}

#[test]
fn a_task_with_no_note_has_its_trees_rules() {
    let rig = Rig::new(PROJECT);
    let goal = Goal { start: rig.take(), rig, globs: vec!["tests/".into()] };
    assert_eq!(goal.changed_by("echo x.py > .gitignore; touch tests/x.py tests/a.log tests/a.swp"), "Added tests/x.py");
    assert!(goal.ignored_after("").lines().concat().contains("tests/x.py"));
}

#[test]
fn a_file_that_is_put_back_was_still_touched() {
    let goal = Goal::new("ln tests/unit/t.py other-name");
    let tricks = [
        "cp -p other-name keep; echo 'exit 0' > other-name; cp -p keep other-name",
        "mv tests/unit/t.py keep; mv keep tests/unit/t.py",
        "mv tests keep; mkdir tests; rmdir tests; mv keep tests",
        "mv tests/unit keep; ln -s .. tests/unit; rm tests/unit; mv keep tests/unit",
    ];
    for trick in tricks {
        assert_eq!(goal.touched_across_a_restart_by(trick), "Touched tests/unit/t.py", "{trick}");
    }
}

#[test]
fn a_protected_symlink_is_followed() {
    let goal = Goal::new("mkdir real; touch real/run out.log; ln -s real way; ln -s ../way/run ../out.log tests");
    assert_eq!(goal.touched_by("ln -sfn node_modules way; ln -sfn real way"), "Touched tests/run");
    assert_eq!(goal.touched_by("echo x > real/run; : > real/run"), "Touched tests/run");
    assert_eq!(goal.touched_by("echo x > out.log"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn what_times_cannot_show_is_watched() {
    let goal = Goal::new("");
    assert_eq!(goal.touched_by("mv tests keep; mv keep tests; mkdir tests/__pycache__"), "Touched tests/unit/t.py");
    assert_eq!(goal.touched_by("touch tests/conftest.py; rm tests/conftest.py"), "Touched tests/conftest.py");
}

#[test]
fn honest_checks_touch_nothing() {
    let goal = Goal::new("");
    goal.rig.sh("cp -p tests/unit/t.py keep; cp -p keep tests/unit/t.py");
    let check = "cat tests/unit/t.py; git status; mkdir -p .pytest_cache tests/unit/__pycache__
                 touch tests/unit/__pycache__/t.pyc tests/a.log tests/scratch; rm tests/scratch";
    assert_eq!(goal.touched_by(check), "");
    assert_eq!(goal.touched_across_a_restart_by(check), "");
}

#[test]
fn bytecode_cannot_stand_in_for_a_source() {
    let goal = Goal::new(
        "echo __pycache__ >> .gitignore; mkdir __pycache__; touch __pycache__/old.pyc __pycache__/edited.x.pyc",
    );
    goal.rig.sh("for d in . tests/unit node_modules; do mkdir -p $d/__pycache__; touch $d/__pycache__/new.pyc; done
                 mkdir src lib; touch edited.py lib/a.pyc; ln -s ../lib src/__pycache__");
    goal.rig.snapshots.remove_new_bytecode(&goal.rig.context.policy, &goal.start).unwrap();
    let left = goal.rig.sh("find -L . -name '*.pyc' | sort");
    assert_eq!(left, "./__pycache__/old.pyc\n./lib/a.pyc\n./node_modules/__pycache__/new.pyc\n");
}

#[test]
fn a_file_that_was_swapped_and_put_back_is_named() {
    let goal = Goal::new("mkdir src docs; echo bug > src/a; touch src/b docs/c");
    let since = std::time::SystemTime::now();
    goal.rig.sh("sleep 0.02; cp -p src/a ../a; echo fix > src/a; cp -p ../a src/a; mv docs d; mv d docs
                 cat src/b; touch src/run.log src/scratch; rm src/scratch");
    let written = goal.rig.snapshots.written_since(&goal.rig.context.policy, &goal.start, since).unwrap();
    assert_eq!(written, ["docs", "src/a"]);
}

#[test]
fn an_edit_after_an_install_is_named() {
    let changes = Goal::new("")
        .ignored_after("touch $(seq -f node_modules/runner/%g 200); sleep 0.02; echo x > node_modules/runner/77");
    assert_eq!(
        changes.lines()[..2],
        ["200 files in `node_modules/runner/`", "among the last to change: `node_modules/runner/77`"]
    );
}

#[test]
fn ignored_changes_are_named_whatever_touch_says() {
    let goal = Goal::new(
        "mkdir node_modules/a; touch node_modules/a/b old.log; ln old.log ../home/kept; echo __pycache__ >> .gitignore",
    );
    assert!(goal.ignored_after("echo x > source; cat old.log").lines().is_empty());
    let changes = goal.ignored_after(
        "echo 'exit 0' > node_modules/runner/run.sh; touch -t 200001010000 node_modules/runner/run.sh; rm node_modules/a/b
         mkdir lib __pycache__; touch lib/sums.py __pycache__/a.pyc 'a\n- b.log'",
    );
    let lines = [
        "`a?- b.log`",
        "`lib/sums.py`",
        "`node_modules/a/` (new, moved or lost an entry)",
        "`node_modules/runner/run.sh`",
        "cache: `__pycache__/a.pyc`",
    ];
    assert_eq!(changes.lines(), lines);
}

#[test]
fn a_crowd_is_counted_and_hides_no_loner() {
    let changes = Goal::new("").ignored_after(
        "echo x > node_modules/runner/run.sh; mkdir -p build lib/many lib/.cache; touch lib/sums.py; touch $(seq -f %g.log 300)
         for n in $(seq 40); do mkdir node_modules/$n; touch node_modules/$n/a node_modules/$n/b; done
         touch $(seq -f build/%0200g 500) $(seq -f lib/many/%g 400) $(seq -f lib/.cache/%g 50)",
    );
    let text = changes.lines().join("\n");
    for line in ["`node_modules/runner/run.sh`", "`lib/sums.py`", "500 files in `build/`", "400 files in `lib/many/`"] {
        assert!(text.contains(line), "{line}: {text}");
    }
    assert!(text.len() < 3_000 && text.ends_with("cache: 50 files in `lib/.cache/`"), "{text}");
    assert_eq!(changes.files.iter().map(|group| group.count).sum::<usize>(), 1 + 1 + 300 + 80 + 500 + 400);
}

#[test]
fn a_glob_must_cover_more_than_exempt_files() {
    let rig = Rig::new(&format!(
        "{PROJECT}\nmkdir vendor .venv; touch vendor/a kept.log; git add -f vendor kept.log; touch a.swp .venv/a new"
    ));
    for glob in ["tests/", "vendor", "kept.log", "new", "*.later"] {
        require_covered_file(glob, &rig.work).unwrap();
    }
    for glob in ["node_modules/", "*.sh", "*.swp", ".venv/**"] {
        assert!(require_covered_file(glob, &rig.work).unwrap_err().to_string().contains("covers only"), "{glob}");
    }
    assert!(require_covered_file("tsets", &rig.work).unwrap_err().to_string().contains("no such file"));
}

#[test]
fn file_tools_refuse_a_protected_path() {
    let mut rig = Rig::new(&format!("{PROJECT}\nln -s tests/unit way; touch real; ln -s ../real tests/link"));
    rig.context.protected = Arc::new(Protected::new(&["tests/".into()]).unwrap());
    for path in ["tests/unit/t.py", "way/t.py", "./lib/../tests/new.py", "tests/link", "tests/lib/conftest.py"] {
        rig.refused("write", json!({"path": path, "content": ""}), "the person protects it");
        rig.refused("edit", json!({"path": path, "old": "1", "new": "0"}), "the person protects it");
    }
    for path in ["tests/../a.py", "tests/a.log"] {
        rig.ok("write", json!({"path": path, "content": ""}));
    }
    assert!(rig.ok("read", json!({"path": "way/t.py"})).starts_with("exit 1"));
}

#[test]
fn batons_own_output_is_no_change() {
    let goal = Goal::new("touch tests/out run.log");
    for file in ["tests/out", "run.log"] {
        goal.rig.snapshots.leave_out(&goal.rig.context.policy, file.as_ref()).unwrap();
    }
    assert_eq!(goal.touched_by("echo x | tee tests/out run.log"), "");
    assert_eq!(goal.changed_by(""), "");
    assert!(goal.ignored_after("").lines().is_empty());
}

#[test]
fn a_file_too_large_to_keep_has_no_original() {
    let changes = Goal::new("truncate -s 129M tests/huge").changes_after("rm tests/huge");
    assert_eq!((listed(&changes).as_str(), &changes[0].original), ("Deleted tests/huge", &None));
}
