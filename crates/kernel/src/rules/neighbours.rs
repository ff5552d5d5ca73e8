//! Living beside the other tasks of a home: taking turns, making way, and sharing a folder.
//!
//! ```text
//! needed ──► asked ──another task has it──► behind ──► held ──no longer needed──► dropped
//!              └────────────────nobody has it───────────▲
//! ```
//!
//! The turns that are needed are read off the state after every input, so a pause, a stop or a restart needs no path of
//! its own. Whoever takes a turn ends the commands of others that are in its way, instead of waiting for them. So no
//! task waits for one that is itself waiting, or that nobody drives.

use baton_transcript::parse_arguments;

use crate::state::{AskedTurn, BlockCause, Phase, Standing, Step};
use crate::tools::Shell;
use crate::{
    Author, AwaitedTurn, DialogId, Displacement, Effect, Event, JobId, JobKind, Service, Task, Ticket, Turn, wording,
};

impl Task {
    /// A turn lasts only as long as its driver.
    pub fn is_taking_turns(&self) -> bool {
        !self.head.turns.is_empty()
    }

    /// The turns of other tasks that may end this command.
    pub fn yields_to(&self, job: JobId) -> Vec<Turn> {
        let Some(job) = self.jobs.get(&job) else { return Vec::new() };
        let is_measure = job.author == Author::Measure;
        let turns = match job.kind {
            JobKind::Check => [self.repository_turn(Turn::Service), is_measure.then_some(Turn::Measurement)],
            JobKind::Service => [self.repository_turn(Turn::Checks), None],
            JobKind::Foreground | JobKind::Background => [None, None],
        };
        turns.into_iter().flatten().collect()
    }

    fn repository_turn(&self, turn: Turn) -> Option<Turn> {
        self.settings.takes_turns.then_some(turn)
    }

    /// In the order in which every task takes them, so that no two wait for each other.
    fn needed_turns(&self) -> Vec<Turn> {
        let turns = if self.blocks.has(&BlockCause::Workspace) {
            [None, None]
        } else if self.has_commands_to_verify() {
            [self.repository_turn(Turn::Checks), self.is_measuring().then_some(Turn::Measurement)]
        } else {
            [self.repository_turn(Turn::Service).filter(|_| self.has_service_to_start()), None]
        };
        turns.into_iter().flatten().collect()
    }

    fn has_commands_to_verify(&self) -> bool {
        let Some(verification) = self.verification().filter(|_| self.may_verify()) else { return false };
        let is_under_way = verification.pending.is_some() || self.running_check().is_some();
        let commands_follow = match verification.phase {
            // Most rechecks find that nothing has changed, and run nothing.
            Phase::FirstLook => !self.is_rechecking() || self.holds(Turn::Checks),
            Phase::LookForReview | Phase::Review { .. } | Phase::LastLook { .. } => false,
            _ => true,
        };
        commands_follow && (is_under_way || !self.others_may_change_files())
    }

    fn has_service_to_start(&self) -> bool {
        let is_next = |id: &&DialogId| self.acting(id).is_some_and(|acting| acting.waiting.is_none());
        self.running.iter().filter(is_next).filter_map(|id| self.first_step(id)).any(|(_, step)| starts_service(step))
    }

    fn holds(&self, turn: Turn) -> bool {
        self.head.turns.iter().any(|asked| asked.turn == turn && asked.standing == Standing::Held)
    }

    pub(crate) fn lacks_a_turn(&self) -> bool {
        !self.needed_turns().into_iter().all(|turn| self.holds(turn))
    }

    /// A service that started now could answer another task's check.
    pub(crate) fn service_must_wait(&self, step: Ticket) -> bool {
        self.settings.takes_turns
            && starts_service(&self.steps[&step])
            && !(self.holds(Turn::Service) || self.holds(Turn::Checks))
    }

