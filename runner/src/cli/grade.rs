use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use jiff::Timestamp;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Format, Global, Printed, Status, report, roster, slurm, tables as kept_tables};
use crate::course::Course;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::grading::{GradeOptions, GradedSubmission as Graded, Grader, Provisional, TaskResults};
use crate::ledger::{Ledger, Standings};
use crate::machine::folders;
use crate::outcome::{Kind, Verdict};
use crate::report::findings::Subject;
use crate::report::{escape, findings, json, tables};
use crate::spec::Task;
use crate::timing::Rounds;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Grade everyone again, and replace the recorded times with this machine's
    #[arg(long)]
    retime: bool,
    /// Grade this student again though nothing has changed; they keep their place in the order of arrival
    #[arg(long, value_name = "NAME")]
    again: Vec<String>,
    /// Time each submission in just this many processes [default: the course's `rounds`, and more where neighbours are too close to call]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Grade each task in an element of a Slurm job array, and wait for them
    #[arg(long)]
    slurm: bool,
    /// Where an element of the array leaves its result
    #[arg(long, hide = true, conflicts_with = "slurm")]
    receipt: Option<PathBuf>,
}

impl Arguments {
    /// Those that say how to grade, for another runner.
    fn options(&self) -> Vec<String> {
        let again = self.again.iter().map(|name| format!("--again={name}"));
        let numbers = [
            self.rounds.map(|it| format!("--rounds={it}")),
            self.seed.map(|it| format!("--seed={it}")),
        ];
        self.retime
            .then(|| "--retime".into())
            .into_iter()
            .chain(again)
            .chain(numbers.into_iter().flatten())
            .collect()
    }
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    course.require_existing()?;
    let (all, chosen) = (
        course.set_tasks()?,
        report::chosen_tasks(course, &arguments.tasks)?,
    );
    let is_element = arguments.receipt.is_some();
    let survey = || {
        Ledger::in_results(&course.results()).require_none_left_behind(course, &all)?;
        kept_tables::require_writable(course)?;
        if is_element {
            return Ok(Vec::new());
        }
        require_known(course, &chosen, &arguments.again)?;
        course.remarks(&all, &course.class(&all)?)
    };
    let (hand_ins, remarks) = rayon::join(|| course.hand_ins(), survey);
    roster::warn_of(&remarks?);
    hand_ins?;
    if let Some(receipt) = &arguments.receipt {
        return slurm::leave_receipt(receipt, grade(course, &all, chosen, arguments, global)?);
    }
    if arguments.slurm {
        // What would stop each element should stop the job before it waits in a queue.
        Standings::read(course, &all)?;
        slurm::run(course, &chosen, &arguments.options(), global)
    } else {
        grade(course, &all, chosen, arguments, global)
    }
}

/// Such a result stands, though it may be that of a misspelt folder or of an earlier class.
fn without_folder(result: &TaskResults) -> Option<String> {
    let (first, others) = result.without_folder.split_first()?;
    let others = if others.is_empty() {
        String::new()
    } else {
        format!(" and {} more", others.len())
    };
    Some(format!(
        "`{}` has a result but no folder for `{}`{others}; \
         if they have moved, give them the alias `{}/{}` in the roster; else see `withdrawn`, `ignore` and `begins`",
        result.board.task.name,
        first.name(),
        first.group().unwrap_or_default(),
        first.name()
    ))
}

fn grade(
    course: &Course,
    all: &[Task],
    chosen: Vec<Task>,
    arguments: &Arguments,
    global: &Global,
) -> Result<Printed> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let grader = global.grader(course, arguments.seed, &observer)?;
    grader.require_sandbox()?;
    let chosen = chosen
        .into_iter()
        .map(|task| grader.fit(task))
        .collect::<Result<Vec<_>>>()?;
    let options = GradeOptions {
        started: Timestamp::now(),
        rounds: arguments
            .rounds
            .map_or(course.rounds(), |count| Rounds::exactly(count.into())),
        retime: arguments.retime,
        again: &arguments.again,
    };
    let grader = Grader::new(&grader, options);
    if options.retime {
        grader.begin_retime(&chosen)?;
    }
    let mut results = Vec::new();
    for task in &chosen {
        let result = grader.grade(task)?;
        if result.provisional.is_none() && result.graded.iter().any(|each| each.is_fresh) {
            kept_tables::write(course, all, &observer)?;
        }
        results.push(result);
    }
    let mut recorded = results
        .iter()
        .filter(|result| result.provisional.is_none())
        .peekable();
    // The scoring or the list of tasks may have changed, though no submission did.
    if recorded.peek().is_some() {
        kept_tables::write(course, all, &observer)?;
    }
    recorded.try_for_each(|result| {
        Ledger::in_results(&course.results()).end_retime(&result.board.task.name)
    })?;

    drop(progress);
    roster::warn_of(&Vec::from_iter(results.iter().filter_map(without_folder)));

    let machine_failed = results
        .iter()
        .flat_map(|result| {
            result
                .graded
                .iter()
                .flat_map(|each| &each.outcome.findings)
                .chain(&result.unchecked_reasons)
        })
        .any(|finding| finding.kind.known() == Some(Kind::Machine) && finding.is_error());
    let tasks: String = results
        .par_iter()
        .map(|result| task_text(result, global))
        .collect();
    // For a large class it takes a second, so it is made only if it may be read.
    let wants_json = global.format == Format::Json || arguments.receipt.is_some();
    Ok(Printed {
        text: tasks + &summary(course, &results),
        json: if wants_json {
            as_json(&results, global)
        } else {
            Value::Null
        },
        status: if machine_failed {
            Status::NotChecked
        } else {
            Status::Passed
        },
    })
}

