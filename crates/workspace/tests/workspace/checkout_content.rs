//! What a checkout holds, and that it runs its own code.

use std::ffi::OsString;
use std::sync::Arc;

use baton_sandbox::{Policy, Settings};
use baton_workspace::{Closed, Dependencies};

use crate::checkout_rig::{MERGE, gist};
use crate::rig::Rig;

const LAMP: &str = "git init -q; mkdir -p src/lamp; echo 'COLOUR = \"red\"' > src/lamp/__init__.py
                    printf '.venv/\\n__pycache__/\\n' > .gitignore; commit first";
const REPAINT: &str = "echo 'COLOUR = \"teal\"' > src/lamp/__init__.py";
const SHOW: &str = "-c 'import lamp; print(lamp.COLOUR)'";

/// Makes the rig's task one that was started with these variables.
fn started_with(rig: &mut Rig, variables: &[(&str, String)]) {
    let lookup = |name: &str| match variables.iter().find(|(known, _)| *known == name) {
        Some((_, value)) => Some(OsString::from(value)),
        None => std::env::var_os(name),
    };
    let policy = Policy::in_environment(&Settings::default(), &rig.root.join("home"), &rig.work, lookup);
    rig.context.policy = Arc::new(policy);
}

#[test]
fn ignored_files_are_copied_linked_or_left_out() {
    let rig = Rig::new(
        "git init -q; printf '.env\\ndata/\\nmodels/*\\nnode_modules/\\ntarget/\\n.cache/\\n' > .gitignore; echo 1 > a
         mkdir -p data models node_modules/dep target .cache; touch models/.keep; git add -f models/.keep; commit first
         echo env > .env; echo rows > data/rows; truncate -s 17M data/big models/big; echo dep > node_modules/dep/x
         touch target/app .cache/x",
    );
    let carried = rig.open("c").carried;
    assert_eq!(carried.copied, [".env", "node_modules"]);
    assert_eq!(carried.linked, ["data", "models/big"]);
    assert_eq!(carried.unbuilt, ["target"]);
    let script = "cat .env data/rows node_modules/dep/x; head -c1 models/big; git status --short; test ! -e target
                  fails touch data/new; fails tee data/rows; fails cat $SOURCE/a; fails touch $SOURCE/new
                  git log --format=%s; echo mine > node_modules/dep/x";
    assert_eq!(rig.inside("c", script), "env\nrows\ndep\n\0first\n");
    assert_eq!(gist(&rig.close("c", MERGE)), "merged 0");
    assert_eq!(rig.sh("cat data/rows node_modules/dep/x"), "rows\ndep\n");

    let opened = rig.snapshots.open_checkout("s", &rig.context.policy, Dependencies::LeaveToSetup).unwrap();
    let told = opened.to_string();
    assert!(told.contains("target. Build first") && !told.contains("node_modules"), "{told}");
    rig.inside("s", "test -e .env; test ! -e node_modules; mkdir node_modules; touch node_modules/installed");
    rig.snapshots.finish_setup("s", &rig.context.policy).unwrap();
    assert_eq!(rig.close("s", MERGE).to_string(), "It changed no files.");
}

#[test]
fn linked_data_that_is_swapped_for_a_link_opens_nothing() {
    let rig = Rig::new("echo data > .gitignore; truncate -s 17M data; echo dummy > ../home/config.toml");
    rig.callee("c", "head -c1 data");
    rig.sh("rm data; ln -s ../home/config.toml data");
    rig.inside("c", "fails cat data");
}

#[test]
fn links_and_launchers_among_dependencies_lead_into_the_checkout() {
    let rig = Rig::new(
        r#"echo node_modules > .gitignore; mkdir -p packages/a node_modules/.bin ../sibling; echo old > packages/a/x
        echo sibling > ../sibling/x; ln -s ../packages/a node_modules/near; ln -s $PWD/packages/a node_modules/far
        ln -s ../../sibling node_modules/out; mkdir $PWD-2; echo similar > $PWD-2/x
        echo "cat $PWD/packages/a/x $PWD-2/x" > node_modules/.bin/tool; chmod +x node_modules/.bin/tool"#,
    );
    let script = "echo new > packages/a/x; cd node_modules; cat near/x far/x out/x; .bin/tool";
    assert_eq!(rig.callee("c", script), "new\nnew\nsibling\nnew\nsimilar\n");
}

#[test]
fn a_copied_virtual_environment_runs_the_checkouts_code() {
    let mut rig = Rig::new(&format!(
        r#"{LAMP}; python3 -m venv --without-pip .venv; echo $PWD/src > $(echo .venv/lib/*/site-packages)/lamp.pth
        printf '#!%s\nimport lamp; print(lamp.COLOUR)\n' $PWD/.venv/bin/python > .venv/bin/lamp; chmod +x .venv/bin/lamp"#
    ));
    let environment = rig.work.join(".venv").display().to_string();
    let path = format!("{environment}/bin:{}", std::env::var("PATH").unwrap());
    started_with(&mut rig, &[("PATH", path), ("VIRTUAL_ENV", environment)]);
    // The second name makes the launcher's first line too long for the kernel.
    for name in ["c", &"c".repeat(230)] {
        let script = format!("{REPAINT}; lamp; python -I {SHOW}; test $VIRTUAL_ENV = $PWD/.venv");
        assert_eq!(rig.callee(name, &script), "teal\nteal\n");
    }
    assert_eq!(rig.sh(".venv/bin/lamp"), "red\n");
}

