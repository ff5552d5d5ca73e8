//! How figures and states are put to people, the same in every interface.

use baton_kernel::{BlockCode, InFlight, Limits, RoundEnd, Span, Spend, TaskState};
use baton_transcript::headline;
use baton_workspace::FileChange;

use crate::TaskStatus;

/// Text on one line that Markdown shows as it is.
pub fn escaped(text: &str) -> String {
    let escape = |char: char| "\\`*_[]<>|#&".contains(char).then_some('\\').into_iter().chain([char]);
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().flat_map(escape).collect()
}

/// One line as Markdown code, which reads better than escapes in a terminal.
pub fn code_span(text: &str) -> String {
    let ticks = "`".repeat(longest_run_of_ticks(text) + 1);
    format!("{ticks} {} {ticks}", headline(text))
}

fn longest_run_of_ticks(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}

/// A Markdown code block that the text cannot close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(3.max(longest_run_of_ticks(text) + 1));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// The two largest units: `45s`, `4m 10s`, `7h 2m`.
pub fn duration(span: Span) -> String {
    span.rounded().to_string().split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn count(number: u64) -> String {
    match number {
        ..10_000 => number.to_string(),
        10_000..1_000_000 => format!("{}k", number / 1000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

pub fn plural(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A price that is not known is never shown as zero.
pub fn cost(spend: &Spend) -> String {
    let dollars = spend.cost_micros as f64 / 1e6;
    let known =
        if (1..10_000).contains(&spend.cost_micros) { format!("${dollars:.4}") } else { format!("${dollars:.2}") };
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
    let (calls, cached) = (plural(spend.calls, "call"), cache_hit_percent(spend));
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

pub fn limits(limits: &Limits) -> String {
    let always = [plural(limits.calls, "call"), format!("${}", limits.cost_usd), plural(limits.rounds, "round")];
    let tokens = limits.tokens.map(|tokens| format!("{} tokens", count(tokens)));
    always.into_iter().chain(tokens).chain(limits.time.map(duration)).collect::<Vec<_>>().join(", ")
}

/// A count of the changed files, and a line for each of the first few hundred.
pub fn changes(changes: &[FileChange]) -> String {
    const MOST_LISTED: usize = 300;
    let line = |FileChange { path, kind, added, removed }: &FileChange| {
        format!("\n{:<8} {} (+{added} -{removed})", format!("{kind:?}").to_lowercase(), path.escape_debug())
    };
    let listed: String = changes.iter().take(MOST_LISTED).map(line).collect();
    format!("{} changed{listed}{}", plural(changes.len(), "file"), if changes.len() > MOST_LISTED { "\n…" } else { "" })
}

/// What the task needs of a person, each with the command that supplies it.
pub fn needs(task: &TaskStatus) -> Vec<String> {
    let (id, status) = (&task.id, &task.status);
    let mut needs: Vec<String> = task.diagnostic.iter().map(|why| format!("It cannot run: {why}")).collect();
    needs.extend(status.blocked.iter().map(|block| {
        let way_out = match block.code {
            BlockCode::WaitTimeout => {
                let is_named = |work: &&InFlight| block.message.starts_with(&format!("{} ", work.handle));
                let cancel = status
                    .in_flight
                    .iter()
                    .find(is_named)
                    .map(|work| format!("; `baton cancel {id} {}` ends it", work.handle));
                format!("It goes on if the job prints or ends{}", cancel.unwrap_or_default())
            }
            BlockCode::Provider if block.lifts_itself => "It goes on when the provider is back".into(),
            BlockCode::Provider => format!("Fix that, or choose another `--model`, and `baton resume {id}`"),
            BlockCode::Budget => format!("Raise it with `baton resume {id} -c limits.NAME=MORE`"),
            BlockCode::Workspace => format!("Fix that, and `baton resume {id}`"),
            BlockCode::Declared | BlockCode::NoProgress => {
                format!("Steer it with `baton send {id} TEXT`, then `baton resume {id}`")
            }
        };
        format!("Blocked ({}): {}. {way_out}.", block.code, block.message.trim_end_matches('.'))
    }));
    needs.extend(status.questions.iter().map(|question| {
        let which = if status.questions.len() > 1 { format!(" --question {}", question.id) } else { String::new() };
        let default = question.default.iter().map(|default| format!(" (Unanswered, it takes: {default})"));
        let which = default.fold(format!("{which}`."), |text, default| text + &default);
        format!("{} asks: {} Answer with `baton answer {id} TEXT{which}", question.dialog, question.text)
    }));
    match status.state {
        TaskState::Paused | TaskState::Stopped => {
            needs.push(format!("It is {}. `baton resume {id}` goes on.", status.state))
        }
        TaskState::Running | TaskState::Waiting if !task.driven => {
            needs.push(format!("No process is driving it. `baton resume {id}` goes on."));
        }
        _ => {}
    }
    needs
}
