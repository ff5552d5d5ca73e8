//! Handing a receipt over: its commit to the person's branch, and that to a pull request.
//!
//! All of it runs outside the sandbox, in the person's repository, which agents cannot write.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use baton_commands::{Author, Exit, Spec};
use baton_kernel::{Delivery, Input, Ticket};
use baton_sandbox::Policy;
use baton_transcript::{digest, headline};
use baton_workspace::Origin;

use super::{blocking, commands};
use crate::config::forge::GH_KNOWS_NO_REMOTE;
use crate::driver::resources::Resources;
use crate::views::commits::{commits_of, subject};
use crate::{Driver, Home};

const TIMEOUT: Duration = Duration::from_secs(600);
/// The person may have pushed it themselves, with more on top.
const PUSH: &str = r#"git push -- "$BATON_REMOTE" "$BATON_COMMIT:refs/heads/$BATON_BRANCH" ||
    git merge-base --is-ancestor "$BATON_COMMIT" "refs/remotes/$BATON_REMOTE/$BATON_BRANCH" 2>/dev/null"#;
const GH: &str = r#"gh pr create --head "$BATON_HEAD" ${BATON_BASE:+--base "$BATON_BASE"} --title "$BATON_TITLE" --body-file "$BATON_BODY_FILE""#;
/// Prints who owns the repository in which `gh` opens pull requests.
const GH_OWNER: &str = "gh repo view --json owner --jq .owner.login";
const GH_STATE: &str = r#"gh pr view --json state --jq .state -- "$BATON_PULL_REQUEST""#;
/// How `gh` refuses a second pull request for a branch. The first one's address follows.
const GH_HAS_ONE: &str = "already exists:\nhttp";
const OTHER_FORGES: &str = "\nA forge other than GitHub needs a `pull_request` command in config.toml";

impl Driver {
    pub(super) fn deliver(&mut self, attempt: Ticket, branch: String) {
        let Some(receipt) = self.task.last_receipt() else { return };
        let (steps, last) = commits_of(&self.id, receipt);
        let resources = self.resources.clone();
        self.work.spawn_blocking(move || {
            let result = match resources.snapshots.deliver(&resources.origin, &branch, &steps, &last) {
                Ok(commit) => Ok(Delivery { branch, commit, tree: last.tree, ..Delivery::default() }),
                Err(error) => Err(format!("the goal is achieved, but it is not on a branch: {error}")),
            };
            Input::Delivered { attempt, result }
        });
    }

    pub(super) fn publish_delivery(&mut self, attempt: Ticket, delivery: Delivery) {
        let Some(branch) = &self.setup.branch else { return };
        // No forge takes a pull request without a commit.
        if delivery.commit == branch.from {
            let result = Ok(Delivery { is_pushed: true, ..delivery });
            self.work.spawn(async move { Input::Delivered { attempt, result } });
            return;
        }
        let publication = Publication {
            home: self.home.clone(),
            id: self.id.clone(),
            resources: self.resources.clone(),
            attempt,
            title: self.task.last_receipt().map(|receipt| subject(&receipt.objective)).unwrap_or_default(),
            // A task that carries on a remote's branch cannot be merged into that.
            base: branch.base.clone().filter(|base| *base != delivery.branch).unwrap_or_default(),
        };
        self.work.spawn(async move {
            let kept = format!("the work is on the branch {}, but", delivery.branch);
            let result = publication.run(delivery).await.map_err(|error| format!("{kept} {error}"));
            Input::Delivered { attempt, result }
        });
    }
}

struct Publication {
    home: Home,
    id: String,
    resources: Resources,
    /// Names the commands, so that after a crash they are picked up and not run again.
    attempt: Ticket,
    title: String,
    base: String,
}

