//! The files, and the effects that need no word from the script.

use std::collections::{BTreeMap, BTreeSet};

use baton_transcript::{ToolCall, ToolOutput};
use serde_json::Value;

use crate::prelude::*;

type Files = BTreeMap<String, String>;

#[derive(Default)]
pub struct Machine {
    pub files: Files,
    trees: BTreeMap<String, Files>,
    /// The paths that were written since a verification's first look.
    touched: BTreeSet<String>,
    pub printed: BTreeMap<JobId, (String, Time)>,
    /// The commands that have left something running.
    pub leftovers: Vec<JobId>,
    /// What snapshots and new checkouts fail with.
    pub disk_error: Option<String>,
    pub scratch_error: Option<String>,
    pub notify_error: Option<String>,
    /// While set, every merge meets a conflict.
    pub has_conflict: bool,
    /// The tree in each checkout of a commit.
    pub commits: BTreeMap<String, String>,
    /// The last receipt's tree.
    pub verified: String,
    pub commit_error: Option<String>,
    pub branch_error: Option<String>,
    pub push_error: Option<String>,
    pub pull_requests: usize,
    /// Another task that has every turn.
    pub turn_holder: Option<String>,
    pub refused_turn: Option<Ticket>,
}

pub const PORT: u16 = 8080;

impl Machine {
    pub fn write(&mut self, path: &str, content: &str) {
        self.files.insert(path.into(), content.into());
        self.touched.insert(path.into());
    }

    pub fn tree(&self) -> String {
        format!("{:?}", self.files)
    }

    fn snapshot(&mut self) -> String {
        self.trees.insert(self.tree(), self.files.clone());
        self.tree()
    }

    pub fn perform(&mut self, chore: Effect) -> Input {
        let disk = unless(&self.disk_error);
        match chore {
            Effect::RunTool { step, call, .. } => Input::ToolFinished { step, output: self.file_tool(&call) },
            Effect::ReadOutput { step, handle, query } => {
                let printed = if let Handle::Job(job) = handle { self.printed.get(&job) } else { None };
                let all = printed.map_or("", |(all, _)| all);
                let total = all.len() as u64;
                let page = Page { text: all[query.offset as usize..].into(), next: total, total };
                Input::OutputRead { step, page: Ok(page) }
            }
            Effect::EndCommand { job } => Input::CommandGone { job },
            Effect::EndAllCommands => Input::AllCommandsGone,
            Effect::Probe { job } => {
                let printed = self.printed.get(&job);
                let bytes = printed.map_or(0, |(all, _)| all.len() as u64);
                let activity =
                    JobActivity { printed_at: printed.map(|(_, at)| *at), bytes, cpu: Some(Span::seconds(7)) };
                Input::Probed { job, activity }
            }
            Effect::AwaitService { attempt, .. } => Input::ServiceAwaited { attempt },
            Effect::Checkpoint { attempt, occasion } => {
                let moved = self.put_back(&occasion);
                let checkpoint =
                    Checkpoint { name: "saved".into(), tree: self.snapshot(), moved, ..Checkpoint::default() };
                Input::Checkpointed { attempt, result: disk.map(|()| checkpoint) }
            }
            Effect::Inspect { attempt, inspect } => {
                Input::Inspected { attempt, result: disk.map(|()| self.inspect(inspect)) }
            }
            Effect::OpenCheckout { dialog, name, .. } => {
                Input::CheckoutOpened { dialog, result: disk.map(|()| format!("Your own checkout: /copies/{name}")) }
            }
            Effect::CloseCheckout { dialog, fate, .. } => {
                let end = match fate {
                    Fate::Merge | Fate::MergeAgain if !self.has_conflict => CheckoutEnd::Merged,
                    Fate::Merge => CheckoutEnd::HandedBack,
                    Fate::MergeAgain | Fate::SetAside => CheckoutEnd::Kept,
                };
                Input::CheckoutClosed { dialog, end, note: "the checkout's note".into() }
            }
            Effect::OpenScratch { name, .. } => {
                Input::ScratchOpened { result: unless(&self.scratch_error).map(|()| format!("/copies/{name}")), name }
            }
            Effect::OpenOwnCheckout { attempt } => {
                let surroundings = Surroundings { workspace: "/copies/work".into(), ..Surroundings::default() };
                Input::OwnCheckoutOpened { attempt, result: disk.map(|()| surroundings) }
            }
            Effect::CheckOut { attempt, name, tree } => {
                self.commits.insert(name, tree);
                Input::CheckedOut { attempt, result: unless(&self.commit_error) }
            }
            Effect::Deliver { attempt, branch } => {
                let delivery = Delivery { branch, tree: self.verified.clone(), ..Delivery::default() };
                Input::Delivered { attempt, result: unless(&self.branch_error).map(|()| delivery) }
            }
            Effect::Publish { attempt, delivery } => {
                Input::Delivered { attempt, result: unless(&self.push_error).map(|()| self.publish(delivery)) }
            }
            Effect::Notify { seq } => Input::Notified { seq, result: unless(&self.notify_error) },
            Effect::TakeTurn { attempt, .. } => match self.turn_holder.clone() {
                Some(holder) => Input::TurnRefused { attempt: *self.refused_turn.insert(attempt), holder },
                None => Input::TurnTaken { attempt, result: Ok(()) },
            },
            other => unreachable!("{other:?} is the script's to answer"),
        }
    }

