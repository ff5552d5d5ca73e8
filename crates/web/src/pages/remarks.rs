//! The remarks of a report.

use baton_runtime::phrases::plain;
use baton_runtime::{Body, NextStep, Remark};
use maud::{Markup, html};

use super::markdown;

pub fn list(remarks: &[Remark]) -> Markup {
    html! {
        @for remark in remarks {
            div.remark {
                h3 { (remark.label) }
                @match &remark.body {
                    Body::Nothing => {},
                    Body::Words(words) => blockquote { (markdown::render(&plain(words))) },
                    Body::Verbatim(text) => pre tabindex="0" { (plain(text)) },
                }
                @if let Some(NextStep { purpose, command }) = &remark.next_step {
                    p.faint { (purpose) ": " code { (command) } }
                }
            }
        }
    }
}

/// Nothing if there are no remarks.
pub fn card(id: &str, heading: &str, remarks: &[Remark]) -> Markup {
    html! {
        @if !remarks.is_empty() {
            section.card id=(id) { header { h2 { (heading) } } div.padded.stack { (list(remarks)) } }
        }
    }
}
