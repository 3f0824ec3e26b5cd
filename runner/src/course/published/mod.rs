//! Reads the Markdown tables that a course has published.

pub mod markdown;
mod rows;
mod strays;

use markdown::{BlockContent, MarkdownBlock, Row, Table};
use rows::{Layout, RESULT_COLUMNS};
use strays::Surroundings;

use crate::course::Entrant;
use crate::document::{Mistake, Span};
use crate::outcome::Verdict;
use crate::spec::Task;

/// A line above a table is its caption if it has no more words than this.
const CAPTION_WORDS: usize = 5;

/// What stands in place of a result that came after the deadline.
pub const LATE: &str = "LATE";

#[derive(Default)]
pub struct Published {
    pub boards: Vec<PublishedBoard>,
    pub totals: Vec<PublishedTotal>,
}

pub struct PublishedBoard {
    /// The task's folder or name.
    pub heading: String,
    pub span: Span,
    pub rows: Vec<PublishedRow>,
}

pub struct PublishedRow {
    pub entrant: Entrant,
    pub span: Span,
    pub verdict: Verdict,
    pub seconds: Option<f64>,
    pub rank: Option<u32>,
}

pub struct PublishedTotal {
    pub group: String,
    pub student: String,
    pub passed: usize,
    pub score: f64,
}

/// A heading, and the blocks from there to the next one.
struct Section<'p> {
    page: &'p str,
    /// Empty above the first heading.
    title: &'p str,
    blocks: &'p [MarkdownBlock],
}

impl Published {
    /// The tables under one title make one board.
    pub fn parse(page: &str, tasks: &[Task]) -> Result<Self, Mistake> {
        let mut published = Self::default();
        for section in sections(page, &markdown::blocks(page)) {
            published.read_section(&section, tasks)?;
        }
        Ok(published)
    }

    fn read_section(&mut self, section: &Section, tasks: &[Task]) -> Result<(), Mistake> {
        let surroundings = Surroundings {
            is_task: tasks.iter().any(|task| is_called(task, section.title)),
            has_table: section.blocks.iter().any(|block| layout(block).is_some()),
        };
        let mut results: Option<Vec<PublishedRow>> = None;
        // What the page shows between the last results table, or the heading, and the block in hand.
        let mut text_above = Vec::new();
        for block in section.blocks {
            match layout(block) {
                Some((table, Layout::Totals(columns))) => {
                    for row in filled_rows(table) {
                        self.totals.push(rows::total(row, columns)?);
                    }
                }
                Some((table, Layout::Results(columns))) => {
                    section.require_clear_header(&table.header)?;
                    let rows = filled_rows(table)
                        .map(|row| rows::result(row, columns))
                        .collect::<Result<Vec<_>, _>>()?;
                    let earlier = results.get_or_insert_default();
                    if is_another_tasks(&text_above, section.title, tasks)
                        || is_set_apart(&text_above, earlier, &rows)
                    {
                        let message = format!(
                            "this table is under the heading `{}`, but the text above it may give it to another task",
                            section.title
                        );
                        return Err(Mistake::new(table.header.span.clone(), message)
                            .help("put a heading that names its task just above it"));
                    }
                    earlier.extend(rows);
                    text_above.clear();
                }
                None => {
                    strays::require_none(block, section.page, surroundings)?;
                    if let BlockContent::Line(text) | BlockContent::Html(text) = &block.content {
                        text_above.extend(text.lines());
                    }
                }
            }
        }
        let Some(rows) = results else { return Ok(()) };
        match self
            .boards
            .iter_mut()
            .find(|board| board.heading == section.title)
        {
            Some(board) => board.rows.extend(rows),
            None => {
                let span = section.blocks[0].span.clone();
                self.boards.push(PublishedBoard {
                    heading: section.title.into(),
                    span,
                    rows,
                });
            }
        }
        Ok(())
    }
}

impl Section<'_> {
    /// Refuses a results table whose task or whose columns would have to be guessed.
    fn require_clear_header(&self, header: &Row) -> Result<(), Mistake> {
        let wrong = |message: String, help: &str| {
            Err(Mistake::new(header.span.clone(), message).help(help))
        };
        if self.title.is_empty() {
            return wrong(
                "this table has no heading".into(),
                "put one above it that starts with its task's folder",
            );
        }
        for name in RESULT_COLUMNS {
            if header
                .cells
                .iter()
                .filter(|cell| cell.eq_ignore_ascii_case(name))
                .count()
                > 1
            {
                return wrong(
                    format!("this table has two columns named {name}"),
                    "rename the one that does not count",
                );
            }
        }
        Ok(())
    }
}

/// The titles under which the page has results, whether or not it could be imported.
pub fn result_titles(page: &str) -> Vec<String> {
    let has_results = |section: &Section| {
        section
            .blocks
            .iter()
            .any(|block| matches!(layout(block), Some((_, Layout::Results(_)))))
    };
    sections(page, &markdown::blocks(page))
        .filter(has_results)
        .map(|section| section.title.into())
        .collect()
}

/// The block's table, if it is one of results or of totals.
pub fn table_in(block: &MarkdownBlock) -> Option<&Table> {
    layout(block).map(|(table, _)| table)
}

fn layout(block: &MarkdownBlock) -> Option<(&Table, Layout)> {
    let BlockContent::Table(table) = &block.content else {
        return None;
    };
    Some((table, Layout::of(&table.header.cells)?))
}

fn sections<'p>(page: &'p str, blocks: &'p [MarkdownBlock]) -> impl Iterator<Item = Section<'p>> {
    blocks
        .chunk_by(|_, next| !matches!(next.content, BlockContent::Heading(_)))
        .map(move |blocks| {
            let title = match &blocks[0].content {
                // The benchmark's size follows in brackets.
                BlockContent::Heading(heading) => heading
                    .split_once(" (")
                    .map_or(heading.as_str(), |(name, _)| name.trim_end()),
                _ => "",
            };
            Section {
                page,
                title,
                blocks,
            }
        })
}

/// A long table may repeat its header.
fn filled_rows(table: &Table) -> impl Iterator<Item = &Row> {
    table
        .rows
        .iter()
        .filter(|row| !rows::is_filler(row) && row.cells != table.header.cells)
}

fn is_called(task: &Task, title: &str) -> bool {
    task.folder == title || task.name == title
}

/// Whether a caption, such as a line in bold, names a task other than the heading's.
fn is_another_tasks(text_above: &[&str], title: &str, tasks: &[Task]) -> bool {
    let captions = text_above
        .iter()
        .filter(|line| line.split_whitespace().count() <= CAPTION_WORDS);
    let mut words =
        captions.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)));
    words.any(|word| {
        tasks
            .iter()
            .any(|task| is_called(task, word) && !is_called(task, title))
    })
}

/// Each group may have a table of its own. A second table of one group, under text of its own, is something else.
fn is_set_apart(text_above: &[&str], earlier: &[PublishedRow], rows: &[PublishedRow]) -> bool {
    let shares_group = |row: &PublishedRow| {
        earlier
            .iter()
            .any(|other| other.entrant.group() == row.entrant.group())
    };
    !text_above.is_empty() && rows.iter().any(shares_group)
}
