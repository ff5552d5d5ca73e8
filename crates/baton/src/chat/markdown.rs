//! Markdown as rows for a terminal, while it streams. A row is given out once no later text can change it.

use std::mem::take;

use console::{Alignment, Style, measure_text_width, pad_str, style};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::screen::inert;

/// An unfinished line is parsed again for every piece, so a longer one waits for its end.
const STREAMED_LINE_BYTES: usize = 4000;
const RULE_COLUMNS: usize = 40;

#[derive(Default)]
pub struct Markdown {
    columns: usize,
    line: String,
    /// How many rows of `line` have been given out.
    shown_rows: usize,
    /// The marks that opened the code block, inside one.
    fence: Option<String>,
    /// A table waits for its last line, which may widen any column.
    table: String,
    has_begun: bool,
    owes_blank_row: bool,
    rows: Vec<String>,
}

impl Markdown {
    pub fn new(columns: usize) -> Self {
        Self { columns, ..Self::default() }
    }

    pub fn push(&mut self, text: &str) -> Vec<String> {
        for piece in text.split_inclusive('\n') {
            self.line.push_str(piece);
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
        self.show_settled_rows();
        take(&mut self.rows)
    }

    pub fn finish(mut self) -> Vec<String> {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.end_table();
        self.rows
    }

    fn add(&mut self, rows: impl IntoIterator<Item = String>) {
        for row in rows {
            if take(&mut self.owes_blank_row) {
                self.rows.push(String::new());
            }
            self.has_begun = true;
            self.rows.push(row);
        }
    }

    fn show_settled_rows(&mut self) {
        let is_prose = self.fence.is_none() && !self.line.trim_start().starts_with(['|', '`', '~']);
        if !is_prose || !(self.columns..STREAMED_LINE_BYTES).contains(&self.line.len()) {
            return;
        }
        self.end_table();
        let line = inert(&self.line);
        let prose = Prose::parse(line.trim_end_matches(|char: char| !char.is_whitespace()));
        if !prose.has_open_markup {
            let mut rows = prose.wrapped(self.columns);
            rows.pop();
            let fresh: Vec<String> = rows.into_iter().skip(self.shown_rows).collect();
            self.shown_rows += fresh.len();
            self.add(fresh);
        }
    }

    fn end_line(&mut self) {
        let line = inert(take(&mut self.line).trim_end());
        let shown_rows = take(&mut self.shown_rows);
        let content = line.trim_start();
        if let Some(fence) = &self.fence {
            if content.starts_with(fence) && content.chars().all(|char| fence.contains(char)) {
                self.fence = None;
                self.owes_blank_row = self.has_begun;
            } else {
                // Code is neither wrapped nor indented, so that it can be copied.
                self.add([style(line).cyan().to_string()]);
            }
        } else if content.starts_with('|') {
            self.table += &format!("{content}\n");
        } else {
            self.end_table();
            self.fence = opening_fence(content);
            if content.is_empty() || self.fence.is_some() {
                self.owes_blank_row = self.has_begun;
            } else {
                self.add(Prose::parse(&line).wrapped(self.columns).into_iter().skip(shown_rows));
            }
        }
    }

    fn end_table(&mut self) {
        let source = take(&mut self.table);
        let cells = Prose::parse(&source).cells;
        let Some(head) = cells.first() else { return self.add(source.lines().map(String::from)) };
        let widest = |column: usize| cells.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
        let widths: Vec<usize> = (0..head.len()).map(widest).collect();
        if cells.len() > 1 && widths.iter().map(|width| width + 2).sum::<usize>() > self.columns + 2 {
            return self.add_as_records(head, &cells[1..]);
        }
        for row in &cells {
            let padded = row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
            self.add([padded.collect::<Vec<_>>().join("  ").trim_end().to_string()]);
        }
    }

    /// For a table that is wider than the terminal.
    fn add_as_records(&mut self, head: &[String], body: &[Vec<String>]) {
        for row in body {
            for (name, cell) in head.iter().zip(row) {
                self.add(wrap(&format!("{name}: {cell}"), "  ", self.columns));
            }
            self.owes_blank_row = true;
        }
    }
}

fn opening_fence(content: &str) -> Option<String> {
    let mark = content.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let language = content.trim_start_matches(mark);
    let fence = &content[..content.len() - language.len()];
    (fence.len() >= 3 && !language.contains(mark)).then(|| fence.to_string())
}

/// One line of prose, or one table, with its styles applied.
#[derive(Default)]
struct Prose {
    /// What starts the first row.
    first_margin: String,
    /// What starts the others.
    margin: String,
    text: String,
    cells: Vec<Vec<String>>,
    /// The text holds a mark that more text could turn into a style or a link.
    has_open_markup: bool,
}

impl Prose {
    fn parse(source: &str) -> Self {
        let content = source.trim_start();
        let indent = &source[..source.len() - content.len()];
        let mut prose = Self { first_margin: indent.into(), margin: indent.into(), ..Self::default() };
        let mut styles = vec![Style::new()];
        let mut addresses = Vec::new();
        for event in Parser::new_ext(content, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            let current = styles.last().cloned().unwrap_or_default();
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    addresses.push(dest_url);
                    styles.push(current.underlined());
                }
                Event::Start(tag) => styles.push(prose.open(&tag, current)),
                Event::End(tag) => {
                    styles.pop();
                    if tag == TagEnd::TableCell
                        && let Some(row) = prose.cells.last_mut()
                    {
                        row.push(take(&mut prose.text));
                    } else if matches!(tag, TagEnd::Link | TagEnd::Image)
                        && let Some(address) = addresses.pop().filter(|address| !prose.ends_with(address))
                    {
                        prose.write(&format!(" ({address})"), &Style::new().dim());
                    }
                }
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    prose.has_open_markup |=
                        text.contains(['*', '`', '[', '~', '<']) || text.split(' ').any(|word| word.starts_with('_'));
                    prose.write(&text, &current);
                }
                Event::Code(code) => prose.write(&code, &current.cyan()),
                Event::Rule => prose.write(&"─".repeat(RULE_COLUMNS), &current.dim()),
                _ => {}
            }
        }
        // Such as a link's definition, or a fence in a quote.
        if prose.text.is_empty() && prose.first_margin == indent {
            prose.text = content.into();
        }
        prose
    }

    /// Gives the style of the tag's content.
    fn open(&mut self, tag: &Tag, outer: Style) -> Style {
        let mut mark = |first: String, others: String| {
            self.first_margin += &first;
            self.margin += &others;
        };
        match tag {
            Tag::List(None) => mark("• ".into(), "  ".into()),
            Tag::List(Some(number)) => mark(format!("{number}. "), " ".repeat(number.to_string().len() + 2)),
            Tag::BlockQuote(_) => mark("│ ".into(), "│ ".into()),
            Tag::TableHead | Tag::TableRow => self.cells.push(Vec::new()),
            _ => {}
        }
        match tag {
            Tag::Heading { .. } | Tag::TableHead => outer.bold().underlined(),
            Tag::Strong => outer.bold(),
            Tag::Emphasis => outer.italic(),
            Tag::Strikethrough => outer.strikethrough(),
            _ => outer,
        }
    }

    /// Each word is styled by itself, so that a row can end after any. An entity can spell a control character.
    fn write(&mut self, text: &str, style: &Style) {
        let styled = |word: &str| if word.is_empty() { String::new() } else { style.apply_to(word).to_string() };
        self.text += &inert(text).split([' ', '\n']).map(styled).collect::<Vec<_>>().join(" ");
    }

    fn ends_with(&self, text: &str) -> bool {
        inert(&self.text).ends_with(text)
    }

    fn wrapped(&self, columns: usize) -> Vec<String> {
        wrap(&format!("{}{}", self.first_margin, self.text.trim_end()), &self.margin, columns)
    }
}

