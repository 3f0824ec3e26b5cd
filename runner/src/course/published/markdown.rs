//! A Markdown page as GitHub shows it: a flat list of blocks, each with its place in the source.

use pulldown_cmark::{CodeBlockKind, Event, OffsetIter, Options, Parser, Tag, TagEnd};

use crate::document::Span;

/// Tags that change only how text looks. Any other stays in the text, so that `1<sup>2</sup>` is never read as 12.
const STYLE_TAGS: [&str; 11] = [
    "a", "b", "code", "em", "font", "i", "kbd", "span", "strong", "tt", "u",
];

pub struct MarkdownBlock {
    pub span: Span,
    pub content: BlockContent,
}

pub enum BlockContent {
    /// In Markdown or in HTML.
    Heading(String),
    /// One line of a paragraph, without its markup.
    Line(String),
    Table(Table),
    /// The text that a block of HTML shows. A comment shows none.
    Html(String),
    IndentedCode,
    FencedCode,
    Rule,
}

pub struct Table {
    pub header: Row,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub span: Span,
    /// Without the empty cells that pad a short row.
    pub cells: Vec<String>,
    /// GitHub hides the cells beyond the header's last.
    pub has_hidden_cells: bool,
}

/// Quotations and lists are opened up, so their blocks stand among the others.
pub fn blocks(page: &str) -> Vec<MarkdownBlock> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES;
    let mut reader = Reader {
        page,
        events: Parser::new_ext(page, options).into_offset_iter(),
        blocks: Vec::new(),
    };
    reader.read_page();
    reader.blocks
}

struct Reader<'a> {
    page: &'a str,
    events: OffsetIter<'a>,
    blocks: Vec<MarkdownBlock>,
}

impl Reader<'_> {
    fn push(&mut self, span: Span, content: BlockContent) {
        self.blocks.push(MarkdownBlock {
            span: self.trimmed(span),
            content,
        });
    }

    fn trimmed(&self, span: Span) -> Span {
        span.start..span.start + self.page[span].trim_end().len()
    }

    fn read_page(&mut self) {
        let mut line: Option<(Span, String)> = None;
        while let Some((event, span)) = self.events.next() {
            if continues_line(&event) {
                let (place, text) = line.get_or_insert((span.clone(), String::new()));
                place.end = span.end;
                *text += shown_text(&event);
                continue;
            }
            if let Some((place, text)) = line.take() {
                self.push(place, BlockContent::Line(text.trim().into()));
            }
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    let title = self.text_until(TagEnd::Heading(level));
                    self.push(span, BlockContent::Heading(title));
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    self.text_until(TagEnd::CodeBlock);
                    let is_fenced = matches!(kind, CodeBlockKind::Fenced(_));
                    self.push(
                        span,
                        if is_fenced {
                            BlockContent::FencedCode
                        } else {
                            BlockContent::IndentedCode
                        },
                    );
                }
                Event::Start(Tag::Table(_)) => self.read_table(),
                Event::Start(Tag::HtmlBlock) => self.read_html(span),
                Event::Rule => self.push(span, BlockContent::Rule),
                _ => {}
            }
        }
    }

    fn text_until(&mut self, end: TagEnd) -> String {
        let mut text = String::new();
        while let Some((event, _)) = self.events.next() {
            match event {
                Event::End(tag) if tag == end => break,
                // An image's description is not shown.
                Event::Start(Tag::Image { .. }) => {
                    self.events
                        .find(|(event, _)| *event == Event::End(TagEnd::Image));
                }
                _ => text += shown_text(&event),
            }
        }
        text.trim().into()
    }

    fn read_table(&mut self) {
        let mut rows = Vec::new();
        while let Some((Event::Start(Tag::TableHead | Tag::TableRow), span)) = self.events.next() {
            rows.push(self.read_row(span));
        }
        // Text that follows a table with no blank line is shown as rows, but holds no results.
        let with_cells = rows
            .iter()
            .rposition(|row| self.page[row.span.clone()].contains('|'))
            .unwrap_or(0);
        let following_text = rows.split_off(with_cells + 1);

        let header = rows.remove(0);
        // The line of dashes is no row, and ends a table that has none.
        let dashes: usize = self.page[header.span.end..]
            .split_inclusive('\n')
            .take(2)
            .map(str::len)
            .sum();
        let end = rows
            .last()
            .map_or(header.span.end + dashes, |row| row.span.end);
        self.push(
            header.span.start..end,
            BlockContent::Table(Table { header, rows }),
        );
        for row in following_text {
            self.push(row.span, BlockContent::Line(row.cells.concat()));
        }
    }

    fn read_row(&mut self, span: Span) -> Row {
        let mut cells = Vec::new();
        let mut shown_end = span.start;
        while let Some((Event::Start(Tag::TableCell), cell)) = self.events.next() {
            let text = self.text_until(TagEnd::TableCell);
            if cell.start < span.end {
                cells.push(text);
                shown_end = cell.end;
            }
        }
        let rest = without_comments(&self.page[shown_end..span.end]);
        let has_hidden_cells = rest.contains(|c: char| c != '|' && !c.is_whitespace());
        Row {
            span: self.trimmed(span),
            cells,
            has_hidden_cells,
        }
    }

    fn read_html(&mut self, span: Span) {
        let html = without_comments(&self.page[span.clone()]);
        let mut pieces = html.split('<');
        let mut shown = pieces.next().unwrap_or_default().to_owned();
        let mut heading = None;
        for piece in pieces {
            let (tag, text) = piece.split_once('>').unwrap_or(("", piece));
            if matches!(tag_name(tag).as_bytes(), [b'h', b'1'..=b'6']) {
                if tag.starts_with('/') {
                    let title = heading
                        .take()
                        .map(|start| shown.split_off(start))
                        .unwrap_or_default();
                    self.push(span.clone(), BlockContent::Heading(title.trim().into()));
                } else {
                    heading = Some(shown.len());
                }
            }
            shown += text;
        }
        self.push(span, BlockContent::Html(shown.trim().into()));
    }
}

