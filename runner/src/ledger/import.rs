//! Puts published results into the ledger.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Arrival, FORMAT, Hardware, Imported, Ledger, Record, Standings, Total};
use crate::course::Course;
use crate::course::published::{Published, PublishedRow, PublishedTotal};
use crate::document::{Document, Mistake};
use crate::error::{Error, Result};
use crate::events::Observer;
use crate::outcome::Outcome;
use crate::spec::Task;

/// Tables that are sound from end to end, so that a mistake in the last leaves the ledger as it was.
pub struct Import<'t> {
    pub boards: Vec<(&'t Task, Vec<PublishedRow>)>,
    pub totals: Vec<PublishedTotal>,
}

/// A published total that the ledger does not give back.
#[derive(serde::Serialize)]
pub struct Difference {
    pub group: String,
    pub student: String,
    pub published: Total,
    pub derived: Total,
}

impl<'t> Import<'t> {
    pub fn read(document: &Document, tasks: &'t [Task]) -> Result<Self> {
        let import =
            Self::parse(&document.text, tasks).map_err(|mistake| document.error(mistake))?;
        if import.boards.is_empty() {
            return Err(Error::caller(
                format!("{} has no results tables", document.path),
                "each needs a heading that names the task's folder, and the columns Group, Name, Result and Rank",
            ));
        }
        Ok(import)
    }

    fn parse(text: &str, tasks: &'t [Task]) -> Result<Self, Mistake> {
        let Published { boards, totals } = Published::parse(text, tasks)?;
        let (mut import, mut seen) = (
            Self {
                boards: Vec::new(),
                totals,
            },
            BTreeSet::new(),
        );
        for board in boards {
            let task =
                tasks.iter().find(|task| [&task.folder, &task.name].contains(&&board.heading)).ok_or_else(|| {
                    Mistake::new(board.span, format!("no task of the course has the folder `{}`", board.heading))
                        .help("write a spec with that `folder`, or import a copy of the file without this table")
                })?;
            if let Some(row) = board
                .rows
                .iter()
                .find(|row| !seen.insert((&task.name, row.entrant.clone())))
            {
                let message = format!(
                    "`{}` has a second row for `{}`",
                    row.entrant.name(),
                    task.name
                );
                return Err(Mistake::new(row.span.clone(), message).help("delete one of the two"));
            }
            import.boards.push((task, board.rows));
        }
        Ok(import)
    }

    /// Returns how many rows were new. One that is there already is left out, so a second import does no harm.
    pub fn record(&self, course: &Course, machine: &str, observer: Observer) -> Result<usize> {
        let (ledger, now, mut added) = (Ledger::in_results(&course.results()), Timestamp::now(), 0);
        for (task, rows) in &self.boards {
            let _lock = ledger.lock(&task.name, observer)?;
            let histories = ledger.read(&task.name)?;
            for (at, row) in rows.iter().enumerate() {
                let record = imported(row, at, machine, now);
                let earlier = histories
                    .get(&row.entrant)
                    .and_then(|all| all.iter().rfind(|it| it.imported.is_some()));
                let facts = |it: &Record| (it.imported, it.hardware.clone(), it.outcome.clone());
                if earlier.map(facts) != Some(facts(&record)) {
                    ledger.append(&task.name, &row.entrant, &record)?;
                    added += 1;
                }
            }
        }
        Ok(added)
    }

    pub fn is_recorded(&self, course: &Course) -> Result<bool> {
        for (task, rows) in &self.boards {
            let histories = Ledger::in_results(&course.results()).read(&task.name)?;
            let is_there = |row: &PublishedRow| {
                histories
                    .get(&row.entrant)
                    .into_iter()
                    .flatten()
                    .any(|it| it.imported.is_some_and(|it| it.rank == row.rank))
            };
            if !rows.iter().all(is_there) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn differences(&self, standings: &Standings) -> Vec<Difference> {
        let differs = |PublishedTotal {
                           group,
                           student,
                           passed,
                           score,
                       }: &PublishedTotal| {
            let derived = standings.totals.get(group).and_then(|all| all.get(student));
            let (published, derived) = (
                Total {
                    passed: *passed,
                    score: *score,
                },
                derived.copied().unwrap_or_default(),
            );
            // Scores are printed to two decimals.
            let is_same = derived.passed == *passed && (derived.score - score).abs() <= 0.005;
            (!is_same).then(|| Difference {
                group: group.clone(),
                student: student.clone(),
                published,
                derived,
            })
        };
        self.totals.iter().filter_map(differs).collect()
    }
}

fn imported(row: &PublishedRow, at: usize, machine: &str, now: Timestamp) -> Record {
    Record {
        format: FORMAT,
        arrival: Arrival {
            seen: now,
            merged: now,
            depth: None,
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
            row: at,
        }),
        outcome: Outcome {
            seconds: row.seconds,
            ..Outcome::bare(row.verdict, 0)
        },
    }
}
