//! What a report says besides its proofs and figures. Each remark is worded here, and each view lays it out.

use baton_kernel::{ClosedQuestion, Proof, Receipt, Service};
use baton_transcript::{clip, headline};

use crate::views::phrases::{code_block, escaped, one_line, plain, plural, prefixed, quoted};

const BRIEF_BYTES: usize = 600;

#[derive(Clone, Debug)]
pub struct Remark {
    /// Baton's own words.
    pub label: String,
    pub body: Body,
    pub next_step: Option<NextStep>,
}

#[derive(Clone, Debug)]
pub enum Body {
    Nothing,
    /// Markdown that holds a model's words.
    Words(String),
    /// Names, commands or output.
    Verbatim(String),
}

#[derive(Clone, Debug)]
pub struct NextStep {
    pub purpose: &'static str,
    pub command: String,
}

impl Remark {
    pub(super) fn new(label: impl Into<String>, body: Body) -> Self {
        Self { label: label.into(), body, next_step: None }
    }

    /// A line for each entry. None if there are none.
    pub(super) fn listing(label: impl Into<String>, entries: impl IntoIterator<Item: AsRef<str>>) -> Option<Self> {
        let lines: Vec<String> = entries.into_iter().map(|entry| one_line(entry.as_ref())).collect();
        (!lines.is_empty()).then(|| Self::new(label, Body::Verbatim(lines.join("\n"))))
    }

    /// None if nothing was said.
    pub(super) fn quoting(label: &str, words: Option<&str>) -> Option<Self> {
        words.filter(|words| !words.trim().is_empty()).map(|words| Self::new(label, Body::Words(words.into())))
    }

    pub(super) fn with_step(self, purpose: &'static str, command: String) -> Self {
        Self { next_step: Some(NextStep { purpose, command }), ..self }
    }

    /// One line, with what a model said but no listing.
    pub(crate) fn in_brief(&self) -> String {
        match &self.body {
            Body::Words(words) => format!("{}: {}", self.label, one_line(&clip(words, BRIEF_BYTES))),
            Body::Nothing | Body::Verbatim(_) => self.label.clone(),
        }
    }

    pub fn markdown(&self) -> String {
        let label = escaped(&self.label);
        let mut text = match &self.body {
            Body::Nothing => format!("{label}."),
            Body::Words(words) => format!("{label}:\n\n{}", quoted(words)),
            Body::Verbatim(lines) => format!("{label}:\n\n{}", code_block(lines)),
        };
        if let Some(NextStep { purpose, command }) = &self.next_step {
            text += &format!("\n\n{purpose}:\n\n{}", code_block(command));
        }
        text
    }

    /// For a terminal. A bar marks the lines that are not Baton's.
    pub fn text(&self) -> String {
        let mut text = match &self.body {
            Body::Nothing => format!("{}.", self.label),
            Body::Words(body) | Body::Verbatim(body) => {
                format!("{}:\n{}", self.label, prefixed("  │ ", plain(body).trim()))
            }
        };
        if let Some(NextStep { purpose, command }) = &self.next_step {
            text += &format!("\n  {purpose}: {command}");
        }
        text
    }
}

/// What a receipt does not prove.
pub(super) fn doubts(receipt: &Receipt) -> Vec<Remark> {
    let commands_where = |holds: fn(&Proof) -> bool| {
        receipt.proofs.iter().filter(move |proof| holds(proof)).map(|proof| headline(&proof.command))
    };
    let remarks = [
        Remark::quoting("The lead's caveats", receipt.caveats.as_deref()),
        Remark::quoting("The reviewer's caveats", receipt.review_caveats.as_deref()),
        receipt.review.is_none().then(|| Remark::new("The review was switched off", Body::Nothing)),
        unconfirmed(&receipt.unconfirmed),
        neighbours(&receipt.neighbours),
        Remark::listing(
            "Written while the checks ran and put back, so the checks may have seen other content",
            receipt.findings.iter().flat_map(|findings| &findings.rewritten),
        ),
        Remark::listing("Flaky, having also failed on these very files", commands_where(|proof| proof.flaky)),
    ];
    remarks.into_iter().flatten().collect()
}

pub(super) fn unconfirmed(questions: &[ClosedQuestion]) -> Option<Remark> {
    let lines = questions.iter().flat_map(|ClosedQuestion { dialog, question, answer }| {
        [format!("{dialog} asked: {question}"), format!("→ {answer}")]
    });
    Remark::listing("Nobody answered, so these defaults were taken unconfirmed", lines)
}

pub(super) fn neighbours(tasks: &[String]) -> Option<Remark> {
    let label = "Some changes may be those of other tasks that were at work in this folder";
    Some(Remark::listing(label, tasks)?.with_step("To keep the next task apart", "baton run --branch NAME …".into()))
}

/// What speaks for the receipt besides its commands.
pub(super) fn accounts(receipt: &Receipt) -> Vec<Remark> {
    let remarks = [
        Remark::listing("The protected files are as you had them", &receipt.protected),
        Remark::quoting("The reviewer approved", receipt.review.as_deref()),
        Remark::quoting("The lead's own account", Some(&receipt.summary)),
    ];
    remarks.into_iter().flatten().collect()
}

/// What a receipt knows and a diff does not show.
pub(super) fn circumstances(receipt: &Receipt) -> Vec<Remark> {
    // These lines are Markdown already.
    let ignored = receipt.findings.as_ref().map(|findings| prefixed("- ", &findings.ignored.join("\n")));
    let unlisted = receipt.output_count.saturating_sub(receipt.outputs.len());
    let outputs = receipt.outputs.iter().cloned().chain((unlisted > 0).then(|| format!("and {unlisted} more")));
    let remarks = [
        Remark::quoting("Ignored files that changed, which no diff shows", ignored.as_deref()),
        Remark::listing(format!("The checks wrote {}", plural(receipt.output_count, "file")), outputs),
        Remark::listing("Services that ran beside the commands", receipt.services.iter().map(service)),
    ];
    remarks.into_iter().flatten().collect()
}

fn service(Service { command, restart, ports, .. }: &Service) -> String {
    let mut line = command.clone();
    for port in ports {
        line += &format!(" · port {port}");
    }
    if !restart {
        line += " · not restarted for newer files";
    }
    line
}
