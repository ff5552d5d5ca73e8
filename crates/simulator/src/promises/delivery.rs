//! No generation without a new fact, and each fact delivered once.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{
    CallId, CallKind, Cause, CheckoutEnd, DialogId, Event, Exit, Handle, Input, JobId, JobKind, Limits, Outcome,
    Record, Request, Role, Source, Span, Time, TimerId,
};
use baton_transcript::FailureKind;

use super::transcript::{Expected, Transcript};
use crate::Checked;
use crate::world::set_back;

/// A side dialog that has made this many calls since its assignment may be failed for spinning.
const STALE_LIMIT: u64 = 10;

/// Something that has happened and that a dialog has not been woken for.
#[derive(Debug)]
struct Fact {
    cause: Cause,
    /// The dialog must hear of it. Otherwise it only may.
    is_owed: bool,
    not_before: Time,
    marks: Vec<Expected>,
}

struct Call {
    caller: DialogId,
    callee: DialogId,
    batch: u64,
    is_assignment: bool,
    is_seen: bool,
    cancelled_by_person: bool,
}

#[derive(Default)]
struct Inbox {
    facts: Vec<Fact>,
    generation: u64,
    /// The generation that took the latest assignment or message.
    fresh_generation: u64,
    is_reviewer: bool,
    /// Marks that the next tool result must hold.
    command_result: Vec<String>,
    /// The results so far of each batch.
    results: BTreeMap<u64, Vec<Expected>>,
}

#[derive(Default)]
pub struct Deliveries {
    inboxes: BTreeMap<DialogId, Inbox>,
    calls: BTreeMap<CallId, Call>,
    jobs: BTreeMap<JobId, (DialogId, Time)>,
    timers: BTreeMap<TimerId, Time>,
    /// The side dialogs that the present input may fail or cancel, which withdraws their triggers.
    called_off: BTreeSet<DialogId>,
    /// Services that have ended. Their owner hears of it, or main in its place.
    ended_services: Vec<JobId>,
    verdict_requested: bool,
    pushes: u32,
}

impl Deliveries {
    /// Something that a dialog has yet to hear or to answer.
    pub fn outstanding(&self) -> Option<String> {
        let mut facts = self.inboxes.iter().flat_map(|(id, inbox)| inbox.facts.iter().map(move |fact| (id, fact)));
        let fact = facts.find(|(_, fact)| fact.is_owed).map(|(id, fact)| format!("{} for {id}", fact.cause));
        fact.or(self.calls.keys().next().map(CallId::to_string)).or(self.timers.keys().next().map(TimerId::to_string))
    }

    pub fn is_quiet(&self) -> bool {
        self.outstanding().is_none() && self.jobs.is_empty()
    }

    pub fn first_timer(&self) -> Option<Time> {
        self.timers.values().min().copied()
    }

    fn set_clock_back(&mut self, by: Span) {
        let facts = self.inboxes.values_mut().flat_map(|inbox| &mut inbox.facts).map(|fact| &mut fact.not_before);
        let jobs = self.jobs.values_mut().map(|(_, since)| since);
        for time in facts.chain(jobs).chain(self.timers.values_mut()) {
            set_back(time, by);
        }
    }

    fn may_be_spinning(&mut self, id: &DialogId) -> bool {
        let inbox = self.inbox(id);
        !id.is_main() && inbox.generation + 1 >= inbox.fresh_generation + STALE_LIMIT
    }

    fn inbox(&mut self, id: &DialogId) -> &mut Inbox {
        self.inboxes.entry(id.clone()).or_default()
    }

    fn allow(&mut self, id: &DialogId, cause: Cause, not_before: Time) {
        self.inbox(id).facts.push(Fact { cause, is_owed: false, not_before, marks: Vec::new() });
    }

    fn owe(&mut self, id: &DialogId, cause: Cause, marks: Vec<Expected>) {
        // A review can end at any moment, and then its jobs are no news.
        let is_owed = !self.called_off.contains(id) && !self.inbox(id).is_reviewer && !self.may_be_spinning(id);
        self.inbox(id).facts.push(Fact { cause, is_owed, not_before: Time(0), marks });
    }

