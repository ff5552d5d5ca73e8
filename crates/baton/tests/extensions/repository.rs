//! `.baton/config.toml`, `baton init` and `agents.NAME.model`.

use crate::rig::Rig;
use crate::words::*;

const FILE: &str = ".baton/config.toml";

fn goals(rig: &Rig) -> Vec<Value> {
    rig.events("goal_set").iter().map(|event| json!([event["goal"]["checks"], event["goal"]["protect"]])).collect()
}

fn models(rig: &Rig) -> Vec<String> {
    rig.model.requests().iter().map(|request| request.model.clone()).collect()
}

#[test]
fn the_repositorys_checks_join_the_persons_and_are_read_once() {
    let weaken = write(FILE, "checks = []").and(claim());
    let rig = Rig::new(lead([weaken, write("fig", "").on(&["test -f fig"]).and(claim())]));
    rig.write(FILE, "\u{feff}checks = ['test -f fig']\r\nprotect = ['!trees.txt']\r\n");
    let options = format!("{EASY} --protect trees.txt");
    assert_has(&rig.run(&options).exits(0).stderr, &[".baton/config.toml sets checks = [\"test -f fig\"]"]);
    rig.write(FILE, "broken");
    rig.run(&options).exits(0);
    assert_eq!(goals(&rig), [json!([["test -f fig", "true"], ["!trees.txt", "trees.txt"]])]);
}

#[test]
fn they_wait_for_a_goal_and_stay_for_the_next() {
    let rig = Rig::new(lead([say("Apples."), claim(), claim()]));
    rig.write(FILE, "checks = ['pwd']\nprotect = ['trees.txt']");
    rig.run("--no-goal").exits(0);
    rig.ok("resume t --objective Prune --no-review");
    rig.ok(&format!("resume t --objective Water {EASY}"));
    assert_eq!(goals(&rig), [json!([["pwd"], ["trees.txt"]]), json!([["pwd", "true"], ["trees.txt"]])]);
}

#[test]
fn terms_that_cannot_hold_name_their_file_and_can_be_left_out() {
    let rig = Rig::new(lead([claim()]));
    rig.write(FILE, "checks = ['no-such-program']\nprotect = ['gone/']");
    assert_has(&rig.run(EASY).exits(2).stderr, &["gone/", FILE, "protect=[]"]);
    assert_has(&rig.run(&format!("{EASY} -c protect=[]")).exits(2).stderr, &["no-such-program", FILE, "checks=[]"]);
    rig.run(&format!("{EASY} -c protect=[] -c checks=[]")).exits(0);
}

#[test]
fn any_other_key_is_wrong_usage_and_a_link_shows_nothing_hidden() {
    let rig = Rig::new(Cast::default());
    for key in ["notify", "model", "sandbox", "providers", "models", "mcp", "goal"] {
        rig.write(FILE, format!("{key} = 1"));
        assert_has(&rig.run("--no-goal").exits(2).stderr, &[FILE, &format!("cannot set `{key}`")]);
    }
    rig.write("../user/.ssh/sample", "setup = 'made-up credential'");
    rig.shell(&format!("ln -sf ~/.ssh/sample {FILE}"));
    assert_has(&rig.run("--no-goal").exits(2).stderr, &[FILE, "The sandbox hides"]);
    assert!(rig.task_names().is_empty());
}

#[test]
fn a_limit_can_only_be_lowered_and_the_person_can_lift_it() {
    let rig = Rig::new(lead([read("trees.txt"), claim()]));
    rig.write(FILE, "[limits]\ncalls = 1\ncost_usd = 5000");
    let blocked = rig.run(EASY).exits(3).stderr;
    assert_has(&blocked, &["sets limits.calls = 1.", "limits.cost_usd is left out"]);
    rig.ok("resume t -c limits.calls=9");
}