    /// Drops the turns that are no longer needed, and asks for the next one that is.
    pub(crate) fn take_turns(&mut self) {
        let needed = self.needed_turns();
        let kept = self.head.turns.iter().zip(&needed).take_while(|(asked, turn)| asked.turn == **turn).count();
        if kept < self.head.turns.len() {
            for AskedTurn { attempt, .. } in self.head.turns.split_off(kept) {
                // With no driver, it has ended already.
                if self.driven {
                    self.emit(Effect::DropTurn { attempt });
                }
            }
        }
        if let Some(&turn) = needed.get(kept).filter(|_| self.driven && self.open_ask().is_none()) {
            let attempt = self.ticket();
            self.head.turns.push(AskedTurn { turn, attempt, standing: Standing::Asked });
            self.emit(Effect::TakeTurn { attempt, turn });
        }
    }

    fn open_ask(&self) -> Option<&AskedTurn> {
        self.head.turns.last().filter(|asked| asked.standing != Standing::Held)
    }

    fn open_ask_mut(&mut self, attempt: Ticket) -> Option<&mut AskedTurn> {
        self.open_ask().filter(|asked| asked.attempt == attempt)?;
        self.head.turns.last_mut()
    }

    pub(crate) fn is_asking_for_turn(&self) -> bool {
        self.open_ask().is_some_and(|asked| asked.standing == Standing::Asked)
    }

    pub(crate) fn awaited_turn(&self) -> Option<AwaitedTurn> {
        let AskedTurn { turn, standing: Standing::Behind(holder), .. } = self.open_ask()? else { return None };
        Some(AwaitedTurn { turn: *turn, holder: holder.clone() })
    }

    pub(crate) fn turn_refused(&mut self, attempt: Ticket, holder: String) {
        let Some(asked) = self.open_ask_mut(attempt) else { return };
        asked.standing = Standing::Behind(holder.clone());
        let awaited = AwaitedTurn { turn: asked.turn, holder };
        self.announce(Event::TurnAwaited { awaited });
    }

    pub(crate) fn turn_taken(&mut self, attempt: Ticket, result: Result<(), String>) {
        let Some(asked) = self.open_ask_mut(attempt) else { return };
        if let Err(error) = result {
            return self.block(BlockCause::Workspace, wording::no_turn(&error));
        }
        let has_waited = std::mem::replace(&mut asked.standing, Standing::Held) != Standing::Asked;
        if has_waited && asked.turn == Turn::Checks {
            self.start_commands_over();
        }
        self.touch_running();
    }

    /// Another task has had a turn in the middle of this one's commands, so they prove nothing.
    fn start_commands_over(&mut self) {
        if let Some(check) = self.running_check() {
            self.cancel_job(check, None);
        }
        self.restart_held_commands();
    }

    /// It is no fault of the team's, so nobody is woken and no claim is refused.
    pub(crate) fn command_displaced(&mut self, handle: JobId, Displacement { by, ports }: Displacement) {
        let Some(job) = self.jobs.get(&handle) else { return };
        if job.kind == JobKind::Service {
            let service = Service { ports, ..job.as_service() };
            let (owner, note) = (job.work.owner.clone(), wording::service_displaced(handle, &job.work, &by));
            if job.folder.is_none() {
                self.dossier.displaced_services.insert(handle.0, service);
            }
            self.note(&owner, note);
        }
        self.announce(Event::JobDisplaced { handle, by });
        self.disown_job(handle, None);
        self.start_commands_over();
    }

    /// The next verification has no need to start what an agent has started again.
    pub(crate) fn forget_displaced_service(&mut self, command: &str) {
        if !self.dossier.displaced_services.is_empty() {
            self.dossier.displaced_services.retain(|_, service| service.command != command);
        }
    }

    pub(crate) fn neighbour_met(&mut self, task: String) {
        if !self.is_achieved() && !self.dossier.neighbours.contains(&task) {
            self.dossier.neighbours.push(task.clone());
            self.note(&DialogId::main(), wording::neighbour_met(&task));
            self.announce(Event::NeighbourMet { task });
        }
    }
}

fn starts_service(Step { call, .. }: &Step) -> bool {
    call.name == "shell"
        && parse_arguments::<Shell>(&call.name, &call.arguments).is_ok_and(|shell| shell.service == Some(true))
}
