//! The manual's `pull_request` command, against a real Gitea.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Instant;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::rig::{OBJECTIVE, Process, Rig};
use crate::words::*;

const MANUAL: &str = include_str!("../../../../docs/branches.md");
const MANUALS_SERVER: &str = "https://git.example.com";
const NOBODY: u32 = 65534;
const KILLS: usize = 6;
const SETTINGS: &str = "
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
";

/// Has the user `me`, who has the repository `project`.
struct Gitea {
    server: Child,
    address: String,
    token: String,
    _folder: TempDir,
}

impl Gitea {
    fn start(rig: &Rig) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let address = format!("http://127.0.0.1:{port}");
        let settings = folder.path().join("app.ini");
        fs::write(&settings, format!("[server]\nHTTP_PORT = {port}\nROOT_URL = {address}/{SETTINGS}")).unwrap();
        // Gitea does not run as root, and another user may not reach the place where it was installed.
        rig.shell(&format!("cp \"$(command -v gitea)\" {}", folder.path().display()));
        let user = rustix::process::geteuid().is_root().then_some(NOBODY);
        for path in [folder.path(), &settings] {
            chown(path, user, user).unwrap();
        }
        let gitea = |arguments: &str| {
            let mut command = Command::new(folder.path().join("gitea"));
            command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.path());
            command.current_dir(&folder).arg("--config").arg(&settings).args(arguments.split(' '));
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            command
        };
        rig.spawn(&mut gitea("migrate")).exits(0);
        let create = "admin user create --username me --email me@example.invalid --random-password --access-token";
        let created = rig.spawn(gitea(create).arg("--must-change-password=false")).exits(0).stdout;
        let token = created.split_whitespace().find(|word| word.len() == 40).unwrap().into();
        let log = File::create(folder.path().join("web.log")).unwrap();
        let server = gitea("web").stdout(log).spawn().unwrap();
        let gitea = Self { server, address, token, _folder: folder };
        rig.until(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        gitea.ask(rig, "user/repos -d name=project");
        gitea
    }

    fn ask(&self, rig: &Rig, request: &str) -> Value {
        let Self { address, token, .. } = self;
        rig.shell(&format!("curl -fsS -H 'Authorization: token {token}' {address}/api/v1/{request}")).parse().unwrap()
    }

    fn run<'a>(&self, rig: &'a Rig, arguments: &str) -> Process<'a> {
        rig.spawn(rig.command(arguments).env("GITEA_TOKEN", &self.token))
    }

    #[track_caller]
    fn only_pull(&self, rig: &Rig, branch: &str) -> Value {
        let all = self.ask(rig, "repos/me/project/pulls?state=all");
        let mut pulls = all.as_array().unwrap().clone();
        pulls.retain(|pull| pull["head"]["ref"] == branch);
        let [pull] = pulls.try_into().unwrap();
        pull
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

fn with_gitea() -> (Rig, Gitea) {
    let rig = Rig::new(lead(["fig", "plum"].map(|name| write(name, "ripe\n").and(claim()))));
    let gitea = Gitea::start(&rig);
    let Gitea { address, token, .. } = &gitea;
    let example = MANUAL.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    assert_has(example, &["pull_request", MANUALS_SERVER]);
    rig.configure(&example.replace(MANUALS_SERVER, address));
    rig.shell(&format!("git config http.extraHeader 'Authorization: token {token}'"));
    rig.shell(&format!("git branch -M main; git remote add origin {address}/me/project.git; git push -q origin main"));
    (rig, gitea)
}

fn on_branch(name: &str) -> String {
    format!("run '{OBJECTIVE}' --id {name} --branch {name} --pr {EASY}")
}

#[track_caller]
fn assert_pushed(rig: &Rig, branch: &str, commits: usize) {
    assert_eq!(rig.shell(&format!("git rev-list --count main..{branch}")), format!("{commits}\n"));
    let pushed = rig.shell(&format!("git ls-remote origin refs/heads/{branch} | cut -f1"));
    assert_eq!(pushed, rig.shell(&format!("git rev-parse {branch}")));
}

#[test]
#[ignore = "needs gitea"]
fn a_refusal_is_shown_and_a_follow_up_joins_the_pull_request() {
    let (rig, gitea) = with_gitea();
    assert_has(&rig.baton(&on_branch("fix")).exits(3).stderr, &["on the branch fix, but", "401"]);
    let printed = gitea.run(&rig, "resume fix").exits(0);
    assert_has(&printed.stdout, &[&format!("pull request {}/me/project/pulls/1\n", gitea.address)]);
    gitea.run(&rig, "resume fix --objective More --no-review").exits(0);
    let pull = gitea.only_pull(&rig, "fix");
    assert_eq!([&pull["title"], &pull["base"]["ref"]], [OBJECTIVE, "main"]);
    assert_has(pull["body"].as_str().unwrap(), &["## Proved", "fig"]);
    assert_pushed(&rig, "fix", 2);
}

#[test]
#[ignore = "needs gitea"]
fn kills_during_the_delivery_leave_one_commit_and_one_pull_request() {
    let (rig, gitea) = with_gitea();
    let until_achieved = |name: &str| {
        let run = gitea.run(&rig, &on_branch(name));
        rig.until(|| run.printed().stderr.contains("the goal is achieved"));
        run
    };
    let run = until_achieved("whole");
    let began = Instant::now();
    run.exits(0);
    let (delivery, mut random) = (began.elapsed(), fastrand::Rng::with_seed(1));
    let mut kills = 0;
    for name in (0..KILLS).map(|number| format!("cut-{number}")) {
        let run = until_achieved(&name);
        // The commit takes far less time than the push, so early moments are chosen more often.
        std::thread::sleep(delivery.mul_f64(random.f64().powi(2)));
        run.signal(Signal::KILL);
        kills += usize::from(run.was_killed());
        let printed = gitea.run(&rig, &on_branch(&name)).exits(0);
        assert_has(&printed.stdout, &[gitea.only_pull(&rig, &name)["html_url"].as_str().unwrap()]);
        assert_pushed(&rig, &name, 1);
    }
    assert!(kills > 0);
}
