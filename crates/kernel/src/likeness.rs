//! Whether two results say the same, apart from what differs on every run.
//!
//! Durations, clock times, addresses, process ids, seeds, the names of temporary files and names such as `job-7` are
//! left out. Every other number counts: "40 rows left" after "41" is news.

use std::borrow::Cow;
use std::net::SocketAddrV4;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Time;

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
    "AM",
    "PM",
];
/// A number that follows one of these is a time, a port, a process id, a seed or pytest's count of its runs.
const LABELS: &[&str] = &["duration_ms", "duration", "elapsed", "time", "localhost", "pid", "seed", "pytest-"];
/// What bash says after the id of a process that a signal has ended.
const SIGNALS: &[&str] =
    &["Segmentation fault", "Abort", "Killed", "Terminated", "Bus error", "Illegal instruction", "Floating point"];
const HANDLES: &[&str] = &["job", "call", "timer", "q", "look", "scratch"];
const DAY_SECONDS: u64 = 24 * 60 * 60;

/// A call keeps its numbers and paths, since the model chose them, and loses only its handles.
pub(crate) fn hash(call: &str, result: &str, agents: &[&str], now: Time) -> u32 {
    let is_name = |before: &str| {
        let word = before.strip_suffix('-');
        word.is_some_and(|word| HANDLES.iter().chain(agents).any(|name| ends_with_word(word, name)))
    };
    let call = hash_without(call, |before, _, _| is_name(before));
    // Test runners print lines in the order in which their threads finish, so the order is left out too.
    let lines = result.lines().map(|line| {
        hash_without(&without_temporary_names(line), |before, number, after| {
            is_name(before) || varies_by_itself(before, number, after, now)
        })
    });
    xxh3_64_with_seed(&lines.fold(0, u64::wrapping_add).to_le_bytes(), call) as u32
}

/// Only the name right under a temp folder is made up anew on each run. A whole project may lie below it.
fn without_temporary_names(line: &str) -> Cow<'_, str> {
    // On macOS the temp folder is `/var/folders/…/T`.
    let folder = if line.contains("/var/folders/") { "/T/" } else { "/tmp/" };
    let Some((before, after)) = line.split_once(folder) else { return line.into() };
    let mut kept = before.to_string();
    for path in after.split(folder) {
        // The sandbox may give commands a temp folder inside the usual one.
        let in_spare_folder = path.strip_prefix("baton-temp-").and_then(|rest| rest.split_once('/'));
        let path = in_spare_folder.map_or(path, |(_, path)| path);
        kept.push_str(path.trim_start_matches(|char: char| char.is_alphanumeric() || "._-".contains(char)));
    }
    kept.into()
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
            // The spaces that pad a number vary with it.
            hash = xxh3_64_with_seed(text[hashed_until..start].trim_end().as_bytes(), hash);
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

fn varies_by_itself(before: &str, number: &str, after: &str, now: Time) -> bool {
    let label = before.trim_end_matches([' ', ':', '=', '"']);
    LABELS.iter().any(|name| ends_with_word(label, name))
        || is_time_taken(label, after)
        || is_clock_time(before, number)
        || is_unix_time(number, now)
        || is_address(before, number, after)
        || is_process_id(before, after)
}

/// The time that is left is a measure of progress.
fn is_time_taken(label: &str, after: &str) -> bool {
    let after = after.strip_prefix(' ').unwrap_or(after);
    let (unit, rest) = after.split_at(after.find(|char: char| !char.is_alphabetic()).unwrap_or(after.len()));
    let is_time_left = ends_with_word(label, "eta") || rest.starts_with(" left") || rest.starts_with(" remaining");
    UNITS.contains(&unit) && !is_time_left
}

/// `main.rs:10:22` and `line 11:14` are places. A time has seconds, a leading zero or a date before it.
fn is_clock_time(before: &str, number: &str) -> bool {
    let Some((hours, rest)) = number.split_once(':') else { return false };
    let follows_date = hours.contains('T') || before.trim_end().ends_with(|char: char| char.is_ascii_digit());
    !before.ends_with(':') && rest.len() >= 2 && (rest.contains(':') || hours.starts_with('0') || follows_date)
}

/// In seconds or a finer unit, and within a day of now: other numbers of that length are sizes or offsets.
fn is_unix_time(number: &str, now: Time) -> bool {
    let whole = number.split_once('.').map_or(number, |(whole, _)| whole);
    [10, 13, 16, 19].contains(&whole.len())
        && whole[..10].parse().is_ok_and(|seconds| (now.0 / 1000).abs_diff(seconds) < DAY_SECONDS)
}