    fn call_off(&mut self, id: &DialogId) {
        if !id.is_main() {
            self.called_off.insert(id.clone());
            let is_assignment = |fact: &Fact| matches!(fact.cause, Cause::Assignment { .. });
            self.inbox(id).facts.iter_mut().for_each(|fact| fact.is_owed &= is_assignment(fact));
        }
    }

    pub fn input(&mut self, input: &Input, records: &[Record]) {
        self.called_off.clear();
        let main = DialogId::main();
        match input {
            Input::Request(Request::Cancel { handle: Handle::Call(handle) }) => {
                let Some(call) = self.calls.get_mut(handle) else { return };
                call.cancelled_by_person = true;
                if call.is_assignment && call.is_seen {
                    let callee = call.callee.clone();
                    self.call_off(&callee);
                }
            }
            Input::Request(Request::Resume(_) | Request::Interrupt { .. } | Request::Stop | Request::Archive) => {
                let retries = self.inboxes.values_mut().flat_map(|inbox| &mut inbox.facts);
                retries.filter(|fact| fact.cause == Cause::Retry).for_each(|fact| fact.not_before = Time(0));
            }
            Input::Failed { dialog, failure, .. } => {
                let goes_on = records.iter().filter(|record| record.dialog == *dialog).any(|record| {
                    matches!(
                        record.event,
                        Event::CourseStarted { .. }
                            | Event::ImagesDropped
                            | Event::GenerationFailed { retry_at: Some(_), .. }
                    )
                });
                if !goes_on
                    && !matches!(failure.kind, FailureKind::Busy | FailureKind::Broken | FailureKind::NeedsPerson)
                {
                    self.call_off(dialog);
                }
            }
            Input::ClockSetBack { by } => self.set_clock_back(*by),
            Input::Probed { job, activity } => {
                let Some((owner, since)) = self.jobs.get(job).cloned() else { return };
                self.allow(&owner, Cause::Overdue { handle: *job }, activity.printed_at.unwrap_or(since));
            }
            _ => {}
        }
        if records.iter().any(|record| record.event == Event::VerificationVoided) {
            self.verdict_requested = false;
            self.allow(&main, Cause::Prompt, Time(0));
        }
    }

    /// Gives the marks that a generation which opens here must be told.
    pub fn record(
        &mut self,
        input: &Input,
        record: &Record,
        said: &Transcript,
        limits: &Limits,
    ) -> Checked<Vec<Expected>> {
        let Record { dialog: id, at, event, .. } = record;
        match event {
            Event::GenerationStarted { number, causes } => {
                self.inbox(id).generation = *number;
                if causes.iter().any(|cause| matches!(cause, Cause::Assignment { .. } | Cause::Person)) {
                    self.inbox(id).fresh_generation = *number;
                }
                return self.deliver(id, *at, causes, limits);
            }
            Event::GenerationFailed { .. } => self.generation_failed(input, id, *at),
            Event::GenerationEnded => self.generation_ended(id, said),
            Event::ToolFinished { output, .. } => {
                let marks = std::mem::take(&mut self.inbox(id).command_result);
                require!(marks.iter().all(|mark| output.text.contains(mark)), "a command's result lacks {marks:?}");
            }
            Event::DialogOpened { role: Role::Reviewer, .. } => {
                self.inbox(id).is_reviewer = true;
                self.allow(id, Cause::Prompt, *at);
            }
            Event::CheckoutClosed { end: CheckoutEnd::HandedBack, .. } => self.allow(id, Cause::Prompt, *at),
            Event::DialogClosed => {
                let lost = self.inbox(id).facts.iter().find(|fact| fact.is_owed);
                require!(lost.is_none(), "closed without hearing {lost:?}");
            }
            Event::CallMade { .. } | Event::CallSettled { .. } => self.call(input, id, event, said)?,
            Event::JobStarted { .. } | Event::JobEnded { .. } => self.job(input, record, limits)?,
            Event::TimerSet { handle, until, .. } => drop(self.timers.insert(*handle, *until)),
            Event::TimerEnded { handle, cancelled } => {
                let until = self.timers.remove(handle).ok_or("a timer ended twice")?;
                require!(*cancelled || until <= *at, "{handle} fired early");
                if !cancelled || cancels(input, Handle::Timer(*handle)) {
                    self.owe(id, Cause::Timer { handle: *handle }, Vec::new());
                }
            }
            Event::QuestionAsked { id: question, default: Some(_), .. } => {
                self.allow(id, Cause::DefaultAnswer { question: *question }, *at + limits.question);
            }
            Event::MessageSent { text } | Event::QuestionClosed { text: Some(text), by_default: false, .. } => {
                self.pushes = 0;
                self.owe(id, Cause::Person, vec![Expected { source: Source::Person, words: text.clone() }]);
            }
            Event::Resumed => self.pushes = 0,
            Event::GoalSet { goal: Some(goal) } => {
                self.verdict_requested = false;
                self.owe(id, Cause::Person, vec![Expected { source: Source::Goal, words: goal.objective.clone() }]);
            }
            Event::RoundEnded { .. } | Event::GoalReopened => self.allow(id, Cause::Round, *at),
            _ => {}
        }
        Ok(Vec::new())
    }