impl Publication {
    async fn run(self, mut delivery: Delivery) -> Result<Delivery, String> {
        let body_file = self.resources.folder.join("pull-request.md");
        let (home, id, file, origin) =
            (self.home.clone(), self.id.clone(), body_file.clone(), Origin::new(self.resources.origin.folder()));
        let prepare = move || -> crate::Result<(String, Option<String>)> {
            let body = home.pull_request_body(&id)?;
            // A command that a crash left running may be reading it.
            let draft = file.with_extension("draft");
            std::fs::write(&draft, body)
                .and_then(|()| std::fs::rename(draft, file))
                .map_err(baton_workspace::Error::from)?;
            let remote = origin.remote()?;
            let owner = origin.owner_among_several(&remote)?;
            Ok((remote, owner))
        };
        let (remote, owner) = blocking(prepare).await.map_err(|error| format!("it cannot be pushed: {error}"))?;
        let variables: [(&str, OsString); 8] = [
            ("BATON_REMOTE", remote.into()),
            ("BATON_BRANCH", delivery.branch.clone().into()),
            ("BATON_COMMIT", delivery.commit.clone().into()),
            ("BATON_BASE", self.base.clone().into()),
            ("BATON_TITLE", self.title.clone().into()),
            ("BATON_BODY_FILE", body_file.into()),
            ("GIT_TERMINAL_PROMPT", "0".into()),
            ("GH_PROMPT_DISABLED", "1".into()),
        ];
        let variables = variables.map(|(name, value)| (name.to_string(), value));
        self.command("push", PUSH, &variables).await.map_err(|error| format!("the push failed {error}"))?;
        if !self.has_open_request(&delivery, variables.to_vec()).await? {
            let opened = self.open(&delivery.branch, owner, variables.into()).await;
            let printed = opened.map_err(|error| {
                let advice = if error.contains(GH_KNOWS_NO_REMOTE) { OTHER_FORGES } else { "" };
                format!("opening its pull request failed {error}{advice}")
            })?;
            delivery.pull_request = Some(address_in(&printed));
        }
        Ok(Delivery { is_pushed: true, ..delivery })
    }

    /// A commit that follows a merged or closed request would reach nobody. Only `gh` can be asked whether it does.
    async fn has_open_request(
        &self,
        delivery: &Delivery,
        mut variables: Vec<(String, OsString)>,
    ) -> Result<bool, String> {
        let Some(address) = &delivery.pull_request else { return Ok(false) };
        if self.resources.config.pull_request.is_some() {
            return Ok(true);
        }
        variables.push(("BATON_PULL_REQUEST".into(), address.into()));
        let state = self.command("state", GH_STATE, &variables).await;
        Ok(state
            .map_err(|error| format!("looking at its pull request failed {error}"))?
            .lines()
            .any(|line| line == "OPEN"))
    }

    /// `owner` has the repository that was pushed to.
    async fn open(
        &self,
        branch: &str,
        owner: Option<String>,
        mut variables: Vec<(String, OsString)>,
    ) -> Result<String, String> {
        let configured = self.resources.config.pull_request.as_deref();
        let mut head = branch.to_string();
        // `gh` takes a bare name for a branch of the upstream repository, and finds no earlier request for a named
        // owner's unless that is a fork.
        if let Some(owner) = owner.filter(|_| configured.is_none()) {
            let upstream = self.command("owner", GH_OWNER, &variables).await?;
            if !upstream.lines().any(|line| line.eq_ignore_ascii_case(&owner)) {
                head = format!("{owner}:{branch}");
            }
        }
        variables.push(("BATON_HEAD".into(), head.into()));
        match self.command("open", configured.unwrap_or(GH), &variables).await {
            Err(printed) if printed.contains(GH_HAS_ONE) => Ok(printed),
            opened => opened,
        }
    }

    async fn command(&self, step: &str, command: &str, variables: &[(String, OsString)]) -> Result<String, String> {
        let unconfined = baton_sandbox::Settings { enabled: false, ..Default::default() };
        let spec = Spec {
            command: command.into(),
            policy: Arc::new(Policy::new(&unconfined, self.home.path(), self.resources.origin.folder())),
            timeout: Some(TIMEOUT),
            may_start: true,
            author: Author::Person,
            variables: variables.to_vec(),
        };
        let ended = self.resources.commands.run(&format!("{step}-{}", self.attempt.0), spec).await;
        let printed = digest(ended.output.trim(), 2000);
        if ended.exit == Exit::Code(0) {
            Ok(printed)
        } else {
            Err(format!("({}): {printed}", commands::exit(ended.exit)).trim_end_matches([':', ' ']).into())
        }
    }
}

/// The last address that a command printed or, with none, its last line.
fn address_in(printed: &str) -> String {
    let address = printed.split_whitespace().rfind(|word| word.starts_with("https://") || word.starts_with("http://"));
    address.map_or_else(|| headline(printed.lines().next_back().unwrap_or_default()), String::from)
}
