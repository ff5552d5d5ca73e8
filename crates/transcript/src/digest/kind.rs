//! What a line of output is, going by the habits of test runners, compilers and loggers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A test that passed, or a step of progress.
    Routine,
    Failure,
    /// A suite's counts, with nothing failed among them.
    Totals,
    FailedTotals,
    Warning,
    /// It speaks of failing, but in no known form, so it may as well be prose or code.
    Suspect,
    Other,
}

impl Kind {
    pub fn reports_failure(self) -> bool {
        matches!(self, Self::Failure | Self::FailedTotals)
    }
}

pub fn kind_of(line: &str) -> Kind {
    let line = line.trim_ascii();
    if let Some(kind) = by_opening(line) {
        return kind;
    }
    let signs = Signs::read(line);
    if signs.passed && !signs.failed_verdict {
        Kind::Routine
    } else if signs.failed_verdict || signs.error {
        Kind::Failure
    } else if signs.failed_count {
        Kind::FailedTotals
    } else if signs.count {
        Kind::Totals
    } else if signs.warning {
        Kind::Warning
    } else if signs.suspect {
        Kind::Suspect
    } else if signs.progress {
        Kind::Routine
    } else {
        Kind::Other
    }
}

/// An opening outweighs the rest, which may be the name of a test about errors.
fn by_opening(line: &str) -> Option<Kind> {
    let mut words = line.split_ascii_whitespace();
    let kind = match (words.next()?, words.next().unwrap_or_default()) {
        ("ok", _) if line.contains('\t') => Kind::Totals,
        ("✔" | "✓" | "√" | "○" | "↓" | "﹣" | "ok" | "PASS" | "(pass)", _) => Kind::Routine,
        ("---", "PASS:" | "SKIP:") | ("===", "RUN" | "PAUSE" | "CONT" | "NAME") | ("#", "Subtest:") => Kind::Routine,
        ("✖" | "✕" | "✗" | "✘" | "×" | "❌" | "●" | "(fail)" | "Traceback", _) => Kind::Failure,
        ("not", "ok") | ("npm", "ERR!" | "error") | ("Segmentation", "fault") => Kind::Failure,
        ("E", _) if line.starts_with("E  ") => Kind::Failure,
        // Numbered, as in `2) adds up`.
        (number, _) if number.strip_suffix(')').is_some_and(is_number) => Kind::Suspect,
        (rule, _) if rule.starts_with("___") && line.ends_with("___") && line.contains(' ') => Kind::Failure,
        ("----", _) if line.ends_with(" stdout ----") => Kind::Failure,
        _ => return None,
    };
    Some(kind)
}

#[derive(Default)]
struct Signs {
    passed: bool,
    failed_verdict: bool,
    error: bool,
    count: bool,
    failed_count: bool,
    warning: bool,
    suspect: bool,
    progress: bool,
}

impl Signs {
    fn read(line: &str) -> Self {
        let mut signs = Self { passed: line.ends_with(" ... ok") || line.ends_with(" ... ignored"), ..Self::default() };
        let mut previous = "";
        for (index, word) in line.split_ascii_whitespace().enumerate() {
            signs.read_word(word, previous);
            // As in `TypeError: x is not a function`. Further along a line, such a name is likely to be code.
            if index == 0 && word.len() > "Error:".len() {
                signs.error |= word.ends_with("Error:") || word.ends_with("Exception:") || word == "AssertionError";
            }
            previous = word;
        }
        signs
    }

    fn read_word(&mut self, word: &str, previous: &str) {
        let bare = bare(word);
        // A compiler's label opens the line or follows a place, as in `a.c:3: error: ...`.
        let is_label = || previous.is_empty() || previous.ends_with(':') || previous == "-" || previous == "fatal";
        let is_compiler_label = || is_label() && (word.ends_with(':') || !previous.is_empty());
        match bare {
            "PASSED" | "SKIPPED" | "XFAIL" => self.passed = true,
            "FAILED" | "FAIL" | "FAILURE" | "FAILURES" => self.failed_verdict = true,
            "ERROR" | "FATAL" | "CRITICAL" | "panicked" => self.error = true,
            "INFO" | "DEBUG" | "TRACE" => self.progress = true,
            "Compiling" | "Checking" | "Downloading" | "Downloaded" | "Collecting" => {
                self.progress |= previous.is_empty()
            }
            "WARN" | "WARNING" => self.warning = true,
            "error" | "Error" | "fatal" | "panic" if is_compiler_label() => self.error = true,
            "warning" | "Warning" if is_compiler_label() => self.warning = true,
            "***" => self.error |= previous.ends_with(':'),
            "reference" => self.error |= previous == "undefined",
            _ if word.starts_with("error[") => self.error = word.ends_with("]:") || self.error,
            // As in `3 passed`.
            _ if is_number(previous) && counts(bare).is_some() => self.read_count(previous, bare),
            // As in `fail 1`.
            _ if is_number(bare) && !previous.is_empty() => {
                let label = previous.trim_end_matches(':');
                if counts(label).is_some() && !word.ends_with(':') {
                    self.read_count(bare, label);
                }
            }
            "Failures" | "Errors" if word.ends_with(':') => {}
            _ => self.suspect |= speaks_of_failing(bare),
        }
    }

