use std::collections::BTreeSet;

use serde_json::json;

use super::{Global, Printed, report};
use crate::course::Course;
use crate::document::nearest;
use crate::error::{Error, Result};
use crate::ledger::{Detail, Standings};
use crate::report::findings::{self, Subject};
use crate::report::history;
use crate::report::json::{merged, row as json_row};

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

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    course.require_existing()?;
    let tasks = report::chosen_tasks(course, &arguments.tasks)?;
    let (standings, student) = (
        Standings::read_in(Detail::Attempts, course, &tasks)?,
        course.roster.name_for(&arguments.student),
    );
    let rows = || {
        standings
            .boards
            .iter()
            .flat_map(|board| board.rows.iter().map(move |row| (board, row)))
    };
    let (mut parts, mut listed) = (Vec::new(), Vec::new());
    for (board, row) in rows().filter(|(_, row)| row.entrant.name() == student) {
        let (task, group) = (&board.task.name, row.entrant.group());
        parts.push(history::of_task(board, row));
        if let Some(latest) = row.history.last().filter(|_| arguments.log) {
            let mut outcome = latest.outcome.clone();
            outcome
                .findings
                .iter_mut()
                .for_each(|finding| finding.log = None);
            let in_group = group.into_iter().flat_map(|group| ["--group", group]);
            let command = global.check_command(&Vec::from_iter(
                [task, "--student", student].into_iter().chain(in_group),
            ));
            let subject = Subject {
                task,
                student: student.into(),
                group,
                command,
                outcome: &outcome,
            };
            parts.push(findings::outcome(&subject) + &history::logs(latest));
        }
        let mut entry = merged(
            json_row(row),
            json!({ "task": task, "attempts": row.history }),
        );
        if let Some(decision) = &row.overridden {
            entry["override"]["reason"] = decision.reason.as_str().into();
        }
        listed.push(entry);
    }
    if listed.is_empty() {
        let names: BTreeSet<_> = rows().map(|(_, row)| row.entrant.name()).collect();
        let help = match nearest(student, names.iter().map(String::as_str)) {
            _ if course.roster.withdrawn().any(|name| name == student) => {
                "the roster says that they have withdrawn".into()
            }
            Some(near) => format!("did you mean `{near}`?"),
            _ => "`runner roster` lists the students, and `runner grade` records their results"
                .into(),
        };
        return Err(Error::caller(
            format!("the tables have no result for `{student}`"),
            help,
        ));
    }
    Ok(Printed::new(parts.join("\n"), json!({ "history": listed })))
}
