//! Recognises the two kinds of published table by the names of their columns.

use super::markdown::{BlockContent, MarkdownBlock, MarkdownTable};

/// The columns that make a table one of results.
pub const RESULT_COLUMNS: [&str; 4] = ["Group", "Name", "Result", "Rank"];
/// The columns that make a table one of totals.
const TOTAL_COLUMNS: [&str; 4] = ["Group", "Name", "Passed", "Score"];

/// Where the four named columns are in a table, which may have them in any order, and others too.
pub type ColumnIndices = [usize; 4];

/// What a table holds, and in which of its columns.
#[derive(Clone, Copy)]
pub enum TableKind {
    /// One task's results: a group, a name, a result and a Rank.
    Results(ColumnIndices),
    /// The totals over all tasks: a group, a name, a number of passes and a score.
    Totals(ColumnIndices),
}

impl TableKind {
    /// The kind of the table that has these cells for its header, if it is of either kind.
    pub fn of(header: &[String]) -> Option<Self> {
        if let Some(indices) = find_columns(header, RESULT_COLUMNS) {
            return Some(Self::Results(indices));
        }
        find_columns(header, TOTAL_COLUMNS).map(Self::Totals)
    }
}

/// A table of results or of totals.
pub struct PublishedTable<'b> {
    /// The table's header and rows.
    pub table: &'b MarkdownTable,
    /// What the table holds.
    pub kind: TableKind,
}

impl<'b> PublishedTable<'b> {
    /// The table that `block` is, if it is one of results or of totals.
    pub fn of(block: &'b MarkdownBlock) -> Option<Self> {
        let BlockContent::Table(table) = &block.content else {
            return None;
        };
        let kind = TableKind::of(&table.header.cells)?;
        Some(Self { table, kind })
    }
}

/// The table that `block` is, if it is one of results or of totals.
pub fn table_in(block: &MarkdownBlock) -> Option<&MarkdownTable> {
    PublishedTable::of(block).map(|published| published.table)
}

/// How many of the header's cells have the column's `name`, in any letter case.
pub fn count_columns(header: &[String], name: &str) -> usize {
    let named = header.iter().filter(|cell| cell.eq_ignore_ascii_case(name));
    named.count()
}

fn find_columns(header: &[String], names: [&str; 4]) -> Option<ColumnIndices> {
    let mut indices = ColumnIndices::default();
    for (index, name) in indices.iter_mut().zip(names) {
        *index = header
            .iter()
            .position(|cell| cell.eq_ignore_ascii_case(name))?;
    }
    Some(indices)
}