    fn publish(&mut self, delivery: Delivery) -> Delivery {
        self.pull_requests += usize::from(delivery.pull_request.is_none());
        Delivery { is_pushed: true, pull_request: Some("https://forge.test/1".into()), ..delivery }
    }

    fn put_back(&mut self, occasion: &Occasion) -> Vec<String> {
        let Occasion::Best { tree } = occasion else { return Vec::new() };
        let before = std::mem::replace(&mut self.files, self.trees[tree].clone());
        before.keys().filter(|path| before.get(*path) != self.files.get(*path)).cloned().collect()
    }

    fn inspect(&mut self, inspect: Inspect) -> Inspection {
        let Inspect { folder, checkpoint, services, since, protection, findings, .. } = inspect;
        if let Some(name) = folder {
            return Inspection { tree: self.commits[&name].clone(), ..Inspection::default() };
        }
        if let Some(occasion) = &checkpoint {
            self.put_back(occasion);
        }
        let tree = self.snapshot();
        let before = &self.trees[since.as_ref().unwrap_or(&tree)];
        let changed = self.files.keys().filter(|path| before.get(*path) != self.files.get(*path));
        let (altered, created) = changed.cloned().partition(|path| before.contains_key(path));
        let is_for_review = findings.is_some_and(|query| query.evidence_for_review.is_some());
        Inspection {
            diff: if is_for_review { tree.clone() } else { String::new() },
            diff_is_whole: true,
            tree,
            created,
            altered,
            protected: protection.map(|protection| self.protected_changes(protection)).unwrap_or_default(),
            ended: std::mem::take(&mut self.leftovers),
            ports: services.into_iter().map(|job| (job, vec![PORT])).collect(),
            ..Inspection::default()
        }
    }

    /// A glob here is one path.
    fn protected_changes(&mut self, Protection { globs, tree, is_first_look }: Protection) -> Vec<ProtectedChange> {
        if is_first_look {
            self.touched.clear();
        }
        let has_changed =
            |path: &String| self.touched.contains(path) || self.trees[&tree].get(path) != self.files.get(path);
        let change = |path: String| {
            let how = if self.trees[&tree].contains_key(&path) { How::Touched } else { How::Added };
            ProtectedChange { path, how, original: Some("/originals".into()) }
        };
        globs.into_iter().filter(has_changed).map(change).collect()
    }

    fn file_tool(&mut self, call: &ToolCall) -> ToolOutput {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        if call.name == "write" {
            self.write(text("path"), text("content"));
            return ToolOutput::ok("written");
        }
        ToolOutput::ok(self.files.get(text("path")).map_or("an empty file", String::as_str))
    }
}

fn unless(error: &Option<String>) -> Result<(), String> {
    error.clone().map_or(Ok(()), Err)
}