#[test]
fn an_editable_install_elsewhere_runs_the_checkouts_code_and_cannot_be_written() {
    let by_path = "echo $PWD/src > $site/lamp.pth";
    let by_finder = r#"echo 'import lamp_editable' > $site/lamp.pth; cat > $site/lamp_editable.py <<END
import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "lamp": return importlib.util.spec_from_file_location(name, "$PWD/src/lamp/__init__.py")
sys.meta_path.append(Finder)
END"#;
    for install in [by_path, by_finder] {
        let mut rig = Rig::new(&format!(
            "{LAMP}; touch poetry.lock; env=../cache/pypoetry/virtualenvs/lamp; python3 -m venv --without-pip $env
             site=$(echo $env/lib/*/site-packages); {install}"
        ));
        let cache = rig.root.join("cache").display().to_string();
        let mut variables = vec![("XDG_CACHE_HOME", cache.clone())];
        if install == by_finder {
            variables.push(("VIRTUAL_ENV", format!("{cache}/pypoetry/virtualenvs/lamp")));
        }
        started_with(&mut rig, &variables);
        let script = format!(
            "{REPAINT}; $VIRTUAL_ENV/bin/python {SHOW}; fails $VIRTUAL_ENV/bin/python -I {SHOW}; fails touch $VIRTUAL_ENV/x"
        );
        assert_eq!(rig.callee("c", &script), "teal\n");
    }
}

#[test]
fn each_open_checkout_has_its_own_slot_project_and_target() {
    let mut rig = Rig::new("mkdir server ../shared; touch server/Cargo.toml");
    let shared = rig.root.join("shared").display().to_string();
    started_with(&mut rig, &[("CARGO_TARGET_DIR", shared)]);
    let script = "echo $BATON_SLOT $COMPOSE_PROJECT_NAME ${CARGO_TARGET_DIR#$PWD}; fails touch $SOURCE/../shared/x
                  mkdir $CARGO_TARGET_DIR; touch $CARGO_TARGET_DIR/app";
    assert_eq!(rig.callee("A", script), "1 baton-t-a /server/target\n");
    assert_eq!(rig.callee("b", script), "2 baton-t-b /server/target\n");
    assert_eq!(gist(&rig.close("A", MERGE)), "merged 0");
    assert_eq!(rig.open("c").slot, Some(1));
}

#[test]
fn a_subfolders_checkout_is_of_the_whole_repository() {
    let rig = Rig::new(
        "cd ..; git init -q; printf '/home\\nnode_modules\\n' > .gitignore; mkdir lib node_modules
         echo 1 | tee work/a lib/x lib/gone > node_modules/dep; commit first; echo uncommitted > lib/x",
    );
    let opened = rig.open("c");
    assert_eq!(opened.folder, opened.top.join("work"));
    let script = "cat ../lib/x ../node_modules/dep; git status --short; git log -1 --format=%s HEAD~; ls -A ..
                  fails cat $SOURCE/../lib/x; echo 2 | tee a > ../lib/x; rm ../lib/gone";
    assert_eq!(rig.inside("c", script), "uncommitted\n1\nfirst\n.git\n.gitignore\nlib\nnode_modules\nwork\n");
    let Closed::Merged { files, leftovers } = rig.close("c", MERGE) else { panic!() };
    assert_eq!([files, leftovers.outside, leftovers.deleted_outside], [["a"], ["lib/x"], ["lib/gone"]]);
    assert_eq!(rig.sh(&format!("cat a ../lib/x {}/lib/x", leftovers.folder.display())), "2\nuncommitted\n2\n");
}

#[test]
fn a_home_folder_in_git_is_not_copied() {
    let mut rig = Rig::new("git init -q ..; touch a ../diary");
    let home = rig.root.display().to_string();
    started_with(&mut rig, &[("HOME", home)]);
    let opened = rig.open("c");
    assert_eq!(opened.folder, opened.top);
    assert_eq!(rig.inside("c", "ls"), "a\n");
}

#[test]
fn line_ends_and_either_hash_work_as_in_the_source() {
    for format in ["sha1", "sha256"] {
        let rig = Rig::new(&format!(
            "git init -q -b main --object-format={format}; echo '*.bat text eol=crlf' > .gitattributes
             git config core.autocrlf true; printf '1\\r\\n' | tee a.bat > b; commit first; touch new"
        ));
        let script = "touch a.bat b; git status --short; git diff --name-only main; rm a.bat b; git checkout -q .
                      cat a.bat b; git show HEAD:a.bat; printf '2\\r\\n' >> a.bat";
        assert_eq!(rig.callee("c", script), "new\n1\r\n1\r\n1\n");
        assert_eq!(gist(&rig.close("c", MERGE)), "merged 1");
        assert_eq!(rig.sh("cat a.bat"), "1\r\n2\r\n");
    }
}

#[test]
fn files_go_through_the_lfs_filter_as_in_the_source() {
    let rig = Rig::new(
        "git init -q; git config filter.lfs.clean 'sed \"s/^/pointer:/\"'; git config filter.lfs.smudge 'cut -d: -f2'
         echo '*.bin filter=lfs' > .gitattributes; echo content > a.bin; commit first",
    );
    let script = "touch a.bin; git status --short; git log --format=%s; rm a.bin; git checkout -q .; cat a.bin";
    assert_eq!(rig.callee("c", script), "first\ncontent\n");
}

#[test]
fn submodules_work_as_in_the_source() {
    let rig = Rig::new(
        "git init -q ../lib; (cd ../lib; echo 1 > x; commit library); git init -q
         for name in used absent; do git -c protocol.file.allow=always submodule -q add ../lib $name; done
         commit first; git submodule -q deinit absent",
    );
    let script = "git status --short; git log --format=%s; git -C used log --format=%s; git submodule status | cut -c1
                  git submodule -q update; echo 2 > used/x; git status --short";
    assert_eq!(rig.callee("c", script), "first\nlibrary\n-\n \n m used\n");
    assert_eq!(gist(&rig.close("c", MERGE)), "merged 1");
    assert_eq!(rig.callee("d", "cat used/x; git status --short"), "2\n");
}

#[test]
fn a_throwaway_checkout_holds_any_snapshot_and_reaches_the_start() {
    let rig =
        Rig::new("git init -q; echo node_modules > .gitignore; echo 1 > a; commit first; echo start | tee a > old");
    let start = rig.take();
    rig.sh("echo claimed | tee a > new; rm old; mkdir node_modules; echo dep > node_modules/x");
    let claimed = rig.take();
    rig.sh("echo later | tee a > later");
    let open = |tree, start| rig.snapshots.open_scratch("s", &rig.context.policy, tree, start, Dependencies::Copy);
    open(&claimed, Some(&start)).unwrap();
    let script = "ls | xargs; cat a node_modules/x; git diff --name-only --no-renames start | xargs; git status --short
                  git checkout -q start; cat a; ls | xargs";
    assert_eq!(rig.inside("s", script), "a new node_modules\nclaimed\ndep\na new old\nstart\na node_modules old\n");
    assert!(rig.snapshots.close_checkout("s", &rig.context.policy, MERGE).is_err());

    open(&claimed, None).unwrap();
    assert_eq!(rig.inside("s", "cat a"), "claimed\n");
    for _ in 0..2 {
        rig.snapshots.discard("s").unwrap();
    }
    assert!(!rig.snapshots.checkout_path("s").exists() && open("--help", None).is_err());
    rig.open("work");
    assert!(rig.snapshots.discard("work").is_err());
    assert_eq!(rig.sh("cat a"), "later\n");
}

#[test]
fn nothing_is_carried_through_a_link_of_an_older_snapshot() {
    let rig = Rig::new("echo .env > .gitignore; mkdir ../elsewhere; ln -s $PWD/../elsewhere app");
    let start = rig.take();
    rig.sh("rm app; mkdir app; touch app/main app/.env");
    rig.snapshots.open_scratch("s", &rig.context.policy, &start, None, Dependencies::Copy).unwrap();
    assert_eq!(rig.sh("ls -A ../elsewhere"), "");
}

#[test]
fn a_checkout_that_would_not_fit_is_not_begun() {
    let rig = Rig::new("echo vendor > .gitignore; mkdir vendor; for n in $(seq 64); do truncate -s 1T vendor/$n; done");
    let error = rig.snapshots.open_checkout("c", &rig.context.policy, Dependencies::Copy).unwrap_err();
    assert!(error.to_string().contains("MB free"), "{error}");
    assert!(!rig.snapshots.checkout_path("c").exists());
}

#[test]
fn a_file_too_large_for_its_snapshot_is_linked_in_a_throwaway_checkout() {
    let rig = Rig::new("printf '\\0baton-placeholder %032d' 0 > large");
    let tree = rig.take();
    rig.sh("echo content > large");
    rig.snapshots.open_scratch("s", &rig.context.policy, &tree, None, Dependencies::Copy).unwrap();
    assert_eq!(rig.inside("s", "cat large; fails tee large"), "content\n");
}

#[test]
fn a_rebuilt_checkout_of_a_subfolder_brings_back_only_its_own_work() {
    let rig = Rig::new("cd ..; git init -q; echo /home > .gitignore; echo 1 | tee work/a > work/b; commit first");
    let policy = &rig.context.policy;
    rig.callee("c", "echo callee > a");
    let tree = rig.snapshots.take(&rig.snapshots.checkout_policy("c", policy)).unwrap();
    rig.sh("echo 2 > b");
    rig.take();
    rig.snapshots.rebuild_checkout("c", policy, &tree, Dependencies::Copy).unwrap();
    rig.sh("echo 3 > b");
    assert_eq!(gist(&rig.close("c", MERGE)), "merged 1");
    assert_eq!(rig.sh("cat a b"), "callee\n3\n");
}
