//! Rubrics and scorecards in the JSON output.

use indexmap::IndexMap;
use serde::Serialize;

use crate::course::{Counts, LateShare, Lateness, Scoring};
use crate::ledger::{CaseScore, Scorecard};
use crate::spec::SpeedFormula;
use crate::verdict::Verdict;

/// What one outcome earns.
#[derive(Serialize)]
pub(super) struct ScorecardJson<'a> {
    points: f64,
    max_points: f64,
    unchecked_points: f64,
    cases: Vec<CaseScoreJson<'a>>,
}

impl<'a> From<&'a Scorecard> for ScorecardJson<'a> {
    fn from(scorecard: &'a Scorecard) -> Self {
        Self {
            points: scorecard.points,
            max_points: scorecard.max_points,
            unchecked_points: scorecard.unchecked_points,
            cases: scorecard.cases.iter().map(CaseScoreJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct CaseScoreJson<'a> {
    case: &'a str,
    verdict: Verdict,
    points: f64,
    max_points: f64,
    hidden: bool,
    seconds: Option<f64>,
    compared_with: IndexMap<&'static str, f64>,
}

impl<'a> From<&'a CaseScore> for CaseScoreJson<'a> {
    fn from(score: &'a CaseScore) -> Self {
        let others = score.compared_with.iter();
        Self {
            case: &score.case,
            verdict: score.verdict,
            points: score.points,
            max_points: score.max_points,
            hidden: score.is_hidden,
            seconds: score.seconds,
            compared_with: others
                .map(|&(time, seconds)| (time.name(), seconds))
                .collect(),
        }
    }
}

/// How late an attempt is.
#[derive(Serialize)]
pub(super) struct LatenessJson {
    days: f64,
    share: f64,
}

impl From<Lateness> for LatenessJson {
    fn from(lateness: Lateness) -> Self {
        Self {
            days: lateness.days,
            share: lateness.share,
        }
    }
}

/// How a task is marked, as `show` prints it.
#[derive(Serialize)]
pub(super) struct RubricJson<'a> {
    max_points: f64,
    withheld_points: f64,
    cases: Vec<RubricCaseJson<'a>>,
    counts: Counts,
    late: Option<&'a str>,
}

#[derive(Serialize)]
struct RubricCaseJson<'a> {
    case: &'a str,
    max_points: f64,
    hidden: bool,
    formula: Option<&'a str>,
}

impl<'a> From<&'a Scoring> for RubricJson<'a> {
    fn from(scoring: &'a Scoring) -> Self {
        let rubric = &scoring.rubric;
        let mut cases = Vec::new();
        for table in &rubric.tables {
            cases.push(RubricCaseJson {
                case: &table.label,
                max_points: table.points,
                hidden: table.is_hidden,
                formula: None,
            });
        }
        for benchmark in &rubric.benchmarks {
            let formula = benchmark.formula.as_ref();
            cases.push(RubricCaseJson {
                case: &benchmark.label,
                max_points: formula.map_or(0.0, SpeedFormula::maximum),
                hidden: false,
                formula: formula.map(SpeedFormula::text),
            });
        }
        Self {
            max_points: rubric.maximum(),
            withheld_points: rubric.withheld,
            cases,
            counts: scoring.counts,
            late: scoring.late_share.as_ref().map(LateShare::text),
        }
    }
}
