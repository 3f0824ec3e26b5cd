//! Finds and replaces the results section of a course's own README.
//!
//! Every byte outside the section stays as it is, whatever the page's encoding.

use std::ops::Range;

use crate::course::published::markdown::{self, BlockContent, MarkdownBlock};
use crate::course::published::table_in;

/// The line that stands above the section that the runner rewrites.
pub const BEGIN_MARK: &str = "<!-- `runner grade` rewrites from here. -->";
/// The line that stands below the section that the runner rewrites.
pub const END_MARK: &str = "<!-- `runner grade` rewrites up to here. -->";

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The headings, the width of the tables and the closing lines that a results section has.
const TITLES: [&str; 2] = ["Results", "Tasks Done"];
const COLUMNS: usize = 4;
const FOOTERS: [&str; 3] = ["Passed: ", "Total Passed: ", "Maximum Score: "];

/// Where a page has its results, as a range of bytes.
pub enum ResultsSection {
    /// The runner has written it before. The range includes both marks.
    Marked(Range<usize>),
    /// The course has kept these tables by other means.
    Published(Range<usize>),
    /// The page has no results yet.
    Absent,
}

impl ResultsSection {
    /// Finds the section of `page`. Where that would take a guess, the error says why.
    pub fn find(page: &[u8]) -> Result<Self, &'static str> {
        let text = as_text(page);
        let page = ParsedPage {
            blocks: markdown::blocks(&text),
            text: &text,
        };
        match page.marks().as_slice() {
            [] => page.published_section(),
            [first, last] if first.text == BEGIN_MARK && last.text == END_MARK => {
                Ok(Self::Marked(first.line.start..last.line.end))
            }
            _ => Err("its marks are not one pair"),
        }
    }

    /// A copy of `page` with `tables` between marks in place of this section, or else at its end.
    pub fn replace(&self, page: &[u8], tables: &str) -> Vec<u8> {
        let mut section = format!("{BEGIN_MARK}\n{tables}\n{END_MARK}\n");
        let mut replaced = match self {
            Self::Marked(range) | Self::Published(range) => range.clone(),
            Self::Absent => {
                section.insert_str(0, gap_after(page));
                page.len()..page.len()
            }
        };
        if page.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            replaced.start = replaced.start.max(BYTE_ORDER_MARK.len());
        }
        if has_crlf_line_ends(page) {
            section = section.replace('\n', "\r\n");
        }
        [
            &page[..replaced.start],
            section.as_bytes(),
            &page[replaced.end..],
        ]
        .concat()
    }
}

/// The line ends that leave one blank line after `page`.
fn gap_after(page: &[u8]) -> &'static str {
    match page.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    }
}

fn has_crlf_line_ends(page: &[u8]) -> bool {
    let first_line = page.split_inclusive(|&byte| byte == b'\n').next();
    first_line.is_some_and(|line| line.ends_with(b"\r\n"))
}

/// The page as text in which every byte keeps its offset, whatever its encoding. A byte order mark
/// becomes spaces, which Markdown passes over.
fn as_text(page: &[u8]) -> String {
    let mut text = String::new();
    for chunk in page.utf8_chunks() {
        text += chunk.valid();
        text += &"?".repeat(chunk.invalid().len());
    }
    match text.strip_prefix(BYTE_ORDER_MARK) {
        Some(rest) => " ".repeat(BYTE_ORDER_MARK.len()) + rest,
        None => text,
    }
}

struct ParsedPage<'a> {
    text: &'a str,
    blocks: Vec<MarkdownBlock>,
}

/// A line that is one of the two marks.
struct Mark<'a> {
    text: &'a str,
    line: Range<usize>,
}

impl ParsedPage<'_> {
    /// Only HTML blocks are searched, since a mark in a code block is merely quoted.
    fn marks(&self) -> Vec<Mark<'_>> {
        let mut marks = Vec::new();
        for block in &self.blocks {
            if !matches!(block.content, BlockContent::Html(_)) {
                continue;
            }
            let lines = self.whole_lines(block.span.clone());
            let mut start = lines.start;
            for line in self.text[lines].split_inclusive('\n') {
                let text = line.trim();
                if text == BEGIN_MARK || text == END_MARK {
                    marks.push(Mark {
                        text,
                        line: start..start + line.len(),
                    });
                }
                start += line.len();
            }
        }
        marks
    }

    /// The section from the headings above the first results table to the last table or footer.
    fn published_section(&self) -> Result<ResultsSection, &'static str> {
        let block_count = self.blocks.len();
        let Some(first_table) = (0..block_count).find(|&index| self.is_results_table(index)) else {
            return Ok(ResultsSection::Absent);
        };

        let mut first = first_table;
        while first > 0 && self.is_results_heading(first - 1) && self.adjoins_next(first - 1) {
            first -= 1;
        }
        let last = self.last_block_of_section(first_table)?;
        if (last + 1..block_count).any(|index| self.is_results_table(index)) {
            return Err("other text stands between its results tables");
        }

        let span = self.blocks[first].span.start..self.blocks[last].span.end;
        Ok(ResultsSection::Published(self.whole_lines(span)))
    }

    fn last_block_of_section(&self, first_table: usize) -> Result<usize, &'static str> {
        let mut last = first_table;
        for (index, block) in self.blocks.iter().enumerate().skip(first_table) {
            if index > first_table && !self.adjoins_next(index - 1) {
                break;
            }
            match &block.content {
                BlockContent::Table(table) if self.is_results_table(index) => {
                    if table.header.cells.len() > COLUMNS {
                        return Err("a results table has a column that would be lost");
                    }
                    last = index;
                }
                BlockContent::Line(text) if is_footer(text) => last = index,
                BlockContent::Heading(_) if self.is_results_heading(index) => {}
                BlockContent::Rule => {}
                _ => break,
            }
        }
        Ok(last)
    }

    fn is_results_table(&self, index: usize) -> bool {
        self.blocks.get(index).and_then(table_in).is_some()
    }

    fn is_results_heading(&self, index: usize) -> bool {
        let BlockContent::Heading(text) = &self.blocks[index].content else {
            return false;
        };
        self.is_results_table(index + 1)
            || TITLES.iter().any(|title| text.eq_ignore_ascii_case(title))
    }

    /// Whether only white space follows a block up to the next. A link's definition is no block,
    /// and shows only as text between two of them.
    fn adjoins_next(&self, index: usize) -> bool {
        let between = self.blocks[index].span.end..self.blocks[index + 1].span.start;
        self.text
            .get(between)
            .is_some_and(|text| text.trim().is_empty())
    }

    fn whole_lines(&self, span: Range<usize>) -> Range<usize> {
        let start = match self.text[..span.start].rfind('\n') {
            Some(line_end) => line_end + 1,
            None => 0,
        };
        let end = match self.text[span.end..].find('\n') {
            Some(distance) => span.end + distance + 1,
            None => self.text.len(),
        };
        start..end
    }
}

fn is_footer(line: &str) -> bool {
    FOOTERS.iter().any(|footer| line.starts_with(footer))
}
