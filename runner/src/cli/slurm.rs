//! `grade --slurm`: another runner for each task, and their results as one.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use super::output::tell;
use super::{Global, Printed, Status, command_line};
use crate::course::Course;
use crate::error::{IoContext, Result};
use crate::ledger::Ledger;
use crate::machine::folders::{self, shown};
use crate::machine::slurm::JobArray;
use crate::outcome::{Finding, Kind};
use crate::report::escape::{shell, terminal};
use crate::report::{counted, findings};
use crate::spec::Task;

const SCRIPT: &str = include_str!("../../glue/element.sh");
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// A controller that restarts is silent for a while.
const UNANSWERED_LIMIT: usize = 8;

pub fn leave_receipt(path: &Path, printed: Printed) -> Result<Printed> {
    folders::write_atomically(path, &serde_json::to_vec(&printed).or_cannot_write(path)?)
        .map(|()| printed)
}

pub fn run(
    course: &Course,
    tasks: &[Task],
    options: &[String],
    global: &Global,
) -> Result<Printed> {
    let mut whole = Printed::new(
        String::new(),
        json!({ "job": null, "results": [], "lost": [] }),
    );
    if tasks.is_empty() {
        return Ok(whole);
    }
    let options = [options, &global.options()].concat();
    let jobs = Ledger::in_results(&course.results())
        .work_folder()?
        .join("slurm");
    fs::create_dir_all(&jobs).or_cannot_write(&jobs)?;
    // Not a scratch folder, which the next runner would remove: the jobs outlive a runner that is stopped.
    let mut folder = tempfile::Builder::new()
        .prefix("job-")
        .tempdir_in(&jobs)
        .or_cannot_write(&jobs)?;
    let job = JobArray::submit(
        script(tasks, &options)?.as_bytes(),
        tasks.len(),
        folder.path(),
        &course.slurm_options(),
    )?;
    folder.disable_cleanup(true);
    tell(&format!(
        "submitted job {} for {}; it goes on if you stop waiting\n",
        terminal(&job.id),
        counted(tasks.len(), "task")
    ));
    wait(&job, tasks)?;

    let (mut results, mut lost, mut reports) = (Vec::new(), Vec::new(), String::new());
    // Listing the folder makes a network file system look again.
    folders::entries(folder.path())?;
    for (at, task) in tasks.iter().enumerate() {
        let receipt = fs::read(folder.path().join(format!("{at}.json"))).ok();
        let Some(mut printed) =
            receipt.and_then(|bytes| serde_json::from_slice::<Printed>(&bytes).ok())
        else {
            let log = folder.path().join(format!("{at}.log"));
            let again = command_line(
                "runner grade --slurm",
                [&task.name].into_iter().chain(&options),
            );
            let finding = Finding::new(
                Kind::Machine,
                format!("job {}_{at} for `{}` was lost", job.id, task.name),
            )
            .note(if log.exists() {
                format!("its log is {}", shown(&log))
            } else {
                "it never started".into()
            })
            .log(&String::from_utf8_lossy(
                &fs::read(&log).unwrap_or_default(),
            ))
            .help(format!(
                "its rounds so far are kept; go on from them with: {again}"
            ));
            reports += &format!("\n{}", findings::finding(&finding, None));
            lost.push(json!({ "task": task.name, "log": finding.log, "resubmit": again }));
            whole.status = Status::NotChecked;
            continue;
        };
        whole.text += &printed.text;
        whole.status = whole.status.max(printed.status);
        if let Value::Array(more) = printed.json["results"].take() {
            results.extend(more);
        }
    }
    folder.disable_cleanup(!lost.is_empty());
    Ok(Printed {
        text: whole.text + &reports,
        json: json!({ "job": job.id, "results": results, "lost": lost }),
        ..whole
    })
}

fn script(tasks: &[Task], options: &[String]) -> Result<String> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    let runner = env::current_exe().or_cannot("find the runner's own file")?;
    let [here, runner] = [here, runner].map(|path| shell(&path.to_string_lossy()));
    let grade = command_line(&format!("{runner} grade"), options);
    let names = command_line("set --", tasks.iter().map(|task| &task.name));
    Ok(SCRIPT.replace(
        "@SETTINGS@",
        &format!("cd {here}\ngrade() {{ exec {grade} \"$@\"; }}\n{names}"),
    ))
}

fn wait(job: &JobArray, tasks: &[Task]) -> Result<()> {
    let (mut pause, mut unanswered, mut told) = (FIRST_PAUSE, 0, HashSet::new());
    loop {
        thread::sleep(pause);
        pause = pause.mul_f64(1.2).min(LONGEST_PAUSE);
        match job.unfinished() {
            Ok(elements) if elements.is_empty() => return Ok(()),
            Ok(elements) => {
                unanswered = 0;
                let lines = elements
                    .iter()
                    .filter_map(|it| Some(format!("{}: {}", tasks.get(it.index)?.name, it.state)));
                lines
                    .filter(|line| told.insert(line.clone()))
                    .for_each(|line| tell(&(terminal(&line) + "\n")));
            }
            Err(error) if unanswered == UNANSWERED_LIMIT => return Err(error),
            Err(_) => unanswered += 1,
        }
    }
}
