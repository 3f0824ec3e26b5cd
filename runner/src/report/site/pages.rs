//! What each kind of page says.

use std::collections::{BTreeMap, BTreeSet};

use super::chart::chart;
use super::{student_path, task_path};
use crate::course::Entrant;
use crate::ledger::{Board, Row, Standings};
use crate::report::html::Column::{Detail, Number, Text};
use crate::report::html::{Html, table};
use crate::report::{
    benchmark_size, counted, decision, footnotes, history, interval, place, position_rule, result,
    score,
};

type Students<'a> = BTreeMap<(&'a str, &'a str), Vec<Option<&'a Row>>>;

fn plain<const N: usize>(cells: [String; N]) -> impl Iterator<Item = Html> {
    cells.into_iter().map(|cell| Html::text(&cell))
}

/// The script filters the tables inside.
fn filtered(tables: Html) -> Html {
    tables.within("section", &[("class", "filtered")])
}

pub fn overview(standings: &Standings, students: &Students) -> Html {
    let tasks = standings.boards.len();
    let mut columns = vec![
        Number("Place"),
        Text("Name"),
        Number("Passed"),
        Number("Score"),
    ];
    columns.extend(
        standings
            .boards
            .iter()
            .map(|board| Detail(&board.task.name)),
    );
    let groups = standings.totals.iter().flat_map(|(group, totals)| {
        let mut totals = Vec::from_iter(totals);
        totals.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
        let rows = totals.iter().map(|&(name, total)| {
            let ahead = totals.partition_point(|(_, other)| other.score > total.score);
            let mut cells = vec![
                Html::text(&(ahead + 1).to_string()),
                Html::link(name, &student_path(group, name)),
            ];
            cells.extend(plain([
                format!("{}/{tasks}", total.passed),
                score(total.score),
            ]));
            let each = students[&(group.as_str(), name.as_str())].iter();
            cells.extend(
                each.map(|row| Html::text(&row.map_or("-".into(), |row| score(row.score)))),
            );
            ("", cells)
        });
        [Html::text(group).tag("h2"), table(&columns, rows)]
    });
    let (class, most) = (
        counted(students.len(), "student"),
        score(standings.maximum()),
    );
    let about = Html::note(&format!(
        "{class}, {}, and at most {most} points.",
        counted(tasks, "task")
    ));
    let pending = waiting(standings.boards.iter().map(Board::pending).sum());
    Html::from_iter([about, pending, filtered(groups.collect())])
}

fn waiting(count: usize) -> Html {
    let note = || {
        Html::note(&format!(
            "Not final: {} out of date, and waiting to be graded again.",
            counted(count, "result")
        ))
    };
    (count > 0).then(note).unwrap_or_default()
}

fn class_of(row: &Row) -> &'static str {
    match row.entrant {
        Entrant::Kernel(_) => "kernel",
        _ if row.verdict.is_failure() || row.late => "failed",
        _ => "",
    }
}