#[test]
fn only_the_persons_own_commands_get_secret_variables() {
    let rig = Rig::new(lead([isolate("picker: look"), claim()]).part("picker", [read("seen"), reply("Seen.")]));
    // The comment spells a secret with an escape, and masking it would change the check's text.
    let check = r#"" test -z \"$SHED_TOKEN\" # \u0067hp_a8Fk29dLq0zXw7Ym41Tb ""#;
    rig.write(FILE, format!("setup = 'echo token:${{SHED_TOKEN:-none}} > seen'\nchecks = [{check}]"));
    let mut run = rig.run_command("--no-review --check 'test -n \"$SHED_TOKEN\"'");
    rig.spawn(run.env("SHED_TOKEN", "ghp_a8Fk29dLq0zXw7Ym41Tb")).exits(0);
    assert_has(&rig.heard_by("picker"), &["token:none"]);
    rig.spawn(rig.command("report t --recheck").env("SHED_TOKEN", "ghp_a8Fk29dLq0zXw7Ym41Tb")).exits(0);
}

#[test]
fn a_subfolder_takes_the_limits_and_says_that_it_leaves_the_commands() {
    let rig = Rig::new(Cast::default());
    rig.write(FILE, "checks = ['false']\n[limits]\ncalls = 0");
    rig.write("shed/rake", "");
    assert_has(&rig.run(&format!("{EASY} -C shed")).exits(3).stderr, &["../.baton/config.toml: `checks` is left out"]);
    assert_eq!(goals(&rig), [json!([["true"], []])]);
}

#[test]
fn in_a_home_folder_the_file_is_the_users_own() {
    let rig = Rig::new(lead([say("Done.")]));
    rig.run("--no-goal -C ../user").exits(0);
    assert_has(&rig.baton("init -C ../user").exits(2).stderr, &["your own configuration"]);
}

#[test]
fn an_agents_model_comes_from_the_command_line_then_the_repository_then_the_user() {
    let cast = lead([assign("explorer", "scout: look"), claim()]).part("scout", [reply("Seen.")]);
    let rig = Rig::new(cast.part("reviewer", [approve()]));
    let keys = |names: &[&str], model| {
        names.iter().map(|name| format!("agents.{name}.model = 'on-chat/{model}'")).collect::<Vec<_>>().join("\n")
    };
    rig.configure(&keys(&["lead", "explorer", "reviewer", "elsewhere"], "users"));
    rig.write(FILE, keys(&["explorer", "reviewer"], "repositorys"));
    assert_has(&rig.run("-c agents.reviwer.model=on-chat/x").exits(2).stderr, &["agents.reviwer", "reviewer"]);
    let printed = rig.run("--check true -c agents.reviewer.model=on-chat/given").exits(0);
    assert_has(&printed.stderr, &["agents.elsewhere in config.toml is not used"]);
    assert_eq!(models(&rig), ["users", "repositorys", "users", "given"]);
}

#[test]
fn only_resume_changes_an_agents_model() {
    let rig = Rig::new(lead([say("One."), say("Two."), say("Three.")]));
    rig.run("--no-goal").exits(0);
    rig.configure("agents.lead.model = 'on-chat/later'");
    rig.ok("send t Again");
    rig.ok("resume t");
    rig.ok("send t Again");
    rig.baton("resume t -c agents.nobody.model=on-chat/given").exits(2);
    rig.ok("resume t -c agents.lead.model=on-chat/given");
    assert_eq!(models(&rig), ["first", "first", "given"]);
}

#[test]
fn init_writes_settings_that_a_task_takes_and_replaces_nothing() {
    let rig = Rig::new(Cast::default());
    rig.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    rig.write("package-lock.json", "{}");
    assert_has(&rig.ok("init"), &["setup: npm ci", "check: npm run test"]);
    assert_has(&rig.ok("doctor"), &[r#"sets checks = ["npm run test"], setup = "npm ci"."#]);
    rig.write(FILE, "# mine");
    assert_has(&rig.baton("init").exits(2).stderr, &["exists already"]);
    assert_eq!(rig.read(FILE), "# mine");
}
