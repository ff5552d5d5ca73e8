//! Markdown from models. HTML shows as text, only web links are links, and no image is fetched.

use baton_transcript::headline;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn is_web_address(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// Underscores are never emphasis, since they are far more often part of a name, as in `__init__.py`.
fn parse(text: &str, options: Options) -> impl Iterator<Item = Event<'_>> {
    Parser::new_ext(text, options).into_offset_iter().map(|(event, span)| match event {
        _ if !text[span].starts_with('_') => event,
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => Event::Text("_".into()),
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => Event::Text("__".into()),
        other => other,
    })
}

/// The start of the text on one line, without its marks.
pub fn gist(text: &str) -> String {
    let words = parse(&text[..text.floor_char_boundary(1000)], Options::empty()).map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        Event::Start(_) | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => "".into(),
        _ => " ".into(),
    });
    headline(&words.fold(String::new(), |line, word| line + &word))
}

pub fn render(text: &str) -> Markup {
    if text.trim().is_empty() {
        return html! {};
    }
    let events = parse(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let link = html! {
                a href=[is_web_address(&dest_url).then_some(&*dest_url)]
                    title=(&*dest_url) target="_blank" rel="noreferrer" {}
            };
            Event::InlineHtml(link.into_string().trim_end_matches("</a>").to_string().into())
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        // An alignment would become a style attribute, which the page's policy refuses.
        Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
        Event::SoftBreak => Event::HardBreak,
        other => other,
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { div.prose { (PreEscaped(rendered)) } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_formatting_and_web_links_survive() {
        let cases = [
            ("**bold** `a<b`", "<strong>bold</strong> <code>a&lt;b</code>"),
            ("__init__.py and _a_", "__init__.py and _a_"),
            ("<script>run()</script>", "<pre><code>&lt;script&gt;run()&lt;/script&gt;"),
            ("a <b onclick=run()>b", "a &lt;b onclick=run()&gt;b"),
            ("[a](javascript:run())", "<a title=\"javascript:run()\""),
            ("[a](/api/tasks)", "<a title=\"/api/tasks\""),
            ("[a](https://example.com/\"x)", "<a href=\"https://example.com/&quot;x\""),
            ("![a](https://example.com/a.png)", "rel=\"noreferrer\">a</a>"),
            ("|a|\n|-:|\n|1|", "<td>1</td>"),
        ];
        for (text, expected) in cases {
            let rendered = super::render(text).into_string();
            assert!(rendered.contains(expected) && !rendered.contains("<img"), "{text}: {rendered}");
        }
    }
}
