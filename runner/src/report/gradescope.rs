//! One submission's result as Gradescope's `results.json`.
//!
//! Gradescope shows the outputs to the student. So a test that tells anything of a hidden case is
//! held back until the marks are published, and the rest of the file tells nothing of those.

use anstream::adapter::strip_str;
use serde::Serialize;

use super::findings::{self, SubmissionResult};
use super::{escape, numbers};
use crate::ledger::{CaseKind, CaseScore, StoredFinding};
use crate::spec::{Rubric, Task, is_hidden_label, rounded_points};
use crate::verdict::{Kind, Verdict};

/// What a pass earns in a task that gives no points.
const POINTS_FOR_A_PASS: f64 = 1.0;
/// Gradescope would otherwise read the main output as HTML.
const PLAIN_TEXT: &str = "text";

const NOT_GRADED: &str = "NOT GRADED: this submission could not be checked here, and has no score. \
                          That is not a mark of 0. Tell the course's staff.\n";

const UNCHECKED: &str = "This machine could neither give nor refuse all of these points, so the \
                         score lacks them. Tell the course's staff.\n";

/// The contents of `results.json`.
#[derive(Serialize)]
pub struct Results {
    /// There is none where the submission is not at fault for the lack of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    output: String,
    output_format: &'static str,
    test_output_format: &'static str,
    test_name_format: &'static str,
    stdout_visibility: Visibility,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tests: Vec<Test>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leaderboard: Vec<LeaderboardTime>,
}

/// One column of the assignment's leaderboard, which Gradescope shows if that is turned on.
#[derive(Serialize)]
struct LeaderboardTime {
    name: String,
    value: f64,
    order: &'static str,
}

#[derive(Serialize)]
struct Test {
    name: String,
    score: f64,
    max_score: f64,
    status: TestStatus,
    output: String,
    visibility: Visibility,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum TestStatus {
    Passed,
    Failed,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Visibility {
    Visible,
    AfterPublished,
    Hidden,
}

impl Results {
    /// The results of a submission to `task`. `remarks` say how its upload was unpacked.
    pub fn of(result: &SubmissionResult, task: &Task, remarks: &[String]) -> Self {
        let view = StudentView { result };
        let mut output = String::new();
        for remark in remarks {
            output += &escape::terminal_line(&format!("note: {remark}"));
        }
        output += &view.findings_of_no_test();
        if !is_graded(result) {
            return Self::with_output(format!("{NOT_GRADED}{output}"));
        }

        let cases = result.scorecard.cases.iter().filter(|case| has_test(case));
        let mut tests: Vec<Test> = cases.map(|case| view.test(case)).collect();
        if !task.rubric.gives_points() {
            tests.push(view.test_of_verdict());
        }
        Self {
            score: Some(rounded_points(tests.iter().map(|test| test.score).sum())),
            tests,
            leaderboard: view.leaderboard(),
            ..Self::with_output(output)
        }
    }

    /// The results of a check that an error has stopped. They do not quote it, since it may show a
    /// spec's hidden cases.
    pub fn not_graded() -> Self {
        Self::with_output(NOT_GRADED.into())
    }

    /// Whether the submission has a score.
    pub fn has_score(&self) -> bool {
        self.score.is_some()
    }

    /// The text of the file.
    pub fn to_text(&self) -> String {
        let text = serde_json::to_string_pretty(self);
        text.expect("texts and numbers can be written as JSON") + "\n"
    }

    fn with_output(output: String) -> Self {
        Self {
            score: None,
            output,
            output_format: PLAIN_TEXT,
            test_output_format: PLAIN_TEXT,
            test_name_format: PLAIN_TEXT,
            stdout_visibility: Visibility::Hidden,
            tests: Vec::new(),
            leaderboard: Vec::new(),
        }
    }
}

/// The most that `rubric` gives where nothing is timed.
pub fn points_without_speed(rubric: &Rubric) -> f64 {
    if !rubric.gives_points() {
        return POINTS_FOR_A_PASS;
    }
    rounded_points(rubric.tables.iter().map(|table| table.points).sum())
}

/// A fault of the machine in one case spoils the score, even if another case has failed.
fn is_graded(result: &SubmissionResult) -> bool {
    let is_machines =
        |finding: &StoredFinding| finding.is_error() && finding.kind.known() == Some(Kind::Machine);
    let outcome = result.outcome;
    outcome.verdict != Verdict::NotChecked && !outcome.findings.iter().any(is_machines)
}

/// A test can only pass or fail, so a case that was not run gets one only if that costs points. A
/// time that was not taken costs none here.
fn has_test(case: &CaseScore) -> bool {
    case.verdict != Verdict::NotChecked || max_score(case) > 0.0
}

fn max_score(case: &CaseScore) -> f64 {
    match case.kind {
        CaseKind::Speed => rounded_points(case.max_points - case.unchecked_points),
        _ => case.max_points,
    }
}

/// A result, with what the student may see of it before the marks are published.
struct StudentView<'r> {
    result: &'r SubmissionResult<'r>,
}

impl StudentView<'_> {
    fn test(&self, case: &CaseScore) -> Test {
        let is_void = self.result.scorecard.is_void && case.verdict == Verdict::Passed;
        let verdict = if is_void {
            Verdict::RuleBroken
        } else {
            case.verdict
        };
        let mut output = verdict_line(verdict, case.seconds);
        let pays_for_speed = case.kind == CaseKind::Speed && case.max_points > 0.0;
        if pays_for_speed && self.result.outcome.verdict.is_failure() {
            output += "Speed earns points only in a submission that passes.\n";
        }
        for finding in &self.result.outcome.findings {
            if is_about(finding, case) && (case.is_hidden || !finding.is_in_hidden_case()) {
                output += &self.describe(finding);
            }
        }
        if case.unchecked_points > 0.0 {
            output += UNCHECKED;
        }
        let suffix = match case.kind {
            _ if case.unchecked_points > 0.0 => " (not checked)",
            CaseKind::Advisory => " (advisory)",
            _ => "",
        };
        let visibility = if case.is_hidden {
            Visibility::AfterPublished
        } else if case.kind == CaseKind::Speed {
            self.visibility_of_verdict()
        } else {
            Visibility::Visible
        };
        Test {
            name: escape::terminal(&case.case) + suffix,
            score: case.points,
            max_score: max_score(case),
            status: status_of(verdict),
            output,
            visibility,
        }
    }

