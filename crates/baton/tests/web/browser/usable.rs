//! Everyday jobs, each done in the page alone.

use super::CONTROL_ENTER;
use crate::chromium::Chromium;
use crate::rig::Rig;
use crate::scenes::{self, leads, nap};
use crate::words::*;

/// The pairs of texts that are drawn over each other, and those that run off the window.
const OVERPRINTED: &str = "(() => {
    const walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), boxes = [], range = new Range();
    for (let node; node = walk.nextNode();) {
        if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
        range.selectNode(node);
        for (let {left, right, top, bottom} of range.getClientRects()) {
            for (let outer = node.parentElement; outer !== document.body; outer = outer.parentElement) {
                if (getComputedStyle(outer).overflowX === 'visible') continue;
                const clip = outer.getBoundingClientRect();
                [left, top] = [Math.max(left, clip.left), Math.max(top, clip.top)];
                [right, bottom] = [Math.min(right, clip.right), Math.min(bottom, clip.bottom)];
            }
            if (left < right && top < bottom) boxes.push({node, left, right, top, bottom});
        }
    }
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    const pairs = boxes.flatMap((a, i) => boxes.slice(0, i)
        .filter(b => a.node !== b.node && meet(a, b)).map(b => [a, b]));
    const outside = boxes.filter(it => it.right > innerWidth).map(it => [it]);
    return [...pairs, ...outside].map(all => all.map(it => it.node.data));
})()";

#[test]
#[ignore = "needs Chromium"]
fn with_no_key_the_page_says_what_to_do_and_runs_the_demo() {
    let rig = Rig::new(lead([]));
    rig.write(rig.home.join("config.toml"), "");
    let server = rig.served(rig.spawn(rig.command("serve --port 0").env("TMPDIR", rig.root.path())));
    let page = Chromium::new(&rig);
    page.visit(&server, "/");
    page.sees("#welcome", "export ANTHROPIC_API_KEY=");
    page.sees("#welcome", "~/.baton/config.toml");
    page.click("#demo button");
    page.sees(".lane", "tax.sh");
    page.sees("#state", "achieved");
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn an_error_stands_beside_its_field() {
    let rig = Rig::new(lead([nap()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/new");
    page.write("[name=objective]", "Dig");
    page.write("[name=workspace]", &format!("-not{CONTROL_ENTER}"));
    page.sees("label:has([name=workspace]) .problem", "there is no folder");
    server.start_on("t", "Elsewhere");
    page.sees("#nav", "Elsewhere");
    assert_eq!(page.count(".problem, [name=workspace][aria-invalid]:focus"), 2);
    page.press(&"\u{E003}".repeat(4));
    assert_eq!(page.count(".problem"), 0);
    page.write("[name=id]", &format!("t{CONTROL_ENTER}"));
    page.sees(".fields:has([name=id][aria-invalid]) .problem", "there is a task t already");
    page.press(&format!("wo{CONTROL_ENTER}"));
    page.sees("h1", "Dig");
    page.press("n");
    page.holds("[name=objective]", "");
}

#[test]
#[ignore = "needs Chromium"]
fn tasks_are_found_and_answered_by_keyboard() {
    let rig = Rig::new(leads([("Prune", vec![ask_human("Which saw?")]), ("Graft", vec![ask_human("Which knife?")])]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start_on("prune", &format!("Prune the rows\n\n{} Spare the walnut.", "Take care. ".repeat(20)));
    server.start_on("graft", "Graft a quince");
    page.visit(&server, "/inbox");
    page.until("document.querySelectorAll('.need').length === 2");
    page.press("jjmThe sharp one");
    page.holds("[id^=reply-graft] textarea", "The sharp one");
    page.press("\u{E00C}kmAny");
    page.holds("[id^=reply-prune] textarea", "Any");

    page.press("\u{E00C}g");
    page.write("#search", "SAW walnut prune");
    page.until("document.querySelectorAll('.row').length === 1");
    page.sees(".row", "Prune");
    page.press("\u{E00C}g");
    page.until("document.querySelectorAll('.row').length === 2");
    page.holds("#search", "");
    page.evaluate("history.back()");
    page.holds("#search", "SAW walnut prune");
    assert_eq!(page.count(".row"), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn an_objective_is_edited_and_an_archived_task_comes_back() {
    let rig =
        Rig::new(lead([nap(), Reply::call("cancel", json!({"handle": "timer-1"})).and(claim()).on(&["by Friday"])]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start_on("t", "Dig the beds\nof the north plot");
    server.until_state("t", "waiting");
    page.visit(&server, "/tasks/t");
    page.click("[popovertarget=more]");
    page.click("[popovertarget=change]");
    page.write("#change [name=objective]", &format!(" by Friday{CONTROL_ENTER}"));
    page.sees("#state", "achieved");
    assert_eq!(server.get("tasks/t")["goal"]["objective"], "Dig the beds\nof the north plot by Friday");

    for (verb, is_archived) in [("archive", true), ("unarchive", false)] {
        page.click("[popovertarget=more]");
        page.click(&format!("#{verb} button"));
        page.until("!document.querySelector(':popover-open')");
        assert_eq!(server.get("tasks/t")["archived"], is_archived);
    }
    assert_eq!(server.get("tasks/t")["state"], "achieved");
    assert!(rig.events("rechecked").is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn a_checkpoint_is_opened_from_the_timeline_and_restored() {
    let first = write("plum.txt", "one\n").and(goal_verify("continue", "More."));
    let rig = Rig::new(lead([first, write("fig.txt", "two\n").and(claim())]));
    rig.run(EASY).exits(0);
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/tasks/t");
    // The last is drawn on top of any that are near.
    page.click_at(page.aim_at("circle[data-href$=round-2]"), 1);
    page.sees("#changes", "to round-2");
    page.click("#checkpoint-round-1 [name=from]");
    page.sees("#changes", "1 file changed from round-1 to round-2");
    page.sees("#changes .added", "two");
    page.click("#checkpoint-round-1 button");
    page.confirm();
    page.sees(".outcome", "1 deleted");
    assert!(rig.has("plum.txt") && !rig.has("fig.txt"));
    page.click(".outcome button");
    page.confirm();
    page.sees(".outcome", "1 file put back");
    assert!(rig.has("fig.txt"));
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_nothing_is_overprinted_and_the_checklist_folds() {
    let rig = Rig::new(scenes::cast());
    let (server, page) = (scenes::stage_all(&rig), Chromium::new(&rig));
    page.resize(390, 800);
    for (name, path) in scenes::VIEWS {
        page.visit(&server, path);
        assert_eq!(page.evaluate(OVERPRINTED), json!([]), "{name}");
        assert_eq!(page.evaluate("document.documentElement.scrollWidth"), 390, "{name}");
    }
    page.visit(&server, "/tasks/busy");
    page.sees("#checklist:not([open]) summary", "1 of 2");
    page.click("#checklist summary");
    page.sees(".checklist", "Count the trees");
    assert_eq!(page.faults(), [] as [Value; 0]);
}
