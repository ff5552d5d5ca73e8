//! Driving a group: which task gets a place, and when the group is over.
//!
//! ```text
//! check the base ──► in line ──a place is free──► at work ──achieved, blocked or asking──► at rest
//!                       ▲──────an answer, a resume, a deadline or more money────────────────┘
//! ```
//!
//! Attempts have no check of the base. Once one has won, it is given the branch, and the others are retired.

use std::fs::File;
use std::sync::Arc;

use baton_kernel::{Activity, BlockCode, Record, Rest, Spend, TaskState};
use tokio::net::UnixDatagram;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use super::member::{Left, NOTIFY_TRIES, Order, Shift};
use super::purse::Purse;
use super::record::{Ending, Group, Member, in_group};
use super::seat::Seat;
use super::status::GroupStatus;
use crate::home::server_socket;
use crate::{BranchOptions, Error, Home, Overrides, Request, Result, TaskOptions};

#[derive(Clone, Debug)]
pub enum GroupNews {
    /// The checks run on the starting commit.
    CheckingBase,
    /// So many finalists are measured in turn.
    Measuring(usize),
    /// The group waits for a turn that this task has.
    WaitingFor(String),
    /// Many tasks may give the same one.
    Warning(String),
    /// This task has got a place.
    Began(String),
    Event {
        task: String,
        record: Arc<Record>,
    },
}

pub type Teller = Arc<dyn Fn(GroupNews) + Send + Sync>;

/// Dropping one is as safe as a crash.
pub struct GroupDriver {
    home: Home,
    group: Group,
    /// The servers' secrets, which are not stored.
    servers: Overrides,
    /// One for each member, in their order.
    seats: Vec<Seat>,
    purse: Purse,
    tell: Teller,
    jobs: JoinSet<Done>,
    /// The check of the base, or the measuring of finalists.
    trial: Option<AbortHandle>,
    socket: UnixDatagram,
    // Last, so that it is dropped last.
    _lock: File,
}

/// Work in the background that has ended. The number is the member's position.
enum Done {
    Shift(usize, Result<Left>),
    Errand(usize, Result<()>),
    Wait(usize),
    Trial(Result<()>),
}

impl GroupDriver {
    pub(super) fn new(home: &Home, id: &str, lock: File, given: &Overrides) -> Result<Self> {
        let mut driver = Self {
            home: home.clone(),
            // Bound first, so that no change after the reading goes unheard.
            socket: server_socket::bind(&home.group_folder(id)).map_err(in_group(id))?,
            group: home.load_group(id)?,
            servers: given.servers().unwrap_or_default(),
            seats: Vec::new(),
            purse: Purse::open(&home.group_folder(id)).map_err(in_group(id))?,
            tell: Arc::new(drop),
            jobs: JoinSet::new(),
            trial: None,
            _lock: lock,
        };
        driver.read_record()?;
        Ok(driver)
    }

    pub fn id(&self) -> &str {
        &self.group.id
    }

    /// As the same `run` again does, for a person who may have mended the remote or the branch.
    pub(super) fn retry_deliveries(mut self) -> Self {
        for seat in &mut self.seats {
            seat.is_in_line |= seat.block().is_some_and(|blocked| blocked.code == BlockCode::Delivery);
        }
        self
    }

    pub fn tell(&mut self, listener: impl Fn(GroupNews) + Send + Sync + 'static) {
        self.tell = Arc::new(listener);
    }

    /// Runs the group until nothing more can happen without a person. The future may be dropped.
    pub async fn drive(&mut self) -> Result<GroupStatus> {
        let mut message = [0; 64];
        loop {
            self.advance()?;
            let is_idle = self.trial.is_none() && self.seats.iter().all(|seat| !seat.is_busy && seat.wait.is_none());
            tokio::select! {
                biased;
                length = self.socket.recv(&mut message) => {
                    self.hear(&String::from_utf8_lossy(&message[..length.map_err(in_group(&self.group.id))?]))?;
                }
                Some(done) = self.jobs.join_next() => match done {
                    Ok(done) => self.take(done)?,
                    Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                    Err(_called_off) => {}
                },
                () = std::future::ready(()), if is_idle => return Ok(self.home.status_of_group(&self.group, false)),
            }
        }
    }