    /// The test that carries the score of a task with no points, which is all or nothing.
    fn test_of_verdict(&self) -> Test {
        let verdict = self.result.outcome.verdict;
        let is_pass = verdict == Verdict::Passed;
        Test {
            name: "The whole task".into(),
            score: if is_pass { POINTS_FOR_A_PASS } else { 0.0 },
            max_score: POINTS_FOR_A_PASS,
            status: status_of(verdict),
            output: verdict_line(verdict, None),
            visibility: self.visibility_of_verdict(),
        }
    }

    /// The times of a submission that passed, unless they would tell that its hidden cases did.
    fn leaderboard(&self) -> Vec<LeaderboardTime> {
        let is_shown = matches!(self.visibility_of_verdict(), Visibility::Visible);
        if !is_shown || self.result.outcome.verdict != Verdict::Passed {
            return Vec::new();
        }
        let time_of = |case: &CaseScore| {
            Some(LeaderboardTime {
                name: format!("{} (seconds)", escape::terminal(&case.case)),
                value: case.seconds?,
                order: "asc",
            })
        };
        let cases = self.result.scorecard.cases.iter();
        let timed = cases.filter(|case| case.kind == CaseKind::Speed);
        timed.filter_map(time_of).collect()
    }

    /// The verdict on the whole submission tells whether the hidden cases passed.
    fn visibility_of_verdict(&self) -> Visibility {
        if self.result.scorecard.cases.iter().any(|it| it.is_hidden) {
            Visibility::AfterPublished
        } else {
            Visibility::Visible
        }
    }

    /// The findings that no visible test shows, such as a compiler's error or a broken rule.
    fn findings_of_no_test(&self) -> String {
        let cases = &self.result.scorecard.cases;
        let has_visible_test = |case: &&CaseScore| {
            is_graded(self.result) && has_test(case) && case.kind != CaseKind::Speed
        };
        let tested: Vec<&CaseScore> = cases.iter().filter(has_visible_test).collect();

        let mut text = String::new();
        for finding in &self.result.outcome.findings {
            let is_shown = tested.iter().any(|case| is_about(finding, case));
            if !is_shown && !finding.is_in_hidden_case() {
                text += &self.describe(finding);
            }
        }
        text
    }

    /// A finding as `check` prints it, with no colours and no word of other hidden cases.
    fn describe(&self, finding: &StoredFinding) -> String {
        let mut shown = finding.clone();
        shown.also.retain(|it| !is_hidden_label(it));
        let seed = self.result.outcome.seed;
        let repeat = findings::repeat_command(&self.result.check_command, seed, finding);
        let text = findings::finding(&shown, repeat.as_deref());
        format!("{}\n", strip_str(&text))
    }
}

fn is_about(finding: &StoredFinding, case: &CaseScore) -> bool {
    let mut labels = finding.case.iter().chain(&finding.also);
    labels.any(|label| case.labels.contains(label))
}

fn status_of(verdict: Verdict) -> TestStatus {
    if verdict == Verdict::Passed {
        TestStatus::Passed
    } else {
        TestStatus::Failed
    }
}

fn verdict_line(verdict: Verdict, seconds: Option<f64>) -> String {
    let label = verdict.label();
    match (verdict, seconds) {
        (Verdict::BuildFailed | Verdict::RuleBroken, _) => {
            format!("{label}: the error is above the tests\n")
        }
        (_, Some(seconds)) => format!("{label} in {} s\n", numbers::seconds(seconds)),
        (_, None) => format!("{label}\n"),
    }
}