    fn deliver(&mut self, id: &DialogId, now: Time, causes: &[Cause], limits: &Limits) -> Checked<Vec<Expected>> {
        require!(!causes.is_empty(), "a generation has no trigger");
        let (mut facts, mut marks) = (std::mem::take(&mut self.inbox(id).facts), Vec::new());
        for cause in causes {
            let is_new = match *cause {
                Cause::VerdictRequest => !std::mem::replace(&mut self.verdict_requested, true),
                Cause::Diligence => {
                    self.pushes += 1;
                    // One push may have been waiting when a person refilled the budget.
                    limits.diligence > 0 && self.pushes <= limits.diligence + 1
                }
                Cause::ServiceEnded { handle } => self.ended_services.extract_if(.., |job| *job == handle).count() == 1,
                _ => {
                    let silence = if matches!(cause, Cause::Overdue { .. }) { limits.wait } else { <_>::default() };
                    let fits = |fact: &Fact| fact.cause == *cause && fact.not_before + silence <= now;
                    // Of several messages, the withdrawn ones are the oldest.
                    facts.iter().rposition(fits).map(|index| marks.extend(facts.remove(index).marks)).is_some()
                }
            };
            require!(is_new, "a generation for no new fact: {cause}");
            match cause {
                Cause::Round => self.verdict_requested = false,
                Cause::Assignment { handle } => {
                    if let Some(call) = self.calls.get_mut(handle) {
                        call.is_seen = true;
                    }
                }
                _ => {}
            }
        }
        let missed = facts.iter().find(|fact| fact.is_owed);
        require!(missed.is_none(), "a generation opened without {missed:?}");
        let lasts =
            |fact: &Fact| matches!(fact.cause, Cause::LongRunning { .. } | Cause::DefaultAnswer { .. } | Cause::Round);
        self.inbox(id).facts = facts.into_iter().filter(lasts).collect();
        Ok(marks)
    }

    fn generation_failed(&mut self, input: &Input, id: &DialogId, now: Time) {
        match input {
            Input::Failed { dialog, failure, .. } if dialog == id => {
                let waits = matches!(failure.kind, FailureKind::Busy | FailureKind::Broken);
                let delay = failure.retry_after_ms.filter(|_| waits).unwrap_or(0);
                self.allow(id, Cause::Retry, Time(now.0 + delay));
                if !waits {
                    self.allow(id, Cause::NewCourse, now);
                }
            }
            Input::Request(_) | Input::Drive { .. } => self.allow(id, Cause::Resume, now),
            _ => {}
        }
    }

    /// A person has cut this dialog's generation.
    pub fn cut(&mut self, id: &DialogId) {
        self.allow(id, Cause::Resume, Time(0));
    }

    fn generation_ended(&mut self, id: &DialogId, said: &Transcript) {
        if said.needs_follow_up {
            self.allow(id, Cause::FollowUp, Time(0));
            self.allow(id, Cause::NewCourse, Time(0));
        }
        if self.may_be_spinning(id) {
            self.call_off(id);
        }
        let batch = self.inbox(id).generation;
        self.close_batch(id, batch);
    }

