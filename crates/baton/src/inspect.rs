//! `status`, `log`, `report` and `output`: looking at tasks without driving them.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use baton_kernel::{DialogId, Event, JobId, Record, TaskState};
use baton_runtime::{Error, Home, MemberStatus, Update, now};

use crate::screen::{self, Detail, inert_json, say, say_json};
use crate::stream;

pub fn list(home: &Home, json: bool, all: bool) -> anyhow::Result<()> {
    if let Err(error) = std::fs::read_dir(home.tasks_folder())
        && error.kind() != io::ErrorKind::NotFound
    {
        anyhow::bail!("{}: {error}", home.tasks_folder().display());
    }
    let mut tasks = home.statuses();
    tasks.retain(|task| all || !task.status.archived);
    if json {
        return say_json(&tasks);
    }
    let mut groups = home.group_statuses();
    let is_shown = |member: &MemberStatus| member.task.as_ref().is_none_or(|task| !task.status.archived);
    groups.retain(|group| all || group.members.iter().any(is_shown));
    screen::show(&screen::task_list(&tasks, &groups, now()));
    Ok(())
}

pub fn status(home: &Home, id: &str, json: bool) -> anyhow::Result<()> {
    let task = home.examine(id)?;
    if json {
        return say_json(&task);
    }
    screen::show(&screen::task_page(&task, now()));
    Ok(())
}

pub async fn log(home: &Home, id: &str, json: bool, follow: bool, dialog: Option<String>) -> anyhow::Result<()> {
    let dialog = dialog.as_deref().map(DialogId::from);
    if let Some(dialog) = &dialog
        && home.course(id, dialog, 1)?.is_empty()
    {
        return Err(Error::Usage(format!("task {id} has had no dialog {:?}", dialog.as_str())).into());
    }
    let detail = if dialog.is_some() { Detail::Transcript } else { Detail::Log };
    let mut out = BufWriter::new(io::stdout().lock());
    let mut print = |record: &Record| -> io::Result<()> {
        if dialog.as_ref().is_none_or(|dialog| *dialog == record.dialog) {
            let line = if json {
                Some(inert_json(&serde_json::to_string(record)?))
            } else {
                screen::stamped_line(record, detail)
            };
            if let Some(line) = line {
                writeln!(out, "{line}")?;
            }
        }
        if follow { out.flush() } else { Ok(()) }
    };
    let mut feed = if follow { home.follow(id, 0) } else { home.history(id, 0) };
    while let Some(update) = feed.next().await? {
        let Update::Event(record) = update else { continue };
        // A reader that has gone, as `head` does, wants no more.
        if !screen::note_written(print(&record)) {
            break;
        }
        let may_be_last = matches!(record.event, Event::Achieved { .. } | Event::Delivered { .. });
        if may_be_last && home.status(id)?.status.state == TaskState::Achieved {
            feed = home.history(id, record.seq);
        }
    }
    screen::note_written(out.flush());
    Ok(())
}

pub fn output(home: &Home, id: &str, job: JobId) -> anyhow::Result<()> {
    stream::print(|output| home.write_output(id, job, output))?;
    Ok(())
}

pub async fn report(home: &Home, id: &str, goal: Option<u32>, json: bool, recheck: bool) -> anyhow::Result<ExitCode> {
    let mut report = home.report_of(id, goal)?;
    if recheck {
        report.recheck = Some(home.recheck(id).await?);
    }
    if json {
        say_json(&report)?;
    } else {
        say(report.to_string().trim_end());
    }
    Ok(if report.recheck.is_none_or(|recheck| recheck.holds) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
