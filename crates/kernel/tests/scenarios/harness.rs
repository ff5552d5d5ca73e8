//! Plays the runtime: stores rows, starts effects and moves the clock.
//! The script plays the models, the person and the commands.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use baton_transcript::{Digest, ToolCall};

use crate::machine::Machine;
use crate::prelude::*;
use crate::trace::Outcomes;

pub fn spec() -> GoalSpec {
    GoalSpec { objective: "fix the parser".into(), checks: vec!["make test".into()], ..GoalSpec::default() }
}

pub fn answered(dialog: &str, attempt: Ticket, answer: Answer, charge: Charge) -> Input {
    Input::Answered { dialog: dialog.into(), attempt, answer, mended: BTreeMap::new(), charge }
}

fn settings() -> Settings {
    let tools = WORK_TOOLS.map(String::from);
    let agent = |name: &str, provider: &str, tools: &[String]| {
        (
            name.into(),
            Agent { provider: provider.into(), context_tokens: 100_000, tools: tools.to_vec(), keep_warm: None },
        )
    };
    let agents = [
        agent(LEAD, "north", &tools),
        agent("worker", "north", &tools),
        agent("explorer", "south", &tools[..2]),
        agent(REVIEWER, "north", &tools[..2]),
    ];
    Settings { defer: true, agents: agents.into(), ..Settings::default() }
}

#[derive(Default)]
pub struct Run {
    pub task: Task,
    pub now: Time,
    pub rows: BTreeMap<(&'static str, String), String>,
    pub machine: Machine,
    /// While set, file tools, snapshots, checkouts and kills wait for [`Run::catches_up`].
    pub slow: bool,
    chores: VecDeque<Effect>,
    requests: BTreeMap<DialogId, Ticket>,
    commands: BTreeSet<JobId>,
    watched: BTreeSet<JobId>,
    /// The tool calls that each dialog has no result for.
    open_calls: BTreeMap<DialogId, usize>,
    last_seq: u64,
    outcomes: Outcomes,
}

impl Run {
    /// A driven task in which nothing has been said.
    pub fn new() -> Self {
        let now = Time(1_800_000_000_000);
        let mut run = Self { task: Task::new(settings(), now), now, ..Self::default() };
        run.drives("first boot");
        run
    }

    /// No goal; main is answering the person's first message.
    pub fn chat() -> Self {
        let mut run = Self::new();
        run.send("main", "first message").gives("main <- person");
        run
    }

    /// Main is answering the first prompt of a goal that has one check and no review.
    pub fn goal() -> Self {
        Self::goal_of(spec())
    }

    pub fn goal_of(spec: GoalSpec) -> Self {
        let mut run = Self::new();
        run.command(Request::SetGoal(spec.into())).gives("round 1; main <- person");
        run
    }

    /// A driven task on the branch `fix`, in which nothing has been said.
    pub fn on_branch(pull_request: bool) -> Self {
        Self::new().with(|settings| settings.branch = Some(BranchSettings { name: Some("fix".into()), pull_request }))
    }

    /// Main claims the goal, and every command passes.
    pub fn claims(&mut self) -> Outcomes {
        let mut outcomes = self.calls("main", [verdict("achieved")]);
        while !self.status().in_flight.is_empty() {
            outcomes = self.check_exits(0);
        }
        outcomes
    }

    pub fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        self.configure(change);
        self
    }

    /// Main hands these tasks to `worker-1` and up, as `call-1` and up.
    pub fn delegating(mut self, tasks: &[&str]) -> Self {
        self.calls("main", [delegate(tasks)]);
        self
    }

    // The models.

    pub fn attempt(&self, dialog: &str) -> Ticket {
        *self.requests.get(&dialog.into()).unwrap_or_else(|| panic!("no request of {dialog} is open"))
    }

    #[track_caller]
    pub fn answers(&mut self, dialog: &str, answer: Answer, cost_micros: u64) -> Outcomes {
        let charge = Charge { usage: answer.usage, cost_micros, is_upper_bound: false };
        self.input(answered(dialog, self.attempt(dialog), answer, charge))
    }

    #[track_caller]
    pub fn says(&mut self, dialog: &str, text: &str) -> Outcomes {
        self.answers(dialog, Answer { text: text.into(), ..Answer::default() }, 0)
    }

    #[track_caller]
    pub fn calls(&mut self, dialog: &str, calls: impl Into<Vec<ToolCall>>) -> Outcomes {
        self.answers(dialog, Answer { calls: calls.into(), ..Answer::default() }, 0)
    }

