//! Puts published results into the ledger.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::outcome::StoredOutcome;
use super::record::{Arrival, FORMAT, Hardware, Imported, Record};
use super::standings::{Standings, Total};
use super::store::Ledger;
use super::task_ledger::RecordsByFile;
use crate::course::published::{Published, PublishedBoard, PublishedRow, PublishedTotal};
use crate::course::{Course, Entrant};
use crate::document::{Document, SpannedError};
use crate::error::{Error, Result};
use crate::events::Observer;
use crate::spec::Task;

/// Scores are published to two decimals, so they may be off by this much.
const SCORE_ROUNDING: f64 = 0.005;

/// The tables of a published page. They are all checked before any is recorded, so that a mistake
/// in the last leaves the ledger as it was.
pub struct Import<'t> {
    /// Each table of results: its task, and its rows.
    pub boards: Vec<(&'t Task, Vec<PublishedRow>)>,
    /// The students' published totals.
    pub totals: Vec<PublishedTotal>,
}

/// A published total that the ledger does not give back.
#[derive(serde::Serialize)]
pub struct Difference {
    /// The student's group.
    pub group: String,
    /// The student's name.
    pub student: String,
    /// The total on the published page.
    pub published: Total,
    /// The total that follows from the ledger.
    pub derived: Total,
}

impl<'t> Import<'t> {
    /// Reads the tables of `document`, each of which must be for one of `tasks`.
    pub fn read(document: &Document, tasks: &'t [Task]) -> Result<Self> {
        let import =
            Self::parse(&document.text, tasks).map_err(|mistake| document.error(mistake))?;
        if import.boards.is_empty() {
            return Err(Error::caller(
                format!("{} has no results tables", document.path),
                "each needs a heading that names the task's folder, \
                 and the columns Group, Name, Result and Rank",
            ));
        }
        Ok(import)
    }

    fn parse(text: &str, tasks: &'t [Task]) -> Result<Self, SpannedError> {
        let published = Published::parse(text, tasks)?;
        let mut boards = Vec::new();
        let mut seen = BTreeSet::new();
        for board in published.boards {
            let task = task_of(&board, tasks)?;
            for row in &board.rows {
                if !seen.insert((&task.name, row.entrant.clone())) {
                    return Err(second_row(task, row));
                }
            }
            boards.push((task, board.rows));
        }
        Ok(Self {
            boards,
            totals: published.totals,
        })
    }

    /// The number of rows in all the tables of results.
    pub fn row_count(&self) -> usize {
        self.rows().count()
    }

    /// The rows of all the tables of results.
    pub fn rows(&self) -> impl Iterator<Item = &PublishedRow> {
        self.boards.iter().flat_map(|(_, rows)| rows)
    }

    /// Records the rows as measured on `machine`, and returns how many were new. One that is there
    /// already is left out, so a second import does no harm.
    pub fn record(&self, course: &Course, machine: &str, observer: Observer) -> Result<usize> {
        let ledger = Ledger::in_results(&course.results());
        let now = Timestamp::now();
        let mut added = 0;
        for (task, rows) in &self.boards {
            let _lock = ledger.work().lock_task(&task.name, observer)?;
            let records = ledger.records(&task.name)?;
            for (index, row) in rows.iter().enumerate() {
                let record = imported_record(row, index, machine, now);
                let last_import = imports_of(&row.entrant, &records).next_back();
                if !last_import.is_some_and(|last| is_same_import(last, &record)) {
                    ledger.append(&task.name, &row.entrant, &record)?;
                    added += 1;
                }
            }
        }
        Ok(added)
    }

    /// Whether the course's ledger has every row, with its Rank.
    pub fn is_recorded(&self, course: &Course) -> Result<bool> {
        let ledger = Ledger::in_results(&course.results());
        for (task, rows) in &self.boards {
            let records = ledger.records(&task.name)?;
            for row in rows {
                let mut imports = imports_of(&row.entrant, &records);
                if !imports.any(|record| record.imported_rank() == row.rank) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The published totals that differ from those of `standings`.
    pub fn differences(&self, standings: &Standings) -> Vec<Difference> {
        let mut differences = Vec::new();
        for total in &self.totals {
            let published = Total {
                passed: total.passed,
                score: total.score,
            };
            let of_group = standings.totals.get(&total.group);
            let derived = match of_group.and_then(|students| students.get(&total.student)) {
                Some(&derived) => derived,
                None => Total::default(),
            };
            let is_same = derived.passed == published.passed
                && (derived.score - published.score).abs() <= SCORE_ROUNDING;
            if !is_same {
                differences.push(Difference {
                    group: total.group.clone(),
                    student: total.student.clone(),
                    published,
                    derived,
                });
            }
        }
        differences
    }
}

fn task_of<'t>(board: &PublishedBoard, tasks: &'t [Task]) -> Result<&'t Task, SpannedError> {
    let heading = &board.heading;
    let task = tasks
        .iter()
        .find(|task| task.folder == *heading || task.name == *heading);
    task.ok_or_else(|| {
        let message = format!("no task of the course has the folder `{heading}`");
        SpannedError::new(board.span.clone(), message).help(
            "write a spec with that `folder`, or import a copy of the file without this table",
        )
    })
}

fn second_row(task: &Task, row: &PublishedRow) -> SpannedError {
    let student = row.entrant.name();
    let message = format!("`{student}` has a second row for `{}`", task.name);
    SpannedError::new(row.span.clone(), message).help("delete one of the two")
}

/// The imported records of `entrant`, in the order of importing.
fn imports_of<'r>(
    entrant: &Entrant,
    records: &'r RecordsByFile,
) -> impl DoubleEndedIterator<Item = &'r Record> + use<'r> {
    let own_records = records.get(entrant).map_or(&[][..], Vec::as_slice);
    own_records.iter().filter(|record| record.is_imported())
}

/// Whether two records say the same, whenever each was imported.
fn is_same_import(a: &Record, b: &Record) -> bool {
    a.imported == b.imported && a.hardware == b.hardware && a.outcome == b.outcome
}

fn imported_record(row: &PublishedRow, index: usize, machine: &str, now: Timestamp) -> Record {
    Record {
        format: FORMAT,
        arrival: Arrival {
            seen: now,
            merged: now,
            depth: None,
            is_bound: false,
        },
        graded: now,
        commit: None,
        source_hash: String::new(),
        spec_hash: String::new(),
        hardware: Hardware {
            processor: machine.into(),
            threads: None,
            gpu: None,
        },
        imported: Some(Imported {
            rank: row.rank,
            row: index,
        }),
        outcome: StoredOutcome {
            seconds: row.seconds,
            ..StoredOutcome::without_run(row.verdict)
        },
    }
}
