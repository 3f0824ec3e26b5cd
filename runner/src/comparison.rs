//! What `runner bench` finds. None of it is recorded or ranked.

use std::path::PathBuf;

use crate::ledger::Hardware;
use crate::outcome::{Outcome, Verdict};
use crate::spec::{Case, Task};
use crate::timing::{Ceilings, Floor, Split, Summary};

pub struct Comparison<'a> {
    pub task: &'a Task,
    pub hardware: Hardware,
    pub seed: u64,
    pub ceilings: Ceilings,
    pub implementations: Vec<Checked<'a>>,
    pub cases: Vec<Compared<'a>>,
}

pub struct Checked<'a> {
    pub name: &'a str,
    /// The command that checks and times it alone, on the same values.
    pub repeat: &'a str,
    pub outcome: Outcome,
}

pub struct Compared<'a> {
    pub case: &'a Case,
    /// One for each implementation: the fastest first, and last those with no time.
    pub rows: Vec<Row<'a>>,
    /// The one that was asked for, or else the fastest.
    pub baseline: Option<(&'a str, Summary)>,
}

pub struct Row<'a> {
    pub name: &'a str,
    pub measured: Result<Measurement, Verdict>,
}

pub struct Measurement {
    pub summary: Summary,
    pub floor: Floor,
    /// Only from host to host, by way of a GPU.
    pub split: Option<Split>,
    pub profile: Option<PathBuf>,
}

impl Measurement {
    pub fn share_of_ceiling(&self) -> f64 {
        self.floor.seconds / self.summary.median
    }
}

impl<'a> Compared<'a> {
    pub fn new(case: &'a Case, mut rows: Vec<Row<'a>>, baseline: Option<&str>) -> Self {
        let median = |row: &Row| {
            row.measured
                .as_ref()
                .map_or(f64::INFINITY, |it| it.summary.median)
        };
        rows.sort_by(|one, other| median(one).total_cmp(&median(other)));
        let baseline = rows
            .iter()
            .find(|row| baseline.is_none_or(|name| name == row.name));
        let baseline =
            baseline.and_then(|row| Some((row.name, row.measured.as_ref().ok()?.summary)));
        Self {
            case,
            rows,
            baseline,
        }
    }

    pub fn timed(&self) -> impl Iterator<Item = (&'a str, &Measurement)> {
        self.rows
            .iter()
            .filter_map(|row| Some((row.name, row.measured.as_ref().ok()?)))
    }

    /// A time as a multiple of the baseline's, and whether the two are within the noise.
    pub fn against_baseline(&self, summary: &Summary) -> Option<(f64, bool)> {
        self.baseline.map(|(_, baseline)| {
            (
                summary.median / baseline.median,
                summary.is_same_as(&baseline),
            )
        })
    }
}