    pub fn fails(&mut self, dialog: &str, kind: FailureKind) -> Outcomes {
        self.fails_with(dialog, Failure::new(kind, "the provider's words"))
    }

    pub fn fails_with(&mut self, dialog: &str, failure: Failure) -> Outcomes {
        self.input(Input::Failed { dialog: dialog.into(), attempt: self.attempt(dialog), failure })
    }

    // The person.

    #[track_caller]
    pub fn command(&mut self, command: Request) -> Outcomes {
        self.input(Input::Request(command))
    }

    pub fn send(&mut self, to: &str, text: &str) -> Outcomes {
        self.command(Request::Send { to: to.into(), text: text.into() })
    }

    /// Types words with no address, having seen the questions up to this number.
    pub fn say(&mut self, text: &str, seen: Option<u64>) -> Outcomes {
        self.command(Request::Say(Words { text: text.into(), seen: seen.map(QuestionId) }))
    }

    pub fn answer(&mut self, text: &str) -> Outcomes {
        self.command(Request::Answer { question: None, text: text.into() })
    }

    pub fn cancel(&mut self, handle: &str) -> Outcomes {
        self.command(Request::Cancel { handle: handle.parse().expect("a handle") })
    }

    pub fn interrupt(&mut self, dialog: &str) -> Outcomes {
        self.command(Request::Interrupt { dialog: dialog.into() })
    }

    pub fn resume(&mut self) -> Outcomes {
        self.command(Request::Resume(Default::default()))
    }

    pub fn set_goal(&mut self, change: impl Into<GoalChange>) -> Outcomes {
        self.command(Request::SetGoal(change.into()))
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) -> Outcomes {
        let mut settings = self.task.settings().clone();
        change(&mut settings);
        self.input(Input::Configure(settings))
    }

    /// The request is refused with these words, and changes nothing.
    #[track_caller]
    pub fn refuses(&mut self, request: Request, words: &str) {
        self.refuses_input(Input::Request(request), words);
    }

    #[track_caller]
    pub fn refuses_input(&mut self, input: Input, words: &str) {
        let before = self.task.rows();
        let Refusal(refusal) = self.task.apply(input, self.now).expect_err("a refusal");
        assert!(refusal.contains(words), "{refusal:?} lacks {words:?}");
        let Transition { rows, records, effects } = self.task.take_transition();
        assert!(rows.is_empty() && records.is_empty() && effects.is_empty(), "a refusal changed something");
        assert_eq!(self.task.rows(), before);
    }

    // Commands, the clock and the process.

    pub fn exits(&mut self, job: &str, code: i32, output: &str) -> Outcomes {
        self.ends(job, Exit::Code(code), output)
    }

    /// The check or evidence that is running exits.
    pub fn check_exits(&mut self, code: i32) -> Outcomes {
        let check = self.status().in_flight.into_iter().find(|work| work.kind == WorkKind::Check);
        self.exits(&check.expect("a running check").handle.to_string(), code, "its output")
    }

    /// The command that started last exits.
    pub fn last_exits(&mut self, code: i32, output: &str) -> Outcomes {
        let job = self.commands.last().expect("a command").to_string();
        self.exits(&job, code, output)
    }

    pub fn ends(&mut self, job: &str, exit: Exit, output: &str) -> Outcomes {
        let job = job.parse().expect("a job");
        self.commands.remove(&job);
        self.input(Input::CommandEnded { job, exit, output: Digest { text: output.into(), is_whole: true } })
    }

    pub fn prints(&mut self, job: &str, text: &str) -> Outcomes {
        let job = job.parse().expect("a job");
        let (all, at) = self.machine.printed.entry(job).or_default();
        all.push_str(text);
        *at = self.now;
        if self.watched.remove(&job) { self.input(Input::Printed { job }) } else { Outcomes::default() }
    }

    /// Lets time pass, stopping at each deadline on the way.
    pub fn waits(&mut self, span: &str) -> Outcomes {
        let until = self.now + span.parse().expect("a span");
        while let Some(due) = self.task.deadline().filter(|due| *due <= until) {
            self.now = self.now.max(due);
            self.apply(Input::Tick);
        }
        self.now = until;
        std::mem::take(&mut self.outcomes)
    }

    pub fn jumps_to_deadline(&mut self) -> Outcomes {
        self.now = self.task.deadline().expect("a deadline");
        self.input(Input::Tick)
    }

    pub fn catches_up(&mut self) -> Outcomes {
        self.slow = false;
        self.do_chores();
        std::mem::take(&mut self.outcomes)
    }

