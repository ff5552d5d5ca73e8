//! Reading a task's status off its state.

use baton_transcript::{headline, title};

use crate::state::{Alarm, BlockCause, Dialog, Goal, Hold, Job, Work};
use crate::{
    Activity, Blocked, CallKind, DialogId, DialogState, DialogStatus, GoalStatus, Handle, InFlight, JobKind, Occasion,
    PartialResult, Phase, QuestionStatus, Rest, RetryStatus, Status, Task, TaskState, Undelivered, WorkKind,
};

impl Status {
    /// Why it is the person's turn in a conversation. A question makes it so even while a job or a default is awaited.
    pub fn persons_turn(&self) -> Option<Rest> {
        match self.activity {
            Activity::AtRest(rest) => Some(rest),
            Activity::Waiting if !self.questions.is_empty() => Some(Rest::Asking),
            Activity::Working | Activity::Waiting | Activity::Unknown => None,
        }
    }
}

impl Task {
    /// Nothing has been said to the task, and it has never had a goal.
    pub fn is_unused(&self) -> bool {
        self.goal_history.count == 0 && self.objective().is_empty()
    }

    /// Commands have been told to end, and may not be gone yet.
    pub fn is_ending_commands(&self) -> bool {
        self.head.ending_commands || !self.dying.is_empty()
    }

    /// A driver that leaves waits for this: it is brief, and nobody else may come to do it.
    pub fn is_tidying_up(&self) -> bool {
        let is_saving = self.head.checkpoint.as_ref().is_some_and(|pending| pending.occasion == Occasion::Stop);
        self.is_ending_commands() || is_saving || self.head.notifying.is_some() || self.branch.pending.is_some()
    }

    fn is_snapshotting(&self) -> bool {
        self.head.checkpoint.is_some() || self.verification().is_some_and(|verification| verification.pending.is_some())
    }

    /// The runtime is doing something for the task, other than watching a command.
    pub fn is_busy(&self) -> bool {
        let is_frozen = |id: &DialogId| self.acting(id).is_some() && self.blocks.has(&BlockCause::Workspace);
        self.running.iter().any(|id| !is_frozen(id))
            || self.is_tidying_up()
            || self.is_snapshotting()
            || self.is_opening_scratch()
            || self.is_asking_for_turn()
            || self.is_opening_own_checkout()
            || self.moving_checkouts().next().is_some()
    }

    /// Nothing more will happen until a person acts, so a driver would have nothing to do.
    pub fn is_over(&self) -> bool {
        let state = self.state();
        let has_ended = matches!(state, TaskState::Achieved | TaskState::Stopped)
            || (state == TaskState::Idle && self.settings.limits.diligence == 0);
        has_ended
            && !self.is_rechecking()
            && !self.is_delivering()
            && self.notifications.is_empty()
            && !self.is_busy()
            && self.commands().next().is_none()
            && self.deadline().is_none()
    }

    /// A command, a turn or a deadline is pending that will let some dialog run.
    pub(crate) fn is_waiting(&self) -> bool {
        let awaits_person = |id: &DialogId| self.questions.of(id).any(|(_, question)| question.default.is_none());
        let would_run = |id: &DialogId| !self.is_held(id) && !awaits_person(id);
        let moves_on = |job: &Job| match job.kind {
            JobKind::Foreground | JobKind::Background => would_run(&job.work.owner),
            // A verification does not need main.
            JobKind::Check => self.may_verify(),
            JobKind::Service => false,
        };
        self.jobs.iter().any(|(_, job)| moves_on(job))
            || self.awaited_turn().is_some()
            || self.alarms.iter().any(|(alarm, _)| match alarm {
                Alarm::Timer(id) => would_run(&self.timers[id].work.owner),
                Alarm::Question(id) => would_run(&self.questions[id].dialog),
                Alarm::Retry(id) => would_run(id),
                Alarm::Foreground(_)
                | Alarm::Silence(_)
                | Alarm::CheckIn(_)
                | Alarm::Outage(_)
                | Alarm::KeepWarm(_)
                | Alarm::Notification(_)
                | Alarm::TimeLimit => false,
            })
    }

    pub fn activity(&self) -> Activity {
        let is_verifying =
            self.verification().is_some() && self.may_verify() && (self.is_achieved() || self.blocks.is_empty());
        match self.rest() {
            _ if !self.driven && self.lacks_only_a_driver() => Activity::Working,
            Some(rest) => Activity::AtRest(rest),
            None if self.is_busy() || is_verifying => Activity::Working,
            None => Activity::Waiting,
        }
    }

    fn lacks_only_a_driver(&self) -> bool {
        self.state() == TaskState::Running || (self.is_rechecking() && !self.blocks.has(&BlockCause::Workspace))
    }

