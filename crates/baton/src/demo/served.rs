//! The demo as a task of `baton serve`, whose own process plays the model.

use std::sync::OnceLock;

use anyhow::Context;
use baton_runtime::{Error, NewTask, Overrides, TaskOptions};
use baton_scripted::Server;

use super::{API, CHECK, OBJECTIVE, PROTECTED, script, shop};

static MODEL: OnceLock<Server> = OnceLock::new();

/// Makes a new sample project, and gives the task that mends it. Blocks.
pub fn task() -> Result<NewTask, Error> {
    prepare().map_err(|error| Error::Failed(format!("{error:#}")))
}

fn model() -> anyhow::Result<&'static Server> {
    if let Some(model) = MODEL.get() {
        return Ok(model);
    }
    let cast = script::cast();
    let model = Server::start(move |request| cast.answer(request)).context("the demo needs a loopback port")?;
    Ok(MODEL.get_or_init(|| model))
}

fn prepare() -> anyhow::Result<NewTask> {
    let mut overrides = Overrides::default();
    overrides.set("model", "scripted/demo");
    overrides.add(&format!(
        "providers.scripted={{ api = '{}', base_url = '{}' }}",
        API.name(),
        model()?.base_url(API)
    ))?;
    // The script counts on this, whatever the person has configured.
    overrides.add("goal.defer=true")?;
    let project = shop::new_folder()?.join("shop");
    shop::create(&project)?;
    let options = TaskOptions {
        objective: Some(OBJECTIVE.into()),
        checks: vec![CHECK.into()],
        protect: vec![PROTECTED.into()],
        workspace: Some(project),
        overrides,
        ..TaskOptions::default()
    };
    Ok(NewTask { id: None, options })
}
