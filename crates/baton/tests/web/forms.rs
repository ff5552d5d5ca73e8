//! The forms that change a task or a group, sent as the page's script sends them.

use crate::rig::Rig;
use crate::scenes::{self, easy, issues, leads, nap};
use crate::served::Served;
use crate::words::*;

/// One form of a page.
struct Form<'a> {
    server: &'a Served<'a>,
    html: String,
}

fn values_of<'a>(html: &'a str, attribute: &str) -> Vec<&'a str> {
    html.split(&format!(" {attribute}=\"")).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

impl<'a> Form<'a> {
    #[track_caller]
    fn on(server: &'a Served<'a>, path: &str, id: &str) -> Self {
        let page = server.page(path);
        let mut forms = page.split("<form").skip(1).filter_map(|rest| rest.split("</form>").next());
        let html = forms.find(|form| values_of(form, "id").first() == Some(&id));
        Self { server, html: html.unwrap_or_else(|| panic!("there is no form {id} in {page}")).into() }
    }

    /// `body` must fill in every field of the form, and no other.
    #[track_caller]
    fn send(&self, body: Value) -> Value {
        let names = values_of(&self.html, "name");
        let given = body.as_object().unwrap().values().map(|value| value.as_object().map_or(1, |inner| inner.len()));
        assert_eq!(given.sum::<usize>(), names.len(), "{names:?}");
        for name in names {
            assert!(body.pointer(&format!("/{}", name.replace('.', "/"))).is_some(), "{name}");
        }
        self.server.expect(200, "POST", values_of(&self.html, "data-post")[0], &body.to_string())
    }
}

#[test]
fn every_field_of_the_change_form_reaches_its_task() {
    let rig = Rig::new(leads([("Water", vec![nap(); 3])]));
    scenes::prepare(&rig);
    let server = rig.serve();
    server.post("tasks", easy(json!({"id": "t", "objective": "Water", "branch": "wet", "minimize": "cat ms"})));
    rig.until(|| server.get("tasks/t")["in_flight"][0]["kind"] == "timer");
    let form = Form::on(&server, "/tasks/t", "change-t");
    assert_has(&form.html, &[">Water</textarea>", ">true</textarea>", "placeholder=\"wet\"", "data-only-changes"]);

    let limits = json!({"cost_usd": 7.5, "calls": 70, "rounds": 7, "tokens": 700_000, "time": "7h"});
    let task = form.send(json!({
        "objective": "Water twice", "checks": ["test -e ms"], "workspace": rig.project, "model": "on-chat/second",
        "branch": "wetter", "target": -5, "limits": limits, "pull_request": true,
    }));
    for (name, value) in limits.as_object().unwrap() {
        assert_eq!(task["limits"][name], *value, "{name}");
    }
    let (goal, branch) = (&task["goal"], &task["branch"]);
    assert_eq!(
        json!([goal["objective"], goal["checks"], goal["measure"]["target"], task["model"]]),
        json!(["Water twice", ["test -e ms"], -5.0, "on-chat/second"])
    );
    assert_eq!(json!([branch["name"], branch["pull_request"]]), json!(["wetter", true]));
}

#[test]
fn the_change_form_gives_an_achieved_task_its_next_goal_in_another_folder() {
    let rig = Rig::new(lead([claim(), nap()]));
    rig.run(EASY).exits(0);
    rig.write("../user/plot/seeds.txt", "rye\n");
    let server = rig.serve();
    let limits = json!({"cost_usd": null, "calls": null, "rounds": null, "tokens": null, "time": null});
    let task = Form::on(&server, "/tasks/t", "change-t").send(json!({
        "objective": "Sow", "checks": [], "protect": ["seeds.txt"], "workspace": "~/plot", "model": null, "limits": limits,
    }));
    assert_eq!(json!([task["goal"]["objective"], task["goal"]["protect"]]), json!(["Sow", ["seeds.txt"]]));
    assert!(task["workspace"].as_str().unwrap().ends_with("/user/plot"));
}

#[test]
fn every_field_of_the_change_form_reaches_its_group() {
    let rig = Rig::new(leads([("Water", vec![nap(); 3])]));
    let server = rig.serve();
    server.post("groups", easy(json!({"id": "g", "issues": issues(&["Water"])})));
    rig.until(|| server.get("groups/g")["members"][0]["outcome"] == "waiting");
    let group = Form::on(&server, "/groups/g", "change-g")
        .send(json!({"budget_usd": 9, "jobs": 2, "checks": ["pwd"], "model": "on-chat/second"}));
    let task = &group["members"][0]["task"];
    assert_eq!(
        json!([group["budget_micros"], group["jobs"], task["goal"]["checks"], task["model"]]),
        json!([9_000_000, 2, ["pwd"], "on-chat/second"])
    );
}

#[test]
fn a_winner_whose_branch_is_taken_gets_another_and_is_missed_once_deleted() {
    let gate = Gate::default();
    let rig = Rig::new(lead([write("fig", "fig\n").and(claim()).behind(&gate)]));
    let server = rig.serve();
    server.post("groups", easy(json!({"id": "g", "objective": "Go", "attempts": 2, "branch": "fix"})));
    rig.shell("git branch fix");
    gate.open();
    server.until_group("g", "blocked");
    assert_has(&server.page("/inbox"), &["1 task cannot go on", "Another branch"]);
    Form::on(&server, "/inbox", "retry-g").send(json!({"branch": "fix-2"}));
    server.until_group("g", "achieved");
    assert_eq!(rig.shell("git show fix-2:fig"), "fig\n");

    let winner = server.get("groups/g")["winner"].as_str().unwrap().to_string();
    server.expect(200, "DELETE", &format!("/api/tasks/{winner}"), "");
    assert_has(&server.page("/inbox"), &[&format!("Its winner, {winner}, has been deleted")]);
}