    /// None while something is under way. It means something only for a task that is being driven.
    pub fn rest(&self) -> Option<Rest> {
        if self.is_busy() || self.is_waiting() {
            return None;
        }
        Some(match self.state() {
            TaskState::Achieved => Rest::Achieved,
            TaskState::Blocked if self.head.hold.is_none() => Rest::Blocked,
            TaskState::Blocked | TaskState::Stopped | TaskState::Paused => Rest::Held,
            TaskState::Asking => Rest::Asking,
            TaskState::Running | TaskState::Waiting | TaskState::Idle | TaskState::Malformed => Rest::Idle,
        })
    }

    fn state(&self) -> TaskState {
        let any_dialog =
            |holds: &dyn Fn(&DialogId, &Dialog) -> bool| self.dialogs.iter().any(|(id, one)| holds(id, one));
        let can_run = |id: &DialogId, _: &Dialog| {
            self.is_ready(id) || self.awaits_checkout(id) || (self.awaits_folder() && self.triggers.has_any_of(id))
        };
        match self.head.hold {
            _ if self.is_achieved() && self.is_delivering() => TaskState::Running,
            _ if self.is_achieved() && !self.is_receipt_in_doubt() => TaskState::Achieved,
            _ if !self.blocks.is_empty() => TaskState::Blocked,
            Some(Hold::Stopped) => TaskState::Stopped,
            Some(Hold::Paused { .. }) => TaskState::Paused,
            None if !self.questions.is_empty() => TaskState::Asking,
            None if self.is_busy() || self.is_delivering() || any_dialog(&can_run) => TaskState::Running,
            None if self.is_waiting() => TaskState::Waiting,
            None if any_dialog(&|_, dialog| dialog.interrupted) => TaskState::Paused,
            // Only a driver reads the goal table, so an unfinished goal is never idle.
            None if self.goal.is_some() => TaskState::Running,
            None => TaskState::Idle,
        }
    }

    pub fn status(&self) -> Status {
        let state = self.state();
        let (services, in_flight) = self.all_work().partition(|work| work.kind == WorkKind::Service);
        let blocked = self.blocks.iter().next().map(|(cause, block)| Blocked {
            code: block.code,
            message: block.message.clone(),
            lifts_itself: matches!(cause, BlockCause::Outage(_) | BlockCause::Silence(_)),
            job: if let BlockCause::Silence(job) = cause { Some(*job) } else { None },
            limit: block.limit,
        });
        let questions = self.questions.iter().map(|(id, question)| QuestionStatus {
            id: *id,
            dialog: question.dialog.clone(),
            text: question.text.clone(),
            default: question.default.clone(),
            is_plan: self.proposed_plan() == Some(*id),
            until: self.alarms.get(&Alarm::Question(*id)).copied(),
        });
        let undelivered = self
            .notifications
            .iter()
            .filter_map(|(seq, notification)| Some(Undelivered { seq: *seq, error: notification.error.clone()? }));
        let mut dialogs: Vec<_> = self.dialogs.iter().collect();
        dialogs.sort_by_cached_key(|(id, _)| self.lineage(id));
        Status {
            state,
            activity: self.activity(),
            title: title(self.named_objective()),
            created: self.head.created,
            updated: self.head.updated,
            archived: self.head.archived,
            goal: self.goal.as_ref().map(|goal| self.goal_status(goal, state)),
            goals: self.goal_history.count,
            blocked,
            branch: self.settings.branch.clone(),
            delivery: self.delivery().cloned(),
            in_flight,
            services,
            awaited_turn: self.awaited_turn(),
            neighbours: self.dossier.neighbours.clone(),
            dialogs: dialogs.into_iter().map(|(id, dialog)| self.dialog_status(id, dialog)).collect(),
            questions: questions.collect(),
            undelivered: undelivered.collect(),
            taskdoc: self.taskdoc(),
            usage: self.spend(),
            usage_by_agent: self.head.spend_by_agent.clone(),
            limits: self.settings.limits.clone(),
            answer: self.dialogs[&DialogId::main()].last_text.clone(),
        }
    }

    /// Talk after an achieved goal does not rename the task.
    fn named_objective(&self) -> &str {
        self.last_receipt().filter(|_| self.goal.is_none()).map_or(self.objective(), |receipt| &receipt.objective)
    }

