use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::output::warn;
use super::progress::Progress;
use super::{Printed, tables};
use crate::course::Course;
use crate::document::Document;
use crate::error::Result;
use crate::events::Event;
use crate::ledger::Standings;
use crate::ledger::import::{Difference, Import};
use crate::report::{counted, score};

const MAX_MEBIBYTES: u64 = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Markdown page with results tables, such as the course's README.md
    file: PathBuf,
    /// What the published times were measured on
    #[arg(long, value_name = "TEXT", default_value = "another machine")]
    hardware: String,
}

pub fn run(course: &Course, arguments: &Arguments) -> Result<Printed> {
    course.require_existing()?;
    let (document, tasks) = (
        Document::read_within(&arguments.file, MAX_MEBIBYTES)?,
        course.tasks()?,
    );
    let import = Import::read(&document, &tasks)?;
    tables::require_own_page(course)?;
    Standings::read(course, &tasks)?;
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let added = import.record(course, &arguments.hardware, &observer)?;

    let scored = course.set_tasks()?;
    let differences = import.differences(&tables::write_page(course, &scored, &observer)?);
    for Difference {
        group,
        student,
        published,
        derived,
    } in &differences
    {
        let [published, derived] =
            [published, derived].map(|it| format!("{} passed and {}", it.passed, score(it.score)));
        warn(&format!(
            "the total of `{group}/{student}` was published as {published}, and comes out as {derived}"
        ));
    }
    warn_of_uncounted(course, &import);
    let (rows, totals) = (
        import.boards.iter().map(|(_, rows)| rows.len()).sum(),
        import.totals.len(),
    );
    let agreement = match differences.len() {
        0 if totals == 0 => "The page has no totals to compare with.".into(),
        0 => format!("Every published total comes back: {totals} of {totals}."),
        count => format!(
            "Of {}, {count} came out differently: see `scoring` and `roster` in course.toml.",
            counted(totals, "total")
        ),
    };
    let text = format!(
        "Read {} of {}; {added} new to the ledger.\n{agreement}\n\
         The times count as another machine's until `runner grade --retime` replaces them. The Ranks stay.\n",
        counted(rows, "result"),
        counted(import.boards.len(), "task"),
    );
    Ok(Printed::new(
        text,
        json!({ "rows": rows, "added": added, "totals": totals, "differences": differences }),
    ))
}

/// Their rows are in the ledger, but no table shows them.
fn warn_of_uncounted(course: &Course, import: &Import) {
    let entrants = import
        .boards
        .iter()
        .flat_map(|(_, rows)| rows)
        .map(|row| &row.entrant);
    for entrant in BTreeSet::from_iter(entrants.filter(|entrant| !course.counts(entrant))) {
        let group = entrant.group().unwrap_or_default();
        let student = entrant.name();
        warn(&format!(
            "`{group}/{student}` is imported, but will not count until `groups` and `ignore` in course.toml allow it"
        ));
    }
}
