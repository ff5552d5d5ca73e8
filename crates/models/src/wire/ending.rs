//! What the end of a stream means, in any format.

use baton_transcript::{Answer, Failure, FailureKind, Stop};

pub(crate) fn is_empty(answer: &Answer) -> bool {
    answer.text.trim().is_empty() && answer.calls.is_empty()
}

pub(super) fn cut_short() -> Failure {
    Failure::new(FailureKind::Broken, "the stream ended before the answer did")
}

pub(super) fn declined(details: &str) -> Failure {
    Failure::new(FailureKind::Declined, format!("the model refused to answer: {details}"))
}

/// How `answer` stopped, by the service's `reason`. With an unknown reason, or none, only an empty answer fails.
pub(super) fn stop(reason: &str, answer: &Answer) -> Result<Stop, Failure> {
    let failed = |kind| Err(Failure::new(kind, format!("the answer stopped with {reason}")));
    // Gemini adds details after a colon.
    let word = reason.split_once(':').map_or(reason, |(word, _)| word);
    match word.to_ascii_lowercase().as_str() {
        "stop" | "end" | "eos" | "end_turn" | "stop_sequence" | "completed" => Ok(Stop::Finished),
        "length" | "model_length" | "max_tokens" | "max_output_tokens" => Ok(Stop::Truncated),
        "pause_turn" | "compaction" => Ok(Stop::Paused),
        "content_filter" | "refusal" | "sensitive" | "safety" | "recitation" | "prohibited_content" => {
            Err(declined(&format!("it stopped with {reason}")))
        }
        "model_context_window_exceeded" => failed(FailureKind::Overflow),
        "insufficient_system_resource" => failed(FailureKind::Busy),
        "error" | "network_error" | "abort" | "server_timeout" | "schema_enforcement_failed" => {
            failed(FailureKind::Broken)
        }
        _ if !is_empty(answer) => Ok(Stop::Finished),
        "" => Err(Failure::new(FailureKind::Garbled, "the answer is empty, and has no finish reason")),
        _ => Err(Failure::new(FailureKind::Garbled, format!("the answer is empty, and stopped with {reason}"))),
    }
}
