//! What a dialog was told, piece by piece, each with its source.

use baton_transcript::{clip, headline};
use maud::{Markup, html};

use super::widgets::{icon, pill};
use super::{Scene, markdown};

/// Only the runtime can open or close one of these tags, so what they say of a source is true.
struct Piece<'a> {
    name: &'a str,
    attributes: &'a str,
    body: &'a str,
}

impl<'a> Piece<'a> {
    fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.split("<baton:").filter(|piece| !piece.trim().is_empty()).map(|piece| {
            let Some((tag, rest)) = piece.split_once(">\n").filter(|(_, rest)| rest.contains("</baton:")) else {
                return Self { name: "runtime", attributes: "", body: piece };
            };
            let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
            Self { name, attributes, body: rest.split("\n</baton:").next().unwrap_or(rest) }
        })
    }

    fn attribute(&self, name: &str) -> &'a str {
        let value = self.attributes.split_once(&format!("{name}=\"")).and_then(|(_, rest)| rest.split('"').next());
        value.unwrap_or_default()
    }
}

pub fn person(text: &str, label: &str) -> Markup {
    html! { div.person { small { (label) } (markdown::render(text)) } }
}

/// One end of a call, which links to the other.
pub fn call_card(scene: Scene<'_>, heading: &str, other: &str, handle: &str, outcome: &str, text: &str) -> Markup {
    html! {
        div.call {
            header {
                (icon("branch")) span { (heading) " " a href=(scene.link(other)) { (other) } }
                small { (handle) }
                @if !outcome.is_empty() { (pill(outcome)) }
            }
            (markdown::render(text))
        }
    }
}

/// Shows up to `bytes` of each piece, and says whether some of one was left out.
pub fn render(scene: Scene<'_>, text: &str, bytes: usize) -> (Markup, bool) {
    let content = html! { @for piece in Piece::all(text) { (render_piece(scene, &piece, bytes)) } };
    (content, Piece::all(text).any(|piece| piece.body.len() > bytes))
}

fn render_piece(scene: Scene<'_>, piece: &Piece<'_>, bytes: usize) -> Markup {
    let (from, handle) = (piece.attribute("from"), piece.attribute("handle"));
    let card = |heading, text| call_card(scene, heading, from, handle, piece.attribute("outcome"), &clip(text, bytes));
    match piece.name {
        "person" => person(&clip(piece.body, bytes), if piece.attributes.is_empty() { "You" } else { "Goal" }),
        "assignment" => card("Assignment from", piece.body),
        "question" => card("Question from", piece.body),
        "result" if !handle.is_empty() => {
            card("Result from", piece.body.split_once("\nResult:\n").map_or(piece.body, |(_, result)| result))
        }
        name => html! {
            details.fold {
                summary { b { @if handle.is_empty() { (name) } @else { (handle) } } span { (headline(piece.body)) } }
                pre { (clip(piece.body, bytes)) }
                @if name == "job" { a.pager href=(scene.link(handle)) { "All output" } }
            }
        },
    }
}
