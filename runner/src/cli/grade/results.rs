//! What `runner grade` prints once the tasks are graded, and its exit status.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::cli::course_tables;
use crate::cli::global::GlobalOptions;
use crate::cli::output::{CommandOutput, Status};
use crate::course::Course;
use crate::error::Result;
use crate::grading::{GradedSubmission, Provisional, TaskResults};
use crate::ledger::StoredFinding;
use crate::machine::folders;
use crate::report::findings::{self, SubmissionResult};
use crate::report::json::{self, ResultJson};
use crate::report::review::is_machine_fault;
use crate::report::{escape, tables};
use crate::verdict::Verdict;

/// A student's failure is a result like any other. Only the machine's is a failure of `grade`.
pub fn status(all_results: &[TaskResults]) -> Status {
    let has_machine_fault = |results: &TaskResults| {
        let findings = results
            .graded
            .iter()
            .flat_map(|graded| &graded.outcome.findings);
        findings
            .chain(&results.unchecked_reasons)
            .any(is_machine_fault)
    };
    if all_results.iter().any(has_machine_fault) {
        Status::NotChecked
    } else {
        Status::Passed
    }
}

/// A warning for each task that has results of students with no folder. Such a result stands,
/// though it may be that of a misspelt folder or of an earlier class.
pub fn missing_folder_warnings(all_results: &[TaskResults]) -> Vec<String> {
    let mut warnings = Vec::new();
    for results in all_results {
        let Some((first, others)) = results.without_folder.split_first() else {
            continue;
        };
        let task = &results.board.task.name;
        let name = first.name();
        let group = first.group().unwrap_or("");
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(" and {} more", others.len())
        };
        warnings.push(format!(
            "`{task}` has a result but no folder for `{name}`{more}; \
             if they have moved, give them the alias `{group}/{name}` in the roster; \
             else see `withdrawn`, `ignore` and `begins`"
        ));
    }
    warnings
}

/// Whether any of these results went into the course's ledger.
pub fn are_any_recorded(all_results: &[TaskResults]) -> bool {
    let mut all_results = all_results.iter();
    all_results.any(|results| results.provisional.is_none())
}

/// The warning for a broken `task`, which keeps the tables from being rewritten.
pub fn stale_tables_warning(task: &str) -> String {
    let lint = escape::command_line("runner lint", [task]);
    format!(
        "the tables are not rewritten while the spec of `{task}` is broken; \
         fix what `{lint}` shows, and grade again"
    )
}

/// Each task's new failures and its leaderboard, and then a summary.
pub fn to_text(
    course: &Course,
    all_results: &[TaskResults],
    are_tables_current: bool,
    global: &GlobalOptions,
) -> String {
    let tasks: String = all_results
        .par_iter()
        .map(|results| task_text(results, global))
        .collect();
    tasks + &summary(course, all_results, are_tables_current)
}

fn task_text(results: &TaskResults, global: &GlobalOptions) -> String {
    let mut text = String::new();
    for graded in &results.graded {
        if graded.is_fresh && graded.outcome.verdict.is_failure() {
            text += &findings::result(&submission_result(results, graded, global));
            text.push('\n');
        }
    }

    match &results.provisional {
        None => text += &tables::board(&results.board),
        Some(Provisional::OtherHardware(recorded)) => {
            text += &tables::board(&results.board);
            text += &escape::terminal_line(&format!(
                "Provisional: the recorded times are from {recorded}. Only --retime replaces them."
            ));
        }
        Some(Provisional::Emulated) => {
            let outcomes: Vec<_> = results
                .graded
                .iter()
                .map(|graded| (&graded.submission.entrant, &graded.outcome))
                .collect();
            text += &tables::emulated(results.board.task, &outcomes);
        }
    }
    text + "\n"
}

fn summary(course: &Course, all_results: &[TaskResults], are_tables_current: bool) -> String {
    let tally = Tally::of(all_results);
    let mut text = String::new();
    for reason in tally.unchecked_reasons.values() {
        text += &findings::finding(reason, None);
        text.push('\n');
    }

    text += &format!("{} graded", tally.graded);
    if let Some(seed) = tally.seed {
        text += &format!(" with seed {seed}");
    }
    text += &format!(
        ", {} unchanged, {} not checked. ",
        tally.unchanged, tally.unchecked
    );

    if !are_any_recorded(all_results) {
        text + "Nothing was recorded\n"
    } else if are_tables_current {
        let page = folders::shown(&course_tables::page_path(course));
        text + &escape::terminal_line(&format!("The tables are in {page}"))
    } else {
        text + "The results are recorded, but the tables are out of date\n"
    }
}

/// How many submissions met with each fate.
#[derive(Default)]
struct Tally<'a> {
    graded: usize,
    unchanged: usize,
    unchecked: usize,
    /// The seed of the first submission that was graded.
    seed: Option<u64>,
    /// By their message, so that each is shown once, however many submissions it held up.
    unchecked_reasons: BTreeMap<&'a str, &'a StoredFinding>,
}

impl<'a> Tally<'a> {
    fn of(all_results: &'a [TaskResults]) -> Self {
        let mut tally = Self::default();
        for graded in all_results.iter().flat_map(|results| &results.graded) {
            if graded.outcome.verdict == Verdict::NotChecked {
                tally.add_unchecked(graded.outcome.findings.first());
            } else if graded.is_fresh {
                tally.graded += 1;
                tally.seed.get_or_insert(graded.outcome.seed);
            } else {
                tally.unchanged += 1;
            }
        }
        for reason in all_results
            .iter()
            .flat_map(|results| &results.unchecked_reasons)
        {
            tally.add_unchecked(Some(reason));
        }
        tally
    }

    fn add_unchecked(&mut self, reason: Option<&'a StoredFinding>) {
        self.unchecked += 1;
        if let Some(reason) = reason {
            self.unchecked_reasons.insert(&reason.message, reason);
        }
    }
}

#[derive(Serialize)]
struct GradedJson<'a> {
    #[serde(flatten)]
    result: ResultJson<'a>,
    fresh: bool,
    provisional: bool,
}

/// The output with this `text`, and with every submission's result in JSON.
pub fn with_json(
    text: String,
    all_results: &[TaskResults],
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let to_json = |results: &TaskResults, graded: &GradedSubmission| {
        json::to_value(&GradedJson {
            result: ResultJson::from(&submission_result(results, graded, global)),
            fresh: graded.is_fresh,
            provisional: results.provisional.is_some(),
        })
    };
    let entries: Vec<Value> = all_results
        .par_iter()
        .flat_map_iter(|results| {
            results
                .graded
                .iter()
                .map(move |graded| to_json(results, graded))
        })
        .collect::<Result<_>>()?;
    // The entries are moved in as they are, since a large class has tens of thousands.
    let json = Value::from_iter([("results", Value::Array(entries))]);
    Ok(CommandOutput {
        json,
        ..CommandOutput::text_only(text)
    })
}

fn submission_result<'a>(
    results: &'a TaskResults,
    graded: &'a GradedSubmission,
    global: &GlobalOptions,
) -> SubmissionResult<'a> {
    let task = results.board.task;
    let submission = &graded.submission;
    let student = submission.entrant.name();
    SubmissionResult {
        task: &task.name,
        check_command: global.check_command_for(task, &student, &submission.origin),
        student,
        group: submission.entrant.group(),
        outcome: &graded.outcome,
        scorecard: results
            .board
            .scorecard(submission.entrant.group(), &graded.outcome),
    }
}