    pub fn load(&self) -> Result<Task, String> {
        Task::load(self.rows.iter().map(|((table, key), value)| (table.to_string(), key.clone(), value.clone())))
    }

    /// Loses everything but the stored rows.
    pub fn crashes(&mut self) {
        self.task = self.load().expect("the stored rows load");
        self.chores.clear();
        self.requests.clear();
        self.commands.clear();
        self.watched.clear();
        self.slow = false;
    }

    pub fn drives(&mut self, boot: &str) -> Outcomes {
        let surroundings = Surroundings { workspace: "/project".into(), facts: "System: Linux".into() };
        self.input(Input::Drive { boot: boot.into(), surroundings })
    }

    pub fn restarts(&mut self) -> Outcomes {
        self.crashes();
        self.drives("first boot")
    }

    // Status.

    pub fn status(&self) -> Status {
        self.task.status()
    }

    #[track_caller]
    pub fn is(&self, state: TaskState, rest: Option<Rest>) {
        assert_eq!((self.status().state, self.task.rest()), (state, rest));
        if let Some(rest) = rest {
            assert_eq!(self.status().activity, Activity::AtRest(rest));
        }
    }

    pub fn dialog(&self, id: &str) -> DialogStatus {
        let dialog = self.status().dialogs.into_iter().find(|dialog| dialog.id.as_str() == id);
        dialog.unwrap_or_else(|| panic!("status does not show {id}"))
    }

    pub fn goal_status(&self) -> GoalStatus {
        self.status().goal.expect("a goal")
    }

    pub fn receipt(&self) -> Receipt {
        self.goal_status().receipt.expect("a receipt")
    }

    pub fn block(&self) -> Blocked {
        self.status().blocked.expect("a block")
    }

    pub fn in_flight(&self) -> String {
        self.status().in_flight.iter().map(|work| work.handle.to_string()).collect::<Vec<_>>().join(" ")
    }

    // The runtime's side.

    #[track_caller]
    pub fn input(&mut self, input: Input) -> Outcomes {
        self.apply(input);
        std::mem::take(&mut self.outcomes)
    }

    #[track_caller]
    fn apply(&mut self, input: Input) {
        self.commit(input);
        self.do_chores();
    }

    #[track_caller]
    fn commit(&mut self, input: Input) {
        self.task.apply(input, self.now).expect("the input is taken");
        let Transition { rows, records, effects } = self.task.take_transition();
        for row in rows {
            let key = (row.table, row.key.clone());
            match &row.value {
                Some(value) => self.rows.insert(key, value.clone()),
                None => self.rows.remove(&key),
            };
            self.outcomes.changed_rows.push(row);
        }
        for record in records {
            self.log(record);
        }
        for effect in effects {
            self.start(effect);
        }
        assert_eq!(self.task.check_invariants(), Ok(()));
        assert_eq!(self.load().map(|task| task.status()), Ok(self.status()), "the rows tell another story");
    }

    /// Every transcript must be one that a provider would take.
    fn log(&mut self, record: Record) {
        self.last_seq += 1;
        assert_eq!(record.seq, self.last_seq);
        let open_calls = self.open_calls.entry(record.dialog.clone()).or_default();
        match &record.event {
            Event::GenerationStarted { causes, .. } => assert!(!causes.is_empty() && *open_calls == 0, "{record:?}"),
            Event::Answered { answer, .. } => *open_calls = answer.calls.len(),
            Event::ToolFinished { .. } => *open_calls -= 1,
            Event::Achieved { receipt } => self.machine.verified.clone_from(&receipt.workspace),
            _ => {}
        }
        if matches!(record.event, Event::Answered { .. } | Event::GenerationFailed { .. }) {
            self.requests.remove(&record.dialog);
        }
        self.outcomes.records.push(record);
    }

    fn start(&mut self, effect: Effect) {
        self.outcomes.effects.push(effect.clone());
        match effect {
            Effect::Generate { dialog, attempt } => assert_eq!(self.requests.insert(dialog, attempt), None),
            Effect::Abort { .. } | Effect::KeepWarm { .. } | Effect::DiscardScratch { .. } => {}
            Effect::DropTurn { .. } | Effect::ShareCoolDown { .. } => {}
            Effect::RunCommand { job, .. } => assert!(self.commands.insert(job), "{job} runs twice"),
            Effect::Watch { job, .. } => {
                self.watched.insert(job);
            }
            chore => self.chores.push_back(chore),
        }
    }

    fn do_chores(&mut self) {
        while !self.slow
            && let Some(chore) = self.chores.pop_front()
        {
            let input = self.machine.perform(chore);
            self.commit(input);
        }
    }
}
