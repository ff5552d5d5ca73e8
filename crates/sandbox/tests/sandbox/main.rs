//! Dummy files in a scratch home. Each case is put both to the file tools' check and to a real confined command.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use baton_sandbox::{Confinement, Denied, Policy, Reach, Settings};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum May {
    Nothing,
    Read,
    Write,
}

struct Rig(tempfile::TempDir);

impl Rig {
    /// Not under /tmp, which the sandbox leaves writable.
    fn new() -> Self {
        Self::under("/var/tmp")
    }

    fn under(parent: &str) -> Self {
        let rig = Self(tempfile::tempdir_in(parent).unwrap());
        for file in ["work/a", "other/a", "user/notes", "user/code/a", "user/.ssh/id", "user/state/config.toml"] {
            rig.put(file, "dummy");
        }
        rig
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn policy(&self, folder: &str) -> Policy {
        self.policy_with(&Settings::default(), folder, &[])
    }

    fn policy_with(&self, settings: &Settings, folder: &str, variables: &[(&str, &str)]) -> Policy {
        let lookup = |name: &str| {
            let mut known = variables.iter().chain(&[("HOME", "user")]);
            known.find(|(known, _)| *known == name).map(|(_, path)| self.path(path).into())
        };
        Policy::in_environment(settings, &self.path("user/state"), &self.path(folder), lookup)
    }

    #[track_caller]
    fn expect(&self, policy: &Policy, cases: &[(&str, May)]) {
        for (name, may) in cases {
            let (path, wanted) = (self.path(name), (*may >= May::Read, *may == May::Write));
            assert_eq!((policy.check_read(&path).is_ok(), policy.check_write(&path).is_ok()), wanted, "checks: {name}");
            let opens = |how| succeeds(policy, &format!("exec 3{how}'{}'", path.display()));
            assert_eq!((opens("<"), opens(">>")), wanted, "commands: {name}");
        }
    }

    fn git(&self, script: &str) {
        assert!(bash(self.0.path(), script).output().unwrap().status.success(), "{script}");
    }
}

fn bash(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command
}

fn succeeds(policy: &Policy, script: &str) -> bool {
    let mut command = bash(policy.folder(), script);
    policy.confine(&mut command).unwrap();
    command.output().unwrap().status.success()
}

#[test]
fn work_stays_in_its_folder_whatever_the_links() {
    let rig = Rig::new();
    symlink(rig.path(""), rig.path("work/up")).unwrap();
    symlink("../other/new", rig.path("work/dangling")).unwrap();
    symlink("loop", rig.path("work/loop")).unwrap();
    rig.put("dotfiles/aws/credentials", "dummy");
    symlink("../dotfiles/aws", rig.path("user/.aws")).unwrap();
    let policy = rig.policy("work");
    rig.expect(&policy, &[("work/a", May::Write), ("other/a", May::Read), ("work/up/other/a", May::Read)]);
    let hidden = ["user/.ssh/id", "work/up/user/.ssh/id", "user/state/config.toml", "dotfiles/aws/credentials"];
    rig.expect(&policy, &hidden.map(|name| (name, May::Nothing)));
    assert_eq!(policy.check_write("new/deep/../file".as_ref()).unwrap(), rig.path("work/new/file"));
    for path in ["dangling", "new/../up/other/a", "~/notes"] {
        assert!(policy.check_write(path.as_ref()).unwrap_err().to_string().contains("sandbox.write"), "{path}");
    }
    assert!(matches!(policy.check_read("loop".as_ref()), Err(Denied::Loop(_))));
    assert!(matches!(policy.check_read("/proc/self/environ".as_ref()), Err(Denied::Process(_))));
    assert!(!succeeds(&policy, "ln ../user/.ssh/id stolen || mv ../other/a moved"));
}

#[test]
fn settings_and_grants_open_what_they_name() {
    let rig = Rig::new();
    rig.put("user/state/checkout/a", "dummy");
    rig.put("user/state/objects/a", "dummy");
    let settings = Settings { write: vec!["~/code".into()], read: vec!["~/.ssh".into()], ..Settings::default() };
    let policy = rig.policy_with(&settings, "user/state/checkout", &[]).with_readable(rig.path("user/state/objects"));
    rig.expect(&policy, &[("user/code/a", May::Write), ("user/.ssh/id", May::Read), ("work/a", May::Read)]);
    rig.expect(&policy, &[("user/state/checkout/a", May::Write), ("user/state/config.toml", May::Nothing)]);
    rig.expect(&policy, &[("user/state/objects/a", May::Read)]);
    let off = rig.policy_with(&Settings { enabled: false, ..Settings::default() }, "work", &[]);
    rig.expect(&off, &[("user/.ssh/id", May::Write)]);
}

#[test]
fn hidden_places_stay_hidden_inside_writable_ones() {
    for (rig, folder) in [(Rig::new(), "user"), (Rig::under("/tmp"), "work")] {
        let policy = rig.policy(folder);
        rig.expect(&policy, &[("user/code/a", May::Write), ("user/notes", May::Write)]);
        rig.expect(&policy, &[("user/.ssh/id", May::Nothing), ("user/state/config.toml", May::Nothing)]);
        assert!(succeeds(&policy, "file=$(mktemp) && echo x > $file && rm $file"));
        assert!(!succeeds(&policy, &format!("cd {} && mv state moved", rig.path("user").display())));
    }
}

#[test]
fn caches_are_writable_and_programs_are_not() {
    let rig = Rig::new();
    for file in ["user/.cargo/bin/cargo", "user/.cargo/config.toml", "user/.cargo/credentials.toml"] {
        rig.put(file, "dummy");
    }
    rig.put("user/.npmrc", "//example.invalid/:_authToken=dummy");
    let policy =
        rig.policy_with(&Settings::default(), "work", &[("PATH", "user/.cargo/bin"), ("CARGO_TARGET_DIR", "out")]);
    assert!(succeeds(&policy, "touch ../user/.cargo/registry/a ../out/a"));
    rig.expect(&policy, &[("user/.cargo/bin/cargo", May::Read), ("user/.cargo/config.toml", May::Read)]);
    rig.expect(&policy, &[("user/.cargo/credentials.toml", May::Nothing), ("user/.npmrc", May::Nothing)]);
    let on_path =
        rig.policy_with(&Settings::default(), "work", &[("PATH", "out/release"), ("CARGO_TARGET_DIR", "out")]);
    rig.expect(&on_path, &[("out/a", May::Read)]);
}

#[test]
fn batons_own_cache_shares_only_what_is_known_or_named() {
    let rig = Rig::new();
    for file in ["pip/a", "ms-playwright/a", "huggingface/token", "lamp/a"] {
        rig.put(&format!("user/.cache/{file}"), "dummy");
    }
    rig.put("user/state/cache/of-servers", "dummy");
    let own = |name| format!("user/state/sandbox-cache/{name}");
    let named = Settings { write: vec!["~/.cache/lamp".into()], ..Settings::default() };
    assert!(succeeds(&rig.policy_with(&named, "work", &[]), &format!("echo shared > ../{}", own("lamp/a"))));
    let policy = rig.policy("work");
    assert!(succeeds(&policy, &format!("cd ../{} && mkdir lamp && echo own > lamp/a && ! mv $PWD ../moved", own(""))));
    assert_eq!(fs::read_to_string(rig.path("user/.cache/lamp/a")).unwrap(), "shared\n");
    rig.expect(&policy, &[(&own("pip/a"), May::Write), (&own("ms-playwright/a"), May::Read)]);
    rig.expect(&policy, &[(&own("huggingface/token"), May::Nothing), ("user/.cache/lamp/a", May::Read)]);
    rig.expect(&policy, &[("user/state/cache/of-servers", May::Nothing)]);
    let on_path = rig.policy_with(&Settings::default(), "work", &[("PATH", &own("lamp"))]);
    rig.expect(&on_path, &[(&own("lamp/a"), May::Nothing)]);
}

#[test]
fn tools_are_sent_to_batons_cache_unless_the_users_would_serve_better() {
    let rig = Rig::new();
    let names = |settings| -> Vec<&str> {
        rig.policy_with(&settings, "work", &[]).cache_variables("make").into_iter().map(|(name, _)| name).collect()
    };
    assert_eq!(names(Settings::default()), ["XDG_CACHE_HOME", "MAVEN_USER_HOME"]);
    assert_eq!(names(Settings { network: false, ..Settings::default() }), ["XDG_CACHE_HOME"]);
    assert_eq!(names(Settings { write: vec!["~/.cache".into()], ..Settings::default() }), ["MAVEN_USER_HOME"]);
    assert!(names(Settings { enabled: false, ..Settings::default() }).is_empty());
    rig.put("user/.cache/pypoetry/a", "dummy");
    assert!(names(Settings::default()).contains(&"POETRY_CACHE_DIR"));
    rig.put("user/.config/pypoetry/config.toml", "cache-dir = '/elsewhere'");
    assert!(!names(Settings::default()).contains(&"POETRY_CACHE_DIR"));
}

#[test]
fn a_grant_swapped_for_a_link_gains_nothing() {
    let rig = Rig::new();
    symlink("../other", rig.path("work/target")).unwrap();
    let policy = rig.policy_with(&Settings::default(), "work", &[("CARGO_TARGET_DIR", "work/target")]);
    rig.expect(&policy, &[("other/a", May::Read)]);
}

#[test]
fn commits_work_in_every_kind_of_checkout() {
    let rig = Rig::new();
    rig.git("cd other && git init -q && git add . && git commit -qm start && git worktree add -q ../linked");
    rig.git("cd work && git init -q && mkdir inner && git -c protocol.file.allow=always submodule add -q ../other sub");
    for folder in ["other", "linked", "work/inner", "work/sub"] {
        assert!(succeeds(&rig.policy(folder), "echo x > new && git add new && git commit -qm more"), "{folder}");
    }
    rig.expect(&rig.policy("linked"), &[("other/a", May::Read)]);
}

#[test]
fn a_hostile_git_file_gains_nothing() {
    let rig = Rig::new();
    rig.git("cd other && git init -q && git add . && git commit -qm start && git worktree add -q ../linked");
    rig.put("work/worktrees/fake/gitdir", &rig.path("work/.git").to_string_lossy());
    rig.put("work/worktrees/fake/commondir", "../../../other/.git");
    for target in ["../other", "../other/.git", "../other/.git/worktrees/linked", "worktrees/fake"] {
        rig.put("work/.git", &format!("gitdir: {target}\n"));
        rig.expect(&rig.policy("work"), &[("other/a", May::Read), ("other/.git/config", May::Read)]);
    }
    for target in ["../other/.git", "../linked/.git"] {
        fs::remove_file(rig.path("work/.git")).unwrap();
        symlink(target, rig.path("work/.git")).unwrap();
        rig.expect(&rig.policy("work"), &[("other/.git/config", May::Read)]);
    }
}

#[test]
fn a_confinement_knows_when_it_is_out_of_date() {
    for new in ["user/.aws/credentials", "user/.config/gh/hosts.yml", "user/.cache/pip/a"] {
        let rig = Rig::new();
        let confinement = Confinement::new(&rig.policy("work")).unwrap();
        rig.put(new, "dummy");
        assert!(!confinement.is_current(), "{new}");
    }
}

#[test]
fn no_program_is_taken_from_where_agents_write() {
    let rig = Rig::new();
    for program in ["work/bin/git", "other/bin/git"] {
        rig.put(program, "dummy");
        fs::set_permissions(rig.path(program), fs::Permissions::from_mode(0o755)).unwrap();
    }
    rig.put("user/git", "not a program");
    let links = [("work", "in"), ("other/bin", "work/out"), ("work/out", "through"), ("work/bin/git", "user/code/git")];
    for (target, link) in links {
        symlink(rig.path(target), rig.path(link)).unwrap();
    }
    let path = |entries: &[&str]| std::env::join_paths(entries.iter().map(|entry| rig.path(entry))).unwrap();
    let inside = ["work/bin", "work/new", "in/bin", "work/out", "through", "work/bin/../../other/bin"];
    let outside = ["user", "user/code", "missing", "other/bin"];
    let all = path(&[&inside[..], &outside].concat());
    let mut reach = Reach::of(&rig.path("in"));
    assert_eq!(reach.path_outside(&all), path(&outside));
    assert_eq!(reach.program_outside("git", &all), Some(rig.path("other/bin/git")));
    assert!(reach.includes("bin".as_ref()));
}

#[test]
fn a_folder_can_be_hidden_from_one_policy_and_lent_in_part() {
    let rig = Rig::under("/tmp");
    rig.put("other/data/rows", "dummy");
    symlink(rig.path("user/.ssh"), rig.path("other/swapped")).unwrap();
    let policy = rig.policy("work").with_hidden(rig.path("other"));
    let policy = policy.with_lent(rig.path("other/data")).with_lent(rig.path("other/swapped"));
    let cases = [
        ("work/a", May::Write),
        ("other/a", May::Nothing),
        ("other/data/rows", May::Read),
        ("other/swapped/id", May::Nothing),
    ];
    rig.expect(&policy, &cases);
    assert!(matches!(policy.check_read(&rig.path("other/a")), Err(Denied::Original(..))));
}

#[test]
fn pnpm_is_told_its_store_where_it_is_used_and_has_no_other() {
    let rig = Rig::new();
    let store = |command| {
        let variables = rig.policy("work").cache_variables(command);
        variables.into_iter().find(|(name, _)| *name == "npm_config_store_dir").map(|(_, path)| path)
    };
    let usual = Some(rig.path("user/.local/share/pnpm/store"));
    assert_eq!(store("npm test"), None);
    assert_eq!(store("pnpm add lamp"), usual);
    rig.put("work/pnpm-lock.yaml", "");
    assert_eq!(store("make"), usual);
    rig.put("user/.npmrc", "store-dir=/elsewhere");
    assert_eq!(store("pnpm add lamp"), None);
}
