//! `runner report`: prints the recorded results, or makes a web site or feedback of them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::format::Format;
use super::output::{CommandOutput, print_to_stderr, warn};
use super::progress::Progress;
use super::{course_tables, feedback, gradebook, output_folder, tasks};
use crate::course::{Course, Pseudonyms, Publish};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::ledger::{Detail, Standings};
use crate::machine::folders::shown;
use crate::report::exporter::{Exporter, OutputFile, RenderStandings};
use crate::report::exporters::{self, site};
use crate::report::json::{self, StandingsJson};
use crate::report::{escape, tables};

#[derive(clap::Args)]
pub struct Arguments {
    /// Count only these tasks [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Write to this file; for a site or for feedback, to this folder [default: standard output;
    /// for a site, `site`]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace the students' names; `runner roster --pseudonyms` says who is who. They follow from
    /// RUNNER_PSEUDONYM_KEY, or else from a secret that this machine keeps for this folder
    #[arg(long)]
    pseudonyms: bool,
    /// How much to show [default: `marks`; for a site or Markdown, `publish` in course.toml]
    #[arg(long, value_enum, value_name = "WHAT")]
    publish: Option<Publish>,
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
    let exporter = format.exporter(exporters::ALL);
    let render = exporter.map(|exporter| &exporter.render);
    let publish = arguments.how_much(course, exporter)?;
    if !matches!(render, Some(RenderStandings::Gradebook)) {
        arguments.gradebook.require_unused()?;
    }
    if arguments.write_tables {
        write_course_tables(course)?;
    }

    let detail = match render {
        Some(RenderStandings::Site(_)) if publish == Publish::Marks => Detail::Attempts,
        Some(RenderStandings::Feedback(_) | RenderStandings::MoodleFeedback) => Detail::Attempts,
        _ => Detail::Marks,
    };
    let standings = Standings::read_in(detail, course, &tasks)?;
    warn_of_pending(&standings);
    let mut standings = standings.published(publish);
    if arguments.pseudonyms {
        standings = standings.disguised(&Pseudonyms::of(course)?);
    }

    let title = course.title().unwrap_or("Results");
    let destination = arguments.output.as_deref();
    match render {
        Some(RenderStandings::Text(render)) => deliver_text(render(&standings)?, destination),
        Some(RenderStandings::Page(render)) => deliver_text(render(&standings), destination),
        Some(RenderStandings::Site(render)) => {
            let files = render(&standings, title);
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
        Some(RenderStandings::Feedback(render)) => {
            feedback::deliver_pages(course, &render(&standings, title), destination)
        }
        Some(RenderStandings::MoodleFeedback) => {
            feedback::deliver_moodle_zip(course, &standings, title, destination)
        }
        None if format == Format::Json => deliver_json(&standings, destination),
        None => deliver_text(tables::standings(&standings), destination),
    }
}

impl Arguments {
    /// How much of the standings a format gets. It fails if the options make no sense for it.
    fn how_much(
        &self,
        course: &Course,
        exporter: Option<&Exporter<RenderStandings>>,
    ) -> Result<Publish> {
        let Some(Exporter { name, render, .. }) = exporter else {
            return Ok(self.publish.unwrap_or(Publish::Marks));
        };
        if matches!(render, RenderStandings::Page(_) | RenderStandings::Site(_)) {
            return Ok(self.publish.unwrap_or(course.publish()));
        }
        if self.publish == Some(Publish::Leaderboards) {
            return Err(Error::caller(
                format!("`--format {name}` is not for publishing, and always has the marks"),
                "leave out `--publish`",
            ));
        }
        let is_feedback = matches!(
            render,
            RenderStandings::Feedback(_) | RenderStandings::MoodleFeedback
        );
        if is_feedback && self.pseudonyms {
            return Err(Error::caller(
                "feedback is for each student alone, and pseudonyms would take its findings out",
                "leave out `--pseudonyms`",
            ));
        }
        Ok(Publish::Marks)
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
