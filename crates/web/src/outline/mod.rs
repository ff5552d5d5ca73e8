//! Who did what when, read off a task's log. The status knows only what is live.

mod cache;
mod lane;

pub use cache::Outlines;
pub use lane::{Activity, Bar, Ending, Lane, LaneKind};

use std::collections::{BTreeMap, HashMap};

use baton_kernel::{CallId, Event, Exit, JobKind, Outcome, REVIEWER, Record, RefusalCode, Time};
use baton_runtime::phrases::{tool_summary, woken_by};
use baton_runtime::{Actor, Switch, TimeUse};
use baton_transcript::headline;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Outline {
    /// The last event that it covers.
    pub seq: u64,
    /// In the order that they began. Lanes and arrows name a lane by its place here.
    pub lanes: Vec<Lane>,
    pub arrows: Vec<Arrow>,
    pub marks: Vec<Mark>,
    /// Each instant at which something happened.
    #[serde(skip)]
    pub moments: Vec<Time>,
    #[serde(skip)]
    pub outcomes: BTreeMap<CallId, Outcome>,
    #[serde(skip)]
    places: HashMap<String, usize>,
    /// Foreground commands, which get a lane only if they become jobs.
    #[serde(skip)]
    commands: HashMap<String, String>,
    /// The lane of each check's latest run for the current goal, by its command.
    #[serde(skip)]
    checks: HashMap<String, usize>,
    /// The same, on the files that the goal began with.
    #[serde(skip)]
    checks_before: HashMap<String, usize>,
    #[serde(skip)]
    is_comparing: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Arrow {
    pub at: Time,
    pub from: usize,
    pub to: usize,
    pub is_result: bool,
    pub note: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Mark {
    pub at: Time,
    pub kind: MarkKind,
    pub label: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Plain,
    Good,
    Bad,
}

fn activity(time_use: TimeUse) -> Activity {
    match time_use {
        TimeUse::Models => Activity::Thinking,
        TimeUse::Tools => Activity::Tools,
        TimeUse::Retries => Activity::Retrying,
        TimeUse::Person => Activity::Asking,
        TimeUse::Waiting => Activity::Waiting,
        TimeUse::Verification => Activity::Running,
    }
}

fn bar_note(event: &Event) -> String {
    match event {
        Event::GenerationStarted { causes, .. } => headline(&woken_by(causes)),
        Event::Answered { answer, .. } => {
            let tools: Vec<String> = answer.calls.iter().take(4).map(tool_summary).collect();
            headline(&tools.join("; "))
        }
        Event::GenerationFailed { message, .. } => headline(message),
        _ => String::new(),
    }
}

fn mark(record: &Record) -> Option<Mark> {
    let (kind, label) = match &record.event {
        Event::RoundStarted { round } => (MarkKind::Plain, format!("Round {round}")),
        Event::Restarted => (MarkKind::Bad, "Restart".into()),
        Event::Paused => (MarkKind::Plain, "Paused".into()),
        Event::Stopped => (MarkKind::Plain, "Stopped".into()),
        Event::Resumed => (MarkKind::Plain, "Resumed".into()),
        Event::Restored { .. } => (MarkKind::Plain, "Restored".into()),
        Event::Blocked { .. } => (MarkKind::Bad, "Blocked".into()),
        Event::Achieved { .. } => (MarkKind::Good, "Achieved".into()),
        _ => return None,
    };
    Some(Mark { at: record.at, kind, label })
}

impl Outline {
    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.places.get(id).map(|place| &self.lanes[*place])
    }

    /// How a check ended when it last ran for the current goal.
    pub fn last_run(&self, check: &str) -> Option<&Ending> {
        self.lanes[*self.checks.get(check)?].ending.as_ref()
    }

    pub fn run_before(&self, check: &str) -> Option<&Ending> {
        self.lanes[*self.checks_before.get(check)?].ending.as_ref()
    }

    fn place(&mut self, id: &str) -> usize {
        self.places.get(id).copied().unwrap_or_else(|| {
            self.places.insert(id.into(), self.lanes.len());
            self.lanes.push(Lane { id: id.into(), ..Lane::default() });
            self.lanes.len() - 1
        })
    }

    fn note(&mut self, record: &Record) {
        let own = self.place(record.dialog.as_str());
        self.seq = record.seq;
        self.lanes[own].seq = record.seq;
        self.lanes[own].courses = record.course;
        if self.moments.last().is_none_or(|last| *last < record.at) {
            self.moments.push(record.at);
        }
        self.note_dialog(record, own);
        self.note_call(record, own);
        self.note_work(record, own);
        self.note_verification(&record.event);
        self.marks.extend(mark(record));
    }

    fn note_dialog(&mut self, record: &Record, own: usize) {
        let lane = &mut self.lanes[own];
        if matches!(record.event, Event::DialogClosed | Event::Achieved { .. }) {
            return lane.end_bar(record);
        }
        match Switch::at(record) {
            Some(Switch::Begins(Actor::Dialog(_), time_use)) => {
                lane.begin_bar(record, activity(time_use), bar_note(&record.event));
            }
            Some(Switch::Ends(Actor::Dialog(_))) => lane.rest(record),
            Some(Switch::Begins(Actor::Question(_), _)) => lane.is_asking = true,
            Some(Switch::Ends(Actor::Question(_))) => {
                lane.is_asking = false;
                if lane.activity() == Some(Activity::Asking) {
                    lane.rest(record);
                }
            }
            _ => {}
        }
    }

    fn note_call(&mut self, record: &Record, own: usize) {
        match &record.event {
            Event::DialogOpened { agent, parent, title, .. } => {
                // The reviewer has no caller, and is shown under main.
                let parent = parent.as_ref().map(|parent| self.place(parent.as_str())).or((own > 0).then_some(0));
                let lane = &mut self.lanes[own];
                lane.agent.clone_from(agent);
                lane.title.clone_from(title);
                lane.parent = parent;
            }
            Event::CallMade { handle, callee, request, .. } => {
                let to = self.place(callee.as_str());
                let note = format!("{handle}: {}", headline(request));
                self.lanes[own].awaited.insert(handle.to_string());
                self.arrows.push(Arrow { at: record.at, from: own, to, is_result: false, note });
            }
            Event::CallSettled { handle, callee, outcome, text } => {
                let from = self.place(callee.as_str());
                let note = format!("{handle} {outcome}: {}", headline(text));
                // The answer to a callee's question ends nothing.
                if self.lanes[own].parent != Some(from) {
                    self.lanes[from].ending = Some(Ending { text: outcome.to_string(), is_good: outcome.is_answer() });
                }
                self.lanes[own].stop_awaiting(record, &handle.to_string());
                self.outcomes.insert(*handle, *outcome);
                self.arrows.push(Arrow { at: record.at, from, to: own, is_result: true, note });
            }
            _ => {}
        }
    }

    fn note_work(&mut self, record: &Record, own: usize) {
        match &record.event {
            Event::JobStarted { handle, kind, command, .. } => {
                let kind = match kind {
                    JobKind::Foreground => {
                        self.commands.insert(handle.to_string(), headline(command));
                        return;
                    }
                    JobKind::Background => LaneKind::Job,
                    JobKind::Service => LaneKind::Service,
                    JobKind::Check if self.is_comparing => {
                        let place = self.place(&handle.to_string());
                        self.checks_before.insert(command.clone(), place);
                        LaneKind::CheckBefore
                    }
                    JobKind::Check => {
                        let place = self.place(&handle.to_string());
                        self.checks.insert(command.clone(), place);
                        LaneKind::Check
                    }
                };
                self.begin_work(record, own, handle.to_string(), kind, headline(command));
            }
            Event::JobBackgrounded { handle } => {
                let command = self.commands.remove(&handle.to_string()).unwrap_or_default();
                self.begin_work(record, own, handle.to_string(), LaneKind::Job, command);
            }
            Event::TimerSet { handle, reason, .. } => {
                self.begin_work(record, own, handle.to_string(), LaneKind::Timer, headline(reason));
            }
            Event::JobEnded { handle, exit, .. } => {
                let ending = Ending { text: exit.to_string(), is_good: *exit == Exit::Code(0) };
                self.end_work(record, &handle.to_string(), ending);
            }
            Event::TimerEnded { handle, cancelled } => {
                let ending =
                    Ending { text: if *cancelled { "cancelled" } else { "fired" }.into(), is_good: !cancelled };
                self.end_work(record, &handle.to_string(), ending);
            }
            _ => {}
        }
    }

    fn note_verification(&mut self, event: &Event) {
        match event {
            Event::RoundStarted { round: 1 } => {
                self.checks.clear();
                self.checks_before.clear();
            }
            Event::ComparisonStarted => self.is_comparing = true,
            Event::VerificationStarted | Event::VerificationRestarted { .. } => self.is_comparing = false,
            Event::RoundEnded { code: Some(RefusalCode::ReviewRejected), .. } => {
                self.end_review(Ending { text: "refused".into(), is_good: false });
            }
            Event::Achieved { receipt } if receipt.review.is_some() => {
                self.end_review(Ending { text: "approved".into(), is_good: true });
            }
            _ => {}
        }
    }

    fn end_review(&mut self, ending: Ending) {
        if let Some(reviewer) = self.lanes.iter_mut().rfind(|lane| lane.agent == REVIEWER) {
            reviewer.ending = Some(ending);
        }
    }

    fn begin_work(&mut self, record: &Record, owner: usize, handle: String, kind: LaneKind, title: String) {
        let to = self.place(&handle);
        let note = format!("{handle}: {title}");
        let lane = &mut self.lanes[to];
        lane.begin_bar(record, Activity::Running, title.clone());
        lane.kind = kind;
        lane.title = title;
        lane.parent = Some(owner);
        self.arrows.push(Arrow { at: record.at, from: owner, to, is_result: false, note });
        if kind != LaneKind::Service {
            let owner = &mut self.lanes[owner];
            owner.awaited.insert(handle);
            if owner.activity().is_none() {
                owner.rest(record);
            }
        }
    }

    fn end_work(&mut self, record: &Record, handle: &str, ending: Ending) {
        self.commands.remove(handle);
        let Some(from) = self.places.get(handle).copied() else { return };
        let note = format!("{handle}: {}", ending.text);
        let lane = &mut self.lanes[from];
        let to = lane.parent.unwrap_or_default();
        lane.end_bar(record);
        lane.ending = Some(ending);
        self.lanes[to].stop_awaiting(record, handle);
        self.arrows.push(Arrow { at: record.at, from, to, is_result: true, note });
    }
}
