//! A gradebook: a line for each student.

use super::{escape, score};
use crate::ledger::Standings;

pub fn render(standings: &Standings) -> Result<String, csv::Error> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let tasks = standings.boards.iter().map(|board| escape::spreadsheet(&board.task.name));
    table.write_record(["group", "student", "passed", "score"].map(String::from).into_iter().chain(tasks))?;
    for ((group, student), rows) in standings.by_student() {
        let total = standings.totals[group][student];
        let each_task = rows.iter().map(|row| score(row.map_or(0.0, |row| row.score)));
        let start =
            [escape::spreadsheet(group), escape::spreadsheet(student), total.passed.to_string(), score(total.score)];
        table.write_record(start.into_iter().chain(each_task))?;
    }
    table.flush()?;
    Ok(String::from_utf8_lossy(table.get_ref()).into_owned())
}