    /// Leaves at once, as a crash would, but counts what the requests under way have cost.
    pub async fn abandon(mut self) {
        self.order_all(Order::Leave);
        while self.seats.iter().any(|seat| seat.orders.is_some())
            && let Some(done) = self.jobs.join_next().await
        {
            if let Ok(Done::Shift(at, _)) = done {
                self.seats[at].orders = None;
            }
        }
    }

    fn order_all(&self, order: Order) {
        for orders in self.seats.iter().filter_map(|seat| seat.orders.as_ref()) {
            orders.send_replace(order);
        }
    }

    fn hear(&mut self, id: &str) -> Result<()> {
        match self.seats.iter_mut().find(|seat| seat.id == id) {
            Some(seat) => seat.needs_look = true,
            None => self.read_record()?,
        }
        Ok(())
    }

    fn read_record(&mut self) -> Result<()> {
        let latest = self.home.load_group(&self.group.id)?;
        let earlier = std::mem::replace(&mut self.group, latest);
        if self.group.is_stopped && !earlier.is_stopped {
            self.order_all(Order::Stop);
            self.trial.take().into_iter().for_each(|trial| trial.abort());
        }
        self.purse.follow(&self.group);
        for at in self.seats.len()..self.group.members.len() {
            let id = self.group.task_id(&self.group.members[at]);
            let has_news = self.home.load(&id).is_ok_and(|(task, _)| !task.has_tried_notifying(NOTIFY_TRIES));
            self.seats.push(Seat { id, ..Seat::default() });
            self.look_at(at);
            let seat = &mut self.seats[at];
            seat.is_in_line |= has_news;
            seat.needs_tidying = seat.rest() == Some(Rest::Achieved) && self.home.has_checkout(&seat.id);
        }
        for (seat, _) in self.seats.iter_mut().zip(&self.group.members).filter(|(_, member)| member.is_deleted) {
            seat.call_off_wait();
            seat.task = None;
            seat.left_at = None;
            seat.has_failed = false;
            seat.is_in_line = false;
        }
        Ok(())
    }

    /// Reads a task that this driver does not hold, and puts it in line if it has work.
    fn look_at(&mut self, at: usize) {
        let seat = &mut self.seats[at];
        let seen = seat.task.as_ref().map(|task| task.seq);
        seat.task = self.home.status(&seat.id).ok().filter(|_| !self.group.members[at].is_deleted);
        let Some(task) = &seat.task else { return seat.call_off_wait() };
        self.purse.note_spent(&seat.id, task.status.usage.cost_micros);
        seat.has_failed &= seen == Some(task.seq);
        if seat.left_at != Some(task.seq) {
            seat.is_in_line = matches!(task.status.activity, Activity::Working | Activity::Waiting);
            seat.call_off_wait();
        }
    }

    fn take(&mut self, done: Done) -> Result<()> {
        let (at, outcome) = match done {
            Done::Trial(outcome) => {
                self.trial = None;
                return outcome.and_then(|()| self.read_record());
            }
            Done::Wait(at) => {
                self.seats[at].is_in_line |= self.seats[at].wait.take().is_some();
                return Ok(());
            }
            Done::Errand(at, outcome) => (at, outcome),
            Done::Shift(at, left) => (at, left.map(|left| self.note_left(at, left))),
        };
        let seat = &mut self.seats[at];
        seat.is_busy = false;
        seat.orders = None;
        seat.needs_look |= matches!(outcome, Err(Error::Driven { .. }));
        self.read_record()?;
        self.look_at(at);
        // Why a task could not be made is in the record.
        let has_failed = !matches!(outcome, Ok(()) | Err(Error::Driven { .. }));
        self.seats[at].has_failed |= has_failed && self.home.has(&self.seats[at].id);
        Ok(())
    }

