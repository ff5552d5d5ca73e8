//! `baton doctor`.

use std::process::ExitCode;

use baton_runtime::{Finding, Health, Home, TaskOptions};
use console::style;

use crate::screen::{one_line, say, show};

pub async fn run(home: &Home, options: TaskOptions) -> anyhow::Result<ExitCode> {
    let findings = home.diagnose(&options).await;
    for Finding { topic, health, text } in &findings {
        let mark = match health {
            Health::Fine => style("ok").green(),
            Health::Doubtful => style("note").yellow(),
            Health::Broken => style("FIX").red().bold(),
        };
        show(&format!("{mark:<4}  {topic:<9}  {}", one_line(text)));
    }
    if findings.iter().any(|finding| finding.health == Health::Broken) {
        say("\n`baton run` cannot work until the lines marked FIX are dealt with.");
        return Ok(crate::exit::USAGE.into());
    }
    say("\nReady. Nothing was sent to the model's service, so its key and address are untried.");
    Ok(ExitCode::SUCCESS)
}
