//! The columns of the tables that a course publishes, and the values in a row.

use super::markdown::Row;
use super::{LATE, PublishedRow, PublishedTotal};
use crate::course::Entrant;
use crate::document::Mistake;
use crate::outcome::Verdict;
use crate::spec::is_plain_name;

pub const RESULT_COLUMNS: [&str; 4] = ["Group", "Name", "Result", "Rank"];
const TOTAL_COLUMNS: [&str; 4] = ["Group", "Name", "Passed", "Score"];
const BLANKS: [&str; 4] = ["", "-", "–", "—"];

/// What a table holds, and in which columns a row's four values are.
#[derive(Clone, Copy)]
pub enum Layout {
    Results([usize; 4]),
    Totals([usize; 4]),
}

impl Layout {
    pub fn of(header: &[String]) -> Option<Self> {
        let columns = |names: [&str; 4]| {
            let [a, b, c, d] = names.map(|name| {
                header
                    .iter()
                    .position(|cell| cell.eq_ignore_ascii_case(name))
            });
            Some([a?, b?, c?, d?])
        };
        columns(RESULT_COLUMNS)
            .map(Self::Results)
            .or(columns(TOTAL_COLUMNS).map(Self::Totals))
    }
}

pub fn result(row: &Row, columns: [usize; 4]) -> Result<PublishedRow, Mistake> {
    let [group, name, result, rank] = values(row, columns)?;
    let wrong = |message: String, help: &str| Mistake::new(row.span.clone(), message).help(help);
    let entrant = match name {
        "REF" | "FAST" if group == name || BLANKS.contains(&group) => {
            Entrant::Kernel(name.to_lowercase())
        }
        _ if is_plain_name(group) && is_plain_name(name) => Entrant::Student {
            group: group.into(),
            name: name.into(),
        },
        _ => {
            return Err(wrong(
                format!("`{group}/{name}` cannot be a student's folder"),
                "spell it as the folder is",
            ));
        }
    };
    let Some((verdict, seconds)) = verdict_and_seconds(result) else {
        let help = "write seconds, as in 0.0806, or a verdict such as TEST FAILED";
        return Err(wrong(format!("`{result}` is not a result"), help));
    };
    let rank = match rank.parse() {
        Ok(rank @ 1..) => Some(rank),
        _ if BLANKS.contains(&rank) => None,
        _ => {
            return Err(wrong(
                format!("`{rank}` is not a Rank"),
                "write a whole number from 1, or `-`",
            ));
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

pub fn total(row: &Row, columns: [usize; 4]) -> Result<PublishedTotal, Mistake> {
    let [group, student, passed, score] = values(row, columns)?;
    let passed = passed
        .split_once('/')
        .map_or(passed, |(passed, _of)| passed.trim());
    match (passed.parse(), score.parse()) {
        (Ok(passed), Ok(score)) => Ok(PublishedTotal {
            group: group.into(),
            student: student.into(),
            passed,
            score,
        }),
        _ => Err(Mistake::new(row.span.clone(), "this is not a total")
            .help("write Passed as in 2/7, and Score as a number")),
    }
}

pub fn is_result(cell: &str) -> bool {
    verdict_and_seconds(cell).is_some()
}

/// Whether these cells could be a group, a name, a result and a Rank, in the usual order.
pub fn resembles_result(cells: &[String]) -> bool {
    let [_group, name, result, rank, ..] = cells else {
        return false;
    };
    !is_result(name)
        && is_result(result)
        && (rank.parse::<u32>().is_ok() || BLANKS.contains(&rank.as_str()))
}

/// An empty row, or a line of dashes.
pub fn is_filler(row: &Row) -> bool {
    !row.has_hidden_cells
        && row
            .cells
            .iter()
            .all(|cell| cell.trim_matches(['-', ':']).is_empty())
}

fn verdict_and_seconds(cell: &str) -> Option<(Verdict, Option<f64>)> {
    match cell.parse::<f64>() {
        Ok(seconds) if seconds.is_finite() && seconds >= 0.0 => {
            Some((Verdict::Passed, Some(seconds)))
        }
        _ if cell.eq_ignore_ascii_case(LATE) => Some((Verdict::NotChecked, None)),
        _ => Verdict::ALL
            .into_iter()
            .find(|it| it.label().eq_ignore_ascii_case(cell))
            .map(|named| (named, None)),
    }
}

fn values(row: &Row, columns: [usize; 4]) -> Result<[&str; 4], Mistake> {
    let wrong = |message: &str, help: &str| Err(Mistake::new(row.span.clone(), message).help(help));
    if row.has_hidden_cells {
        return wrong(
            "this row has more cells than its table has columns, and GitHub hides the rest",
            "give each row a line of its own, and write a `|` inside a cell as `\\|`",
        );
    }
    if columns.iter().any(|&column| column >= row.cells.len()) {
        return wrong(
            "this row lacks a cell",
            "give it one for each column, or end the table above it with a blank line",
        );
    }
    let values = columns.map(|column| row.cells[column].as_str());
    if values.iter().any(|value| {
        ["<del>", "<s>", "<strike>"]
            .iter()
            .any(|tag| value.contains(tag))
    }) {
        return wrong(
            "this row has text that is struck out",
            "delete what no longer counts",
        );
    }
    Ok(values)
}