    fn note_left(&mut self, at: usize, Left { seq, needs }: Left) {
        self.seats[at].left_at = Some(seq);
        self.seats[at].wait = needs.map(|needs| {
            self.jobs.spawn(async move {
                needs.first().await;
                Done::Wait(at)
            })
        });
    }

    /// Starts all that the state now calls for.
    fn advance(&mut self) -> Result<()> {
        if self.group.needs_base_check() && !self.group.is_stopped && self.trial.is_none() {
            let (home, group, tell) = (self.home.clone(), self.group.clone(), self.tell.clone());
            self.trial = Some(self.jobs.spawn(async move { Done::Trial(home.check_base(&group, &tell).await) }));
        }
        let may_start = self.may_start_tasks();
        let wants = |at: &usize| self.seats[*at].orders.is_some() || self.wants_place(*at, may_start);
        self.purse.note_wanting((0..self.seats.len()).filter(wants).map(|at| self.seats[at].id.clone()).collect());
        self.choose_winner()?;
        for at in 0..self.seats.len() {
            self.run_errand(at);
        }
        let mut line = self.line();
        // Those that have begun go first, so that few checkouts exist at once.
        line.sort_by_key(|at| self.seats[*at].task.is_none());
        let taken = self.seats.iter().filter(|seat| seat.orders.is_some()).count();
        for at in line.into_iter().take(self.group.jobs.saturating_sub(taken)) {
            self.begin_shift(at)?;
        }
        Ok(())
    }

    /// A measure that gives no score on the starting commit would give none to the next task either.
    fn may_start_tasks(&self) -> bool {
        let mut blocks = self.seats.iter().filter_map(Seat::block);
        let is_held = self.group.is_stopped || self.group.needs_base_check() || self.group.red().is_some();
        let is_over = self.group.winner().is_some() || self.purse.is_empty();
        !is_held && !is_over && !blocks.any(|blocked| blocked.code == BlockCode::Measure)
    }

    /// Whether it has work, and the money that the work needs.
    fn wants_place(&self, at: usize, may_start: bool) -> bool {
        let (seat, member) = (&self.seats[at], &self.group.members[at]);
        let can_pay = |spend: &Spend| !self.purse.allowance(&seat.id).is_spent(spend);
        match &seat.task {
            _ if member.is_deleted || (self.group.has_lost(member) && !member.is_retired) => false,
            _ if seat.has_failed => false,
            None => may_start && member.trouble.is_none(),
            Some(task) => seat.is_in_line || (seat.lacks_only_money() && can_pay(&task.status.usage)),
        }
    }

    fn line(&self) -> Vec<usize> {
        let may_start = self.may_start_tasks();
        (0..self.seats.len()).filter(|at| !self.seats[*at].is_busy && self.wants_place(*at, may_start)).collect()
    }

    fn begin_shift(&mut self, at: usize) -> Result<()> {
        let (seat, member) = (&mut self.seats[at], &self.group.members[at]);
        let mut options = match seat.task {
            Some(_) => TaskOptions::default(),
            None => self.group.options_of(member, self.home.objective_of(&self.group.id, &member.name)?),
        };
        options.overrides.extend(self.servers.clone());
        let (sender, orders) = watch::channel(Order::Work);
        seat.call_off_wait();
        seat.orders = Some(sender);
        seat.is_busy = true;
        seat.is_in_line = false;
        seat.left_at = None;
        let (home, id, group, name) = (self.home.clone(), seat.id.clone(), self.group.id.clone(), member.name.clone());
        let (purse, tell) = (self.purse.clone(), self.tell.clone());
        self.jobs.spawn(async move {
            let left = Shift { home: home.clone(), id: id.clone(), options, purse, tell, orders }.run().await;
            match &left {
                Ok(_) | Err(Error::Driven { .. }) => {}
                Err(trouble) if home.has(&id) => home.report_trouble(&id, trouble).await,
                Err(trouble) => {
                    if let Err(error) = home.note_trouble(&group, &name, trouble) {
                        return Done::Trial(Err(error));
                    }
                }
            }
            Done::Shift(at, left)
        });
        Ok(())
    }

