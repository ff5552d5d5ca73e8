use super::*;

/// A name that differs from the others in its letters.
fn name(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

fn suite(tests: usize, fails: impl Fn(usize) -> bool) -> String {
    let mut log = String::new();
    for number in 0..tests {
        let name = name(number);
        log += &if fails(number) {
            format!("  ✖ lamp {name}\n    wanted {number} wicks\n")
        } else {
            format!("  \x1b[32m✔\x1b[0m lamp {name} shows an error when it has failed (0.{number}ms)\n")
        };
    }
    let failed = (0..tests).filter(|number| fails(*number)).count();
    log + &format!("{} passed, {failed} failed\n", tests - failed)
}

/// The sum of the numbers that stand before `word` in the notices.
fn counted(digest: &str, word: &str) -> usize {
    let notices = digest.lines().filter(|line| line.starts_with(GAP_MARK));
    let words: Vec<_> = notices.flat_map(str::split_whitespace).collect();
    words.windows(2).filter(|pair| pair[1].starts_with(word)).map(|pair| pair[0].parse::<usize>().unwrap()).sum()
}

#[test]
fn what_fits_once_it_is_plain_is_whole() {
    let text = format!("{}\rdone\n{}", "\r\x1b[Kworking".repeat(5000), "x".repeat(DIGEST_BYTES - 5));
    assert_eq!(digest(&text, DIGEST_BYTES), format!("done\n{}", "x".repeat(DIGEST_BYTES - 5)));
    assert_eq!(digest("", 100), "");
}

#[test]
fn a_log_keeps_its_failures_and_each_suites_totals() {
    let log = suite(2000, |_| false) + &suite(3000, |number| number == 1500) + &suite(1000, |_| false);
    let short = digest(&log, DIGEST_BYTES);
    for needed in ["✖ lamp bfaa\n    wanted 1500 wicks", "2000 passed", "2999 passed, 1 failed", "1000 passed"] {
        assert!(short.contains(needed), "{short}");
    }
    assert!(short.len() < 500, "{short}");
    let shown = short.lines().filter(|line| !line.starts_with(GAP_MARK)).count();
    assert_eq!(shown + counted(&short, "line"), log.lines().count());
}

#[test]
fn every_failure_is_named_or_counted() {
    let some = digest(&suite(3000, |number| number % 20 == 0), DIGEST_BYTES);
    assert_eq!(some.matches('✖').count(), 150);
    let all = digest(&suite(30_000, |_| true), DIGEST_BYTES);
    assert_eq!(all.matches('✖').count() + counted(&all, "reporting"), 30_000);
    assert!(all.len() <= DIGEST_BYTES && all.contains("wanted 0 wicks") && all.ends_with("30000 failed\n"));
}

#[test]
fn a_flood_of_one_failure_does_not_hide_another() {
    let flood: String = (0..5000).map(|second| format!("{second} ERROR no connection\n")).collect();
    assert!(digest(&format!("{flood}7 ERROR the disk is full\n{flood}"), DIGEST_BYTES).contains("disk is full"));
}

#[test]
fn a_build_that_labels_every_line_keeps_its_errors() {
    let class = |number| match number {
        300 => "[ERROR] Tests run: 1, Failures: 1\nwanted:<3> but was:<4>\n".to_string(),
        _ => format!("[INFO] Running {}\n[INFO] Tests run: 1, Failures: 0, Errors: 0\n", name(number)),
    };
    let log = (0..600).map(class).collect::<String>() + "[INFO] BUILD FAILURE\n[ERROR] There are test failures.\n";
    let short = digest(&log, DIGEST_BYTES);
    assert!(
        short.contains("Failures: 1\nwanted:<3>") && short.contains("BUILD FAILURE") && short.len() < 3000,
        "{short}"
    );
}

#[test]
fn a_failure_in_an_unknown_form_is_kept() {
    let rows: String = (0..3000).map(|number| format!("lamp {number} is lit\n")).collect();
    let short = digest(&format!("{rows}lamp x: lighting failed\n{rows}"), DIGEST_BYTES);
    assert!(short.contains("lighting failed") && short.len() < 4000, "{short}");
}

#[test]
fn source_code_keeps_its_head_and_tail() {
    let function =
        |number| format!("def f{number}(x):\n    if not x:\n        raise ValueError(error)\n    return x\n\n");
    let source: String = (0..1000).map(function).collect();
    let short = digest(&source, DIGEST_BYTES);
    let (head, rest) = short.split_once(GAP_MARK).unwrap();
    let (notice, tail) = rest.split_once('\n').unwrap();
    assert!(source.starts_with(head) && source.ends_with(tail) && head.len().min(tail.len()) > 5000);
    assert!(notice.contains(&format!("from offset {} to {}", head.len(), source.len() - tail.len())), "{notice}");
}

#[test]
fn a_smaller_digest_keeps_the_failures_and_claims_no_exact_count() {
    let first = digest(&suite(3000, |number| number % 300 == 7), DIGEST_BYTES);
    let second = digest(&first, first.len() - 1);
    assert!(second.matches('✖').count() == 10 && second.contains("at least"), "{second}");
}

#[test]
fn no_digest_is_larger_than_asked() {
    for text in [suite(300, |number| number % 7 == 0), "灯".repeat(9000), "\n".repeat(9000)] {
        for bytes in [0, 1, 30, 100, 333, 1000, 5000] {
            assert!(digest(&text, bytes).len() <= bytes);
        }
    }
}
