use crate::usage::Charge;

/// Why a request gave no answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// The service's own words where it gave any.
    pub message: String,
    pub retry_after_ms: Option<u64>,
    /// None if nothing can have been billed, as after an HTTP error or a refused connection.
    pub charge: Option<Charge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Rate limited or overloaded: every dialog on this provider should wait.
    Busy,
    /// A server error, a lost connection, or a cut or silent stream: this request may work next time.
    Broken,
    /// A bad key, an unknown model, or a spent quota with no reset time.
    NeedsPerson,
    /// The request does not fit the model's context.
    Overflow,
    /// This request can never succeed.
    Rejected,
    /// The answer repeated one passage without end, and was cut.
    Chanting,
    /// The answer was empty for an unknown reason, or the service could not read it. A few more tries may help.
    Garbled,
    /// The service refused an image in the history. The request may work without images.
    ImageRefused,
    /// The model or a filter refused the content, and would refuse the same request again.
    Declined,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after_ms: None, charge: None }
    }
}
