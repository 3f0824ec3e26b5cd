//! A task's rubric: the points for each table of cases, and the formulas for speed.

use super::points::rounded_points;
use super::speed::{ComparedTime, SpeedFormula};
use crate::spec::cases::{Case, CaseRole};

/// What a task's cases and times earn. A task with no `points` has a rubric too, which gives none.
#[derive(Clone, Debug, Default)]
pub struct Rubric {
    /// Each `[[cases]]` table, in the spec's order.
    pub tables: Vec<ScoredTable>,
    /// `[bench]`, and then each case of the `[[benchmarks]]` that have points.
    pub benchmarks: Vec<ScoredBenchmark>,
    /// The points of hidden cases that were taken out of this copy of the spec.
    pub withheld: f64,
    /// Whether the spec states any points, even if they are all 0.
    pub(super) is_stated: bool,
}

/// One `[[cases]]` table, which earns its points if all of its cases pass.
#[derive(Clone, Debug)]
pub struct ScoredTable {
    /// What students see it as, such as `n=1,31,32` or `hidden case 2`.
    pub label: String,
    /// The labels of its cases.
    pub cases: Vec<String>,
    /// Whether it is required or advisory.
    pub role: CaseRole,
    /// Whether students may know nothing of it but its points and their verdict.
    pub is_hidden: bool,
    /// What it earns.
    pub points: f64,
}

/// One case that is timed.
#[derive(Clone, Debug)]
pub struct ScoredBenchmark {
    /// The case's label.
    pub label: String,
    /// Whether it is `[bench]`, whose time is the one on the leaderboard.
    pub is_main: bool,
    /// What its time earns. Only `[bench]` may earn nothing.
    pub formula: Option<SpeedFormula>,
}

impl Rubric {
    /// Whether the task is marked by points, and not as a race.
    pub fn gives_points(&self) -> bool {
        self.is_stated
    }

    /// The most points that a submission can earn.
    pub fn maximum(&self) -> f64 {
        let for_cases: f64 = self.tables.iter().map(|table| table.points).sum();
        let for_speed: f64 = self.formulas().map(SpeedFormula::maximum).sum();
        rounded_points(for_cases + for_speed + self.withheld)
    }

    /// The formula of each benchmark that has one.
    pub fn formulas(&self) -> impl Iterator<Item = &SpeedFormula> {
        self.benchmarks.iter().flat_map(|it| &it.formula)
    }

    /// Whether any formula compares a submission's time with this other `time`.
    pub fn compares_with(&self, time: ComparedTime) -> bool {
        self.formulas().any(|formula| formula.compares_with(time))
    }

    /// The table that `case` is from, unless it is a benchmark.
    pub fn table_of(&self, case: &Case) -> Option<&ScoredTable> {
        let mut tables = self.tables.iter();
        tables.find(|table| table.cases.contains(&case.label))
    }

    /// Whether the case with this `label` is in a table that has points.
    pub fn has_points_for(&self, label: &str) -> bool {
        let mut scored = self.tables.iter().filter(|table| table.points > 0.0);
        scored.any(|table| table.cases.iter().any(|case| case == label))
    }

    /// The formula for the time of `benchmark`, if it has one.
    pub fn formula_of(&self, benchmark: &Case) -> Option<&SpeedFormula> {
        let mut benchmarks = self.benchmarks.iter();
        let scored = benchmarks.find(|scored| scored.label == benchmark.label)?;
        scored.formula.as_ref()
    }
}

impl ScoredTable {
    /// The labels that its results and its findings bear. A hidden table has only its own, so that
    /// nobody learns which of its sizes failed.
    pub fn shown_labels(&self) -> &[String] {
        if self.is_hidden {
            std::slice::from_ref(&self.label)
        } else {
            &self.cases
        }
    }
}
