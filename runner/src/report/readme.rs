//! The results section of a course's own page. Every byte outside it stays as it is.

use std::ops::Range;

use crate::course::published::markdown::{self, Block, Content};
use crate::course::published::table_in;

pub const BEGIN: &str = "<!-- `runner grade` rewrites from here. -->";
pub const END: &str = "<!-- `runner grade` rewrites up to here. -->";
const TITLES: [&str; 2] = ["Results", "Tasks Done"];
const COLUMNS: usize = 4;
const FOOTERS: [&str; 3] = ["Passed: ", "Total Passed: ", "Maximum Score: "];

pub enum Section {
    /// With its two marks.
    Marked(Range<usize>),
    /// Tables that the course kept by other means.
    Published(Range<usize>),
    Absent,
}

impl Section {
    /// Says why not, where it would have to guess.
    pub fn of(page: &[u8]) -> Result<Self, &'static str> {
        let page = as_text(page);
        let blocks = markdown::blocks(&page);
        let mut marks = Vec::new();
        for block in blocks
            .iter()
            .filter(|block| matches!(block.content, Content::Html(_)))
        {
            let mut start = whole_lines(&page, &block.span).start;
            for line in page[whole_lines(&page, &block.span)].split_inclusive('\n') {
                if [BEGIN, END].contains(&line.trim()) {
                    marks.push((line.trim(), start..start + line.len()));
                }
                start += line.len();
            }
        }
        match &marks[..] {
            [] => published(&page, &blocks),
            [(BEGIN, first), (END, last)] => Ok(Self::Marked(first.start..last.end)),
            _ => Err("its marks are not one pair"),
        }
    }

    pub fn replaced(&self, page: &[u8], tables: &str) -> Vec<u8> {
        let (place, gap) = match self {
            Self::Marked(place) | Self::Published(place) => (place.clone(), ""),
            Self::Absent if page.is_empty() => (0..0, ""),
            Self::Absent => (
                page.len()..page.len(),
                if page.ends_with(b"\n") { "\n" } else { "\n\n" },
            ),
        };
        let start = if page.starts_with("\u{feff}".as_bytes()) {
            place.start.max(3)
        } else {
            place.start
        };
        let is_crlf = page
            .split_inclusive(|&byte| byte == b'\n')
            .next()
            .is_some_and(|line| line.ends_with(b"\r\n"));
        let section = format!("{gap}{BEGIN}\n{tables}\n{END}\n")
            .replace('\n', if is_crlf { "\r\n" } else { "\n" });
        [&page[..start], section.as_bytes(), &page[place.end..]].concat()
    }
}

/// The page with every byte in its place, whatever its code page. A BOM becomes spaces, which Markdown passes over.
fn as_text(page: &[u8]) -> String {
    let mut text = String::new();
    for chunk in page.utf8_chunks() {
        text += chunk.valid();
        text += &"?".repeat(chunk.invalid().len());
    }
    match text.strip_prefix('\u{feff}') {
        Some(rest) => format!("   {rest}"),
        None => text,
    }
}

fn whole_lines(page: &str, span: &Range<usize>) -> Range<usize> {
    let start = page[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = page[span.end..]
        .find('\n')
        .map_or(page.len(), |at| span.end + at + 1);
    start..end
}

/// From the headings above the first table to the last table or footer, if nothing else stands among them.
fn published(page: &str, blocks: &[Block]) -> Result<Section, &'static str> {
    let is_table = |at: usize| blocks.get(at).and_then(table_in).is_some();
    let Some(first_table) = (0..blocks.len()).find(|&at| is_table(at)) else {
        return Ok(Section::Absent);
    };
    let is_own_heading = |at: usize| match &blocks[at].content {
        Content::Heading(text) => {
            is_table(at + 1) || TITLES.iter().any(|title| text.eq_ignore_ascii_case(title))
        }
        _ => false,
    };
    // A link's definition is no block, and shows only as text between two of them.
    let adjoins_next = |at: usize| {
        page.get(blocks[at].span.end..blocks[at + 1].span.start)
            .is_some_and(|between| between.trim().is_empty())
    };

    let mut first = first_table;
    while first > 0 && is_own_heading(first - 1) && adjoins_next(first - 1) {
        first -= 1;
    }
    let mut last = first_table;
    for (at, block) in blocks.iter().enumerate().skip(first_table) {
        if at > first_table && !adjoins_next(at - 1) {
            break;
        }
        match &block.content {
            Content::Table(table) if is_table(at) && table.header.cells.len() > COLUMNS => {
                return Err("a results table has a column that would be lost");
            }
            Content::Table(_) if is_table(at) => last = at,
            Content::Line(text) if FOOTERS.iter().any(|footer| text.starts_with(footer)) => {
                last = at
            }
            Content::Heading(_) if is_own_heading(at) => {}
            Content::Rule => {}
            _ => break,
        }
    }
    if (last + 1..blocks.len()).any(is_table) {
        return Err("other text stands between its results tables");
    }
    Ok(Section::Published(whole_lines(
        page,
        &(blocks[first].span.start..blocks[last].span.end),
    )))
}
