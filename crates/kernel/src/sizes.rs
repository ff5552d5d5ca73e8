//! The sizes that text and waits must keep to.

use crate::{Span, wording};

/// Linux takes no single argument past 128 KiB.
pub(crate) const COMMAND_BYTES: usize = 120_000;
const LONGEST_WAIT_S: f64 = 30.0 * 24.0 * 3600.0;

/// `what` names the text in the error.
pub(crate) fn within(what: &str, text: &str, bytes: usize) -> Result<(), String> {
    if text.len() > bytes {
        return Err(wording::too_long(what, text.len(), bytes));
    }
    Ok(())
}

/// Text that says something, and not too much.
pub(crate) fn usable(what: &str, text: &str, bytes: usize) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err(wording::empty(what));
    }
    within(what, text, bytes)
}

pub(crate) fn span(argument: &str, seconds: f64) -> Result<Span, String> {
    if seconds > 0.0 && seconds <= LONGEST_WAIT_S {
        return Ok(Span((seconds * 1000.0).ceil() as u64));
    }
    Err(wording::wait_out_of_range(argument, LONGEST_WAIT_S))
}
