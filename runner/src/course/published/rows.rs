//! Reads the values in one row of a published table.

use super::columns::ColumnIndices;
use super::markdown::{MarkdownRow, MarkdownTable};
use super::results::{LATE, PublishedRow, PublishedTotal};
use crate::course::entrant::Entrant;
use crate::document::SpannedError;
use crate::spec::is_plain_name;
use crate::verdict::Verdict;

/// The ways to write that a cell has no value.
const BLANKS: [&str; 4] = ["", "-", "–", "—"];
const STRIKETHROUGH_TAGS: [&str; 3] = ["<del>", "<s>", "<strike>"];

/// What a cell in the Result column says.
struct ResultCell {
    verdict: Verdict,
    seconds: Option<f64>,
}

impl ResultCell {
    fn parse(cell: &str) -> Option<Self> {
        if let Ok(seconds) = cell.parse::<f64>()
            && seconds.is_finite()
            && seconds >= 0.0
        {
            return Some(Self {
                verdict: Verdict::Passed,
                seconds: Some(seconds),
            });
        }

        let verdict = if cell.eq_ignore_ascii_case(LATE) {
            Verdict::NotChecked
        } else {
            let mut verdicts = Verdict::ALL.into_iter();
            verdicts.find(|verdict| verdict.label().eq_ignore_ascii_case(cell))?
        };
        Some(Self {
            verdict,
            seconds: None,
        })
    }
}

/// The rows that hold values. A long table may have empty rows, dashes, or its header again.
pub fn filled_rows(table: &MarkdownTable) -> impl Iterator<Item = &MarkdownRow> {
    let rows = table.rows.iter();
    rows.filter(|row| !is_filler(row) && row.cells != table.header.cells)
}

/// Reads a row of a table of results.
pub fn parse_result(
    row: &MarkdownRow,
    columns: ColumnIndices,
) -> Result<PublishedRow, SpannedError> {
    let [group, name, result, rank] = values(row, columns)?;

    let Some(entrant) = parse_entrant(group, name) else {
        let message = format!("`{group}/{name}` cannot be a student's folder");
        return Err(row.error(message, "spell it as the folder is"));
    };
    let Some(ResultCell { verdict, seconds }) = ResultCell::parse(result) else {
        let help = "write seconds, as in 0.0806, or a verdict such as TEST FAILED";
        return Err(row.error(format!("`{result}` is not a result"), help));
    };
    let rank = match rank.parse() {
        Ok(rank @ 1..) => Some(rank),
        _ if BLANKS.contains(&rank) => None,
        _ => {
            let help = "write a whole number from 1, or `-`";
            return Err(row.error(format!("`{rank}` is not a Rank"), help));
        }
    };

    Ok(PublishedRow {
        entrant,
        span: row.span.clone(),
        verdict,
        seconds,
        rank,
    })
}

/// Reads a row of a table of totals.
pub fn parse_total(
    row: &MarkdownRow,
    columns: ColumnIndices,
) -> Result<PublishedTotal, SpannedError> {
    let [group, student, passed, score] = values(row, columns)?;
    let passed = match passed.split_once('/') {
        Some((passed, _all_tasks)) => passed.trim(),
        None => passed,
    };

    if let Ok(passed) = passed.parse()
        && let Ok(score) = score.parse()
    {
        return Ok(PublishedTotal {
            group: group.into(),
            student: student.into(),
            passed,
            score,
        });
    }
    let help = "write Passed as in 2/7, and Score as a number";
    Err(row.error("this is not a total", help))
}

/// Whether `cell` is a time or a verdict.
pub fn is_result(cell: &str) -> bool {
    ResultCell::parse(cell).is_some()
}

/// Whether these cells could be a group, a name, a result and a Rank, in the usual order.
pub fn resembles_result_row(cells: &[String]) -> bool {
    let [_group, name, result, rank, ..] = cells else {
        return false;
    };
    let is_rank = rank.parse::<u32>().is_ok() || BLANKS.contains(&rank.as_str());
    !is_result(name) && is_result(result) && is_rank
}

fn is_filler(row: &MarkdownRow) -> bool {
    let is_empty_or_dashes = |cell: &String| cell.trim_matches(['-', ':']).is_empty();
    !row.has_hidden_cells && row.cells.iter().all(is_empty_or_dashes)
}

fn parse_entrant(group: &str, name: &str) -> Option<Entrant> {
    let is_baseline = matches!(name, "REF" | "FAST") && (group == name || BLANKS.contains(&group));
    if is_baseline {
        Some(Entrant::Kernel(name.to_lowercase()))
    } else if is_plain_name(group) && is_plain_name(name) {
        Some(Entrant::student(group, name))
    } else {
        None
    }
}

/// The text of the row's cells in `columns`, provided that it is what a reader of the page sees.
fn values(row: &MarkdownRow, columns: ColumnIndices) -> Result<[&str; 4], SpannedError> {
    if row.has_hidden_cells {
        return Err(row.error(
            "this row has more cells than its table has columns, and GitHub hides the rest",
            "give each row a line of its own, and write a `|` inside a cell as `\\|`",
        ));
    }
    if columns.iter().any(|&column| column >= row.cells.len()) {
        return Err(row.error(
            "this row lacks a cell",
            "give it one for each column, or end the table above it with a blank line",
        ));
    }

    let values = columns.map(|column| row.cells[column].as_str());
    let is_struck_out = |value: &&str| STRIKETHROUGH_TAGS.iter().any(|tag| value.contains(tag));
    if values.iter().any(is_struck_out) {
        return Err(row.error(
            "this row has text that is struck out",
            "delete what no longer counts",
        ));
    }
    Ok(values)
}
