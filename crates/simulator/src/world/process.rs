//! Commands. The first word of one says how it behaves.

use baton_kernel::{Exit, Folder, JobActivity, Span, Time};

use super::files::{CODE, Files, REPORT, Workspace};
use crate::dice::Dice;

pub const NEVER: Time = Time(u64::MAX);

/// Writes a report each time that it runs.
pub const REPORTS: &str = "report";
pub const FORMATS: &str = "format";
pub const WRITES: &str = "generate";
/// Cannot be run until the faults stop.
pub const MISSING: &str = "missing";
/// Always fails in the same way, and prints how long it took.
pub const FAILS: &str = "fail";
pub const DESTROYS: &str = "rm";
/// These print a score: the files' quality, its opposite, and that with noise.
pub const SPEED: &str = "speed";
pub const SIZE: &str = "size";
pub const TIME: &str = "time";

/// A command that prints from its start, falls silent, and may print once more.
pub struct Process {
    pub command: String,
    started: Time,
    silent_from: Time,
    pub prints_again: Time,
    pub ends: Time,
    pub exit: Exit,
    pub output: String,
    pub folder: Folder,
    /// The files when it started, if it runs in the workspace or in the checkout of a commit.
    pub found: Option<Files>,
    has_written: bool,
}

impl Process {
    pub fn new(
        dice: &mut Dice,
        now: Time,
        command: &str,
        timeout: Option<Span>,
        folder: &Folder,
        workspace: &Workspace,
    ) -> Self {
        let found = workspace.files_in(folder);
        let score = found.as_ref().and_then(|files| score(dice, command, files));
        let is_futile = command.starts_with(FAILS);
        // A measure runs many times, so each run goes wrong less often.
        let risk = if score.is_some() { 2 } else { 10 };
        let hangs = !is_futile && (dice.fault(risk) || (timeout.is_none() && dice.chance(60)));
        let ends = if hangs { NEVER } else { now + dice.span(if is_futile { 1 } else { 60 }) };
        let limit = timeout.map_or(NEVER, |timeout| now + timeout);
        let exit = match dice.below(4) {
            _ if limit < ends => Exit::TimedOut,
            _ if is_futile => Exit::Code(1),
            _ if command.starts_with(MISSING) && !dice.is_calm() => Exit::Code(127),
            _ if !dice.fault(2 * risk) => Exit::Code(0),
            0 => Exit::Signal(9),
            1 => Exit::NotStarted("no shell".into()),
            _ => Exit::Code(1),
        };
        let silent_from = now + dice.span(60);
        Self {
            command: command.into(),
            started: now,
            silent_from,
            prints_again: if dice.chance(50) { silent_from + dice.span(120) } else { NEVER },
            ends: ends.min(limit),
            exit,
            output: match score {
                _ if is_futile => format!("1 failed in 0.{}s", dice.below(1000)),
                Some(score) if !dice.fault(risk) => score.to_string(),
                _ => dice.mark(),
            },
            folder: folder.clone(),
            found,
            has_written: false,
        }
    }

    /// Changes the files as the command does, once.
    pub fn write_to(&mut self, workspace: &mut Workspace) {
        if workspace.files_in(&self.folder).is_none() || std::mem::replace(&mut self.has_written, true) {
            return;
        }
        workspace.within(&self.folder, |workspace| match self.command.split(' ').next() {
            Some(REPORTS | FAILS) => workspace.write(REPORT),
            Some(FORMATS) => workspace.format(),
            Some(WRITES | DESTROYS) => workspace.write(CODE),
            _ => {}
        });
    }

    pub fn activity(&self, now: Time) -> JobActivity {
        let now = now.min(self.ends);
        let printed_at = if now >= self.prints_again { self.prints_again } else { now.min(self.silent_from) };
        JobActivity { printed_at: Some(printed_at), bytes: (printed_at - self.started).0, cpu: None }
    }

    pub fn kill(&mut self, now: Time, exit: Exit) {
        if self.ends > now {
            self.ends = now;
            self.exit = exit;
        }
    }

    pub fn set_clock_back(&mut self, by: Span) {
        for time in [&mut self.started, &mut self.silent_from, &mut self.prints_again, &mut self.ends] {
            set_back(time, by);
        }
    }
}

fn score(dice: &mut Dice, command: &str, files: &Files) -> Option<f64> {
    let quality = files.quality() as f64;
    match command {
        SPEED => Some(quality),
        SIZE => Some(-quality),
        TIME => Some(dice.below(10) as f64 - quality),
        _ => None,
    }
}

pub fn set_back(time: &mut Time, by: Span) {
    if *time != NEVER {
        time.0 = time.0.saturating_sub(by.0);
    }
}
