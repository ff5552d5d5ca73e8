//! `baton doctor`.

use std::process::ExitCode;

use baton_runtime::{Finding, Health, Home, TaskOptions};
use console::style;

use crate::screen::{one_line, say, show};

#[derive(PartialEq)]
pub enum Depth {
    Local,
    /// The model's service is tried too.
    Live,
}

pub async fn run(home: &Home, options: TaskOptions, depth: Depth) -> anyhow::Result<ExitCode> {
    let mut findings = home.diagnose(&options).await;
    if depth == Depth::Live {
        findings.push(home.try_model(&options).await);
    }
    for Finding { topic, health, text, lines_to_copy } in &findings {
        let mark = match health {
            Health::Fine => style("ok").green(),
            Health::Doubtful => style("note").yellow(),
            Health::Broken => style("FIX").red().bold(),
        };
        show(&format!("{mark:<4}  {topic:<9}  {}", one_line(text)));
        if !lines_to_copy.is_empty() {
            say(&format!("\n{}", lines_to_copy.trim_end()));
        }
    }
    if findings.iter().any(|finding| finding.health == Health::Broken) {
        say("\nNot ready: what is marked FIX does not work.");
        return Ok(crate::exit::USAGE.into());
    }
    say(match depth {
        Depth::Live => "\nReady.",
        Depth::Local => {
            "\nReady. Nothing was sent to the model's service; `baton doctor --live` tries its key and address."
        }
    });
    Ok(ExitCode::SUCCESS)
}
