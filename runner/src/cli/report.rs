//! `runner report`: prints the recorded results, or makes a web site of them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::format::Format;
use super::output::{CommandOutput, print_to_stderr, warn};
use super::progress::Progress;
use super::{course_tables, gradebook, output_folder, tasks};
use crate::course::{Course, Pseudonyms};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::ledger::{Detail, Standings};
use crate::machine::folders::shown;
use crate::report::exporter::{OutputFile, RenderStandings};
use crate::report::exporters::{self, site};
use crate::report::json::{self, StandingsJson};
use crate::report::{escape, tables};

#[derive(clap::Args)]
pub struct Arguments {
    /// Count only these tasks [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Write to this file; for a site, to this folder [default: standard output; for a site,
    /// `site`]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace the students' names; `runner roster --pseudonyms` says who is who. They follow from
    /// RUNNER_PSEUDONYM_KEY, or else from a secret that this machine keeps for this folder
    #[arg(long)]
    pseudonyms: bool,
    /// First rewrite the course's own tables from the ledger, as `grade` does
    #[arg(long, conflicts_with = "pseudonyms")]
    write_tables: bool,
    #[command(flatten)]
    gradebook: gradebook::Arguments,
}

/// What is printed in place of a JSON report that went to a file.
#[derive(Serialize)]
struct WrittenDocument {
    output: String,
}

/// Derives the marks from the ledger, and gives them in `format`.
pub fn run(course: &Course, arguments: &Arguments, format: Format) -> Result<CommandOutput> {
    course.require_existing()?;
    let tasks = tasks::chosen(course, &arguments.tasks)?;
    if arguments.write_tables {
        write_course_tables(course)?;
    }

    let render = format
        .exporter(exporters::ALL)
        .map(|exporter| &exporter.render);
    if !matches!(render, Some(RenderStandings::Gradebook)) {
        arguments.gradebook.require_unused()?;
    }
    let detail = match render {
        Some(RenderStandings::Site(_)) => Detail::Attempts,
        _ => Detail::Marks,
    };
    let mut standings = Standings::read_in(detail, course, &tasks)?;
    if arguments.pseudonyms {
        standings = standings.disguised(&Pseudonyms::of(course)?);
    }
    warn_of_pending(&standings);

    let destination = arguments.output.as_deref();
    match render {
        Some(RenderStandings::Text(render)) => deliver_text(render(&standings)?, destination),
        Some(RenderStandings::Site(render)) => {
            let files = render(&standings, course.title().unwrap_or("Results"));
            deliver_site(files, destination.unwrap_or(Path::new("site")))
        }
        Some(RenderStandings::Gradebook) => {
            let filled = gradebook::fill(course, &standings, &arguments.gradebook)?;
            match destination {
                Some(file) => write_file(file, filled)?,
                None => gradebook::print(&filled)?,
            }
            Ok(CommandOutput::text_only(String::new()))
        }
        None if format == Format::Json => deliver_json(&standings, destination),
        None => deliver_text(tables::standings(&standings), destination),
    }
}

fn write_course_tables(course: &Course) -> Result<()> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    course_tables::require_writable(course)?;
    course_tables::write(course, &course.scored_tasks()?, &observer)
}

fn warn_of_pending(standings: &Standings) {
    for board in &standings.boards {
        super::unfinished::warn_of_unchecked_points(board);
        let count = board.pending();
        if count > 0 {
            let task = &board.task.name;
            warn(&format!(
                "the scores are not final: {count} out of date in `{task}`; run `runner grade`"
            ));
        }
    }
}

fn deliver_text(text: String, file: Option<&Path>) -> Result<CommandOutput> {
    let Some(file) = file else {
        return Ok(CommandOutput::text_only(text));
    };
    write_file(file, &text)?;
    Ok(CommandOutput::text_only(String::new()))
}

fn deliver_json(standings: &Standings, file: Option<&Path>) -> Result<CommandOutput> {
    let document = StandingsJson::from(standings);
    let Some(file) = file else {
        return CommandOutput::new(String::new(), &document);
    };
    write_file(file, json::versioned(json::to_value(&document)?))?;
    CommandOutput::new(
        String::new(),
        &WrittenDocument {
            output: shown(file),
        },
    )
}

fn deliver_site(files: Vec<OutputFile>, folder: &Path) -> Result<CommandOutput> {
    output_folder::write(folder, &output_folder::SITE, &files)?;
    let front_page = shown(&folder.join(site::INDEX));
    Ok(CommandOutput::text_only(escape::terminal_line(&format!(
        "Open {front_page}"
    ))))
}

fn write_file(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, text).map_err(|error| {
        Error::caller(
            format!("cannot write {}: {error}", shown(path)),
            "give --output a file in a folder that exists",
        )
    })?;
    print_to_stderr(&escape::terminal_line(&format!("wrote {}", shown(path))));
    Ok(())
}
