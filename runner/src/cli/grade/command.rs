//! The arguments of `runner grade`, and the order of its work.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{results, slurm};
use crate::cli::format::Format;
use crate::cli::global::GlobalOptions;
use crate::cli::output::{CommandOutput, warn};
use crate::cli::progress::Progress;
use crate::cli::{course_tables, roster, tasks, unfinished};
use crate::course::{BrokenTask, Course, TaskList};
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::grading::{GradeOptions, Grader, TaskResults};
use crate::ledger::{self, Ledger, Standings};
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
    /// Grade this student again though nothing has changed; they keep their place in the order of
    /// arrival
    #[arg(long, value_name = "NAME")]
    again: Vec<String>,
    /// Time each submission in just this many processes [default: the course's `rounds`, and more
    /// where neighbours are too close to call]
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
    fn is_slurm_element(&self) -> bool {
        self.receipt.is_some()
    }

    /// The arguments that tell another runner how to grade, though not which tasks.
    fn to_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if self.retime {
            arguments.push("--retime".into());
        }
        for name in &self.again {
            arguments.push(format!("--again={name}"));
        }
        if let Some(rounds) = self.rounds {
            arguments.push(format!("--rounds={rounds}"));
        }
        if let Some(seed) = self.seed {
            arguments.push(format!("--seed={seed}"));
        }
        arguments
    }

    fn grade_options(&self, course: &Course) -> GradeOptions<'_> {
        let rounds = match self.rounds {
            Some(count) => Rounds::exactly(count.get()),
            None => course.rounds(),
        };
        GradeOptions {
            started: Timestamp::now(),
            rounds,
            retime: self.retime,
            again: &self.again,
        }
    }
}

/// Grades the chosen tasks, here or through Slurm. A broken task stops no other, but no tables are
/// written without it.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    course.require_existing()?;
    let scored = course.scored_task_list()?;
    let chosen = tasks::chosen_list(course, &arguments.tasks)?;

    // Reading git's history takes as long as looking at the folders, and the course keeps it.
    let (hand_ins, warnings) = rayon::join(
        || course.hand_ins(),
        || preflight(course, &scored, &chosen.sound, arguments),
    );
    roster::warn_briefly(&warnings?);
    hand_ins?;

    if arguments.slurm {
        // What would stop each element should stop the job before it waits in a queue.
        Standings::read(course, &scored.sound)?;
        let options = [arguments.to_arguments(), global.to_arguments()].concat();
        return slurm::run(course, &chosen.sound, &options)?.with_broken(&chosen.broken);
    }
    let output = grade_here(course, &scored, chosen, arguments, global)?;
    if let Some(path) = &arguments.receipt {
        slurm::write_receipt(path, &output)?;
    }
    Ok(output)
}

/// Fails for whatever would stop the run later, and returns the warnings about the class.
fn preflight(
    course: &Course,
    scored: &TaskList,
    chosen: &[Task],
    arguments: &Arguments,
) -> Result<Vec<String>> {
    ledger::require_no_renamed_task(course, &scored.sound)?;
    let has_every_task = scored.broken.is_empty();
    if has_every_task {
        course_tables::require_writable(course)?;
    }
    // The runner that submitted the job has done the rest.
    if arguments.is_slurm_element() {
        return Ok(Vec::new());
    }
    require_submissions_of(&arguments.again, course, chosen)?;
    // A broken task's folders and students would pass for strays.
    if !has_every_task {
        return Ok(Vec::new());
    }
    roster::class_warnings(course, &scored.sound, &course.class_list(&scored.sound)?)
}

fn require_submissions_of(names: &[String], course: &Course, tasks: &[Task]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut known = BTreeSet::new();
    for task in tasks {
        for submission in course.submissions(task)? {
            known.insert(submission.entrant.name());
        }
    }
    match names.iter().find(|name| !known.contains(*name)) {
        Some(name) => Err(Error::caller(
            format!("`{name}` has no submission to grade again"),
            suggest(name, known.iter().map(String::as_str)),
        )),
        None => Ok(()),
    }
}

fn grade_here(
    course: &Course,
    scored: &TaskList,
    chosen: TaskList,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let context = global.context(course, arguments.seed, &observer)?;
    context.require_sandbox()?;
    let TaskList { sound, mut broken } = tasks::fit_all(&context, chosen)?;
    // Totals that left a task out would be wrong.
    let write_tables = |broken: &[BrokenTask]| {
        if broken.is_empty() && scored.broken.is_empty() {
            course_tables::write(course, &scored.sound, &observer)?;
        }
        Result::<()>::Ok(())
    };

    let grader = Grader::new(&context, arguments.grade_options(course));
    if arguments.retime {
        grader.begin_retime(&sound)?;
    }
    let mut all_results = Vec::new();
    for task in &sound {
        let Some(task_results) = BrokenTask::catch(task, &mut broken, || grader.grade(task))?
        else {
            continue;
        };
        // The tables are kept current, since a later task may take hours or be interrupted.
        let has_news = task_results.graded.iter().any(|graded| graded.is_fresh);
        if task_results.provisional.is_none() && has_news {
            write_tables(&broken)?;
        }
        all_results.push(task_results);
    }
    // The scoring or the list of tasks may have changed, though no submission did.
    if results::are_any_recorded(&all_results) {
        write_tables(&broken)?;
    }
    end_retimes(course, &all_results)?;
    progress.clear();

    roster::warn_briefly(&results::missing_folder_warnings(&all_results));
    for recorded in all_results.iter().filter(|it| it.provisional.is_none()) {
        unfinished::warn_of_unchecked_points(&recorded.board);
    }
    let all_broken = broken.iter().chain(&scored.broken);
    let broken_names: BTreeSet<&str> = all_broken.map(|task| task.name.as_str()).collect();
    let are_tables_current = broken_names.is_empty();
    if results::are_any_recorded(&all_results) {
        for task in broken_names {
            warn(&results::stale_tables_warning(task));
        }
    }
    let text = results::to_text(course, &all_results, are_tables_current, global);
    // For a large class the JSON takes a second, so it is made only if it may be read.
    let output = if global.format == Format::Json || arguments.is_slurm_element() {
        results::with_json(text, &all_results, global)?
    } else {
        CommandOutput::text_only(text)
    };
    let output = output.with_status(results::status(&all_results));
    output.with_broken(&broken)
}

fn end_retimes(course: &Course, all_results: &[TaskResults]) -> Result<()> {
    let ledger = Ledger::in_results(&course.results());
    for results in all_results {
        if results.provisional.is_none() {
            ledger.work().end_retime(&results.board.task.name)?;
        }
    }
    Ok(())
}
