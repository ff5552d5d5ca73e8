//! What each event means for where the time goes. The report adds it up, and the page's timeline draws it.

use baton_kernel::{BlockCode, DialogId, Event, JobId, JobKind, QuestionId, Record, TimerId};

/// Where several go on at once, a moment counts for the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeUse {
    Verification,
    Models,
    Tools,
    Retries,
    Person,
    Waiting,
}

/// What takes time. Each has one use for it at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    Dialog(DialogId),
    Job(JobId),
    Timer(TimerId),
    Question(QuestionId),
    Block(BlockCode),
    Hold,
    Claim,
}

#[derive(Debug)]
pub enum Switch {
    /// This ends what the actor did before.
    Begins(Actor, TimeUse),
    Ends(Actor),
}

impl Switch {
    pub fn at(record: &Record) -> Option<Self> {
        use Switch::{Begins, Ends};
        let dialog = || Actor::Dialog(record.dialog.clone());
        Some(match &record.event {
            Event::GenerationStarted { .. } => Begins(dialog(), TimeUse::Models),
            Event::Answered { answer, .. } if !answer.calls.is_empty() => Begins(dialog(), TimeUse::Tools),
            Event::GenerationFailed { retry_at: Some(_), .. } => Begins(dialog(), TimeUse::Retries),
            Event::GenerationFailed { .. } | Event::GenerationEnded | Event::DialogClosed => Ends(dialog()),
            Event::JobStarted { handle, kind: JobKind::Background, .. } | Event::JobBackgrounded { handle } => {
                Begins(Actor::Job(*handle), TimeUse::Waiting)
            }
            Event::JobStarted { handle, kind: JobKind::Check, .. } => {
                Begins(Actor::Job(*handle), TimeUse::Verification)
            }
            Event::JobEnded { handle, .. } => Ends(Actor::Job(*handle)),
            Event::TimerSet { handle, .. } => Begins(Actor::Timer(*handle), TimeUse::Waiting),
            Event::TimerEnded { handle, .. } => Ends(Actor::Timer(*handle)),
            Event::QuestionAsked { id, .. } => Begins(Actor::Question(*id), TimeUse::Person),
            Event::QuestionClosed { id, .. } => Ends(Actor::Question(*id)),
            Event::Blocked { code, .. } => Begins(Actor::Block(*code), TimeUse::Person),
            Event::Unblocked { code } => Ends(Actor::Block(*code)),
            Event::Paused | Event::Stopped => Begins(Actor::Hold, TimeUse::Person),
            Event::Resumed => Ends(Actor::Hold),
            Event::VerificationStarted => Begins(Actor::Claim, TimeUse::Verification),
            Event::VerificationVoided | Event::RoundEnded { .. } | Event::Achieved { .. } | Event::Rechecked { .. } => {
                Ends(Actor::Claim)
            }
            _ => return None,
        })
    }
}
