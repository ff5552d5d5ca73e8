//! A plan first: nothing changes until it is approved.

use crate::rig::Rig;
use crate::words::*;

fn propose(plan: &str) -> Reply {
    Reply::call("ask_human", json!({"question": plan, "default": "yes"}))
}

#[test]
fn feedback_approves_nothing_and_the_approved_plan_reaches_the_whole_team() {
    for place in ["", "--branch fix"] {
        let cast = lead([
            shell("echo early > trees.txt").and(claim()).on(&["throwaway"]).not_on("checkouts/work"),
            propose("Plant a fig.").on(&["PLAN_NOT_APPROVED"]),
            propose("Plant a plum.").on(&["yes"]),
            delegate(&["digger: go"]).on(&["The plan is approved"]),
            claim(),
        ])
        .part("digger", [shell("echo plum >> trees.txt").on(&["Plant a plum."]), reply("Dug.")])
        .part("reviewer", [approve().on(&["Plant a plum.", "+plum"]).not_on("early")]);
        let rig = Rig::new(cast);
        let options = format!("--plan --check true -c limits.question=1ms {place}");
        assert_has(&rig.run(&options).exits(4).stderr, &["Plant a fig.", "baton approve t"]);
        assert_has(&rig.baton("answer t yes").exits(0).stderr, &["asks for another plan"]);
        rig.baton("approve t").exits(2);
        rig.run(&options).exits(4);
        assert_eq!(rig.shell("git status --porcelain"), "");
        rig.write("mine.txt", "while it waited\n");
        rig.ok("approve t");
        rig.run(&options).exits(0);
        assert_eq!(rig.ok("diff t").matches("diff --git").count(), 1);
        assert_has(&rig.ok("report t"), &["## The approved plan", "Plant a plum."]);
        rig.until(|| !rig.stores("trees.txt"));
    }
}
