//! Branches, plans, numbers and groups, each started and steered in the page alone.

use super::CONTROL_ENTER;
use crate::chromium::Chromium;
use crate::rig::Rig;
use crate::scenes::{self, easy};
use crate::words::*;

#[test]
#[ignore = "needs Chromium"]
fn a_backlog_is_typed_and_picked_and_gets_past_red_checks_and_its_budget() {
    let rig = Rig::new(scenes::cast());
    rig.write("../hay.md", b"\xff\xfeM\0o\0w\0");
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/new/backlog");
    page.write("[name=issues]", "Fence it\n---\nSow rye");
    page.write("[name=files]", rig.root.path().join("hay.md").to_str().unwrap());
    page.write("[name=checks]", "grep -v -e apple -e pear trees.txt");
    page.click("[href='/inbox']");
    page.sees("h1", "Inbox");
    page.evaluate("history.back()");
    page.until("document.querySelector('[name=files]')?.files.length === 1");
    page.click("[name=no_review]");
    page.write("[name=id]", "g");
    page.write("[name=jobs]", "1");
    page.write("[name=budget_usd]", &format!("-2{CONTROL_ENTER}"));
    page.sees(".fields:has([name=budget_usd][aria-invalid]) .problem", "above zero");
    page.press(&format!("\u{E003}\u{E003}2{CONTROL_ENTER}"));

    page.sees(".need", "the checks fail");
    page.sees("#member-hay", "Mow");
    page.click("#allow-red-g button");
    page.sees(".need", "with 3 tasks to go");
    page.write("#budget-g input", "50");
    page.click("#budget-g button");
    page.sees("#member-2-sow-rye", "baton/g/2-sow-rye");
    page.sees("#progress", "of $50.00");
    page.click("#stop button");
    page.sees("#state", "stopped");
    page.click("[popovertarget=more]");
    page.click("#delete button");
    page.confirm();
    page.sees("main", "No tasks yet");
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_plan_is_approved_and_a_failed_delivery_has_its_ways_out() {
    let rig = Rig::new(lead([
        ask_human("Sow oats."),
        ask_human("Sow rye.").on(&["Not oats"]),
        write("rye", "").and(claim()),
    ]));
    scenes::prepare(&rig);
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/new");
    page.write("[name=objective]", "Sow");
    page.write("[name=checks]", "true");
    page.click("#on-branch summary");
    page.write("[name=branch]", "rye");
    for option in ["pull_request", "plan", "no_review"] {
        page.click(&format!("[name={option}]"));
    }
    page.visit(&server, "/new");
    page.until("document.querySelector('#on-branch').open");
    page.click("#start button");

    page.write(".need textarea", &format!("Not oats{CONTROL_ENTER}"));
    page.sees(".need", "Sow rye.");
    page.sees("#goal", "once verified, with a pull request");
    rig.shell("git branch rye");
    page.click(".need:not([data-gone]) .approve");
    page.write(".need [name=branch]", &format!("rye-2{CONTROL_ENTER}"));
    page.sees(".need", "on the branch rye-2, but");
    page.click("[id^=no-pull-request] button");
    page.sees("#state", "achieved");
    page.sees("#goal .delivery", &rig.shell("git rev-parse rye-2")[..12]);
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn attempts_at_a_number_get_another_measure_and_a_chart() {
    let rig = Rig::new(scenes::cast());
    scenes::prepare(&rig);
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/new");
    page.write("[name=objective]", "Quicken the press");
    page.click("[href='/new/attempts']");
    page.write("[name=attempts]", "\u{E003}2");
    page.click("[name=no_review]");
    page.click("#by-number summary");
    page.write("[name=target]", "-50");
    page.write("[name=minimize]", &format!("cat m{CONTROL_ENTER}"));
    page.until("document.querySelectorAll('.need [name=minimize]').length === 2");
    page.write(".need [name=minimize]", &format!("s{CONTROL_ENTER}"));
    // Each round is waited for on its own, since a busy machine takes long over all of them.
    for calls in 1..=8 {
        rig.until(|| rig.calls("main") >= calls);
    }
    page.sees(".attempt[data-state=won]", "Final score");
    page.click(".attempt[data-state=won] h2 a");
    page.sees("#scores", "target -50");
    assert_eq!(page.count(".plot circle.kept"), 2);
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn an_answer_on_a_board_stays_while_its_other_tasks_move() {
    let gate = Gate::default();
    let rig =
        Rig::new(scenes::leads([("Mow", vec![ask_human("When?").behind(&gate)]), ("Sow", vec![ask_human("What?")])]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.post("groups", easy(json!({"id": "g", "issues": scenes::issues(&["Mow", "Sow"])})));
    page.visit(&server, "/groups/g");
    page.write("[id*='2-sow'] textarea", "Rye and");
    let place = page.place_of("textarea:focus");
    gate.open();
    page.sees(".need", "When?");
    page.is_still_at("textarea:focus", place);
    page.press(" oats");
    page.holds("[id*='2-sow'] textarea", "Rye and oats");
}
