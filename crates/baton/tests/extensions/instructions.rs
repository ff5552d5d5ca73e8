//! Skills and AGENTS.md.

use crate::rig::Rig;
use crate::words::*;

const PRUNING: &str = ".agents/skills/pruning/SKILL.md";

#[test]
fn a_skill_is_listed_by_its_description_and_read_on_demand() {
    let rig = Rig::new(lead([read(PRUNING), say("Done.").on(&["Cut above a bud."])]));
    rig.write(
        PRUNING,
        "\u{feff}---\r\nname: pruning\r\ndescription: Shapes trees.\r\nlicense: MIT\r\n---\r\nCut above a bud.",
    );
    rig.write(".agents/skills/README.md", "Not a skill.");
    rig.run("--no-goal").exits(0);
    let first = &rig.requests("main")[0];
    assert_has(&first.system, &[&format!("\n- {PRUNING}: Shapes trees.")]);
    assert_lacks(&first.body, &["Cut above", "README"]);
}

#[test]
fn a_broken_or_hidden_skill_is_named_and_skipped() {
    let rig = Rig::new(lead([say("Done.")]));
    rig.write(PRUNING, "Cut above a bud.");
    rig.write("../user/.ssh/SKILL.md", "---\ndescription: made-up credential\n---\n");
    rig.shell("ln -s ~/.ssh .agents/skills/linked");
    assert_has(&rig.run("--no-goal").exits(0).stderr, &[PRUNING, "description", "linked/SKILL.md: The sandbox hides"]);
    assert_lacks(&rig.requests("main")[0].system, &["SKILL.md", "made-up credential"]);
}

#[test]
fn the_prompt_has_each_file_from_the_repository_root_down() {
    let rig = Rig::new(lead([say("Done.")]));
    for folder in ["..", ".", "a", "a/b", "a/b/c", "other"] {
        rig.write(format!("{folder}/AGENTS.md"), format!("rule<{folder}>"));
    }
    rig.run("--no-goal -C a/b").exits(0);
    let system = &rig.requests("main")[0].system;
    let rules: Vec<&str> = system.lines().filter(|line| line.starts_with("rule<")).collect();
    assert_eq!(rules, ["rule<.>", "rule<a>", "rule<a/b>"]);
}

fn with_nested_files(cast: Cast) -> Rig {
    let rig = Rig::new(cast);
    for folder in ["a", "a/b", "c", "d", "e"] {
        rig.write(format!("{folder}/AGENTS.md"), format!("rule<{folder}>"));
        rig.write(format!("{folder}/file"), "old\n");
    }
    rig
}

fn rules_heard(rig: &Rig, speaker: &str) -> Vec<String> {
    rig.heard_by(speaker).lines().filter(|line| line.starts_with("rule<")).map(String::from).collect()
}

#[test]
fn a_nested_file_comes_once_with_the_first_work_beneath_it() {
    let work = || read("a/b/file").and(read("a/file")).and(write("c/new", "")).and(read("e/file"));
    let first = read("trees.txt").and(read("e/AGENTS.md")).and(work()).and(edit("d/file", "old", "new"));
    let rig = with_nested_files(lead([first, say("Paused."), work().and(read("d/file")), say("Done.")]));
    rig.run("--no-goal").exits(0);
    rig.ok("send t Again");
    rig.run("--no-goal").exits(0);
    assert_eq!(rules_heard(&rig, "main"), ["rule<e>", "rule<a>", "rule<a/b>", "rule<c>", "rule<d>"]);
}

#[test]
fn each_course_and_each_agent_gets_a_nested_file_but_the_reviewer_does_not() {
    let look = || read("a/file");
    let main = [look(), new_course("Go on."), look(), isolate("picker: look"), claim()];
    let cast = Cast::default().takes("main", main).part("picker", [look(), reply("Seen.")]);
    let rig = with_nested_files(cast.part("reviewer", [look(), approve()]));
    rig.run("--check true").exits(0);
    assert_eq!(["main", "picker", "reviewer"].map(|speaker| rules_heard(&rig, speaker).len()), [1, 1, 0]);
}

#[test]
fn a_nested_file_that_does_not_fit_or_is_hidden_is_only_named() {
    let named = ["a/AGENTS.md applies", "`read` it before", "c/AGENTS.md: The sandbox hides"];
    let end = say("Done.").on(&named).not_on("left out").not_on("made-up credential");
    let rig = with_nested_files(lead([read("a/file").and(read("c/file")), end]));
    rig.write("a/file", "a long file\n".repeat(10_000));
    rig.write("a/AGENTS.md", "a long rule\n".repeat(1_000));
    rig.write("../user/.ssh/sample", "made-up credential");
    rig.shell("ln -sf ~/.ssh/sample c/AGENTS.md");
    rig.run("--no-goal").exits(0);
}
