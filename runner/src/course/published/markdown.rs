//! A Markdown page as GitHub shows it: a flat list of blocks, each with its place in the source.

use pulldown_cmark::{CodeBlockKind, Event, OffsetIter, Options, Parser, Tag, TagEnd};

use super::html::{self, ShownHtml};
use crate::document::{Span, SpannedError};

/// One part of a page that stands on lines of its own.
pub struct MarkdownBlock {
    /// Where the block is in the page's source, without the white space at its end.
    pub span: Span,
    /// What the block shows.
    pub content: BlockContent,
}

/// What a block of a page shows. All text is without its markup.
pub enum BlockContent {
    /// A heading of any level, in Markdown or in HTML.
    Heading(String),
    /// One line of a paragraph.
    Line(String),
    /// A Markdown table.
    Table(MarkdownTable),
    /// The text of a block of HTML, outside its headings. A comment has none.
    Html(String),
    /// Code that is marked by its indentation.
    IndentedCode,
    /// Code between two lines of backticks or tildes.
    FencedCode,
    /// A horizontal rule.
    Rule,
}

/// A table, as GitHub shows it.
pub struct MarkdownTable {
    /// The row above the line of dashes.
    pub header: MarkdownRow,
    /// The rows below the line of dashes.
    pub rows: Vec<MarkdownRow>,
}

/// One row of a table.
pub struct MarkdownRow {
    /// Where the row is in the page's source.
    pub span: Span,
    /// The text of each cell, without the empty cells that pad a short row.
    pub cells: Vec<String>,
    /// Whether the source has more cells than the header. GitHub hides those.
    pub has_hidden_cells: bool,
}

impl MarkdownRow {
    /// An error that points at this row.
    pub(super) fn error(&self, message: impl Into<String>, help: &str) -> SpannedError {
        SpannedError::new(self.span.clone(), message).help(help)
    }
}

/// The blocks of `page`, in order. Those inside quotations and lists stand among the others.
pub fn blocks(page: &str) -> Vec<MarkdownBlock> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES;
    let mut reader = BlockReader {
        page,
        events: Parser::new_ext(page, options).into_offset_iter(),
        blocks: Vec::new(),
    };
    reader.read_page();
    reader.blocks
}

/// Turns the Markdown parser's events into blocks.
struct BlockReader<'a> {
    page: &'a str,
    events: OffsetIter<'a>,
    blocks: Vec<MarkdownBlock>,
}

/// A line of a paragraph, as far as it has been read.
struct OpenLine {
    span: Span,
    text: String,
}