/// Breaks a styled line at spaces. Every row but the first starts with `margin`.
pub fn wrap(line: &str, margin: &str, columns: usize) -> Vec<String> {
    let margin_columns = measure_text_width(margin);
    let mut rows = Vec::new();
    let mut row = String::new();
    let mut used = 0;
    for word in line.split_inclusive(' ') {
        let width = measure_text_width(word.trim_end());
        if width > 0 && used > margin_columns && used + width > columns {
            rows.push(std::mem::replace(&mut row, margin.into()).trim_end().into());
            used = margin_columns;
        }
        row.push_str(word);
        used += width + 1;
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "\n# Plan\r\n\n\n\
        First **prune all of the old pear trees** and then read `snake_case * 2` in [the long guide](http://x.test/g).\n\
        Leave _every one of the young apple trees_ as it is, for now.\n\
        - one item that is long enough to wrap\n  12. nested\n> quoted words that are long enough\n\n\
        | Tree | Age |\n|---|---|\n| 灯 | `10` |\n| apricot |\n\n\
        ````md\n```\n  **kept** as it is, however long the line\n````\nVec<u8> <http://x.test>";
    const ROWS: &str = "Plan\n\n\
        First prune all of the\nold pear trees and then\nread snake_case * 2 in\nthe long guide\n(http://x.test/g).\n\
        Leave every one of the\nyoung apple trees as it\nis, for now.\n\
        • one item that is long\n  enough to wrap\n  12. nested\n│ quoted words that are\n│ long enough\n\n\
        Tree     Age\n灯       10\napricot\n\n\
        ```\n  **kept** as it is, however long the line\n\nVec<u8> http://x.test";

    fn rendered(source: &str, piece_chars: usize) -> String {
        let (mut markdown, chars) = (Markdown::new(24), source.chars().collect::<Vec<_>>());
        let rows: Vec<_> =
            chars.chunks(piece_chars).flat_map(|piece| markdown.push(&String::from_iter(piece))).collect();
        [rows, markdown.finish()].concat().join("\n")
    }

    #[test]
    fn the_rows_do_not_depend_on_how_the_text_is_cut() {
        for piece_chars in 1..=SOURCE.len() {
            assert_eq!(inert(&rendered(SOURCE, piece_chars)), ROWS, "in pieces of {piece_chars}");
        }
    }

    #[test]
    fn a_row_comes_before_its_paragraph_ends() {
        assert_eq!(Markdown::new(12).push("one two three four fi"), ["one two"]);
    }

    #[test]
    fn a_long_word_stays_beside_its_name() {
        assert_eq!(wrap("main  /a/very/long/path ends", "      ", 12), ["main  /a/very/long/path", "      ends"]);
    }

    #[test]
    fn a_table_that_is_too_wide_becomes_records() {
        let table = "| Tree | Care |\n|-|-|\n| pear | prune it hard in the winter |\n| fig | none |";
        assert_eq!(
            inert(&rendered(table, 5)),
            "Tree: pear\nCare: prune it hard in\n  the winter\n\nTree: fig\nCare: none"
        );
    }

    #[test]
    fn no_control_character_gets_through() {
        for piece_chars in 1..10 {
            assert_eq!(rendered("a\x1b[2Jb &#27;[2Jc&#7;", piece_chars), "ab [2Jc");
        }
    }
}
