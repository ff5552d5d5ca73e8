//! What a home that cannot run a task yet needs.

use baton_runtime::{Config, Home, Overrides};
use maud::{Markup, html};

use super::widgets::folder;

/// Nothing if a model is set up. A fault in the configuration is told elsewhere.
pub fn card(home: &Home) -> Markup {
    let Ok(config) = Config::load(home.path(), &Overrides::default()) else { return html! {} };
    let Err(error) = config.model_name().and_then(|name| config.resolve(&name)) else { return html! {} };
    let file = folder(&home.path().join("config.toml"));
    html! {
        section.card #welcome {
            header { h2 { "Baton needs a model" } }
            div.padded.stack {
                p.sentence { (error.problem()) "." }
                ul.ways {
                    li {
                        "For a hosted model, end this server with Ctrl-C and start it with your key:"
                        pre { "export ANTHROPIC_API_KEY=…\nbaton serve" }
                    }
                    li {
                        "For a model that Ollama serves, put this in " code { (file) } " and reload:"
                        pre { "model = \"ollama/NAME\"" }
                    }
                }
                div.actions {
                    form #demo data-post="/api/demo" data-opens-task { button.primary { "Run the demo" } }
                    p.faint { "A scripted team mends a sample project. It needs no key and no network." }
                }
            }
        }
    }
}
