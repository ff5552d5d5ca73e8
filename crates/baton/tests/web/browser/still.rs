//! An update never moves, clears or replaces what a person is typing in, pointing at, selecting or reading.

use super::CONTROL_ENTER;
use crate::chromium::Chromium;
use crate::rig::Rig;
use crate::scenes::{leads, nap};
use crate::words::*;

const BOX: &str = "#pane textarea";

#[test]
#[ignore = "needs Chromium"]
fn an_answer_is_sent_while_other_cards_come_and_go() {
    let gate = Gate::default();
    let asks = |question| vec![ask_human(question), nap()];
    let late = vec![ask_human("Which spade?").behind(&gate), nap()];
    let rig = Rig::new(leads([("Dig", late), ("Prune", asks("Which saw?")), ("Graft", asks("Which rootstock?"))]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    for (id, objective) in [("dig", "Dig"), ("prune", "Prune"), ("graft", "Graft")] {
        server.start_on(id, objective);
    }
    page.visit(&server, "/inbox");
    page.sees(".need", "Which saw?");
    let field = "[id^=reply-graft] textarea";
    page.write(field, "Quince ");
    let place = page.place_of(field);

    gate.open();
    page.sees(".need", "Which spade?");
    page.is_still_at(field, place);
    page.press("in ");
    for id in ["dig", "prune"] {
        server.post(&format!("tasks/{id}/answer"), json!({"text": "Any"}));
    }
    page.until("document.querySelectorAll('.need').length === 1");
    page.is_still_at(field, place);
    page.press(&format!("autumn{CONTROL_ENTER}"));
    page.until("!document.querySelector('.need')");
    assert_has(&server.get("tasks/graft/log").to_string(), &["Quince in autumn"]);
    assert_eq!(rig.task_names().len(), 3);
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn text_stays_with_a_note_when_nobody_can_take_it() {
    let gate = Gate::default();
    let cast = leads([("orchard", vec![delegate(&["helper: dig"]), ask_human("Which saw?"), nap()])]);
    let rig = Rig::new(cast.part("helper", [reply("Dug.").behind(&gate)]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    page.visit(&server, "/tasks/t?dialog=worker-1");
    page.write(BOX, "Mind the ");
    gate.open();
    page.sees(".late", "worker-1 has finished");
    page.press(&format!("young roots{CONTROL_ENTER}"));
    page.holds(BOX, "Mind the young roots");

    page.write(".need textarea", "The long ");
    server.post("tasks/t/answer", json!({"text": "Any"}));
    page.sees(".late", "The question is closed");
    page.press("one");
    page.holds(".need textarea", "The long one");
    assert_eq!(page.evaluate("location.pathname"), "/tasks/t");
    assert_lacks(&server.get("tasks/t/log").to_string(), &["young roots"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_new_task_form_outlives_other_tasks_and_the_server() {
    let rig = Rig::new(lead([nap()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    page.visit(&server, "/new");
    page.write("[name=id]", "mine");
    page.click("[name=no_review]");
    page.write("[name=objective]", "Plant ");
    server.start_on("other", "Dig elsewhere");
    page.sees("#nav", "Dig elsewhere");
    page.press("a ");
    server.process.crash();
    page.sees("#offline", "Reconnecting");
    let _server = rig.serve_on(server.port);
    page.until("document.querySelector('#offline').hidden");
    page.press("hedge");
    page.holds("[name=objective]", "Plant a hedge");
    page.holds("[name=id]", "mine");
    assert_eq!(page.count("[name=no_review]:checked"), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn a_draft_waits_for_its_writer() {
    let rig = Rig::new(leads([("orchard", vec![delegate(&["helper: dig"])])]).part("helper", [nap()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    page.visit(&server, "/tasks/t");
    page.write(BOX, "Half a thought");
    page.click(".lane[href*=worker-1]");
    page.sees("#pane h2", "helper");
    page.holds(BOX, "");
    page.click("[href='/inbox']");
    page.sees("h1", "Inbox");
    page.click(".recent a");
    page.holds(BOX, "Half a thought");
    page.visit(&server, "/tasks/t");
    page.holds(BOX, "Half a thought");

    page.hold_posts();
    page.write(BOX, CONTROL_ENTER);
    page.until("posts === 1");
    page.press("And more");
    page.evaluate("release()");
    page.sees(".person", "Half a thought");
    page.holds(BOX, "And more");
}

#[test]
#[ignore = "needs Chromium"]
fn a_second_click_on_pause_or_stop_does_nothing() {
    let rig = Rig::new(lead([nap(), nap(), nap()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    server.until_state("t", "waiting");
    for width in [1440, 900, 390] {
        page.resize(width, 800);
        for (verb, state) in [("pause", "paused"), ("stop", "stopped")] {
            page.visit(&server, "/tasks/t");
            let place = page.aim_at(&format!("#{verb} button"));
            page.click_at(place, 1);
            page.sees("#state", state);
            page.until("!document.querySelector('[aria-busy]')");
            // Even a click that is too slow to count as a double one.
            page.click_at(place, 1);
            assert_eq!(page.count("[aria-busy]"), 0);
            page.is_still_at(&format!("#{verb} button"), place);
            assert_eq!(server.get("tasks/t")["state"], state);
            server.post("tasks/t/resume", json!({}));
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_cancel_stays_under_the_pointer() {
    let gates = [Gate::default(), Gate::default()];
    let cast = leads([("orchard", vec![delegate(&["early: dig", "slow: dig", "late: dig", "slow: rake"])])])
        .part("early", [reply("Dug.").behind(&gates[0])])
        .part("late", [reply("Dug.").behind(&gates[1])])
        .part("slow", [reply("Never.").behind(&Gate::default())]);
    let rig = Rig::new(cast);
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    rig.until(|| rig.in_flight().len() == 4);
    page.visit(&server, "/tasks/t");
    let place = page.aim_at("#work-call-2 button");
    gates[0].open();
    page.until("!document.querySelector('#work-call-1')");
    page.click_at(place, 1);
    rig.until(|| rig.in_flight().len() == 2);
    assert_eq!(rig.in_flight(), ["call-3", "call-4"]);

    // The call that is aimed at ends, and its neighbour does not take its place.
    page.visit(&server, "/tasks/t");
    let place = page.aim_at("#work-call-3 button");
    gates[1].open();
    page.until("document.querySelector('#work-call-3[data-gone]')");
    page.click_at(place, 1);
    assert_eq!(page.count("[aria-busy]"), 0);
    page.aim_at("h1");
    page.until("!document.querySelector('#work-call-3')");
    assert_eq!(rig.in_flight(), ["call-4"]);
}

/// Where the text is on the screen, and what is selected.
fn reading(page: &Chromium<'_>) -> Value {
    page.evaluate("[Math.round(mark.getBoundingClientRect().top), String(mark), String(getSelection())]")
}

/// Sets `mark` to the range of some text in the pane.
fn mark(page: &Chromium<'_>, text: &str) {
    page.sees(".scroll", text);
    page.evaluate(&format!(
        "(text => {{ const walk = document.createTreeWalker(document.querySelector('.scroll'), NodeFilter.SHOW_TEXT); \
         while (!walk.nextNode().data.includes(text)); const node = walk.currentNode, at = node.data.indexOf(text); \
         window.mark = new Range(); mark.setStart(node, at); mark.setEnd(node, at + text.length) }})({text:?})"
    ));
}

#[test]
#[ignore = "needs Chromium"]
fn a_growing_output_stays_for_its_reader() {
    let job = r#"for n in 1 2 3; do
        seq -f "batch-$n line %g" 4000; while [ ! -e "go-$n" ] && [ -d "$PWD" ]; do sleep 0.02; done; done"#;
    let rig = Rig::new(leads([("orchard", vec![background(job).and(nap())])]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    page.visit(&server, "/tasks/t?job=job-1");
    let habits = ["document.querySelector('.scroll').scrollTop -= 900", "getSelection().addRange(mark.cloneRange())"];
    for (batch, habit) in (1..).zip(habits) {
        page.sees(".scroll", &format!("batch-{batch} line 4000"));
        mark(&page, &format!("batch-{batch} line 3990"));
        page.evaluate(&format!("getSelection().empty() ?? ({habit})"));
        let before = reading(&page);
        rig.write(format!("go-{batch}"), "");
        page.sees(".scroll", &format!("batch-{} line 1\n", batch + 1));
        assert_eq!(reading(&page), before);
        page.click(".follow a");
    }
    page.sees(".scroll", "batch-3 line 4000");
    assert_eq!(page.faults(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_transcript_stays_for_its_reader_and_follows_again() {
    let step = |number: usize| say(&format!("Step {number}.")).and(write("count.txt", &number.to_string()));
    let rig = Rig::new(leads([("orchard", (0..85).map(step).chain([nap()]).collect())]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    server.until_state("t", "waiting");
    page.visit(&server, "/tasks/t");
    page.sees("#earlier", "Earlier");
    let oldest = page.evaluate("document.querySelector('.transcript .prose').textContent.trim()");
    mark(&page, oldest.as_str().unwrap());
    page.evaluate("getSelection().addRange(mark.cloneRange()) ?? (document.querySelector('.scroll').scrollTop = 0)");
    let before = reading(&page);
    let talk = |number: usize| {
        server.post("tasks/t/send", json!({"text": "Go on"}));
        page.sees(".transcript", &format!("Note {number}."));
    };
    (86..90).for_each(talk);
    assert_eq!(reading(&page), before);

    let is_at_end = "(it => it.scrollHeight - it.scrollTop - it.clientHeight < 4)(document.querySelector('.scroll'))";
    page.click(".follow a");
    page.until("!document.querySelector('.follow')");
    talk(90);
    page.until(is_at_end);

    // A click on the timeline pins it too.
    page.visit(&server, "/tasks/t?at=5");
    page.click(".follow a");
    talk(91);
    page.until(is_at_end);
}

#[test]
#[ignore = "needs Chromium"]
fn a_bar_stays_under_the_pointer() {
    let rig = Rig::new(leads([("orchard", vec![background(slow_command())])]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    server.start("t");
    server.until_state("t", "waiting");
    page.visit(&server, "/tasks/t");
    let bar = ".bar[data-href$=job-1]";
    page.aim_at(bar);
    let drawing = "document.querySelector('.chart').innerHTML";
    let before = page.evaluate(drawing);
    server.post("tasks/t/send", json!({"text": "Go on"}));
    page.sees(".transcript", "Note 1.");
    assert_eq!(page.evaluate(drawing), before);
    page.aim_at("h1");
    rig.until(|| page.evaluate(drawing) != before);
}

#[test]
#[ignore = "needs Chromium"]
fn a_recheck_shows_only_on_its_own_report() {
    let rig = Rig::new(lead([claim()]));
    let (server, page) = (rig.serve(), Chromium::new(&rig));
    for id in ["first", "second"] {
        server.start_on(id, id);
        server.until_state(id, "achieved");
    }
    page.visit(&server, "/tasks/first/report");
    page.hold_posts();
    page.click("#receipt button");
    page.until("posts === 1");
    page.evaluate("window.asked = document.querySelector('#receipt form')");
    page.click(".recent a[href$=second]");
    page.sees("h1", "second");
    page.press("r");
    page.sees("#receipt", "true");
    assert_eq!(page.count("[aria-busy]"), 0);
    page.evaluate("release()");
    page.until("!asked.ariaBusy");
    assert_eq!(page.count(".recheck *"), 0);
}
