//! A gradebook: a line for each student.

use std::collections::HashMap;

use super::{escape, score};
use crate::ledger::{Board, Standings};

pub fn render(standings: &Standings) -> Result<String, csv::Error> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let tasks = standings.boards.iter().map(|board| escape::spreadsheet(&board.task.name));
    table.write_record(["group", "student", "passed", "score"].map(String::from).into_iter().chain(tasks))?;
    let by_student = |board: &Board| {
        board
            .rows
            .iter()
            .filter_map(|row| Some(((row.entrant.group()?.to_owned(), row.entrant.name()), row.score)))
            .collect::<HashMap<_, _>>()
    };
    let scores: Vec<_> = standings.boards.iter().map(by_student).collect();
    for (group, students) in &standings.totals {
        for (student, total) in students {
            let key = (group.clone(), student.clone());
            let each_task = scores.iter().map(|scores| score(scores.get(&key).copied().unwrap_or(0.0)));
            let start = [
                escape::spreadsheet(group),
                escape::spreadsheet(student),
                total.passed.to_string(),
                score(total.score),
            ];
            table.write_record(start.into_iter().chain(each_task))?;
        }
    }
    table.flush()?;
    Ok(String::from_utf8_lossy(table.get_ref()).into_owned())
}
