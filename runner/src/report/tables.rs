//! Tables for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::escape::terminal as text;
use super::{benchmark_size, footnotes, interval, place, result, score};
use crate::course::Entrant;
use crate::ledger::{Board, Standings};
use crate::outcome::{Device, Outcome};
use crate::spec::Task;

/// The columns from `first_number` on are set to the right.
pub fn table<const N: usize>(
    header: [&str; N],
    first_number: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.map(|cell| text(&cell))));
    table
        .column_iter_mut()
        .skip(first_number)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{table}\n")
}

pub fn tasks(tasks: &[Task]) -> String {
    let rows = tasks.iter().map(|task| {
        let files: Vec<_> = task
            .entries
            .iter()
            .map(|entry| entry.file.as_str())
            .collect();
        [
            task.name.clone(),
            task.title.clone(),
            files.join(", "),
            benchmark_size(task),
        ]
    });
    table(["Task", "Title", "File", "Benchmark"], 3, rows)
}

pub fn board(board: &Board) -> String {
    let hardware = board
        .hardware
        .as_ref()
        .map(|hardware| format!(", on {hardware}"))
        .unwrap_or_default();
    let heading = text(&format!(
        "{} at {}{hardware}",
        board.task.name,
        benchmark_size(board.task)
    ));
    if board.rows.is_empty() {
        return format!("{heading}: nothing graded\n");
    }
    let rows = board.rows.iter().map(|row| {
        let group = row.entrant.group();
        let result = result(row) + if row.pending { "*" } else { "" };
        [
            group.unwrap_or_default().into(),
            row.entrant.name(),
            result,
            interval(row),
            place(row.position),
            place(row.rank),
            group.map_or("-".into(), |_| score(row.score)),
        ]
    });
    let footnote = if board.pending() > 0 {
        "* out of date: the submission, the task or the hardware has changed since\n"
    } else {
        ""
    };
    let notes: String = footnotes(board).map(|note| text(&note) + "\n").collect();
    let table = table(
        [
            "Group", "Name", "Seconds", "Interval", "Position", "Rank", "Score",
        ],
        2,
        rows,
    );
    format!("{heading}\n{table}{footnote}{notes}")
}

/// Verdicts alone, since nothing emulated has a time, a Rank or a score.
pub fn emulated<'a>(
    task: &Task,
    outcomes: impl Iterator<Item = (&'a Entrant, &'a Outcome)> + Clone,
) -> String {
    let any_emulated = outcomes
        .clone()
        .any(|(_, outcome)| outcome.device == Device::Emulator);
    let how = if any_emulated { "emulated" } else { "not run" };
    let rows = outcomes.map(|(entrant, outcome)| {
        let skipped = outcome
            .emulation
            .iter()
            .flat_map(|emulation| &emulation.skipped)
            .map(|skipped| skipped.case.as_str());
        let group = entrant.group().unwrap_or_default();
        [
            group.into(),
            entrant.name(),
            outcome.verdict.label().into(),
            Vec::from_iter(skipped).join("; "),
        ]
    });
    let heading = text(&format!(
        "{}, {how}: provisional, and neither timed nor recorded",
        task.name
    ));
    format!(
        "{heading}\n{}",
        table(["Group", "Name", "Verdict", "Cases skipped"], 4, rows)
    )
}

pub fn standings(standings: &Standings) -> String {
    let tasks = standings.boards.len();
    let mut totals: Vec<_> = standings
        .totals
        .iter()
        .flat_map(|(group, students)| {
            students
                .iter()
                .map(move |(name, total)| (group, name, total))
        })
        .collect();
    totals.sort_by(|a, b| a.0.cmp(b.0).then(b.2.score.total_cmp(&a.2.score)));
    let rows = totals.into_iter().map(|(group, name, total)| {
        [
            group.clone(),
            name.clone(),
            format!("{}/{tasks}", total.passed),
            score(total.score),
        ]
    });
    let boards = standings.boards.iter().map(|each| board(each) + "\n");
    boards.collect::<String>() + "Totals\n" + &table(["Group", "Name", "Passed", "Score"], 2, rows)
}
