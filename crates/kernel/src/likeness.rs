//! Whether two results say the same, apart from what differs on every run.
//!
//! Durations, clock times, addresses and names such as `job-7` are left out. Every other number counts: "40 rows left"
//! after "41" is news.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const UNITS: &[&str] = &[
    "ns",
    "us",
    "µs",
    "μs",
    "ms",
    "s",
    "m",
    "h",
    "sec",
    "secs",
    "second",
    "seconds",
    "min",
    "mins",
    "minute",
    "minutes",
    "milliseconds",
    "user",
    "system",
    "elapsed",
];
/// A number that follows one of these is a time, a port or an id of a process or a thread.
const LABELS: &[&str] = &["duration_ms", "duration", "elapsed", "time", "localhost", "pid"];
const HANDLES: &[&str] = &["job", "call", "timer", "q", "look", "scratch"];

/// A call keeps its numbers, since the model chose them, and loses only its handles.
pub(crate) fn hash(call: &str, result: &str, agents: &[&str]) -> u32 {
    let is_name = |before: &str| {
        let word = before.strip_suffix('-');
        word.is_some_and(|word| HANDLES.iter().chain(agents).any(|name| ends_with_word(word, name)))
    };
    let call = hash_without(call, |before, _, _| is_name(before));
    // Test runners print lines in the order in which their threads finish, so the order is left out too.
    let lines = result.lines().map(|line| {
        hash_without(line, |before, number, after| is_name(before) || varies_by_itself(before, number, after))
    });
    xxh3_64_with_seed(&lines.fold(0, u64::wrapping_add).to_le_bytes(), call) as u32
}

/// `is_left_out` gets each number, with the text before and after it.
fn hash_without(text: &str, is_left_out: impl Fn(&str, &str, &str) -> bool) -> u64 {
    let mut hash = 0;
    let mut hashed_until = 0;
    let mut at = 0;
    while let Some(offset) = text.as_bytes()[at..].iter().position(u8::is_ascii_digit) {
        let start = at + offset;
        at = start + number_length(&text[start..]);
        if is_left_out(&text[..start], &text[start..at], &text[at..]) {
            hash = xxh3_64_with_seed(&text.as_bytes()[hashed_until..start], hash);
            hashed_until = at;
        }
    }
    hash ^ xxh3_64(&text.as_bytes()[hashed_until..])
}

/// A number is `0x` and hex digits, or digits with single marks between them, as in `1.5`, `10:02:03` and a date.
fn number_length(text: &str) -> usize {
    if let Some(digits) = text.strip_prefix("0x") {
        return 2 + digits.bytes().take_while(u8::is_ascii_hexdigit).count();
    }
    let bytes = text.as_bytes();
    let goes_on = |at: &usize| {
        let is_mark = b".:,-T".contains(&bytes[*at]) && bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
        bytes[*at].is_ascii_digit() || is_mark
    };
    (0..bytes.len()).take_while(goes_on).count()
}

fn varies_by_itself(before: &str, number: &str, after: &str) -> bool {
    let unit = after.strip_prefix(' ').unwrap_or(after).split(|char: char| !char.is_alphabetic()).next();
    let label = before.trim_end_matches([' ', ':', '=', '"']);
    // In `main.rs:10:22` the numbers are a place.
    let is_clock_time = !before.ends_with(':') && number.split_once(':').is_some_and(|(_, rest)| rest.len() >= 2);
    let is_unix_time = number.starts_with('1') && [10, 13, 19].contains(&number.split('.').next().map_or(0, str::len));
    unit.is_some_and(|unit| UNITS.contains(&unit))
        || LABELS.iter().any(|name| ends_with_word(label, name))
        || is_clock_time
        || is_unix_time
        || (number.starts_with("0x") && number.len() > 8)
        || after.starts_with(") panicked")
}

fn ends_with_word(text: &str, word: &str) -> bool {
    let Some((before, end)) = text.len().checked_sub(word.len()).and_then(|at| text.split_at_checked(at)) else {
        return false;
    };
    end.eq_ignore_ascii_case(word) && !before.ends_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_alike(one: &str, other: &str) -> bool {
        hash("test", one, &["worker"]) == hash("test", other, &["worker"])
    }

    #[test]
    fn what_differs_on_every_run_is_left_out() {
        for (one, other) in [
            ("1 failed in 0.12s", "1 failed in 10.345s"),
            ("real\t0m1.002s", "real\t1m12.440s"),
            ("Took 3 seconds", "Took 12 seconds"),
            ("ℹ duration_ms 51.2", "ℹ duration_ms 149.07"),
            ("2027-01-02T10:00:01.120Z up", "2027-01-03T09:59:58.001Z up"),
            ("[10:00:01] up", "[10:00:07] up"),
            ("now 1798884000", "now 1798884007"),
            ("<Lamp object at 0x7f3a1c2b4d90>", "<Lamp object at 0x7fe01122aa10>"),
            ("refused by 127.0.0.1:40112", "refused by 127.0.0.1:51877"),
            ("Started call-1 (worker-1).", "Started call-12 (worker-9)."),
            ("thread 'a' (4410) panicked", "thread 'a' (4523) panicked"),
            ("test a ... ok\ntest b ... FAILED", "test b ... FAILED\ntest a ... ok"),
        ] {
            assert!(are_alike(one, other), "{one}");
        }
    }

    #[test]
    fn other_numbers_and_words_count() {
        for (one, other) in [
            ("41 rows left", "40 rows left"),
            ("3 skipped, 2 missing", "4 skipped, 2 missing"),
            ("error at main.rs:10:22", "error at main.rs:11:22"),
            ("score 0.51 in 3s", "score 0.52 in 3s"),
            ("part-1 is done", "part-2 is done"),
            ("flags 0x10", "flags 0x11"),
            ("1 failed in 0.1s", "1 passed in 0.1s"),
        ] {
            assert!(!are_alike(one, other), "{one}");
        }
    }

    #[test]
    fn a_call_keeps_its_durations_and_loses_its_handles() {
        assert_ne!(hash("set timeout=100ms", "ok", &[]), hash("set timeout=200ms", "ok", &[]));
        assert_eq!(hash("output job-1", "ok", &[]), hash("output job-2", "ok", &[]));
    }
}
