//! A model's Markdown inside ours. It is parsed and written anew, so only the marks that we write mean anything.
//!
//! Emphasis, code, lists and tables stay. A heading becomes bold, HTML becomes text, and a link or an image becomes
//! its words and its address.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeWithOffset};

use super::markdown::{code_block, code_span, escape_line_start, escape_marks, plain, prefixed};

/// Each level copies all that it holds.
const DEEPEST: usize = 16;

/// A block quote that the text cannot leave.
pub fn quoted(markdown: &str) -> String {
    let markdown = plain(markdown);
    prefixed("> ", rewritten(&markdown).unwrap_or_else(|| code_block(&markdown)).trim_end())
}

/// None if it nests too deep.
fn rewritten(markdown: &str) -> Option<String> {
    let mut outer: Vec<Element> = Vec::new();
    let mut current = Element::new(Tag::Paragraph);
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    for (event, source) in TextMergeWithOffset::new(events) {
        // Among programmers these underscores are part of a name, such as `__init__.py`.
        let is_name = markdown[source].starts_with('_');
        match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_name => current.add_inline("\\_"),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_name => current.add_inline("\\_\\_"),
            Event::Start(_) if outer.len() == DEEPEST => return None,
            Event::Start(tag) => outer.push(std::mem::replace(&mut current, Element::new(tag))),
            Event::End(_) => {
                let ended = std::mem::replace(&mut current, outer.pop()?);
                current.add(&ended);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => current.add_text(&text),
            Event::Code(code) => current.add_inline(&code_span(&code)),
            Event::SoftBreak | Event::HardBreak => current.text.push('\n'),
            _ => {}
        }
    }
    Some(current.text)
}

struct Element<'a> {
    tag: Tag<'a>,
    text: String,
}

impl<'a> Element<'a> {
    fn new(tag: Tag<'a>) -> Self {
        Self { tag, text: String::new() }
    }

    fn add(&mut self, child: &Element) {
        let text = child.text.trim();
        match &child.tag {
            Tag::Emphasis => self.add_inline(&format!("*{text}*")),
            Tag::Strong => self.add_inline(&format!("**{text}**")),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.add_inline(format!("{text} ({})", code_span(dest_url)).trim_start());
            }
            Tag::Heading { .. } => self.add_block(&format!("**{text}**")),
            Tag::BlockQuote(_) => self.add_block(&prefixed("> ", text)),
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.add_block(&code_block(&child.text)),
            Tag::Item => self.add_item(text),
            // A bar ends a cell even inside code.
            Tag::TableCell => self.text += &format!(" {} |", text.replace("\\|", "|").replace('|', "\\|")),
            Tag::TableHead => {
                let columns = if let Tag::Table(columns) = &self.tag { columns.len() } else { 0 };
                self.text += &format!("| {text}\n|{}\n", "---|".repeat(columns));
            }
            Tag::TableRow => self.text += &format!("| {text}\n"),
            _ => self.add_block(text),
        }
    }

    fn add_text(&mut self, text: &str) {
        if matches!(self.tag, Tag::CodeBlock(_) | Tag::HtmlBlock) {
            return self.text.push_str(text);
        }
        // An entity can stand for a line break or an escape.
        let text = escape_marks(&text.replace(char::is_control, " "));
        if self.text.is_empty() || self.text.ends_with('\n') {
            self.text += &escape_line_start(text.trim_start());
        } else {
            self.text += &text;
        }
    }

    fn add_inline(&mut self, markdown: &str) {
        // Two runs of backticks that touch would be one.
        if self.text.ends_with('`') && markdown.starts_with('`') {
            self.text.push(' ');
        }
        self.text += markdown;
    }

    fn add_block(&mut self, markdown: &str) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text += "\n\n";
        }
        self.text += &format!("{markdown}\n\n");
    }

    fn add_item(&mut self, markdown: &str) {
        let mut marker = "- ".to_string();
        if let Tag::List(Some(number)) = &mut self.tag {
            marker = format!("{number}. ");
            *number += 1;
        }
        let indented = prefixed(&" ".repeat(marker.len()), markdown);
        self.text += &format!("{marker}{}\n", indented.trim_start());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_markdown_is_kept_as_it_is() {
        let texts = [
            "**Fixed** `a<b` in snake_case, *so* 1 < 2 & more.\nSee #12.",
            "1. one\n2. two\n\n   - inner\n\n```\n# <b>\n\nx\n```",
            "| a | b |\n|---|---|\n| `x\\|y` | 2 |",
        ];
        for text in texts {
            assert_eq!(quoted(text), prefixed("> ", text));
        }
        assert_eq!(quoted("## Proved\n![a](http://b/c) <i>"), "> **Proved**\n>\n> a (`http://b/c`) \\<i>");
        assert_eq!(quoted("a/__init__.py and _b_"), r"> a/\_\_init\_\_.py and \_b\_");
        assert!(quoted(&">".repeat(50_000)).len() < 51_000);
    }

    #[test]
    fn no_mix_of_marks_gives_a_heading_html_a_link_or_a_way_out() {
        let marks = "\n,\n,\n\n,\r, ,    ,\t,# ,===,---,- ,1. ,> ,`,``,```,~~~,*,**,_,\\,|,\n-|-\n,a,<img src=x>,<div>,<,\
            ![,[,],](u),[a]: u,<http://u>,&#10;,&#27;,&#32;,&lt;,\x1b[0m";
        let marks: Vec<&str> = marks.split(',').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(1..14)).map(|_| marks[random.usize(..marks.len())]).collect();
            let quote = quoted(&text);
            let is_harmless = |event: Event| {
                !matches!(
                    event,
                    Event::Html(_)
                        | Event::InlineHtml(_)
                        | Event::Start(Tag::Heading { .. } | Tag::Link { .. } | Tag::Image { .. })
                )
            };
            assert!(Parser::new_ext(&quote, Options::ENABLE_TABLES).all(is_harmless), "{text:?} gave {quote:?}");
            assert!(quote.lines().all(|line| line.starts_with('>')) && !quote.contains(['\x1b', '\r']), "{text:?}");
        }
    }
}
