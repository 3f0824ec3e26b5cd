//! The results as the Markdown tables that a course publishes, and that `runner import` reads.

use std::collections::BTreeMap;

use crate::ledger::{Board, Row, Standings, Total};
use crate::report::{escape, leaderboard, numbers};

/// A table for each task, and then a table of totals for each group.
pub fn render(standings: &Standings) -> String {
    let mut page = String::from("# Results\n");
    for board in &standings.boards {
        page += &task_section(board, standings.has_marks);
    }
    if !standings.has_marks {
        return page;
    }

    page += "# Tasks Done\n";
    let task_count = standings.boards.len();
    let mut passed_all = 0;
    for (group, totals) in &standings.totals {
        let passed_in_group = totals
            .values()
            .filter(|total| total.passed == task_count)
            .count();
        page += &totals_table(group, totals, task_count);
        page += &format!("\nPassed: {passed_in_group}\n\n");
        passed_all += passed_in_group;
    }
    page += &format!("**Total Passed: {passed_all}**\n\n---\n");
    page += &format!("*Maximum Score: {}*\n", maximum_score(standings));
    page
}

fn task_section(board: &Board, has_marks: bool) -> String {
    let folder = escape::markdown(&board.task.folder);
    let size = numbers::benchmark_size(board.task);
    let mut section = format!("## {folder} ({size} elements)\n");
    section += &results_table(board, has_marks);
    section += &intervals(board);

    let pending = board.pending();
    if pending > 0 {
        section += &format!(
            "\n*Out of date, and waiting to be graded again: {pending} of these results*\n"
        );
    }
    for footnote in leaderboard::footnotes(board) {
        section += &format!("\n*{}*\n", escape::markdown(&footnote));
    }
    if board.scoring.is_emulated {
        section += "\n*Checked on the emulator*\n";
    } else if let Some(hardware) = &board.hardware {
        let what = if board.task.ranked {
            "Seconds"
        } else {
            "Checked"
        };
        section += &format!(
            "\n*{what} on {}*\n",
            escape::markdown(&hardware.to_string())
        );
    }
    section + "\n"
}

/// A race has the four columns that `import` reads. A task with points has its scores too.
fn results_table(board: &Board, has_marks: bool) -> String {
    let mut columns: Vec<leaderboard::Column> = vec![
        ("Group", group_cell),
        ("Name", name_cell),
        ("Result", leaderboard::result),
    ];
    if board.scoring.has_ranks {
        columns.push(("Rank", |row| numbers::place(row.rank)));
    }
    if has_marks && board.task.rubric.gives_points() {
        columns.push(("Score", leaderboard::score));
    }

    let mut table = table_row(columns.iter().map(|&(title, _)| title.into()));
    table += &table_row(columns.iter().map(|(title, _)| "-".repeat(title.len())));
    for row in &board.rows {
        let cells = columns.iter().map(|(_, cell)| cell(row));
        table += &match row.entrant.group() {
            Some(_) => table_row(cells),
            None => table_row(cells.map(bold)),
        };
    }
    table
}

/// The instructor's implementations have their name as their group.
fn group_cell(row: &Row) -> String {
    escape::markdown(row.entrant.group().unwrap_or(&row.entrant.name()))
}

/// An override sets the name in italics, which leaves its text as `import` reads it.
fn name_cell(row: &Row) -> String {
    let name = escape::markdown(&row.entrant.name());
    match row.overridden {
        Some(_) => format!("*{name}*"),
        None => name,
    }
}

/// Courses and their scripts count on the table's four columns, so the intervals stand below it.
fn intervals(board: &Board) -> String {
    let mut items = String::new();
    for row in &board.rows {
        let Some(measured) = &row.measured else {
            continue;
        };
        let name = escape::markdown(&row.entrant.name());
        let interval = numbers::interval(measured.interval);
        let rounds = numbers::counted(measured.rounds, "round");
        items += &format!("- {name}: {interval}, from {rounds}");
        if let Some(position) = row.position
            && let Some(group) = row.entrant.group()
        {
            items += &format!("; position {position} in {}", escape::markdown(group));
        }
        items.push('\n');
    }
    if items.is_empty() {
        return items;
    }
    let rule = leaderboard::position_rule(board);
    format!("\n<details><summary>Intervals</summary>\n\n{rule}.\n\n{items}\n</details>\n")
}

/// The figures of a student who has passed every task are bold.
fn totals_table(group: &str, totals: &BTreeMap<String, Total>, task_count: usize) -> String {
    let group = escape::markdown(group);
    let mut table = format!("## {group}\n|Group|Name|Passed|Score|\n|-----|----|------|-----|\n");
    for (student, total) in totals {
        let mut passed = format!("{}/{task_count}", total.passed);
        let mut score = numbers::score(total.score);
        if total.passed == task_count {
            passed = bold(passed);
            score = bold(score);
        }
        table += &table_row([group.clone(), escape::markdown(student), passed, score]);
    }
    table
}

/// The course's maximum, and that of one task if all tasks have the same.
fn maximum_score(standings: &Standings) -> String {
    let mut text = numbers::score(standings.maximum());
    if let [first, others @ ..] = standings.boards.as_slice()
        && others.iter().all(|other| other.maximum == first.maximum)
    {
        text += &format!(" ({} per task)", numbers::score(first.maximum));
    }
    text
}

fn table_row(cells: impl IntoIterator<Item = String>) -> String {
    let cells: Vec<String> = cells.into_iter().collect();
    format!("|{}|\n", cells.join("|"))
}

fn bold(cell: String) -> String {
    format!("**{cell}**")
}