    /// The path from main down to a dialog, which sorts dialogs as a tree is printed.
    fn lineage<'a>(&'a self, id: &'a DialogId) -> Vec<u64> {
        let parent = |id: &&'a DialogId| {
            let dialog = &self.dialogs[id];
            dialog.parent.as_ref().filter(|parent| self.dialogs.get(parent).is_some_and(|up| up.depth < dialog.depth))
        };
        let number = |id: &DialogId| id.as_str().rsplit('-').next()?.parse().ok();
        let mut path: Vec<u64> = std::iter::successors(Some(id), parent).filter_map(number).collect();
        path.reverse();
        path
    }

    fn goal_status(&self, goal: &Goal, state: TaskState) -> GoalStatus {
        let main = DialogId::main();
        let phase = match state {
            TaskState::Achieved => Phase::Achieved,
            TaskState::Blocked => Phase::Blocked,
            TaskState::Stopped | TaskState::Paused => Phase::Paused,
            _ => Phase::Active,
        };
        GoalStatus {
            phase,
            round: goal.round,
            spec: goal.spec.clone(),
            stalled_rounds: goal.stalled_rounds,
            deferred: self.is_quiet(&main) && self.has_in_flight(&main),
            snapshotting: self.is_snapshotting(),
            verifying: self.verification().is_some(),
            planning: self.is_planning(),
            approved_plan: goal.approved_plan.clone(),
            scores: goal.scores.clone(),
            receipt: self.receipt().cloned(),
        }
    }

    fn all_work(&self) -> impl Iterator<Item = InFlight> {
        let show = |handle, kind, work: &Work, callee, until| InFlight {
            handle,
            kind,
            owner: work.owner.clone(),
            callee,
            label: work.label.clone(),
            since: work.since,
            until,
        };
        let calls = self.calls.iter().map(move |(id, call)| {
            let kind = match call.kind {
                CallKind::Assignment => WorkKind::Call,
                CallKind::Question => WorkKind::Question,
                CallKind::FreshLook => WorkKind::FreshLook,
            };
            show(Handle::Call(*id), kind, &call.work, Some(call.callee.clone()), None)
        });
        let jobs = self.jobs.iter().filter_map(move |(id, job)| {
            let kind = match job.kind {
                JobKind::Foreground => return None,
                JobKind::Background => WorkKind::Job,
                JobKind::Service => WorkKind::Service,
                JobKind::Check => WorkKind::Check,
            };
            Some(show(Handle::Job(*id), kind, &job.work, None, job.timeout.map(|timeout| job.work.since + timeout)))
        });
        let timers = self.timers.iter().map(move |(id, timer)| {
            show(Handle::Timer(*id), WorkKind::Timer, &timer.work, None, self.alarms.get(&Alarm::Timer(*id)).copied())
        });
        calls.chain(jobs).chain(timers)
    }

    fn dialog_status(&self, id: &DialogId, dialog: &Dialog) -> DialogStatus {
        let has_triggers = self.triggers.has_any_of(id);
        let state = match () {
            () if self.running.contains(id) => DialogState::Running,
            () if self.questions.has_any_of(id) => DialogState::Asking,
            () if self.is_held(id) && (has_triggers || dialog.interrupted || id.is_main()) => DialogState::Held,
            () if has_triggers => DialogState::Queued,
            () => DialogState::Idle,
        };
        let fresh_looks = self.calls.of(id).filter(|(_, call)| call.kind == CallKind::FreshLook).count();
        let results = self.settled.of(id).map(|(handle, settled)| PartialResult {
            handle: *handle,
            callee: settled.call.callee.clone(),
            outcome: settled.outcome,
            text: headline(&settled.text),
        });
        let unseen = self.triggers.of(id).filter_map(|(_, trigger)| trigger.cause.owed());
        let retry = self.alarms.get(&Alarm::Retry(id.clone())).map(|at| RetryStatus {
            at: *at,
            failures: dialog.retry.as_ref().map_or(0, |retry| retry.failures),
            message: dialog.retry.as_ref().map_or("the provider is cooling down".into(), |retry| retry.message.clone()),
        });
        DialogStatus {
            id: id.clone(),
            agent: dialog.agent.clone(),
            role: dialog.role,
            parent: dialog.parent.clone(),
            depth: dialog.depth,
            thread: dialog.thread.clone(),
            title: dialog.title.clone(),
            state,
            tool: self.first_step(id).map(|(_, step)| step.call.summary()),
            generation: dialog.number,
            course: dialog.course.number,
            isolated: dialog.checkout.is_some(),
            calls: self.calls.of(id).count() - fresh_looks,
            fresh_looks,
            jobs: self.jobs.of(id).filter(|(_, job)| job.kind == JobKind::Background).count(),
            timers: self.timers.of(id).count(),
            owes: self.owed(id).into_iter().chain(unseen).collect(),
            results: results.collect(),
            retry,
        }
    }
}
