//! What a script answers, and how and when it is delivered.

use std::time::Duration;

use tokio::sync::watch;

use crate::request::{Call, Request};

/// Holds replies back until it is opened. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(crate) async fn opened(&self) {
        self.0.subscribe().wait_for(|is_open| *is_open).await.expect("the gate holds its own sender");
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) ending: Ending,
    pub(crate) report: Report,
    pub(crate) fault: Option<Fault>,
    pub(crate) gate: Option<Gate>,
    pub(crate) delay: Duration,
    pub(crate) streaming_time: Duration,
    /// Each text, and whether the request's news must hold it or must not.
    expectations: Vec<(String, bool)>,
    objection: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Whole,
    Truncated,
    Cut,
    Stalled,
}

/// What a stream holds besides the answer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub cost_usd: Option<f64>,
    pub is_cached: bool,
    pub has_no_usage: bool,
    pub empty_thoughts: usize,
    /// In place of the usual one. Empty for none at all.
    pub finish_reason: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub status: u16,
    pub code: String,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub fn new(status: u16, code: &str, message: &str) -> Self {
        Self { status, code: code.into(), message: message.into(), retry_after: None }
    }
}

impl Reply {
    pub fn say(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `arguments` go out as they print, so they can be a JSON value or broken text.
    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        let call = Call { id: String::new(), name: tool.into(), arguments: arguments.to_string() };
        Self { calls: vec![call], ..Self::default() }
    }

    /// An HTTP error in the format's own shape.
    pub fn fault(status: u16, code: &str, message: &str) -> Self {
        Self { fault: Some(Fault::new(status, code, message)), ..Self::default() }
    }

    pub fn rate_limited(retry_after: Duration) -> Self {
        let fault = Fault { retry_after: Some(retry_after), ..Fault::new(429, "rate_limit_error", "Slow down.") };
        Self { fault: Some(fault), ..Self::default() }
    }

    /// What a service says of an image that it cannot read. See [`Request::images`].
    pub fn image_refused() -> Self {
        Self::fault(400, "invalid_request_error", "Could not process image")
    }

    /// The request should never have come. It is refused, and listed in the server's complaints.
    pub fn off_script(why: &str) -> Self {
        Self { objection: Some(why.into()), ..Self::default() }
    }

    /// Adds the text and the calls of `more` to this answer.
    pub fn and(mut self, more: Self) -> Self {
        self.text += &more.text;
        self.calls.extend(more.calls);
        self
    }

    /// The request is off script unless its news holds each of `texts`.
    pub fn on(mut self, texts: &[&str]) -> Self {
        self.expectations.extend(texts.iter().map(|text| (text.to_string(), true)));
        self
    }

    /// The request is off script if its news holds `text`.
    pub fn not_on(mut self, text: &str) -> Self {
        self.expectations.push((text.into(), false));
        self
    }

    pub fn behind(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Spreads the stream's events evenly over `time`.
    pub fn streamed_over(self, time: Duration) -> Self {
        Self { streaming_time: time, ..self }
    }

    /// Ends at the output limit.
    pub fn truncated(self) -> Self {
        Self { ending: Ending::Truncated, ..self }
    }

    /// Drops the connection before the closing events.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Falls silent before the closing events, for as long as the client stays.
    pub fn stalled(self) -> Self {
        Self { ending: Ending::Stalled, ..self }
    }

    /// Reports this cost with the usage, as a router does.
    pub fn costing(mut self, dollars: f64) -> Self {
        self.report.cost_usd = Some(dollars);
        self
    }

    /// Reports that the whole prompt was read from the cache.
    pub fn cached(mut self) -> Self {
        self.report.is_cached = true;
        self
    }

    pub fn without_usage(mut self) -> Self {
        self.report.has_no_usage = true;
        self
    }

    /// Begins with this many empty thinking deltas, or keep-alives on Responses. [`Self::streamed_over`] paces them.
    pub fn thinking_silently(mut self, events: usize) -> Self {
        self.report.empty_thoughts = events;
        self
    }

    /// Gives this finish reason, such as `content_filter` or one that nobody knows.
    pub fn finishing_with(mut self, reason: &str) -> Self {
        self.report.finish_reason = Some(reason.into());
        self
    }

    pub fn without_finish_reason(self) -> Self {
        self.finishing_with("")
    }

    pub(crate) fn objection_to(&self, request: &Request) -> Option<String> {
        let news = if self.expectations.is_empty() { String::new() } else { request.news() };
        let unmet = self.expectations.iter().find(|(text, wanted)| news.contains(text) != *wanted);
        let unmet = unmet.map(|(text, wanted)| format!("{} {text:?}", if *wanted { "expected" } else { "forbade" }));
        self.objection.clone().or(unmet)
    }
}
