//! Colours and tables for a terminal.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};

use super::escape;

/// `text` in bold and in colour. The codes are dropped where the output is no terminal.
pub fn paint(colour: AnsiColor, text: &str) -> String {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

/// A table with its cells escaped. The first `text_columns` columns are aligned to the left, and
/// the rest, which hold numbers, to the right.
pub fn table<const N: usize>(
    header: [&str; N],
    text_columns: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table_of_any_width(&header, text_columns, rows)
}

/// A [`table`] whose columns are chosen at run time. Each row has a cell for each of them.
pub fn table_of_any_width(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED);
    table.set_header(header);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| escape::terminal(&cell)));
    }
    for column in table.column_iter_mut().skip(text_columns) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    format!("{table}\n")
}
