//! `runner history`: shows one student's attempts.

use std::collections::BTreeSet;

use serde::Serialize;

use super::global::GlobalOptions;
use super::output::CommandOutput;
use super::tasks;
use crate::course::Course;
use crate::document::nearest;
use crate::error::{Error, Result};
use crate::ledger::{Attempt, Board, Detail, Row, Standings};
use crate::report::findings::{self, SubmissionResult};
use crate::report::history;
use crate::report::json::HistoryJson;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder's name or an alias
    student: String,
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Show the latest attempt's findings, and all that is kept of its log
    #[arg(long)]
    log: bool,
}

#[derive(Serialize)]
struct HistoryDocument<'a> {
    history: Vec<HistoryJson<'a>>,
}

/// Lists the attempts of the student that `arguments` name, task by task.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    course.require_existing()?;
    let tasks = tasks::chosen(course, &arguments.tasks)?;
    let standings = Standings::read_in(Detail::Attempts, course, &tasks)?;
    let student = course.roster.name_for(&arguments.student);

    let mut sections = Vec::new();
    let mut histories = Vec::new();
    for board in &standings.boards {
        // Students of several groups can have one name.
        for row in board
            .rows
            .iter()
            .filter(|row| row.entrant.name() == student)
        {
            sections.push(history::render(board, row));
            if arguments.log
                && let Some(latest) = row.history.last()
            {
                sections.push(attempt_in_full(board, row, latest, global));
            }
            histories.push(HistoryJson::new(board, row));
        }
    }
    if histories.is_empty() {
        return Err(no_results(student, course, &standings));
    }
    CommandOutput::new(sections.join("\n"), &HistoryDocument { history: histories })
}

/// An attempt's findings, and then its whole logs in place of the excerpts that findings show.
fn attempt_in_full(board: &Board, row: &Row, attempt: &Attempt, global: &GlobalOptions) -> String {
    let record = &attempt.record;
    let mut outcome = record.outcome.clone();
    for finding in &mut outcome.findings {
        finding.log = None;
    }

    let task = board.task.name.as_str();
    let student = row.entrant.name();
    let group = row.entrant.group();
    let mut check_arguments = vec![task, "--student", &student];
    if let Some(group) = group {
        check_arguments.extend(["--group", group]);
    }
    let check_command = global.check_command(&check_arguments);

    let result = SubmissionResult {
        task,
        student,
        group,
        check_command,
        outcome: &outcome,
        scorecard: attempt.scorecard.clone(),
    };
    findings::result(&result) + &history::logs(record)
}

fn no_results(student: &str, course: &Course, standings: &Standings) -> Error {
    let rows = standings.boards.iter().flat_map(|board| &board.rows);
    let names: BTreeSet<String> = rows.map(|row| row.entrant.name()).collect();

    let help = if course.roster.withdrawn().any(|name| name == student) {
        "the roster says that they have withdrawn".into()
    } else if let Some(near) = nearest(student, names.iter().map(String::as_str)) {
        format!("did you mean `{near}`?")
    } else {
        "`runner roster` lists the students, and `runner grade` records their results".into()
    };
    Error::caller(format!("the tables have no result for `{student}`"), help)
}
