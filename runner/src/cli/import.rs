//! `runner import`: puts the results that a course has published into the ledger.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::course_tables;
use super::output::{CommandOutput, warn};
use super::progress::Progress;
use crate::course::Course;
use crate::document::Document;
use crate::error::Result;
use crate::events::Event;
use crate::ledger::import::{Difference, Import};
use crate::ledger::{Standings, Total};
use crate::report::json::TotalJson;
use crate::report::numbers::{self, counted};

const MAX_MEBIBYTES: u64 = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Markdown page with results tables, such as the course's README.md
    file: PathBuf,
    /// What the published times were measured on
    #[arg(long, value_name = "TEXT", default_value = "another machine")]
    hardware: String,
}

#[derive(Serialize)]
struct ImportDocument<'a> {
    rows: usize,
    added: usize,
    totals: usize,
    differences: Vec<DifferenceJson<'a>>,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    group: &'a str,
    student: &'a str,
    published: TotalJson,
    derived: TotalJson,
}

impl<'a> From<&'a Difference> for DifferenceJson<'a> {
    fn from(difference: &'a Difference) -> Self {
        Self {
            group: &difference.group,
            student: &difference.student,
            published: difference.published.into(),
            derived: difference.derived.into(),
        }
    }
}

/// Records the page's results, and compares its totals with those that the ledger then gives.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    course.require_existing()?;
    let page = Document::read_within(&arguments.file, MAX_MEBIBYTES)?;
    let tasks = course.tasks()?;
    let import = Import::read(&page, &tasks)?;

    // Nothing is recorded if the tables could not be written afterwards.
    course_tables::require_own_page(course)?;
    Standings::read(course, &tasks)?;

    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let added = import.record(course, &arguments.hardware, &observer)?;
    let scored = course.scored_tasks()?;
    course_tables::write_page_only(course, &scored, &observer)?;
    let standings = Standings::read(course, &scored)?;

    let differences = import.differences(&standings);
    differences.iter().for_each(warn_of_difference);
    warn_of_uncounted(course, &import);

    let document = ImportDocument {
        rows: import.boards.iter().map(|(_, rows)| rows.len()).sum(),
        added,
        totals: import.totals.len(),
        differences: differences.iter().map(DifferenceJson::from).collect(),
    };
    let text = format!(
        "Read {} of {}; {added} new to the ledger.\n{}\n\
         The times count as another machine's until `runner grade --retime` replaces them. \
         The Ranks stay.\n",
        counted(document.rows, "result"),
        counted(import.boards.len(), "task"),
        agreement(document.totals, differences.len()),
    );
    CommandOutput::new(text, &document)
}

fn agreement(totals: usize, differing: usize) -> String {
    if differing > 0 {
        format!(
            "Of {}, {differing} came out differently: see `scoring` and `roster` in course.toml.",
            counted(totals, "total")
        )
    } else if totals > 0 {
        format!("Every published total comes back: {totals} of {totals}.")
    } else {
        "The page has no totals to compare with.".into()
    }
}

fn warn_of_difference(difference: &Difference) {
    let describe = |total: Total| {
        format!(
            "{} passed and {}",
            total.passed,
            numbers::score(total.score)
        )
    };
    warn(&format!(
        "the total of `{}/{}` was published as {}, and comes out as {}",
        difference.group,
        difference.student,
        describe(difference.published),
        describe(difference.derived)
    ));
}

/// Names the students whose rows are in the ledger, though no table shows them.
fn warn_of_uncounted(course: &Course, import: &Import) {
    let rows = import.boards.iter().flat_map(|(_, rows)| rows);
    let entrants: BTreeSet<_> = rows.map(|row| &row.entrant).collect();
    for entrant in entrants {
        if !course.counts(entrant) {
            warn(&format!(
                "`{}/{}` is imported, but will not count until `groups` and `ignore` in \
                 course.toml allow it",
                entrant.group().unwrap_or(""),
                entrant.name()
            ));
        }
    }
}