    /// What a task needs that takes no place.
    fn run_errand(&mut self, at: usize) {
        let (seat, member) = (&mut self.seats[at], &self.group.members[at]);
        let has_lost = self.group.has_lost(member) && !member.is_retired;
        if let Some(orders) = seat.orders.as_ref().filter(|orders| has_lost && *orders.borrow() == Order::Work) {
            orders.send_replace(Order::Stop);
        }
        if seat.is_busy {
            return;
        }
        let (home, id, group, name) = (self.home.clone(), seat.id.clone(), self.group.id.clone(), member.name.clone());
        let is_sound = seat.task.is_some() && !seat.has_failed;
        if is_sound && (has_lost || std::mem::take(&mut seat.needs_tidying)) {
            self.jobs.spawn(async move {
                let retired = home.retire(&id).await;
                let note = |()| home.change_member(&group, &name, |member| member.is_retired |= has_lost);
                Done::Errand(at, retired.and_then(note))
            });
        } else if std::mem::take(&mut seat.needs_look) {
            self.jobs.spawn(async move { Done::Errand(at, home.await_lock(&id).await.map(drop)) });
        } else if self.group.winner() == Some(&name) && !seat.has_branch() && is_sound && member.trouble.is_none() {
            let (name_of_branch, pull_request) = (self.group.branch_of(member), self.group.options.branch.pull_request);
            let branch = BranchOptions { name: Some(name_of_branch), pull_request, ..BranchOptions::default() };
            self.jobs.spawn(async move {
                let named = home.request(&id, Request::resume(TaskOptions { branch, ..TaskOptions::default() })).await;
                Done::Errand(at, named.or_else(|trouble| home.note_trouble(&group, &name, &trouble)))
            });
            // A new name is no event of the task.
            seat.left_at = None;
        } else {
            return;
        }
        seat.is_busy = true;
    }

    /// The first that is verified wins. With a number, all finish first.
    fn choose_winner(&mut self) -> Result<()> {
        if !matches!(self.group.ending, Ending::Attempts { winner: None, .. }) || self.group.is_stopped {
            return Ok(());
        }
        let verified = |(seat, member): (&Seat, &Member)| {
            Some((member.name.clone(), seat.task.as_ref()?.status.receipt()?.clone()))
        };
        let finalists: Vec<_> = self.seats.iter().zip(&self.group.members).filter_map(verified).collect();
        let Some((first, _)) = finalists.iter().min_by_key(|(_, receipt)| receipt.at) else { return Ok(()) };
        if !self.group.options.measure.has_command() {
            return self.home.declare_winner(&self.group.id, first, Vec::new()).and_then(|()| self.read_record());
        }
        let goes_on = |seat: &Seat| {
            let asks = seat.task.as_ref().is_some_and(|task| task.status.state == TaskState::Asking);
            seat.is_busy || seat.needs_look || seat.wait.is_some() || asks
        };
        if self.trial.is_none() && !self.seats.iter().any(goes_on) && self.line().is_empty() {
            let (home, group, tell) = (self.home.clone(), self.group.clone(), self.tell.clone());
            let contest = async move { Done::Trial(home.hold_final(&group, finalists, &tell).await) };
            self.trial = Some(self.jobs.spawn(contest));
        }
        Ok(())
    }
}

impl Home {
    fn note_trouble(&self, id: &str, name: &str, trouble: &Error) -> Result<()> {
        self.change_member(id, name, |member| member.trouble = Some(trouble.to_string()))
    }
}
