//! Finds what was meant as results but stands in no results table, and would otherwise be left out in silence.

use super::markdown::{BlockContent, MarkdownBlock, Table, without_comments};
use super::rows::{self, Layout, RESULT_COLUMNS};
use crate::document::Mistake;

/// What is known of the section that a block stands in.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// The heading names a task.
    pub is_task: bool,
    /// The section has a table of results or of totals.
    pub has_table: bool,
}

/// Refuses a block that holds results, for a caller that does not read it as a table.
pub fn require_none(
    block: &MarkdownBlock,
    page: &str,
    surroundings: Surroundings,
) -> Result<(), Mistake> {
    let source = &page[block.span.clone()];
    let wrong =
        |message: &str, help: &str| Err(Mistake::new(block.span.clone(), message).help(help));
    let has_row = |text: &str| text.lines().any(|line| is_row(line, surroundings));
    match &block.content {
        BlockContent::Table(table) if has_results(table, surroundings) => {
            let message = "this looks like a results table, but lacks one of the columns Group, Name, Result and Rank";
            Err(Mistake::new(table.header.span.clone(), message)
                .help("give its header those four names"))
        }
        BlockContent::Html(shown)
            if is_html_table(source) && (surroundings.is_task || shown.contains("Rank")) =>
        {
            wrong(
                "this table is written in HTML, which `import` does not read",
                "write it as a Markdown table",
            )
        }
        // A `|` in a heading is a row that a line of dashes has underlined.
        BlockContent::Line(shown) | BlockContent::Html(shown) | BlockContent::Heading(shown)
            if has_row(shown) =>
        {
            wrong(
                "this looks like a row of results, but GitHub shows it as plain text",
                "a table needs a blank line above it, a header, a line of dashes with as many cells, and no blank line or \
             comment between its rows",
            )
        }
        BlockContent::IndentedCode
            if surroundings.is_task && has_row(source) && !is_example(source, surroundings) =>
        {
            wrong(
                "this looks like rows of results, but GitHub shows them as code",
                "take out the indentation; or, if they are an example, put them between two lines of ```",
            )
        }
        _ => Ok(()),
    }
}

fn has_results(table: &Table, surroundings: Surroundings) -> bool {
    let header = &table.header.cells;
    let named = RESULT_COLUMNS
        .iter()
        .filter(|name| header.iter().any(|cell| cell.eq_ignore_ascii_case(name)));
    let mut all_rows = [&table.header].into_iter().chain(&table.rows);
    named.count() + 1 >= RESULT_COLUMNS.len()
        || all_rows.any(|row| {
            Layout::of(&row.cells).is_some()
                || (surroundings.is_task && rows::resembles_result(&row.cells))
        })
}

fn is_html_table(source: &str) -> bool {
    let html = without_comments(source).to_lowercase();
    html.contains("<td") || html.contains("<th")
}

/// A whole table, beside the section's real one.
fn is_example(code: &str, surroundings: Surroundings) -> bool {
    surroundings.has_table
        && code
            .lines()
            .next()
            .is_some_and(|line| Layout::of(&cells(line)).is_some())
}

fn is_row(line: &str, surroundings: Surroundings) -> bool {
    let cells = cells(line);
    let is_among_results = surroundings.is_task || surroundings.has_table;
    Layout::of(&cells).is_some()
        || rows::resembles_result(&cells)
        || (is_among_results && cells.len() >= 3 && cells.iter().any(|cell| rows::is_result(cell)))
}

fn cells(line: &str) -> Vec<String> {
    let line = line.trim();
    line.strip_prefix('|')
        .unwrap_or(line)
        .split_terminator('|')
        .map(|cell| cell.trim().to_owned())
        .collect()
}
