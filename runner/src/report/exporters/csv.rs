//! The gradebook as CSV: a line for each student, and a column for each task.

use crate::error::Result;
use crate::ledger::Standings;
use crate::report::{escape, numbers, spreadsheet};

/// The gradebook. A task that a student did not hand in scores 0.
pub fn render(standings: &Standings) -> Result<String> {
    let mut header = ["group", "student", "passed", "score"]
        .map(String::from)
        .to_vec();
    for board in &standings.boards {
        header.push(escape::spreadsheet(&board.task.name));
    }

    let mut lines = vec![header];
    for ((group, student), rows) in standings.by_student() {
        let total = standings.totals[group][student];
        let mut line = vec![
            escape::spreadsheet(group),
            escape::spreadsheet(student),
            total.passed.to_string(),
            numbers::score(total.score),
        ];
        for row in rows {
            line.push(numbers::score(row.map_or(0.0, |row| row.score)));
        }
        lines.push(line);
    }
    spreadsheet::to_csv(&lines)
}
