//! What `runner bench` finds. None of it is recorded or ranked.

use std::path::PathBuf;

use crate::ledger::Hardware;
use crate::outcome::Outcome;
use crate::spec::{Case, Task};
use crate::timing::{Ceilings, Floor, MOST_SHARE_OF_CEILING, SampleSummary, Split};
use crate::verdict::Verdict;

/// The times of one task's implementations, in each case that was asked for.
pub struct Comparison<'a> {
    /// The task that they all solve.
    pub task: &'a Task,
    /// The machine that measured the times.
    pub hardware: Hardware,
    /// The seed from which the inputs were drawn.
    pub seed: u64,
    /// How fast that machine can copy and compute.
    pub ceilings: Ceilings,
    /// The implementations, in the order given.
    pub implementations: Vec<CheckedImplementation<'a>>,
    /// The times in each case.
    pub cases: Vec<CaseComparison<'a>>,
}

/// One implementation, and whether it is right.
pub struct CheckedImplementation<'a> {
    /// Its name in the comparison.
    pub name: &'a str,
    /// The command that checks and times it alone, on the same values.
    pub repeat: &'a str,
    /// Whether the user may not read its code.
    pub is_private: bool,
    /// The outcome of the task's cases, with anything that went wrong in sampling.
    pub outcome: Outcome,
}

/// The times of all the implementations in one case.
pub struct CaseComparison<'a> {
    /// The case.
    pub case: &'a Case,
    /// A row for each implementation: the fastest first, and last those with no time.
    pub rows: Vec<ComparisonRow<'a>>,
    /// The implementation that was asked for, or else the fastest, if it has a time.
    pub baseline: Option<Baseline<'a>>,
}

/// The implementation whose time the others' are divided by.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its time.
    pub summary: SampleSummary,
}

/// One implementation in one case.
pub struct ComparisonRow<'a> {
    /// The implementation's name.
    pub name: &'a str,
    /// What was measured, or the verdict that kept it from being measured.
    pub measured: Result<Measurement, Verdict>,
}

/// What sampling one implementation in one case found.
pub struct Measurement {
    /// The time of a call, and its noise.
    pub summary: SampleSummary,
    /// The least time that the machine's ceilings allow.
    pub floor: Floor,
    /// Where the time goes, for a call that takes arrays on the host and uses a GPU.
    pub split: Option<Split>,
    /// Nsight Compute's report, if one was made.
    pub profile: Option<PathBuf>,
}

/// How a time stands to the baseline's.
#[derive(Clone, Copy)]
pub struct RelativeTime {
    /// The time as a multiple of the baseline's.
    pub ratio: f64,
    /// Whether the two differ by no more than their noise.
    pub is_within_noise: bool,
}

impl Measurement {
    /// The speed as a share of the highest that the machine allows, where 1 is all of it.
    pub fn share_of_ceiling(&self) -> f64 {
        self.floor.seconds / self.summary.median
    }

    /// Whether the time is further under the floor than the ceilings' own error explains.
    pub fn is_under_floor(&self) -> bool {
        self.share_of_ceiling() > MOST_SHARE_OF_CEILING
    }
}

impl ComparisonRow<'_> {
    /// What was measured, if anything was.
    pub fn measurement(&self) -> Option<&Measurement> {
        self.measured.as_ref().ok()
    }

    fn median(&self) -> f64 {
        let measurement = self.measurement();
        measurement.map_or(f64::INFINITY, |measurement| measurement.summary.median)
    }
}

impl<'a> CaseComparison<'a> {
    /// Sorts `rows` by time. The baseline is the row of that name, or else the fastest.
    pub fn new(case: &'a Case, mut rows: Vec<ComparisonRow<'a>>, baseline: Option<&str>) -> Self {
        rows.sort_by(|a, b| a.median().total_cmp(&b.median()));
        let baseline_row = match baseline {
            Some(name) => rows.iter().find(|row| row.name == name),
            None => rows.first(),
        };
        let baseline = baseline_row.and_then(|row| {
            Some(Baseline {
                name: row.name,
                summary: row.measurement()?.summary,
            })
        });
        Self {
            case,
            rows,
            baseline,
        }
    }

    /// The name and the measurement of each implementation that has a time, the fastest first.
    pub fn timed(&self) -> impl Iterator<Item = (&'a str, &Measurement)> {
        let rows = self.rows.iter();
        rows.filter_map(|row| Some((row.name, row.measurement()?)))
    }

    /// How the time in `summary` stands to the baseline's, if the baseline has one.
    pub fn against_baseline(&self, summary: &SampleSummary) -> Option<RelativeTime> {
        let baseline = self.baseline?.summary;
        Some(RelativeTime {
            ratio: summary.median / baseline.median,
            is_within_noise: summary.is_same_as(&baseline),
        })
    }
}