    fn read_count(&mut self, number: &str, label: &str) {
        self.count = true;
        self.failed_count |= number != "0" && counts(label) == Some(Counted::Failures);
    }
}

#[derive(PartialEq)]
enum Counted {
    Tests,
    Failures,
}

fn counts(word: &str) -> Option<Counted> {
    match word {
        "passed" | "Passed" | "pass" | "passing" | "tests" | "Tests" | "examples" | "total" => Some(Counted::Tests),
        "failed" | "Failed" | "fail" | "failing" | "failure" | "failures" | "Failures" | "error" | "errors"
        | "Errors" => Some(Counted::Failures),
        _ => None,
    }
}

fn speaks_of_failing(word: &str) -> bool {
    const WORDS: &[&str] = &[
        "aborted",
        "assertion",
        "cannot",
        "crashed",
        "denied",
        "error",
        "exception",
        "fail",
        "failed",
        "failure",
        "fatal",
        "killed",
        "mismatch",
        "refused",
        "timed",
        "timeout",
    ];
    WORDS.iter().any(|known| known.eq_ignore_ascii_case(word)) || word.ends_with("Error") || word.ends_with("Exception")
}

/// Without the punctuation around it.
fn bare(word: &str) -> &str {
    word.trim_start_matches(['[', '(']).trim_end_matches([']', ')', ':', ',', ';', '.', '!'])
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a line that opens with this word is part of a stack trace.
pub fn opens_frame(word: &str) -> bool {
    word == "at" || word.strip_suffix(':').is_some_and(is_number)
}

/// Equal for texts that differ only in their digits.
pub fn shape(text: &str) -> u64 {
    let letters = text.bytes().filter(|byte| !byte.is_ascii_digit());
    letters.fold(0, |hash: u64, byte| hash.wrapping_mul(257).wrapping_add(byte.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(kind: Kind, lines: &[&str]) {
        for line in lines {
            assert_eq!(kind_of(line), kind, "{line}");
        }
    }

    #[test]
    fn failures_are_known_in_many_forms() {
        let lines = [
            "t.py::test_wick FAILED [ 3%]",
            "E   assert 1 == 2",
            "test wick ... FAILED",
            "--- FAIL: TestWick (0.00s)",
            "not ok 7 - wick",
            "a.c:3:9: error: no wick",
            "a.ts(1,7): error TS2322: no wick",
            "error[E0308]: no wick",
            "[ERROR] no wick",
            "java.lang.IllegalStateException: no wick",
            "Checking the wick... FAILED",
            "make: *** [all] Error 2",
        ];
        assert_all(Kind::Failure, &lines);
    }

    #[test]
    fn a_passing_test_may_have_any_name() {
        assert_all(
            Kind::Routine,
            &["✔ shows ERROR: 3 failed", "t.py::test[an ERROR here] PASSED", "test error ... ok"],
        );
    }

    #[test]
    fn totals_are_told_by_whether_anything_failed() {
        assert_all(Kind::Totals, &["3 passed; 0 failed", "ℹ fail 0", "[INFO] Tests run: 4, Failures: 0, Errors: 0"]);
        assert_all(Kind::FailedTotals, &["== 1 failed, 9 passed in 2s ==", "ℹ fail 2", "Found 3 errors."]);
    }

    #[test]
    fn code_about_errors_is_no_failure() {
        for line in ["raise ValueError(x)", "except KeyError:", "return Err(error);", "error = 1", "let error: E = e;"]
        {
            assert_ne!(kind_of(line), Kind::Failure, "{line}");
        }
    }
}
