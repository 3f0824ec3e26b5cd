//! The tables that a course publishes.

use super::escape::markdown as text;
use super::{benchmark_size, counted, footnotes, interval, place, position_rule, result, score};
use crate::ledger::{Board, Standings};

fn bold_if(bold: bool, cell: String) -> String {
    if bold { format!("**{cell}**") } else { cell }
}

fn line(cells: [String; 4]) -> String {
    format!("|{}|\n", cells.join("|"))
}

pub fn render(standings: &Standings) -> String {
    let mut page = String::from("# Results\n");
    page.extend(standings.boards.iter().map(board));

    page += "# Tasks Done\n";
    let (tasks, mut all_finishers) = (standings.boards.len(), 0);
    for (group, students) in &standings.totals {
        page += &format!(
            "## {}\n|Group|Name|Passed|Score|\n|-----|----|------|-----|\n",
            text(group)
        );
        for (student, total) in students {
            let [passed, score] = [format!("{}/{tasks}", total.passed), score(total.score)]
                .map(|cell| bold_if(total.passed == tasks, cell));
            page += &line([text(group), text(student), passed, score]);
        }
        let finishers = students
            .values()
            .filter(|total| total.passed == tasks)
            .count();
        page += &format!("\nPassed: {finishers}\n\n");
        all_finishers += finishers;
    }

    let maxima: Vec<_> = standings.boards.iter().map(|board| board.maximum).collect();
    let each = match maxima.as_slice() {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => {
            format!(" ({} per task)", score(*first))
        }
        _ => String::new(),
    };
    page + &format!(
        "**Total Passed: {all_finishers}**\n\n---\n*Maximum Score: {}{each}*\n",
        score(standings.maximum())
    )
}

/// Courses and their scripts count on the table's four columns, so these stand below it.
fn intervals(board: &Board) -> String {
    let items = board.rows.iter().filter_map(|row| {
        let (name, rounds) = (
            text(&row.entrant.name()),
            counted(row.measured.as_ref()?.rounds, "round"),
        );
        let position = row.position.zip(row.entrant.group());
        let position =
            position.map(|(position, group)| format!("; position {position} in {}", text(group)));
        Some(format!(
            "- {name}: {}, from {rounds}{}\n",
            interval(row),
            position.unwrap_or_default()
        ))
    });
    match String::from_iter(items) {
        none if none.is_empty() => none,
        items => {
            format!(
                "\n<details><summary>Intervals</summary>\n\n{}.\n\n{items}\n</details>\n",
                position_rule(board)
            )
        }
    }
}

fn board(board: &Board) -> String {
    let mut table = format!(
        "## {} ({} elements)\n",
        text(&board.task.folder),
        benchmark_size(board.task)
    );
    table += "|Group|Name|Result|Rank|\n|-----|----|------|----|\n";
    for row in &board.rows {
        let (name, group) = (row.entrant.name(), row.entrant.group());
        let cells = [
            text(group.unwrap_or(&name)),
            text(&name),
            result(row),
            place(row.rank),
        ];
        table += &line(cells.map(|cell| bold_if(group.is_none(), cell)));
    }
    table += &intervals(board);
    if let count @ 1.. = board.pending() {
        table +=
            &format!("\n*Out of date, and waiting to be graded again: {count} of these results*\n");
    }
    table.extend(footnotes(board).map(|note| format!("\n*{}*\n", text(&note))));
    match &board.hardware {
        Some(hardware) => {
            table
                + &format!(
                    "\n*{} on {}*\n\n",
                    if board.task.ranked {
                        "Seconds"
                    } else {
                        "Checked"
                    },
                    text(&hardware.to_string())
                )
        }
        None => table + "\n",
    }
}