/// On the network, or in memory. Python's mocks give theirs in decimal: `<Mock id='139966…'>`.
fn is_address(before: &str, number: &str, after: &str) -> bool {
    let is_in_memory = number.starts_with("0x") || (before.ends_with(" id='") && after.starts_with("'>"));
    (is_in_memory && number.len() > 8) || number.parse::<SocketAddrV4>().is_ok()
}

/// As Rust, Node and bash print them.
fn is_process_id(before: &str, after: &str) -> bool {
    let is_before_signal = SIGNALS.iter().any(|signal| after.trim_start().starts_with(signal));
    after.starts_with(") panicked")
        || before.ends_with("(node:")
        || (is_before_signal && before.trim_end().ends_with(':'))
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

    const NOW: Time = Time(1_798_884_010_000);

    fn are_alike(one: &str, other: &str) -> bool {
        hash("test", one, &["worker"], NOW) == hash("test", other, &["worker"], NOW)
    }

    #[test]
    fn what_differs_on_every_run_is_left_out() {
        for (one, other) in [
            ("1 failed in 0.12s", "1 failed in 10.345s"),
            ("real\t0m1.002s", "real\t1m12.440s"),
            ("Took 3 seconds", "Took 12 seconds"),
            ("ℹ duration_ms 51.2", "ℹ duration_ms 149.07"),
            ("2027-01-02T10:00:01.120Z up", "2027-01-03T09:59:58.001Z up"),
            ("up at 9:59 PM", "up at 10:00 PM"),
            ("[10:00:01] up", "[10:00:07] up"),
            ("-rw-r--r-- 1 me me 4 Jan  2 19:23 a", "-rw-r--r-- 1 me me 4 Jan  2 19:24 a"),
            ("100%|##| [00:03<00:00]", "100%|##| [00:04<00:00]"),
            ("now 1798884000", "now 1798884007"),
            ("now 1798884000123456789", "now 1798884007987654321"),
            ("'/tmp/pytest-of-me/pytest-9/test_a0'", "'/tmp/pytest-of-me/pytest-10/test_a0'"),
            ("ld: /tmp/ccuu6HiK.o: in function", "ld: /tmp/ccZxqwPa.o: in function"),
            ("cp /tmp/tmp.rDzpHXZ3Ro/a /var/tmp/tmp6yh_ip6k", "cp /tmp/tmp.Qm1bbTTe0s/a /var/tmp/tmp06khzk9j"),
            ("/tmp/baton-temp-501/ccuu6HiK.o", "/tmp/baton-temp-501/ccZxqwPa.o"),
            ("/var/folders/zz/k3_x/T/tmp.rDzpHXZ3/out", "/var/folders/zz/k3_x/T/tmp.Qm1bbTTe/out"),
            ("<MagicMock name='x' id='140545945137488'>", "<MagicMock name='x' id='140399213670736'>"),
            ("(node:12961) Warning", "(node:13024) Warning"),
            ("bash: line 1:  4242 Segmentation fault  ./a", "bash: line 1: 14384 Segmentation fault  ./a"),
            ("Randomized with seed 4711", "Randomized with seed 23"),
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
            ("next error at line 11:14", "next error at line 12:14"),
            ("  11:14  error  no-undef", "  12:14  error  no-undef"),
            ("offset 1073745920 bytes", "offset 1073750016 bytes"),
            ("ETA 39 minutes", "ETA 38 minutes"),
            ("90s remaining", "80s remaining"),
            ("error in /tmp/project/a.rs", "error in /tmp/project/b.rs"),
            ("/tmp/a.rs:10: error", "/tmp/a.rs:11: error"),
            ("imported <Row id='41'>", "imported <Row id='42'>"),
            ("node 3 is ready", "node 4 is ready"),
            ("mutants 3 Killed", "mutants 4 Killed"),
            ("seeded 40 rows", "seeded 80 rows"),
            ("score 0.51 in 3s", "score 0.52 in 3s"),
            ("part-1 is done", "part-2 is done"),
            ("flags 0x10", "flags 0x11"),
            ("1 failed in 0.1s", "1 passed in 0.1s"),
        ] {
            assert!(!are_alike(one, other), "{one}");
        }
    }

    #[test]
    fn a_call_keeps_its_durations_and_paths_and_loses_its_handles() {
        let of_call = |call| hash(call, "ok", &[], NOW);
        assert_ne!(of_call("set timeout=100ms"), of_call("set timeout=200ms"));
        assert_ne!(of_call("cat /tmp/a"), of_call("cat /tmp/b"));
        assert_eq!(of_call("output job-1"), of_call("output job-2"));
    }
}
