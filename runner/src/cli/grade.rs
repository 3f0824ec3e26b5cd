use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroUsize;

use jiff::Timestamp;
use serde_json::json;

use super::output::warn;
use super::progress::Progress;
use super::{Global, Printed, Status, report};
use crate::course::Course;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::grading::{GradeOptions, Graded, Provisional, TaskResults};
use crate::ledger::Standings;
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::outcome::{Kind, Verdict};
use crate::report::findings::Subject;
use crate::report::{escape, findings, json, markdown, tables};
use crate::spec::Task;

/// GitHub shows a folder's README below its files.
const TABLES: &str = "README.md";
const OWN_MARK: &str = "<!-- `runner grade` rewrites this file. -->";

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
    /// Timed processes for each submission [default: the course's, or 3]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// Repeat an earlier run's values [default: new values]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    course.require_existing()?;
    let (all, chosen) = (course.set_tasks()?, report::chosen_tasks(course, &arguments.tasks)?);
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let results_key = folders::key(&[course.results().as_os_str().as_encoded_bytes()]);
    let _one_grader = Lock::named(&results_key, "another runner is grading this course", &observer)?;
    // A damaged ledger should stop the run now, not after an hour's work.
    Standings::read(course, &all)?;
    require_own_tables(course)?;
    require_known(course, &chosen, &arguments.again)?;
    for folder in course.absent_folders() {
        warn(&format!("course.toml names the folder {}, which does not exist", folders::shown(&folder)));
    }

    let grader = global.grader(course, arguments.seed, &observer)?;
    grader.require_sandbox()?;
    let chosen = chosen.into_iter().map(|task| grader.fit(task)).collect::<Result<Vec<_>>>()?;
    let options = GradeOptions {
        started: Timestamp::now(),
        rounds: arguments.rounds.map_or(course.rounds(), usize::from),
        retime: arguments.retime,
        again: &arguments.again,
    };
    let mut results = Vec::new();
    for task in &chosen {
        let result = grader.grade(task, options)?;
        if result.provisional.is_none() && result.graded.iter().any(|each| each.fresh) {
            write_tables(course, &all)?;
        }
        results.push(result);
    }
    // The scoring or the list of tasks may have changed, though no submission did.
    if results.iter().any(|result| result.provisional.is_none()) {
        write_tables(course, &all)?;
    }

    let graded = || results.iter().flat_map(|result| result.graded.iter().map(move |each| (result, each)));
    let as_json = graded().map(|(result, each)| {
        let run = json!({ "fresh": each.fresh, "provisional": result.provisional.is_some() });
        json::merged(json::result(&subject(result, each, global)), run)
    });
    let machine_failed = graded()
        .flat_map(|(_, each)| &each.outcome.findings)
        .any(|finding| finding.kind == Kind::Machine && finding.is_error());
    Ok(Printed {
        text: results.iter().map(|result| task_text(result, global)).collect::<String>() + &summary(course, &results),
        json: json!({ "results": as_json.collect::<Vec<_>>() }),
        status: if machine_failed { Status::NotChecked } else { Status::Passed },
    })
}

fn subject<'a>(
    result: &'a TaskResults,
    Graded { submission, outcome, .. }: &'a Graded,
    global: &Global,
) -> Subject<'a> {
    let (task, student) = (result.board.task, submission.entrant.name());
    let command = global.command_for(task, &student, &submission.origin);
    Subject { task: &task.name, student, group: submission.entrant.group(), command, outcome }
}

fn require_known(course: &Course, tasks: &[Task], names: &[String]) -> Result<()> {
    let mut known = BTreeSet::new();
    for task in tasks {
        known.extend(course.submissions(task)?.iter().map(|submission| submission.entrant.name()));
    }
    match names.iter().find(|name| !known.contains(*name)) {
        Some(name) => Err(Error::caller(
            format!("`{name}` has no submission to grade again"),
            suggest(name, known.iter().map(String::as_str)),
        )),
        None => Ok(()),
    }
}

fn require_own_tables(course: &Course) -> Result<()> {
    let path = course.results().join(TABLES);
    match fs::read(&path) {
        Ok(present) if !String::from_utf8_lossy(&present).contains(OWN_MARK) => Err(Error::caller(
            format!("the tables would replace {}, which the runner did not write", folders::shown(&path)),
            "move it, or set `results` in course.toml to another folder",
        )),
        _ => Ok(()),
    }
}

fn write_tables(course: &Course, tasks: &[Task]) -> Result<()> {
    let path = course.results().join(TABLES);
    let page = format!("{}\n{OWN_MARK}\n", markdown::render(&Standings::read(course, tasks)?));
    if fs::read(&path).is_ok_and(|present| present == page.as_bytes()) {
        Ok(())
    } else {
        folders::write_atomically(&path, page.as_bytes())
    }
}

/// The new failures in full, then the leaderboard.
fn task_text(result: &TaskResults, global: &Global) -> String {
    let failed = result
        .graded
        .iter()
        .filter(|each| each.fresh && !matches!(each.outcome.verdict, Verdict::Passed | Verdict::NotChecked));
    let failures: String = failed.map(|each| findings::outcome(&subject(result, each, global)) + "\n").collect();
    let board = match &result.provisional {
        None => tables::board(&result.board),
        Some(Provisional::OtherHardware(recorded)) => {
            let note = format!("Provisional: the recorded times are from {recorded}. Only --retime replaces them.");
            tables::board(&result.board) + &escape::terminal(&note) + "\n"
        }
        Some(Provisional::Emulated) => {
            let outcomes = result.graded.iter().map(|each| (&each.submission.entrant, &each.outcome));
            tables::emulated(result.board.task, outcomes)
        }
    };
    failures + &board + "\n"
}

/// Each reason for not checking is told once, however many it held up.
fn summary(course: &Course, results: &[TaskResults]) -> String {
    let (mut reasons, mut fresh, mut unchanged, mut unchecked) = (BTreeMap::new(), Vec::new(), 0, 0);
    for each in results.iter().flat_map(|result| &result.graded) {
        match (each.outcome.verdict, each.fresh) {
            (Verdict::NotChecked, _) => {
                unchecked += 1;
                reasons.extend(each.outcome.findings.first().map(|finding| (&finding.message, finding)));
            }
            (_, true) => fresh.push(each.outcome.seed),
            (_, false) => unchanged += 1,
        }
    }
    let reasons: String = reasons.values().map(|finding| findings::finding(finding, None) + "\n").collect();
    let seed = fresh.first().map(|seed| format!(" with seed {seed}")).unwrap_or_default();
    let recorded = results.iter().any(|result| result.provisional.is_none());
    let tables = if recorded {
        format!("The tables are in {}", folders::shown(&course.results().join(TABLES)))
    } else {
        "Nothing was recorded".into()
    };
    format!(
        "{reasons}{} graded{seed}, {unchanged} unchanged, {unchecked} not checked. {}\n",
        fresh.len(),
        escape::terminal(&tables)
    )
}
