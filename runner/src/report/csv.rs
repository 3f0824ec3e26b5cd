//! A gradebook: a line for each student.

use super::{escape, score};
use crate::ledger::Standings;

pub(super) fn of_rows(rows: impl Iterator<Item = Vec<String>>) -> Result<String, csv::Error> {
    let mut table = csv::Writer::from_writer(Vec::new());
    for row in rows {
        table.write_record(row)?;
    }
    table.flush()?;
    Ok(String::from_utf8_lossy(table.get_ref()).into_owned())
}

pub fn render(standings: &Standings) -> Result<String, csv::Error> {
    let tasks = standings
        .boards
        .iter()
        .map(|board| escape::spreadsheet(&board.task.name));
    let header = ["group", "student", "passed", "score"]
        .map(String::from)
        .into_iter()
        .chain(tasks)
        .collect();
    let students = standings
        .by_student()
        .into_iter()
        .map(|((group, student), rows)| {
            let total = standings.totals[group][student];
            let each_task = rows
                .iter()
                .map(|row| score(row.map_or(0.0, |row| row.score)));
            let start = [
                escape::spreadsheet(group),
                escape::spreadsheet(student),
                total.passed.to_string(),
                score(total.score),
            ];
            start.into_iter().chain(each_task).collect()
        });
    of_rows([header].into_iter().chain(students))
}
