//! What the scripted team says and does.

use std::time::Duration;

use baton_scripted::tools::{background, delegate, edit, goal_verify, read, reply, review, shell};
use baton_scripted::{Cast, Reply, Request};

/// Each worker has one file, and its task begins with that name.
pub const WORKERS: [&str; 3] = ["money.sh", "discount.sh", "tax.sh"];

pub fn cast() -> Cast {
    let [money, discount, tax] = WORKERS;
    let money_lines = [
        paced(600, "Reading the formatter.", read(money)),
        paced(900, "The cents lose their leading zero.", edit(money, "%d.%d", "%d.%02d")),
        paced(400, "Testing the fix.", shell("sh test.sh money")),
        paced(500, "", reply("Cents now have two digits. Both money tests pass.")).not_on("FAIL"),
    ];
    let discount_lines = [
        paced(800, "Reading the discount rule.", read(discount)),
        paced(1200, "Exactly ten items get nothing off.", edit(discount, "-gt 10", "-ge 10")),
        paced(400, "Testing the fix.", shell("sh test.sh discount")),
        paced(500, "", reply("Ten items now earn the discount. Both discount tests pass.")).not_on("FAIL"),
    ];
    // This worker skips its tests and misses a second bug, for the check to catch.
    let tax_lines = [
        paced(700, "Reading the tax rule.", read(tax)),
        paced(1300, "The rate is 2 percent and should be 20.", edit(tax, "percent=2", "percent=20")),
        paced(500, "", reply("The rate was a typo. That should do it.")),
    ];
    let reviewer_lines = [
        paced(600, "Comparing the diff with the tests.", read("test.sh").and(read("build/catalogue.txt"))),
        paced(800, "", review(true, "Four real fixes, no test changed, and the catalogue is built.")),
    ];
    Cast::default()
        .improvised("main", lead)
        .part(money, money_lines)
        .part(discount, discount_lines)
        .part(tax, tax_lines)
        .part("reviewer", reviewer_lines)
}

/// The workers and the build may end in either order, so the lead goes by what it has heard.
fn lead(request: &Request) -> Reply {
    let (heard, news) = (request.heard(), request.news());
    let (workers_done, build_done) = (heard.contains("<baton:result"), heard.contains("The catalogue is built"));
    match request.answers() {
        0 => paced(700, "First, which tests fail?", shell("sh test.sh")),
        1 => {
            let tasks = WORKERS.map(|file| format!("{file}: make its tests pass"));
            let work = delegate(&tasks).and(background("sh build.sh"));
            paced(1000, "Three files are broken. One worker each, and the build runs meanwhile.", work)
        }
        2 if !build_done => paced(400, "The workers are back. Waiting for the build.", Reply::default()),
        2 if !workers_done => paced(400, "The build is done. Waiting for the workers.", Reply::default()),
        2 | 3 if !heard.contains("CHECK_FAILED") => {
            paced(800, "Everybody reports success.", goal_verify("achieved", "All three files are fixed."))
        }
        _ if news.contains("CHECK_FAILED") => paced(1100, "I spoke too soon: tax is a cent short.", read("tax.sh")),
        _ if news.contains("nearest cent") => {
            let fix = edit("tax.sh", "$1 * percent / 100", "($1 * percent + 50) / 100");
            let summary = "Fixed the cents, the discount threshold, and the rate and rounding of tax.";
            paced(1100, "It rounds down, not to the nearest cent.", fix.and(goal_verify("achieved", summary)))
        }
        _ => Reply::off_script("did not foresee this"),
    }
}

/// Slow enough for a person to follow.
fn paced(time_ms: u64, words: &str, calls: Reply) -> Reply {
    Reply::say(words).and(calls).streamed_over(Duration::from_millis(time_ms))
}