fn as_json(results: &[TaskResults], global: &Global) -> Value {
    let graded = results
        .par_iter()
        .flat_map_iter(|result| result.graded.iter().map(move |each| (result, each)));
    let entries = graded.map(|(result, each)| {
        let run = json!({ "fresh": each.is_fresh, "provisional": result.provisional.is_some() });
        json::merged(json::result(&subject(result, each, global)), run)
    });
    Value::from_iter([("results", Value::Array(entries.collect()))])
}

fn subject<'a>(
    result: &'a TaskResults,
    Graded {
        submission,
        outcome,
        ..
    }: &'a Graded,
    global: &Global,
) -> Subject<'a> {
    let (task, student) = (result.board.task, submission.entrant.name());
    let command = global.command_for(task, &student, &submission.origin);
    Subject {
        task: &task.name,
        student,
        group: submission.entrant.group(),
        command,
        outcome,
    }
}

fn require_known(course: &Course, tasks: &[Task], names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut known = BTreeSet::new();
    for task in tasks {
        known.extend(
            course
                .submissions(task)?
                .iter()
                .map(|submission| submission.entrant.name()),
        );
    }
    match names.iter().find(|name| !known.contains(*name)) {
        Some(name) => Err(Error::caller(
            format!("`{name}` has no submission to grade again"),
            suggest(name, known.iter().map(String::as_str)),
        )),
        None => Ok(()),
    }
}

/// The new failures in full, then the leaderboard.
fn task_text(result: &TaskResults, global: &Global) -> String {
    let failed = result
        .graded
        .iter()
        .filter(|each| each.is_fresh && each.outcome.verdict.is_failure());
    let failures: String = failed
        .map(|each| findings::outcome(&subject(result, each, global)) + "\n")
        .collect();
    let board = match &result.provisional {
        None => tables::board(&result.board),
        Some(Provisional::OtherHardware(recorded)) => {
            let note = format!(
                "Provisional: the recorded times are from {recorded}. Only --retime replaces them."
            );
            tables::board(&result.board) + &escape::terminal(&note) + "\n"
        }
        Some(Provisional::Emulated) => {
            let outcomes = result
                .graded
                .iter()
                .map(|each| (&each.submission.entrant, &*each.outcome));
            tables::emulated(result.board.task, outcomes)
        }
    };
    failures + &board + "\n"
}

/// Each reason for not checking is told once, however many it held up.
fn summary(course: &Course, results: &[TaskResults]) -> String {
    let (mut reasons, mut fresh, mut unchanged, mut unchecked) =
        (BTreeMap::new(), Vec::new(), 0, 0);
    for each in results.iter().flat_map(|result| &result.graded) {
        match (each.outcome.verdict, each.is_fresh) {
            (Verdict::NotChecked, _) => {
                unchecked += 1;
                reasons.extend(
                    each.outcome
                        .findings
                        .first()
                        .map(|finding| (&finding.message, finding)),
                );
            }
            (_, true) => fresh.push(each.outcome.seed),
            (_, false) => unchanged += 1,
        }
    }
    for finding in results.iter().flat_map(|result| &result.unchecked_reasons) {
        unchecked += 1;
        reasons.insert(&finding.message, finding);
    }
    let reasons: String = reasons
        .values()
        .map(|finding| findings::finding(finding, None) + "\n")
        .collect();
    let seed = fresh
        .first()
        .map(|seed| format!(" with seed {seed}"))
        .unwrap_or_default();
    let recorded = results.iter().any(|result| result.provisional.is_none());
    let tables = if recorded {
        format!(
            "The tables are in {}",
            folders::shown(&kept_tables::page(course))
        )
    } else {
        "Nothing was recorded".into()
    };
    format!(
        "{reasons}{} graded{seed}, {unchanged} unchanged, {unchecked} not checked. {}\n",
        fresh.len(),
        escape::terminal(&tables)
    )
}
