//! Who did what when, read off a task's log. The status knows only what is live.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use baton_kernel::{CallId, Cause, Event, Exit, JobKind, Outcome, Record, Time};
use baton_runtime::{Home, Result, TaskStatus};
use baton_transcript::{ToolCall, headline};
use schemars::JsonSchema;
use serde::Serialize;

const MOST_KEPT: usize = 8;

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
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Lane {
    /// A dialog's id, or the handle of a job or timer.
    pub id: String,
    pub kind: LaneKind,
    /// A dialog's agent.
    pub agent: String,
    /// The assignment, the command or the reason.
    pub title: String,
    pub parent: Option<usize>,
    pub courses: u32,
    pub bars: Vec<Bar>,
    /// How its latest assignment, its command or its timer ended.
    pub ending: Option<Ending>,
    /// The last event about it.
    pub seq: u64,
    #[serde(skip)]
    awaited: BTreeSet<String>,
    #[serde(skip)]
    is_asking: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    #[default]
    Dialog,
    Job,
    Service,
    Check,
    Timer,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Ending {
    pub text: String,
    pub is_good: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Bar {
    pub activity: Activity,
    pub from: Time,
    /// None while it goes on.
    pub to: Option<Time>,
    /// What woke the generation, which tools ran, or what was waited for.
    pub note: String,
    /// The event that began it, and that event's course.
    pub seq: u64,
    pub course: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Thinking,
    Tools,
    Waiting,
    Asking,
    Retrying,
    Running,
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
    pub label: String,
}

/// The outlines of the tasks that were looked at last, so that each event is read once.
#[derive(Default)]
pub struct Outlines(Mutex<VecDeque<(Identity, Arc<Mutex<Outline>>)>>);

/// An id can be used again after its task is deleted.
type Identity = (String, Time);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Outlines {
    pub fn with<T>(&self, home: &Home, task: &TaskStatus, read: impl FnOnce(&Outline) -> Result<T>) -> Result<T> {
        let shared = self.find((task.id.clone(), task.status.created));
        let mut outline = locked(&shared);
        if outline.seq != task.seq || task.seq == 0 {
            let mut history = home.history(&task.id, outline.seq);
            while let Some(record) = history.next_stored()? {
                outline.note(&record);
            }
        }
        read(&outline)
    }

    fn find(&self, identity: Identity) -> Arc<Mutex<Outline>> {
        let mut kept = locked(&self.0);
        let known = kept.iter().position(|(other, _)| *other == identity).and_then(|place| kept.remove(place));
        let outline = known.map(|(_, outline)| outline).unwrap_or_default();
        kept.push_front((identity, outline.clone()));
        kept.truncate(MOST_KEPT);
        outline
    }
}

pub fn woken_by(causes: &[Cause]) -> String {
    let news = causes.iter().filter(|cause| causes.len() == 1 || **cause != Cause::FollowUp);
    headline(&news.map(Cause::to_string).collect::<Vec<_>>().join(", "))
}

impl Lane {
    fn activity(&self) -> Option<Activity> {
        self.bars.last().filter(|bar| bar.to.is_none()).map(|bar| bar.activity)
    }

    fn end_bar(&mut self, record: &Record) {
        if let Some(bar) = self.bars.last_mut() {
            bar.to.get_or_insert(record.at);
        }
    }

    fn begin_bar(&mut self, record: &Record, activity: Activity, note: String) {
        self.end_bar(record);
        // A wait between one generation and its follow-up takes no time.
        self.bars.pop_if(|bar| bar.activity == Activity::Waiting && bar.from == record.at);
        self.bars.push(Bar { activity, from: record.at, to: None, note, seq: record.seq, course: record.course });
    }

    /// Shows what a dialog with no open generation is waiting for.
    fn rest(&mut self, record: &Record) {
        if self.is_asking {
            self.begin_bar(record, Activity::Asking, "a person".into());
        } else if self.awaited.is_empty() {
            self.end_bar(record);
        } else {
            let handles: Vec<&str> = self.awaited.iter().take(20).map(String::as_str).collect();
            self.begin_bar(record, Activity::Waiting, headline(&handles.join(", ")));
        }
    }

    fn stop_awaiting(&mut self, record: &Record, handle: &str) {
        if self.awaited.remove(handle) && self.awaited.is_empty() && self.activity() == Some(Activity::Waiting) {
            self.end_bar(record);
        }
    }
}

impl Outline {
    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.places.get(id).map(|place| &self.lanes[*place])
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
        (self.seq, self.lanes[own].seq, self.lanes[own].courses) = (record.seq, record.seq, record.course);
        if self.moments.last().is_none_or(|last| *last < record.at) {
            self.moments.push(record.at);
        }
        self.note_generation(record, own);
        self.note_call(record, own);
        self.note_work(record, own);
        let label = match &record.event {
            Event::RoundStarted { round } => format!("Round {round}"),
            Event::Restarted => "Restart".into(),
            Event::Paused => "Paused".into(),
            Event::Stopped => "Stopped".into(),
            Event::Resumed => "Resumed".into(),
            Event::Blocked { .. } => "Blocked".into(),
            Event::Achieved { .. } => "Achieved".into(),
            _ => return,
        };
        self.marks.push(Mark { at: record.at, label });
    }

    fn note_generation(&mut self, record: &Record, own: usize) {
        let lane = &mut self.lanes[own];
        match &record.event {
            Event::GenerationStarted { causes, .. } => lane.begin_bar(record, Activity::Thinking, woken_by(causes)),
            Event::Answered { answer, .. } if !answer.calls.is_empty() => {
                let tools: Vec<String> = answer.calls.iter().take(4).map(ToolCall::summary).collect();
                lane.begin_bar(record, Activity::Tools, headline(&tools.join("; ")));
            }
            Event::GenerationFailed { message, retry_at: Some(_) } => {
                lane.begin_bar(record, Activity::Retrying, headline(message));
            }
            Event::GenerationEnded | Event::GenerationFailed { .. } => lane.rest(record),
            Event::QuestionAsked { .. } => lane.is_asking = true,
            Event::QuestionClosed { .. } => {
                lane.is_asking = false;
                if lane.activity() == Some(Activity::Asking) {
                    lane.rest(record);
                }
            }
            Event::DialogClosed | Event::Achieved { .. } => lane.end_bar(record),
            _ => {}
        }
    }

    fn note_call(&mut self, record: &Record, own: usize) {
        match &record.event {
            Event::DialogOpened { agent, parent, title, .. } => {
                // The reviewer has no caller, and is shown under main.
                let parent = parent.as_ref().map(|parent| self.place(parent.as_str())).or((own > 0).then_some(0));
                let lane = &mut self.lanes[own];
                (lane.agent, lane.title, lane.parent) = (agent.clone(), title.clone(), parent);
            }
            Event::CallMade { handle, callee, request, .. } => {
                let (to, note) = (self.place(callee.as_str()), format!("{handle}: {}", headline(request)));
                self.lanes[own].awaited.insert(handle.to_string());
                self.arrows.push(Arrow { at: record.at, from: own, to, is_result: false, note });
            }
            Event::CallSettled { handle, callee, outcome, text } => {
                let (from, note) = (self.place(callee.as_str()), format!("{handle} {outcome}: {}", headline(text)));
                let is_good = matches!(outcome, Outcome::Replied | Outcome::DirectFallback);
                // The answer to a callee's question ends nothing.
                if self.lanes[own].parent != Some(from) {
                    self.lanes[from].ending = Some(Ending { text: outcome.to_string(), is_good });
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
            Event::JobStarted { handle, kind, command } => {
                let kind = match kind {
                    JobKind::Foreground => return drop(self.commands.insert(handle.to_string(), headline(command))),
                    JobKind::Background => LaneKind::Job,
                    JobKind::Service => LaneKind::Service,
                    JobKind::Check => LaneKind::Check,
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

    fn begin_work(&mut self, record: &Record, owner: usize, handle: String, kind: LaneKind, title: String) {
        let (to, note) = (self.place(&handle), format!("{handle}: {title}"));
        let lane = &mut self.lanes[to];
        lane.begin_bar(record, Activity::Running, title.clone());
        (lane.kind, lane.title, lane.parent) = (kind, title, Some(owner));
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
        let (lane, note) = (&mut self.lanes[from], format!("{handle}: {}", ending.text));
        let to = lane.parent.unwrap_or_default();
        lane.end_bar(record);
        lane.ending = Some(ending);
        self.lanes[to].stop_awaiting(record, handle);
        self.arrows.push(Arrow { at: record.at, from, to, is_result: true, note });
    }
}