fn continues_line(event: &Event) -> bool {
    let is_inline = |tag: TagEnd| {
        matches!(
            tag,
            TagEnd::Emphasis
                | TagEnd::Strong
                | TagEnd::Strikethrough
                | TagEnd::Link
                | TagEnd::Image
        )
    };
    match event {
        Event::Start(tag) => is_inline(tag.to_end()),
        Event::End(tag) => is_inline(*tag),
        Event::Text(_) | Event::Code(_) | Event::InlineHtml(_) | Event::FootnoteReference(_) => {
            true
        }
        _ => false,
    }
}

fn shown_text<'e>(event: &'e Event) -> &'e str {
    match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak | Event::HardBreak => " ",
        // Text that is struck out no longer says what it did, so it keeps its HTML tags.
        Event::Start(Tag::Strikethrough) => "<del>",
        Event::End(TagEnd::Strikethrough) => "</del>",
        Event::InlineHtml(html) if html.starts_with("<!--") => "",
        Event::InlineHtml(html) => match tag_name(html).as_str() {
            "br" => " ",
            name if STYLE_TAGS.contains(&name) => "",
            _ => html,
        },
        _ => "",
    }
}

fn tag_name(tag: &str) -> String {
    tag.trim_start_matches(['<', '/'])
        .chars()
        .take_while(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_lowercase()
}

pub fn without_comments(html: &str) -> String {
    let mut kept = String::new();
    let mut rest = html;
    while let Some((before, comment)) = rest.split_once("<!--") {
        kept += before;
        rest = comment.split_once("-->").map_or("", |(_, after)| after);
    }
    kept + rest
}

// TRANSITIONAL: use the names on the left.
pub use {BlockContent as Content, MarkdownBlock as Block};
