//! Finds what was meant as results but stands in no table of results, so that it would otherwise be
//! left out in silence.

use super::columns::{RESULT_COLUMNS, TableKind, count_columns};
use super::html::without_comments;
use super::markdown::{BlockContent, MarkdownBlock, MarkdownTable};
use super::rows::{is_result, resembles_result_row};
use crate::document::SpannedError;

/// Among results, a line with this many cells is taken for a row if one of them is a result.
const MIN_CELLS_OF_ROW: usize = 3;

/// What is known of the section that a block stands in.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// Whether the heading names a task.
    pub is_task: bool,
    /// Whether the section has a table of results or of totals.
    pub has_table: bool,
}

/// Refuses `block`, which is no table of results or totals, if it seems to hold results after all.
pub fn require_no_stray_results(
    block: &MarkdownBlock,
    page: &str,
    surroundings: Surroundings,
) -> Result<(), SpannedError> {
    let source = &page[block.span.clone()];
    let error =
        |message: &str, help: &str| SpannedError::new(block.span.clone(), message).help(help);
    let has_row = |text: &str| text.lines().any(|line| is_row(line, surroundings));

    match &block.content {
        BlockContent::Table(table) if has_results(table, surroundings) => Err(table.header.error(
            "this looks like a results table, but lacks one of the columns Group, Name, Result \
             and Rank",
            "give its header those four names",
        )),
        BlockContent::Html(shown)
            if is_html_table(source) && (surroundings.is_task || shown.contains("Rank")) =>
        {
            Err(error(
                "this table is written in HTML, which `import` does not read",
                "write it as a Markdown table",
            ))
        }
        // A `|` in a heading comes from a row that a line of dashes has underlined.
        BlockContent::Line(shown) | BlockContent::Html(shown) | BlockContent::Heading(shown)
            if has_row(shown) =>
        {
            Err(error(
                "this looks like a row of results, but GitHub shows it as plain text",
                "a table needs a blank line above it, a header, a line of dashes with as many \
                 cells, and no blank line or comment between its rows",
            ))
        }
        BlockContent::IndentedCode
            if surroundings.is_task && has_row(source) && !is_example(source, surroundings) =>
        {
            Err(error(
                "this looks like rows of results, but GitHub shows them as code",
                "take out the indentation; or, if they are an example, put them between two lines \
                 of ```",
            ))
        }
        _ => Ok(()),
    }
}

/// Whether a table lacks only one of the columns, or has its real header or results in some row.
fn has_results(table: &MarkdownTable, surroundings: Surroundings) -> bool {
    let is_missing = |name: &&str| count_columns(&table.header.cells, name) == 0;
    if RESULT_COLUMNS.into_iter().filter(is_missing).count() <= 1 {
        return true;
    }

    let mut all_rows = [&table.header].into_iter().chain(&table.rows);
    all_rows.any(|row| {
        is_header(&row.cells) || (surroundings.is_task && resembles_result_row(&row.cells))
    })
}

fn is_html_table(source: &str) -> bool {
    let html = without_comments(source).to_lowercase();
    html.contains("<td") || html.contains("<th")
}

/// Code is an example if it is a whole table, and stands beside the section's real one.
fn is_example(code: &str, surroundings: Surroundings) -> bool {
    let first_line = code.lines().next();
    surroundings.has_table && first_line.is_some_and(|line| is_header(&split_cells(line)))
}

fn is_row(line: &str, surroundings: Surroundings) -> bool {
    let cells = split_cells(line);
    if is_header(&cells) || resembles_result_row(&cells) {
        return true;
    }
    let is_among_results = surroundings.is_task || surroundings.has_table;
    is_among_results && cells.len() >= MIN_CELLS_OF_ROW && cells.iter().any(|cell| is_result(cell))
}

fn is_header(cells: &[String]) -> bool {
    TableKind::of(cells).is_some()
}

fn split_cells(line: &str) -> Vec<String> {
    let line = line.trim();
    let line = line.strip_prefix('|').unwrap_or(line);
    let cells = line.split_terminator('|');
    cells.map(|cell| cell.trim().to_owned()).collect()
}