    fn call(&mut self, input: &Input, id: &DialogId, event: &Event, said: &Transcript) -> Checked {
        if let Event::CallMade { handle, kind, callee, request } = event {
            let (handle, is_assignment, batch) = (*handle, *kind != CallKind::Question, self.inbox(id).generation);
            let cause = if is_assignment { Cause::Assignment { handle } } else { Cause::Question { handle } };
            let source = match kind {
                CallKind::Assignment => Source::Assignment { handle, from: id.clone() },
                CallKind::Question | CallKind::FreshLook => Source::Question { handle, from: id.clone() },
            };
            self.owe(callee, cause, vec![Expected { source, words: request.clone() }]);
            let (caller, callee) = (id.clone(), callee.clone());
            let call = Call { caller, callee, batch, is_assignment, is_seen: false, cancelled_by_person: false };
            self.calls.insert(handle, call);
        } else if let Event::CallSettled { handle, callee, outcome, text } = event {
            let call = self.calls.remove(handle).ok_or("a call settled twice")?;
            let causes = [Cause::Assignment { handle: *handle }, Cause::Question { handle: *handle }];
            // One generation can take an assignment together with the one that replaces it.
            if *outcome != Outcome::Superseded {
                self.inbox(callee).facts.retain(|fact| !causes.contains(&fact.cause));
            }
            let is_news = match outcome {
                Outcome::Replied | Outcome::DirectFallback | Outcome::Failed => true,
                // While its checkout closes, the caller may call it off too, and then needs no telling.
                Outcome::Cancelled => {
                    let has_closed = matches!(input, Input::CheckoutClosed { dialog, .. } if dialog == callee);
                    call.cancelled_by_person && (has_closed || cancels(input, Handle::Call(*handle)))
                }
                Outcome::Superseded => false,
            };
            if is_news {
                let source = Source::Result { handle: *handle, from: callee.clone(), outcome: *outcome };
                let results = self.inbox(id).results.entry(call.batch).or_default();
                results.push(Expected { source, words: text.trim().into() });
            }
            if *outcome == Outcome::Cancelled && call.is_assignment && call.is_seen {
                self.call_off(callee);
            }
            if !said.is_acting() || self.inbox(id).generation != call.batch {
                self.close_batch(id, call.batch);
            }
        }
        Ok(())
    }

    fn close_batch(&mut self, id: &DialogId, generation: u64) {
        if !self.calls.values().any(|call| call.caller == *id && call.batch == generation)
            && let Some(results) = self.inbox(id).results.remove(&generation)
        {
            self.owe(id, Cause::Batch { generation }, results);
        }
    }

    fn job(&mut self, input: &Input, Record { dialog: id, at, event, .. }: &Record, limits: &Limits) -> Checked {
        if let Event::JobStarted { handle, .. } = event {
            self.jobs.insert(*handle, (id.clone(), *at));
            self.allow(id, Cause::LongRunning { handle: *handle }, *at + limits.check_in);
        } else if let Event::JobEnded { handle, kind, exit, .. } = event {
            self.jobs.remove(handle).ok_or("a job ended twice")?;
            let marks = match input {
                Input::CommandEnded { job, exit: real, output } if job == handle => {
                    require!(exit == real, "{handle} ended with {real}, not with {exit}");
                    vec![output.text.clone(), real.to_string()]
                }
                _ if *exit != Exit::Cancelled => return Err(format!("{handle} has not ended").into()),
                Input::Request(Request::Stop | Request::Archive | Request::Fork) => Vec::new(),
                _ if cancels(input, Handle::Job(*handle)) => Vec::new(),
                _ => return Ok(()),
            };
            match kind {
                JobKind::Background => {
                    let in_piece = |words| Expected { source: Source::Job { handle: *handle }, words };
                    self.owe(id, Cause::JobSettled { handle: *handle }, marks.into_iter().map(in_piece).collect());
                }
                JobKind::Service => self.ended_services.push(*handle),
                JobKind::Foreground => self.inbox(id).command_result = marks,
                JobKind::Check => {}
            }
        }
        Ok(())
    }
}

fn cancels(input: &Input, meant: Handle) -> bool {
    matches!(input, Input::Request(Request::Cancel { handle }) if *handle == meant)
}