impl BlockReader<'_> {
    fn read_page(&mut self) {
        let mut open_line: Option<OpenLine> = None;
        while let Some((event, span)) = self.events.next() {
            if continues_line(&event) {
                let line = open_line.get_or_insert(OpenLine {
                    span: span.clone(),
                    text: String::new(),
                });
                line.span.end = span.end;
                line.text += shown_text(&event);
                continue;
            }
            if let Some(line) = open_line.take() {
                self.push(line.span, BlockContent::Line(line.text.trim().into()));
            }
            self.read_block(event, span);
        }
    }

    /// Reads the block that `event` starts, if it starts one of the kinds that are kept.
    fn read_block(&mut self, event: Event, span: Span) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let title = self.text_until(TagEnd::Heading(level));
                self.push(span, BlockContent::Heading(title));
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                self.skip_until(TagEnd::CodeBlock);
                let content = match kind {
                    CodeBlockKind::Fenced(_) => BlockContent::FencedCode,
                    CodeBlockKind::Indented => BlockContent::IndentedCode,
                };
                self.push(span, content);
            }
            Event::Start(Tag::HtmlBlock) => {
                let shown = ShownHtml::of(&self.page[span.clone()]);
                for title in shown.headings {
                    self.push(span.clone(), BlockContent::Heading(title));
                }
                self.push(span, BlockContent::Html(shown.text));
            }
            Event::Start(Tag::Table(_)) => self.read_table(),
            Event::Rule => self.push(span, BlockContent::Rule),
            _ => {}
        }
    }

    fn read_table(&mut self) {
        let mut rows = Vec::new();
        while let Some((Event::Start(Tag::TableHead | Tag::TableRow), span)) = self.events.next() {
            rows.push(self.read_row(span));
        }
        let header = rows.remove(0);

        // Text that follows a table with no blank line is shown as rows, but holds no results.
        let has_bar = |row: &MarkdownRow| self.page[row.span.clone()].contains('|');
        let row_count = rows.iter().rposition(has_bar).map_or(0, |last| last + 1);
        let following_text = rows.split_off(row_count);

        let end = match rows.last() {
            Some(last) => last.span.end,
            None => self.end_of_dashes(&header),
        };
        let span = header.span.start..end;
        self.push(span, BlockContent::Table(MarkdownTable { header, rows }));
        for row in following_text {
            self.push(row.span, BlockContent::Line(row.cells.concat()));
        }
    }

    /// Where the line of dashes under `header` ends. The parser gives no event for that line.
    fn end_of_dashes(&self, header: &MarkdownRow) -> usize {
        let lines = self.page[header.span.end..].split_inclusive('\n');
        // The first of these is the end of the header's own line.
        let length: usize = lines.take(2).map(str::len).sum();
        header.span.end + length
    }

    fn read_row(&mut self, span: Span) -> MarkdownRow {
        let mut cells = Vec::new();
        let mut end_of_shown = span.start;
        while let Some((Event::Start(Tag::TableCell), cell)) = self.events.next() {
            let text = self.text_until(TagEnd::TableCell);
            let is_padding = cell.start >= span.end;
            if !is_padding {
                cells.push(text);
                end_of_shown = cell.end;
            }
        }

        let rest = html::without_comments(&self.page[end_of_shown..span.end]);
        MarkdownRow {
            span: self.trimmed(span),
            cells,
            has_hidden_cells: rest.contains(|c: char| c != '|' && !c.is_whitespace()),
        }
    }

    /// Takes the events up to and including `end`, and returns the text that they show.
    fn text_until(&mut self, end: TagEnd) -> String {
        let mut text = String::new();
        while let Some((event, _)) = self.events.next() {
            match event {
                Event::End(tag) if tag == end => break,
                // An image's description is not shown.
                Event::Start(Tag::Image { .. }) => self.skip_until(TagEnd::Image),
                _ => text += shown_text(&event),
            }
        }
        text.trim().into()
    }

    /// Takes the events up to and including `end`.
    fn skip_until(&mut self, end: TagEnd) {
        self.events.find(|(event, _)| *event == Event::End(end));
    }

    fn push(&mut self, span: Span, content: BlockContent) {
        let span = self.trimmed(span);
        self.blocks.push(MarkdownBlock { span, content });
    }

    fn trimmed(&self, span: Span) -> Span {
        let start = span.start;
        start..start + self.page[span].trim_end().len()
    }
}

/// Whether `event` belongs within a line of text.
fn continues_line(event: &Event) -> bool {
    match event {
        Event::Start(tag) => is_inline(tag.to_end()),
        Event::End(tag) => is_inline(*tag),
        Event::Text(_) | Event::Code(_) | Event::InlineHtml(_) | Event::FootnoteReference(_) => {
            true
        }
        _ => false,
    }
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(
        tag,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image
    )
}

fn shown_text<'e>(event: &'e Event) -> &'e str {
    match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak | Event::HardBreak => " ",
        // Text that is struck out no longer says what it did, so it is kept between HTML's tags.
        Event::Start(Tag::Strikethrough) => "<del>",
        Event::End(TagEnd::Strikethrough) => "</del>",
        Event::InlineHtml(tag) => html::inline_text(tag),
        _ => "",
    }
}
