//! Amounts and outcomes, in a few words each.

use baton_kernel::{CommandRun, Exit, JobId, Limits, RefusalCode, RoundEnd, Span, Spend};
use baton_workspace::{ChangeKind, FileChange};

/// The two largest units: `45s`, `4m 10s`, `7h 2m`.
pub fn duration(span: Span) -> String {
    span.rounded().to_string().split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn count(number: u64) -> String {
    match number {
        ..10_000 => number.to_string(),
        10_000..999_500 => format!("{}k", (number + 500) / 1000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

pub fn plural(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn dollars(micros: u64) -> String {
    let dollars = micros as f64 / 1e6;
    if (1..10_000).contains(&micros) { format!("${dollars:.4}") } else { format!("${dollars:.2}") }
}

/// A price that is not known is never shown as zero.
pub fn cost(spend: &Spend) -> String {
    let known = dollars(spend.cost_micros);
    let known = if spend.assumed_price_calls > 0 { format!("at most {known}") } else { known };
    match (spend.cost_micros, spend.unpriced_calls) {
        (_, 0) => known,
        (0, _) => "cost unknown".into(),
        (_, unpriced) => format!("{known} plus {} of unknown cost", plural(unpriced, "call")),
    }
}

pub fn cache_hit_percent(spend: &Spend) -> u64 {
    spend.usage.cached_tokens.saturating_mul(100).checked_div(spend.usage.input_tokens).unwrap_or(0)
}

pub fn spend(spend: &Spend) -> String {
    let (input, output) = (count(spend.usage.input_tokens), count(spend.usage.output_tokens));
    let calls = plural(spend.calls, "call");
    let cached = cache_hit_percent(spend);
    format!("{calls} · {input} tokens in ({cached}% cached) · {output} out · {}", cost(spend))
}

pub fn round_end(end: RoundEnd) -> &'static str {
    match end {
        RoundEnd::Continued => "continued",
        RoundEnd::Unverified => "ended with no verdict",
        RoundEnd::Refused => "claimed the goal and was refused",
        RoundEnd::Declared => "declared the goal blocked",
    }
}

/// Why a round ended as it did, with the rule that refused its claim.
pub fn round_detail(code: Option<RefusalCode>, detail: &str) -> String {
    match code {
        Some(code) => format!("{code}: {detail}"),
        None => detail.into(),
    }
}

pub fn mark(run: &CommandRun) -> char {
    if run.passed() { '✓' } else { '✗' }
}

/// How a check did on the files that the goal began with.
pub fn before(run: &CommandRun) -> String {
    match &run.exit {
        Exit::Code(0) => "passed before the work too".into(),
        exit @ Exit::Code(_) => format!("failed before the work ({exit})"),
        exit => format!("gave no result before the work ({exit})"),
    }
}

pub fn output_command(id: &str, job: JobId) -> String {
    format!("baton output {id} {job}")
}

pub fn files_changed(count: usize) -> String {
    if count == 0 { "No file changed".into() } else { format!("{} changed", plural(count, "file")) }
}

pub fn limits(limits: &Limits) -> String {
    let always = [plural(limits.calls, "call"), format!("${}", limits.cost_usd), plural(limits.rounds, "round")];
    let tokens = limits.tokens.map(|tokens| format!("{} tokens", count(tokens)));
    always.into_iter().chain(tokens).chain(limits.time.map(duration)).collect::<Vec<_>>().join(", ")
}

pub fn change_kind(kind: &ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "added",
        ChangeKind::Modified => "modified",
        ChangeKind::Deleted => "deleted",
    }
}

/// A count of the changed files, and a line for each of the first few hundred.
pub fn changes(changes: &[FileChange]) -> String {
    const MOST_LISTED: usize = 300;
    let line = |FileChange { path, kind, added, removed }: &FileChange| {
        format!("\n{:<8} {} (+{added} -{removed})", change_kind(kind), path.escape_debug())
    };
    let listed: String = changes.iter().take(MOST_LISTED).map(line).collect();
    format!("{}{listed}{}", files_changed(changes.len()), if changes.len() > MOST_LISTED { "\n…" } else { "" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_are_rounded() {
        let counts = [9_999, 10_499, 19_999, 999_499, 999_500, 1_960_000].map(super::count);
        assert_eq!(counts, ["9999", "10k", "20k", "999k", "1.0M", "2.0M"]);
    }
}
