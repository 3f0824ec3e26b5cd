use std::fs;
use std::path::{Path, PathBuf};

use super::output::{tell, warn};
use super::progress::Progress;
use super::{Format, Printed, site_folder, tables as kept_tables};
use crate::course::{Course, Pseudonyms};
use crate::error::{Error, IoContext, Result};
use crate::ledger::{Detail, Standings};
use crate::machine::folders::shown;
use crate::report::escape::terminal;
use crate::report::{csv, json, markdown, site, tables};
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// Count only these tasks [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Write to this file; for a site, to this folder [default: standard output; for a site, `site`]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace the students' names; `runner roster --pseudonyms` says who is who. They follow from RUNNER_PSEUDONYM_KEY,
    /// or else from a secret that this machine keeps for this folder
    #[arg(long)]
    pseudonyms: bool,
    /// First rewrite the course's own tables from the ledger, as `grade` does
    #[arg(long, conflicts_with = "pseudonyms")]
    write_tables: bool,
}

/// The named tasks in the course's order, or all that it has set.
pub fn chosen_tasks(course: &Course, names: &[String]) -> Result<Vec<Task>> {
    if names.is_empty() {
        return course.set_tasks();
    }
    let named = names
        .iter()
        .map(|name| Ok(course.task(name)?.name))
        .collect::<Result<Vec<_>>>()?;
    Ok(course
        .tasks()?
        .into_iter()
        .filter(|task| named.contains(&task.name))
        .collect())
}

pub fn run(course: &Course, arguments: &Arguments, format: Format) -> Result<Printed> {
    course.require_existing()?;
    let tasks = chosen_tasks(course, &arguments.tasks)?;
    if arguments.write_tables {
        let progress = Progress::new();
        kept_tables::require_writable(course)?;
        kept_tables::write(course, &course.set_tasks()?, &|event| {
            progress.observe(event)
        })?;
    }
    let detail = if format == Format::Site {
        Detail::Attempts
    } else {
        Detail::Marks
    };
    let mut standings = Standings::read_in(detail, course, &tasks)?;
    if arguments.pseudonyms {
        standings = standings.disguised(&Pseudonyms::of(course)?);
    }
    for board in standings.boards.iter().filter(|board| board.pending() > 0) {
        let (task, count) = (&board.task.name, board.pending());
        warn(&format!(
            "the scores are not final: {count} out of date in `{task}`; run `runner grade`"
        ));
    }
    let text = match format {
        Format::Text | Format::Svg => tables::standings(&standings),
        Format::Markdown => markdown::render(&standings),
        Format::Csv => csv::render(&standings).or_cannot("make the CSV")?,
        Format::Json => {
            let document = json::standings(&standings);
            if let Some(file) = &arguments.output {
                write_file(file, &json::document(document))?;
                return Ok(Printed::new(
                    String::new(),
                    serde_json::json!({ "output": shown(file) }),
                ));
            }
            return Ok(Printed::new(String::new(), document));
        }
        Format::Site => {
            let folder = arguments.output.as_deref().unwrap_or(Path::new("site"));
            site_folder::write(
                folder,
                site::files(&standings, course.title().unwrap_or("Results")),
            )?;
            return Ok(Printed::text(format!(
                "Open {}\n",
                terminal(&shown(&folder.join(site::INDEX)))
            )));
        }
    };
    match &arguments.output {
        Some(file) => write_file(file, &text).map(|()| Printed::text(String::new())),
        None => Ok(Printed::text(text)),
    }
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).map_err(|error| {
        Error::caller(
            format!("cannot write {}: {error}", shown(path)),
            "give --output a file in a folder that exists",
        )
    })?;
    tell(&format!("wrote {}\n", terminal(&shown(path))));
    Ok(())
}