pub fn leaderboard(board: &Board) -> Html {
    let has_groups = board
        .rows
        .iter()
        .filter_map(|row| row.entrant.group())
        .collect::<BTreeSet<_>>()
        .len()
        > 1;
    let reference = board
        .rows
        .iter()
        .find(|row| row.entrant == Entrant::Kernel("ref".into()))
        .and_then(|row| row.seconds);
    let mut columns = vec![Number("Position"), Text("Name")];
    columns.extend(has_groups.then_some(Text("Group")));
    columns.push(Number(if board.task.ranked {
        "Seconds"
    } else {
        "Result"
    }));
    let has_intervals = board.rows.iter().any(|row| row.measured.is_some());
    columns.extend(has_intervals.then_some(Detail("Interval")));
    columns.extend(reference.map(|_| Detail("Against REF")));
    columns.extend([Detail("Rank"), Number("Score")]);
    let rows = board.rows.iter().map(|row| {
        let (group, name) = (row.entrant.group(), row.entrant.name());
        let link =
            group.map(|group| Html::link(&name, &format!("../{}", student_path(group, &name))));
        let mut cells = vec![
            Html::text(&place(row.position)),
            link.unwrap_or_else(|| Html::text(&name)),
        ];
        cells.extend(has_groups.then(|| Html::text(group.unwrap_or_default())));
        cells.push(Html::text(&result(row)));
        cells.extend(has_intervals.then(|| Html::text(&interval(row))));
        let speed = |reference: f64| {
            row.seconds
                .filter(|&it| it > 0.0)
                .map(|it| format!("{:.2}×", reference / it))
        };
        cells
            .extend(reference.map(|reference| Html::text(&speed(reference).unwrap_or("-".into()))));
        cells.extend(plain([
            place(row.rank),
            group.map_or("-".into(), |_| score(row.score)),
        ]));
        (class_of(row), cells)
    });
    let hardware = board
        .hardware
        .as_ref()
        .map(|hardware| format!(", on {hardware}"))
        .unwrap_or_default();
    let about = Html::note(&format!(
        "{} at {}{hardware}.",
        board.task.name,
        benchmark_size(board.task)
    ));
    let key = Html::note(&format!(
        "{}, and Rank the order of first passing. Both count within a group.",
        position_rule(board)
    ));
    let parts = [
        about,
        waiting(board.pending()),
        chart(board),
        filtered(table(&columns, rows)),
        key,
    ];
    parts
        .into_iter()
        .chain(footnotes(board).map(|note| Html::note(&note)))
        .collect()
}

pub fn student(standings: &Standings, (group, name): (&str, &str), rows: &[Option<&Row>]) -> Html {
    let (total, tasks) = (standings.totals[group][name], standings.boards.len());
    let (points, most) = (score(total.score), score(standings.maximum()));
    let about = Html::note(&format!(
        "Group {group}. {} of {tasks} passed, and {points} of {most} points.",
        total.passed
    ));
    let each = || standings.boards.iter().zip(rows);
    let sums = each().map(|(board, row)| {
        let mut cells = vec![Html::link(
            &board.task.name,
            &format!("../{}", task_path(board.task)),
        )];
        cells.extend(plain(match row {
            Some(row) => [
                result(row),
                place(row.rank),
                place(row.position),
                sum(board, row),
                score(row.score),
            ],
            None => ["-", "-", "-", "-", "0"].map(String::from),
        }));
        (row.map_or("", class_of), cells)
    });
    let columns = [
        Text("Task"),
        Detail("Result"),
        Number("Rank"),
        Number("Position"),
        Number("Points"),
        Number("Score"),
    ];
    let key = Html::note(
        "Points are those for the Rank plus those for the position. Each later place earns one less.",
    );
    let histories = each().filter_map(|(board, row)| Some(attempts(board, (*row)?)));
    let start = [
        about,
        Html::text("Score").tag("h2"),
        table(&columns, sums),
        key,
        Html::text("History").tag("h2"),
    ];
    start.into_iter().chain(histories).collect()
}

fn sum(Board { points, .. }: &Board, row: &Row) -> String {
    let halves = format!(
        "{} + {}",
        points.for_rank(row.rank),
        points.for_position(row.position)
    );
    match row.overridden.as_ref().and_then(|decision| decision.score) {
        Some(_) => "override".into(),
        None if points.weight == 1.0 => halves,
        None => format!("({halves}) × {}", points.weight),
    }
}

fn attempts(board: &Board, row: &Row) -> Html {
    let items = row.history.iter().rev().map(|record| {
        let [arrived, commit, result, hardware, finding] = history::cells(row, record);
        let facts = Vec::from_iter(
            [arrived, commit, hardware]
                .into_iter()
                .filter(|it| !it.is_empty()),
        )
        .join(" · ");
        let class = if record.outcome.verdict.is_failure() {
            "failed"
        } else {
            ""
        };
        let parts = [
            Html::text(&result).tag("strong"),
            Html::text(&format!(" {finding}")),
            Html::note(&facts),
        ];
        Html::from_iter(parts).within("li", &[("class", class)])
    });
    let overridden = row
        .overridden
        .iter()
        .map(|it| Html::text(&format!("Override: {}", decision(it))).tag("p"));
    let list = Html::from_iter(items).within("ol", &[("reversed", "")]);
    [Html::text(&board.task.name).tag("h3")]
        .into_iter()
        .chain(overridden)
        .chain([list])
        .collect()
}
