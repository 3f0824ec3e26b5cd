//! `grade --slurm`: another runner grades each task, and their outputs are joined into one.
//!
//! Each element of the job array leaves its output in a receipt. One that leaves none was lost.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::cli::output::{CommandOutput, Status, print_to_stderr};
use crate::course::Course;
use crate::error::{IoContext, Result};
use crate::ledger::Ledger;
use crate::machine::folders;
use crate::machine::slurm::JobArray;
use crate::report::escape::{self, command_line};
use crate::report::lost_job::LostJob;
use crate::report::{findings, numbers};
use crate::spec::Task;

const SCRIPT_TEMPLATE: &str = include_str!("../../../glue/element.sh");
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const PAUSE_GROWTH: f64 = 1.2;
/// A controller that restarts is silent for a while.
const MOST_UNANSWERED_POLLS: usize = 8;

#[derive(Default, Serialize)]
struct SlurmDocument {
    job: Option<String>,
    results: Vec<Value>,
    lost: Vec<LostJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    broken: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

#[derive(Serialize)]
struct LostJson {
    task: String,
    log: Option<String>,
    resubmit: String,
}

/// Leaves an element's `output` where the runner that submitted the job will look for it.
pub fn write_receipt(path: &Path, output: &CommandOutput) -> Result<()> {
    let receipt = serde_json::to_vec(output).or_cannot_write(path)?;
    folders::write_atomically(path, &receipt)
}

/// Submits a job array that grades each of `tasks` with `options`, and waits for it.
pub fn run(course: &Course, tasks: &[Task], options: &[String]) -> Result<CommandOutput> {
    if tasks.is_empty() {
        return CommandOutput::new(String::new(), &SlurmDocument::default());
    }
    let mut folder = create_job_folder(course)?;
    let script = script(tasks, options)?;
    let job = JobArray::submit(
        script.as_bytes(),
        tasks.len(),
        folder.path(),
        &course.slurm_options(),
    )?;
    // The job goes on writing there if this runner is stopped.
    folder.disable_cleanup(true);
    print_to_stderr(&escape::terminal_line(&format!(
        "submitted job {} for {}; it goes on if you stop waiting",
        job.id,
        numbers::counted(tasks.len(), "task")
    )));
    wait(&job, tasks)?;

    // Listing the folder makes a network file system look at it again.
    folders::entries(folder.path())?;
    let mut outputs = Vec::new();
    let mut lost_jobs = Vec::new();
    for (index, task) in tasks.iter().enumerate() {
        match read_receipt(&folder.path().join(format!("{index}.json"))) {
            Ok(output) => outputs.push(output),
            Err(error) => {
                tracing::debug!("the element for `{}` counts as lost: {error}", task.name);
                lost_jobs.push(lost_job(&job, index, task, folder.path(), options));
            }
        }
    }
    // The folder stays only for the logs of lost elements.
    folder.disable_cleanup(!lost_jobs.is_empty());
    join(job.id, outputs, lost_jobs)
}

/// This is no scratch folder, which the next runner would remove while the job still needs it.
fn create_job_folder(course: &Course) -> Result<TempDir> {
    let ledger = Ledger::in_results(&course.results());
    let jobs = ledger.work().create()?.join("slurm");
    fs::create_dir_all(&jobs).or_cannot_write(&jobs)?;
    tempfile::Builder::new()
        .prefix("job-")
        .tempdir_in(&jobs)
        .or_cannot_write(&jobs)
}

/// The batch script, in which each element picks its task from the positional parameters.
fn script(tasks: &[Task], options: &[String]) -> Result<String> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    let runner = env::current_exe().or_cannot("find the runner's own file")?;
    let runner = escape::shell(&runner.to_string_lossy());

    let enter_folder = command_line("cd", [here.to_string_lossy()]);
    let grade = command_line(&format!("{runner} grade"), options);
    let set_tasks = command_line("set --", tasks.iter().map(|task| &task.name));
    let settings = format!("{enter_folder}\ngrade() {{ exec {grade} \"$@\"; }}\n{set_tasks}");
    Ok(SCRIPT_TEMPLATE.replace("@SETTINGS@", &settings))
}

/// Polls Slurm until every element has ended, and prints each new state of each task once.
fn wait(job: &JobArray, tasks: &[Task]) -> Result<()> {
    let mut pause = FIRST_PAUSE;
    let mut unanswered_polls = 0;
    let mut printed_lines = HashSet::new();
    loop {
        thread::sleep(pause);
        pause = pause.mul_f64(PAUSE_GROWTH).min(LONGEST_PAUSE);

        let elements = match job.unfinished() {
            Ok(elements) => elements,
            Err(error) if unanswered_polls == MOST_UNANSWERED_POLLS => return Err(error),
            Err(error) => {
                tracing::debug!("Slurm will be asked again: {error}");
                unanswered_polls += 1;
                continue;
            }
        };
        if elements.is_empty() {
            return Ok(());
        }
        unanswered_polls = 0;

        for element in elements {
            let Some(task) = tasks.get(element.index) else {
                continue;
            };
            let line = escape::terminal_line(&format!("{}: {}", task.name, element.state));
            if printed_lines.insert(line.clone()) {
                print_to_stderr(&line);
            }
        }
    }
}

fn read_receipt(path: &Path) -> Result<CommandOutput> {
    let receipt = fs::read(path).or_cannot_read(path)?;
    serde_json::from_slice(&receipt).or_cannot_read(path)
}

fn lost_job(
    job: &JobArray,
    index: usize,
    task: &Task,
    folder: &Path,
    options: &[String],
) -> LostJob {
    let log_path = folder.join(format!("{index}.log"));
    let log = fs::read(&log_path).unwrap_or_else(|error| {
        tracing::debug!("no log is shown from {}: {error}", log_path.display());
        Vec::new()
    });
    let log_path = if log_path.exists() {
        Some(folders::shown(&log_path))
    } else {
        None
    };
    let resubmit = command_line("runner grade --slurm", [&task.name]);
    LostJob {
        element: format!("{}_{index}", job.id),
        task: task.name.clone(),
        log_path,
        log: String::from_utf8_lossy(&log).into_owned(),
        resubmit_command: command_line(&resubmit, options),
    }
}

/// One output with the results of all the elements, and then a finding for each that was lost.
fn join(
    job_id: String,
    outputs: Vec<CommandOutput>,
    lost_jobs: Vec<LostJob>,
) -> Result<CommandOutput> {
    let mut text = String::new();
    let mut errors = String::new();
    let mut status = Status::Passed;
    let mut document = SlurmDocument {
        job: Some(job_id),
        ..SlurmDocument::default()
    };
    for mut output in outputs {
        text += &output.text;
        errors += &output.errors;
        status = status.max(output.status);
        if let Value::Array(results) = output.json["results"].take() {
            document.results.extend(results);
        }
        if let Value::Array(broken) = output.json["broken"].take() {
            document.broken.extend(broken);
            document.error.get_or_insert(output.json["error"].take());
        }
    }
    for lost in lost_jobs {
        let finding = lost.to_finding();
        text.push('\n');
        text += &findings::finding(&finding, None);
        status = Status::NotChecked;
        document.lost.push(LostJson {
            task: lost.task,
            log: finding.log,
            resubmit: lost.resubmit_command,
        });
    }
    Ok(CommandOutput {
        status,
        errors,
        ..CommandOutput::new(text, &document)?
    })
}
