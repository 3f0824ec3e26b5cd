use super::output::warn;
use super::{Format, Printed};
use crate::course::Course;
use crate::error::{IoContext, Result};
use crate::ledger::Standings;
use crate::report::{csv, json, markdown, tables};
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// Count only these tasks [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
}

/// The named tasks in the course's order, or all that it has set.
pub fn chosen_tasks(course: &Course, names: &[String]) -> Result<Vec<Task>> {
    if names.is_empty() {
        return course.set_tasks();
    }
    let named = names.iter().map(|name| Ok(course.task(name)?.name)).collect::<Result<Vec<_>>>()?;
    Ok(course.tasks()?.into_iter().filter(|task| named.contains(&task.name)).collect())
}

pub fn run(course: &Course, arguments: &Arguments, format: Format) -> Result<Printed> {
    course.require_existing()?;
    let tasks = chosen_tasks(course, &arguments.tasks)?;
    let standings = Standings::read(course, &tasks)?;
    for board in standings.boards.iter().filter(|board| board.pending() > 0) {
        let (task, count) = (&board.task.name, board.pending());
        warn(&format!("the scores are not final: {count} out of date in `{task}`; run `runner grade`"));
    }
    Ok(match format {
        Format::Text => Printed::text(tables::standings(&standings)),
        Format::Markdown => Printed::text(markdown::render(&standings)),
        Format::Csv => Printed::text(csv::render(&standings).or_cannot("make the CSV")?),
        Format::Json => Printed::new(String::new(), json::standings(&standings)),
    })
}
